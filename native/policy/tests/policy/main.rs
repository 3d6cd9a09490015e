//! Tests of the rules file and of cache decisions.

mod decisions;
mod paths;
mod rules;
