//! The single budget from which all native memory of a node is reserved.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{OnceLock, Weak};

use super::fractions::{self, MemoryFraction};
use super::{Reservation, ReservationPool};

const MIN_TRIM_INTERVAL_BYTES: u64 = 1 << 20;

/// Holds reservations that can be released on demand, such as those of cache entries.
pub trait MemoryReclaimer: Send + Sync {
    /// Evicts one item and returns true. If all evictable items together are smaller than
    /// `shortfall_bytes`, or if there are none, evicts nothing and returns false.
    ///
    /// An eviction need not release memory immediately, because a reader may still hold the item.
    fn evict_one(&self, shortfall_bytes: u64) -> bool;
}

/// A hard limit on native memory. When a reservation does not fit, the budget asks its
/// [`MemoryReclaimer`] to evict.
pub struct MemoryBudget {
    limit: AtomicU64,
    total: ReservationPool,
    /// The subset of `total` that the disk indexes hold.
    disk_indexes: ReservationPool,
    /// The subset of `total` that scan buffers hold.
    buffers: ReservationPool,
    /// The reference is weak, because the reclaimer reserves from this budget and so owns it.
    reclaimer: OnceLock<Weak<dyn MemoryReclaimer>>,
    allocator_trim_hook: OnceLock<fn(&Self)>,
    reserved_bytes_since_trim: AtomicU64,
}

/// Memory reserved for a disk index, in both the index pool and the total.
#[derive(Debug)]
pub struct IndexReservation([Reservation; 2]);

impl IndexReservation {
    /// Moves the bytes of `other`, which must belong to the same budget, into this reservation.
    pub fn merge(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(target, source)| target.merge(source));
    }
}

/// Memory reserved for a scan buffer, in both the buffer pool and the total.
#[derive(Debug)]
pub struct BufferReservation {
    _reservations: [Reservation; 2],
}

impl MemoryBudget {
    /// The minimum value of `nearside.memory-size`.
    pub const MIN_BYTES: u64 = 8 << 20;

    /// Creates a budget of `limit` bytes with no reclaimer.
    pub fn new(limit: u64) -> Self {
        Self {
            limit: AtomicU64::new(limit),
            total: ReservationPool::default(),
            disk_indexes: ReservationPool::default(),
            buffers: ReservationPool::default(),
            reclaimer: OnceLock::new(),
            allocator_trim_hook: OnceLock::new(),
            reserved_bytes_since_trim: AtomicU64::new(0),
        }
    }

    /// Returns the limit in bytes.
    pub fn limit(&self) -> u64 {
        self.limit.load(Relaxed)
    }

    /// Returns `fraction` of the limit, in bytes.
    #[inline]
    pub fn limit_for(&self, fraction: MemoryFraction) -> u64 {
        fraction.of(self.limit())
    }

    /// Sets the limit, and evicts until usage is within `limit` or nothing is left to evict.
    pub fn set_limit(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
        while self.used_bytes() > limit && self.evict_one(0) {}
    }

    pub fn used_bytes(&self) -> u64 {
        self.total.used_bytes()
    }

    /// Registers the reclaimer that evicts when a reservation does not fit.
    ///
    /// # Panics
    ///
    /// Panics if a reclaimer is already registered.
    pub fn set_reclaimer(&self, reclaimer: Weak<dyn MemoryReclaimer>) {
        assert!(self.reclaimer.set(reclaimer).is_ok(), "the memory budget already has a reclaimer");
    }

    /// Registers `hook`, which returns the allocator's freed pages to the operating system. Only the
    /// first call has an effect.
    ///
    /// The allocator retains freed pages for some time, and the budget cannot count them. `hook` runs
    /// between a reservation and its allocation, once per [`fractions::ALLOCATOR_TRIM_INTERVAL`].
    pub fn set_allocator_trim_hook(&self, hook: fn(&Self)) {
        self.allocator_trim_hook.get_or_init(|| hook);
    }

    /// Reserves `bytes`, evicting as needed. Returns `None` if eviction cannot release enough memory.
    pub fn reserve(&self, bytes: u64) -> Option<Reservation> {
        self.reserve_transient(bytes).inspect(|_| self.trim_allocator_if_due(bytes))
    }

    /// Like [`Self::reserve`], for a short-lived buffer whose pages the allocator reuses. The bytes do
    /// not count towards the allocator trim interval.
    pub fn reserve_transient(&self, bytes: u64) -> Option<Reservation> {
        loop {
            if let Some(reservation) = self.total.reserve(bytes, self.limit()) {
                return Some(reservation);
            }
            let shortfall_bytes = self.used_bytes().saturating_add(bytes).saturating_sub(self.limit());
            if !self.evict_one(shortfall_bytes) {
                // Other threads may have released memory since the previous attempt.
                return self.total.reserve(bytes, self.limit());
            }
        }
    }

    /// Like [`Self::reserve`], but fails without evicting if all disk indexes together would exceed
    /// [`fractions::DISK_INDEXES`].
    pub fn reserve_index(&self, bytes: u64) -> Option<IndexReservation> {
        let index_reservation = self.disk_indexes.reserve(bytes, self.limit_for(fractions::DISK_INDEXES))?;
        Some(IndexReservation([index_reservation, self.reserve(bytes)?]))
    }

    /// Like [`Self::reserve`], but fails without evicting if all buffers together would exceed
    /// `max_buffer_bytes`.
    pub fn reserve_buffer(&self, bytes: u64, max_buffer_bytes: u64) -> Option<BufferReservation> {
        let buffer_reservation = self.buffers.reserve(bytes, max_buffer_bytes)?;
        Some(BufferReservation { _reservations: [buffer_reservation, self.reserve(bytes)?] })
    }

    fn evict_one(&self, shortfall_bytes: u64) -> bool {
        let reclaimer = self.reclaimer.get().and_then(Weak::upgrade);
        reclaimer.is_some_and(|reclaimer| reclaimer.evict_one(shortfall_bytes))
    }

    fn trim_allocator_if_due(&self, reserved_bytes: u64) {
        let interval_bytes = self.limit_for(fractions::ALLOCATOR_TRIM_INTERVAL).max(MIN_TRIM_INTERVAL_BYTES);
        if self.reserved_bytes_since_trim.fetch_add(reserved_bytes, Relaxed) + reserved_bytes
            >= interval_bytes
        {
            self.reserved_bytes_since_trim.store(0, Relaxed);
            self.allocator_trim_hook.get().inspect(|hook| hook(self));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use parking_lot::Mutex;

    use super::*;

    struct FakeReclaimer(Mutex<Vec<Reservation>>);

    impl MemoryReclaimer for FakeReclaimer {
        fn evict_one(&self, shortfall_bytes: u64) -> bool {
            let mut items = self.0.lock();
            items.iter().map(Reservation::bytes).sum::<u64>() >= shortfall_bytes && items.pop().is_some()
        }
    }

    /// Returns a budget of 100 bytes whose reclaimer holds eight items of 10 bytes.
    fn create_budget() -> (MemoryBudget, Arc<dyn MemoryReclaimer>) {
        let budget = MemoryBudget::new(100);
        let items = (0..8).map(|_| budget.reserve(10).unwrap()).collect();
        let reclaimer: Arc<dyn MemoryReclaimer> = Arc::new(FakeReclaimer(Mutex::new(items)));
        budget.set_reclaimer(Arc::downgrade(&reclaimer));
        (budget, reclaimer)
    }

    #[test]
    fn budget_without_a_reclaimer_rejects_reservations_over_the_limit() {
        let budget = MemoryBudget::new(100);
        let reservation = budget.reserve(60).unwrap();
        assert!(budget.reserve(41).is_none());
        drop(reservation);
        assert!(budget.reserve(100).is_some());
    }

    #[test]
    fn reservation_evicts_only_its_shortfall() {
        let (budget, _reclaimer) = create_budget();
        drop(budget.reserve(35).unwrap());
        assert_eq!(budget.used_bytes(), 60);
    }

    #[test]
    fn reservation_over_the_limit_evicts_nothing() {
        let (budget, _reclaimer) = create_budget();
        assert!(budget.reserve(101).is_none() && budget.reserve(u64::MAX).is_none());
        assert_eq!(budget.used_bytes(), 80);
    }

    #[test]
    fn reservation_over_its_pool_limit_evicts_nothing() {
        let (budget, _reclaimer) = create_budget();
        assert!(budget.reserve_index(51).is_none() && budget.reserve_buffer(31, 30).is_none());
        assert_eq!(budget.used_bytes(), 80);
    }

    #[test]
    fn merged_index_reservation_releases_both_pools() {
        let budget = MemoryBudget::new(100);
        let mut reservation = budget.reserve_index(20).unwrap();
        reservation.merge(budget.reserve_index(30).unwrap());
        assert!(budget.reserve_index(1).is_none());
        drop(reservation);
        assert_eq!(budget.used_bytes(), 0);
        assert!(budget.reserve_index(50).is_some());
    }
}
