//! Measures the rows that are selected for a page, so that the page stays within its size limit.
//!
//! Each size is an upper bound on the memory that the rows occupy in the engine. It is computed from
//! the stored lengths of strings and lists, without decoding any value.

use std::iter::once;
use std::ops::Range;

use super::ChunkLayout;
use crate::chunk::{LeafReader, StringEncoding, compute_running_totals, get_dictionary_entry};
use crate::encoding::fsst::MAX_SYMBOL_BYTES;
use crate::schema::LeafKind;
use crate::selection::{RowMask, VECTOR_ROWS};

/// These limits apply if the engine's limits are higher.
const MAX_PAGE_ROWS: u64 = 8192;
const MAX_PAGE_BYTES: u64 = 1 << 20;

/// The size of values that the engine will probably not materialize is divided by up to this factor.
const MAX_DISCOUNT_FACTOR: u64 = 8;

/// If the longest string of a vector has at most this length, every string counts as that long,
/// which avoids decoding the lengths.
const MAX_UNIFORM_BYTES: u64 = 64;
/// The same limit for strings that are list elements.
const MAX_UNIFORM_ELEMENT_BYTES: u64 = 512;
/// The same limit for a vector whose longest string is at most twice as long as a typical one.
const MAX_LOW_VARIANCE_BYTES: u64 = 4096;

/// The size of a number in the engine.
const NUMBER_BYTES: u64 = 8;
/// The size of the offset of a string or a list in the engine.
const OFFSET_BYTES: u64 = 4;

/// The memory that measuring needs for each leaf.
pub(super) const LEAF_WORKSPACE_BYTES: usize = VECTOR_ROWS * size_of::<i64>();

pub(super) struct PageSizer {
    max_rows: usize,
    max_bytes: u64,
    /// At most the engine's size limit divided by `max_bytes`, so that a page stays within the
    /// engine's limit even if all its discounted values are materialized.
    discount_factor: u64,
    /// Whether the current page has no filters, and so has the same rows as one of the engine's reader.
    is_unfiltered: bool,
    /// The part of `max_bytes` that the current page has not used.
    remaining_bytes: u64,
    columns: Vec<ColumnSizer>,
}

struct ColumnSizer {
    /// Whether the engine will probably not request this column.
    is_lazy: bool,
    leaves: Vec<LeafSizes>,
}

/// The sizes of the strings or lists in the most recently measured vector of a leaf.
#[derive(Default)]
struct LeafSizes {
    vector_index: Option<usize>,
    /// The size that is assumed for every string. `None` if `ends` holds the individual sizes.
    uniform_bytes: Option<u64>,
    /// The running total of the string sizes in the vector, or the end index of each list's elements.
    ends: Option<Box<[i64; VECTOR_ROWS]>>,
}

/// How strings count if the engine receives them as codes into its reader's dictionary.
#[derive(Clone, Copy)]
struct DictionaryDiscount {
    /// The size of such strings is divided by this factor.
    factor: u64,
    /// If true, such strings do not count, because the engine's reader would return the same codes.
    is_unfiltered: bool,
}

impl PageSizer {
    /// `max_page_rows` and `max_page_bytes` are the engine's limits.
    pub(super) fn new(layouts: &[ChunkLayout<'_>], max_page_rows: u64, max_page_bytes: u64) -> Self {
        let max_bytes = max_page_bytes.clamp(1, MAX_PAGE_BYTES);
        let create_sizer = |layout: &ChunkLayout<'_>| ColumnSizer {
            is_lazy: false,
            leaves: layout.leaves.iter().map(|_| LeafSizes::default()).collect(),
        };
        Self {
            max_rows: max_page_rows.clamp(1, MAX_PAGE_ROWS) as usize,
            max_bytes,
            discount_factor: (max_page_bytes / max_bytes).clamp(1, MAX_DISCOUNT_FACTOR),
            is_unfiltered: false,
            remaining_bytes: max_bytes,
            columns: layouts.iter().map(create_sizer).collect(),
        }
    }

    pub(super) fn max_rows(&self) -> usize {
        self.max_rows
    }

    pub(super) fn begin_page(&mut self, is_unfiltered: bool, is_lazy: impl Fn(usize) -> bool) {
        (self.remaining_bytes, self.is_unfiltered) = (self.max_bytes, is_unfiltered);
        self.columns.iter_mut().enumerate().for_each(|(index, column)| column.is_lazy = is_lazy(index));
    }

    /// Adds the size of the `rows` of the vector at `vector_index` to the page and returns true, or
    /// returns false if they do not fit.
    pub(super) fn try_add_rows(
        &mut self,
        columns: &[Vec<LeafReader>],
        vector_index: usize,
        rows: &RowMask,
    ) -> bool {
        let mut remaining_bytes = self.remaining_bytes;
        for (sizer, readers) in self.columns.iter_mut().zip(columns) {
            let (column_factor, dictionary_factor) =
                if sizer.is_lazy { (self.discount_factor, 1) } else { (1, self.discount_factor) };
            let discount =
                DictionaryDiscount { factor: dictionary_factor, is_unfiltered: self.is_unfiltered };
            let size_bytes =
                sizer.measure_rows(readers, vector_index, rows, discount, remaining_bytes * column_factor);
            match remaining_bytes.checked_sub(size_bytes.div_ceil(column_factor)) {
                Some(difference) => remaining_bytes = difference,
                None => return false,
            }
        }
        self.remaining_bytes = remaining_bytes;
        true
    }
}

impl ColumnSizer {
    /// Returns the size in bytes of the `rows` of the vector at `vector_index`. It stops early once
    /// the size exceeds `limit_bytes`, so a result above that limit is only a lower bound.
    fn measure_rows(
        &mut self,
        readers: &[LeafReader],
        vector_index: usize,
        rows: &RowMask,
        discount: DictionaryDiscount,
        limit_bytes: u64,
    ) -> u64 {
        let (mut size_bytes, first_row, row_count) =
            (0, vector_index * VECTOR_ROWS, rows.count_rows() as u64);
        for (leaf_index, reader) in
            readers.iter().enumerate().filter(|(_, reader)| reader.leaf.parent.is_none())
        {
            match reader.leaf.kind {
                LeafKind::Bytes => {
                    let sizes = &mut self.leaves[leaf_index];
                    size_bytes += row_count * OFFSET_BYTES
                        + sizes.measure_strings(reader, vector_index, rows.runs(), row_count, discount);
                }
                LeafKind::List => {
                    for run in rows.runs() {
                        let Some(remaining_bytes) = limit_bytes.checked_sub(size_bytes) else {
                            return size_bytes;
                        };
                        let range = first_row + run.start..first_row + run.end;
                        size_bytes +=
                            self.measure_range(readers, leaf_index, range, discount, remaining_bytes);
                    }
                }
                _ => size_bytes += row_count * NUMBER_BYTES,
            }
        }
        size_bytes
    }

    /// Returns the size in bytes of the rows in `range` of the leaf at `leaf_index`, including list
    /// elements. `limit_bytes` is as in [`Self::measure_rows`].
    fn measure_range(
        &mut self,
        readers: &[LeafReader],
        leaf_index: usize,
        mut range: Range<usize>,
        discount: DictionaryDiscount,
        limit_bytes: u64,
    ) -> u64 {
        let (reader, sizes, row_count) =
            (&readers[leaf_index], &mut self.leaves[leaf_index], range.len() as u64);
        match reader.leaf.kind {
            _ if row_count == 0 => 0,
            LeafKind::Bytes => {
                let mut size_bytes = row_count * OFFSET_BYTES;
                while !range.is_empty() && size_bytes <= limit_bytes {
                    let (vector_index, first_row) = (range.start / VECTOR_ROWS, range.start % VECTOR_ROWS);
                    let run = first_row..VECTOR_ROWS.min(first_row + range.len());
                    range.start += run.len();
                    size_bytes += sizes.measure_strings(
                        reader,
                        vector_index,
                        once(run.clone()),
                        run.len() as u64,
                        discount,
                    );
                }
                size_bytes
            }
            LeafKind::List => {
                let elements =
                    sizes.find_list_start(reader, range.start)..sizes.find_list_start(reader, range.end);
                let is_child = |index: &usize| readers[*index].leaf.parent == Some(leaf_index);
                let mut size_bytes = row_count * OFFSET_BYTES;
                for child_index in (leaf_index + 1..readers.len()).filter(is_child) {
                    let Some(remaining_bytes) = limit_bytes.checked_sub(size_bytes) else { break };
                    size_bytes +=
                        self.measure_range(readers, child_index, elements.clone(), discount, remaining_bytes);
                }
                size_bytes
            }
            _ => row_count * NUMBER_BYTES,
        }
    }
}

impl LeafSizes {
    /// Returns the size in bytes of the `row_count` strings in `runs` of the vector at `vector_index`.
    #[inline]
    fn measure_strings(
        &mut self,
        reader: &LeafReader,
        vector_index: usize,
        runs: impl Iterator<Item = Range<usize>>,
        row_count: u64,
        discount: DictionaryDiscount,
    ) -> u64 {
        let is_served_as_codes = reader.metadata.has_reader_dictionary
            && reader.dictionary.as_ref().is_some_and(|dictionary| dictionary.is_in_use())
            && reader.read_header(vector_index).string_encoding == StringEncoding::Dictionary;
        if is_served_as_codes && discount.is_unfiltered {
            return 0;
        }
        self.load_vector(reader, vector_index);
        let size_bytes = match self.uniform_bytes {
            Some(string_bytes) => string_bytes * row_count,
            None => runs.map(|run| self.get_start(run.end) - self.get_start(run.start)).sum::<i64>() as u64,
        };
        if is_served_as_codes { size_bytes / discount.factor } else { size_bytes }
    }

    /// Returns the index of the first element of the list in `row`, which is the end of the previous list.
    fn find_list_start(&mut self, reader: &LeafReader, row: usize) -> usize {
        let Some(previous_row) = row.checked_sub(1) else { return 0 };
        if row.is_multiple_of(VECTOR_ROWS) {
            return reader.read_header(previous_row / VECTOR_ROWS).encoding.max as usize;
        }
        self.load_vector(reader, previous_row / VECTOR_ROWS);
        self.get_start(row % VECTOR_ROWS) as usize
    }

    fn get_start(&self, row: usize) -> i64 {
        row.checked_sub(1).zip(self.ends.as_ref()).map_or(0, |(previous_row, ends)| ends[previous_row])
    }

    #[inline]
    fn load_vector(&mut self, reader: &LeafReader, vector_index: usize) {
        if self.vector_index.replace(vector_index) != Some(vector_index) {
            self.decode_sizes(reader, vector_index);
        }
    }

    fn decode_sizes(&mut self, reader: &LeafReader, vector_index: usize) {
        let (header, is_list) = (reader.read_header(vector_index), reader.leaf.kind == LeafKind::List);
        let max_expansion =
            if header.string_encoding == StringEncoding::Fsst { MAX_SYMBOL_BYTES as i64 } else { 1 };
        let (typical_length, max_length) = match (header.string_encoding, reader.dictionary.as_deref()) {
            (StringEncoding::Dictionary, None) => (0, 0),
            (StringEncoding::Dictionary, Some(dictionary)) => (
                (dictionary.stored_bytes() / dictionary.entry_count()) as u64,
                dictionary.max_entry_bytes() as u64,
            ),
            (StringEncoding::Lz4, _) => (0, u64::MAX),
            _ => ((header.encoding.min * max_expansion) as u64, (header.encoding.max * max_expansion) as u64),
        };
        let max_uniform_bytes =
            if reader.leaf.parent.is_some() { MAX_UNIFORM_ELEMENT_BYTES } else { MAX_UNIFORM_BYTES };
        let has_low_variance = max_length <= MAX_LOW_VARIANCE_BYTES.min(2 * typical_length);
        self.uniform_bytes =
            (!is_list && (max_length <= max_uniform_bytes || has_low_variance)).then_some(max_length);
        if self.uniform_bytes.is_some() {
            return;
        }
        let vector = reader.read_vector(vector_index);
        let values =
            vector.integers().decode_all_rows(self.ends.get_or_insert_with(|| Box::new([0; VECTOR_ROWS])));
        if is_list {
            // The integers of a list leaf are already running totals.
            return;
        }
        match header.string_encoding {
            StringEncoding::Dictionary => {
                let ((end_offsets, entries), validity) = (reader.dictionary_parts(), vector.validity());
                for (row, value) in values.iter_mut().enumerate() {
                    *value = match validity.as_ref().is_none_or(|validity| validity.contains(row)) {
                        true => get_dictionary_entry(end_offsets, entries, *value as u32).len() as i64,
                        false => 0,
                    };
                }
            }
            StringEncoding::Lz4 => {
                let mut stored_ends = [0; VECTOR_ROWS];
                let strings = reader.read_inline_strings(&vector, &mut stored_ends);
                for (row, length) in values.iter_mut().enumerate() {
                    *length = strings.get_lz4_length(row) as i64;
                }
            }
            StringEncoding::Plain | StringEncoding::Fsst => {
                values.iter_mut().for_each(|length| *length *= max_expansion);
            }
        }
        compute_running_totals(values);
    }
}
