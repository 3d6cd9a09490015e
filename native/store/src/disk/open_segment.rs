//! A segment that is being appended to, with the write buffers of its current batch.

use std::io;
use std::ops::Range;

use super::format::{self, CHUNK_BYTES, ENCODED_CHUNK_BYTES, ExtentRecord, TRAILER_BYTES};
use super::inner::DiskInner;
use super::segment::Segment;
use crate::{Entry, EntryMetadata, Object};

/// Data writes end at multiples of this size where possible, which avoids partial page writes.
const WRITE_ALIGNMENT_BYTES: usize = 256 << 10;

/// A batch is committed when its encoded records reach this size.
const COMMIT_THRESHOLD_BYTES: usize = 16 << 10;
/// An upper bound on the encoded size of a batch: the threshold, one more record, and the trailer.
pub(super) const MAX_BATCH_BYTES: usize = COMMIT_THRESHOLD_BYTES + EntryMetadata::MAX_NAME_BYTES + 256;

pub(super) struct OpenSegment {
    pub(super) segment: Segment,
    sequence: u64,
    /// The part of the segment that no committed batch uses.
    free_range: Range<usize>,
    /// The position in the segment at which `data_buffer` will be written.
    data_position: usize,
    data_buffer: Vec<u8>,
    /// The zero trailer that terminates the index, followed by the encoding of `uncommitted_records`.
    index_buffer: Vec<u8>,
    uncommitted_records: Vec<ExtentRecord>,
}

impl OpenSegment {
    /// An upper bound on the total size of the buffers.
    pub(super) const MAX_HEAP_BYTES: u64 = 400 << 10;

    pub(super) fn open(disk: &DiskInner, segment_index: u32, sequence: u64) -> io::Result<Self> {
        let segment_bytes = disk.geometry.segment_bytes;
        // The old index is invalidated first, so that after a crash it cannot refer to new data.
        let trailer_position =
            disk.geometry.file_position(segment_index, segment_bytes - TRAILER_BYTES as u32);
        disk.device.write_at(&[0; TRAILER_BYTES], trailer_position)?;
        Ok(Self {
            segment: Segment::new(segment_index),
            sequence,
            free_range: 0..segment_bytes as usize,
            data_position: 0,
            data_buffer: Vec::with_capacity(WRITE_ALIGNMENT_BYTES + ENCODED_CHUNK_BYTES),
            index_buffer: vec![0; TRAILER_BYTES],
            uncommitted_records: Vec::new(),
        })
    }

    /// Returns `length` if an extent of that length fits in the segment. Otherwise returns the size of
    /// the whole chunks that fit, which can be zero.
    pub(super) fn clamp_extent_length(&self, metadata: &EntryMetadata, length: usize) -> usize {
        let index_bytes = self.index_buffer.len() + ExtentRecord::max_encoded_bytes(metadata) + TRAILER_BYTES;
        let free_bytes = self.free_range.end.saturating_sub(self.data_end() + index_bytes);
        if format::encoded_length(length) <= free_bytes {
            length
        } else {
            free_bytes / ENCODED_CHUNK_BYTES * CHUNK_BYTES
        }
    }

    /// Appends `range` of `entry` to the batch as an extent of `object`. The extent must fit, and the
    /// caller must have called [`Segment::reserve_extents`] for it.
    pub(super) fn append_extent(
        &mut self,
        disk: &DiskInner,
        object: Object,
        entry: &Entry,
        range: Range<u64>,
    ) -> io::Result<()> {
        let position = self.data_end() as u32;
        let chunks = entry.slice(range.clone()).chunks(CHUNK_BYTES);
        for (chunk, offset) in chunks.zip(range.clone().step_by(CHUNK_BYTES)) {
            format::append_chunk(&mut self.data_buffer, object.id, offset, chunk);
            let bytes_to_boundary = WRITE_ALIGNMENT_BYTES - self.data_position % WRITE_ALIGNMENT_BYTES;
            if self.data_buffer.len() >= bytes_to_boundary {
                self.write_data(disk, bytes_to_boundary)?;
            }
        }
        let record = ExtentRecord { object, range, position, filled_at: entry.filled_at };
        record.encode(self.uncommitted_records.last(), &mut self.index_buffer);
        self.uncommitted_records.push(record);
        if self.index_buffer.len() >= COMMIT_THRESHOLD_BYTES { self.commit_batch(disk) } else { Ok(()) }
    }

    /// Writes the data of the batch, then its index, and then makes its extents visible to reads.
    pub(super) fn commit_batch(&mut self, disk: &DiskInner) -> io::Result<()> {
        if self.uncommitted_records.is_empty() {
            return Ok(());
        }
        self.write_data(disk, self.data_buffer.len())?;
        format::append_trailer(&mut self.index_buffer, TRAILER_BYTES, self.sequence);
        let index_start = self.free_range.end - self.index_buffer.len();
        let index_position = disk.geometry.file_position(self.segment.index, index_start as u32);
        disk.device.write_at(&self.index_buffer, index_position)?;
        self.index_buffer.truncate(TRAILER_BYTES);

        // The zero trailer is part of the free range, because the next batch overwrites it.
        let free_range = self.data_position..index_start + TRAILER_BYTES;
        self.segment.add_used_bytes(disk, (self.free_range.len() - free_range.len()) as u64);
        self.free_range = free_range;
        for record in self.uncommitted_records.drain(..) {
            // A relocated extent replaces its previous copy.
            disk.index.remove_if(record.object.id, record.range.clone(), |_| true);
            self.segment.publish_extent(disk, record);
        }
        Ok(())
    }

    fn data_end(&self) -> usize {
        self.data_position + self.data_buffer.len()
    }

    /// Writes and removes the first `length` bytes of `data_buffer`.
    fn write_data(&mut self, disk: &DiskInner, length: usize) -> io::Result<()> {
        let position = disk.geometry.file_position(self.segment.index, self.data_position as u32);
        disk.device.write_at(&self.data_buffer[..length], position)?;
        self.data_buffer.drain(..length);
        self.data_position += length;
        Ok(())
    }
}
