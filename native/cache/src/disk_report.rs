//! The state of each of a catalog's disks.

use std::path::PathBuf;

use nearside_store::DiskState;

use crate::Cache;
use crate::node::ConfiguredDisk;

/// One row of `system.cache_disks`. The fields have the names and the order of its columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiskReport {
    pub directory: PathBuf,
    /// The name of the [`DiskState`], or `recovering` while a healthy disk loads its index.
    pub state: String,
    pub used_bytes: u64,
    pub max_bytes: u64,
    pub pending_fill_bytes: u64,
    pub reads: u64,
    pub read_latency_micros: u64,
    pub writes: u64,
    pub write_latency_micros: u64,
    pub errors: u64,
    pub corrupt_reads: u64,
    pub shed_reads: u64,
    pub outages: u64,
}

impl Cache {
    pub fn collect_disk_reports(&self) -> Vec<DiskReport> {
        self.resources.disks.iter().map(create_report).collect()
    }
}

fn create_report(ConfiguredDisk { path, capacity_bytes, disk }: &ConfiguredDisk) -> DiskReport {
    let status = disk.status();
    let is_recovering = status.state == DiskState::Healthy && disk.is_recovering();
    DiskReport {
        directory: path.clone(),
        state: if is_recovering { "recovering".into() } else { status.state.to_string() },
        used_bytes: disk.used_bytes(),
        max_bytes: *capacity_bytes,
        pending_fill_bytes: disk.queued_bytes(),
        reads: status.read_count,
        read_latency_micros: status.read_latency.as_micros() as u64,
        writes: status.write_count,
        write_latency_micros: status.write_latency.as_micros() as u64,
        errors: status.error_count,
        corrupt_reads: status.corrupt_read_count,
        shed_reads: status.shed_read_count,
        outages: status.outage_count,
    }
}
