//! Decides which columns and fragments to fill, from the scans that have run to completion.
//!
//! - A column is filled once scans have decoded at least half as many of its rows as the fill will
//!   decode. A fill therefore never costs much more than it would already have saved.
//! - A column is not filled unless some scan of its table has requested one of its blocks, or the scan
//!   has conjuncts. A search that finds nothing requests only the columns that it filters.
//! - Columns are not filled if those of the last table scan that read the split would not fit in the cache.
//! - A preload, or a session that requests it, fills immediately.
//! - A fragment is filled when its predicate is repeated.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Instant;

use nearside_cache::DerivedEntries;
use nearside_common::{Fault, MemoryBudget, ObjectId, Reservation, memory_fractions};
use parking_lot::Mutex;
use quick_cache::UnitWeighter;
use quick_cache::sync::Cache;

use crate::context::ScanContext;
use crate::keys::{FragmentKind, ManifestKey};
use crate::program::ProgramCache;
use crate::row_groups::RowGroupBatch;
use crate::suspension::Suspension;
use crate::usage::SplitUsage;

/// The memory for one [`AdmissionCounter`] and its slot in the tracker.
const COUNTER_BYTES: u64 = 160;

/// A failed fill is retried after this many more scans.
pub(crate) const RETRY_SCAN_COUNT: i64 = 32;

/// Returns the number of decoded rows that a fill of `batch` requires and consumes.
pub(crate) fn get_fill_cost(batch: &RowGroupBatch) -> u64 {
    batch.row_count / 2
}

/// Returns whether `batch` should be filled, given a result of [`SplitAdmission::get_decoded_row_count`].
pub(crate) fn meets_fill_threshold(decoded_row_count: u64, batch: &RowGroupBatch) -> bool {
    decoded_row_count > 0 && decoded_row_count >= get_fill_cost(batch)
}

/// The admission counters of one catalog, and the other state that its scans share. The number of counters
/// is bounded, and evicting one only delays a fill.
pub struct AdmissionTracker {
    counters: Cache<ObjectId, Arc<AdmissionCounter>, UnitWeighter, foldhash::fast::RandomState>,
    suspension: Suspension,
    pub(crate) programs: ProgramCache,
}

struct AdmissionCounter {
    /// The meaning depends on the counter's key in [`ScanKeys`](crate::keys::ScanKeys):
    ///
    /// - `split_columns`: the number of rows decoded since the column's last fill.
    /// - `table_columns`: the number of splits that have requested the column.
    /// - `fragments`: the number of scans with the fragment's predicate.
    /// - `table_scan`: the size in bytes that the scan's columns would have in the cache.
    value: AtomicI64,
    /// For the counter of a split, the counter of the last table scan that read the split.
    last_table_scan: Mutex<Option<Arc<AdmissionCounter>>>,
    _reservation: Reservation,
}

impl AdmissionTracker {
    pub fn new(memory: &MemoryBudget) -> Self {
        let capacity = memory.limit_for(memory_fractions::ADMISSION_COUNTERS) / COUNTER_BYTES;
        let counters =
            Cache::with(capacity as usize, capacity, UnitWeighter, Default::default(), Default::default());
        Self { counters, suspension: Suspension::default(), programs: ProgramCache::new() }
    }

    /// Releases the compiled filters that no scan has used shortly before `now`.
    pub fn run_maintenance(&self, now: Instant) {
        self.programs.remove_idle_programs(now);
    }

    /// Returns whether the catalog currently bypasses cached columns and fragments because of an internal error.
    pub fn is_suspended(&self) -> bool {
        self.suspension.is_active(Instant::now())
    }

    /// Suspends the catalog's scans, and records the internal error `cause` as a fault.
    pub(crate) fn suspend_scans(&self, entries: &DerivedEntries, cause: impl Display) {
        self.suspension.record_error(Instant::now());
        let message = format_args!(
            "A scan of decoded columns failed, so the catalog temporarily bypasses cached columns and fragments: {cause}"
        );
        entries.faults().record_fault(Fault::Panic, message);
    }

    /// Returns the value of the counter with `key`, or zero if there is none.
    fn get_value(&self, key: ObjectId) -> i64 {
        self.counters.get(&key).map_or(0, |counter| counter.value.load(Relaxed))
    }

    /// Adds `delta` to the counter with `key`, unless that counter cannot be created.
    pub(crate) fn add_to_counter(&self, memory: &MemoryBudget, key: ObjectId, delta: i64) {
        self.update_counter(memory, key, delta);
    }

    /// Sets the counter with `key` to zero and returns true, if it is at least `min_value`.
    pub(crate) fn try_reset_counter(&self, key: ObjectId, min_value: i64) -> bool {
        let reset_value = |value| (value >= min_value).then_some(0);
        self.counters
            .get(&key)
            .is_some_and(|counter| counter.value.try_update(Relaxed, Relaxed, reset_value).is_ok())
    }

    fn update_counter(
        &self,
        memory: &MemoryBudget,
        key: ObjectId,
        delta: i64,
    ) -> Option<Arc<AdmissionCounter>> {
        self.get_or_create_counter(memory, key).inspect(|counter| _ = counter.value.fetch_add(delta, Relaxed))
    }

    /// Returns `None` if the counter does not exist and its memory cannot be reserved.
    fn get_or_create_counter(&self, memory: &MemoryBudget, key: ObjectId) -> Option<Arc<AdmissionCounter>> {
        let create_counter = || {
            let reservation = memory.reserve(COUNTER_BYTES).ok_or(())?;
            let counter = AdmissionCounter {
                value: AtomicI64::new(0),
                last_table_scan: Mutex::default(),
                _reservation: reservation,
            };
            Ok::<_, ()>(Arc::new(counter))
        };
        self.counters.get_or_insert_with(&key, create_counter).ok()
    }
}

impl AdmissionCounter {
    fn get_last_table_scan_bytes(&self) -> u64 {
        self.last_table_scan.lock().as_ref().map_or(0, |counter| counter.value.load(Relaxed) as u64)
    }
}

/// Reads and updates the admission counters for the scan of one split.
pub(crate) struct SplitAdmission {
    tracker: Arc<AdmissionTracker>,
    context: Arc<ScanContext>,
    /// The size that the columns of the last table scan that read this split would have in the cache.
    /// `None` if no scan has completed the split, or if the file's policy admits no decoded data.
    last_table_scan_bytes: Option<u64>,
    /// For each column, the decoded row count that this scan has removed from the shared counter and has
    /// not yet consumed. Removing it prevents concurrent scans from starting the same fill.
    claimed_row_counts: Vec<i64>,
}

impl SplitAdmission {
    pub(crate) fn new(tracker: Arc<AdmissionTracker>, context: Arc<ScanContext>) -> Self {
        let last_table_scan_bytes = (tracker.counters.get(&context.keys.row_groups.id))
            .filter(|_| context.entries.decision().action().admits_fragments())
            .map(|counter| counter.get_last_table_scan_bytes());
        Self { claimed_row_counts: vec![0; context.columns.len()], tracker, context, last_table_scan_bytes }
    }

    /// Returns whether this scan can fill anything: the split was scanned before, or fills are immediate.
    pub(crate) fn is_fill_candidate(&self) -> bool {
        self.last_table_scan_bytes.is_some() || self.context.entries.fills_immediately()
    }

    /// Returns the minimum number of rows that earlier scans have decoded in any of the columns with
    /// `column_indexes`. Returns zero if they must not be filled, and `u64::MAX` if fills are immediate.
    pub(crate) fn get_decoded_row_count(&self, column_indexes: impl IntoIterator<Item = usize>) -> u64 {
        let ScanContext { entries, keys, .. } = &*self.context;
        if entries.fills_immediately() {
            return u64::MAX;
        }
        let get_row_count =
            |index: usize| match self.context.program.is_some() || self.has_been_requested(index) {
                true => self.claimed_row_counts[index] + self.tracker.get_value(keys.split_columns[index]),
                false => 0,
            };
        let is_admissible = entries.decision().action().admits()
            && self.last_table_scan_bytes.is_some_and(|bytes| bytes <= entries.capacity_bytes() / 4 * 3);
        let min_row_count = column_indexes.into_iter().map(get_row_count).min();
        min_row_count.filter(|_| is_admissible).map_or(0, |row_count| row_count.max(0) as u64)
    }

    /// Returns whether the engine has requested a block of the column in any split of the table.
    pub(crate) fn has_been_requested(&self, column_index: usize) -> bool {
        self.tracker.get_value(self.context.keys.table_columns[column_index]) > 0
    }

    /// Returns the most selective fragment whose predicate has been repeated.
    pub(crate) fn choose_fragment(&self) -> Option<FragmentKind> {
        // Columns can serve any predicate, so they are filled first, and the fragment one scan later.
        let min_scan_count =
            if self.get_decoded_row_count(self.context.column_indexes()) > 0 { 2 } else { 1 };
        let is_repeated = |key: &ManifestKey| self.tracker.get_value(key.current.id) >= min_scan_count;
        let mut fragments = self.context.keys.fragments.iter().filter(|_| self.is_fill_candidate());
        fragments.find(|(_, key)| key.as_ref().is_some_and(is_repeated)).map(|(kind, _)| kind)
    }

    /// Claims the decoded row counts of the columns with `column_indexes`.
    pub(crate) fn begin_column_fill(&mut self, column_indexes: &[usize]) {
        for &index in column_indexes {
            let key = self.context.keys.split_columns[index];
            let row_count = self.tracker.get_value(key);
            self.add_to_counter(key, -row_count);
            self.claimed_row_counts[index] += row_count;
        }
    }

    /// Consumes the cost of a fill of `batch`, whether or not the fill was published.
    pub(crate) fn end_column_fill(&mut self, column_indexes: &[usize], batch: &RowGroupBatch) {
        column_indexes
            .iter()
            .for_each(|index| self.claimed_row_counts[*index] -= get_fill_cost(batch) as i64);
    }

    /// Delays the next fill of the columns with `column_indexes`, in proportion to `wasted_row_count`.
    pub(crate) fn penalize_columns(&self, column_indexes: &[usize], wasted_row_count: u64) {
        for index in column_indexes {
            self.add_to_counter(
                self.context.keys.split_columns[*index],
                -RETRY_SCAN_COUNT * wasted_row_count as i64,
            );
        }
    }

    /// Delays the next fill of the fragment by [`RETRY_SCAN_COUNT`] scans.
    pub(crate) fn penalize_fragment(&self, kind: FragmentKind) {
        if let Some(fragment) = &self.context.keys.fragments[kind] {
            self.add_to_counter(fragment.current.id, -RETRY_SCAN_COUNT);
        }
    }

    /// Records that the scan reached the end of the split. `served_chunk_bytes` is the size of the chunks
    /// that it read from the cache.
    pub(crate) fn record_completed_split(&mut self, usage: &SplitUsage, served_chunk_bytes: u64) {
        self.claimed_row_counts.fill(0);
        let keys = &self.context.keys;
        for (key, _) in keys
            .table_columns
            .iter()
            .zip(&usage.is_column_requested)
            .filter(|(_, is_requested)| **is_requested)
        {
            self.add_to_counter(*key, 1);
        }
        if usage.decoded_row_count > 0 {
            keys.split_columns
                .iter()
                .for_each(|key| _ = self.add_to_counter(*key, usage.decoded_row_count as i64));
        }
        // A search of cached columns fills no fragment, so its literals must not displace other counters.
        if self.context.program.is_none() || usage.has_read_file {
            for fragment in keys.fragments.values().flatten() {
                self.add_to_counter(fragment.current.id, 1);
            }
        }
        if let Some(split_counter) = self.add_to_counter(keys.row_groups.id, 0) {
            let cached_bytes = usage.estimated_cached_bytes + served_chunk_bytes;
            let table_scan_counter = self.add_to_counter(keys.table_scan, cached_bytes as i64);
            *split_counter.last_table_scan.lock() = table_scan_counter;
        }
    }

    /// Adds `delta` to the counter with `key` and returns that counter, or returns `None` if it cannot be created.
    fn add_to_counter(&self, key: ObjectId, delta: i64) -> Option<Arc<AdmissionCounter>> {
        self.tracker.update_counter(self.context.entries.memory(), key, delta)
    }
}

/// A scan that ends early, as under a `LIMIT`, returns its claimed row counts for the next scan to use.
impl Drop for SplitAdmission {
    fn drop(&mut self) {
        let claims = self.context.keys.split_columns.iter().zip(&self.claimed_row_counts);
        for (key, row_count) in claims.filter(|(_, row_count)| **row_count > 0) {
            self.add_to_counter(*key, *row_count);
        }
    }
}
