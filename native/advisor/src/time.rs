//! Units of time.

use std::time::Duration;

pub(crate) const DAY: Duration = Duration::from_hours(24);
pub(crate) const MILLIS_PER_HOUR: u64 = 3_600_000;
