//! Rebuilds a disk's in-memory index from the indexes of its segments. Recovery reads no data, which
//! every read verifies instead.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use nearside_common::Fault;

use super::format::{ENCODED_CHUNK_BYTES, ExtentRecord};
use super::index_reader::{IndexError, IndexReader};
use super::inner::DiskInner;
use super::segment::Segment;

/// A full segment has at most this many unused bytes between its data and its index.
const MAX_FULL_SEGMENT_GAP_BYTES: u64 = 2 * ENCODED_CHUNK_BYTES as u64;

#[derive(Default)]
pub(super) struct RecoveryResult {
    /// The segments that are in use, oldest first.
    pub(super) segments: Vec<Segment>,
    pub(super) free_segment_indexes: Vec<u32>,
    /// The file ranges within `segments` that no index covers. After a crash they can contain data.
    pub(super) unindexed_ranges: Vec<Range<u64>>,
    pub(super) last_sequence: u64,
}

/// Loads the segments from newest to oldest, and makes each readable immediately. In this order the
/// newest of overlapping extents wins, and the oldest data is dropped if the index exceeds its memory.
pub(super) fn recover_segments(disk: &DiskInner) -> RecoveryResult {
    let geometry = disk.geometry;
    let mut reader = IndexReader::new(geometry, |buffer, position| {
        disk.health().run_with_watchdog(|| disk.device.read_at(buffer, position))
    });
    let mut result = RecoveryResult::default();
    let mut written_segments = Vec::new();
    for segment_index in 0..geometry.segment_count {
        match reader
            .read_sequence(segment_index)
            .inspect_err(|error| record_index_error(disk, segment_index, error))
        {
            Ok(Some(sequence)) => written_segments.push((sequence, segment_index)),
            _ => result.free_segment_indexes.push(segment_index),
        }
    }
    written_segments.sort_unstable_by_key(|sequence_and_index| Reverse(*sequence_and_index));
    for (sequence, segment_index) in written_segments {
        let mut segment = Segment::new(segment_index);
        let (mut records, mut index_start) = (Vec::new(), 0);
        let load_batch = |mut batch: Vec<ExtentRecord>, batch_start| {
            if reserve_batch(disk, &mut segment, &mut batch).is_none() {
                let message = "dropped older data during recovery, because the index does not fit in memory. \
                               Increase nearside.memory-size.";
                disk.record_fault(Fault::DroppedFill, message);
                return false;
            }
            records.append(&mut batch);
            index_start = batch_start as u64;
            true
        };
        if let Err(error) = reader.read_batches(segment_index, sequence, load_batch) {
            record_index_error(disk, segment_index, &error);
        }
        let Some(data_end) = records.last().map(ExtentRecord::end_position) else {
            result.free_segment_indexes.push(segment.retire(disk));
            continue;
        };
        segment.add_used_bytes(disk, data_end + u64::from(geometry.segment_bytes) - index_start);
        if data_end + MAX_FULL_SEGMENT_GAP_BYTES < index_start {
            let segment_start = geometry.file_position(segment_index, 0);
            result.unindexed_ranges.push(segment_start + data_end..segment_start + index_start);
        }
        records.into_iter().rev().for_each(|record| segment.publish_extent(disk, record));
        result.last_sequence = result.last_sequence.max(sequence);
        result.segments.push(segment);
    }
    result.segments.reverse();
    result
}

fn record_index_error(disk: &DiskInner, segment_index: u32, error: &IndexError) {
    let fault = if matches!(error, IndexError::Corrupt) { Fault::Corruption } else { Fault::DiskError };
    disk.record_fault(fault, error.format_message(segment_index));
}

/// Reserves index memory for `batch`, and replaces each record's metadata with the interned value.
fn reserve_batch(disk: &DiskInner, segment: &mut Segment, batch: &mut [ExtentRecord]) -> Option<()> {
    for records in
        batch.chunk_by_mut(|left, right| Arc::ptr_eq(&left.object.metadata, &right.object.metadata))
    {
        let min_filled_at = records.iter().map(|record| record.filled_at).min()?;
        let data_bytes = records.iter().map(ExtentRecord::length).sum();
        let metadata = segment.reserve_extents(
            disk,
            &records[0].object.metadata,
            records.len(),
            data_bytes,
            min_filled_at,
        )?;
        records.iter_mut().for_each(|record| record.object.metadata = Arc::clone(&metadata));
    }
    Some(())
}
