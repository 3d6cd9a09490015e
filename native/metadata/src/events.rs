//! Translates the events of a Hive Metastore's notification log into invalidations.
//!
//! An event that cannot be parsed invalidates a wider scope: its whole table, or the whole catalog.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use base64::engine::general_purpose::STANDARD;
use base64::read::DecoderReader;
use flate2::read::GzDecoder;
use nearside_common::TableKey;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use crate::{NewPartition, VersionScope, VersionTable};

/// The limit on a message's decompressed size. A message defines every partition that its event adds.
const MAX_MESSAGE_BYTES: u64 = 64 << 20;

/// The values of one partition, by column name.
type PartitionValues = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, Default)]
pub struct MetastoreEvent<'a> {
    pub id: u64,
    /// The metastore's name for the type of the event, such as `ADD_PARTITION`.
    pub event_type: &'a str,
    /// The schema name, or an empty string if the event has none. For a rename, this is the new name.
    pub schema: &'a str,
    /// The table name, or an empty string if the event has none. For a rename, this is the new name.
    pub table: &'a str,
    /// A JSON object. Some metastores compress it with gzip and encode it in Base64.
    pub message: &'a str,
}

/// The fields that are read from [`MetastoreEvent::message`]. For a rename, the names are the old ones.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EventMessage {
    db: String,
    table: String,
    partitions: Option<Vec<PartitionValues>>,
    key_values: Option<PartitionValues>,
}

/// The result of [`apply_events`].
#[derive(Debug, Default, PartialEq, Eq)]
pub struct AppliedEvents {
    /// The id up to which the log has now been applied.
    pub last_event_id: u64,
    /// Whether events were missing, in which case the whole catalog was invalidated.
    pub has_gap: bool,
    /// The dropped or renamed tables and partitions. The caller must advance their epochs.
    pub dropped_keys: Vec<TableKey>,
    pub added_partitions: Vec<NewPartition>,
}

/// Increments the `versions` that `events` affect. `events` are the log's entries after
/// `last_applied_id`, and `newest_id` is the last id in the log. An empty batch counts as a gap.
pub fn apply_events(
    versions: &VersionTable,
    last_applied_id: u64,
    newest_id: u64,
    events: &[MetastoreEvent<'_>],
) -> AppliedEvents {
    let is_contiguous = (last_applied_id + 1..).zip(events).all(|(id, event)| id == event.id);
    let mut result = AppliedEvents {
        last_event_id: events.last().map_or(newest_id, |event| event.id),
        has_gap: events.is_empty() || !is_contiguous,
        ..AppliedEvents::default()
    };
    for event in events {
        event.apply_to(versions, &mut result);
    }
    if result.has_gap {
        versions.increment_all_versions();
    }
    result
}

impl MetastoreEvent<'_> {
    fn apply_to(&self, versions: &VersionTable, result: &mut AppliedEvents) {
        let table = create_table_key(self.schema, self.table);
        let invalidate_table = |table| versions.increment_version(VersionScope::from_key(table));
        match self.event_type {
            "DROP_TABLE" => {
                invalidate_table(table);
                result.dropped_keys.push(table);
            }
            "ALTER_TABLE" => match self.parse_message() {
                Some(message) => {
                    let old_table = create_table_key(&message.db, &message.table);
                    invalidate_table(table);
                    invalidate_table(old_table);
                    if old_table != table {
                        result.dropped_keys.push(old_table);
                    }
                }
                // The event may be a rename, and the old name is unknown.
                None => versions.increment_all_versions(),
            },
            "ADD_PARTITION" | "ALTER_PARTITION" | "DROP_PARTITION" => {
                let partitions = self.parse_message().map_or_default(EventMessage::into_partitions);
                if partitions.is_empty() {
                    invalidate_table(table);
                }
                for values in partitions {
                    let partition = table.with_partition_values(&values);
                    versions.increment_partition_version(table, partition);
                    match self.event_type {
                        "ADD_PARTITION" => result.added_partitions.push(self.create_new_partition(&values)),
                        "DROP_PARTITION" => result.dropped_keys.push(partition),
                        _ => {}
                    }
                }
            }
            "ALTER_DATABASE" | "DROP_DATABASE" | "DROP_CATALOG" => versions.increment_all_versions(),
            _ if !self.table.is_empty() => invalidate_table(table),
            // Other events without a table, such as those of transactions and functions, affect no entry.
            _ => {}
        }
    }

    fn create_new_partition(&self, values: &PartitionValues) -> NewPartition {
        let escape = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
        let segments: Vec<_> =
            values.iter().map(|(column, value)| format!("{}={}", escape(column), escape(value))).collect();
        NewPartition {
            schema: self.schema.to_lowercase(),
            table: self.table.to_lowercase(),
            name: segments.join("/"),
        }
    }

    fn parse_message(&self) -> Option<EventMessage> {
        if self.message.starts_with('{') {
            return serde_json::from_str(self.message).ok();
        }
        let json = GzDecoder::new(DecoderReader::new(self.message.as_bytes(), &STANDARD));
        serde_json::from_reader(BufReader::new(json.take(MAX_MESSAGE_BYTES))).ok()
    }
}

impl EventMessage {
    fn into_partitions(self) -> Vec<PartitionValues> {
        self.partitions.into_iter().flatten().chain(self.key_values).collect()
    }
}

fn create_table_key(schema: &str, table: &str) -> TableKey {
    TableKey::new(&schema.to_lowercase(), &table.to_lowercase())
}
