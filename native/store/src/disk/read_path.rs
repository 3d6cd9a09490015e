//! Reads extents from a disk, verifies their checksums, and promotes them to the memory tier.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::fence;

use nearside_common::{Fault, FaultScope, ObjectId, Reservation, Timestamp, allocated_size};

use super::format::{self, CHUNK_BYTES, ENCODED_CHUNK_BYTES};
use super::health::{DiskState, READ_TIMEOUT};
use super::inner::{DiskInner, ExtentLocation, IndexedExtent};
use super::read_pool::ReadPoolError;
use crate::{Entry, Object, ReadOptions, ReadSink};

/// A read of up to this many chunks uses a buffer on the stack.
const STACK_BUFFER_CHUNKS: usize = 3;
/// A larger read is split into steps of this many chunks, so that each step stays in the CPU cache
/// during `pread`, verification and copying.
const HEAP_BUFFER_CHUNKS: usize = 63;

/// The unit of [`IndexedExtent::last_read_clock`].
const REUSE_CLOCK_UNIT_BYTES: u64 = 64 << 10;

impl DiskInner {
    /// Writes to `sink` the prefix of `range` that one extent contains, and returns its length. If
    /// `range` covers the whole extent, the extent may also be promoted to the memory tier.
    pub(super) fn read_range(
        &self,
        object: &Object,
        range: Range<u64>,
        options: ReadOptions,
        sink: &mut impl ReadSink,
        faults: &FaultScope,
    ) -> u64 {
        let memory_tier = self.context.memory_tier();
        let hit = self.index.find(object.id, range.start, |extent_range, extent| {
            let location = extent.location;
            (location.filled_at > options.expiry_cutoff).then(|| {
                let is_protected = self.is_segment_protected(location.segment_index);
                extent.frequency.record_hit(options.priority, location.filled_at, is_protected);
                let should_promote = extent_range.start == range.start
                    && extent_range.end <= range.end
                    && memory_tier.should_promote(
                        self.measure_reuse_distance(extent, extent_range.end - extent_range.start),
                    );
                (extent_range, location, should_promote)
            })
        });
        let Some((extent_range, location, should_promote)) = hit else { return 0 };
        if should_promote {
            if let Some(entry) = self.load_extent(object, &extent_range, location, faults) {
                sink.write_parts(extent_range.start, std::iter::once(entry.bytes()));
                memory_tier.insert_entry(Arc::new(entry));
                return extent_range.end - extent_range.start;
            }
            // The failed load may have removed the extent or suspended the disk.
            let is_indexed = self.index.find(object.id, range.start, |_, _| Some(())).is_some();
            if !(is_indexed && self.health().is_readable()) {
                return 0;
            }
        }
        let read_range = range.start..range.end.min(extent_range.end);
        self.copy_verified_bytes(object.id, &extent_range, location, read_range, sink, faults)
    }

    /// Appends to `entry` the following bytes that one extent contains, up to the object offset `end`,
    /// and returns their number. Also copies the extent's fill time to `entry`.
    pub(super) fn extend_entry(
        &self,
        entry: &mut Entry,
        end: u64,
        expiry_cutoff: Timestamp,
        faults: &FaultScope,
    ) -> u64 {
        let (object_id, start) = (entry.object.id, entry.range().end);
        let hit = self.index.find(object_id, start, |extent_range, extent| {
            extent.frequency.increment();
            (extent.location.filled_at > expiry_cutoff).then_some((extent_range, extent.location))
        });
        hit.map_or(0, |(extent_range, location)| {
            entry.filled_at = location.filled_at;
            let read_range = start..end.min(extent_range.end);
            self.copy_verified_bytes(object_id, &extent_range, location, read_range, &mut entry.bytes, faults)
        })
    }

    /// Reads a whole extent into a new entry. Returns `None` if memory is exhausted or the read fails.
    pub(super) fn load_extent(
        &self,
        object: &Object,
        extent_range: &Range<u64>,
        location: ExtentLocation,
        faults: &FaultScope,
    ) -> Option<Entry> {
        let mut entry = self.context.allocate_entry(object, extent_range, location.filled_at)?;
        self.copy_verified_bytes(
            object.id,
            extent_range,
            location,
            extent_range.clone(),
            &mut entry.bytes,
            faults,
        );
        (entry.range() == *extent_range).then_some(entry)
    }

    /// Records a read of the whole `extent`, and returns the number of bytes that were served since the
    /// previous such read, or `u64::MAX` if there was none.
    fn measure_reuse_distance(&self, extent: &IndexedExtent, extent_bytes: u64) -> u64 {
        let clock_bytes = self.context.memory_tier().advance_reuse_clock(extent_bytes);
        let clock = ((clock_bytes / REUSE_CLOCK_UNIT_BYTES) as u32).wrapping_add(1);
        match extent.last_read_clock.swap(clock, Relaxed) {
            0 => u64::MAX,
            previous_clock => u64::from(clock.wrapping_sub(previous_clock)) * REUSE_CLOCK_UNIT_BYTES,
        }
    }

    /// Reads `length` bytes at `position` on the read pool, and returns the result with the reservation
    /// of its buffer. Returns `None` if memory is exhausted, the pool is full, or the read times out.
    fn read_blocking(&self, length: usize, position: u64) -> Option<(io::Result<Vec<u8>>, Reservation)> {
        let reservation = self.context.budget().reserve_transient(allocated_size(length))?;
        let device = Arc::clone(&self.device);
        let read_device = move || {
            let mut bytes = vec![0; length];
            let result =
                device.read_at(&mut bytes, position).inspect(|byte_count| bytes.truncate(*byte_count));
            (result.map(|_| bytes), reservation)
        };
        let result = self.read_pool.execute(READ_TIMEOUT, read_device);
        if let Err(error) = &result {
            self.shed_read_count.fetch_add(1, Relaxed);
            if matches!(error, ReadPoolError::TimedOut) {
                self.health().suspend(DiskState::Hung);
            }
        }
        result.ok()
    }

    /// Writes to `sink` the longest prefix of `read_range` that can be read and verified, and returns its
    /// length. `read_range` must be within `extent_range`. An I/O error or a checksum mismatch removes
    /// the extent from the index.
    fn copy_verified_bytes(
        &self,
        object_id: ObjectId,
        extent_range: &Range<u64>,
        location: ExtentLocation,
        read_range: Range<u64>,
        sink: &mut impl ReadSink,
        faults: &FaultScope,
    ) -> u64 {
        // All `usize` offsets below are relative to the start of the extent.
        let start = (read_range.start - extent_range.start) as usize;
        let end = (read_range.end - extent_range.start) as usize;
        let chunk_indexes = start / CHUNK_BYTES..end.div_ceil(CHUNK_BYTES);
        let encoded_end = format::encoded_length((extent_range.end - extent_range.start) as usize)
            .min(chunk_indexes.end * ENCODED_CHUNK_BYTES);

        let mut stack_buffer = [MaybeUninit::uninit(); STACK_BUFFER_CHUNKS * ENCODED_CHUNK_BYTES];
        let heap_bytes = chunk_indexes.len().min(HEAP_BUFFER_CHUNKS) * ENCODED_CHUNK_BYTES;
        let heap_reservation = (chunk_indexes.len() > STACK_BUFFER_CHUNKS)
            .then(|| self.context.budget().reserve_transient(allocated_size(heap_bytes)))
            .flatten();
        let mut heap_buffer = heap_reservation.as_ref().map(|_| Box::new_uninit_slice(heap_bytes));
        let buffer = heap_buffer.as_deref_mut().unwrap_or(&mut stack_buffer);

        let mut copied_end = start;
        for first_chunk in chunk_indexes.step_by(buffer.len() / ENCODED_CHUNK_BYTES) {
            let (encoded_start, step_start) = (first_chunk * ENCODED_CHUNK_BYTES, first_chunk * CHUNK_BYTES);
            let length = buffer.len().min(encoded_end - encoded_start);
            let position =
                self.geometry.file_position(location.segment_index, location.position) + encoded_start as u64;
            let blocking_read;
            let result = match self.device.unmonitored().try_read_nonblocking(&mut buffer[..length], position)
            {
                Some(encoded) => Ok(encoded),
                None => {
                    blocking_read = self.read_blocking(length, position);
                    let Some((result, _reservation)) = &blocking_read else { break };
                    result.as_deref()
                }
            };
            fence(Acquire);
            if self.segment_generation(location.segment_index) != location.generation {
                break;
            }
            match result {
                Ok(encoded)
                    if encoded.len() == length
                        && format::verify_checksums(
                            object_id,
                            extent_range.start + step_start as u64,
                            encoded,
                        ) =>
                {
                    let parts = format::split_chunks(encoded).enumerate().map(|(index, chunk)| {
                        let chunk_start = step_start + index * CHUNK_BYTES;
                        &chunk[start.saturating_sub(chunk_start)..chunk.len().min(end - chunk_start)]
                    });
                    let step_end = end.min(step_start + parts.len() * CHUNK_BYTES);
                    sink.write_parts(extent_range.start + copied_end as u64, parts);
                    copied_end = step_end;
                    continue;
                }
                Ok(_) => {
                    let message =
                        format_args!("the {length} bytes at position {position} are truncated or corrupt");
                    self.record_fault_in(faults, Fault::Corruption, message);
                }
                Err(error) => {
                    let message =
                        format_args!("reading {length} bytes at position {position} failed: {error}");
                    self.record_fault_in(faults, Fault::DiskError, message);
                }
            }
            self.index.remove_if(object_id, extent_range.clone(), |extent| extent.location == location);
            break;
        }
        (copied_end - start) as u64
    }
}
