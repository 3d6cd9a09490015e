//! `nearside simulate history` and `nearside simulate workload`.

use std::path::PathBuf;
use std::sync::Arc;

use nearside_advisor::{
    BaselinePolicy, ClusterProfile, History, HitRateCurve, Planner, Replay, ReplayStats, Scorer, Timeline,
    Trace,
};
use nearside_common::UnixMillis;
use rayon::prelude::*;
use strum::IntoEnumIterator;

use super::arguments::{HistoryArgs, PlannerArgs, load_history};
use super::workload::Workload;
use super::{DAY, format_percent, format_size};
use crate::output::{self, Result};

const MAX_SCORED_DAYS: u32 = 7;

#[derive(clap::Args)]
pub(crate) struct SimulateHistoryArgs {
    #[command(flatten)]
    history_args: HistoryArgs,
    #[command(flatten)]
    replay_args: ReplayArgs,
}

#[derive(clap::Args)]
pub(crate) struct SimulateWorkloadArgs {
    /// The cache capacities, as percentages of the bytes read on an average day.
    #[arg(long = "cache", value_name = "PERCENT", value_delimiter = ',', default_value = "3,10,30")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    capacity_percentages: Vec<u16>,
    /// Writes the workload's history to this new directory instead of replaying it.
    #[arg(long = "save", value_name = "DIRECTORY")]
    output_directory: Option<PathBuf>,
    #[command(flatten)]
    planner_args: PlannerArgs,
    #[command(flatten)]
    replay_args: ReplayArgs,
    #[command(flatten)]
    workload: Workload,
}

#[derive(clap::Args)]
struct ReplayArgs {
    /// Also replays the advice of the other scorers.
    #[arg(long)]
    all_scorers: bool,
    /// The maximum number of reads to replay, each of one column of one partition. A longer history is sampled.
    #[arg(long = "sample", value_name = "COUNT", default_value_t = 10_000_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1000..=500_000_000))]
    max_read_count: u32,
}

/// A policy in the comparison. Each variant needs a separate replay, so they run in parallel.
#[derive(Clone, Copy)]
enum Variant {
    /// A baseline policy and its display name.
    Baseline(BaselinePolicy, &'static str),
    Unadvised,
    Advised(Scorer),
    /// Only the advised windows are admitted, as with the output of `nearside advise`.
    Allowlist,
}

struct VariantResult {
    name: String,
    stats: ReplayStats,
    predicted_hit_rate: Option<f64>,
}

/// A sampled history that can be replayed at any capacity.
struct Comparison<'a> {
    history: &'a History,
    trace: Trace<'a>,
    /// Has one interval for each scored day.
    timeline: Timeline,
    all_scorers: bool,
}

impl SimulateHistoryArgs {
    pub(crate) fn compare_policies(&self) -> Result<String> {
        let (history, planner) = self.history_args.load_inputs()?;
        let comparison = Comparison::new(&history, &self.replay_args);
        Ok(comparison.format_summary() + &comparison.compare_variants(&planner))
    }
}

impl SimulateWorkloadArgs {
    pub(crate) fn compare_policies(&self) -> Result<String> {
        if let Some(directory) = &self.output_directory {
            std::fs::create_dir(directory)
                .map_err(|error| format!("Cannot create {directory:?}: {error}"))?;
            self.workload.write_history(directory)?;
            return Ok(String::new());
        }
        let (rules_file, temporary_directory) = (self.planner_args.open_rules_file()?, tempfile::tempdir()?);
        self.workload.write_history(temporary_directory.path())?;
        let history = load_history(temporary_directory.path())?;
        let comparison = Comparison::new(&history, &self.replay_args);
        let tables = self.capacity_percentages.iter().map(|percentage| {
            let capacity_bytes = (comparison.daily_read_bytes() * f64::from(*percentage) / 100.0) as u64;
            let cluster = ClusterProfile { capacity_bytes, remote_cost: None };
            comparison.compare_variants(&self.planner_args.create_planner(cluster, &rules_file))
        });
        Ok(comparison.format_summary() + &tables.collect::<String>())
    }
}

impl<'a> Comparison<'a> {
    /// Scores the last days of `history`. At least half of the days are warm-up, unless there is only one.
    fn new(history: &'a History, args: &ReplayArgs) -> Self {
        let day_count = history.end_time().days_since(history.start_time().start_of_day()) + 1;
        let scored_day_count = (day_count / 2).clamp(1, MAX_SCORED_DAYS);
        let scored_start = history.end_time().start_of_day().saturating_sub(DAY * (scored_day_count - 1));
        Self {
            history,
            trace: Trace::new(
                history,
                history.start_time()..history.end_time(),
                args.max_read_count as usize,
            ),
            timeline: Timeline::new(history, scored_start, DAY),
            all_scorers: args.all_scorers,
        }
    }

    fn daily_read_bytes(&self) -> f64 {
        self.timeline.total().read_bytes / self.timeline.iter_intervals().count() as f64
    }

    fn format_summary(&self) -> String {
        format!(
            "{} scans of {} tables and {} partitions. {} of the reads are replayed.\n\
             The last {} days are scored, with {} read per day. Each day's plan uses only the preceding days.\n",
            self.history.scan_count(),
            self.history.table_count(),
            self.history.partition_count(),
            format_percent(Some(self.trace.sampled_fraction())),
            self.timeline.iter_intervals().count(),
            format_size(self.daily_read_bytes()),
        )
    }

    /// Replays every variant at the capacity of `planner`, and formats the results as a table.
    fn compare_variants(&self, planner: &Planner) -> String {
        let other_scorers = Scorer::iter().filter(|scorer| self.all_scorers && *scorer != planner.scorer);
        let mut variants = vec![
            Variant::Baseline(BaselinePolicy::Lru, "LRU"),
            Variant::Baseline(BaselinePolicy::Lrfu, "LRFU"),
            Variant::Unadvised,
        ];
        variants.extend([planner.scorer].into_iter().chain(other_scorers).map(Variant::Advised));
        // With existing rules, `advise` would merge them into a different file each day, which is not simulated.
        variants.extend(planner.rules.is_empty().then_some(Variant::Allowlist));
        variants.push(Variant::Baseline(BaselinePolicy::Optimum, "optimum"));
        let results: Vec<_> =
            variants.into_par_iter().map(|variant| self.run_variant(variant, planner)).collect();
        let (lru, optimum) = (results[0].stats, results[results.len() - 1].stats);

        let headings = [
            "Policy",
            "Hits",
            "Predicted",
            "Gap closed",
            "In windows",
            "Their columns",
            "Preloaded",
            "Written",
        ];
        let gap_bytes = lru.remote_bytes - optimum.remote_bytes;
        let rows = results.into_iter().map(|VariantResult { name, stats, predicted_hit_rate }| {
            let to_read_fraction = |bytes: f64| (bytes > 0.0).then(|| bytes / stats.read_bytes);
            let fractions = [
                stats.hit_rate(),
                predicted_hit_rate,
                (gap_bytes > 0.0).then(|| (lru.remote_bytes - stats.remote_bytes) / gap_bytes),
                stats.window_reads.hit_rate(),
                stats.advised_reads.hit_rate(),
                to_read_fraction(stats.preloaded_bytes),
                to_read_fraction(stats.filled_bytes),
            ];
            [name].into_iter().chain(fractions.map(format_percent))
        });
        let capacity_bytes = planner.cluster.capacity_bytes as f64;
        format!(
            "\nA cache of {}, which is {} of the bytes read per day:\n{}\n",
            format_size(capacity_bytes),
            format_percent(Some(capacity_bytes / self.daily_read_bytes())),
            output::format_table(1, headings, rows)
        )
    }

    fn run_variant(&self, variant: Variant, planner: &Planner) -> VariantResult {
        let (name, (stats, predicted_hit_rate)) = match variant {
            Variant::Baseline(policy, name) => {
                let timeline =
                    policy.replay_trace(&self.trace, planner.cluster.capacity_bytes, self.timeline.clone());
                (name.into(), (timeline.total(), None))
            }
            Variant::Unadvised => (
                "no advice".into(),
                rayon::join(|| self.run_replay(planner, false).0, || self.predict_from_curve(planner)),
            ),
            Variant::Advised(scorer) => {
                let (stats, _) = self.run_replay(&Planner { scorer, ..planner.clone() }, true);
                (format!("advice by {scorer}"), (stats, None))
            }
            Variant::Allowlist => {
                let rules = Arc::new(r#"{"default": "bypass"}"#.parse().expect("the rules are valid"));
                ("as an allow list".into(), self.run_replay(&Planner { rules, ..planner.clone() }, true))
            }
        };
        VariantResult { name, stats, predicted_hit_rate }
    }

    /// Returns the statistics of a replay, and the hit rate that its daily plans predicted.
    fn run_replay(&self, planner: &Planner, is_advised: bool) -> (ReplayStats, Option<f64>) {
        let mut predictions = Vec::new();
        let replay = Replay { planner, is_advised, preloads: is_advised };
        let timeline = replay
            .run(&self.trace, self.timeline.clone(), |time, plan| predictions.push((time, plan.hit_rate())));
        let find_prediction =
            |day_start| predictions.iter().find(|(time, _)| *time == day_start).map(|(_, rate)| *rate);
        (timeline.total(), self.compute_mean_hit_rate(find_prediction))
    }

    /// Returns the mean of the hit rates that `cache_sizing` would have predicted at the start of each day.
    fn predict_from_curve(&self, planner: &Planner) -> Option<f64> {
        self.compute_mean_hit_rate(|day_start| {
            let curve = HitRateCurve::at_multiples(
                &[1.0],
                self.history,
                planner,
                day_start,
                HitRateCurve::SUFFICIENT_READ_COUNT,
            );
            Some(curve.points.first()?.hit_rate)
        })
    }

    /// Averages `get_hit_rate` over the scored days for which it returns a value, weighted by bytes read.
    fn compute_mean_hit_rate(&self, get_hit_rate: impl Fn(UnixMillis) -> Option<f64>) -> Option<f64> {
        let (mut hit_bytes, mut read_bytes) = (0.0, 0.0);
        for (day_start, stats) in self.timeline.iter_intervals() {
            if let Some(hit_rate) = get_hit_rate(day_start) {
                hit_bytes += hit_rate * stats.read_bytes;
                read_bytes += stats.read_bytes;
            }
        }
        (read_bytes > 0.0).then(|| hit_bytes / read_bytes)
    }
}
