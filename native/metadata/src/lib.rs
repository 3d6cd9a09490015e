//! The metadata that a coordinator caches so that it can plan queries without remote calls.
//!
//! A [`ListingCache`] holds directory listings. Metastore objects have the engine's own types, so the
//! engine caches them. Both caches validate their entries against a [`VersionTable`], whose versions
//! are incremented by the engine's writes and by each [`MetastoreEvent`].

#![forbid(unsafe_code)]

mod events;
mod hosts;
mod listing_codec;
mod listings;
mod preloads;
mod versions;

pub use events::{AppliedEvents, MetastoreEvent, apply_events};
pub use listings::{ListingCache, ListingRequest};
pub use preloads::{NewPartition, Preload, PreloadQueue};
pub use versions::{Version, VersionScope, VersionTable};
