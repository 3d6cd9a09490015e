//! The metrics and table reports that the engine shows to users.

use nearside_cache::TableReport;
use nearside_policy::Decision;

use crate::fixture::{open_memory_cache, parse_rules};
use crate::remote::RemoteFile;

/// The names are derived from enum variants, and dashboards and alerts depend on them.
#[test]
fn metric_names_and_their_order_are_unchanged() {
    let expected = "hits misses memory_read_bytes disk_read_bytes remote_read_bytes bypassed_read_bytes \
        unkept_bytes changed_files access_proofs footer_hits footer_misses empty_splits column_hits \
        column_misses column_fills fragment_hits fragment_fills \
        condition_hits condition_fills subexpression_hits subexpression_fills \
        decoded_read_bytes decoded_fill_bytes \
        decoded_saved_bytes remote_reads remote_read_micros small_remote_reads small_remote_read_micros \
        memory_used_bytes memory_max_bytes pending_fill_bytes disk_used_bytes disk_max_bytes dropped_fills \
        corrupt_reads disk_errors internal_errors recovering";
    let names: Vec<_> = open_memory_cache().collect_statistics().iter().map(|(name, _)| name).collect();
    assert_eq!(names.join(" "), expected);
}

#[test]
fn table_report_totals_the_reads_of_closed_readers() {
    let (cache, remote, rules) = (open_memory_cache(), RemoteFile::new(1000), parse_rules(""));
    for decision in [Decision::Excluded, Decision::LargeScan, Decision::Default, Decision::Rule] {
        remote.open_with_decision(&cache, decision).read_and_verify(0..1000);
    }
    let expected = TableReport {
        schema_name: "sales".into(),
        table_name: "orders".into(),
        page_bytes: 1000,
        footer_bytes: 0,
        column_bytes: 0,
        fragment_bytes: 0,
        memory_bytes: 1000,
        disk_bytes: 0,
        quota_bytes: None,
        hit_rate: Some(0.25),
        saved_bytes: 1000,
        remote_read_bytes: 3000,
        rule: "default: cache".into(),
        last_decision: Some(Decision::Rule),
        bypassed_bytes: vec![(Decision::LargeScan, 1000), (Decision::Excluded, 1000)],
    };
    assert_eq!(cache.collect_table_reports(&rules, |_| true), [expected]);
    assert_eq!(cache.collect_table_reports(&rules, |_| false), []);
}
