//! Generates a synthetic workload of dashboards, ad hoc sessions and backfills on tables with daily
//! partitions. Table popularity is skewed and changes over time.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use nearside_advisor::{ClusterProfile, HistoryRecorder, ScanRecord};
use nearside_common::{MemoryBudget, UnixMillis};
use nearside_policy::{CacheMode, TablePolicy, TableTags};
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, LogNormal, Zipf};

use super::DAY;

/// Monday, 2027-01-04T00:00Z.
const START_TIME: UnixMillis = UnixMillis(1_799_020_800_000);

// The fractions of a weekday's queries by type. The remaining queries are ad hoc.
const DASHBOARD_FRACTION: f64 = 0.60;
const BACKFILL_FRACTION: f64 = 0.03;

/// The rate of interactive queries on a weekend day, relative to a weekday.
const WEEKEND_ACTIVITY: f64 = 0.3;

/// The number of days that a dashboard reads, with the relative frequency of each value.
const DASHBOARD_WINDOWS: [(u32, u32); 5] = [(1, 25), (7, 35), (14, 10), (30, 22), (90, 8)];

// The daily probabilities that a dashboard is replaced, that a table swaps its popularity rank with
// another table, and that a table is replaced.
const DASHBOARD_REPLACEMENT_RATE: f64 = 0.03;
const RANK_SWAP_RATE: f64 = 0.02;
const TABLE_REPLACEMENT_RATE: f64 = 0.003;

const SPLIT_BYTES: f64 = (128 << 20) as f64;

#[derive(clap::Args)]
#[command(next_help_heading = "Synthetic workload")]
pub(crate) struct Workload {
    /// The random seed. The same seed generates the same workload.
    #[arg(long, value_name = "NUMBER", default_value_t = 1)]
    seed: u64,
    /// The number of tables.
    #[arg(long = "tables", value_name = "COUNT", default_value_t = 300)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=1_000_000))]
    table_count: u32,
    /// The number of daily partitions in each table.
    #[arg(long = "partitions", value_name = "COUNT", default_value_t = 365)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    partition_count: u32,
    /// The number of queries on a weekday.
    #[arg(long = "queries", value_name = "COUNT", default_value_t = 4000)]
    #[arg(value_parser = clap::value_parser!(u32).range(10..=10_000_000))]
    daily_query_count: u32,
    /// The number of days.
    #[arg(long = "days", value_name = "COUNT", default_value_t = 21)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=60))]
    day_count: u32,
    /// The probability that a similar query follows an ad hoc query some minutes later.
    #[arg(long = "follow-ups", value_name = "PERCENT", default_value_t = 55)]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=90))]
    follow_up_percentage: u32,
}

struct Table {
    name: String,
    mean_partition_bytes: f64,
    column_count: u32,
    is_partitioned: bool,
}

#[derive(Clone)]
struct Query {
    table_index: usize,
    /// The ages in days of the scanned partitions. Age 0 is the partition of the previous day.
    ages: Range<u32>,
    column_indexes: Vec<u32>,
    user_id: u32,
}

struct Dashboard {
    query: Query,
    runs_per_day: f64,
    /// Whether it refreshes at fixed intervals. Otherwise, users open it during working hours.
    is_scheduled: bool,
}

struct Generator<'a> {
    workload: &'a Workload,
    random: Xoshiro256PlusPlus,
    tables: Vec<Table>,
    /// Indexes into `tables`, by descending popularity.
    tables_by_rank: Vec<usize>,
    dashboards: Vec<Dashboard>,
    /// The queries of the current day, each with its time in hours since midnight.
    queries: Vec<(f64, Query)>,
}

impl Workload {
    /// Writes the workload to `directory` as an access history.
    pub(crate) fn write_history(&self, directory: &Path) -> io::Result<()> {
        let (recorder, budget) = (HistoryRecorder::new(directory.into()), MemoryBudget::new(64 << 30));
        let policy = TablePolicy::new(Arc::default(), "", "", CacheMode::Auto, TableTags::default());
        let mut generator = Generator::new(self);
        for day in 0..self.day_count {
            let day_start = START_TIME.saturating_add(DAY * day);
            let partition_names: Vec<_> = (1..=self.partition_count)
                .map(|days| format_partition_name(day_start.saturating_sub(DAY * days)))
                .collect();
            let is_weekend = day % 7 >= 5;
            for (hour, query) in generator.generate_day(is_weekend) {
                let table = &generator.tables[query.table_index];
                let columns = query.column_indexes.iter().map(|index| format!("c{index}")).collect();
                let mut scan = ScanRecord::new(
                    "lake",
                    &table.name,
                    &query.user_id.to_string(),
                    columns,
                    table.column_count,
                );
                let mut add_partition = |name, bytes: f64| {
                    scan.add_splits(&policy, name, bytes as u64, (bytes / SPLIT_BYTES).ceil() as u32);
                };
                if table.is_partitioned {
                    for age in query.ages {
                        add_partition(
                            &partition_names[age as usize],
                            table.get_partition_bytes(self.partition_count + day - age),
                        );
                    }
                } else {
                    add_partition("", table.mean_partition_bytes);
                }
                recorder.record_scan(&scan, day_start.saturating_add(DAY.mul_f64(hour / 24.0)), &budget);
            }
            recorder.save(ClusterProfile::default(), day_start.saturating_add(DAY), &budget)?;
        }
        Ok(())
    }
}

impl Table {
    /// Returns a deterministic size within 20% of the mean.
    fn get_partition_bytes(&self, partition_index: u32) -> f64 {
        self.mean_partition_bytes
            * (1.0 + 0.2 * (self.mean_partition_bytes + f64::from(partition_index)).sin())
    }
}

impl<'a> Generator<'a> {
    fn new(workload: &'a Workload) -> Self {
        let mut generator = Self {
            workload,
            random: Xoshiro256PlusPlus::seed_from_u64(workload.seed),
            tables: Vec::new(),
            tables_by_rank: Vec::new(),
            dashboards: Vec::new(),
            queries: Vec::new(),
        };
        generator.tables_by_rank = (0..workload.table_count).map(|_| generator.add_table()).collect();
        let mut runs_per_day = 0.0;
        while runs_per_day < f64::from(workload.daily_query_count) * DASHBOARD_FRACTION {
            let dashboard = generator.generate_dashboard();
            runs_per_day += dashboard.runs_per_day;
            generator.dashboards.push(dashboard);
        }
        generator
    }

    /// Returns the (hour, query) pairs of the next day in chronological order.
    fn generate_day(&mut self, is_weekend: bool) -> Vec<(f64, Query)> {
        self.apply_daily_drift();
        let activity = if is_weekend { WEEKEND_ACTIVITY } else { 1.0 };
        let query_count = f64::from(self.workload.daily_query_count);
        self.add_dashboard_queries(activity);
        self.add_queries(
            query_count * (1.0 - DASHBOARD_FRACTION - BACKFILL_FRACTION) * activity,
            Self::add_ad_hoc_session,
        );
        self.add_queries(query_count * BACKFILL_FRACTION, Self::add_backfill);
        let mut queries = std::mem::take(&mut self.queries);
        queries.retain(|(hour, _)| *hour < 24.0);
        queries.sort_by(|left, right| left.0.total_cmp(&right.0));
        queries
    }

    /// Calls `add_batch` until it has added `query_count` queries, and discards any excess.
    fn add_queries(&mut self, query_count: f64, add_batch: fn(&mut Self)) {
        let total_count = self.queries.len() + query_count as usize;
        while self.queries.len() < total_count {
            add_batch(self);
        }
        self.queries.truncate(total_count);
    }

    fn apply_daily_drift(&mut self) {
        for rank in 0..self.tables_by_rank.len() {
            if self.random.random_bool(TABLE_REPLACEMENT_RATE) {
                self.tables_by_rank[rank] = self.add_table();
            } else if self.random.random_bool(RANK_SWAP_RATE / 2.0) {
                let other_rank = self.random.random_range(0..self.tables_by_rank.len());
                self.tables_by_rank.swap(rank, other_rank);
            }
        }
        for index in 0..self.dashboards.len() {
            if self.random.random_bool(DASHBOARD_REPLACEMENT_RATE) {
                self.dashboards[index] = self.generate_dashboard();
            }
        }
    }

    /// Adds one day's runs of every dashboard. `activity` scales the rate of the unscheduled ones.
    fn add_dashboard_queries(&mut self, activity: f64) {
        for index in 0..self.dashboards.len() {
            let Dashboard { runs_per_day, is_scheduled, .. } = self.dashboards[index];
            let expected_run_count = if is_scheduled {
                runs_per_day
            } else {
                runs_per_day * activity * self.random.random_range(0.5..1.5)
            };
            for run in 0..(expected_run_count + self.random.random::<f64>()) as u32 {
                let query = self.dashboards[index].query.clone();
                let timed_query = if is_scheduled {
                    ((f64::from(run) + runs_per_day.fract()) / runs_per_day.ceil() * 24.0, query)
                } else {
                    (self.sample_working_hour(), Query { user_id: self.sample_user(), ..query })
                };
                self.queries.push(timed_query);
            }
        }
    }

    /// Adds a user's queries of the same partitions, some minutes apart. Each follow-up changes one column.
    fn add_ad_hoc_session(&mut self) {
        let is_long_range = self.random.random_bool(0.05);
        let day_count = if is_long_range {
            self.random.random_range(90..=365)
        } else {
            self.sample_log_normal(5.0, 1.1).ceil() as u32
        };
        let min_age =
            if self.random.random_bool(0.15) { self.sample_log_normal(30.0, 1.0) as u32 } else { 0 };
        let (mut query, mut hour) = (self.generate_query(min_age, day_count), self.sample_working_hour());
        loop {
            self.queries.push((hour, query.clone()));
            if !self.random.random_ratio(self.workload.follow_up_percentage, 100) {
                return;
            }
            hour += self.sample_log_normal(0.07, 1.0);
            let changed_index = self.random.random_range(0..query.column_indexes.len());
            query.column_indexes[changed_index] = self.sample_column(query.table_index);
            query.column_indexes.sort_unstable();
            query.column_indexes.dedup();
        }
    }

    /// Adds a job that reads every column of old partitions, with one query for each partition.
    fn add_backfill(&mut self) {
        let (day_count, min_age) = (self.random.random_range(30..=180), self.random.random_range(0..120));
        let (query, mut hour) =
            (self.generate_query(min_age, day_count), self.random.random_range(0.0..12.0));
        let table = &self.tables[query.table_index];
        if !table.is_partitioned {
            return self.queries.push((hour, query));
        }
        for age in query.ages.clone().rev() {
            let column_indexes = (0..table.column_count).collect();
            self.queries.push((hour, Query { ages: age..age + 1, column_indexes, ..query }));
            hour += 0.06;
        }
    }

    /// Adds a random table and returns its index.
    fn add_table(&mut self) -> usize {
        let table = Table {
            name: format!("table_{}", self.tables.len()),
            mean_partition_bytes: self.sample_log_normal(2e9, 1.2).round(),
            column_count: self.random.random_range(10..=60),
            is_partitioned: self.random.random_bool(0.85),
        };
        self.tables.push(table);
        self.tables.len() - 1
    }

    fn generate_dashboard(&mut self) -> Dashboard {
        let window = DASHBOARD_WINDOWS.choose_weighted(&mut self.random, |(_, weight)| *weight);
        let query = self.generate_query(0, window.expect("the weights are positive").0);
        Dashboard {
            query,
            runs_per_day: self.sample_log_normal(8.0, 1.2).min(288.0),
            is_scheduled: self.random.random_bool(0.5),
        }
    }

    /// Generates a query of at most `day_count` partitions, the newest of which is `min_age` days old.
    fn generate_query(&mut self, min_age: u32, day_count: u32) -> Query {
        let rank = self.sample_zipf(self.workload.table_count);
        let table_index = self.tables_by_rank[rank as usize];
        let mut column_indexes: Vec<_> =
            (0..self.random.random_range(2..=8)).map(|_| self.sample_column(table_index)).collect();
        column_indexes.sort_unstable();
        column_indexes.dedup();
        let min_age = min_age.min(self.workload.partition_count - 1);
        let ages = min_age..(min_age + day_count).min(self.workload.partition_count);
        Query { table_index, ages, column_indexes, user_id: self.sample_user() }
    }

    fn sample_column(&mut self, table_index: usize) -> u32 {
        self.sample_zipf(self.tables[table_index].column_count)
    }

    fn sample_user(&mut self) -> u32 {
        self.sample_zipf(self.workload.daily_query_count / 10)
    }

    /// Returns an hour between 7 and 20, with a triangular distribution.
    fn sample_working_hour(&mut self) -> f64 {
        7.0 + self.random.random_range(0.0..6.5) + self.random.random_range(0.0..6.5)
    }

    /// Returns a value in `0..count` with a Zipf distribution, in which 0 is the most frequent.
    fn sample_zipf(&mut self, count: u32) -> u32 {
        Zipf::new(f64::from(count), 1.0).expect("count is positive").sample(&mut self.random) as u32 - 1
    }

    fn sample_log_normal(&mut self, median: f64, sigma: f64) -> f64 {
        LogNormal::new(median.ln(), sigma).expect("sigma is positive").sample(&mut self.random)
    }
}

fn format_partition_name(date: UnixMillis) -> String {
    format!("dt={}", &humantime::format_rfc3339(SystemTime::from(date)).to_string()[..10])
}
