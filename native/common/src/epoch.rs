//! The version number that invalidates cached data.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Timestamp;

/// The version of a table or a partition: the Unix time of its latest drop or invalidation in
/// microseconds, or zero if there has been none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Epoch(pub u64);

impl Epoch {
    /// Returns the epoch for `now`, or `self + 1` if the clock has not advanced past `self`.
    #[must_use]
    pub fn advance(self, now: SystemTime) -> Self {
        let now_micros = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
        Self(now_micros.max(self.0.saturating_add(1)))
    }

    pub fn start_time(self) -> Timestamp {
        (UNIX_EPOCH + Duration::from_micros(self.0)).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn epoch_advances_when_the_clock_moves_backwards() {
        let epoch = Epoch(0).advance(UNIX_EPOCH + Duration::from_secs(5));
        assert_eq!((epoch, epoch.start_time()), (Epoch(5_000_000), Timestamp(5)));
        assert_eq!(epoch.advance(UNIX_EPOCH), Epoch(5_000_001));
    }
}
