//! The stored dictionary of a leaf, which consecutive chunks can share.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use nearside_common::BufferReservation;

use super::format::{LeafMetadata, get_dictionary_entry};
use super::parts::{CHUNK_PART_BYTES, ChunkBytes};
use crate::buffer::{BufferBudget, OutOfMemory};
use crate::schema::LeafKind;

/// The engine receives a larger dictionary only if its own reader produced one of about that size.
pub(crate) const MAX_SERVED_DICTIONARY_BYTES: usize = 2 << 20;

/// The maximum length of [`NumberCodes::dense_codes`].
const MAX_DENSE_SPAN: usize = 1 << 16;
/// An upper bound on the memory for each entry of [`NumberCodes`], including its temporary copies.
const NUMBER_LOOKUP_BYTES_PER_ENTRY: usize = 40;
const MISSING_CODE: i32 = -1;

static NEXT_DICTIONARY_ID: AtomicU64 = AtomicU64::new(1);

/// The distinct values of a leaf. A *code* is an index into the entries.
pub struct Dictionary {
    /// Unique in the process, and never zero.
    id: u64,
    entry_count: usize,
    chunk: Arc<ChunkBytes>,
    /// The byte range of the dictionary in `chunk`.
    range: Range<usize>,
    /// A copy of the bytes, if `range` spans several parts of the chunk.
    contiguous_copy: OnceLock<Vec<u8>>,
    max_entry_bytes: OnceLock<usize>,
    number_codes: OnceLock<NumberCodes>,
    /// Whether any chunk that has used this dictionary so far has a null.
    has_nulls: AtomicBool,
    /// Whether the engine has received a page as codes into this dictionary.
    is_in_use: AtomicBool,
    _reservation: BufferReservation,
}

/// Maps each value in a dictionary of numbers to its code.
pub(crate) struct NumberCodes {
    /// The value whose code is `dense_codes[0]`.
    first_value: i64,
    /// The codes of the values near the median, indexed by `value - first_value`.
    dense_codes: Vec<i32>,
    outlier_codes: HashMap<i64, i32, foldhash::fast::RandomState>,
}

impl Dictionary {
    pub(super) fn new(
        chunk: Arc<ChunkBytes>,
        metadata: &LeafMetadata,
        kind: LeafKind,
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        let range = metadata.dictionary_offset as usize..metadata.symbol_table_offset as usize;
        let entry_count = metadata.dictionary_entry_count as usize;
        let is_contiguous = range.start / CHUNK_PART_BYTES == range.end / CHUNK_PART_BYTES;
        let copy_bytes = if is_contiguous { 0 } else { range.len() };
        let lookup_bytes = match kind {
            LeafKind::Bytes => 0,
            _ => MAX_DENSE_SPAN * size_of::<i32>() + entry_count * NUMBER_LOOKUP_BYTES_PER_ENTRY,
        };
        Ok(Self {
            id: NEXT_DICTIONARY_ID.fetch_add(1, Relaxed),
            _reservation: budget.reserve(copy_bytes + lookup_bytes)?,
            entry_count,
            chunk,
            range,
            contiguous_copy: OnceLock::new(),
            max_entry_bytes: OnceLock::new(),
            number_codes: OnceLock::new(),
            has_nulls: AtomicBool::new(false),
            is_in_use: AtomicBool::new(false),
        })
    }

    /// Returns a nonzero value that differs between dictionaries, and that changes when
    /// [`Self::has_nulls`] changes.
    #[inline]
    pub fn version(&self) -> u64 {
        self.id * 2 + u64::from(self.has_nulls())
    }

    /// Returns whether a code can equal the number of entries, which represents null.
    #[inline]
    pub fn has_nulls(&self) -> bool {
        self.has_nulls.load(Relaxed)
    }

    /// Returns the end offset of each entry as a little-endian `u32`, and the concatenated entries.
    pub fn stored_parts(&self) -> (&[[u8; 4]], &[u8]) {
        let stored = self.chunk.get_contiguous(self.range.clone()).unwrap_or_else(|| {
            self.contiguous_copy.get_or_init(|| self.chunk.read_range(self.range.clone()).into_owned())
        });
        let (end_offsets, entries) = stored.split_at(self.entry_count * size_of::<u32>());
        (end_offsets.as_chunks().0, entries)
    }

    pub(crate) fn id(&self) -> u64 {
        self.id
    }

    #[inline]
    pub(crate) fn entry_count(&self) -> usize {
        self.entry_count
    }

    pub(crate) fn stored_bytes(&self) -> usize {
        self.range.len()
    }

    pub(super) fn mark_has_nulls(&self) {
        self.has_nulls.store(true, Relaxed);
    }

    pub(crate) fn is_in_use(&self) -> bool {
        self.is_in_use.load(Relaxed)
    }

    pub(crate) fn mark_in_use(&self) {
        self.is_in_use.store(true, Relaxed);
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &[u8]> {
        let (end_offsets, entries) = self.stored_parts();
        (0..end_offsets.len() as u32).map(move |code| get_dictionary_entry(end_offsets, entries, code))
    }

    pub(crate) fn max_entry_bytes(&self) -> usize {
        *self.max_entry_bytes.get_or_init(|| self.entries().map(<[u8]>::len).max().unwrap_or(0))
    }

    pub(crate) fn number_codes(&self) -> &NumberCodes {
        self.number_codes.get_or_init(|| {
            let parse_number = |entry: &[u8]| i64::from(i32::from_le_bytes(entry.as_chunks().0[0]));
            NumberCodes::new(&self.entries().map(parse_number).collect::<Vec<_>>())
        })
    }
}

impl NumberCodes {
    fn new(values: &[i64]) -> Self {
        let mut sorted = values.to_vec();
        sorted.sort_unstable();
        // The dense table is centered on the median, because sentinel dates can be thousands of
        // years away from the other values.
        let median = sorted[sorted.len() / 2];
        sorted.retain(|value| value.abs_diff(median) < MAX_DENSE_SPAN as u64 / 2);
        let (first_value, last_value) = (sorted[0], sorted[sorted.len() - 1]);
        let mut dense_codes = vec![MISSING_CODE; (last_value - first_value + 1) as usize];
        let mut outlier_codes = HashMap::default();
        for (code, value) in (0..).zip(values) {
            match dense_codes.get_mut(value.wrapping_sub(first_value) as usize) {
                Some(slot) => *slot = code,
                None => _ = outlier_codes.insert(*value, code),
            }
        }
        Self { first_value, dense_codes, outlier_codes }
    }

    /// Returns the code of `value`, or a negative number if the dictionary does not contain it.
    #[inline]
    pub(crate) fn get_code(&self, value: i64) -> i32 {
        let code = self.dense_codes.get(value.wrapping_sub(self.first_value) as usize);
        code.or_else(|| self.outlier_codes.get(&value)).copied().unwrap_or(MISSING_CODE)
    }
}
