//! How a worker applies the coordinator's split policy, the rules file and the engine's quotas.

use std::time::{Duration, UNIX_EPOCH};

use nearside_cache::{Admission, FileContext, QuotaScope, SplitCachePolicy, SplitEpochs, WorkerSplitContext};
use nearside_policy::Decision;

use crate::fixture::{
    MB, get_metric, get_table_key, open_disk_cache, open_memory_cache, parse_rules, wait_until,
};
use crate::remote::RemoteFile;

const SPLIT: WorkerSplitContext<'static> = WorkerSplitContext {
    schema: "sales",
    table: "orders",
    partition: "",
    is_assigned_here: true,
    weight: 1.0,
};

fn create_policy(scan_megabytes: u64) -> SplitCachePolicy {
    SplitCachePolicy { scan_bytes: scan_megabytes * MB, column_fraction: 1.0, ..SplitCachePolicy::default() }
}

#[test]
fn scan_of_more_than_half_the_capacity_is_not_admitted_unless_a_rule_selects_it() {
    let cache = open_memory_cache();
    let get_decision =
        |policy, weight| cache.decide_admission(&policy, &WorkerSplitContext { weight, ..SPLIT }).decision;
    assert_eq!(get_decision(create_policy(31), 1.0), Decision::Default);
    assert_eq!(get_decision(create_policy(33), 1.0), Decision::LargeScan);
    assert_eq!(get_decision(create_policy(17), 2.0), Decision::LargeScan);
    let narrow_scan = SplitCachePolicy { column_fraction: 0.1, ..create_policy(300) };
    assert_eq!(get_decision(narrow_scan, 1.0), Decision::Default);
    let unusual_scan = SplitCachePolicy { is_unusual_scan: true, ..create_policy(1) };
    assert_eq!(get_decision(unusual_scan, 1.0), Decision::UnusualScan);
    let selected_scan =
        SplitCachePolicy { decision: Decision::Rule, is_unusual_scan: true, ..create_policy(300) };
    assert_eq!(get_decision(selected_scan, 1.0), Decision::Rule);
}

#[test]
fn measured_read_ratio_replaces_the_column_fraction() {
    let (cache, remote, policy) = (open_memory_cache(), RemoteFile::new(MB), create_policy(300));
    let admission = cache.decide_admission(&policy, &SPLIT);
    assert!(admission.measures_read_ratio && !admission.decision.action().admits());
    let file = remote.open_with_context(&cache, FileContext { admission, ..remote.list_file() });
    file.read_and_verify(0..MB / 20);
    cache.record_completed_split(policy.projection_hash, &file.reader, MB);
    assert!(cache.decide_admission(&policy, &SPLIT).decision.action().admits());
    assert_eq!(get_metric(&cache, "unkept_bytes"), MB / 20);
}

#[test]
fn admission_and_table_quota_follow_the_split_policy() {
    let cache = open_memory_cache();
    let policy = SplitCachePolicy {
        decision: Decision::Requested,
        is_memory_only: true,
        quota_bytes: Some(7),
        window_end: Some(UNIX_EPOCH + Duration::from_secs(9)),
        projection_hash: 5,
        ..create_policy(3)
    };
    let expected = Admission {
        decision: Decision::Requested,
        is_memory_only: true,
        fills_immediately: true,
        measures_read_ratio: true,
    };
    assert_eq!(cache.decide_admission(&policy, &WorkerSplitContext { weight: 2.0, ..SPLIT }), expected);
    assert_eq!(cache.collect_table_reports(&parse_rules(""), |_| true)[0].quota_bytes, Some(14));
    assert_eq!(
        cache.decide_admission(&policy, &WorkerSplitContext { is_assigned_here: false, ..SPLIT }),
        Admission { decision: Decision::OtherWorker, fills_immediately: false, ..expected }
    );
}

#[test]
fn split_from_another_release_bypasses_the_cache() {
    let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
    let admission = cache.decide_admission(&SplitCachePolicy::for_other_release(), &SPLIT);
    let (decision, action) = (admission.decision, admission.decision.action());
    assert_eq!((decision.name(), action.serves(), action.admits()), ("other_release", false, false));

    let normal_context = FileContext { epoch: SplitEpochs::default().epoch, ..remote.list_file() };
    let other_release_context = FileContext { admission, ..normal_context.clone() };
    let contexts = [&other_release_context, &normal_context, &other_release_context, &normal_context];
    assert_eq!(contexts.map(|context| remote.count_fetches_to_read(&cache, context.clone())), [1, 1, 1, 0]);
}

#[test]
fn new_rules_purge_the_tiers_that_they_exclude() {
    let (directory, remote) = (tempfile::tempdir().unwrap(), RemoteFile::new(MB));
    let cache = open_disk_cache(directory.path());
    remote.open_file(&cache).read_and_verify(0..MB);
    let wait_for_usage = |rule: &str, memory_bytes: u64, disk_bytes: u64| {
        let rules = parse_rules(rule);
        wait_until(|| {
            cache.run_maintenance(&rules);
            let table = &cache.collect_table_reports(&rules, |_| true)[0];
            (table.memory_bytes, table.disk_bytes) == (memory_bytes, disk_bytes)
        });
    };
    wait_for_usage("{}", MB, MB);
    wait_for_usage(r#"{"memory_only": true}"#, MB, 0);
    wait_for_usage(r#"{"cache": false}"#, 0, 0);
    wait_until(|| get_metric(&cache, "disk_used_bytes") == 0);
}

#[test]
fn unchanged_rules_are_applied_to_a_table_that_is_cached_later() {
    let (cache, remote, rules) =
        (open_memory_cache(), RemoteFile::new(MB), parse_rules(r#"{"cache": false}"#));
    let get_memory_bytes = || cache.collect_table_reports(&rules, |_| true)[0].memory_bytes;
    cache.run_maintenance(&rules);
    remote.open_file(&cache).read_and_verify(0..MB);
    assert_eq!(get_memory_bytes(), MB);
    cache.run_maintenance(&rules);
    assert_eq!(get_memory_bytes(), 0);
}

#[test]
fn shared_quota_applies_to_the_tables_in_its_scope() {
    for (scope, expected_quotas) in [
        (QuotaScope::Table, [Some(9000), None]),
        (QuotaScope::Schema, [Some(8000), Some(8000)]),
        (QuotaScope::Catalog, [Some(7000), Some(7000)]),
    ] {
        let (cache, remote) = (open_memory_cache(), RemoteFile::new(1000));
        for schema in ["sales", "other"] {
            let context = FileContext { uri: schema.into(), schema: schema.into(), ..remote.list_file() };
            remote.open_with_context(&cache, context).read_and_verify(0..1000);
        }
        cache.set_shared_quota(scope, "sales", "refunds", 9000);
        let get_quota = |table| {
            cache.collect_table_reports(&parse_rules(""), |key| key == get_table_key(table))[0].quota_bytes
        };
        assert_eq!(["refunds", "orders"].map(get_quota), expected_quotas, "scope: {scope:?}");
    }
}
