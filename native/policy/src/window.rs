//! Windows, which select a table's partitions by age.

use std::fmt;
use std::time::Duration;

use crate::config_duration::ConfigDuration;

/// The partitions of a table that are cached. A window that contains more partitions compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Window {
    Empty,
    /// The partitions whose date ended less than this duration ago.
    Last(Duration),
    All,
}

impl Window {
    pub fn from_days(day_count: u32) -> Self {
        Self::Last(Duration::from_hours(24) * day_count)
    }
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => formatter.write_str("none"),
            Self::Last(duration) => ConfigDuration(*duration).fmt(formatter),
            Self::All => formatter.write_str("all"),
        }
    }
}
