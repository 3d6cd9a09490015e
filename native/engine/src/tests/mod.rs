//! Tests that call the engine with the messages that the Java bridge sends.

mod catalogs;
mod conjuncts;
mod fixture;
mod metadata;
mod split_metadata;
mod split_scans;
mod splits;
mod system_tables;
