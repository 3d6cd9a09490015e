//! The advisor's periodic tasks.

use std::sync::Arc;
use std::time::Duration;

use nearside_advisor::ClusterProfile;

use crate::fixture::{
    Fixture, MB, RecurringScan, create_advisor, create_scan, format_partition_name, format_windows,
    get_day_start,
};

#[test]
fn history_is_saved_each_minute() {
    let fixture = Fixture::new(&[]);
    let advisor = create_advisor(fixture.directory(), false);
    let count_saved_scans_at = |seconds| {
        let now = get_day_start(0).saturating_add(Duration::from_secs(seconds));
        advisor.record_scan(
            &create_scan("orders", 0, "a", &[format_partition_name(0, 0)]),
            now,
            &fixture.budget,
        );
        advisor.run_maintenance(Arc::default(), now, &fixture.budget);
        fixture.load_history().scan_count()
    };
    assert_eq!([0, 30, 59, 60, 61].map(count_saved_scans_at), [1, 1, 1, 4, 4]);
    assert!(advisor.applied_plan().is_none());
}

#[test]
fn large_capacity_change_replans_with_a_rate_limit_and_small_change_waits_for_midnight() {
    let fixture = Fixture::new(&[RecurringScan { days: 0..7, ..RecurringScan::new("orders", 30, 20) }]);
    let advisor = create_advisor(fixture.directory(), true);
    let get_applied_windows_at = |minutes| {
        advisor.run_maintenance(
            Arc::default(),
            get_day_start(7).saturating_add(Duration::from_mins(minutes)),
            &fixture.budget,
        );
        format_windows(&advisor.applied_plan().unwrap())
    };
    let report_capacity = |megabytes| {
        advisor.set_reported_cluster(ClusterProfile { capacity_bytes: megabytes * MB, remote_cost: None });
    };
    // After a restart, the capacity comes from the history.
    assert_eq!([0, 1].map(get_applied_windows_at), ["orders 30d"; 2]);
    advisor.set_estimated_capacity(29 * MB);
    assert_eq!(get_applied_windows_at(2), "orders 20d");
    report_capacity(16);
    assert_eq!([11, 12].map(get_applied_windows_at), ["orders 20d", "orders 11d"]);
    report_capacity(15);
    assert_eq!([23 * 60, 24 * 60].map(get_applied_windows_at), ["orders 11d", "orders 10d"]);
}
