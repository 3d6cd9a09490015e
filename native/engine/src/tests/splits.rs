//! Splits from their assignment on the coordinator to their admission on a worker.

use std::fs;
use std::sync::Arc;

use nearside_common::{TableKey, UnixMillis};
use nearside_policy::Decision;
use tempfile::TempDir;

use super::fixture::*;
use crate::protocol::assign_splits_request::Partition;
use crate::protocol::epoch_request::Operation;
use crate::protocol::open_split_request::EngineQuota;
use crate::protocol::open_split_request::engine_quota::Scope;
use crate::protocol::{
    AccessMode, BeginScanRequest, CacheMode, EpochRequest, OpenSplitRequest, TableKeys, UpdateWorkersRequest,
};
use crate::split_metadata::SplitCacheMetadata;
use crate::{CoordinatorScan, WorkerSplit};

#[test]
fn only_the_assigned_worker_admits_a_split() {
    let (fixture, node_ids) = (Fixture::new("{}"), ["b", LOCAL_NODE_ID, "c"]);
    fixture.set_workers(&node_ids);
    let mut local_split_count = 0;
    for assignment in fixture.run_scan(&create_scan_request(), &create_batch(90)) {
        let worker_index = assignment.placement.unwrap().preferred_worker.unwrap();
        let is_local = node_ids[worker_index as usize] == LOCAL_NODE_ID;
        let expected = if is_local { Decision::Default } else { Decision::OtherWorker };
        assert_eq!(fixture.open_file(create_split_request(&assignment)).decision(), expected);
        local_split_count += u64::from(is_local);
    }
    assert!((1..90).contains(&local_split_count));
    assert_eq!(
        fixture.get_metric("preferred_splits") + fixture.get_metric("overflow_splits"),
        local_split_count
    );
    assert_eq!(fixture.get_metric("shed_splits"), 90 - local_split_count);
}

#[test]
fn reopened_catalog_restores_the_ring_positions_unless_their_file_is_corrupt() {
    let state_directory = TempDir::new().unwrap();
    let open_coordinator = || {
        Fixture::with_config("{}", |config, _| {
            config.state_directory = Some(state_directory.path().display().to_string());
            config.worker_grace_millis = 3_600_000;
        })
    };
    let get_preferred_workers = |fixture: &Fixture, node_ids: &[&str]| -> Vec<_> {
        fixture.set_workers(node_ids);
        let assignments = fixture.run_scan(&create_scan_request(), &create_batch(90));
        assignments.iter().map(|assignment| assignment.placement.unwrap().preferred_worker).collect()
    };
    let (old_ids, new_ids) = ([LOCAL_NODE_ID, "b", "c"], [LOCAL_NODE_ID, "b", "d"]);

    let coordinator = open_coordinator();
    let expected = get_preferred_workers(&coordinator, &old_ids);
    assert_eq!(get_preferred_workers(&coordinator, &new_ids), expected);
    drop(coordinator);
    assert_eq!(get_preferred_workers(&open_coordinator(), &new_ids), expected);

    for entry in fs::read_dir(state_directory.path()).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().starts_with("ring-") {
            fs::write(entry.path(), "corrupt").unwrap();
        }
    }
    assert_eq!(
        get_preferred_workers(&open_coordinator(), &new_ids),
        get_preferred_workers(&Fixture::new("{}"), &new_ids)
    );
}

#[test]
fn immovable_splits_are_not_placed() {
    let fixture = Fixture::new("{}");
    let mut batch = create_batch(3);
    batch.splits[1].is_movable = false;
    let assignments = fixture.run_scan(&create_scan_request(), &batch);
    assert!(assignments.iter().map(|assignment| assignment.placement.is_some()).eq([true, false, true]));

    assert_eq!(fixture.open_file(create_split_request(&assignments[1])).decision(), Decision::Default);
    assert_eq!(fixture.get_metric("unplaced_splits"), 1);
}

#[test]
fn cache_mode_of_the_session_reaches_the_worker() {
    let fixture = Fixture::new("{}");
    for (mode, expected_decision, is_cacheable, is_admitted) in [
        (CacheMode::Auto, Decision::Default, true, true),
        (CacheMode::Off, Decision::OffInSession, false, false),
        (CacheMode::ReadOnly, Decision::ReadOnlySession, true, false),
        (CacheMode::Fill, Decision::Requested, true, true),
        (CacheMode::FillIfAdmitted, Decision::Requested, true, true),
    ] {
        let request = BeginScanRequest { cache_mode: mode.into(), ..create_scan_request() };
        assert_eq!(
            CoordinatorScan::begin(Arc::clone(&fixture.catalog), &request).is_cacheable(),
            is_cacheable
        );
        let assignment = fixture.assign_one_split(&request);
        assert_eq!(
            (assignment.placement.is_some(), assignment.is_admitted),
            (is_cacheable, is_admitted),
            "{mode:?}"
        );
        assert_eq!(fixture.open_file(create_split_request(&assignment)).decision(), expected_decision);
    }
}

#[test]
fn each_split_has_the_tag_of_its_partition() {
    let fixture = Fixture::new("{}");
    let mut batch = create_batch(2);
    batch.partitions.push(Partition { name: "dt=2027-01-04".into(), cache_tag: Some("false".into()) });
    batch.splits[0].partition_index = 1;
    let scan = BeginScanRequest { cache_tag: Some("true".into()), ..create_scan_request() };
    let decisions: Vec<_> = (fixture.run_scan(&scan, &batch).iter())
        .map(|assignment| SplitCacheMetadata::decode(&assignment.stamp).policy.decision)
        .collect();
    assert_eq!(decisions, [Decision::TaggedFalse, Decision::Tag]);
}

#[test]
fn secret_key_bypasses_the_cache() {
    let fixture = Fixture::new("{}");
    let access_mode = AccessMode::SecretKey.into();
    let assignment = fixture.assign_one_split(&BeginScanRequest { access_mode, ..create_scan_request() });
    assert_eq!(assignment.placement, None);
    let request = OpenSplitRequest { access_mode, ..create_split_request(&assignment) };
    assert_eq!(fixture.open_file(request).decision(), Decision::SecretKey);
}

#[test]
fn hit_with_user_credentials_checks_access() {
    let fixture = Fixture::new("{}");
    for (query_id, expected_fetched_bytes) in [("first", 10), ("second", 0)] {
        let request = OpenSplitRequest {
            query_id: query_id.into(),
            access_mode: AccessMode::User.into(),
            ..create_split_request(&fixture.assign_one_split(&create_scan_request()))
        };
        assert_eq!(read_and_publish(&fixture.open_file(request), 10), expected_fetched_bytes);
    }
    assert_eq!(fixture.get_metric("access_proofs"), 1);
}

#[test]
fn engine_can_disable_admission_and_set_a_quota() {
    let fixture = Fixture::new("{}");
    let request = create_split_request(&fixture.assign_one_split(&create_scan_request()));
    assert_eq!(fixture.open_file(request.clone()).decision(), Decision::Default);
    let disabled = OpenSplitRequest { is_admission_disabled: true, ..request.clone() };
    assert_eq!(fixture.open_file(disabled).decision(), Decision::OtherWorker);

    let quota = EngineQuota { scope: Scope::Table.into(), max_bytes: 1 };
    for _ in 0..2 {
        let file = fixture.open_file(OpenSplitRequest { engine_quota: Some(quota), ..request.clone() });
        assert_eq!(read_and_publish(&file, FILE_BYTES), FILE_BYTES);
    }
}

#[test]
fn sizes_are_divided_by_the_total_weight() {
    let fixture = Fixture::new(
        r#"{"rules": [{"table": "orders", "quota": "4MB", "memory_only": true}],
            "node_weights": [{"node": "host-b", "weight": 3}]}"#,
    );
    fixture.set_workers(&[LOCAL_NODE_ID, "b"]);
    let scan = BeginScanRequest {
        expected_partition_count: 10,
        columns: vec!["id".into()],
        table_column_count: 4,
        ..create_scan_request()
    };
    let assignment = fixture.run_scan(&scan, &create_batch(8)).remove(0);
    let policy = SplitCacheMetadata::decode(&assignment.stamp).policy;
    assert_eq!(policy.quota_bytes, Some(1 << 20));
    assert_eq!(policy.scan_bytes, 10 * 8 * FILE_BYTES / 4);
    assert_eq!(policy.column_fraction, 0.25);
    assert!(policy.is_memory_only && assignment.is_memory_only);
}

#[test]
fn ring_shares_and_admission_follow_reloaded_weights() {
    let fixture = Fixture::new("{}");
    let assignment = fixture.assign_one_split(&create_scan_request());
    assert_eq!(fixture.open_file(create_split_request(&assignment)).decision(), Decision::Default);
    fixture.replace_rules(r#"{"node_weights": [{"node": "a", "weight": 0}]}"#);
    assert_eq!(fixture.open_file(create_split_request(&assignment)).decision(), Decision::OtherWorker);

    let request = UpdateWorkersRequest {
        workers: ["a", "b"].map(create_node).into(),
        ring_share_node_ids: vec!["a".into(), "b".into(), "unknown".into()],
    };
    let shares = fixture.catalog.update_workers(&request).unwrap().ring_shares;
    assert_eq!(shares.iter().map(|share| share.round()).collect::<Vec<_>>(), [0.0, 1.0, 0.0]);
}

#[test]
fn completed_split_corrects_the_size_of_a_large_scan() {
    let fixture = Fixture::new("{}");
    let scan = BeginScanRequest { expected_bytes: MEMORY_BYTES, ..create_scan_request() };
    let request = create_split_request(&fixture.assign_one_split(&scan));
    let split = WorkerSplit::open(&fixture.catalog, request.clone()).unwrap();
    let file = split.open_file("test://lake/0".into(), FILE_VERSION, String::new());
    assert_eq!(file.decision(), Decision::LargeScan);

    read_and_publish(&file, FILE_BYTES / 10);
    split.record_completion(&file, FILE_BYTES);
    assert_eq!(fixture.open_file(request).decision(), Decision::Default);
}

#[test]
fn scan_much_larger_than_recent_scans_is_unusual() {
    let fixture = Fixture::new("{}");
    for _ in 0..10 {
        fixture.assign_one_split(&create_scan_request());
    }
    let scan = BeginScanRequest { expected_bytes: MEMORY_BYTES / 10, ..create_scan_request() };
    let request = create_split_request(&fixture.assign_one_split(&scan));
    assert_eq!(fixture.open_file(request).decision(), Decision::UnusualScan);
}

#[test]
fn every_drop_and_invalidation_reaches_a_worker_through_the_split() {
    let coordinator = Fixture::new("{}");
    let worker = Fixture::with_config("{}", |config, _| config.state_directory = None);
    let read_on_worker = || {
        let assignment = coordinator.assign_one_split(&create_scan_request());
        (assignment.epoch, read_and_publish(&worker.open_file(create_split_request(&assignment)), 10))
    };
    let table = TableKey::new(SCHEMA, TABLE);
    let (mut previous_epoch, _) = read_on_worker();
    for operation in [
        Operation::Drop(TableKeys { keys: vec![table.0] }),
        Operation::DropUnsaved(table.with_partition_name(PARTITION).0),
        Operation::Invalidate(table.0),
    ] {
        assert_eq!(read_on_worker(), (previous_epoch, 0));
        coordinator.catalog.update_epochs(EpochRequest { operation: Some(operation) }).unwrap();
        let (epoch, fetched_bytes) = read_on_worker();
        assert!(epoch > previous_epoch);
        assert_eq!(fetched_bytes, 10);
        previous_epoch = epoch;
    }
}

#[test]
fn only_an_old_modification_time_has_the_min_file_age() {
    let mut batch = create_batch(3);
    batch.splits[0].file_modified_millis = Some(1);
    batch.splits[1].file_modified_millis = Some(UnixMillis::now().0 as i64 + 1000);
    let assignments = Fixture::new("{}").run_scan(&create_scan_request(), &batch);
    assert!(assignments.iter().map(|assignment| assignment.has_min_file_age).eq([true, false, false]));
}
