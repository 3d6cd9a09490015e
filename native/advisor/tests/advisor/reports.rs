//! The rows of `cache_advice` and `cache_sizing`.

use std::sync::Arc;

use nearside_advisor::{HitRateCurve, PlannerOverrides, Scorer};
use nearside_common::{TableKey, UnixMillis};

use crate::fixture::{DAY, Fixture, MB, create_advisor, create_scan};

#[test]
fn empty_history_yields_a_message_and_no_rows() {
    let fixture = Fixture::new(&[]);
    let advisor = create_advisor(fixture.directory(), false);
    let advice =
        advisor.create_advice_report(PlannerOverrides::default(), |_| true, Arc::default(), &fixture.budget);
    let sizing = advisor.create_sizing_report(PlannerOverrides::default(), Arc::default(), &fixture.budget);
    assert!(advice.rows.is_empty() && sizing.rows.is_empty());
    assert_eq!([advice.messages, sizing.messages], [["No scans have been recorded"]; 2]);
}

#[test]
fn reports_use_the_overrides_and_rank_only_visible_tables() {
    let fixture = Fixture::new(&[]);
    let advisor = create_advisor(fixture.directory(), false);
    // Reports use the system clock.
    let start_time = UnixMillis::now().saturating_sub(DAY);
    for index in 0..20 {
        for (table, user_id) in [("hidden", index), ("shops", 0)] {
            let scan = create_scan(table, user_id, "a", &[String::new()]);
            advisor.record_scan(&scan, start_time.saturating_add(DAY / 100 * index), &fixture.budget);
        }
    }
    let overrides = PlannerOverrides { scorer: Some(Scorer::Reach), capacity_bytes: Some(80 * MB) };

    let is_visible = |table| table == TableKey::new("sales", "shops");
    let advice = advisor.create_advice_report(overrides, is_visible, Arc::default(), &fixture.budget);
    let [row] = &advice.rows[..] else { panic!("expected one row in {advice:?}") };
    assert_eq!((row.rank, &*row.table_name, &*row.advised_window, row.bytes), (1, "shops", "all", MB));
    assert_eq!(
        (row.expected_hit_rate, row.daily_hit_bytes, row.daily_read_bytes),
        (Some(1.0), 10 * MB, 10 * MB)
    );
    assert_eq!(row.reason, "10.0 accesses a day by 1 user");

    let sizing = advisor.create_sizing_report(overrides, Arc::default(), &fixture.budget);
    assert_eq!(
        sizing.rows.iter().map(|point| point.capacity_bytes as f64).collect::<Vec<_>>(),
        HitRateCurve::MULTIPLES.map(|multiple| multiple * (80 * MB) as f64)
    );
    assert!(advice.messages.is_empty() && sizing.messages.is_empty());
}
