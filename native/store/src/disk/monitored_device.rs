//! A device whose operations update its health state.

use std::io;
use std::ops::Range;
use std::time::Instant;

use super::Device;
use super::health::{DiskHealth, SLOW_READ_THRESHOLD};

/// A probe spans many file system blocks, so that it fails on a nearly full volume.
const PROBE_BYTES: usize = 128 << 10;
const PROBE_PATTERN: u8 = 0xa5;

pub(super) struct MonitoredDevice {
    device: Box<dyn Device>,
    health: DiskHealth,
}

impl MonitoredDevice {
    pub(super) fn new(name: String, device: Box<dyn Device>) -> Self {
        Self { device, health: DiskHealth::new(name) }
    }

    pub(super) fn health(&self) -> &DiskHealth {
        &self.health
    }

    /// Returns the underlying device, for operations that must not affect the health state.
    pub(super) fn unmonitored(&self) -> &dyn Device {
        &*self.device
    }

    pub(super) fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        self.health.record_read(|| self.device.read_at(buffer, position))
    }

    pub(super) fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        self.health.record_write(|| self.device.write_at(bytes, position))
    }

    /// Only a failure is recorded as a write, because a successful discard may have performed no I/O.
    pub(super) fn discard(&self, range: Range<u64>) -> io::Result<()> {
        self.health
            .run_with_watchdog(|| self.device.discard(range))
            .or_else(|error| self.health.record_write(|| Err(error)))
    }

    /// Writes a pattern at `position`, and returns whether an uncached read returns the same bytes
    /// within [`SLOW_READ_THRESHOLD`].
    pub(super) fn run_probe(&self, position: u64) -> bool {
        let range = position..position + PROBE_BYTES as u64;
        let mut bytes = vec![PROBE_PATTERN; PROBE_BYTES];
        let write_and_read_back = || {
            self.device.write_at(&bytes, position)?;
            self.device.flush(range.clone())?;
            bytes.fill(0);
            let started_at = Instant::now();
            self.device.read_at(&mut bytes, position)?;
            let is_fast = started_at.elapsed() <= SLOW_READ_THRESHOLD;
            self.device.discard(range)?;
            io::Result::Ok(is_fast && bytes.iter().all(|byte| *byte == PROBE_PATTERN))
        };
        self.health.run_with_watchdog(write_and_read_back).unwrap_or(false)
    }
}
