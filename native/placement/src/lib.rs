//! Assigns splits to workers, so that each part of a file is cached on one worker.
//!
//! On the coordinator, a [`SplitPlacer`] gives each split a [`SplitPlacement`]: its candidate workers
//! and its [`SplitAssignment`]. The engine's scheduler may still run the split on any worker, so each
//! worker's [`AssignmentChecker`] uses the assignment to decide whether the split's data is admitted.

#![forbid(unsafe_code)]

mod assignment;
mod bundles;
mod keys;
mod load;
mod membership;
mod placer;
mod positions;
mod ring;
mod slow_workers;
mod sticky_assignments;

pub use assignment::{AssignmentChecker, AssignmentKind, SplitAssignment};
pub use keys::{HostKey, NodeKey, SectionKey};
pub use load::ScanLoads;
pub use placer::{Split, SplitPlacement, SplitPlacer};
pub use positions::{InvalidSnapshot, Worker};
pub use ring::{Member, Ring};
pub use slow_workers::ScanId;
