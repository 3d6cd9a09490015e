//! Catalogs, scans and splits as the query engines see them.
//!
//! This crate combines the caches, the rules, placement and the advisor into the operations that a
//! connector needs. Its requests and responses are the messages of [`protocol`]. It does not depend on a
//! JVM.
//!
//! A [`CatalogFactory`] opens each [`Catalog`] of a process. On the coordinator, a [`CoordinatorScan`]
//! decides how each split is cached and where it runs. On a worker, a [`WorkerSplit`] applies that
//! decision to the files that the split opens, and [`split_scan`] serves their decoded columns.

#![forbid(unsafe_code)]

mod catalog;
mod config;
mod conjuncts;
mod coordinator_scan;
mod error;
mod factory;
mod listing;
mod metadata;
mod placement;
mod positions_file;
mod preloads;
mod split_metadata;
pub mod split_scan;
mod statistics;
mod system_tables;
#[cfg(test)]
mod tests;
mod worker_split;

/// The messages of `proto/nearside.proto`.
pub mod protocol {
    include!(concat!(env!("OUT_DIR"), "/nearside.rs"));
}

pub use catalog::{Catalog, PathFile};
pub use conjuncts::MessageEvaluator;
pub use coordinator_scan::CoordinatorScan;
pub use error::EngineError;
pub use factory::{AllocatorHooks, CatalogFactory};
pub use metadata::MetadataCache;
pub use worker_split::WorkerSplit;
