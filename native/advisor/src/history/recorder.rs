//! Writes a catalog's history. Queries only append to a memory buffer, and never wait for I/O.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use nearside_common::{MemoryBudget, Reservation, UnixMillis, memory_fractions};
use parking_lot::Mutex;

use super::encoder::HistoryEncoder;
use super::format::{self, Record};
use super::{ScanRecord, directory};
use crate::ClusterProfile;
use crate::time::DAY;

/// The number of days that are retained in addition to the current day.
const RETENTION_DAYS: u32 = 14;
/// The maximum total size of one day's files. Further scans of that day are skipped, so that one busy
/// day cannot displace the other days.
const MAX_BYTES_PER_DAY: u64 = 256 << 20;

/// The encoder's memory is reserved in multiples of this size.
const RESERVATION_STEP_BYTES: u64 = 64 << 10;

pub struct HistoryRecorder {
    directory: PathBuf,
    /// Held during a save. It must be locked before `pending`.
    current_file: Mutex<Option<CurrentFile>>,
    /// Never held during I/O.
    pending: Mutex<PendingScans>,
    skipped_scan_count: AtomicU64,
}

/// The encoder of the current file, with its unsaved scans and its reserved memory.
#[derive(Default)]
struct PendingScans {
    encoder: HistoryEncoder,
    /// The time of the first unsaved scan, or `None` if all scans are saved.
    first_scan_time: Option<UnixMillis>,
    scan_count: u64,
    reservations: Vec<Reservation>,
    reserved_bytes: u64,
}

struct CurrentFile {
    path: PathBuf,
    start_time: UnixMillis,
    /// The total size of all files that start on the same day as this file.
    day_bytes: u64,
}

impl HistoryRecorder {
    /// Creates a recorder without performing I/O.
    pub fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            current_file: Mutex::default(),
            pending: Mutex::default(),
            skipped_scan_count: AtomicU64::new(0),
        }
    }

    /// Returns the number of scans that are missing from the history because of a memory limit or an I/O error.
    pub fn skipped_scan_count(&self) -> u64 {
        self.skipped_scan_count.load(Relaxed)
    }

    /// Buffers `scan` until the next save. A scan with no splits is ignored.
    pub fn record_scan(&self, scan: &ScanRecord, time: UnixMillis, budget: &MemoryBudget) {
        if scan.partitions.is_empty() {
            return;
        }
        let mut pending = self.pending.lock();
        if pending.reserve_memory(scan, budget).is_some() {
            pending.encoder.encode_scan(scan, time);
            pending.first_scan_time.get_or_insert(time);
            pending.scan_count += 1;
        } else {
            self.skipped_scan_count.fetch_add(1, Relaxed);
        }
    }

    /// Returns whether the encoder uses more than half of its memory limit. A save then frees that memory.
    pub fn is_near_memory_limit(&self, budget: &MemoryBudget) -> bool {
        self.pending.lock().is_near_memory_limit(budget)
    }

    /// Appends the buffered scans and `cluster` to the current file, and returns whether there were any
    /// scans. On an error, the buffered scans are discarded and the next save starts a new file.
    pub fn save(&self, cluster: ClusterProfile, now: UnixMillis, budget: &MemoryBudget) -> io::Result<bool> {
        let mut file = self.current_file.lock();
        let mut pending = self.pending.lock();
        let mut records = std::mem::take(&mut pending.encoder.buffer);
        let first_scan_time = pending.first_scan_time.take();
        let scan_count = std::mem::take(&mut pending.scan_count);
        let start_time = file.as_ref().map(|file| file.start_time).or(first_scan_time).unwrap_or(now);
        let should_rotate =
            start_time.start_of_day() != now.start_of_day() || pending.is_near_memory_limit(budget);
        if should_rotate {
            *pending = PendingScans::default();
        }
        drop(pending);

        let result = first_scan_time.map_or(Ok(()), |_| {
            Record::ClusterProfile(cluster).append_to(&mut records);
            self.append_frame(&mut file, start_time, &format::encode_frame(&records))
        });
        if result.is_err() {
            self.skipped_scan_count.fetch_add(scan_count, Relaxed);
            // Scans that were recorded during the write can refer to definitions in the lost frame.
            self.discard_pending_scans();
        }
        if should_rotate || result.is_err() {
            *file = None;
        }
        result.map(|()| first_scan_time.is_some())
    }

    /// If the current file has been deleted, recreates the directory and starts a new file. The unsaved
    /// scans are skipped, because they refer to definitions in the deleted file.
    pub fn restart_if_deleted(&self) {
        let mut file = self.current_file.lock();
        if file.take_if(|file| matches!(file.path.try_exists(), Ok(false))).is_some() {
            self.discard_pending_scans();
            // The next save retries this, and reports a failure.
            _ = directory::create_directory(&self.directory);
        }
    }

    /// Deletes the files that started more than 14 days before the start of the current day.
    pub fn delete_expired_files(&self, now: UnixMillis) -> io::Result<()> {
        let cutoff = now.start_of_day().saturating_sub(DAY * RETENTION_DAYS);
        let files = directory::list_files(&self.directory).unwrap_or_default();
        files.iter().filter(|file| file.start_time < cutoff).try_for_each(|file| fs::remove_file(&file.path))
    }

    fn discard_pending_scans(&self) {
        let discarded = std::mem::take(&mut *self.pending.lock());
        self.skipped_scan_count.fetch_add(discarded.scan_count, Relaxed);
    }

    /// Appends `frame` to `file`. If `file` is `None`, it first creates a file for `start_time`.
    fn append_frame(
        &self,
        file: &mut Option<CurrentFile>,
        start_time: UnixMillis,
        frame: &[u8],
    ) -> io::Result<()> {
        let day_bytes = file.as_ref().map_or_else(|| self.sum_day_bytes(start_time), |file| file.day_bytes);
        if day_bytes + frame.len() as u64 > MAX_BYTES_PER_DAY {
            let message =
                format!("today's history files have reached the limit of {}MB", MAX_BYTES_PER_DAY >> 20);
            return Err(io::Error::other(message));
        }
        let (path, bytes) = match file.take() {
            Some(file) => (file.path, frame.to_vec()),
            None => (
                directory::create_file(&self.directory, start_time)?,
                [&format::encode_header(), frame].concat(),
            ),
        };
        File::options().append(true).open(&path)?.write_all(&bytes)?;
        *file = Some(CurrentFile { path, start_time, day_bytes: day_bytes + bytes.len() as u64 });
        Ok(())
    }

    /// Returns the total size of the files that start on the same day as `time`.
    fn sum_day_bytes(&self, time: UnixMillis) -> u64 {
        let files = directory::list_files(&self.directory).unwrap_or_default();
        let day_files = files.iter().filter(|file| file.start_time.start_of_day() == time.start_of_day());
        day_files.map(|file| file.size_bytes).sum()
    }
}

impl PendingScans {
    /// Grows the reservation so that `scan` can be encoded. Returns `None` if the memory is unavailable.
    fn reserve_memory(&mut self, scan: &ScanRecord, budget: &MemoryBudget) -> Option<()> {
        let required_bytes =
            self.encoder.estimate_memory_after(scan).next_multiple_of(RESERVATION_STEP_BYTES);
        if required_bytes > self.reserved_bytes {
            (required_bytes <= budget.limit_for(memory_fractions::HISTORY_RECORDING)).then_some(())?;
            self.reservations.push(budget.reserve(required_bytes - self.reserved_bytes)?);
            self.reserved_bytes = required_bytes;
        }
        Some(())
    }

    fn is_near_memory_limit(&self, budget: &MemoryBudget) -> bool {
        self.reserved_bytes > budget.limit_for(memory_fractions::HISTORY_RECORDING) / 2
    }
}
