//! Runs a workload like that of `./run bench sizing`, at a quarter of its size, through the real planner
//! and cache tiers. Its files are so small that a reader also fetches the gaps between columns.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use nearside_advisor::{ClusterProfile, History, HistoryRecorder, HitRateCurve, Plan, Planner, ScanRecord};
use nearside_cache::{Admission, FileContext, FileReader, FileVersion};
use nearside_columnar::testing::Column;
use nearside_common::{MemoryBudget, UnixMillis, parse_partition_name};
use nearside_policy::{CacheMode, TablePolicy, TableTags};
use nearside_scan::{
    ColumnExtent, FillAbortReason, FillKind, LeafId, PageReport, RowGroup, RowGroupLayout, SplitScan, Step,
};

use crate::query::Query;
use crate::remote::RemoteFile;
use crate::table::Table;
use crate::worker::{MB, Worker};

/// The number of rows in each file.
const ROW_COUNT: u64 = 25_000;
const DISK_BYTES: u64 = 24 * MB;
const TAIL_BYTES: u64 = 12 << 10;
/// The reader merges two ranges that are at most this far apart.
const MAX_MERGED_GAP_BYTES: u64 = 256 << 10;

/// For each column: the bit width of its values, and the bits that each value occupies in the file.
const COLUMN_BITS: [(u64, u64); 8] =
    [(40, 46), (10, 10), (55, 60), (40, 35), (20, 26), (40, 46), (5, 5), (56, 61)];

/// For each dashboard query: its table, the number of days that it reads, and its columns.
const DASHBOARDS: [(usize, usize, &[usize]); 12] = [
    (1, 7, &[0, 3]),
    (3, 7, &[0, 1, 7]),
    (0, 14, &[0]),
    (0, 7, &[0, 3, 7]),
    (0, 14, &[7]),
    (2, 7, &[4]),
    (3, 14, &[2]),
    (2, 1, &[0, 4, 7]),
    (0, 1, &[0, 1]),
    (3, 7, &[5]),
    (0, 14, &[0, 3]),
    (2, 14, &[0, 3]),
];

/// 2027-01-31 13:00 UTC.
const NOW: UnixMillis = UnixMillis(1_801_400_400_000);

/// A scan of the latest daily partitions of a table. Each partition has one file.
struct TableScan {
    table: String,
    day_count: usize,
    columns: Vec<usize>,
}

/// Four of every five scans are dashboard queries, and the others are ad hoc queries.
fn generate_workload(seed: u64, scan_count: usize) -> Vec<TableScan> {
    let mut random = Rng::with_seed(seed);
    let mut sample_skewed = |limit: usize| (limit as f64 * random.f64().powi(2)) as usize;
    let generate_scan = |index| {
        let (table, day_count, mut columns) = if index % 5 > 0 {
            let (table, day_count, columns) = DASHBOARDS[sample_skewed(DASHBOARDS.len())];
            (table, day_count, columns.to_vec())
        } else {
            (
                sample_skewed(4),
                1 + sample_skewed(30),
                (0..=index % 3).map(|_| sample_skewed(COLUMN_BITS.len())).collect(),
            )
        };
        columns.sort_unstable();
        columns.dedup();
        TableScan { table: format!("t{table}"), day_count, columns }
    };
    (0..scan_count).map(generate_scan).collect()
}

fn get_column_offset(column_index: usize) -> u64 {
    COLUMN_BITS[..column_index].iter().map(|(_, stored_bits)| stored_bits * ROW_COUNT / 8).sum()
}

fn get_file_version() -> FileVersion {
    FileVersion { length: get_column_offset(COLUMN_BITS.len()), modified_millis: 1 }
}

impl TableScan {
    fn partition_names(&self) -> impl Iterator<Item = String> {
        (0..self.day_count).map(|age_days| format!("dt=2027-01-{:02}", 30 - age_days))
    }

    fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(usize::to_string).collect()
    }

    fn create_policy(&self, plan: Option<&Plan>) -> TablePolicy {
        let mut policy =
            TablePolicy::new(Arc::default(), "lake", &self.table, CacheMode::Auto, TableTags::default());
        let advice = plan.and_then(|plan| plan.find_advice("lake", &self.table));
        policy
            .set_advice(advice.map(|advice| advice.for_scan(self.column_names().iter().map(String::as_str))));
        policy
    }

    /// Returns the byte ranges that a reader reads from each file.
    fn plan_file_ranges(&self) -> Vec<Range<u64>> {
        let mut ranges: Vec<_> = self
            .columns
            .iter()
            .map(|column| get_column_offset(*column)..get_column_offset(column + 1))
            .collect();
        ranges.dedup_by(|next, previous| {
            let is_merged = next.start - previous.end <= MAX_MERGED_GAP_BYTES;
            previous.end = if is_merged { next.end } else { previous.end };
            is_merged
        });
        let file_bytes = get_file_version().length;
        ranges.insert(0, file_bytes - TAIL_BYTES..file_bytes);
        ranges
    }

    fn read_bytes_per_file(&self) -> u64 {
        self.plan_file_ranges().iter().map(|range| range.end - range.start).sum()
    }

    /// Executes the steps of `scan`. `column_values` has the values of each column of the table.
    fn run_split(&self, mut scan: SplitScan, file: &FileReader, column_values: &[Vec<i64>]) {
        let mut remote = RemoteFile { version: get_file_version(), should_panic: false };
        loop {
            match scan.next_step(&mut remote) {
                Step::Done => return file.run_requested_validation(&mut remote),
                Step::ListRowGroups(_) => {
                    let layout = RowGroupLayout {
                        row_group: RowGroup { offset: 0, row_count: ROW_COUNT },
                        extents: vec![ColumnExtent::default(); self.columns.len()],
                        max_block_bytes: 0,
                    };
                    scan.set_row_groups(vec![layout], &mut remote).unwrap();
                }
                Step::Serve | Step::Probe(_) => {}
                Step::Read(_) | Step::Resume { .. } | Step::Fill(_) => {
                    self.plan_file_ranges()
                        .into_iter()
                        .for_each(|range| _ = file.read(range, &mut remote).unwrap());
                    for column_index in scan.get_fill_columns(FillKind::Columns).unwrap_or_default() {
                        match scan
                            .get_input_writer(LeafId { column_index, leaf_index: 0 })
                            .resize_values(ROW_COUNT as usize)
                        {
                            Ok(input) => input.copy_from_slice(&column_values[self.columns[column_index]]),
                            Err(_) => scan.abort_fill(FillKind::Columns, FillAbortReason::Failed),
                        }
                    }
                    scan.append_to_fill(FillKind::Columns, ROW_COUNT as usize);
                    let column_bytes = vec![Some(0); self.columns.len()];
                    scan.record_page(&PageReport {
                        row_count: ROW_COUNT,
                        column_bytes: &column_bytes,
                        other_bytes: 0,
                    });
                    scan.record_read(self.read_bytes_per_file());
                }
            }
        }
    }
}

/// Returns a history in which `scans` ran one second apart, ending just before [`NOW`].
fn record_history(scans: &[TableScan]) -> History {
    let (directory, budget) = (tempfile::tempdir().unwrap(), MemoryBudget::new(64 * MB));
    let recorder = HistoryRecorder::new(directory.path().into());
    for (scan, seconds_ago) in scans.iter().zip((1..=scans.len() as u64).rev()) {
        let mut record =
            ScanRecord::new("lake", &scan.table, "", scan.column_names(), COLUMN_BITS.len() as u32);
        for partition_name in scan.partition_names() {
            record.add_splits(&scan.create_policy(None), &partition_name, get_file_version().length, 1);
        }
        recorder.record_scan(&record, NOW.saturating_sub(Duration::from_secs(seconds_ago)), &budget);
    }
    recorder.save(ClusterProfile::default(), NOW, &budget).unwrap();
    History::load(directory.path(), None)
}

/// Warms a cache, and returns the fraction of the remote bytes that it then saves for other scans.
fn measure_hit_rate(plan: Option<&Plan>) -> f64 {
    let directory = tempfile::tempdir().unwrap();
    let worker = Worker::with_memory_and_disk(DISK_BYTES / 2, directory.path(), DISK_BYTES);
    let mut random = Rng::with_seed(1);
    let column_values =
        COLUMN_BITS.map(|(bit_width, _)| (0..ROW_COUNT).map(|_| random.i64(0..1 << bit_width)).collect());
    // This table only supplies the column types of the requests.
    let schema_table = Table::new(vec![Column::from_integers(1, |row| row); COLUMN_BITS.len() - 1]);
    // Returns the number of bytes that the scan would fetch without a cache.
    let run_scan = |scan: &TableScan| {
        let query = Query {
            split: 0..get_file_version().length,
            ..Query::new(&schema_table).with_columns(&scan.columns)
        };
        worker.begin_query();
        for partition_name in scan.partition_names() {
            let parse_values = || parse_partition_name(&partition_name).collect();
            let decision = scan.create_policy(plan).decide_partition(parse_values, None, NOW.into()).decision;
            let context = FileContext {
                uri: format!("{}/{partition_name}", scan.table),
                version: get_file_version(),
                admission: Admission { decision, ..Admission::default() },
                ..FileContext::default()
            };
            let file = Arc::new(FileReader::open(Arc::clone(&worker.cache), context));
            scan.run_split(worker.open_scan(&file, &query).unwrap(), &file, &column_values);
        }
        worker.wait_until_zero("pending_fill_bytes");
        scan.read_bytes_per_file() * scan.day_count as u64
    };
    generate_workload(2, 150).iter().for_each(|scan| _ = run_scan(scan));
    let warm_up_bytes = worker.get_statistic("remote_read_bytes");
    let requested_bytes: u64 = generate_workload(3, 600).iter().map(run_scan).sum();
    1.0 - (worker.get_statistic("remote_read_bytes") - warm_up_bytes) as f64 / requested_bytes as f64
}

#[test]
fn hit_rate_of_small_files_is_close_to_the_prediction_with_and_without_advice() {
    let history = record_history(&generate_workload(1, 1500));
    let planner = Planner::new(ClusterProfile { capacity_bytes: DISK_BYTES, remote_cost: None });
    let curve =
        HitRateCurve::at_multiples(&[1.0], &history, &planner, NOW, HitRateCurve::SUFFICIENT_READ_COUNT);
    let predicted_rate = curve.points[0].hit_rate;
    let [unadvised_rate, advised_rate] =
        [None, Some(&planner.create_plan(&history, NOW, None))].map(measure_hit_rate);
    // The prediction ignores the gaps between columns, so it is about seven percentage points too high.
    assert!(
        unadvised_rate.min(advised_rate) > predicted_rate - 0.1,
        "Predicted a hit rate of {predicted_rate}, measured {unadvised_rate} without advice and {advised_rate} with it"
    );
}
