//! Decides what a cluster caches.
//!
//! [`Rules`] holds the parsed rules file. [`TablePolicy`] combines the rules with a table's tags, the
//! session's mode and the advisor's window, and returns a [`Decision`] for each partition. A decision
//! is the reason that users see, and it maps to the [`Action`] that the cache takes.

#![forbid(unsafe_code)]

mod action;
mod config_duration;
mod data_size;
mod decision;
mod node_weight;
mod partition_date;
mod path_prefix;
mod pattern;
mod rules;
mod rules_file;
mod scan_size;
mod table_policy;
mod table_rule;
mod tags;
mod window;

pub use action::{Action, AdmissionPriority};
pub use data_size::{DataSize, DataSizeError};
pub use decision::Decision;
pub use node_weight::{NodeWeight, NodeWeightError};
pub use partition_date::PartitionDate;
pub use path_prefix::PathPrefix;
pub use rules::Rules;
pub use rules_file::{RulesError, RulesFile};
pub use scan_size::{CapacityFraction, ScanSize, ScanSizeHistory};
pub use table_policy::{CacheMode, PartitionDecision, ScanAdvice, TablePolicy};
pub use table_rule::TableRule;
pub use tags::{ParsedTags, TableTags};
pub use window::Window;
