//! Compatibility with the history files of earlier releases.
//!
//! Release 0.1.0 wrote `fixtures/v0.1.0`, which must never be regenerated. It is a state directory with
//! the history of the catalog `hive.prod`: one file of two frames for each of the days 0 to 3. Each
//! scanned partition has two splits with a total of 8MB.
//!
//! | Table | Scans per day | Users | Columns | Partitions | Tags |
//! |---|---|---|---|---|---|
//! | `sales.orders` | 12 | 3 | `id` and `total`, of 8 | The newest 3, by `dt` | |
//! | `sales.shops` | 6 | 1 | 1 of 4 | Unpartitioned | |
//! | `web.logs` | 4 | 1 | Whole files | 2, undated | |
//! | `web.events` | 3 | 1 | 1 of 2 | The newest 3, by `year`, `month` and `day` | `true`, `2d` |
//! | `hr.salaries` | 2 | 1 | 1 of 8 | Unpartitioned | `false` |

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nearside_advisor::{
    ClusterProfile, History, Planner, RemoteReadCost, Scorer, TableAdvice, get_history_directory,
};
use nearside_common::{MemoryBudget, UnixMillis};

use crate::fixture::{MB, create_advisor, create_scan, format_partition_name, format_windows, get_day_start};

fn get_fixture_directory() -> PathBuf {
    get_history_directory(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v0.1.0"), "hive.prod")
}

#[test]
fn released_history_loads_completely() {
    let history = History::load(&get_fixture_directory(), None);
    assert_eq!(history.warnings(), [""; 0]);
    assert_eq!([history.scan_count(), history.table_count(), history.partition_count()], [108, 5, 16]);
    assert_eq!(history.start_time()..history.end_time(), get_day_start(0)..UnixMillis(1_799_359_200_001));
    for day in 0..4 {
        assert_eq!(history.sum_read_bytes(get_day_start(day)..get_day_start(day + 1)), (186 * MB) as f64);
    }
    let remote_cost =
        RemoteReadCost { bytes_per_second: (10 * MB).try_into().unwrap(), micros_per_read: 5000 };
    assert_eq!(
        history.cluster(),
        ClusterProfile { capacity_bytes: 200 * MB, remote_cost: Some(remote_cost) }
    );
}

/// The expected windows, sizes and columns are those that release 0.1.0 computed from the same files.
#[test]
fn released_history_yields_the_same_plan() {
    let history = History::load(&get_fixture_directory(), None);
    let create_plan = |scorer| {
        Planner { scorer, ..Planner::new(history.cluster()) }.create_plan(&history, get_day_start(4), None)
    };
    let format_advice = |advice: &TableAdvice| {
        let TableAdvice { schema, table, window, source, date_columns, .. } = advice;
        let [size, read] = [advice.window_stats.size_bytes, advice.read_bytes].map(|bytes| bytes / MB as f64);
        format!("{schema}.{table} {window} {source:?} size={size}MB read={read}MB {date_columns:?}")
    };

    let plan = create_plan(Scorer::TimeSaved);
    assert_eq!(
        plan.advice().iter().map(format_advice).collect::<Vec<_>>(),
        [
            r#"sales.orders 3d Advisor size=6MB read=72MB ["dt"]"#,
            "web.logs all Advisor size=16MB read=64MB []",
            r#"web.events 2d Tag size=8MB read=36MB ["year", "month", "day"]"#,
            "sales.shops all Advisor size=2MB read=12MB []",
            "hr.salaries none Tag size=0MB read=2MB []",
        ]
    );
    assert_eq!(plan.advice()[0].get_preload_columns(), Some(vec!["id".into(), "total".into()]));
    assert_eq!(plan.advice()[0].reason, "saves 7.7 s a day, at the measured speed");
    assert_eq!([0, 1].map(|index| plan.advice()[index].for_scan(["unread"]).covers_columns), [false, true]);
    assert_eq!(create_plan(Scorer::Reach).advice()[0].reason, "12.0 accesses a day by 3 users");
    assert_eq!(
        format_windows(&create_plan(Scorer::Heat)),
        "orders 3d, events 2d, logs none, shops none, salaries none"
    );
}

#[test]
fn advisor_applies_a_plan_from_a_released_history_and_appends_to_it() {
    let (directory, budget) = (tempfile::tempdir().unwrap(), MemoryBudget::new(64 * MB));
    let released_files: Vec<_> = fs::read_dir(get_fixture_directory()).unwrap().map(Result::unwrap).collect();
    for file in &released_files {
        fs::copy(file.path(), directory.path().join(file.file_name())).unwrap();
    }
    let advisor = create_advisor(directory.path(), true);
    let now = get_day_start(4);
    advisor.run_maintenance(Arc::default(), now, &budget);
    assert_eq!(
        format_windows(&advisor.applied_plan().unwrap()),
        "orders 3d, logs all, events 2d, shops all, salaries none"
    );

    // Only the first of these partitions is new. The others must have the hashes that are in the files.
    let partitions = [0, 1, 2].map(|age_days| format_partition_name(4, age_days));
    advisor.record_scan(&create_scan("orders", 0, "a", &partitions), now, &budget);
    advisor.save_history(now, &budget);

    let history = History::load(directory.path(), None);
    assert_eq!(history.warnings(), [""; 0]);
    assert_eq!([history.scan_count(), history.table_count(), history.partition_count()], [109, 5, 17]);
    assert_eq!(history.cluster().capacity_bytes, 200 * MB);
    for file in released_files {
        assert_eq!(
            fs::read(directory.path().join(file.file_name())).unwrap(),
            fs::read(file.path()).unwrap()
        );
    }
}
