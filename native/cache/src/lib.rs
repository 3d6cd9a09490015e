//! Cached reads of remote files.
//!
//! A [`Node`] owns the memory and disks of a process, a [`Cache`] is one catalog's view of them, and a
//! [`FileReader`] is one open file. [`DerivedEntries`] stores data that is computed from a file, such as
//! decoded columns. The engine performs all remote I/O, through the [`Source`] trait.

#![forbid(unsafe_code)]

mod cache;
mod counters;
mod disk_report;
mod epochs;
mod file_status;
mod identity;
mod in_flight;
mod invalidated_paths;
mod invalidation;
mod node;
mod path_policy;
mod reader;
mod settings;
mod shared_quota;
mod source;
mod split_policy;
mod statistics;
mod table_report;
mod tail_sizes;

pub use cache::Cache;
pub use counters::Counter;
pub use disk_report::DiskReport;
#[cfg(fuzzing)]
pub use epochs::fuzz;
pub use epochs::{Invalidation, SplitEpochs, StateError};
pub use identity::{FileContext, FileVersion};
pub use invalidated_paths::invalidate_path;
pub use node::Node;
pub use reader::{DerivedEntries, FileReader, ReadError};
pub use settings::{Settings, SettingsError};
pub use shared_quota::QuotaScope;
pub use source::{ReadBuffer, Source};
pub use split_policy::{Admission, SplitCachePolicy, WorkerSplitContext};
pub use statistics::{CacheStatistics, ResourceMetric};
pub use table_report::TableReport;
