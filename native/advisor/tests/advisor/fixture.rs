//! Records scans of synthetic tables in a temporary directory.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nearside_advisor::{
    Advisor, AdvisorSettings, ClusterProfile, HeatThreshold, History, HistoryRecorder, Plan, Planner,
    ScanRecord, Scorer,
};
use nearside_common::{MemoryBudget, UnixMillis};
use nearside_policy::{CacheMode, TablePolicy, TableTags};
use tempfile::TempDir;

pub(crate) const DAY: Duration = Duration::from_hours(24);
pub(crate) const MB: u64 = 1 << 20;
/// The number of columns in each table. Each column has 1MB in each partition.
const TABLE_COLUMN_COUNT: u32 = 10;

/// Returns the start of a day. Day 0 is 2027-01-04.
pub(crate) fn get_day_start(day: u32) -> UnixMillis {
    UnixMillis(1_799_020_800_000).saturating_add(DAY * day)
}

/// Returns the name of the partition whose date ended `age_days` before the start of `day`.
pub(crate) fn format_partition_name(day: u32, age_days: u32) -> String {
    let date =
        humantime::format_rfc3339(SystemTime::from(get_day_start(day).saturating_sub(DAY * (age_days + 1))));
    format!("dt={}", &date.to_string()[..10])
}

/// Creates a scan of a table in the schema `sales`. Each character of `columns` is a column name.
pub(crate) fn create_scan(table: &str, user_id: u32, columns: &str, partitions: &[String]) -> ScanRecord {
    let policy = TablePolicy::new(Arc::default(), "", "", CacheMode::Auto, TableTags::default());
    let columns = columns.chars().map(String::from).collect();
    let mut scan = ScanRecord::new("sales", table, &user_id.to_string(), columns, TABLE_COLUMN_COUNT);
    partitions.iter().for_each(|name| scan.add_splits(&policy, name, MB * u64::from(TABLE_COLUMN_COUNT), 1));
    scan
}

/// A scan that is repeated at equal intervals on each day.
#[derive(Clone)]
pub(crate) struct RecurringScan {
    pub(crate) table: &'static str,
    /// Each character is a column name.
    pub(crate) columns: &'static str,
    /// The ages in days of the scanned partitions. It is empty for an unpartitioned table.
    pub(crate) ages: Range<u32>,
    pub(crate) runs_per_day: u32,
    pub(crate) user_count: u32,
    pub(crate) days: Range<u32>,
}

impl RecurringScan {
    /// Creates a scan of one column of the newest `partition_count` partitions, by one user for 14 days.
    pub(crate) fn new(table: &'static str, partition_count: u32, runs_per_day: u32) -> Self {
        Self { table, columns: "a", ages: 0..partition_count, runs_per_day, user_count: 1, days: 0..14 }
    }
}

pub(crate) struct Fixture {
    pub(crate) recorder: HistoryRecorder,
    pub(crate) budget: MemoryBudget,
    directory: TempDir,
}

impl Fixture {
    /// Creates a history with one file for each day of `workload`.
    pub(crate) fn new(workload: &[RecurringScan]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let recorder = HistoryRecorder::new(directory.path().into());
        let fixture = Self { recorder, budget: MemoryBudget::new(256 * MB), directory };
        for day in 0..workload.iter().map(|scan| scan.days.end).max().unwrap_or(0) {
            for scan in workload.iter().filter(|scan| scan.days.contains(&day)) {
                let mut partitions: Vec<_> =
                    scan.ages.clone().map(|age_days| format_partition_name(day, age_days)).collect();
                partitions.resize(partitions.len().max(1), String::new());
                for run in 0..scan.runs_per_day {
                    let record = create_scan(scan.table, run % scan.user_count, scan.columns, &partitions);
                    let time = get_day_start(day).saturating_add(DAY / scan.runs_per_day * run);
                    fixture.recorder.record_scan(&record, time, &fixture.budget);
                }
            }
            fixture.save_history(get_day_start(day + 1));
        }
        fixture
    }

    pub(crate) fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub(crate) fn save_history(&self, now: UnixMillis) {
        self.recorder
            .save(ClusterProfile { capacity_bytes: 100 * MB, remote_cost: None }, now, &self.budget)
            .unwrap();
    }

    pub(crate) fn load_history(&self) -> History {
        History::load(self.directory(), None)
    }

    /// Computes the plan for the start of day 14.
    pub(crate) fn create_plan(&self, planner: &Planner) -> Plan {
        planner.create_plan(&self.load_history(), get_day_start(14), None)
    }
}

pub(crate) fn create_planner(capacity_megabytes: u64) -> Planner {
    let cluster = ClusterProfile { capacity_bytes: capacity_megabytes * MB, remote_cost: None };
    Planner { scorer: Scorer::TimeSaved, ..Planner::new(cluster) }
}

pub(crate) fn create_advisor(history_directory: &Path, applies_plans: bool) -> Advisor {
    let settings = AdvisorSettings {
        history_directory: history_directory.into(),
        applies_plans,
        scorer: Scorer::TimeSaved,
        heat_threshold: HeatThreshold::default(),
        capacity_bytes: None,
        ttl: Duration::MAX,
    };
    Advisor::new(settings, || None)
}

/// Formats the tables and windows of `plan`, such as `orders 7d, events none`.
pub(crate) fn format_windows(plan: &Plan) -> String {
    let windows: Vec<_> =
        plan.advice().iter().map(|advice| format!("{} {}", advice.table, advice.window)).collect();
    windows.join(", ")
}
