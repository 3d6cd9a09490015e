//! Accounting of native memory. Memory is reserved before it is allocated.

mod budget;
pub mod fractions;
mod reservation;

pub use budget::{BufferReservation, IndexReservation, MemoryBudget, MemoryReclaimer};
pub use reservation::{Reservation, ReservationPool};

/// Returns the number of bytes that the allocator uses for a request of `length` bytes. It has four
/// size classes between consecutive powers of two, at least 16 bytes apart.
pub fn allocated_size(length: usize) -> u64 {
    let size_class_step = (length.next_power_of_two() / 8).max(16);
    length.next_multiple_of(size_class_step) as u64
}
