//! Working memory that is reserved from the node's memory budget before it is allocated.

use std::ops::{Deref, DerefMut};

use nearside_common::{BufferReservation, MemoryBudget, allocated_size, memory_fractions};

/// A buffer doubles its capacity below this size, and grows by a quarter above it.
const MAX_DOUBLED_BYTES: usize = 1 << 20;

/// [`Buffer::release_if_oversized`] frees a buffer whose capacity exceeds this size.
const MAX_RETAINED_BYTES: usize = 2 << 20;

/// The memory budget could not provide a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Cannot reserve {requested_bytes} bytes for a scan buffer. Increase nearside.memory-size.")]
pub struct OutOfMemory {
    pub(crate) requested_bytes: usize,
}

/// A memory budget, with a limit on the total size of all buffers.
#[derive(Clone, Copy)]
pub struct BufferBudget<'a> {
    memory: &'a MemoryBudget,
    max_buffer_bytes: u64,
}

impl<'a> BufferBudget<'a> {
    /// Returns the budget for encoding. Its limit prevents fills from evicting every cache entry.
    #[inline]
    pub fn for_filling(memory: &'a MemoryBudget) -> Self {
        Self { memory, max_buffer_bytes: memory.limit_for(memory_fractions::FILL_BUFFERS) }
    }

    /// Returns the budget for filtering and decoding. Its limit is higher than the limit for
    /// encoding, so that fills cannot starve a scan that is served from the cache.
    #[inline]
    pub fn for_serving(memory: &'a MemoryBudget) -> Self {
        Self { memory, max_buffer_bytes: memory.limit_for(memory_fractions::SERVING_BUFFERS) }
    }

    /// Reserves the memory for one allocation of `size_bytes`.
    pub fn reserve(self, size_bytes: usize) -> Result<BufferReservation, OutOfMemory> {
        (size_bytes as u64 <= self.max_buffer_bytes)
            .then(|| self.memory.reserve_buffer(allocated_size(size_bytes), self.max_buffer_bytes))
            .flatten()
            .ok_or(OutOfMemory { requested_bytes: size_bytes })
    }
}

/// A `Vec` whose capacity is reserved from a [`BufferBudget`]. Call [`Self::reserve_additional`]
/// before adding values.
pub struct Buffer<T> {
    values: Vec<T>,
    reservation: Option<BufferReservation>,
}

impl<T> Buffer<T> {
    /// Ensures capacity for `additional_count` more values.
    #[inline]
    pub fn reserve_additional(
        &mut self,
        additional_count: usize,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        if self.values.capacity() - self.values.len() >= additional_count {
            return Ok(());
        }
        self.grow_capacity(self.values.len().saturating_add(additional_count), budget)
    }

    /// Removes all values and ensures capacity for `value_count` values.
    pub(crate) fn clear_and_reserve(
        &mut self,
        value_count: usize,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        self.values.clear();
        if self.values.capacity() < value_count {
            *self = Self::default();
        }
        self.reserve_additional(value_count, budget)
    }

    /// Frees the buffer if its capacity exceeds [`MAX_RETAINED_BYTES`], as it can after one large value.
    pub(crate) fn release_if_oversized(&mut self) {
        if self.values.capacity() * size_of::<T>() > MAX_RETAINED_BYTES {
            *self = Self::default();
        }
    }

    #[cold]
    fn grow_capacity(&mut self, min_capacity: usize, budget: BufferBudget<'_>) -> Result<(), OutOfMemory> {
        let old_capacity = self.values.capacity();
        let increment =
            if old_capacity * size_of::<T>() < MAX_DOUBLED_BYTES { old_capacity } else { old_capacity / 4 };
        let capacity = min_capacity.max(old_capacity + increment);
        let requested_bytes = capacity.saturating_mul(size_of::<T>());
        // The old allocation stays reserved until its values have been moved.
        let reservation = budget.reserve(requested_bytes)?;
        self.values
            .try_reserve_exact(capacity - self.values.len())
            .map_err(|_| OutOfMemory { requested_bytes })?;
        self.reservation = Some(reservation);
        Ok(())
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { values: Vec::new(), reservation: None }
    }
}

impl<T> Deref for Buffer<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.values
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.values
    }
}

impl<T> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        &self.values
    }
}
