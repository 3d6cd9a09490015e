//! Converts a history to a sampled sequence of item reads. An item is one column of one partition.

use std::ops::Range;

use foldhash::HashMap;
use nearside_common::UnixMillis;
use nearside_policy::ScanSizeHistory;

use super::sampling::{Sample, sample_partitions};
use crate::History;
use crate::history::{PartitionRead, Scan};

pub struct Trace<'a> {
    pub(super) history: &'a History,
    scans: Vec<SampledScan<'a>>,
    /// See [`Sample::partition_bytes`].
    partition_bytes: Vec<f64>,
    /// The index of the item of each read, ordered by scan, then by partition, then by column.
    pub(super) reads: Vec<u32>,
    /// Maps (partition index, column index) to the item index.
    pub(super) item_indexes: HashMap<(u32, u32), u32>,
    pub(super) item_bytes: Vec<f64>,
    sampled_fraction: f64,
}

/// A scan that reads at least one sampled item.
pub(super) struct SampledScan<'a> {
    pub(super) scan: &'a Scan,
    /// The bytes that the scan reads from all of its partitions, including those that are not sampled.
    pub(super) read_bytes: f64,
    pub(super) is_unusual: bool,
    /// The number of consecutive elements of [`Trace::reads`] that belong to the scan.
    read_count: usize,
}

impl<'a> Trace<'a> {
    /// Samples the scans in `time_range` so that the trace has approximately `max_read_count` reads at most.
    pub fn new(history: &'a History, time_range: Range<UnixMillis>, max_read_count: usize) -> Self {
        let all_scans = history.get_scans(time_range);
        let Sample { partition_bytes, total_read_count } =
            sample_partitions(history, all_scans, max_read_count);
        let (mut reads, mut item_indexes, mut item_bytes) = (Vec::new(), HashMap::default(), Vec::new());
        let (mut scans, scan_sizes) = (Vec::new(), ScanSizeHistory::default());
        for scan in all_scans {
            let table = history.tables[history.get_table_index(scan)].key;
            let split_bytes = history.sum_split_bytes(scan);
            let is_unusual = scan_sizes
                .get_unusual_scan_threshold(table)
                .is_some_and(|threshold| split_bytes as u64 > threshold);
            scan_sizes.record_scan(table, split_bytes as u64);
            let first_read_index = reads.len();
            for PartitionRead { partition_index, .. } in history.iter_partition_reads(scan) {
                let bytes =
                    partition_bytes[*partition_index as usize] * f64::from(history.get_column_fraction(scan));
                for column_index in history.get_column_indexes(scan).iter().filter(|_| bytes > 0.0) {
                    reads.push(*item_indexes.entry((*partition_index, *column_index)).or_insert_with(|| {
                        item_bytes.push(bytes);
                        item_bytes.len() as u32 - 1
                    }));
                }
            }
            let read_count = reads.len() - first_read_index;
            if read_count > 0 {
                let read_bytes = split_bytes * history.get_projection_fraction(scan);
                scans.push(SampledScan { scan, read_bytes, is_unusual, read_count });
            }
        }
        let sampled_fraction = reads.len() as f64 / total_read_count.max(1.0);
        Self { history, scans, partition_bytes, reads, item_indexes, item_bytes, sampled_fraction }
    }

    /// Returns the fraction of the reads in the time range that the trace contains.
    pub fn sampled_fraction(&self) -> f64 {
        self.sampled_fraction
    }

    /// Iterates over the scans, each with the indexes of the items that it reads.
    pub(super) fn iter_scans(&self) -> impl Iterator<Item = (&SampledScan<'a>, &[u32])> {
        self.scans
            .iter()
            .scan(&self.reads[..], |reads, scan| Some((scan, reads.split_off(..scan.read_count)?)))
    }

    /// Returns the scaled size of one column of the partition of `read`, or zero if it is not sampled.
    pub(super) fn get_column_bytes(&self, scan: &Scan, read: &PartitionRead) -> f64 {
        self.partition_bytes[read.partition_index as usize]
            * f64::from(self.history.get_column_fraction(scan))
    }
}
