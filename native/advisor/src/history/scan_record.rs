//! Accumulates the description of one scan while its splits are enumerated.

use indexmap::IndexMap;
use nearside_common::{TableKey, parse_partition_name};
use nearside_policy::{ParsedTags, PartitionDate, TablePolicy};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::WHOLE_FILE_COLUMN;

/// Trino's default limit on the partitions of one scan. Splits are ignored once a record has this many.
const MAX_PARTITION_COUNT: usize = 1_000_000;

/// One scan of one table, before it is appended to the history.
pub struct ScanRecord {
    pub(super) schema: String,
    pub(super) table: String,
    pub(super) user: String,
    pub(super) columns: Vec<String>,
    pub(super) table_column_count: u32,
    pub(super) date_columns: Vec<String>,
    pub(super) tags: ParsedTags,
    /// Keyed by the hash of the table and the partition name.
    pub(super) partitions: IndexMap<u64, PartitionTotals, foldhash::fast::RandomState>,
    table_key: TableKey,
}

pub(super) struct PartitionTotals {
    pub(super) date: PartitionDate,
    pub(super) bytes: u64,
    pub(super) split_count: u32,
}

impl ScanRecord {
    /// Creates the record of a scan that reads `columns`. `table_column_count` is the number of columns
    /// in the table's files. Zero means unknown, and the scan is then assumed to read whole files.
    pub fn new(schema: &str, table: &str, user: &str, columns: Vec<String>, table_column_count: u32) -> Self {
        let mut record = Self {
            schema: schema.into(),
            table: table.into(),
            user: user.into(),
            columns,
            table_column_count,
            date_columns: Vec::new(),
            tags: ParsedTags::default(),
            partitions: IndexMap::default(),
            table_key: TableKey::new(schema, table),
        };
        if table_column_count == 0 {
            record.mark_whole_file_reads();
        }
        record
    }

    /// Records that the scan reads every byte regardless of its columns, as in a row-oriented format.
    pub fn mark_whole_file_reads(&mut self) {
        if self.columns != [WHOLE_FILE_COLUMN] {
            (self.columns, self.table_column_count) = (vec![WHOLE_FILE_COLUMN.into()], 1);
        }
    }

    /// Adds `split_count` splits with a total size of `bytes`. `policy` is the policy of the scanned
    /// table, and `partition_name` is empty if the table is unpartitioned.
    pub fn add_splits(&mut self, policy: &TablePolicy, partition_name: &str, bytes: u64, split_count: u32) {
        if self.partitions.len() >= MAX_PARTITION_COUNT {
            return;
        }
        self.tags = policy.tags();
        let create_totals = || {
            let values: Vec<_> = parse_partition_name(partition_name).collect();
            let date = policy.get_partition_date(&values);
            if self.date_columns.is_empty() && date.end_time().is_some() {
                self.date_columns = policy.get_date_columns(&values);
            }
            PartitionTotals { date, bytes: 0, split_count: 0 }
        };
        let partition_hash = xxh3_64_with_seed(partition_name.as_bytes(), self.table_key.0);
        let totals = self.partitions.entry(partition_hash).or_insert_with(create_totals);
        totals.bytes = totals.bytes.saturating_add(bytes);
        totals.split_count = totals.split_count.saturating_add(split_count);
    }
}
