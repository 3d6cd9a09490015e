//! The content of the `cache_advice` and `cache_sizing` system tables.

use std::sync::Arc;

use nearside_common::{MemoryBudget, TableKey, UnixMillis, memory_fractions};
use nearside_policy::Rules;

use crate::{Advisor, ClusterProfile, CurvePoint, History, HitRateCurve, Planner, Scorer, TableAdvice};

const NO_SCANS_MESSAGE: &str = "No scans have been recorded";

/// The largest value of the SQL type `bigint`.
const MAX_BIGINT: u64 = i64::MAX as u64;

/// Values that replace the advisor's settings for one report.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlannerOverrides {
    pub scorer: Option<Scorer>,
    pub capacity_bytes: Option<u64>,
}

#[derive(Debug)]
pub struct Report<Row> {
    /// The warnings about the history, followed by the reason if no rows could be computed.
    pub messages: Vec<String>,
    pub rows: Vec<Row>,
}

/// One row of `cache_advice`. The fields have the names and the order of its columns.
#[derive(Clone, Debug, PartialEq)]
pub struct AdviceRow {
    /// The one-based position among the visible tables, by descending value.
    pub rank: u64,
    pub schema_name: String,
    pub table_name: String,
    pub advised_window: String,
    pub bytes: u64,
    pub expected_hit_rate: Option<f64>,
    pub daily_hit_bytes: u64,
    pub daily_read_bytes: u64,
    pub reason: String,
}

impl Advisor {
    /// Computes a plan without applying it, and returns a row for each table that `is_visible` accepts.
    pub fn create_advice_report(
        &self,
        overrides: PlannerOverrides,
        is_visible: impl Fn(TableKey) -> bool,
        rules: Arc<Rules>,
        budget: &MemoryBudget,
    ) -> Report<AdviceRow> {
        self.create_report(overrides, rules, budget, |history, planner, now| {
            let plan = planner.create_plan(history, now, self.applied_plan().as_deref());
            if plan.advice().is_empty() {
                return Err(NO_SCANS_MESSAGE.into());
            }
            let visible_advice = plan
                .advice()
                .iter()
                .filter(|advice| is_visible(TableKey::new(&advice.schema, &advice.table)));
            Ok(visible_advice.zip(1..).map(|(advice, rank)| AdviceRow::new(advice, rank)).collect())
        })
    }

    /// Returns the expected hit rate at each of [`HitRateCurve::MULTIPLES`].
    pub fn create_sizing_report(
        &self,
        overrides: PlannerOverrides,
        rules: Arc<Rules>,
        budget: &MemoryBudget,
    ) -> Report<CurvePoint> {
        self.create_report(overrides, rules, budget, |history, planner, now| {
            let max_read_count = (budget.limit_for(memory_fractions::SIZING_SAMPLE) / HitRateCurve::BYTES_PER_READ)
                .min(HitRateCurve::SUFFICIENT_READ_COUNT as u64);
            let sample_bytes = max_read_count * HitRateCurve::BYTES_PER_READ;
            let _reservation = budget.reserve(sample_bytes).ok_or_else(|| {
                format!("Cannot reserve {sample_bytes} bytes to replay the history. Increase nearside.memory-size.")
            })?;
            let mut points = HitRateCurve::new(history, planner, now, max_read_count as usize).points;
            points.iter_mut().for_each(|point| point.capacity_bytes = point.capacity_bytes.min(MAX_BIGINT));
            if points.is_empty() { Err(NO_SCANS_MESSAGE.into()) } else { Ok(points) }
        })
    }

    fn create_report<Row>(
        &self,
        overrides: PlannerOverrides,
        rules: Arc<Rules>,
        budget: &MemoryBudget,
        compute_rows: impl FnOnce(&History, &Planner, UnixMillis) -> Result<Vec<Row>, String>,
    ) -> Report<Row> {
        // The planner uses the scans before `now`, so this includes those of the current millisecond.
        let now = UnixMillis(UnixMillis::now().0 + 1);
        self.with_history(rules, now, budget, |history, planner, mut messages| {
            let cluster =
                ClusterProfile { capacity_bytes: overrides.capacity_bytes.unwrap_or(0), remote_cost: None };
            let planner = Planner {
                scorer: overrides.scorer.unwrap_or(planner.scorer),
                cluster: cluster.or(planner.cluster),
                ..planner
            };
            let rows = compute_rows(history, &planner, now).unwrap_or_else(|message| {
                messages.push(message);
                Vec::new()
            });
            Report { messages, rows }
        })
    }
}

impl AdviceRow {
    fn new(advice: &TableAdvice, rank: u64) -> Self {
        let round_bytes = |bytes: f64| (bytes.round() as u64).min(MAX_BIGINT);
        Self {
            rank,
            schema_name: advice.schema.to_string(),
            table_name: advice.table.to_string(),
            advised_window: advice.window.to_string(),
            bytes: round_bytes(advice.window_stats.size_bytes),
            expected_hit_rate: advice.window_stats.hit_rate(),
            daily_hit_bytes: round_bytes(advice.window_stats.hit_bytes),
            daily_read_bytes: round_bytes(advice.read_bytes),
            reason: advice.reason.clone(),
        }
    }
}
