//! Locates the rows of a fragment that was filtered by conjuncts.
//!
//! If serving a fragment fails, the engine's reader finds its position by counting the rows that pass
//! the static filters. It cannot apply conjuncts, so such a fragment has a record with the ordinal of
//! each of its rows among those rows, as a Roaring bitmap in the portable format.

use nearside_cache::DerivedEntries;
use nearside_store::{EntryKind, Object};
use roaring::RoaringBitmap;

use crate::keys::hash_fragment_rows;
use crate::manifest::StoredChunk;

/// Bounds the memory of the ordinals, and lets their record fit in one entry.
pub(crate) const MAX_FRAGMENT_ROWS: u64 = 256 << 10;

#[derive(Default)]
pub(crate) struct FragmentRows {
    ordinals: RoaringBitmap,
    /// The number of rows so far that have passed the static filters.
    matching_row_count: u32,
}

impl FragmentRows {
    /// Appends the `selected_rows` of a page that has `row_count` rows that pass the static filters.
    /// Returns `None` if the ordinals exceed 32 bits.
    pub(crate) fn append_page(&mut self, selected_rows: &[i32], row_count: usize) -> Option<()> {
        let first_ordinal = self.matching_row_count;
        self.matching_row_count = first_ordinal.checked_add(row_count.try_into().ok()?)?;
        self.ordinals.extend(selected_rows.iter().map(|row| first_ordinal + *row as u32));
        Some(())
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.ordinals.len()
    }

    /// Returns the number of rows that pass the static filters and precede `row` of the fragment.
    pub(crate) fn get_ordinal(&self, row: u64) -> u64 {
        self.ordinals.select(row as u32).expect("The row should be in the fragment").into()
    }

    /// Reads the record of the fragment that has `chunks`.
    pub(crate) fn read_record(entries: &DerivedEntries, chunks: &[StoredChunk]) -> Option<Self> {
        let record = entries.read_record(&derive_object(entries, chunks))?;
        Some(Self { ordinals: RoaringBitmap::deserialize_from(&record[..]).ok()?, matching_row_count: 0 })
    }

    pub(crate) fn write_record(&self, entries: &DerivedEntries, chunks: &[StoredChunk]) {
        let mut record = Vec::new();
        self.ordinals.serialize_into(&mut record).expect("Writing to a Vec should not fail");
        entries.write_record(&derive_object(entries, chunks), &record);
    }
}

fn derive_object(entries: &DerivedEntries, chunks: &[StoredChunk]) -> Object {
    entries.derive_object(EntryKind::Fragment, &[b"ordinals", &hash_fragment_rows(chunks)])
}
