//! The state that a disk's readers and its writer share.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use nearside_common::{Fault, FaultScope, Timestamp};

use super::Geometry;
use super::fill_queue::FillQueue;
use super::health::DiskHealth;
use super::monitored_device::MonitoredDevice;
use super::read_pool::ReadPool;
use crate::eviction::{Frequency, Queue};
use crate::extent_map::ExtentMap;
use crate::{Retention, StoreContext, sync};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ExtentLocation {
    pub(super) segment_index: u32,
    /// The segment's generation when the extent was indexed.
    pub(super) generation: u32,
    /// The position of the extent's first chunk in the segment.
    pub(super) position: u32,
    pub(super) filled_at: Timestamp,
}

/// The value of an extent in a disk's in-memory index.
pub(super) struct IndexedExtent {
    pub(super) location: ExtentLocation,
    pub(super) frequency: Frequency,
    /// The reuse clock at the most recent read of the whole extent, or zero if there has been none.
    pub(super) last_read_clock: AtomicU32,
}

impl From<ExtentLocation> for IndexedExtent {
    fn from(location: ExtentLocation) -> Self {
        Self { location, frequency: Frequency::default(), last_read_clock: AtomicU32::new(0) }
    }
}

pub(super) struct DiskInner {
    pub(super) device: Arc<MonitoredDevice>,
    pub(super) read_pool: ReadPool,
    pub(super) geometry: Geometry,
    pub(super) context: Arc<StoreContext>,
    /// The fault scope of the writer thread.
    pub(super) faults: FaultScope,
    pub(super) retention: Arc<Retention>,
    pub(super) index: ExtentMap<IndexedExtent>,
    pub(super) fill_queue: FillQueue,
    /// A counter per segment that is incremented before the segment is reused. Readers do not pin
    /// segments. They compare the generation after each read, and discard the data if it changed.
    segment_generations: Box<[sync::AtomicU32]>,
    /// A flag per segment that is true if the segment is in the protected queue.
    protected_segments: Box<[AtomicBool]>,
    pub(super) used_bytes: AtomicU64,
    pub(super) is_recovering: AtomicBool,
    pub(super) corrupt_read_count: AtomicU64,
    pub(super) shed_read_count: AtomicU64,
}

impl DiskInner {
    pub(super) fn new(
        device: MonitoredDevice,
        geometry: Geometry,
        context: Arc<StoreContext>,
        retention: Arc<Retention>,
    ) -> Self {
        Self {
            device: Arc::new(device),
            read_pool: ReadPool::default(),
            geometry,
            faults: context.faults().create_scope(),
            context,
            retention,
            index: ExtentMap::default(),
            fill_queue: FillQueue::default(),
            segment_generations: (0..geometry.segment_count).map(|_| sync::AtomicU32::new(0)).collect(),
            protected_segments: (0..geometry.segment_count).map(|_| AtomicBool::new(false)).collect(),
            used_bytes: AtomicU64::new(0),
            is_recovering: AtomicBool::new(true),
            corrupt_read_count: AtomicU64::new(0),
            shed_read_count: AtomicU64::new(0),
        }
    }

    pub(super) fn health(&self) -> &DiskHealth {
        self.device.health()
    }

    /// Records `fault` in the scope of the writer thread.
    #[track_caller]
    pub(super) fn record_fault(&self, fault: Fault, message: impl Display) {
        self.record_fault_in(&self.faults, fault, message);
    }

    /// Records `fault` in `faults`, and prefixes `message` with the name of the disk.
    #[track_caller]
    pub(super) fn record_fault_in(&self, faults: &FaultScope, fault: Fault, message: impl Display) {
        self.corrupt_read_count.fetch_add(matches!(fault, Fault::Corruption).into(), Relaxed);
        let name = self.health().disk_name();
        faults.record_fault(fault, format_args!("Cache directory {name:?}: {message}"));
    }

    pub(super) fn segment_generation(&self, segment_index: u32) -> u32 {
        self.segment_generations[segment_index as usize].load(Acquire)
    }

    /// Invalidates all reads of the segment that are in progress.
    pub(super) fn increment_segment_generation(&self, segment_index: u32) {
        self.segment_generations[segment_index as usize].fetch_add(1, SeqCst);
    }

    pub(super) fn is_segment_protected(&self, segment_index: u32) -> bool {
        self.protected_segments[segment_index as usize].load(Relaxed)
    }

    pub(super) fn set_segment_queue(&self, segment_index: u32, queue: Queue) {
        self.protected_segments[segment_index as usize].store(queue == Queue::Protected, Relaxed);
    }
}
