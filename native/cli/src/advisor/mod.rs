//! The commands that use an access history: `advise`, `report`, `simulate history` and `simulate workload`.

mod advise;
mod arguments;
mod chart;
mod comparison;
mod report;
mod workload;

use std::time::Duration;

pub(crate) use self::advise::AdviseArgs;
pub(crate) use self::comparison::{SimulateHistoryArgs, SimulateWorkloadArgs};
pub(crate) use self::report::ReportArgs;

const DAY: Duration = Duration::from_hours(24);

/// Formats `fraction` as a percentage, or as `-` if it is `None`.
fn format_percent(fraction: Option<f64>) -> String {
    fraction.map_or("-".into(), |fraction| format!("{:.1}%", fraction * 100.0))
}

/// Formats `bytes` in binary units, which have the same sizes as the units of Trino's properties.
fn format_size(bytes: f64) -> String {
    bytesize::ByteSize(bytes as u64).to_string()
}
