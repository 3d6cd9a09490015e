//! Tests of the listing cache and of invalidation by metastore events.

mod events;
mod listings;
