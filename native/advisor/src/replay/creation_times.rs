//! Estimates when partitions were created, in order to simulate preloads. The history has no creation
//! times, so a partition is assumed to be created at the end of its date.

use nearside_common::UnixMillis;

use crate::History;
use crate::history::{PartitionRead, Scan};

/// The preloadable partitions of each table, indexed by table and sorted by creation time.
pub(super) struct PartitionCreationTimes<'a>(Vec<Vec<PartitionCreation<'a>>>);

pub(super) struct PartitionCreation<'a> {
    /// The creation time, which is always the start of a day.
    pub(super) time: UnixMillis,
    pub(super) first_scan: &'a Scan,
    pub(super) first_read: &'a PartitionRead,
}

impl<'a> PartitionCreationTimes<'a> {
    pub(super) fn new(history: &'a History) -> Self {
        let mut creations_by_table: Vec<_> = history.tables.iter().map(|_| Vec::new()).collect();
        let mut is_seen = vec![false; history.partition_count()];
        for first_scan in history.get_scans(history.start_time()..history.end_time()) {
            for first_read in history.iter_partition_reads(first_scan) {
                // A partition that was read before the end of its date already existed, so it is not preloaded.
                if let Some(time) = first_read.date().end_time().filter(|time| *time == time.start_of_day())
                    && !std::mem::replace(&mut is_seen[first_read.partition_index as usize], true)
                    && time <= first_scan.time
                {
                    let creation = PartitionCreation { time, first_scan, first_read };
                    creations_by_table[history.get_table_index(first_scan)].push(creation);
                }
            }
        }
        creations_by_table.iter_mut().for_each(|creations| creations.sort_by_key(|creation| creation.time));
        Self(creations_by_table)
    }

    /// Returns the table's partitions that were created at `day_start`. If no query read any of them, they
    /// are missing from the history, and the most recent earlier partitions are returned as an estimate.
    pub(super) fn find_latest_partitions(
        &self,
        table_index: usize,
        day_start: UnixMillis,
    ) -> &[PartitionCreation<'a>] {
        let creations = &self.0[table_index];
        let existing = &creations[..creations.partition_point(|creation| creation.time <= day_start)];
        existing.chunk_by(|left, right| left.time == right.time).next_back().unwrap_or_default()
    }
}
