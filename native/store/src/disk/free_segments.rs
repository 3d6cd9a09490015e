//! The segments that are not in use.

use std::collections::VecDeque;

use nearside_common::Fault;

use super::inner::DiskInner;

/// A list of segment indexes. The contents of a segment are discarded before its reuse, so that
/// evicted and purged bytes do not remain on the disk.
#[derive(Default)]
pub(super) struct FreeSegmentList {
    discarded: VecDeque<u32>,
    pending_discard: VecDeque<u32>,
}

impl FreeSegmentList {
    pub(super) fn len(&self) -> usize {
        self.discarded.len() + self.pending_discard.len()
    }

    /// Adds segments, and calls [`Self::discard_pending`].
    pub(super) fn add_and_discard(
        &mut self,
        disk: &DiskInner,
        segment_indexes: impl IntoIterator<Item = u32>,
    ) {
        self.add_pending(segment_indexes);
        self.discard_pending(disk);
    }

    /// Adds segments without performing I/O. The next [`Self::discard_pending`] discards their contents.
    pub(super) fn add_pending(&mut self, segment_indexes: impl IntoIterator<Item = u32>) {
        self.pending_discard.extend(segment_indexes);
    }

    /// Discards the contents of the pending segments. It stops at the first error, and the next call
    /// retries that segment.
    pub(super) fn discard_pending(&mut self, disk: &DiskInner) {
        while let Some(&segment_index) = self.pending_discard.front() {
            if let Err(error) = disk.device.discard(disk.geometry.segment_range(segment_index)) {
                let message = format_args!("discarding segment {segment_index} failed: {error}");
                return disk.record_fault(Fault::DiskError, message);
            }
            self.discarded.extend(self.pending_discard.pop_front());
        }
    }

    /// Removes and returns a segment whose contents have been discarded.
    pub(super) fn take_segment(&mut self, disk: &DiskInner) -> Option<u32> {
        self.discard_pending(disk);
        self.discarded.pop_front()
    }

    /// Returns any free segment without removing it. A probe can overwrite that segment.
    pub(super) fn peek_segment(&self) -> Option<u32> {
        self.discarded.front().or(self.pending_discard.front()).copied()
    }
}
