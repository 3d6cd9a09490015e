//! Replays a history through Nearside's admission and eviction code, or through a baseline policy.

mod baselines;
mod creation_times;
mod curve;
mod sampling;
mod simulator;
mod timeline;
mod trace;

pub use self::baselines::BaselinePolicy;
pub use self::curve::{CurvePoint, HitRateCurve};
pub use self::simulator::Replay;
pub use self::timeline::{ReadStats, ReplayStats, Timeline};
pub use self::trace::Trace;
