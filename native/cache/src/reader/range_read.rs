//! One read of a byte range: serves the cached parts, fetches the gaps, and stages them for admission.

use std::cmp::Ordering;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use nearside_common::Fault;
use nearside_policy::Decision;
use nearside_store::Entry;
use smallvec::SmallVec;

use super::validation::PendingFill;
use crate::in_flight::FetchGuard;
use crate::{Counter, FileReader, ReadBuffer, ReadError};

/// Two gaps with fewer cached bytes than this between them are fetched together, to save a round trip.
const MIN_GAP_DISTANCE_BYTES: u64 = 1 << 20;

/// The bytes that a read has written to its buffer so far, by origin.
#[derive(Default)]
struct ReadProgress {
    memory_bytes: u64,
    disk_bytes: u64,
    fetched_bytes: u64,
    /// Whether the read called the source, which may have returned zero bytes.
    is_miss: bool,
}

impl ReadProgress {
    fn cached_bytes(&self) -> u64 {
        self.memory_bytes + self.disk_bytes
    }

    fn total_bytes(&self) -> u64 {
        self.cached_bytes() + self.fetched_bytes
    }
}

pub(super) struct RangeRead<'a, B> {
    reader: &'a FileReader,
    range: Range<u64>,
    buffer: &'a mut B,
    progress: ReadProgress,
}

impl<'a, B: ReadBuffer> RangeRead<'a, B> {
    pub(super) fn new(reader: &'a FileReader, range: Range<u64>, buffer: &'a mut B) -> Self {
        Self { reader, range, buffer, progress: ReadProgress::default() }
    }

    /// Fills the buffer, and returns the number of bytes read.
    pub(super) fn execute(mut self) -> Result<u64, ReadError<B::Error>> {
        let FileReader { entries, metrics, validator, .. } = self.reader;
        if entries.admission().is_bypassed() {
            let bytes = self.fetch_and_measure(self.range.clone())?;
            metrics.record_bypassed_bytes(entries.admission().initial_decision(), bytes);
            return Ok(bytes);
        }
        let is_cache_stale = validator.has_changed() || entries.admission().is_under_construction();
        if is_cache_stale || self.range.start >= entries.file_length() {
            self.read_from_source()?;
        } else if let Ok(result) = catch_unwind(AssertUnwindSafe(|| self.read_through_cache())) {
            result?;
        } else {
            let message =
                format_args!("A cached read of {:?} panicked, and is retried from storage", validator.uri());
            entries.cache().faults().record_fault(Fault::Panic, message);
            self.read_from_source()?;
        }

        if let Err(conflict) =
            validator.check_result(self.progress.cached_bytes() > 0, entries, metrics, self.buffer)
        {
            if validator.has_returned_cached_data() {
                return Err(validator.create_read_error(conflict));
            }
            // The engine has not received a cached byte yet, so it can read the source's version alone.
            self.read_from_source()?;
        }
        metrics.increment_counter(if self.progress.is_miss { Counter::Misses } else { Counter::Hits }, 1);
        metrics.increment_counter(Counter::MemoryReadBytes, self.progress.memory_bytes);
        metrics.increment_counter(Counter::DiskReadBytes, self.progress.disk_bytes);
        Ok(self.progress.total_bytes())
    }

    /// Fetches the whole range without admitting it, and discards any earlier progress.
    fn read_from_source(&mut self) -> Result<(), B::Error> {
        self.progress = ReadProgress::default();
        self.fetch_for_miss(self.range.clone()).map(drop)
    }

    fn read_through_cache(&mut self) -> Result<(), B::Error> {
        let FileReader { entries, metrics, access, validator, .. } = self.reader;
        let end = self.range.end.min(entries.file_length());
        // If no byte is cached, the fetch itself serves as the access check.
        if !access.is_granted() && entries.has_any_file_bytes(self.range.start..end) {
            self.reader.ensure_access(self.buffer);
        }
        let mut last_wait_offset = None;
        loop {
            let offset = self.serve_cached_prefix(end);
            if offset == end {
                self.parse_layout_at_eof(end);
                return Ok(());
            }
            let mut gap = offset..self.find_fetch_end(offset..end);
            let mut fetch_guard = None;
            if entries.admission().is_admitted() {
                match entries.cache().in_flight_fetches.try_begin_fetch(entries.file_object().id, gap.clone())
                {
                    Ok(guard) => {
                        // Another fetch may have been published since the lookup.
                        if self.serve_cached_prefix(end) > offset {
                            continue;
                        }
                        gap = guard.range();
                        fetch_guard = Some(guard);
                    }
                    // Wait only once per offset. If that fetch publishes nothing, its waiters then fetch in
                    // parallel instead of waiting for each other.
                    Err(other_fetch)
                        if last_wait_offset.replace(offset) != Some(offset)
                            && self.reader.ensure_access(self.buffer) =>
                    {
                        // Release this reader's pending fills first. The fetch may be one of them, or its
                        // reader may be waiting for one of them.
                        validator.validate_pending_fills(entries, metrics, self.buffer);
                        other_fetch.wait_until_complete();
                        continue;
                    }
                    Err(_) => {}
                }
            }
            // The last fetch extends past the listed length if the read does, to detect a file that is still
            // being written. A fetch that returns such extra bytes is not admitted.
            let fetch_end = if gap.end == end { self.range.end } else { gap.end };
            let fetched_bytes = self.fetch_for_miss(gap.start..fetch_end)?;
            match (gap.start + fetched_bytes).cmp(&gap.end) {
                Ordering::Less => {
                    validator.mark_changed(metrics);
                    return Ok(());
                }
                Ordering::Greater => return Ok(()),
                Ordering::Equal if entries.admission().is_admitted() => {
                    self.parse_layout_at_eof(gap.end);
                    self.admit_fetched_range(gap, fetch_guard);
                }
                Ordering::Equal => {}
            }
        }
    }

    /// Copies cached bytes to the buffer, up to the next gap or `end`. Returns the offset of the first byte
    /// that the buffer still lacks.
    fn serve_cached_prefix(&mut self, end: u64) -> u64 {
        let FileReader { entries, access, footer, .. } = self.reader;
        if access.is_granted() {
            let (object, _) = footer.find_object_at(entries, self.range.start);
            let served =
                entries.read_range(object, self.range.start + self.progress.total_bytes()..end, self.buffer);
            self.progress.memory_bytes += served.memory_bytes;
            self.progress.disk_bytes += served.disk_bytes;
        }
        self.range.start + self.progress.total_bytes()
    }

    /// Returns the end of the fetch that starts at `range.start`, which includes the gaps that follow closely.
    fn find_fetch_end(&self, range: Range<u64>) -> u64 {
        let mut gaps = self.reader.entries.find_file_gaps(range.clone());
        let Some(first_gap) = gaps.next() else { return range.end };
        gaps.fold(
            first_gap.end,
            |end, gap| if gap.start - end < MIN_GAP_DISTANCE_BYTES { gap.end } else { end },
        )
    }

    /// Parses the file's layout if the buffer, which is filled up to `filled_end`, reaches the end of the file.
    fn parse_layout_at_eof(&mut self, filled_end: u64) {
        let FileReader { entries, validator, footer, .. } = self.reader;
        if filled_end == entries.file_length()
            && let Some(record) = footer.parse_layout(entries, self.range.start, self.buffer)
        {
            validator.publish_when_valid(record, entries);
        }
    }

    /// Copies the uncached parts of `range` from the buffer to entries, which are published after validation.
    fn admit_fetched_range(&mut self, range: Range<u64>, fetch_guard: Option<FetchGuard>) {
        let FileReader { entries, metrics, validator, footer, .. } = self.reader;
        let parts: SmallVec<_, 4> = entries
            .find_file_gaps(range)
            .filter(|gap| {
                !entries.should_defer_refill(entries.file_object().id, gap.clone(), || fastrand::u128(..))
            })
            .flat_map(|gap| footer.split_by_kind(entries, gap))
            .collect();
        let cost_bytes = parts
            .iter()
            .map(|(object, part)| Entry::memory_cost(&object.metadata, (part.end - part.start) as usize))
            .sum();
        // If the entries cannot wait as a pending fill, validate now and then publish them one at a time.
        let reservation = entries.cache().reserve_pending_fill(cost_bytes);
        if reservation.is_none() && validator.validate_version(entries, metrics, self.buffer) != Ok(true) {
            return;
        }
        let staged_entries = parts.into_iter().filter_map(|(object, part)| {
            let part_bytes = part.end - part.start;
            let entry =
                entries.stage_entry(object, part.clone(), |output| self.buffer.copy_range(part, output));
            if entry.is_none() && !entries.check_quota(part_bytes) {
                metrics.record_not_admitted_bytes(Decision::OverQuota, part_bytes);
            }
            entry
        });
        match reservation {
            Some(reservation) => validator.add_pending_fill(PendingFill {
                entries: staged_entries.collect(),
                _reservation: reservation,
                _fetch_guard: fetch_guard,
            }),
            None => staged_entries.for_each(|entry| entries.publish_entry(entry)),
        }
    }

    /// Fetches `range` into the buffer, and updates the progress and the reader's validation and access state.
    fn fetch_for_miss(&mut self, range: Range<u64>) -> Result<u64, B::Error> {
        let FileReader { entries, metrics, access, validator, .. } = self.reader;
        let bytes = self.fetch_and_measure(range)?;
        validator.record_fetch();
        if bytes > 0 {
            access.record_successful_read(entries.cache());
        }
        self.progress.fetched_bytes += bytes;
        self.progress.is_miss = true;
        metrics.increment_counter(Counter::RemoteReadBytes, bytes);
        let decision = entries.admission().decision();
        if !decision.action().admits() {
            metrics.record_not_admitted_bytes(decision, bytes);
        }
        Ok(bytes)
    }

    fn fetch_and_measure(&mut self, range: Range<u64>) -> Result<u64, B::Error> {
        let start_time = Instant::now();
        let bytes = self.buffer.fetch_range(range)?;
        self.reader.metrics.record_remote_read(bytes, start_time.elapsed());
        Ok(bytes)
    }
}
