//! Computes a table's [`Demand`] from its scans.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use nearside_common::UnixMillis;
use nearside_policy::Window;

use super::demand::{AccessStats, Demand};
use super::period::{ASSUMED_EVICTION_AGE, PlanningPeriod};
use crate::History;
use crate::history::{PartitionRead, Scan};
use crate::time::MILLIS_PER_HOUR;

/// Partitions of this age or older are treated as undated. It is just below the maximum of a rule's `last`.
const MAX_AGE_DAYS: u32 = 36_000;

/// Estimates the demand of one table at a time, and reuses its per-partition state between tables.
pub(super) struct DemandEstimator<'a> {
    history: &'a History,
    period: &'a PlanningPeriod,
    ttl: Duration,
    /// The state of each partition of the history. An element is valid only if its generation is current.
    last_reads: Vec<LastRead>,
    /// Incremented before each pass over a table or column, which invalidates all of `last_reads`.
    generation: u32,
}

pub(super) struct ColumnDemand {
    /// The statistics of the column inside the advised window.
    pub(super) window_stats: AccessStats,
    /// The fraction of the table's new partitions from which the column is read.
    pub(super) new_partition_fraction: f64,
}

/// Identical scans in one clock hour, during which no partition's age changes. A group is simulated once,
/// so the planning cost of a dashboard does not depend on its refresh rate.
struct ScanGroup<'a> {
    /// The time of the first scan.
    time: UnixMillis,
    day_index: usize,
    /// The weight of each scan in the daily mean.
    weight: f64,
    scan_count: f64,
    column_indexes: &'a [u32],
    column_fraction: f32,
    partition_read_indexes: &'a [u32],
}

/// The most recent read of one column of one partition.
#[derive(Clone, Copy, Default)]
struct LastRead {
    generation: u32,
    cached_bytes: f32,
    read_time: UnixMillis,
    fill_time: UnixMillis,
}

impl<'a> DemandEstimator<'a> {
    pub(super) fn new(history: &'a History, period: &'a PlanningPeriod, ttl: Duration) -> Self {
        let last_reads = vec![LastRead::default(); history.partition_count()];
        Self { history, period, ttl, last_reads, generation: 0 }
    }

    /// Returns the demand of one table. `scans` must be its scans in chronological order.
    pub(super) fn estimate_table_demand(&mut self, scans: &[Scan]) -> Demand {
        let groups = self.group_scans(scans);
        let mut demand = Demand { user_count: self.count_users(scans), ..Demand::default() };
        self.count_scans(&groups, &mut demand);
        for column_groups in index_by_column(&groups) {
            self.simulate_column(&column_groups, &mut demand);
        }
        demand.compact();
        demand
    }

    /// Returns the demand inside `window` for each column of the table, by column index.
    pub(super) fn estimate_column_demands(
        &mut self,
        scans: &[Scan],
        table_demand: &Demand,
        window: Window,
    ) -> Vec<ColumnDemand> {
        let groups = self.group_scans(scans);
        let estimate_column = |column_groups: Vec<_>| {
            let mut demand = Demand::default();
            let new_partition_count = self.simulate_column(&column_groups, &mut demand);
            ColumnDemand {
                window_stats: demand.sum_window(window),
                new_partition_fraction: new_partition_count / table_demand.new_partition_count.max(1.0),
            }
        };
        index_by_column(&groups).into_iter().map(estimate_column).collect()
    }

    fn group_scans(&self, scans: &[Scan]) -> Vec<ScanGroup<'a>> {
        let (mut groups, mut group_indexes) = (Vec::new(), HashMap::default());
        let get_hour_and_day =
            |scan: &Scan| (scan.time.0 / MILLIS_PER_HOUR, self.period.get_day_index(scan.time));
        for hour_scans in
            scans.chunk_by(|earlier, later| get_hour_and_day(earlier) == get_hour_and_day(later))
        {
            let day_index = self.period.get_day_index(hour_scans[0].time);
            group_indexes.clear();
            for scan in hour_scans {
                let group_index = *group_indexes.entry(scan.content_key()).or_insert_with(|| {
                    groups.push(ScanGroup {
                        time: scan.time,
                        day_index,
                        weight: self.period.sum_weights(day_index..day_index + 1),
                        scan_count: 0.0,
                        column_indexes: self.history.get_column_indexes(scan),
                        column_fraction: self.history.get_column_fraction(scan),
                        partition_read_indexes: self.history.get_partition_read_indexes(scan),
                    });
                    groups.len() - 1
                });
                groups[group_index].scan_count += 1.0;
            }
        }
        groups
    }

    /// Returns the largest number of distinct users among the scored scans of one history file.
    fn count_users(&self, scans: &[Scan]) -> usize {
        let scored_scans = scans.iter().filter(|scan| self.period.is_scored(scan.time));
        let mut user_counts = HashMap::<u32, usize>::default();
        for (file_id, _) in scored_scans.map(|scan| (scan.file_id, scan.user_id)).collect::<HashSet<_>>() {
            *user_counts.entry(file_id).or_default() += 1;
        }
        user_counts.into_values().max().unwrap_or(0)
    }

    /// Adds the statistics that are independent of the columns to `demand`.
    fn count_scans(&mut self, groups: &[ScanGroup<'_>], demand: &mut Demand) {
        let (mut ages, mut previous_bucket_count) = (Vec::new(), 0);
        self.generation += 1;
        for group in groups {
            ages.clear();
            for (read, age_days) in group.iter_partition_reads(self.history) {
                let last_read = &mut self.last_reads[read.partition_index as usize];
                let is_first_read =
                    std::mem::replace(&mut last_read.generation, self.generation) != self.generation;
                if is_first_read && age_days == Some(0) {
                    demand.new_partition_count += group.weight;
                }
                ages.push(age_days);
            }
            if group.weight == 0.0 {
                continue;
            }
            let weight = group.weight * group.scan_count;
            ages.sort_unstable_by_key(|age_days| age_days.unwrap_or(u32::MAX));
            for equal_ages in ages.chunk_by(PartialEq::eq) {
                let bucket = demand.get_or_create_bucket(equal_ages[0]);
                bucket.scan_count += weight;
                bucket.stats.access_count += weight * equal_ages.len() as f64 / ages.len() as f64;
            }
            if let Some(oldest_age) = ages.last() {
                demand.get_or_create_bucket(*oldest_age).oldest_scan_count += weight;
            }
            if group.day_index > 0 {
                previous_bucket_count = demand.buckets.len();
            }
        }
        demand.is_aging = previous_bucket_count > 0 && demand.buckets.len() == previous_bucket_count + 1;
    }

    /// Adds the reads of one column to `demand`, and returns the daily number of new partitions read.
    ///
    /// A read is a hit if the column of the same partition was read within [`ASSUMED_EVICTION_AGE`] and
    /// filled within the TTL. The data occupies the cache on every day between the two reads.
    fn simulate_column(&mut self, groups: &[&ScanGroup<'_>], demand: &mut Demand) -> f64 {
        let mut new_partition_count = 0.0;
        self.generation += 1;
        for group in groups {
            let eviction_cutoff = group.time.saturating_sub(ASSUMED_EVICTION_AGE);
            let expiry_cutoff = group.time.saturating_sub(self.ttl);
            for (read, age_days) in group.iter_partition_reads(self.history) {
                let last_read = &mut self.last_reads[read.partition_index as usize];
                let bytes = read.bytes * group.column_fraction;
                let is_cached =
                    last_read.generation == self.generation && last_read.read_time >= eviction_cutoff;
                let is_hit = is_cached && last_read.fill_time > expiry_cutoff;
                if group.weight > 0.0 {
                    // The sizes differ if the partition has grown or if either read was partial.
                    let cached_bytes =
                        f64::from(if is_cached { last_read.cached_bytes.min(bytes) } else { 0.0 });
                    let (stats, bytes) = (&mut demand.get_or_create_bucket(age_days).stats, f64::from(bytes));
                    // Every scan of the group after the first is a hit.
                    let (repeat_count, first_hit_count) = (group.scan_count - 1.0, f64::from(is_hit));
                    stats.read_bytes += group.weight * group.scan_count * bytes;
                    stats.hit_bytes += group.weight * (repeat_count * bytes + first_hit_count * cached_bytes);
                    stats.hit_count +=
                        group.weight * (repeat_count + first_hit_count) * f64::from(read.split_count);
                    stats.size_bytes += group.weight * (bytes - cached_bytes);
                    if is_cached {
                        let cached_days = group.day_index..self.period.get_day_index(last_read.read_time);
                        stats.size_bytes += cached_bytes * self.period.sum_weights(cached_days);
                    }
                    if age_days == Some(0) {
                        stats.new_partition_bytes += group.weight * (bytes - cached_bytes);
                        new_partition_count += group.weight * f64::from(!is_cached);
                    }
                }
                *last_read = LastRead {
                    generation: self.generation,
                    cached_bytes: if is_cached { last_read.cached_bytes.max(bytes) } else { bytes },
                    read_time: group.time,
                    fill_time: if is_hit { last_read.fill_time } else { group.time },
                };
            }
        }
        new_partition_count
    }
}

impl ScanGroup<'_> {
    /// Iterates over the partition reads, each with the partition's age in days or `None` if it is undated.
    fn iter_partition_reads<'h>(
        &self,
        history: &'h History,
    ) -> impl Iterator<Item = (&'h PartitionRead, Option<u32>)> {
        self.partition_read_indexes.iter().map(|index| history.get_partition_read(*index)).map(|read| {
            let age_days = read.date().end_time().map(|end_time| self.time.days_since(end_time));
            (read, age_days.filter(|age_days| *age_days < MAX_AGE_DAYS))
        })
    }
}

/// Returns the groups that read each column, for the column indexes up to the highest that is read.
fn index_by_column<'g, 'a>(groups: &'g [ScanGroup<'a>]) -> Vec<Vec<&'g ScanGroup<'a>>> {
    let mut groups_by_column = Vec::new();
    for group in groups {
        for column_index in group.column_indexes.iter().map(|index| *index as usize) {
            groups_by_column.resize_with(groups_by_column.len().max(column_index + 1), Vec::new);
            groups_by_column[column_index].push(group);
        }
    }
    groups_by_column
}
