//! A bounded counter whose increments are RAII guards.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Tracks the total size of its live [`Reservation`]s. Clones share the total.
#[derive(Clone, Debug, Default)]
pub struct ReservationPool(Arc<AtomicU64>);

impl ReservationPool {
    pub fn used_bytes(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// Reserves `bytes`, or returns `None` if the total would exceed `limit`.
    pub fn reserve(&self, bytes: u64, limit: u64) -> Option<Reservation> {
        let add_within_limit = |used_bytes: u64| used_bytes.checked_add(bytes).filter(|sum| *sum <= limit);
        self.0.try_update(Relaxed, Relaxed, add_within_limit).ok()?;
        Some(Reservation { pool: self.clone(), bytes })
    }
}

/// Bytes reserved from a [`ReservationPool`]. Dropping the reservation releases them.
#[derive(Debug)]
#[must_use]
pub struct Reservation {
    pool: ReservationPool,
    bytes: u64,
}

impl Reservation {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Moves the bytes of `other`, which must belong to the same pool, into this reservation.
    pub(super) fn merge(&mut self, mut other: Self) {
        debug_assert!(Arc::ptr_eq(&self.pool.0, &other.pool.0), "reservations belong to different pools");
        self.bytes += std::mem::take(&mut other.bytes);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pool.0.fetch_sub(self.bytes, Relaxed);
    }
}
