//! The hit rate as a function of the cache capacity.

use nearside_common::UnixMillis;

use super::{Replay, Timeline, Trace};
use crate::planner::PlanningPeriod;
use crate::{ClusterProfile, History, Planner};

pub struct HitRateCurve {
    /// One point for each requested multiple, in order. It is empty if the period has no reads.
    pub points: Vec<CurvePoint>,
}

#[derive(Clone, Copy, Debug)]
pub struct CurvePoint {
    /// The ratio of `capacity_bytes` to the cluster's capacity.
    pub multiple: f64,
    pub capacity_bytes: u64,
    pub hit_rate: f64,
}

impl HitRateCurve {
    /// The default multiples of the cluster's capacity.
    pub const MULTIPLES: [f64; 9] = [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0];
    /// An upper bound of the memory that a replay uses for each sampled read.
    pub const BYTES_PER_READ: u64 = 400;
    /// A sample with more reads than this changes the hit rates by about one percentage point.
    pub const SUFFICIENT_READ_COUNT: usize = 500_000;

    /// Replays the period from which a plan at `now` would be computed, with the planner's rules and no
    /// advice. Unlike LRU, the eviction policy is not a stack algorithm, so each capacity needs a replay.
    pub fn new(history: &History, planner: &Planner, now: UnixMillis, max_read_count: usize) -> Self {
        Self::at_multiples(&Self::MULTIPLES, history, planner, now, max_read_count)
    }

    /// Like [`Self::new`], for the given `multiples` of the cluster's capacity.
    pub fn at_multiples(
        multiples: &[f64],
        history: &History,
        planner: &Planner,
        now: UnixMillis,
        max_read_count: usize,
    ) -> Self {
        let compute_point = Self::create_evaluator(history, planner, now, max_read_count);
        Self { points: multiples.iter().copied().filter_map(compute_point).collect() }
    }

    /// Returns a function that computes the point for one multiple. All calls share one sample, and they
    /// can run in parallel.
    pub fn create_evaluator(
        history: &History,
        planner: &Planner,
        now: UnixMillis,
        max_read_count: usize,
    ) -> impl Fn(f64) -> Option<CurvePoint> {
        let period = PlanningPeriod::new(history, now);
        let trace = Trace::new(history, period.time_range(), max_read_count);
        let timeline = Timeline::with_single_interval(history, period.scored_start..now);
        move |multiple| {
            let capacity_bytes = (planner.cluster.capacity_bytes as f64 * multiple) as u64;
            let planner =
                &Planner { cluster: ClusterProfile { capacity_bytes, ..planner.cluster }, ..planner.clone() };
            let replay = Replay { planner, is_advised: false, preloads: false };
            let hit_rate = replay.run(&trace, timeline.clone(), |_, _| {}).total().hit_rate()?;
            Some(CurvePoint { multiple, capacity_bytes, hit_rate })
        }
    }
}
