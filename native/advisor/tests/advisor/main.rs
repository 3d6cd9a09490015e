//! Tests of the access history, the planner and the replay, on real history files.

mod fixture;
mod history;
mod maintenance;
mod plans;
mod replays;
mod reports;
mod upgrade;
