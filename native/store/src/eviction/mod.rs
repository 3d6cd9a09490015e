//! The rules by which data leaves a tier: S3-FIFO eviction, expiry and invalidation.
//!
//! New items enter the probation queue, and only those that are read again move to the protected
//! queue. A large scan therefore displaces at most a tenth of a tier. The memory tier queues entries,
//! and each disk queues segments.

mod frequency;
mod ghost_table;
mod queues;
mod retention;
mod sweep_schedule;

pub(crate) use frequency::Frequency;
pub(crate) use ghost_table::GhostTable;
pub(crate) use queues::{EvictionQueues, Queue, QueueItem};
pub use retention::{PurgeFilter, Retention};
pub(crate) use sweep_schedule::SweepSchedule;
