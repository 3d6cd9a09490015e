//! Per-table usage, quotas and exclusions.
//!
//! Once per second, [`TableRegistry`] creates an eviction request for each table that needs one. Each
//! tier executes the new requests in its next sweep, with a [`QuotaEvictionPass`].

mod eviction_pass;
mod registry;
mod table_state;
mod usage_guard;

pub(crate) use eviction_pass::QuotaEvictionPass;
pub use registry::TableRegistry;
pub(crate) use table_state::QuotaEvictionMode;
pub use table_state::{TableState, Tier};
pub(crate) use usage_guard::UsageGuard;
