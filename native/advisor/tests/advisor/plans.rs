//! The planner's selection of windows.

use std::sync::Arc;

use nearside_advisor::{HeatThreshold, Plan, Planner, RemoteReadCost, Scorer, WindowSource};
use nearside_common::parse_partition_name;
use nearside_policy::Decision::*;
use nearside_policy::{CacheMode, TablePolicy, TableTags, Window};

use crate::fixture::{
    DAY, Fixture, MB, RecurringScan, create_planner, create_scan, format_partition_name, format_windows,
    get_day_start,
};

fn create_planner_with_rules(rules: &str, megabytes: u64) -> Planner {
    Planner { rules: Arc::new(rules.parse().unwrap()), ..create_planner(megabytes) }
}

#[test]
fn windows_grow_with_capacity_and_count_only_the_columns_read() {
    let wide_scan = RecurringScan { columns: "abcde", ..RecurringScan::new("wide", 7, 2) };
    let fixture = Fixture::new(&[
        RecurringScan::new("orders", 7, 50),
        RecurringScan::new("orders", 30, 5),
        RecurringScan::new("shops", 0, 100),
        wide_scan,
    ]);
    assert_eq!(format_windows(&fixture.create_plan(&create_planner(12))), "orders 7d, shops all, wide none");
    assert_eq!(format_windows(&fixture.create_plan(&create_planner(45))), "orders 30d, shops all, wide none");

    let plan = fixture.create_plan(&create_planner(100));
    assert_eq!(format_windows(&plan), "orders 30d, shops all, wide 7d");
    assert_eq!((plan.size_bytes() / MB as f64).round(), 66.0);
    // Each day, the new partitions miss on one column of `orders` and five columns of `wide`.
    assert!((plan.hit_rate() - 664.0 / 670.0).abs() < 1e-3, "{}", plan.hit_rate());
}

#[test]
fn heat_window_extends_to_the_oldest_hot_partition() {
    let fixture = Fixture::new(&[
        RecurringScan::new("orders", 3, 8),
        RecurringScan::new("orders", 7, 6),
        RecurringScan::new("orders", 30, 5),
        RecurringScan::new("cool", 7, 9),
    ]);
    let create_plan = |threshold: f64| {
        let heat_threshold = threshold.try_into().unwrap();
        fixture.create_plan(&Planner { scorer: Scorer::Heat, heat_threshold, ..create_planner(1000) })
    };
    assert_eq!(
        format_windows(&create_plan(HeatThreshold::default().accesses_per_day())),
        "orders 7d, cool none"
    );
    assert_eq!(create_plan(10.0).advice()[1].reason, "no partition has 10 accesses a day");
    assert_eq!(format_windows(&create_plan(15.0)), "orders 3d, cool none");
}

#[test]
fn reach_prefers_many_users_and_stops_at_the_99th_percentile() {
    let shared_scan = RecurringScan { user_count: 50, ..RecurringScan::new("shared", 7, 100) };
    let fixture = Fixture::new(&[
        RecurringScan::new("private", 7, 200),
        RecurringScan::new("private", 90, 1),
        shared_scan,
    ]);
    let create_plan =
        |megabytes| fixture.create_plan(&Planner { scorer: Scorer::Reach, ..create_planner(megabytes) });
    assert_eq!(format_windows(&create_plan(11)), "shared 7d, private none");
    assert_eq!(format_windows(&create_plan(1000)), "shared 7d, private 7d");
    assert!((create_plan(11).advice()[0].value - 100.0 * (50.0 + std::f64::consts::E).ln()).abs() < 1.0);
}

#[test]
fn time_saved_uses_the_measured_throughput_and_latency() {
    let mut planner = create_planner(100);
    planner.cluster.remote_cost =
        Some(RemoteReadCost { bytes_per_second: (10 * MB).try_into().unwrap(), micros_per_read: 50_000 });
    let plan = Fixture::new(&[RecurringScan::new("shops", 0, 100)]).create_plan(&planner);
    assert_eq!(plan.advice()[0].reason, "saves 15.0 s a day, at the measured speed");
}

#[test]
fn declared_windows_are_allocated_before_advised_windows() {
    let fixture = Fixture::new(&[
        RecurringScan::new("hot", 7, 90),
        RecurringScan::new("declared", 7, 20),
        RecurringScan::new("secret", 1, 500),
        RecurringScan::new("capped", 1, 400),
    ]);
    let rules = r#"{"rules": [{"table": "declared", "partition_column": "dt", "last": "5d"},
        {"table": "secret", "cache": false}, {"table": "capped", "quota": "1kB"}]}"#;
    let plan = fixture.create_plan(&create_planner_with_rules(rules, 12));
    assert_eq!(format_windows(&plan), "hot 3d, declared 5d, secret none, capped none");
    assert!(
        plan.find_advice("sales", "declared").is_none()
            && plan.advice()[1].reason.starts_with("decided by rule 1")
    );
    assert_eq!(plan.advice()[3].reason, "every candidate window exceeds the table's quota");
}

#[test]
fn backfill_is_not_advised_and_new_table_uses_the_default() {
    let fixture = Fixture::new(&[
        RecurringScan::new("orders", 1, 10),
        RecurringScan { days: 13..14, ages: 5..9, ..RecurringScan::new("fresh", 0, 1) },
    ]);
    for index in 0..140 {
        let scan = create_scan("archive", 0, "abc", &[format_partition_name(0, index)]);
        fixture.recorder.record_scan(
            &scan,
            get_day_start(0).saturating_add(DAY / 10 * index),
            &fixture.budget,
        );
    }
    fixture.save_history(get_day_start(14));
    let plan = fixture.create_plan(&create_planner(1000));
    assert_eq!(format_windows(&plan), "orders 1d, archive none, fresh none");
    assert_eq!(
        [plan.advice()[1].source, plan.advice()[2].source],
        [WindowSource::Advisor, WindowSource::NewTable]
    );
}

#[test]
fn current_window_is_replaced_only_by_one_of_much_higher_value() {
    let scan_every_other_day = |table, first_day: u32| {
        (first_day..14)
            .step_by(2)
            .map(move |day| RecurringScan { days: day..day + 1, ..RecurringScan::new(table, 0, 10) })
    };
    let mut workload: Vec<_> =
        scan_every_other_day("even", 0).chain(scan_every_other_day("odd", 1)).collect();
    workload.extend([
        RecurringScan::new("even", 0, 50),
        RecurringScan::new("odd", 0, 50),
        RecurringScan { days: 14..20, ..RecurringScan::new("popular", 0, 200) },
    ]);
    let (history, planner) = (Fixture::new(&workload).load_history(), create_planner(2));
    let get_top_table = |plan: &Plan| plan.advice()[0].table.to_string();
    let count_plan_changes = |uses_current_plan: bool| {
        let mut plans = vec![planner.create_plan(&history, get_day_start(8), None)];
        for day in 9..=14 {
            plans.push(planner.create_plan(
                &history,
                get_day_start(day),
                plans.last().filter(|_| uses_current_plan),
            ));
        }
        assert_eq!(get_top_table(&planner.create_plan(&history, get_day_start(17), plans.last())), "popular");
        plans.array_windows().filter(|[before, after]| get_top_table(before) != get_top_table(after)).count()
    };
    assert_eq!([count_plan_changes(false), count_plan_changes(true)], [6, 0]);
}

#[test]
fn window_has_a_margin_for_a_partition_that_is_read_as_it_ages() {
    let fixture = Fixture::new(&[]);
    for index in 0..140 {
        fixture.recorder.record_scan(
            &create_scan("snapshot", 0, "a", &[format_partition_name(0, 0)]),
            get_day_start(0).saturating_add(DAY / 10 * index),
            &fixture.budget,
        );
    }
    fixture.save_history(get_day_start(14));
    assert!(fixture.create_plan(&create_planner(100)).advice()[0].window > Window::from_days(15));
}

#[test]
fn applied_plan_prioritizes_reads_and_denies_admission_only_with_an_allowlist() {
    let rare_scan = RecurringScan { columns: "z", days: 13..14, ..RecurringScan::new("orders", 7, 1) };
    let plan =
        Fixture::new(&[RecurringScan { columns: "ab", ..RecurringScan::new("orders", 7, 50) }, rare_scan])
            .create_plan(&create_planner(100));
    assert_eq!(plan.advice()[0].get_preload_columns(), Some(vec!["a".into(), "b".into()]));
    let get_decision = |rules: &str, table, column, age_days, mode| {
        let mut policy =
            TablePolicy::new(Arc::new(rules.parse().unwrap()), "sales", table, mode, TableTags::default());
        policy.set_advice(plan.find_advice("sales", table).map(|advice| advice.for_scan([column])));
        let name = format_partition_name(14, age_days);
        policy
            .decide_partition(|| parse_partition_name(&name).collect(), None, get_day_start(14).into())
            .decision
    };
    let scans = [("orders", "a", 6), ("orders", "z", 6), ("orders", "a", 7), ("new", "a", 0)];
    let cases = [
        ("{}", [Advised, UnadvisedColumns, Unadvised, Default]),
        (r#"{"rules": [{"quota": "1GB"}]}"#, [Advised, UnadvisedColumns, Unadvised, Default]),
        (r#"{"default": "bypass"}"#, [Advised, Advised, NotListed, NotListed]),
        (
            r#"{"rules": [{"partition_column": "dt", "last": "1d"}]}"#,
            [OutsideWindow, OutsideWindow, OutsideWindow, Rule],
        ),
        (r#"{"rules": [{"cache": false}]}"#, [Excluded; 4]),
    ];
    for (rules, expected) in cases {
        assert_eq!(
            scans.map(|(table, column, age_days)| get_decision(
                rules,
                table,
                column,
                age_days,
                CacheMode::Auto
            )),
            expected,
            "{rules}"
        );
    }
    assert_eq!(get_decision("{}", "orders", "a", 0, CacheMode::FillIfAdmitted), AdvisedPreload);
}
