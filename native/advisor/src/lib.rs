//! Plans what to cache from the scans that a catalog has executed.
//!
//! - [`HistoryRecorder`] appends scans to the access history, and [`History`] loads it.
//! - [`Planner`] selects a window of partitions for each table, within the cluster's capacity.
//! - [`Replay`] simulates a cache on the history to estimate its hit rate.
//! - [`Advisor`] combines these on a coordinator.

#![forbid(unsafe_code)]

mod advisor;
mod cluster;
mod history;
mod planner;
mod replay;
mod reports;
mod time;

pub use advisor::{Advisor, AdvisorSettings};
pub use cluster::{ClusterProfile, RemoteReadCost};
#[cfg(fuzzing)]
pub use history::fuzz_history;
pub use history::{History, HistoryRecorder, ScanRecord, get_history_directory};
pub use planner::{
    AccessStats, HeatThreshold, HeatThresholdError, Plan, Planner, Scorer, TableAdvice, WindowSource,
};
pub use replay::{BaselinePolicy, CurvePoint, HitRateCurve, ReadStats, Replay, ReplayStats, Timeline, Trace};
pub use reports::{AdviceRow, PlannerOverrides, Report};
