//! The disk tier: an independent log-structured store on each disk.
//!
//! Callers read data that is in the page cache on their own threads, and other data through a thread
//! pool. Each disk has one writer thread, which performs recovery and then all writes and evictions.

mod crc;
mod descriptor;
mod device;
mod directory;
mod fill_queue;
mod format;
mod free_segments;
#[cfg(any(test, fuzzing))]
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "it is exported only to the fuzzer"))]
pub mod fuzz;
mod health;
mod index_reader;
mod inner;
mod inspector;
mod monitored_device;
mod open_segment;
mod probe_schedule;
mod read_path;
mod read_pool;
mod reclaimer;
mod recovery;
mod segment;
mod selector;
mod uninit_read;
mod writer;

use std::io;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use device::{Device, MissingFile};
pub use directory::{Directory, DirectoryError};
pub use format::Geometry;
pub use health::DiskState;
use inner::DiskInner;
pub use inspector::{InspectError, InspectionDepth, Inspector, SegmentReport, StoredExtent};
use monitored_device::MonitoredDevice;
use nearside_common::{Fault, FaultScope, ObjectId, Timestamp};
pub(crate) use selector::{DiskCandidate, DiskSelector};
pub use writer::DiskWriter;

use crate::extent_map::Ranges;
use crate::sync::{Mutex, mpsc, thread};
use crate::{Entry, Object, ReadOptions, ReadSink, Retention, StoreContext};

/// The maximum time that [`Disk::close`] waits for queued fills, so a hung disk cannot block shutdown.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

/// The number of free and open segments, which are never full even when the disk is at capacity.
const HEADROOM_SEGMENT_COUNT: u64 = 4;

pub struct Disk {
    inner: Arc<DiskInner>,
    /// A channel that disconnects when the writer thread exits. It is `None` before [`Self::start`].
    writer_exit: Mutex<Option<mpsc::Receiver<()>>>,
}

/// A disk's state, and its statistics since it was created. `read_count` and `read_latency` exclude
/// reads from the page cache.
#[derive(Clone, Copy, Debug)]
pub struct DiskStatus {
    pub state: DiskState,
    pub read_count: u64,
    pub read_latency: Duration,
    pub write_count: u64,
    pub write_latency: Duration,
    pub error_count: u64,
    pub corrupt_read_count: u64,
    /// The number of reads that became misses because the read pool was full or the read timed out.
    pub shed_read_count: u64,
    pub outage_count: u64,
}

impl Disk {
    /// Creates a disk and its writer. No I/O occurs until the caller passes the writer to
    /// [`Self::start`] or calls its methods. `name` identifies the disk in log messages.
    pub fn new(
        name: String,
        device: Box<dyn Device>,
        geometry: Geometry,
        context: Arc<StoreContext>,
        retention: Arc<Retention>,
    ) -> io::Result<(Self, DiskWriter)> {
        let inner =
            Arc::new(DiskInner::new(MonitoredDevice::new(name, device), geometry, context, retention));
        let writer = DiskWriter::new(Arc::clone(&inner))?;
        Ok((Self { inner, writer_exit: Mutex::new(None) }, writer))
    }

    /// Runs `writer` on a new thread, which first recovers the contents of the device.
    pub fn start(&self, mut writer: DiskWriter) -> io::Result<()> {
        let (disk, (exit_sender, exit_receiver)) = (Arc::clone(&self.inner), mpsc::channel());
        *self.writer_exit.lock() = Some(exit_receiver);
        let run_writer = move || {
            if catch_unwind(AssertUnwindSafe(move || writer.run())).is_err() {
                disk.record_fault(Fault::Panic, "the writer thread panicked");
                disk.health().suspend(DiskState::Failing);
            }
            disk.fill_queue.close_and_clear();
            disk.is_recovering.store(false, Relaxed);
            disk.device.unmonitored().release();
            drop((disk, exit_sender));
        };
        thread::Builder::new().name("nearside-disk".into()).spawn(run_writer).map(drop)
    }

    /// Waits up to 10 seconds for the writer to write the queued fills and release the device. Reads
    /// can still hit afterwards.
    pub fn close(&self) {
        self.inner.fill_queue.close();
        self.writer_exit.lock().iter().for_each(|receiver| _ = receiver.recv_timeout(CLOSE_TIMEOUT));
    }

    /// Returns the fault scope of the writer thread. Faults of reads are recorded in the reader's scope.
    pub fn faults(&self) -> &FaultScope {
        &self.inner.faults
    }

    pub fn state(&self) -> DiskState {
        self.inner.health().check_state()
    }

    pub fn status(&self) -> DiskStatus {
        let health = self.inner.health();
        DiskStatus {
            state: health.check_state(),
            read_count: health.reads.count.load(Relaxed),
            read_latency: health.reads.average_latency(),
            write_count: health.writes.count.load(Relaxed),
            write_latency: health.writes.average_latency(),
            error_count: health.error_count.load(Relaxed),
            corrupt_read_count: self.inner.corrupt_read_count.load(Relaxed),
            shed_read_count: self.inner.shed_read_count.load(Relaxed),
            outage_count: health.outage_count.load(Relaxed),
        }
    }

    /// Returns the size of the data and the indexes in all segments that are in use.
    pub fn used_bytes(&self) -> u64 {
        self.inner.used_bytes.load(Relaxed)
    }

    /// Returns the memory that is reserved by fills that have not been written yet.
    pub fn queued_bytes(&self) -> u64 {
        self.inner.fill_queue.queued_bytes()
    }

    pub fn is_recovering(&self) -> bool {
        self.inner.is_recovering.load(Relaxed)
    }

    /// See [`DiskInner::read_range`].
    pub(crate) fn read_range(
        &self,
        object: &Object,
        range: Range<u64>,
        options: ReadOptions,
        sink: &mut impl ReadSink,
        faults: &FaultScope,
    ) -> u64 {
        self.inner.read_range(object, range, options, sink, faults)
    }

    /// See [`DiskInner::extend_entry`].
    pub(crate) fn extend_entry(
        &self,
        entry: &mut Entry,
        end: u64,
        expiry_cutoff: Timestamp,
        faults: &FaultScope,
    ) -> u64 {
        self.inner.extend_entry(entry, end, expiry_cutoff, faults)
    }

    /// Increments the frequency of the extents that overlap `range`, so that data that is hot in memory
    /// is still on disk after the memory tier evicts it.
    pub(crate) fn record_memory_hit(&self, object_id: ObjectId, range: Range<u64>) {
        self.inner.index.for_each(object_id, range, |extent| _ = extent.frequency.increment());
    }

    pub(crate) fn reset_frequencies(&self, object_id: ObjectId, range: Range<u64>) {
        self.inner.index.for_each(object_id, range, |extent| extent.frequency.reset());
    }

    pub(crate) fn remove_range(&self, object_id: ObjectId, range: Range<u64>) {
        self.inner.index.remove_if(object_id, range, |_| true);
    }

    /// Removes the expired extents that overlap `range`, and returns the subranges that have no extent.
    pub(crate) fn find_gaps(
        &self,
        object_id: ObjectId,
        range: Range<u64>,
        expiry_cutoff: Timestamp,
    ) -> Ranges {
        self.inner
            .index
            .remove_if(object_id, range.clone(), |extent| extent.location.filled_at <= expiry_cutoff);
        self.inner.index.find_gaps(object_id, range)
    }

    /// Queues `entry` for writing. If the queue stays above `max_queued_bytes`, drops the write and
    /// records that in `faults`.
    pub(crate) fn enqueue_fill(&self, entry: Arc<Entry>, max_queued_bytes: u64, faults: &FaultScope) {
        if !self.inner.fill_queue.push(entry, max_queued_bytes) {
            let message = format_args!(
                "dropped a fill, because the write queue of {max_queued_bytes} bytes is full or closed"
            );
            self.inner.record_fault_in(faults, Fault::DroppedFill, message);
        }
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.inner.health().is_readable()
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.inner.health().is_healthy()
    }

    pub(crate) fn outage_duration(&self) -> Duration {
        self.inner.health().outage_duration()
    }

    pub(crate) fn capacity_bytes(&self) -> u64 {
        self.inner.geometry.file_bytes()
    }

    /// Returns the number of bytes that the disk can accept before it must evict.
    pub(crate) fn free_bytes(&self) -> u64 {
        let headroom_bytes = HEADROOM_SEGMENT_COUNT * u64::from(self.inner.geometry.segment_bytes);
        self.capacity_bytes().saturating_sub(self.used_bytes() + headroom_bytes)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.inner.fill_queue.close();
    }
}
