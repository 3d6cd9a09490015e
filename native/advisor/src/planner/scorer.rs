//! Scorers, which determine a table's candidate windows and the value of each.

use std::f64::consts::E;
use std::str::FromStr;

use nearside_policy::Window;
use strum::IntoEnumIterator;

use super::Planner;
use super::demand::{AccessStats, Demand};
use crate::RemoteReadCost;

/// The candidate windows of [`Scorer::Reach`], as quantiles of the age of each scan's oldest partition.
const REACH_QUANTILES: [f64; 6] = [0.5, 0.6, 0.75, 0.9, 0.95, 0.99];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Scorer {
    /// The value is the number of accesses per day. The only candidate extends to the oldest hot partition.
    Heat,
    /// The value is the number of accesses per day, multiplied by `ln(user_count + e)`.
    Reach,
    /// The value is the remote read time that hits save per day, in seconds.
    #[default]
    TimeSaved,
}

/// Parsing ignores case, and accepts `_` or a space instead of `-`.
impl FromStr for Scorer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_ascii_lowercase().replace(['_', ' '], "-");
        let scorer = Self::iter().find(|scorer| scorer.to_string() == name);
        scorer.ok_or_else(|| format!("{text:?} is not one of heat, reach and time-saved"))
    }
}

impl Planner {
    pub(super) fn list_candidate_windows(&self, demand: &Demand) -> Vec<(Window, AccessStats)> {
        let windows = demand.iter_windows();
        let remove_bucket = |(window, _, stats)| (window, stats);
        match self.scorer {
            Scorer::Heat => {
                let threshold = self.heat_threshold.accesses_per_day();
                let hot_windows = windows.filter(|(_, bucket, _)| bucket.scan_count >= threshold);
                hot_windows.last().map(remove_bucket).into_iter().collect()
            }
            Scorer::Reach => {
                let scan_count = demand.sum_window(Window::All).access_count;
                let mut covered_fraction = 0.0;
                let quantile_windows = windows.filter(|(_, bucket, _)| {
                    let previous_fraction = covered_fraction;
                    covered_fraction += bucket.oldest_scan_count / scan_count;
                    REACH_QUANTILES
                        .iter()
                        .any(|quantile| previous_fraction < *quantile && *quantile <= covered_fraction)
                });
                quantile_windows.map(remove_bucket).collect()
            }
            Scorer::TimeSaved => windows.map(remove_bucket).collect(),
        }
    }

    /// Returns the daily value of the window whose statistics are `stats`.
    pub(super) fn compute_value(&self, demand: &Demand, stats: AccessStats) -> f64 {
        match self.scorer {
            Scorer::Heat => stats.access_count,
            Scorer::Reach => stats.access_count * (demand.user_count as f64 + E).ln(),
            Scorer::TimeSaved => {
                let remote_cost = self.cluster.remote_cost.unwrap_or(RemoteReadCost::ASSUMED);
                remote_cost.estimate_seconds(stats.hit_bytes, stats.hit_count)
            }
        }
    }

    /// Describes the inputs of [`Self::compute_value`] for the `reason` column.
    pub(super) fn describe_value(&self, demand: &Demand, stats: AccessStats) -> String {
        let (access_count, user_count) = (stats.access_count, demand.user_count);
        match self.scorer {
            Scorer::Heat => format!(
                "{access_count:.1} accesses a day, and at least {} to the window's oldest partition",
                self.heat_threshold
            ),
            Scorer::Reach => format!(
                "{access_count:.1} accesses a day by {user_count} {}",
                if user_count == 1 { "user" } else { "users" }
            ),
            Scorer::TimeSaved => format!(
                "saves {} a day, at {} speed",
                format_seconds(self.compute_value(demand, stats)),
                if self.cluster.remote_cost.is_some() { "the measured" } else { "an assumed" }
            ),
        }
    }
}

fn format_seconds(seconds: f64) -> String {
    let larger_unit =
        [(3600.0, "h"), (60.0, "min")].into_iter().find(|(unit_seconds, _)| seconds >= *unit_seconds);
    let (unit_seconds, unit) = larger_unit.unwrap_or((1.0, "s"));
    format!("{:.1} {unit}", seconds / unit_seconds)
}
