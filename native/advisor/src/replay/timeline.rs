//! The statistics of a replay, in time intervals of equal length.

use std::ops::Range;
use std::time::Duration;

use nearside_common::UnixMillis;

use crate::History;

#[derive(Clone, Debug)]
pub struct Timeline {
    start_time: UnixMillis,
    interval: Duration,
    /// Element 0 collects the warm-up before `start_time`. Each later element is one interval.
    stats: Vec<ReplayStats>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReplayStats {
    /// The bytes read according to the full history. The sample is not used, because including or
    /// omitting one small, frequently read table would skew it.
    pub read_bytes: f64,
    /// The bytes fetched from remote storage, for misses and preloads.
    pub remote_bytes: f64,
    pub preloaded_bytes: f64,
    /// The bytes written to the cache.
    pub filled_bytes: f64,
    /// The reads of partitions inside the advised windows.
    pub window_reads: ReadStats,
    /// The subset of `window_reads` from scans that read only advised columns.
    pub advised_reads: ReadStats,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadStats {
    pub bytes: f64,
    pub missed_bytes: f64,
}

impl Timeline {
    /// Creates intervals from `start_time` to the end of `history`, with only `read_bytes` set.
    pub fn new(history: &History, start_time: UnixMillis, interval: Duration) -> Self {
        let intervals = std::iter::successors(Some(start_time), |start| Some(start.saturating_add(interval)))
            .take_while(|start| *start < history.end_time())
            .map(|start| ReplayStats::new(history, start..start.saturating_add(interval)));
        Self { start_time, interval, stats: [ReplayStats::default()].into_iter().chain(intervals).collect() }
    }

    /// Creates a timeline whose only interval is `time_range`, even if `history` has later scans.
    pub(super) fn with_single_interval(history: &History, time_range: Range<UnixMillis>) -> Self {
        let (start_time, interval) = (time_range.start, time_range.end.duration_since(time_range.start));
        Self {
            start_time,
            interval,
            stats: vec![ReplayStats::default(), ReplayStats::new(history, time_range)],
        }
    }

    /// Iterates over the start time and the statistics of each interval.
    pub fn iter_intervals(&self) -> impl Iterator<Item = (UnixMillis, &ReplayStats)> {
        (0..).map(|index| self.start_time.saturating_add(self.interval * index)).zip(&self.stats[1..])
    }

    /// Returns the sum of all intervals, excluding the warm-up.
    pub fn total(&self) -> ReplayStats {
        let sum_field = |get_field: fn(&ReplayStats) -> f64| self.stats[1..].iter().map(get_field).sum();
        ReplayStats {
            read_bytes: sum_field(|stats| stats.read_bytes),
            remote_bytes: sum_field(|stats| stats.remote_bytes),
            preloaded_bytes: sum_field(|stats| stats.preloaded_bytes),
            filled_bytes: sum_field(|stats| stats.filled_bytes),
            window_reads: ReadStats {
                bytes: sum_field(|stats| stats.window_reads.bytes),
                missed_bytes: sum_field(|stats| stats.window_reads.missed_bytes),
            },
            advised_reads: ReadStats {
                bytes: sum_field(|stats| stats.advised_reads.bytes),
                missed_bytes: sum_field(|stats| stats.advised_reads.missed_bytes),
            },
        }
    }

    /// Returns the statistics of the interval that contains `time`. Panics if `time` is after the last interval.
    pub(super) fn get_stats_mut(&mut self, time: UnixMillis) -> &mut ReplayStats {
        let index = if time < self.start_time {
            0
        } else {
            time.duration_since(self.start_time).as_millis() / self.interval.as_millis() + 1
        };
        &mut self.stats[index as usize]
    }
}

impl ReplayStats {
    fn new(history: &History, time_range: Range<UnixMillis>) -> Self {
        Self { read_bytes: history.sum_read_bytes(time_range), ..Self::default() }
    }

    /// Returns the byte hit rate, or `None` if nothing was read. Preloaded bytes count as misses.
    pub fn hit_rate(&self) -> Option<f64> {
        ReadStats { bytes: self.read_bytes, missed_bytes: self.remote_bytes }.hit_rate()
    }
}

impl ReadStats {
    /// Returns the byte hit rate, or `None` if nothing was read.
    pub fn hit_rate(self) -> Option<f64> {
        (self.bytes > 0.0).then(|| (1.0 - self.missed_bytes / self.bytes).max(0.0))
    }

    pub(super) fn record_read(&mut self, bytes: f64, missed_bytes: f64) {
        self.bytes += bytes;
        self.missed_bytes += missed_bytes;
    }
}
