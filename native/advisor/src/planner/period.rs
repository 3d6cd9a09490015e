//! The time range of a history from which a plan is computed.

use std::ops::Range;
use std::time::Duration;

use nearside_common::UnixMillis;

use crate::History;
use crate::time::DAY;

const MAX_SCORED_DAYS: u64 = 7;

/// The weight of each day relative to the following day.
const DAILY_DECAY: f64 = 0.8;

/// The idle time after which the model assumes that data was evicted. It is longer than a weekend.
pub(super) const ASSUMED_EVICTION_AGE: Duration = Duration::from_hours(77);

/// A warm-up range followed by a scored range. The scans in the warm-up range only determine what is
/// cached at the start of the scored range.
pub(crate) struct PlanningPeriod {
    pub(crate) scored_start: UnixMillis,
    end: UnixMillis,
    /// The weight of each scored day, most recent first. The weights sum to 1.
    day_weights: Vec<f64>,
}

impl PlanningPeriod {
    /// Creates a period that ends with the last scan before `now`, so that an idle interval does not
    /// discard the advice.
    pub(crate) fn new(history: &History, now: UnixMillis) -> Self {
        let scans = history.get_scans(UnixMillis(0)..now);
        let end = scans.last().map_or(now, |last_scan| UnixMillis(last_scan.time.0 + 1));
        let duration = end.duration_since(history.start_time());
        let warm_up_duration = (duration / 2).min(ASSUMED_EVICTION_AGE);
        let day_count = ((duration - warm_up_duration).as_secs() / DAY.as_secs()).min(MAX_SCORED_DAYS) as u32;
        let median_time = scans.get(scans.len() / 2).map_or(end, |scan| scan.time);
        let weights: Vec<_> = (0..day_count.max(1)).map(|day| DAILY_DECAY.powi(day as i32)).collect();
        let total_weight: f64 = weights.iter().sum();
        Self {
            scored_start: if day_count == 0 { median_time } else { end.saturating_sub(DAY * day_count) },
            end,
            day_weights: weights.iter().map(|weight| weight / total_weight).collect(),
        }
    }

    /// Returns the union of the warm-up range and the scored range.
    pub(crate) fn time_range(&self) -> Range<UnixMillis> {
        self.scored_start.saturating_sub(ASSUMED_EVICTION_AGE)..self.end
    }

    pub(super) fn is_scored(&self, time: UnixMillis) -> bool {
        time >= self.scored_start
    }

    /// Returns the index of the day that contains `time`, where 0 is the most recent day. Every time in
    /// the warm-up range has the index that follows the oldest scored day.
    pub(super) fn get_day_index(&self, time: UnixMillis) -> usize {
        let day_count = self.day_weights.len();
        if self.is_scored(time) { (self.end.days_since(time) as usize).min(day_count - 1) } else { day_count }
    }

    /// Returns the total weight of the days in `day_indexes`. The warm-up range has zero weight.
    pub(super) fn sum_weights(&self, day_indexes: Range<usize>) -> f64 {
        let day_count = self.day_weights.len();
        self.day_weights[day_indexes.start.min(day_count)..day_indexes.end.min(day_count)].iter().sum()
    }
}
