//! Listings, versions, notification events and preloads.

use std::time::{Duration, Instant};

use nearside_common::TableKey;

use super::fixture::*;
use crate::EngineError;
use crate::protocol::event_batch::Event;
use crate::protocol::metadata_request::{Lookups, Operation, PartitionKey, TableName};
use crate::protocol::metadata_response::{Result as Response, TableRule};
use crate::protocol::{Empty, EventBatch, Listing, ListingRequest, MetadataRequest};

const LISTING_RULES: &str =
    r#"{"rules": [{"table": "orders", "listing_staleness": "1h"}, {"table": "secret", "cache": false}]}"#;
const LOCATION: &str = "hdfs://lake/orders/dt=2027-01-03";

fn send_request(fixture: &Fixture, operation: Operation) -> Option<Response> {
    fixture.catalog.handle_metadata_request(MetadataRequest { operation: Some(operation) }).unwrap().result
}

/// Has a file with two blocks, and an empty file.
fn create_listing() -> Listing {
    Listing {
        paths: vec![format!("{LOCATION}/größe"), format!("{LOCATION}/empty")],
        lengths: vec![300, 0],
        modified_millis: vec![1_800_000_000_000, -1],
        block_counts: vec![2, 0],
        block_offsets: vec![0, 200],
        block_lengths: vec![200, 100],
        replica_counts: vec![2, 1],
        replica_host_indexes: vec![0, 1, 0],
        hosts: vec!["one".into(), "two".into()],
    }
}

/// Returns the cached listing, and whether storage was called.
fn find_listing(fixture: &Fixture, table: &str) -> (Option<Listing>, bool) {
    let request = ListingRequest {
        schema: SCHEMA.into(),
        table: table.into(),
        partition: PARTITION.into(),
        location: LOCATION.into(),
        identity_hash: String::new(),
        is_admitted: true,
    };
    let mut has_called_storage = false;
    let cached = fixture.catalog.find_listing(&request, || {
        has_called_storage = true;
        Ok::<_, EngineError>(Some(create_listing()))
    });
    (cached.unwrap(), has_called_storage)
}

/// Applies one event for each table, and returns the new log position.
fn apply_events(fixture: &Fixture, event_type: &str, tables: &[&str]) -> Option<Response> {
    let create_event = |(id, table): (u64, &&str)| Event {
        id,
        event_type: event_type.into(),
        schema: SCHEMA.into(),
        table: (*table).into(),
        message: format!(
            r#"{{"db": "{SCHEMA}", "table": "{table}", "partitions": [{{"dt": "2027-01-03"}}]}}"#
        ),
    };
    let events = (11..).zip(tables).map(create_event).collect();
    let batch = EventBatch { log_position: 10, latest_event_id: 10 + tables.len() as u64, events };
    send_request(fixture, Operation::ApplyEvents(batch))
}

#[test]
fn listing_is_cached_until_its_scope_is_invalidated() {
    let fixture = Fixture::new(LISTING_RULES);
    let table = TableKey::new(SCHEMA, TABLE);
    let partition_key = table.with_partition_name(PARTITION).0;
    for operation in [
        Operation::InvalidateTable(table.0),
        Operation::InvalidatePartition(PartitionKey { table_key: table.0, partition_key }),
        Operation::InvalidateDirectory(LOCATION.into()),
        Operation::InvalidateAll(Empty {}),
        Operation::Reset(Empty {}),
    ] {
        assert_eq!(find_listing(&fixture, TABLE), (None, true));
        assert_eq!(find_listing(&fixture, TABLE), (Some(create_listing()), false));
        send_request(&fixture, operation);
    }
    assert_eq!(find_listing(&fixture, TABLE), (None, true));
    let metrics = ["listing_hits", "listing_misses", "metastore_resets"].map(|name| fixture.get_metric(name));
    assert_eq!(metrics, [5, 6, 1]);
}

#[test]
fn new_rules_clear_the_listings() {
    let fixture = Fixture::new(LISTING_RULES);
    find_listing(&fixture, TABLE);
    assert!(fixture.get_metric("listing_bytes") > 0);
    fixture.replace_rules("{}");
    assert_eq!(fixture.get_metric("listing_bytes"), 0);
}

#[test]
fn only_a_rule_enables_listings_or_excludes_a_table() {
    let fixture = Fixture::new(LISTING_RULES);
    for (table, is_excluded, is_listing_cached) in
        [(TABLE, false, true), ("secret", true, false), ("other", false, false)]
    {
        let name = TableName { schema: SCHEMA.into(), table: table.into() };
        let expected = Response::TableRule(TableRule { is_excluded, is_listing_cached });
        assert_eq!(send_request(&fixture, Operation::GetTableRule(name)), Some(expected));
        assert_eq!(find_listing(&fixture, table), (None, is_listing_cached));
    }
}

#[test]
fn dropped_partition_changes_its_versions_and_its_epoch() {
    let (fixture, table) = (Fixture::new("{}"), TableKey::new(SCHEMA, TABLE));
    let metadata = fixture.catalog.get_metadata().unwrap();
    let get_versions = || {
        [
            metadata.get_version(table, table),
            metadata.get_version(table, table.with_partition_name(PARTITION)),
            metadata.get_partition_names_version(table),
            fixture.assign_one_split(&create_scan_request()).epoch,
        ]
    };
    let before = get_versions();
    assert_eq!(apply_events(&fixture, "DROP_PARTITION", &[TABLE]), Some(Response::LogPosition(11)));
    let has_changed: Vec<_> =
        before.iter().zip(get_versions()).map(|(before, after)| *before != after).collect();
    assert_eq!(has_changed, [false, true, true, true]);
    assert_eq!(fixture.get_metric("metastore_events"), 1);
}

#[test]
fn new_partition_is_preloaded_if_a_rule_selects_it_or_its_table_was_scanned() {
    let fixture = Fixture::new(
        r#"{"rules": [{"table": "pinned", "cache": true}, {"table": "secret", "cache": false}]}"#,
    );
    for table in [TABLE, "secret"] {
        fixture.assign_one_split(&crate::protocol::BeginScanRequest {
            table: table.into(),
            ..create_scan_request()
        });
    }
    apply_events(&fixture, "ADD_PARTITION", &["never_scanned", "pinned", "secret", TABLE]);

    let queue = fixture.catalog.get_metadata().unwrap().preloads.as_ref().unwrap();
    let preloads: Vec<_> =
        std::iter::from_fn(|| queue.pop_ready(Instant::now() + Duration::from_mins(1))).collect();
    assert!(preloads.iter().map(|preload| &preload.partition.table).eq(["pinned", TABLE]));
    assert!(preloads.iter().all(|preload| preload.partition.name == PARTITION && preload.columns.is_empty()));
    assert_eq!(send_request(&fixture, Operation::PollPreload(Empty {})), None);
}

#[test]
fn lookups_and_preloads_are_counted() {
    let fixture = Fixture::new("{}");
    send_request(&fixture, Operation::RecordLookups(Lookups { hit_count: 5, miss_count: 3 }));
    for has_succeeded in [true, true, false] {
        send_request(&fixture, Operation::RecordPreload(has_succeeded));
    }
    let names = ["metastore_hits", "metastore_misses", "preloads", "skipped_preloads"];
    assert_eq!(names.map(|name| fixture.get_metric(name)), [5, 3, 2, 1]);
}
