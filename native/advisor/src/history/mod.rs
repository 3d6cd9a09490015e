//! The access history: the scans that a catalog's queries have executed. The coordinator appends to it
//! continuously, and loads it into memory only to compute a plan or a report.

mod directory;
mod encoder;
mod format;
mod loader;
mod recorder;
mod scan_record;

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexSet;
use nearside_common::{Reservation, TableKey, UnixMillis};
use nearside_policy::{ParsedTags, PartitionDate, Rules, TablePolicy};

pub use self::directory::get_history_directory;
use self::format::StoredDate;
#[cfg(fuzzing)]
pub use self::loader::fuzz_history;
pub use self::recorder::HistoryRecorder;
pub use self::scan_record::ScanRecord;
use crate::ClusterProfile;

/// The name of the pseudo-column that represents a whole row-oriented file. No engine allows this name.
pub(crate) const WHOLE_FILE_COLUMN: &str = "";

/// A loaded history. Repeated values are stored once, and are referenced by their index in these vectors.
#[derive(Default)]
pub struct History {
    pub(crate) tables: Vec<Table>,
    /// Sorted by time.
    scans: Vec<Scan>,
    projections: Vec<Projection>,
    /// The concatenated indexes into [`Table::columns`] of all projections.
    column_indexes: Vec<u32>,
    /// Each selection is the set of partitions that a scan read, as a range of `partition_read_indexes`.
    selections: Vec<Range<u32>>,
    /// The concatenated indexes into `partition_reads` of all selections.
    partition_read_indexes: Vec<u32>,
    partition_reads: Vec<PartitionRead>,
    partition_count: usize,
    cluster: ClusterProfile,
    warnings: Vec<String>,
    _reservations: Vec<Reservation>,
}

pub(crate) struct Table {
    pub(crate) key: TableKey,
    pub(crate) schema: Box<str>,
    pub(crate) name: Box<str>,
    pub(crate) date_columns: Vec<Box<str>>,
    tags: ParsedTags,
    /// The names of the columns that any scan has read.
    pub(crate) columns: IndexSet<Box<str>, foldhash::fast::RandomState>,
}

#[derive(Clone, Copy)]
pub(crate) struct Scan {
    pub(crate) time: UnixMillis,
    projection_index: u32,
    selection_index: u32,
    /// Identifies a user only among the scans that have the same `file_id`.
    pub(crate) user_id: u32,
    /// Identifies the history file that contains the scan.
    pub(crate) file_id: u32,
}

/// A table and the columns that a scan reads from it.
struct Projection {
    table_index: u32,
    /// A range of [`History::column_indexes`].
    column_range: Range<u32>,
    /// See [`History::get_column_fraction`].
    column_fraction: f32,
}

/// The splits that a scan read from one partition.
pub(crate) struct PartitionRead {
    /// Identifies the partition among all tables. It is less than [`History::partition_count`].
    pub(crate) partition_index: u32,
    pub(crate) split_count: u32,
    /// The total size of the splits, including the columns that were not read.
    pub(crate) bytes: f32,
    date: StoredDate,
}

impl History {
    /// Returns the messages about files that were skipped or only partially loaded.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Returns the most recently recorded profile of the cluster.
    pub fn cluster(&self) -> ClusterProfile {
        self.cluster
    }

    pub fn scan_count(&self) -> usize {
        self.scans.len()
    }

    pub fn table_count(&self) -> usize {
        self.tables.len()
    }

    pub fn partition_count(&self) -> usize {
        self.partition_count
    }

    /// Returns the time of the first scan, or zero if there are no scans.
    pub fn start_time(&self) -> UnixMillis {
        self.scans.first().map_or_default(|scan| scan.time)
    }

    /// Returns the time one millisecond after the last scan, or zero if there are no scans.
    pub fn end_time(&self) -> UnixMillis {
        self.scans.last().map_or_default(|scan| UnixMillis(scan.time.0 + 1))
    }

    /// Returns the estimated bytes of the columns that the scans in `time_range` read.
    pub fn sum_read_bytes(&self, time_range: Range<UnixMillis>) -> f64 {
        let scans = self.get_scans(time_range).iter();
        scans.map(|scan| self.sum_split_bytes(scan) * self.get_projection_fraction(scan)).sum()
    }

    pub(crate) fn get_scans(&self, time_range: Range<UnixMillis>) -> &[Scan] {
        let find_index = |time| self.scans.partition_point(|scan| scan.time < time);
        self.scans.get(find_index(time_range.start)..find_index(time_range.end)).unwrap_or_default()
    }

    pub(crate) fn get_table_index(&self, scan: &Scan) -> usize {
        self.get_projection(scan).table_index as usize
    }

    /// Returns the columns that `scan` read, as indexes into [`Table::columns`].
    pub(crate) fn get_column_indexes(&self, scan: &Scan) -> &[u32] {
        get_slice(&self.column_indexes, &self.get_projection(scan).column_range)
    }

    /// Returns the estimated fraction of a file that one column occupies. The coordinator does not know
    /// the column sizes, so all columns are assumed to be equal.
    pub(crate) fn get_column_fraction(&self, scan: &Scan) -> f32 {
        self.get_projection(scan).column_fraction
    }

    /// Returns the estimated fraction of a file that all columns of `scan` occupy.
    pub(crate) fn get_projection_fraction(&self, scan: &Scan) -> f64 {
        self.get_column_indexes(scan).len() as f64 * f64::from(self.get_column_fraction(scan))
    }

    pub(crate) fn iter_partition_reads(&self, scan: &Scan) -> impl Iterator<Item = &PartitionRead> {
        self.get_partition_read_indexes(scan).iter().map(|index| self.get_partition_read(*index))
    }

    /// Returns the partition reads of `scan`, as arguments for [`Self::get_partition_read`].
    pub(crate) fn get_partition_read_indexes(&self, scan: &Scan) -> &[u32] {
        get_slice(&self.partition_read_indexes, &self.selections[scan.selection_index as usize])
    }

    pub(crate) fn get_partition_read(&self, index: u32) -> &PartitionRead {
        &self.partition_reads[index as usize]
    }

    /// Returns the total size of the splits of `scan`, including the columns that it did not read.
    pub(crate) fn sum_split_bytes(&self, scan: &Scan) -> f64 {
        self.iter_partition_reads(scan).map(|read| f64::from(read.bytes)).sum()
    }

    fn get_projection(&self, scan: &Scan) -> &Projection {
        &self.projections[scan.projection_index as usize]
    }
}

impl Table {
    fn new(schema: &str, name: &str) -> Self {
        Self {
            key: TableKey::new(schema, name),
            schema: schema.into(),
            name: name.into(),
            date_columns: Vec::new(),
            tags: ParsedTags::default(),
            columns: IndexSet::default(),
        }
    }

    /// Creates the table's policy from `rules` and its most recently recorded tags.
    pub(crate) fn create_policy(&self, rules: Arc<Rules>) -> TablePolicy {
        TablePolicy::from_parsed_tags(rules, &self.schema, &self.name, self.tags)
    }
}

impl Scan {
    /// Returns a key such that scans with equal keys read the same columns of the same partitions.
    pub(crate) fn content_key(&self) -> (u32, u32) {
        (self.projection_index, self.selection_index)
    }
}

impl PartitionRead {
    #[inline]
    pub(crate) fn date(&self) -> PartitionDate {
        self.date.into()
    }
}

fn get_slice<'a>(values: &'a [u32], range: &Range<u32>) -> &'a [u32] {
    &values[range.start as usize..range.end as usize]
}
