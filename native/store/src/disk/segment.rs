//! The writer's in-memory state of a segment that is in use.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use nearside_common::{IndexReservation, Timestamp};

use super::format::ExtentRecord;
use super::inner::{DiskInner, ExtentLocation, IndexedExtent};
use crate::eviction::QueueItem;
use crate::quota::{QuotaEvictionMode, UsageGuard};
use crate::{EntryKind, EntryMetadata, Object, Retention, Tier};

/// The size of an extent's slot in the disk's index plus its [`ExtentKey`], when both collections are at
/// their minimum load factor.
const INDEX_BYTES_PER_EXTENT: u64 = 216;

/// Identifies an extent that was written to a segment. The index may have removed or replaced it since.
struct ExtentKey {
    object: Object,
    offset: u64,
}

/// An extent for which the disk's index still points into the segment.
pub(super) struct LiveExtent {
    pub(super) object: Object,
    pub(super) range: Range<u64>,
    pub(super) location: ExtentLocation,
}

impl LiveExtent {
    pub(super) fn length(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// All extents of a segment that have equal metadata, including those that are no longer live.
pub(super) struct ExtentGroup {
    /// The interned metadata that the extents share.
    pub(super) metadata: Arc<EntryMetadata>,
    min_filled_at: Timestamp,
    pub(super) usage: UsageGuard,
    /// The mode of eviction, if the latest quota eviction pass selected this group.
    pub(super) quota_eviction: Option<QuotaEvictionMode>,
}

impl ExtentGroup {
    pub(super) fn is_demoted(&self, now: Timestamp) -> bool {
        self.usage.table.is_demoted(&self.metadata, now)
    }
}

pub(super) struct Segment {
    pub(super) index: u32,
    extent_keys: Vec<ExtentKey>,
    groups: HashMap<Arc<EntryMetadata>, ExtentGroup, foldhash::fast::RandomState>,
    used_bytes: u64,
    footer_bytes: u64,
    reservation: Option<IndexReservation>,
}

impl Segment {
    pub(super) fn new(index: u32) -> Self {
        Self {
            index,
            extent_keys: Vec::new(),
            groups: HashMap::default(),
            used_bytes: 0,
            footer_bytes: 0,
            reservation: None,
        }
    }

    /// Returns the number of extents that were inserted into the disk's index from this segment.
    pub(super) fn extent_count(&self) -> usize {
        self.extent_keys.len()
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &ExtentGroup> {
        self.groups.values()
    }

    pub(super) fn groups_mut(&mut self) -> impl Iterator<Item = &mut ExtentGroup> {
        self.groups.values_mut()
    }

    /// Reserves index memory for `extent_count` extents with `metadata`, and adds their total size
    /// `data_bytes` to the table's usage. `filled_at` is their earliest fill time.
    ///
    /// Returns the interned metadata, or `None` if the memory cannot be reserved.
    pub(super) fn reserve_extents(
        &mut self,
        disk: &DiskInner,
        metadata: &Arc<EntryMetadata>,
        extent_count: usize,
        data_bytes: u64,
        filled_at: Timestamp,
    ) -> Option<Arc<EntryMetadata>> {
        let group_bytes = if self.groups.contains_key(metadata) {
            0
        } else {
            metadata.heap_bytes() + size_of::<ExtentGroup>() as u64
        };
        let reservation = disk
            .context
            .budget()
            .reserve_index(INDEX_BYTES_PER_EXTENT * extent_count as u64 + group_bytes)?;
        match &mut self.reservation {
            Some(existing) => existing.merge(reservation),
            None => self.reservation = Some(reservation),
        }
        let group = self.groups.entry(Arc::clone(metadata)).or_insert_with(|| ExtentGroup {
            metadata: Arc::clone(metadata),
            min_filled_at: filled_at,
            usage: UsageGuard::new(disk.context.tables(), metadata, Tier::Disk, 0),
            quota_eviction: None,
        });
        group.min_filled_at = filled_at.min(group.min_filled_at);
        group.usage.add_bytes(data_bytes);
        Some(Arc::clone(&group.metadata))
    }

    /// Inserts `record` into the disk's index, unless it overlaps an indexed extent. The caller must have
    /// called [`Self::reserve_extents`] for it.
    pub(super) fn publish_extent(&mut self, disk: &DiskInner, record: ExtentRecord) {
        let ExtentRecord { object, range, position, filled_at } = record;
        let generation = disk.segment_generation(self.index);
        let location = ExtentLocation { segment_index: self.index, generation, position, filled_at };
        let offset = range.start;
        if object.metadata.kind == EntryKind::Footer {
            self.footer_bytes += range.end - offset;
        }
        if disk.index.insert(object.id, range, location.into()) {
            self.extent_keys.push(ExtentKey { object, offset });
        }
    }

    pub(super) fn add_used_bytes(&mut self, disk: &DiskInner, bytes: u64) {
        self.used_bytes += bytes;
        disk.used_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn shrink_to_fit(&mut self) {
        self.extent_keys.shrink_to_fit();
    }

    /// Returns whether any extent is excluded or must be purged. Extents that are no longer live are
    /// included, because their bytes are still on the disk.
    pub(super) fn must_purge(&self, retention: &Retention, now: Timestamp) -> bool {
        self.groups().any(|group| {
            group.usage.table.is_excluded(Tier::Disk)
                || retention.must_purge(&group.metadata, group.min_filled_at, now)
        })
    }

    /// Returns each live extent with the result of `inspect`, which runs under a lock of the index.
    pub(super) fn find_live_extents<T>(
        &self,
        disk: &DiskInner,
        inspect: impl Fn(&ExtentGroup, &IndexedExtent) -> T,
    ) -> Vec<(LiveExtent, T)> {
        let find_if_live = |ExtentKey { object, offset }: &ExtentKey| {
            disk.index.find(object.id, *offset, |range, extent| {
                let location = extent.location;
                (location.segment_index == self.index).then(|| {
                    let result = inspect(&self.groups[&object.metadata], extent);
                    (LiveExtent { object: object.clone(), range, location }, result)
                })
            })
        };
        self.extent_keys.iter().filter_map(find_if_live).collect()
    }

    /// Removes the live extents from the disk's index, and returns the segment index for reuse.
    pub(super) fn retire(self, disk: &DiskInner) -> u32 {
        for ExtentKey { object, offset } in &self.extent_keys {
            disk.index.remove_if(object.id, *offset..offset + 1, |extent| {
                extent.location.segment_index == self.index
            });
        }
        disk.increment_segment_generation(self.index);
        disk.used_bytes.fetch_sub(self.used_bytes, Relaxed);
        self.index
    }
}

impl QueueItem for Segment {
    fn footer_bytes(&self) -> u64 {
        self.footer_bytes
    }
}
