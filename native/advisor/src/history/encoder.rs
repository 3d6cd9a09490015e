//! Encodes scans as the records of one history file, and writes each repeated definition only once.

use foldhash::HashMap;
use nearside_common::UnixMillis;
use xxhash_rust::xxh3::xxh3_64;

use super::ScanRecord;
use super::format::{DefinitionId, Record};

/// The peak memory per hash table entry, which occurs while a resize holds both the old and the new table.
const MAX_MAP_ENTRY_BYTES: usize = 64;
/// An upper bound of the encoded size of a record, excluding its strings and lists.
const MAX_RECORD_BYTES: usize = 48;
/// The maximum encoded size of a [`DefinitionId`].
const MAX_ID_BYTES: usize = 5;

#[derive(Default)]
pub(super) struct HistoryEncoder {
    /// The id of each definition in the file, keyed by the hash of its encoded record.
    definition_ids: HashMap<u64, DefinitionId>,
    /// The id of each user in the file, keyed by the hash of the user name. Only the ids are saved.
    user_ids: HashMap<u64, u32>,
    /// The encoded records that have not been saved.
    pub(super) buffer: Vec<u8>,
}

impl HistoryEncoder {
    /// Returns an upper bound of the encoder's memory usage in bytes after `scan` is encoded.
    pub(super) fn estimate_memory_after(&self, scan: &ScanRecord) -> u64 {
        let names = [&scan.schema, &scan.table].into_iter().chain(&scan.columns).chain(&scan.date_columns);
        let (name_count, name_bytes) =
            names.fold((0, 0), |(count, bytes), name| (count + 1, bytes + name.len()));
        // The four other records are the table, the projection, the selection and the scan.
        let record_count = name_count + scan.partitions.len() + 4;
        let buffer_bytes = self.buffer.len() + name_bytes + record_count * (MAX_RECORD_BYTES + MAX_ID_BYTES);
        let map_entry_count = self.definition_ids.len() + self.user_ids.len() + record_count;
        // The capacity of the buffer is at most twice its length.
        (map_entry_count * MAX_MAP_ENTRY_BYTES + buffer_bytes * 2) as u64
    }

    pub(super) fn encode_scan(&mut self, scan: &ScanRecord, time: UnixMillis) {
        let table = Record::Table {
            schema: self.intern_record(&Record::Name(&scan.schema)),
            name: self.intern_record(&Record::Name(&scan.table)),
            date_columns: self.intern_names(&scan.date_columns),
            tags: scan.tags,
        };
        let (table, columns) = (self.intern_record(&table), self.intern_names(&scan.columns));
        let projection = self.intern_record(&Record::Projection {
            table,
            columns,
            table_column_count: scan.table_column_count,
        });

        let mut read_ids: Vec<_> = (scan.partitions.iter())
            .map(|(partition_hash, totals)| {
                self.intern_record(&Record::PartitionRead {
                    partition_hash: partition_hash.to_le_bytes(),
                    date: totals.date.into(),
                    bytes: totals.bytes,
                    split_count: totals.split_count,
                })
            })
            .collect();
        read_ids.sort_unstable();
        // Delta-encode the ids.
        (1..read_ids.len()).rev().for_each(|index| read_ids[index] -= read_ids[index - 1]);
        let selection = self.intern_record(&Record::Selection(read_ids));

        let next_user_id = self.user_ids.len() as u32;
        let user_id = *self.user_ids.entry(xxh3_64(scan.user.as_bytes())).or_insert(next_user_id);
        Record::Scan { time, projection, selection, user_id }.append_to(&mut self.buffer);
    }

    fn intern_names(&mut self, names: &[String]) -> Vec<DefinitionId> {
        names.iter().map(|name| self.intern_record(&Record::Name(name))).collect()
    }

    /// Returns the id of `record`, and appends it to the buffer if the file does not contain it yet.
    fn intern_record(&mut self, record: &Record<'_>) -> DefinitionId {
        let (start, next_id) = (self.buffer.len(), self.definition_ids.len() as DefinitionId);
        record.append_to(&mut self.buffer);
        let id = *self.definition_ids.entry(xxh3_64(&self.buffer[start..])).or_insert(next_id);
        if id != next_id {
            self.buffer.truncate(start);
        }
        id
    }
}
