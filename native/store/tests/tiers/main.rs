//! Tests of the store's public API, on real directories and on a device with fault injection.

mod budgets;
mod corruption;
mod crashes;
mod deletion;
mod disk_health;
mod entries;
mod eviction;
mod fake_device;
mod fixture;
mod quotas;
mod restart;
mod retention;
mod simulation;
