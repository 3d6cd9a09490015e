//! Selects at most one window for each table, maximizing the total value within the cluster's capacity.

mod demand;
mod estimator;
mod heat_threshold;
mod knapsack;
mod period;
mod plan;
mod scorer;

use std::sync::Arc;
use std::time::Duration;

use nearside_common::UnixMillis;
use nearside_policy::{Decision, Rules, Window};

pub use self::demand::AccessStats;
use self::demand::Demand;
use self::estimator::{ColumnDemand, DemandEstimator};
pub use self::heat_threshold::{HeatThreshold, HeatThresholdError};
use self::knapsack::Item;
pub(crate) use self::period::PlanningPeriod;
pub use self::plan::{Plan, TableAdvice, WindowSource};
pub use self::scorer::Scorer;
use crate::history::{Scan, Table};
use crate::time::DAY;
use crate::{ClusterProfile, History};

/// The fraction of the capacity that a plan may use. The remainder is for unplanned reads and for errors
/// in the size estimates.
const PLANNED_CAPACITY_FRACTION: f64 = 0.7;

/// The hit rate that a window or a column needs in order to be advised.
const MIN_HIT_RATE: f64 = 0.9;
/// The hit rate that a window of the current plan needs in order to remain advised.
const MIN_CURRENT_WINDOW_HIT_RATE: f64 = 0.8;
/// The factor on the value of a window of the current plan. This hysteresis prevents plans from oscillating.
const CURRENT_WINDOW_VALUE_FACTOR: f64 = 1.15;

/// A column is preloaded if it is read from at least this fraction of the new partitions.
const MIN_PRELOAD_FRACTION: f64 = 0.8;

#[derive(Clone)]
pub struct Planner {
    pub cluster: ClusterProfile,
    pub scorer: Scorer,
    pub heat_threshold: HeatThreshold,
    pub ttl: Duration,
    /// The windows that these rules declare are allocated before the advisor selects any.
    pub rules: Arc<Rules>,
}

/// The windows from which the planner selects for one table.
struct TableCandidates<'a> {
    table: &'a Table,
    scans: &'a [Scan],
    demand: Demand,
    source: WindowSource,
    /// If `source` is a rule or a tag, this contains only the declared window.
    windows: Vec<(Window, AccessStats)>,
    /// The knapsack item for each of `windows`. It is empty if the window is declared.
    items: Vec<Item>,
    /// Whether the table's quota eliminated all windows that met the hit rate.
    is_over_quota: bool,
}

impl Planner {
    /// Creates a planner with the default scorer, no rules and an unlimited TTL.
    pub fn new(cluster: ClusterProfile) -> Self {
        Self {
            cluster,
            scorer: Scorer::default(),
            heat_threshold: HeatThreshold::default(),
            ttl: Duration::MAX,
            rules: Arc::default(),
        }
    }

    /// Computes a plan from the scans before `now`. A window of `current_plan` is replaced only by an
    /// alternative of significantly higher value.
    pub fn create_plan(&self, history: &History, now: UnixMillis, current_plan: Option<&Plan>) -> Plan {
        let period = PlanningPeriod::new(history, now);
        let mut scans_by_table = vec![Vec::new(); history.tables.len()];
        for scan in history.get_scans(period.time_range()) {
            scans_by_table[history.get_table_index(scan)].push(*scan);
        }
        let mut estimator = DemandEstimator::new(history, &period, self.ttl);
        let tables: Vec<_> = (history.tables.iter().zip(&scans_by_table))
            .filter(|(_, scans)| scans.last().is_some_and(|last_scan| period.is_scored(last_scan.time)))
            .map(|(table, scans)| {
                self.collect_candidates(
                    table,
                    scans,
                    estimator.estimate_table_demand(scans),
                    now,
                    current_plan,
                )
            })
            .collect();

        let declared_tables = tables.iter().filter(|candidates| candidates.source.is_declared());
        let declared_bytes: f64 = declared_tables.map(|candidates| candidates.windows[0].1.size_bytes).sum();
        let available_bytes = self.cluster.capacity_bytes as f64 * PLANNED_CAPACITY_FRACTION - declared_bytes;
        let classes: Vec<_> = tables.iter().map(|candidates| candidates.items.clone()).collect();
        let solution = knapsack::solve(&classes, available_bytes.max(0.0));
        let advice = (tables.into_iter().zip(solution.selections))
            .map(|(candidates, selection)| self.create_advice(candidates, selection, &mut estimator));
        Plan::new(advice.collect(), solution.value, solution.upper_bound)
    }

    fn collect_candidates<'a>(
        &self,
        table: &'a Table,
        scans: &'a [Scan],
        demand: Demand,
        now: UnixMillis,
        current_plan: Option<&Plan>,
    ) -> TableCandidates<'a> {
        let policy = table.create_policy(Arc::clone(&self.rules));
        let quota_bytes = policy.quota_bytes().map_or(f64::MAX, |bytes| bytes as f64);
        if let Some((decision, window)) = policy.get_declared_window(None) {
            let is_tagged = matches!(decision, Decision::Tag | Decision::TaggedFalse);
            let source = if is_tagged { WindowSource::Tag } else { WindowSource::Rule };
            let mut stats = demand.sum_window(window);
            let cached_fraction = (quota_bytes / stats.size_bytes).min(1.0);
            stats.size_bytes *= cached_fraction;
            stats.hit_bytes *= cached_fraction;
            let windows = vec![(window, stats)];
            return TableCandidates {
                table,
                scans,
                demand,
                source,
                windows,
                items: Vec::new(),
                is_over_quota: false,
            };
        }
        let mut windows = self.list_candidate_windows(&demand);
        let current_window = current_plan
            .and_then(|plan| Some(plan.find_advice(&table.schema, &table.name)?.window))
            .filter(|window| *window != Window::Empty && !windows.is_empty());
        let is_current = |window: &Window| current_window == Some(*window);
        windows.extend(current_window.map(|window| (window, demand.sum_window(window))));
        windows.retain(|(window, stats)| {
            stats.meets_hit_rate(if is_current(window) { MIN_CURRENT_WINDOW_HIT_RATE } else { MIN_HIT_RATE })
        });
        let is_over_quota =
            !windows.is_empty() && windows.iter().all(|(_, stats)| stats.size_bytes > quota_bytes);
        windows.retain(|(_, stats)| stats.size_bytes <= quota_bytes);
        let create_item = |(window, stats): &(Window, AccessStats)| {
            let factor = if is_current(window) { CURRENT_WINDOW_VALUE_FACTOR } else { 1.0 };
            Item { size: stats.size_bytes, value: self.compute_value(&demand, *stats) * factor }
        };
        let items = windows.iter().map(create_item).collect();
        let is_new_table = now.duration_since(scans[0].time) <= DAY;
        let source = if is_new_table { WindowSource::NewTable } else { WindowSource::Advisor };
        TableCandidates { table, scans, demand, source, windows, items, is_over_quota }
    }

    /// Creates the advice for one table. `selection` is the solver's index into `candidates.windows`.
    fn create_advice(
        &self,
        candidates: TableCandidates<'_>,
        selection: Option<usize>,
        estimator: &mut DemandEstimator<'_>,
    ) -> TableAdvice {
        let TableCandidates { table, scans, demand, source, windows, is_over_quota, .. } = candidates;
        let is_advised = selection.is_some();
        let (window, window_stats) = (selection.or(source.is_declared().then_some(0)))
            .map_or((Window::Empty, AccessStats::default()), |index| windows[index]);
        let source = if is_advised { WindowSource::Advisor } else { source };
        let reason = match source {
            WindowSource::Rule => {
                format!("decided by {}", self.rules.describe_table_rule(&table.schema, &table.name))
            }
            WindowSource::Tag => "decided by the table's tags".into(),
            WindowSource::NewTable => "first read in the last 24 hours, so the default applies".into(),
            WindowSource::Advisor if is_advised => self.describe_value(&demand, window_stats),
            WindowSource::Advisor if !windows.is_empty() => {
                "the capacity is allocated to tables of higher value".into()
            }
            WindowSource::Advisor if is_over_quota => {
                "every candidate window exceeds the table's quota".into()
            }
            WindowSource::Advisor
                if self.scorer == Scorer::Heat && self.list_candidate_windows(&demand).is_empty() =>
            {
                format!("no partition has {} accesses a day", self.heat_threshold)
            }
            WindowSource::Advisor => "the expected hit rate is too low".into(),
        };
        let column_demands =
            if is_advised { estimator.estimate_column_demands(scans, &demand, window) } else { Vec::new() };
        let select_columns = |predicate: fn(&ColumnDemand) -> bool| {
            let columns = table.columns.iter().zip(&column_demands).filter(|(_, demand)| predicate(demand));
            let mut names: Vec<_> = columns.map(|(name, _)| name.clone()).collect();
            names.sort_unstable();
            names
        };
        TableAdvice {
            schema: table.schema.clone(),
            table: table.name.clone(),
            window,
            source,
            value: self.compute_value(&demand, window_stats),
            window_stats,
            read_bytes: demand.sum_window(Window::All).read_bytes,
            reason,
            read_bytes_by_age: (demand.iter_accessed_buckets())
                .map(|(window, bucket)| (window, bucket.stats.read_bytes))
                .collect(),
            date_columns: table.date_columns.clone(),
            columns: select_columns(|column| column.window_stats.meets_hit_rate(MIN_HIT_RATE)),
            preload_columns: select_columns(|column| {
                column.window_stats.meets_hit_rate(MIN_HIT_RATE)
                    && column.new_partition_fraction >= MIN_PRELOAD_FRACTION
            }),
        }
    }
}
