//! The interface to all tiers. Reads try memory and then the disks, and fills go to both.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use nearside_common::{
    EvictionPriority, Fault, FaultScope, MemoryBudget, ObjectId, Timestamp, memory_fractions,
};
use smallvec::SmallVec;

use crate::disk::{DiskCandidate, DiskSelector};
use crate::eviction::Queue;
use crate::extent_map::Ranges;
use crate::sync::Mutex;
use crate::{Disk, Entry, EntryMetadata, Object, ReadOptions, ReadSink, ServedBytes, StoreContext};

/// Smaller memory hits do not advance the reuse clock, which avoids contention on its cache line.
const MIN_REUSE_CLOCK_BYTES: u64 = 256 << 10;

/// The bounds on the size of one disk's fill queue.
const MIN_FILL_QUEUE_BYTES: u64 = 3 << 20;
const MAX_FILL_QUEUE_BYTES: u64 = 256 << 20;

/// A view of the node's memory tier and a subset of its disks. Several stores can share both.
///
/// Methods with an `expiry_cutoff` parameter ignore entries that were filled at or before that time.
pub struct Store {
    context: Arc<StoreContext>,
    disks: Vec<Arc<Disk>>,
    disk_selector: Mutex<DiskSelector>,
    faults: FaultScope,
}

impl Store {
    pub fn new(context: Arc<StoreContext>, disks: Vec<Arc<Disk>>) -> Self {
        Self {
            faults: context.faults().create_scope(),
            context,
            disk_selector: Mutex::new(DiskSelector::new(disks.len())),
            disks,
        }
    }

    pub fn context(&self) -> &StoreContext {
        &self.context
    }

    #[inline]
    pub fn budget(&self) -> &MemoryBudget {
        self.context.budget()
    }

    /// Returns the fault scope of the reads and fills of this store.
    pub fn faults(&self) -> &FaultScope {
        &self.faults
    }

    pub fn disks(&self) -> &[Arc<Disk>] {
        &self.disks
    }

    /// Writes to `sink` the longest prefix of `range` that is cached and passes its checksums. `sink`
    /// is called on the caller's thread.
    pub fn read_range(
        &self,
        object: &Object,
        range: Range<u64>,
        options: impl Into<ReadOptions>,
        sink: &mut impl ReadSink,
    ) -> ServedBytes {
        let (options, memory_tier) = (options.into(), self.context.memory_tier());
        let mut served = ServedBytes::default();
        let mut offset = range.start;
        while offset < range.end {
            if let Some(entry) = memory_tier.find_entry(object.id, offset, options.expiry_cutoff) {
                self.record_memory_hit(&entry, options.priority);
                let end = range.end.min(entry.range().end);
                sink.write_parts(offset, std::iter::once(entry.slice(offset..end)));
                served.memory_bytes += end - offset;
                served.is_memory_only |= entry.is_memory_only;
            } else {
                let mut disk_reads = self
                    .readable_disks()
                    .map(|disk| disk.read_range(object, offset..range.end, options, sink, &self.faults));
                let Some(byte_count) = disk_reads.find(|byte_count| *byte_count > 0) else { break };
                served.disk_bytes += byte_count;
            }
            offset = range.start + served.total_bytes();
        }
        if served.memory_bytes >= MIN_REUSE_CLOCK_BYTES {
            memory_tier.advance_reuse_clock(served.memory_bytes);
        }
        served
    }

    /// Returns an entry for exactly `range`, from memory or else from one disk. The entry stays
    /// readable, and its memory stays reserved, until the caller drops it.
    pub fn load_entry(
        &self,
        object: &Object,
        range: Range<u64>,
        expiry_cutoff: Timestamp,
    ) -> Option<Arc<Entry>> {
        let memory_tier = self.context.memory_tier();
        if let Some(entry) = memory_tier.find_entry(object.id, range.start, expiry_cutoff)
            && entry.range() == range
        {
            self.record_memory_hit(&entry, EvictionPriority::Normal);
            return Some(entry);
        }
        let disk = self
            .readable_disks()
            .find(|disk| disk.find_gaps(object.id, range.clone(), expiry_cutoff).is_empty())?;
        let mut entry = self.context.allocate_entry(object, &range, expiry_cutoff)?;
        while entry.range() != range {
            if disk.extend_entry(&mut entry, range.end, expiry_cutoff, &self.faults) == 0 {
                return None;
            }
        }
        let entry = Arc::new(entry);
        // In the protected queue, a cyclic scan that exceeds the memory tier would evict all other entries.
        memory_tier.insert_entry_into(Arc::clone(&entry), Queue::Probation);
        Some(entry)
    }

    /// Resets the frequency of the entries that overlap `range` in all tiers, so that eviction does
    /// not reinsert them.
    pub fn demote_range(&self, object_id: ObjectId, range: Range<u64>) {
        self.context.memory_tier().reset_frequencies(object_id, range.clone());
        self.disks.iter().for_each(|disk| disk.reset_frequencies(object_id, range.clone()));
    }

    /// Removes the entries that overlap `range` from all indexes. The removal is not persisted:
    /// recovery after a restart restores the newest entry that it finds on a disk.
    pub fn remove_range(&self, object_id: ObjectId, range: Range<u64>) {
        self.context.memory_tier().remove_range(object_id, range.clone());
        self.disks.iter().for_each(|disk| disk.remove_range(object_id, range.clone()));
    }

    /// If a disk that does not serve reads has any part of `range`, returns the duration of its outage.
    pub fn find_offline_disk_outage(
        &self,
        object_id: ObjectId,
        range: Range<u64>,
        expiry_cutoff: Timestamp,
    ) -> Option<Duration> {
        let mut offline_disks = self.disks.iter().filter(|disk| !disk.is_readable());
        let count_missing_bytes = |disk: &Disk| -> u64 {
            disk.find_gaps(object_id, range.clone(), expiry_cutoff)
                .iter()
                .map(|gap| gap.end - gap.start)
                .sum()
        };
        offline_disks
            .find(|disk| count_missing_bytes(disk) < range.end - range.start)
            .map(|disk| disk.outage_duration())
    }

    /// Returns the subranges of `range` that no tier has, in ascending order and split so that each
    /// fits in one entry. Expired entries are removed, so that new entries can replace them.
    pub fn find_gaps(&self, object_id: ObjectId, range: Range<u64>, expiry_cutoff: Timestamp) -> Ranges {
        let memory_gaps = self.context.memory_tier().find_gaps(object_id, range, expiry_cutoff);
        self.readable_disks().fold(memory_gaps, |gaps, disk| {
            gaps.into_iter().flat_map(|gap| disk.find_gaps(object_id, gap, expiry_cutoff)).collect()
        })
    }

    /// Creates an entry for `gap`, which is a result of [`Self::find_gaps`]. Reads do not see the entry
    /// until it is published. Records a fault and returns `None` if the entry cannot be stored.
    ///
    /// `fill` must append the bytes of `gap` to its argument, an empty vector with enough capacity.
    pub fn stage_entry(
        &self,
        object: &Object,
        gap: Range<u64>,
        now: Timestamp,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Option<Entry> {
        let name_bytes = object.metadata.name_bytes();
        if name_bytes > EntryMetadata::MAX_NAME_BYTES {
            let message = format_args!(
                "Dropped a fill: the table and partition names have {name_bytes} bytes, and the limit \
                 is {} bytes",
                EntryMetadata::MAX_NAME_BYTES
            );
            self.faults.record_fault(Fault::DroppedFill, message);
            return None;
        }
        let Some(mut entry) = self.context.allocate_entry(object, &gap, now) else {
            let message = format_args!(
                "Dropped a fill: cannot reserve {} bytes with {} of {} bytes in use. \
                 Increase nearside.memory-size.",
                gap.end - gap.start,
                self.budget().used_bytes(),
                self.budget().limit()
            );
            self.faults.record_fault(Fault::DroppedFill, message);
            return None;
        };
        fill(&mut entry.bytes);
        assert_eq!(entry.range(), gap, "`fill` must append exactly the bytes of `gap`");
        Some(entry)
    }

    /// Inserts `entry` into the memory tier, and queues it for one disk. If that disk's queue is full,
    /// the call blocks only while the disk has wait credit, and then drops the disk write.
    pub fn publish_entry(&self, entry: Entry) {
        let entry = Arc::new(entry);
        self.context.memory_tier().insert_entry(Arc::clone(&entry));
        let candidates: SmallVec<_, 16> = (self.disks.iter().enumerate())
            .filter(|(_, disk)| disk.is_writable())
            .map(|(index, disk)| DiskCandidate {
                index,
                capacity_bytes: disk.capacity_bytes(),
                free_bytes: disk.free_bytes(),
            })
            .collect();
        let disk_index = self.disk_selector.lock().select_disk(&candidates, entry.bytes.len() as u64);
        match disk_index {
            Some(index) => self.disks[index].enqueue_fill(entry, self.fill_queue_limit(), &self.faults),
            None if self.disks.is_empty() => {}
            None => {
                self.faults.record_fault(Fault::DroppedFill, "Dropped a fill: no cache directory is healthy");
            }
        }
    }

    /// Inserts `entry` into the memory tier, and marks it as data that must never be written to disk.
    pub fn publish_entry_in_memory(&self, entry: Entry) {
        self.context.memory_tier().insert_entry(Arc::new(Entry { is_memory_only: true, ..entry }));
    }

    /// Inserts `entry` into the probation queue of the memory tier, whatever its kind, and does not queue
    /// it for a disk. See [`Self::publish_entry_in_memory`] for `is_memory_only`.
    pub fn publish_transient_entry(&self, entry: Entry, is_memory_only: bool) {
        self.context
            .memory_tier()
            .insert_entry_into(Arc::new(Entry { is_memory_only, ..entry }), Queue::Probation);
    }

    /// Returns the disks that serve reads. Data on the other disks is a miss, so it is fetched again
    /// and written to a healthy disk.
    fn readable_disks(&self) -> impl Iterator<Item = &Arc<Disk>> {
        self.disks.iter().filter(|disk| disk.is_readable())
    }

    fn record_memory_hit(&self, entry: &Entry, priority: EvictionPriority) {
        let priority =
            if entry.object.metadata.kind.skips_probation() { EvictionPriority::Highest } else { priority };
        if entry.record_hit(priority) {
            self.disks.iter().for_each(|disk| disk.record_memory_hit(entry.object.id, entry.range()));
        }
    }

    /// Returns the number of bytes that the fill queue of each disk may hold.
    fn fill_queue_limit(&self) -> u64 {
        let total_bytes = self.budget().limit_for(memory_fractions::FILL_QUEUES);
        (total_bytes / self.disks.len().max(2) as u64).clamp(MIN_FILL_QUEUE_BYTES, MAX_FILL_QUEUE_BYTES)
    }
}
