//! A circuit breaker for one disk, and its I/O statistics.

use std::io;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use strum::{Display, VariantArray};

/// A disk read that takes longer than this is slower than a read from remote storage.
pub(super) const SLOW_READ_THRESHOLD: Duration = Duration::from_millis(100);
/// The maximum time that a query waits for a disk read.
pub(super) const READ_TIMEOUT: Duration = Duration::from_secs(2);
/// The writer's timeout exceeds [`READ_TIMEOUT`], because the kernel throttles writes to a busy disk.
const WRITER_TIMEOUT: Duration = Duration::from_secs(5);

/// A disk is suspended at this failure score. Each fast, successful operation subtracts one.
const MAX_FAILURE_SCORE: u32 = 8;
const ERROR_PENALTY: u32 = 3;
const SLOW_READ_PENALTY: u32 = 1;

/// The newest sample has a weight of one over this value in the moving average of the latency.
const LATENCY_SAMPLE_COUNT: u64 = 16;

/// The states in order of increasing severity. In every state except `Healthy`, the disk accepts no
/// fills until it passes a probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum DiskState {
    Healthy,
    /// The volume has no free space. This is the only unhealthy state that serves reads.
    Full,
    /// Operations return errors.
    Failing,
    /// Reads take longer than reads from remote storage.
    Slow,
    /// A file of the cache directory was deleted or replaced.
    Missing,
    /// An operation timed out.
    Hung,
}

/// Statistics of either the blocking reads or the writes of a disk.
#[derive(Default)]
pub(super) struct IoStats {
    pub(super) count: AtomicU64,
    /// An exponential moving average. Concurrent updates may be lost.
    average_latency_nanos: AtomicU64,
    failure_score: AtomicU32,
}

impl IoStats {
    pub(super) fn average_latency(&self) -> Duration {
        Duration::from_nanos(self.average_latency_nanos.load(Relaxed))
    }

    fn record_latency(&self, latency: Duration) {
        let sample_count = (self.count.fetch_add(1, Relaxed) + 1).min(LATENCY_SAMPLE_COUNT) as u32;
        let average = (self.average_latency() * (sample_count - 1) + latency) / sample_count;
        self.average_latency_nanos.store(average.as_nanos() as u64, Relaxed);
    }
}

#[derive(Default)]
pub(super) struct DiskHealth {
    disk_name: String,
    /// The discriminant of a [`DiskState`].
    state: AtomicU8,
    /// The start time of the writer's current device operation, if there is one.
    writer_busy_since: Mutex<Option<Instant>>,
    /// The start time of the most recent outage.
    suspended_at: Mutex<Option<Instant>>,
    pub(super) reads: IoStats,
    pub(super) writes: IoStats,
    pub(super) error_count: AtomicU64,
    pub(super) outage_count: AtomicU64,
}

impl DiskHealth {
    pub(super) fn new(disk_name: String) -> Self {
        Self { disk_name, ..Self::default() }
    }

    pub(super) fn disk_name(&self) -> &str {
        &self.disk_name
    }

    /// Every read calls this method, so it is a single atomic load and does not check the watchdog.
    pub(super) fn is_readable(&self) -> bool {
        self.state.load(Relaxed) <= DiskState::Full as u8
    }

    pub(super) fn is_healthy(&self) -> bool {
        self.check_state() == DiskState::Healthy
    }

    /// Returns the time since the most recent outage started, or zero if there has been none.
    pub(super) fn outage_duration(&self) -> Duration {
        self.suspended_at.lock().map_or(Duration::ZERO, |suspended_at| suspended_at.elapsed())
    }

    /// Returns the state. First suspends the disk if the writer's current operation has exceeded
    /// [`WRITER_TIMEOUT`], because a blocked writer cannot report that itself.
    pub(super) fn check_state(&self) -> DiskState {
        if self.writer_busy_since.lock().is_some_and(|started_at| started_at.elapsed() > WRITER_TIMEOUT) {
            self.suspend(DiskState::Hung);
        }
        DiskState::VARIANTS[usize::from(self.state.load(Relaxed))]
    }

    /// Runs `operation` so that [`Self::check_state`] detects a timeout. Only the writer may call it.
    pub(super) fn run_with_watchdog<T>(&self, operation: impl FnOnce() -> T) -> T {
        *self.writer_busy_since.lock() = Some(Instant::now());
        let result = operation();
        *self.writer_busy_since.lock() = None;
        result
    }

    /// Runs `read`, and records its latency and result.
    pub(super) fn record_read<T>(&self, read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        self.record_io(&self.reads, SLOW_READ_THRESHOLD, read)
    }

    /// Runs `write` under the watchdog, and records its latency and result. A slow write has no
    /// penalty, because its only effect is that the fill queue drops fills.
    pub(super) fn record_write(&self, write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        self.record_io(&self.writes, Duration::MAX, || self.run_with_watchdog(write))
    }

    /// Takes the disk out of service. The most severe `state` persists until [`Self::resume`].
    pub(super) fn suspend(&self, state: DiskState) {
        if self.state.fetch_max(state as u8, Relaxed) == DiskState::Healthy as u8 {
            self.outage_count.fetch_add(1, Relaxed);
            *self.suspended_at.lock() = Some(Instant::now());
            tracing::warn!(
                "Cache directory {:?} is {state}, and out of service until it passes a probe",
                self.disk_name
            );
        }
    }

    /// Returns the disk to service, and resets its failure scores.
    pub(super) fn resume(&self) {
        [&self.reads, &self.writes].iter().for_each(|stats| stats.failure_score.store(0, Relaxed));
        self.state.store(DiskState::Healthy as u8, Relaxed);
        tracing::info!("Cache directory {:?} is back in service", self.disk_name);
    }

    fn record_io<T>(
        &self,
        stats: &IoStats,
        slow_threshold: Duration,
        operation: impl FnOnce() -> io::Result<T>,
    ) -> io::Result<T> {
        let started_at = Instant::now();
        let result = operation();
        let latency = started_at.elapsed();
        stats.record_latency(latency);

        let add_penalty = |penalty, state| {
            if stats.failure_score.fetch_add(penalty, Relaxed) + penalty >= MAX_FAILURE_SCORE {
                self.suspend(state);
            }
        };
        self.error_count.fetch_add(result.is_err().into(), Relaxed);
        match result.as_ref().map_err(io::Error::kind) {
            Err(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => self.suspend(DiskState::Full),
            Err(_) => add_penalty(ERROR_PENALTY, DiskState::Failing),
            Ok(_) if latency > slow_threshold => add_penalty(SLOW_READ_PENALTY, DiskState::Slow),
            Ok(_) => _ = stats.failure_score.try_update(Relaxed, Relaxed, |score| score.checked_sub(1)),
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// System tables and alerts expose these names.
    #[test]
    fn state_names_are_stable() {
        let names: Vec<_> = DiskState::VARIANTS.iter().map(DiskState::to_string).collect();
        assert_eq!(names, ["healthy", "full", "failing", "slow", "missing", "hung"]);
    }
}
