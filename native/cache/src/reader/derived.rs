//! The interface for layers that cache data computed from a file, such as columns and fragments.

use std::ops::Range;
use std::sync::Arc;

use nearside_common::{FaultScope, MAX_ENTRY_BYTES, MemoryBudget, ObjectId};
use nearside_policy::Decision;
use nearside_store::{Entry, EntryKind, Object, ReadSink, ServedBytes};

use crate::{Counter, FileReader, Source};

/// Reads and writes the derived entries of one file version.
///
/// It shares the [`FileReader`] through which the engine reads the file, so version validation covers both.
/// Call [`Self::check_can_serve`] before returning cached data to the engine, and
/// [`Self::check_can_publish`] before publishing data that was computed from the engine's reads.
#[derive(Clone)]
pub struct DerivedEntries(Arc<FileReader>);

impl DerivedEntries {
    pub fn new(reader: Arc<FileReader>) -> Self {
        Self(reader)
    }

    /// Returns the id of the object that holds the file's own bytes.
    pub fn file_object_id(&self) -> ObjectId {
        self.0.entries.file_object().id
    }

    /// Returns the object that `kind` and `key` identify within this file version.
    pub fn derive_object(&self, kind: EntryKind, key: &[&[u8]]) -> Object {
        self.0.entries.derive_object(kind, key)
    }

    /// Returns whether cached data may be returned to the engine, and if so records that it was. This may
    /// make an access check and a status call on `source`.
    pub fn check_can_serve(&self, source: &mut impl Source) -> bool {
        let FileReader { entries, metrics, validator, .. } = &*self.0;
        !self.is_bypassed()
            && !validator.has_changed()
            && self.0.ensure_access(source)
            && validator.check_result(true, entries, metrics, source).is_ok()
    }

    /// Returns whether at least fragments are admitted, and all bytes that have been read so far belong to
    /// the listed version. If the reader has fetched, this makes a status call on `source`.
    pub fn check_can_publish(&self, source: &mut impl Source) -> bool {
        let FileReader { entries, metrics, validator, .. } = &*self.0;
        self.decision().action().admits_fragments()
            && (!validator.has_fetched() || validator.validate_version(entries, metrics, source) == Ok(true))
    }

    /// Returns whether a cached footer shows that no row group or stripe starts in `split`. That answer is
    /// cached data, so this includes [`Self::check_can_serve`].
    pub fn is_split_empty(&self, split: &Range<u64>, source: &mut impl Source) -> bool {
        self.0.footer.is_split_empty(&self.0.entries, split) && self.check_can_serve(source)
    }

    /// Writes the longest cached prefix of `range` to `sink`.
    pub fn read_range(&self, object: &Object, range: Range<u64>, sink: &mut impl ReadSink) -> ServedBytes {
        self.0.entries.read_range(object, range, sink)
    }

    /// Returns the entry that was published for exactly `range`. It stays in memory while the caller
    /// holds it.
    ///
    /// Unlike the other reads, this does not pass a memory-only restriction on to the reader. Use it only for
    /// entries that were found through [`Self::read_record`].
    pub fn load_entry(&self, object: &Object, range: Range<u64>) -> Option<Arc<Entry>> {
        self.0.entries.load_entry(object, range)
    }

    pub fn contains_range(&self, object_id: ObjectId, range: Range<u64>) -> bool {
        self.0.entries.contains_range(object_id, range)
    }

    /// Returns the body of the record in `object`, or `None` if it is absent or fails its checksum.
    pub fn read_record(&self, object: &Object) -> Option<Vec<u8>> {
        self.0.entries.read_record(object)
    }

    /// Replaces the record in `object`. Does nothing if the new record exceeds one entry or cannot be staged.
    pub fn write_record(&self, object: &Object, body: &[u8]) {
        if let Some(entry) = self.0.entries.stage_record(object, body) {
            self.remove_range(object.id, 0..MAX_ENTRY_BYTES);
            self.publish_entry(entry);
        }
    }

    /// Like [`Self::write_record`], for a record that may never be read. It is not written to disk, and is
    /// among the first entries to be evicted unless it is read.
    pub fn write_transient_record(&self, object: &Object, body: &[u8]) {
        if let Some(entry) = self.0.entries.stage_record(object, body) {
            self.remove_range(object.id, 0..MAX_ENTRY_BYTES);
            self.0
                .entries
                .cache()
                .store
                .publish_transient_entry(entry, self.0.entries.admission().is_memory_only());
        }
    }

    /// Creates an unpublished entry. `fill` must append exactly the bytes of `range` to an empty vector.
    /// Returns `None` if the table is excluded or at its quota, or if the memory cannot be reserved.
    pub fn stage_entry(
        &self,
        object: &Object,
        range: Range<u64>,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Option<Entry> {
        self.0.entries.stage_entry(object, range, fill)
    }

    /// Makes `entry` visible, in the tiers that this file may use.
    pub fn publish_entry(&self, entry: Entry) {
        self.0.entries.publish_entry(entry);
    }

    /// Hides the entries that overlap `range` until the next restart.
    pub fn remove_range(&self, object_id: ObjectId, range: Range<u64>) {
        self.0.entries.cache().store.remove_range(object_id, range);
    }

    /// Returns whether `range` is cached on a disk that is out of service, and should not be filled again
    /// yet. `get_random` returns a uniformly distributed value, which selects the ranges that are
    /// refilled.
    pub fn should_defer_refill(
        &self,
        object_id: ObjectId,
        range: Range<u64>,
        get_random: impl FnOnce() -> u128,
    ) -> bool {
        self.0.entries.should_defer_refill(object_id, range, get_random)
    }

    /// Makes `range` of the file's own bytes the first to be evicted, after columns have replaced it.
    pub fn demote_file_range(&self, range: Range<u64>) {
        self.0.entries.cache().store.demote_range(self.0.entries.file_object().id, range);
    }

    /// Sets whether the file ranges that are being read are also being stored as columns. While they are, new
    /// entries get a lower eviction priority.
    pub fn set_superseded(&self, is_superseded: bool) {
        self.0.entries.admission().set_superseded(is_superseded);
    }

    /// Returns the current decision, which may be stricter than the one with which the file was opened.
    pub fn decision(&self) -> Decision {
        self.0.decision()
    }

    /// Returns whether the file was opened with a decision that forbids all use of the cache.
    pub fn is_bypassed(&self) -> bool {
        self.0.is_bypassed()
    }

    /// Returns whether columns are admitted and are filled on their first read.
    pub fn fills_immediately(&self) -> bool {
        self.0.entries.admission().fills_immediately()
    }

    /// Returns the maximum number of bytes that the file's table can occupy on this node.
    pub fn capacity_bytes(&self) -> u64 {
        self.0.entries.capacity_bytes()
    }

    pub fn memory(&self) -> &Arc<MemoryBudget> {
        self.0.entries.cache().memory()
    }

    pub fn faults(&self) -> &FaultScope {
        self.0.entries.cache().faults()
    }

    pub fn increment_counter(&self, counter: Counter, amount: u64) {
        self.0.metrics.increment_counter(counter, amount);
    }
}
