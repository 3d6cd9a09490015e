//! Tests of reads through a cache, from a fake remote file.

mod access;
mod admission;
mod catalogs;
mod faults;
mod fetching;
mod fixture;
mod footers;
mod invalidation;
mod path_policy;
mod records;
mod remote;
mod reports;
mod upgrade;
mod versions;
