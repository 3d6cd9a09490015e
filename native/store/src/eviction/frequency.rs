//! The S3-FIFO frequency counter.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use nearside_common::{EvictionPriority, Timestamp};

/// The number of times that eviction reinserts an item, from 0 to [`Self::MAX`]. Updates may race. A
/// lost update changes that number by one.
#[derive(Debug, Default)]
pub(crate) struct Frequency(AtomicU8);

impl Frequency {
    pub(super) const MAX: u8 = 3;

    /// Applies a hit with `priority` to an item that was filled at `filled_at`, and returns whether the
    /// counter increased. `is_protected` is true if the item is in the protected queue.
    pub(crate) fn record_hit(
        &self,
        priority: EvictionPriority,
        filled_at: Timestamp,
        is_protected: bool,
    ) -> bool {
        match priority {
            EvictionPriority::High | EvictionPriority::Highest => self.saturate(),
            EvictionPriority::Low(fill_cutoff) if filled_at > fill_cutoff && !is_protected => false,
            _ => self.increment(),
        }
    }

    /// Increments the counter up to [`Self::MAX`], and returns whether it increased.
    pub(crate) fn increment(&self) -> bool {
        let count = self.0.load(Relaxed);
        // A saturated counter is not written, so readers of a hot item share its cache line.
        if count < Self::MAX {
            self.0.store(count + 1, Relaxed);
        }
        count < Self::MAX
    }

    /// Sets the counter to [`Self::MAX`], and returns whether it increased.
    pub(crate) fn saturate(&self) -> bool {
        let has_increased = self.increment();
        while self.increment() {}
        has_increased
    }

    /// Decrements the counter and returns true, or returns false if the counter is zero.
    pub(crate) fn try_decrement(&self) -> bool {
        self.0.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }

    pub(crate) fn reset(&self) {
        self.0.store(0, Relaxed);
    }

    pub(crate) fn is_saturated(&self) -> bool {
        self.0.load(Relaxed) >= Self::MAX
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.0.load(Relaxed) == 0
    }
}
