//! Selects the next segment to free, and the extents to relocate out of it.

use nearside_common::Timestamp;

use super::inner::{DiskInner, IndexedExtent};
use super::segment::{ExtentGroup, LiveExtent, Segment};
use crate::eviction::{EvictionQueues, GhostTable, Queue};
use crate::quota::{QuotaEvictionMode, QuotaEvictionPass};
use crate::{Entry, Tier};

pub(super) struct SegmentReclaimer {
    sealed_segments: EvictionQueues<Segment>,
    /// Sealed segments that contain data to purge or to evict for a quota, with their former queues.
    pending_purge: Vec<(Queue, Segment)>,
    ghost_table: GhostTable,
}

/// A plan to free `segment` after copying `relocated_extents` to the open segment of `target_queue`.
pub(super) struct Compaction {
    pub(super) segment: Segment,
    pub(super) relocated_extents: Vec<LiveExtent>,
    pub(super) target_queue: Queue,
}

impl SegmentReclaimer {
    pub(super) fn new(disk: &DiskInner) -> Self {
        Self {
            sealed_segments: EvictionQueues::default(),
            pending_purge: Vec::new(),
            ghost_table: GhostTable::new(disk.geometry.file_bytes(), disk.context.budget()),
        }
    }

    /// Returns the size of the ghost table.
    pub(super) fn heap_bytes(&self) -> u64 {
        self.ghost_table.heap_bytes()
    }

    /// Returns the queue to whose open segment the new `entry` is written.
    pub(super) fn select_queue(&self, disk: &DiskInner, entry: &Entry) -> Queue {
        self.ghost_table.select_queue(entry, disk.geometry.file_bytes())
    }

    pub(super) fn add_segment(&mut self, disk: &DiskInner, queue: Queue, mut segment: Segment) {
        segment.shrink_to_fit();
        disk.set_segment_queue(segment.index, queue);
        self.sealed_segments.push(queue, segment, disk.geometry.segment_bytes.into());
    }

    /// Marks the segments that must be purged, and demotes those in which more than half of the data
    /// belongs to demoted partitions. `swept_version` is the eviction version of the previous sweep.
    pub(super) fn sweep_segments(&mut self, disk: &DiskInner, swept_version: u64, now: Timestamp) {
        let usages = self.sealed_segments.iter().flat_map(Segment::groups).map(|group| &group.usage);
        let mut quota_pass = QuotaEvictionPass::new(usages, swept_version, now);
        self.pending_purge.extend(self.sealed_segments.extract_if(|segment| {
            for group in segment.groups_mut() {
                group.quota_eviction = quota_pass.select_victim(&group.metadata, &group.usage);
            }
            segment.groups().any(|group| group.quota_eviction.is_some())
                || segment.must_purge(&disk.retention, now)
        }));
        self.sealed_segments.demote_if(|segment| {
            let demoted_groups = segment.groups().filter(|group| group.is_demoted(now));
            let demoted_bytes: u64 = demoted_groups.map(|group| group.usage.bytes()).sum();
            demoted_bytes * 2 > segment.groups().map(|group| group.usage.bytes()).sum()
        });
    }

    /// Removes and returns all segments, including those that are pending a purge.
    pub(super) fn drain_segments(&mut self) -> impl Iterator<Item = Segment> {
        let sealed_segments = self.sealed_segments.extract_if(|_| true);
        sealed_segments.into_iter().chain(self.pending_purge.drain(..)).map(|(_, segment)| segment)
    }

    /// Plans the compaction of a segment that is pending a purge. It relocates every live extent that
    /// is not excluded, evicted for a quota, purged or close to expiry.
    pub(super) fn plan_purge(&mut self, disk: &DiskInner, now: Timestamp) -> Option<Compaction> {
        let (target_queue, segment) = self.pending_purge.pop()?;
        let is_retained = |group: &ExtentGroup, extent: &IndexedExtent| {
            !group.usage.table.is_excluded(Tier::Disk)
                && (group.quota_eviction)
                    .is_none_or(|mode| mode == QuotaEvictionMode::UnusedOnly && !extent.frequency.is_zero())
        };
        let relocated_extents = (segment.find_live_extents(disk, is_retained).into_iter())
            .filter(|(extent, is_retained)| {
                *is_retained
                    && disk.retention.should_rewrite(&extent.object.metadata, extent.location.filled_at, now)
            })
            .map(|(extent, _)| extent)
            .collect();
        Some(Compaction { segment, relocated_extents, target_queue })
    }

    /// Plans the eviction of a segment, and the relocation of its hot extents. A segment that is more
    /// than half hot is reinserted instead, which requires no writes.
    pub(super) fn plan_eviction(&mut self, disk: &DiskInner, now: Timestamp) -> Option<Compaction> {
        let mut remaining_reinsertions = self.sealed_segments.max_reinsertions();
        loop {
            let segment = self.sealed_segments.pop()?;
            let (mut hot_extents, mut cold_extents) = self.partition_extents(disk, &segment, now);
            let hot_bytes: u64 = hot_extents.iter().map(LiveExtent::length).sum();
            if hot_bytes * 2 > disk.geometry.segment_bytes.into() {
                if remaining_reinsertions > 0 {
                    remaining_reinsertions -= 1;
                    self.add_segment(disk, Queue::Protected, segment);
                    continue;
                }
                cold_extents.append(&mut hot_extents);
            }
            for extent in cold_extents {
                self.ghost_table.record_eviction(extent.object.id, extent.range.start, extent.length());
            }
            return Some(Compaction {
                segment,
                relocated_extents: hot_extents,
                target_queue: Queue::Protected,
            });
        }
    }

    /// Returns the hot and the cold live extents of `segment`. An extent is hot if its partition is not
    /// demoted, and it is exempt from eviction, has a nonzero frequency (which this call decrements), or
    /// is reused in the memory tier.
    fn partition_extents(
        &self,
        disk: &DiskInner,
        segment: &Segment,
        now: Timestamp,
    ) -> (Vec<LiveExtent>, Vec<LiveExtent>) {
        // The result is `None` for a demoted partition.
        let check_disk_frequency = |group: &ExtentGroup, extent: &IndexedExtent| {
            (!group.is_demoted(now)).then(|| {
                self.sealed_segments.is_eviction_exempt(group.metadata.kind)
                    || extent.frequency.try_decrement()
            })
        };
        let (mut hot_extents, mut cold_extents) = (Vec::new(), Vec::new());
        for (extent, is_hot_on_disk) in segment.find_live_extents(disk, check_disk_frequency) {
            let is_hot = is_hot_on_disk.is_some_and(|is_hot_on_disk| {
                is_hot_on_disk || disk.context.memory_tier().is_reused(extent.object.id, extent.range.start)
            });
            if is_hot { &mut hot_extents } else { &mut cold_extents }.push(extent);
        }
        (hot_extents, cold_extents)
    }
}
