//! The memory tier.

mod entry;
mod simulated_tier;
mod tier;

pub use entry::Entry;
pub use simulated_tier::SimulatedMemoryTier;
pub(crate) use tier::MemoryTier;
