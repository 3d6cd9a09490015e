//! Tests of the ring and the split placer on simulated clusters.

mod bounded_load;
mod cluster;
mod membership;
mod replacement;
mod ring;
mod slow_workers;
