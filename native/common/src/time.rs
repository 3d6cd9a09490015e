//! Compact wall-clock times. All arithmetic saturates.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

const MILLIS_PER_DAY: u64 = 24 * 60 * 60 * 1000;

/// Unix time in whole seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub u32);

impl Timestamp {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    #[must_use]
    pub fn saturating_add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(to_seconds(duration)))
    }

    #[must_use]
    pub fn saturating_sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(to_seconds(duration)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self(to_seconds(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

impl From<UnixMillis> for Timestamp {
    fn from(time: UnixMillis) -> Self {
        Self(to_seconds(Duration::from_millis(time.0)))
    }
}

/// Unix time in milliseconds. It is half the size of a [`SystemTime`], and faster to subtract.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnixMillis(pub u64);

impl UnixMillis {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    #[must_use]
    pub fn saturating_add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(to_millis(duration)))
    }

    #[must_use]
    pub fn saturating_sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(to_millis(duration)))
    }

    /// Returns the time from `earlier` to `self`, or zero if `earlier` is after `self`.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    /// Returns whether `self` is in `start..start + duration`. The result is false if `start` is
    /// after `self`, which happens when the clock is set back.
    pub fn is_within(self, duration: Duration, start: Self) -> bool {
        (start..start.saturating_add(duration)).contains(&self)
    }

    /// Returns the number of whole days from `earlier` to `self`, or zero if `earlier` is after `self`.
    pub fn days_since(self, earlier: Self) -> u32 {
        (self.0.saturating_sub(earlier.0) / MILLIS_PER_DAY) as u32
    }

    /// Truncates the time to 00:00 UTC.
    #[must_use]
    pub fn start_of_day(self) -> Self {
        Self(self.0 - self.0 % MILLIS_PER_DAY)
    }
}

impl From<SystemTime> for UnixMillis {
    fn from(time: SystemTime) -> Self {
        Self(to_millis(time.duration_since(UNIX_EPOCH).unwrap_or_default()))
    }
}

impl From<UnixMillis> for SystemTime {
    fn from(time: UnixMillis) -> Self {
        UNIX_EPOCH + Duration::from_millis(time.0)
    }
}

fn to_seconds(duration: Duration) -> u32 {
    duration.as_secs().try_into().unwrap_or(u32::MAX)
}

fn to_millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
