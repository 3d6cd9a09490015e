//! The scopes that each type of metastore event invalidates.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use nearside_common::{MemoryBudget, TableKey};
use nearside_metadata::{
    AppliedEvents, MetastoreEvent, NewPartition, VersionScope, VersionTable, apply_events,
};

const PARTITIONS_MESSAGE: &str = r#"{"db": "s", "table": "t", "partitions": [{"h": "5:00", "dt": "1"}]}"#;
const PARTITION_NAME: &str = "dt=1/h=5%3A00";

/// Applies `events` as the batch after id 10. Returns the names of the sample scopes that were
/// invalidated, or "all", together with the result.
fn find_invalidated_scopes(events: &[MetastoreEvent<'_>], newest_id: u64) -> (String, AppliedEvents) {
    let (versions, table) =
        (VersionTable::new(&MemoryBudget::new(MemoryBudget::MIN_BYTES)), TableKey::new("s", "t"));
    let scopes = [
        ("table", VersionScope::from_key(table)),
        ("partition_names", VersionScope::for_partition_names(table)),
        ("partition", VersionScope::from_key(table.with_partition_name(PARTITION_NAME))),
        ("other_partition", VersionScope::from_key(table.with_partition_name("dt=2/h=5%3A00"))),
        ("old_table", VersionScope::from_key(TableKey::new("s", "old"))),
    ];
    let initial_version = versions.get_version(&[]);
    let result = apply_events(&versions, 10, newest_id, events);
    let invalidated = scopes.iter().filter(|(_, scope)| versions.get_version(&[*scope]) != initial_version);
    let names: Vec<_> = invalidated.map(|(name, _)| *name).collect();
    (if names.len() == scopes.len() { "all".into() } else { names.join(" ") }, result)
}

fn create_event<'a>(event_type: &'a str, message: &'a str) -> MetastoreEvent<'a> {
    MetastoreEvent { id: 11, event_type, schema: "S", table: "t", message }
}

#[test]
fn event_invalidates_its_scopes_and_only_a_drop_or_rename_drops_data() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(PARTITIONS_MESSAGE.as_bytes()).unwrap();
    let compressed_message = BASE64_STANDARD.encode(gzip.finish().unwrap());
    let (table, old_table) = (TableKey::new("s", "t"), TableKey::new("s", "old"));
    let partition = table.with_partition_name(PARTITION_NAME);
    let key_values_message = r#"{"db":"s","table":"t","keyValues":{"dt":"1","h":"5:00"}}"#;
    let cases = [
        (create_event("ADD_PARTITION", PARTITIONS_MESSAGE), "partition_names partition", None),
        (create_event("DROP_PARTITION", PARTITIONS_MESSAGE), "partition_names partition", Some(partition)),
        (create_event("DROP_PARTITION", &compressed_message), "partition_names partition", Some(partition)),
        (create_event("ALTER_PARTITION", key_values_message), "partition_names partition", None),
        (create_event("ALTER_PARTITION", "malformed"), "table", None),
        (create_event("INSERT", ""), "table", None),
        (create_event("DROP_TABLE", ""), "table", Some(table)),
        (create_event("ALTER_TABLE", r#"{"db": "s", "table": "t"}"#), "table", None),
        (create_event("ALTER_TABLE", r#"{"db": "s", "table": "old"}"#), "table old_table", Some(old_table)),
        (create_event("ALTER_TABLE", "{"), "all", None),
        (create_event("DROP_DATABASE", ""), "all", None),
        (MetastoreEvent { table: "", ..create_event("OPEN_TXN", "") }, "", None),
    ];
    for (event, expected_scopes, dropped_key) in cases {
        let new_partition =
            NewPartition { schema: "s".into(), table: "t".into(), name: PARTITION_NAME.into() };
        let expected = AppliedEvents {
            last_event_id: 11,
            has_gap: false,
            dropped_keys: Vec::from_iter(dropped_key),
            added_partitions: Vec::from_iter((event.event_type == "ADD_PARTITION").then_some(new_partition)),
        };
        assert_eq!(find_invalidated_scopes(&[event], 11), (expected_scopes.into(), expected), "{event:?}");
    }
}

#[test]
fn gap_in_the_log_invalidates_all_scopes() {
    for (ids, newest_id) in [(&[12][..], 12), (&[11, 13], 13), (&[], 12), (&[], 3)] {
        let events: Vec<_> =
            ids.iter().map(|&id| MetastoreEvent { id, ..create_event("INSERT", "") }).collect();
        let expected = AppliedEvents { last_event_id: newest_id, has_gap: true, ..AppliedEvents::default() };
        assert_eq!(find_invalidated_scopes(&events, newest_id), ("all".into(), expected));
    }
}
