//! Samples the partitions of a long history, with probability proportional to size.
//!
//! This is systematic sampling. The partitions are sorted by table and date, and one is selected each
//! time their cumulative size passes a multiple of the sampling interval. A selected partition that is
//! smaller than the interval is scaled up to the interval. The result is equivalent to sampling file
//! ranges of that size, and unlike a random sample it represents every table and age proportionally.

use nearside_common::UnixMillis;

use crate::History;
use crate::history::Scan;

/// The factor by which the sampling interval grows until the sample is small enough.
const INTERVAL_GROWTH_FACTOR: f64 = 1.25;

pub(super) struct Sample {
    /// The scaled size of each partition of the history, or zero if it is not in the sample.
    pub(super) partition_bytes: Vec<f64>,
    /// The number of reads of one column of one partition, before sampling.
    pub(super) total_read_count: f64,
}

#[derive(Clone, Copy, Default)]
struct PartitionStats {
    partition_index: usize,
    /// The table index and the end of the partition's date.
    sort_key: (usize, Option<UnixMillis>),
    scanned_bytes: f64,
    scan_count: f64,
    read_count: f64,
}

impl PartitionStats {
    fn mean_bytes(&self) -> f64 {
        self.scanned_bytes / self.scan_count.max(1.0)
    }
}

/// Selects partitions so that `scans` make approximately `max_read_count` reads of them at most.
pub(super) fn sample_partitions(history: &History, scans: &[Scan], max_read_count: usize) -> Sample {
    let mut partitions = vec![PartitionStats::default(); history.partition_count()];
    for scan in scans {
        let (table_index, column_count) =
            (history.get_table_index(scan), history.get_column_indexes(scan).len());
        for read in history.iter_partition_reads(scan) {
            let partition = &mut partitions[read.partition_index as usize];
            partition.partition_index = read.partition_index as usize;
            partition.sort_key = (table_index, read.date().end_time());
            partition.scanned_bytes += f64::from(read.bytes);
            partition.scan_count += 1.0;
            partition.read_count += column_count as f64;
        }
    }
    partitions.retain(|partition| partition.mean_bytes() > 0.0);
    partitions.sort_by_key(|partition| partition.sort_key);

    let estimate_read_count = |interval_bytes: f64| -> f64 {
        partitions
            .iter()
            .map(|partition| partition.read_count * (partition.mean_bytes() / interval_bytes).min(1.0))
            .sum()
    };
    let mut interval_bytes = 1.0;
    while estimate_read_count(interval_bytes) > max_read_count as f64 {
        interval_bytes *= INTERVAL_GROWTH_FACTOR;
    }
    let mut partition_bytes = vec![0.0; history.partition_count()];
    let mut accumulated_bytes = interval_bytes / 2.0;
    for partition in &partitions {
        accumulated_bytes += partition.mean_bytes().min(interval_bytes);
        if accumulated_bytes >= interval_bytes {
            accumulated_bytes -= interval_bytes;
            partition_bytes[partition.partition_index] = partition.mean_bytes().max(interval_bytes);
        }
    }
    Sample { partition_bytes, total_read_count: estimate_read_count(1.0) }
}
