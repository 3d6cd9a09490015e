//! Reads and writes cached conditions. A *condition* holds the outcomes of one conjunct in one chunk.
//!
//! ```text
//! condition | is transient: u8 | outcomes |
//! ```
//!
//! A new condition is transient: it is only in memory, and among the first entries to be evicted. The
//! first scan that finds it stores it as a regular entry. Literals that are used once therefore
//! displace nothing that has been reused.

use nearside_cache::{Counter, DerivedEntries};
use nearside_columnar::ConjunctSet;
use nearside_common::ObjectId;
use nearside_store::{EntryKind, Object};

use crate::keys::KeyHash;

/// A regular entry is replaced if a scan has added more than one outcome for every this many that it has.
const MIN_GROWTH_DIVISOR: usize = 64;

/// The condition of one conjunct in the chunk that is being served.
pub(crate) struct Condition {
    conjunct_index: usize,
    object: Object,
    /// `None` if the condition was not cached.
    cached: Option<CachedCondition>,
}

struct CachedCondition {
    row_count: usize,
    is_transient: bool,
}

impl Condition {
    /// Imports the cached outcomes of the conjunct at `conjunct_index` into `conjuncts`, if there are any.
    pub(crate) fn look_up(
        entries: &DerivedEntries,
        rows_hash: &KeyHash,
        conjunct_hash: &KeyHash,
        conjunct_index: usize,
        conjuncts: &mut ConjunctSet,
    ) -> Self {
        let object = entries.derive_object(EntryKind::Fragment, &[b"condition", rows_hash, conjunct_hash]);
        let cached = entries.read_record(&object).and_then(|record| {
            let (is_transient, outcomes) = record.split_first()?;
            let row_count = conjuncts.import_outcomes(conjunct_index, outcomes)?;
            Some(CachedCondition { row_count, is_transient: *is_transient != 0 })
        });
        entries.increment_counter(Counter::ConditionHits, cached.is_some().into());
        Self { conjunct_index, object, cached }
    }

    pub(crate) fn conjunct_index(&self) -> usize {
        self.conjunct_index
    }

    pub(crate) fn object_id(&self) -> ObjectId {
        self.object.id
    }

    pub(crate) fn is_cached(&self) -> bool {
        self.cached.is_some()
    }

    /// Stores the outcomes in `conjuncts`, unless they add little to the cache. The caller must have
    /// checked that it can publish.
    pub(crate) fn publish_outcomes(&self, entries: &DerivedEntries, conjuncts: &mut ConjunctSet) {
        let row_count = conjuncts.finish_outcomes(self.conjunct_index);
        let is_useful = match &self.cached {
            None => row_count > 0 && !conjuncts.is_skipped(self.conjunct_index),
            Some(cached) => {
                cached.is_transient || row_count > cached.row_count + cached.row_count / MIN_GROWTH_DIVISOR
            }
        };
        if !is_useful {
            return;
        }
        let mut record = vec![u8::from(!self.is_cached())];
        conjuncts.export_outcomes(self.conjunct_index, &mut record);
        match self.cached {
            None => entries.write_transient_record(&self.object, &record),
            Some(_) => entries.write_record(&self.object, &record),
        }
        entries.increment_counter(Counter::ConditionFills, 1);
        entries.increment_counter(Counter::DecodedFillBytes, record.len() as u64);
    }
}
