//! The store operations on one file version, with the file's time to live, quota and admission applied.
//!
//! This module neither checks access nor validates versions. Its callers do both.

use std::ops::Range;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use nearside_common::{MAX_ENTRY_BYTES, ObjectId, TableKey, Timestamp, hash_fields};
use nearside_store::{Entry, EntryKind, Object, ReadOptions, ReadSink, ServedBytes, TableState, Tier};

use super::admission::AdmissionState;
use super::offline_disk;
use super::records::{self, decode_record, encode_record};
use crate::{Cache, FileContext};

pub(super) struct FileEntries {
    cache: Arc<Cache>,
    table: Arc<TableState>,
    /// The object that holds the file's bytes.
    file_object: Object,
    file_length: u64,
    admission: AdmissionState,
    /// The fill time of every entry that this reader creates.
    opened_at: Timestamp,
    /// Entries that were filled at or before this time are treated as absent.
    expiry_cutoff: Timestamp,
}

impl FileEntries {
    pub(super) fn new(
        cache: Arc<Cache>,
        table: Arc<TableState>,
        file: &FileContext,
        admission: AdmissionState,
        now: SystemTime,
    ) -> Self {
        Self {
            table,
            file_object: cache.namespace.create_file_object(file),
            file_length: file.version.length,
            admission,
            opened_at: now.into(),
            expiry_cutoff: now.checked_sub(cache.ttl()).unwrap_or(UNIX_EPOCH).into(),
            cache,
        }
    }

    pub(super) fn cache(&self) -> &Cache {
        &self.cache
    }

    pub(super) fn admission(&self) -> &AdmissionState {
        &self.admission
    }

    pub(super) fn file_object(&self) -> &Object {
        &self.file_object
    }

    /// Returns the listed length of the file.
    pub(super) fn file_length(&self) -> u64 {
        self.file_length
    }

    pub(super) fn table_key(&self) -> TableKey {
        TableKey::new(&self.file_object.metadata.schema, &self.file_object.metadata.table)
    }

    pub(super) fn capacity_bytes(&self) -> u64 {
        self.cache
            .get_capacity_bytes(self.admission.is_memory_only())
            .min(self.table.quota().unwrap_or(u64::MAX))
    }

    pub(super) fn derive_object(&self, kind: EntryKind, key: &[&[u8]]) -> Object {
        let file_id = u128::from(self.file_object.id).to_le_bytes();
        let id = hash_fields(&[&[kind as u8], &file_id, &hash_fields(key).to_le_bytes()]);
        self.file_object.derive_object(id.into(), kind)
    }

    /// Returns the parts of `range` of the file that are not cached, in order.
    pub(super) fn find_file_gaps(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        self.cache.store.find_gaps(self.file_object.id, range, self.expiry_cutoff).into_iter()
    }

    pub(super) fn has_any_file_bytes(&self, range: Range<u64>) -> bool {
        self.find_file_gaps(range.clone()).map(|gap| gap.end - gap.start).sum::<u64>()
            < range.end - range.start
    }

    pub(super) fn has_all_file_bytes(&self, range: Range<u64>) -> bool {
        self.contains_range(self.file_object.id, range)
    }

    pub(super) fn contains_range(&self, object_id: ObjectId, range: Range<u64>) -> bool {
        self.cache.store.find_gaps(object_id, range, self.expiry_cutoff).is_empty()
    }

    /// Writes the longest cached prefix of `range` to `sink`. A hit on a memory-only entry makes this reader
    /// memory-only too.
    pub(super) fn read_range(
        &self,
        object: &Object,
        range: Range<u64>,
        sink: &mut impl ReadSink,
    ) -> ServedBytes {
        let options =
            ReadOptions { expiry_cutoff: self.expiry_cutoff, priority: self.admission.hit_priority() };
        let served = self.cache.store.read_range(object, range, options, sink);
        if served.is_memory_only {
            self.admission.set_memory_only();
        }
        served
    }

    pub(super) fn load_entry(&self, object: &Object, range: Range<u64>) -> Option<Arc<Entry>> {
        self.cache.store.load_entry(object, range, self.expiry_cutoff)
    }

    pub(super) fn should_defer_refill(
        &self,
        object_id: ObjectId,
        range: Range<u64>,
        get_random: impl FnOnce() -> u128,
    ) -> bool {
        let outage = self.cache.store.find_offline_disk_outage(object_id, range, self.expiry_cutoff);
        outage.is_some_and(|outage| !offline_disk::should_refill(outage, get_random()))
    }

    /// Returns whether the table's quota allows `bytes` more in both tiers.
    pub(super) fn check_quota(&self, bytes: u64) -> bool {
        [Tier::Memory, Tier::Disk].into_iter().all(|tier| self.table.check_quota(tier, bytes))
    }

    pub(super) fn stage_entry(
        &self,
        object: &Object,
        range: Range<u64>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Option<Entry> {
        if self.table.is_excluded(Tier::Memory) || !self.check_quota(range.end - range.start) {
            return None;
        }
        self.cache.store.stage_entry(object, range, self.opened_at, fill)
    }

    pub(super) fn publish_entry(&self, mut entry: Entry) {
        entry.set_priority(self.admission.fill_priority());
        if self.admission.is_memory_only() {
            self.cache.store.publish_entry_in_memory(entry);
        } else {
            self.cache.store.publish_entry(entry);
        }
    }

    pub(super) fn read_record(&self, object: &Object) -> Option<Vec<u8>> {
        let mut record = Vec::new();
        self.read_range(object, 0..MAX_ENTRY_BYTES, &mut record);
        decode_record(&record).map(<[u8]>::to_vec)
    }

    /// Like [`Self::stage_entry`]. Also returns `None` if the record does not fit in one entry.
    pub(super) fn stage_record(&self, object: &Object, body: &[u8]) -> Option<Entry> {
        let record_bytes = records::HEADER_BYTES + body.len() as u64;
        if record_bytes > MAX_ENTRY_BYTES {
            return None;
        }
        self.stage_entry(object, 0..record_bytes, |record| encode_record(body, record))
    }
}
