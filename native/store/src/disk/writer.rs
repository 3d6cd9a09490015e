//! Performs all modifications of a disk: recovery, appends, evictions, purges and probes.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use enum_map::EnumMap;
use nearside_common::{Fault, Reservation, Timestamp};
use strum::IntoEnumIterator;

use super::free_segments::FreeSegmentList;
use super::inner::DiskInner;
use super::open_segment::OpenSegment;
use super::probe_schedule::ProbeSchedule;
use super::reclaimer::{Compaction, SegmentReclaimer};
use super::recovery::recover_segments;
use super::segment::Segment;
use super::{DiskState, MissingFile};
use crate::eviction::{Queue, SweepSchedule};
use crate::{Entry, Object, Tier};

const TICK_INTERVAL: Duration = Duration::from_secs(1);

/// Before a fill opens a segment, the writer evicts until this many are free: one for the fill, and
/// one for the relocations of the next eviction.
const MIN_FREE_SEGMENT_COUNT: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum WriteKind {
    /// New data, which can trigger evictions.
    Fill,
    /// Data from a segment that is being compacted. It uses only free segments and never evicts.
    Relocation,
}

/// The single writer of a disk. [`Disk::start`](super::Disk::start) runs it on a thread. A deterministic
/// simulation can call its public methods directly instead.
pub struct DiskWriter {
    disk: Arc<DiskInner>,
    /// Each queue has its own open segment, so that hot data and scanned data do not share segments.
    open_segments: EnumMap<Queue, Option<OpenSegment>>,
    free_segments: FreeSegmentList,
    reclaimer: SegmentReclaimer,
    probe_schedule: ProbeSchedule,
    sweep_schedule: SweepSchedule,
    /// True from the detection of a missing file until the file has been recreated.
    must_recreate_files: bool,
    last_sequence: u64,
    /// The time of the most recent tick.
    now: Timestamp,
    _reservation: Reservation,
}

impl DiskWriter {
    /// Fails if the memory for the write buffers and the segment tables cannot be reserved.
    pub(super) fn new(disk: Arc<DiskInner>) -> io::Result<Self> {
        let (reclaimer, budget) = (SegmentReclaimer::new(&disk), disk.context.budget());
        let segment_table_bytes = u64::from(disk.geometry.segment_count) * 2 * size_of::<Segment>() as u64;
        let bytes = 2 * OpenSegment::MAX_HEAP_BYTES + reclaimer.heap_bytes() + segment_table_bytes;
        let reservation = budget.reserve(bytes).ok_or_else(|| {
            let message = format!(
                "cannot reserve {bytes} bytes for the disk writer with {} of {} bytes in use. \
                 Increase nearside.memory-size",
                budget.used_bytes(),
                budget.limit()
            );
            io::Error::new(io::ErrorKind::OutOfMemory, message)
        })?;
        Ok(Self {
            disk,
            open_segments: EnumMap::default(),
            free_segments: FreeSegmentList::default(),
            reclaimer,
            probe_schedule: ProbeSchedule::default(),
            sweep_schedule: SweepSchedule::default(),
            must_recreate_files: false,
            last_sequence: 0,
            now: Timestamp::default(),
            _reservation: reservation,
        })
    }

    /// Runs until the fill queue is closed and empty.
    pub(super) fn run(&mut self) {
        self.recover();
        self.disk.fill_queue.grant_wait_credit();
        let mut last_tick: Option<Instant> = None;
        loop {
            if last_tick.is_none_or(|last_tick| last_tick.elapsed() >= TICK_INTERVAL) {
                self.tick(Timestamp::now());
                last_tick = Some(Instant::now());
            }
            let poll_timeout = if self.purge_next_segment() { Duration::ZERO } else { TICK_INTERVAL };
            if !self.write_next_batch(poll_timeout) {
                return;
            }
        }
    }

    /// Rebuilds the index from the device. Call it once, before any other method.
    pub fn recover(&mut self) {
        let (disk, started_at) = (&self.disk, Instant::now());
        let result = recover_segments(disk);
        let extent_count: usize = result.segments.iter().map(Segment::extent_count).sum();
        for segment in result.segments {
            self.reclaimer.add_segment(disk, Queue::Probation, segment);
        }
        self.last_sequence = result.last_sequence;
        self.free_segments.add_and_discard(disk, result.free_segment_indexes);
        if let Err(error) =
            result.unindexed_ranges.into_iter().try_for_each(|range| disk.device.discard(range))
        {
            disk.record_fault(Fault::DiskError, format_args!("discarding unindexed data failed: {error}"));
        }
        tracing::info!(
            "Cache directory {:?}: recovered {extent_count} entries ({} MB) in {} ms",
            disk.health().disk_name(),
            disk.used_bytes.load(Relaxed) >> 20,
            started_at.elapsed().as_millis()
        );
        disk.is_recovering.store(false, Relaxed);
    }

    /// Checks the files, probes an unhealthy disk, and finds segments to purge. Call it once per second.
    pub fn tick(&mut self, now: Timestamp) {
        self.now = now;
        self.check_files();
        self.probe_if_due();
        if self.disk.health().is_readable() {
            self.free_segments.discard_pending(&self.disk);
        }
        self.sweep_if_due();
    }

    /// Compacts one segment that is pending a purge. Returns false if there is none, or if the disk is
    /// not readable.
    pub fn purge_next_segment(&mut self) -> bool {
        self.disk.health().is_readable()
            && self
                .reclaimer
                .plan_purge(&self.disk, self.now)
                .map(|plan| self.compact_segment(plan))
                .is_some()
    }

    /// Waits up to `poll_timeout` for queued fills, and writes one batch of them. Returns false if the
    /// fill queue is closed and empty.
    pub fn write_next_batch(&mut self, poll_timeout: Duration) -> bool {
        Arc::clone(&self.disk).fill_queue.process_batch(poll_timeout, |batch| {
            batch.iter().for_each(|entry| self.write_fill(entry));
            Queue::iter().for_each(|queue| self.commit_batch(queue));
            // A saturated frequency is copied to the extents, so that it survives eviction from memory.
            for entry in batch.iter().filter(|entry| entry.frequency.is_saturated()) {
                self.disk
                    .index
                    .for_each(entry.object.id, entry.range(), |extent| _ = extent.frequency.saturate());
            }
        })
    }

    /// Suspends the disk if a file is missing. The next probe recreates the file. The delay until then
    /// lets a recursive delete of the directory finish.
    fn check_files(&mut self) {
        let (disk, health) = (&self.disk, self.disk.health());
        let Some(missing_file) = health.run_with_watchdog(|| disk.device.unmonitored().find_missing_file())
        else {
            return;
        };
        if !std::mem::replace(&mut self.must_recreate_files, true) {
            health.error_count.fetch_add(1, Relaxed);
            disk.record_fault(
                Fault::DiskError,
                "a cache file was deleted or replaced, and will be recreated",
            );
            health.suspend(DiskState::Missing);
        }
        if missing_file == MissingFile::Data {
            let open_segments =
                self.open_segments.values_mut().filter_map(Option::take).map(|open| open.segment);
            let segments = open_segments.chain(self.reclaimer.drain_segments());
            self.free_segments.add_pending(segments.map(|segment| segment.retire(disk)));
        }
    }

    fn recreate_missing_files(&mut self) -> io::Result<()> {
        let disk = &self.disk;
        if self.must_recreate_files {
            disk.health().run_with_watchdog(|| disk.device.unmonitored().recreate_files()).inspect_err(
                |error| {
                    disk.record_fault(
                        Fault::DiskError,
                        format_args!("recreating the cache files failed: {error}"),
                    );
                },
            )?;
            self.must_recreate_files = false;
        }
        Ok(())
    }

    /// Returns an unhealthy disk to service if a probe is due and succeeds.
    fn probe_if_due(&mut self) {
        if !self.probe_schedule.tick(self.disk.health().is_healthy())
            || self.recreate_missing_files().is_err()
        {
            return;
        }
        if self.free_segments.len() == 0 {
            self.reclaim_segment();
        }
        if let Some(segment_index) = self.free_segments.peek_segment()
            && self.disk.device.run_probe(self.disk.geometry.file_position(segment_index, 0))
        {
            self.disk.health().resume();
        }
    }

    fn sweep_if_due(&mut self) {
        let (disk, now) = (Arc::clone(&self.disk), self.now);
        let Some(swept_version) =
            self.sweep_schedule.start_sweep_if_due(&disk.retention, disk.context.tables(), now)
        else {
            return;
        };
        // The reclaimer sweeps only sealed segments.
        let must_seal = |OpenSegment { segment, .. }: &OpenSegment| {
            segment.must_purge(&disk.retention, now)
                || segment.groups().any(|group| group.usage.table.has_eviction_request(swept_version))
        };
        for queue in Queue::iter() {
            if self.open_segments[queue].as_ref().is_some_and(must_seal) {
                self.seal_segment(queue);
            }
        }
        self.reclaimer.sweep_segments(&disk, swept_version, now);
    }

    /// Writes the subranges of `entry` that are not on this disk, unless an exclusion, the quota or a
    /// retention rule rejects the entry.
    fn write_fill(&mut self, entry: &Entry) {
        let table = &entry.usage.table;
        if table.is_excluded(Tier::Disk)
            || !table.check_quota(Tier::Disk, entry.bytes.len() as u64)
            || self.disk.retention.must_purge(&entry.object.metadata, entry.filled_at, self.now)
        {
            return;
        }
        let queue = self.reclaimer.select_queue(&self.disk, entry);
        for gap in self.disk.index.find_gaps(entry.object.id, entry.range()) {
            if !self.disk.health().is_healthy()
                || self.append_range(queue, entry, gap, WriteKind::Fill).is_none()
            {
                self.disk
                    .record_fault(Fault::DroppedFill, "dropped a fill that could not be written or indexed");
            }
        }
    }

    /// Appends `range` of `entry` to the open segment of `queue`, and continues in new segments as
    /// needed. Returns `None` if a write fails, or if no segment or no index memory is available.
    fn append_range(
        &mut self,
        queue: Queue,
        entry: &Entry,
        mut range: Range<u64>,
        kind: WriteKind,
    ) -> Option<()> {
        let metadata = &entry.object.metadata;
        while !range.is_empty() {
            let Some(open) = &mut self.open_segments[queue] else {
                self.open_segment(queue, kind)?;
                continue;
            };
            let length = open.clamp_extent_length(metadata, (range.end - range.start) as usize) as u64;
            if length == 0 {
                self.seal_segment(queue);
            } else if let Some(metadata) =
                open.segment.reserve_extents(&self.disk, metadata, 1, length, entry.filled_at)
            {
                let object = Object { id: entry.object.id, metadata };
                let result = open.append_extent(&self.disk, object, entry, range.start..range.start + length);
                self.handle_write_result(queue, result)?;
                range.start += length;
            } else if kind == WriteKind::Fill {
                self.release_index_memory()?;
            } else {
                return None;
            }
        }
        Some(())
    }

    fn open_segment(&mut self, queue: Queue, kind: WriteKind) -> Option<()> {
        while kind == WriteKind::Fill
            && self.free_segments.len() < MIN_FREE_SEGMENT_COUNT
            && self.reclaim_segment()
        {}
        // A relocation in the loop above may have opened a segment for `queue`.
        if self.open_segments[queue].is_some() {
            return Some(());
        }
        let segment_index = self.free_segments.take_segment(&self.disk)?;
        self.disk.set_segment_queue(segment_index, queue);
        // The sequence follows the clock, so it does not repeat after a crash that loses the newest segment.
        let now_micros = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64;
        self.last_sequence = now_micros.max(self.last_sequence.saturating_add(1));
        let result = OpenSegment::open(&self.disk, segment_index, self.last_sequence)
            .inspect_err(|_| self.free_segments.add_and_discard(&self.disk, [segment_index]));
        self.open_segments[queue] = Some(self.handle_write_result(queue, result)?);
        Some(())
    }

    /// Frees one sealed segment, preferably one that is pending a purge. Returns false if there is none.
    fn reclaim_segment(&mut self) -> bool {
        let purge = self.reclaimer.plan_purge(&self.disk, self.now);
        let plan = purge.or_else(|| self.reclaimer.plan_eviction(&self.disk, self.now));
        plan.map(|plan| self.compact_segment(plan)).is_some()
    }

    fn compact_segment(&mut self, Compaction { mut segment, relocated_extents, target_queue }: Compaction) {
        // The usage is released first, so that relocated extents do not count twice against their quotas.
        segment.groups_mut().for_each(|group| group.usage.release_bytes());
        for extent in relocated_extents {
            if !self.disk.health().is_healthy() {
                break;
            }
            if let Some(entry) =
                self.disk.load_extent(&extent.object, &extent.range, extent.location, &self.disk.faults)
                && self.append_range(target_queue, &entry, extent.range, WriteKind::Relocation).is_none()
            {
                break;
            }
        }
        self.commit_batch(target_queue);
        self.free_segments.add_and_discard(&self.disk, [segment.retire(&self.disk)]);
    }

    /// Frees one segment because the index is at its memory limit, and seals the open segments if no
    /// other segment is left. Returns `None` if the disk is empty.
    fn release_index_memory(&mut self) -> Option<()> {
        if self.reclaim_segment() {
            return Some(());
        }
        Queue::iter().for_each(|queue| self.seal_segment(queue));
        self.reclaim_segment().then_some(())
    }

    fn commit_batch(&mut self, queue: Queue) {
        if let Some(open) = &mut self.open_segments[queue] {
            let result = open.commit_batch(&self.disk);
            self.handle_write_result(queue, result);
        }
    }

    fn seal_segment(&mut self, queue: Queue) {
        self.commit_batch(queue);
        self.close_segment(queue);
    }

    /// On an error, records the fault and closes the open segment of `queue`. The batches that were
    /// committed to that segment earlier remain valid.
    fn handle_write_result<T>(&mut self, queue: Queue, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result {
            self.disk.record_fault(Fault::DiskError, format_args!("writing a segment failed: {error}"));
            self.close_segment(queue);
        }
        result.ok()
    }

    /// Closes the open segment of `queue` without committing its current batch.
    fn close_segment(&mut self, queue: Queue) {
        match self.open_segments[queue].take().map(|open| open.segment) {
            // An empty segment is freed, so a disk on which all writes fail does not evict its data.
            Some(segment) if segment.extent_count() == 0 => {
                self.free_segments.add_and_discard(&self.disk, [segment.retire(&self.disk)]);
            }
            Some(segment) => self.reclaimer.add_segment(&self.disk, queue, segment),
            None => {}
        }
    }
}
