//! Runs scans as an engine does, and compares their results with plain values.

mod admission;
mod advice;
mod conditions;
mod conjuncts;
mod dictionaries;
mod driver;
mod expressions;
mod faults;
mod fragments;
mod memory;
mod page_sizes;
mod physical_input;
mod query;
mod remote;
mod requests;
mod serving;
mod table;
mod upgrade;
mod worker;
