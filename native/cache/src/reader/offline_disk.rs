//! Decides when to refill ranges that are cached only on a disk that is out of service.
//!
//! Refilling all such ranges at once would make a scan slower than without a cache, and the disk may soon
//! return to service.

use std::time::Duration;

/// No range is refilled until the disk has been out of service for this long.
const REFILL_DELAY: Duration = Duration::from_mins(10);

/// After the delay, each scan refills one in this many of the disk's ranges that it reads.
const RANGES_PER_REFILL: u128 = 16;

/// Returns whether to refill a range after an `outage` of its disk. `random_value` must be uniformly
/// distributed.
pub(super) fn should_refill(outage: Duration, random_value: u128) -> bool {
    outage >= REFILL_DELAY && random_value.is_multiple_of(RANGES_PER_REFILL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_outage_refills_no_range_and_long_outage_refills_one_in_sixteen() {
        let count_refills =
            |minutes| (0..160).filter(|value| should_refill(Duration::from_mins(minutes), *value)).count();
        assert_eq!([0, 9, 10, 9000].map(count_refills), [0, 0, 10, 10]);
    }
}
