//! Sets of rows: a bitmask within one vector, and a selection across the vectors of a leaf.

use std::ops::Range;

/// The number of rows in every vector of a leaf, except possibly the last.
pub(crate) const VECTOR_ROWS: usize = 1024;

/// Returns bit `index` of the bitmap `words`.
#[inline]
pub(crate) fn get_bit(words: &[u64], index: usize) -> bool {
    words[index / 64] >> (index % 64) & 1 == 1
}

/// Sets bit `index` of the bitmap `words` if `condition` is true. It never clears a bit.
#[inline]
pub(crate) fn set_bit_if(words: &mut [u64], index: usize, condition: bool) {
    words[index / 64] |= u64::from(condition) << (index % 64);
}

/// A set of rows in one vector. Row `n` is bit `n % 64` of word `n / 64`, as in the engine's
/// validity bitmaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RowMask(pub(crate) [u64; VECTOR_ROWS / 64]);

impl RowMask {
    pub(crate) const SIZE_BYTES: usize = VECTOR_ROWS / 8;

    /// Returns the mask of the rows `0..row_count`. A `row_count` above [`VECTOR_ROWS`] selects all rows.
    #[inline]
    pub(crate) fn with_first_rows(row_count: usize) -> Self {
        Self(std::array::from_fn(|word| !u64::MAX.unbounded_shl(row_count.saturating_sub(word * 64) as u32)))
    }

    /// Reads a mask of little-endian words from the start of `bytes`.
    #[inline]
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let words = bytes.as_chunks().0;
        Self(std::array::from_fn(|word| u64::from_le_bytes(words[word])))
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.iter().fold(0, |union, word| union | word) == 0
    }

    #[inline]
    pub(crate) fn count_rows(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub(crate) fn contains(&self, row: usize) -> bool {
        get_bit(&self.0, row)
    }

    #[inline]
    pub(crate) fn intersection(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    #[inline]
    pub(crate) fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    #[inline]
    pub(crate) fn difference(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    /// Calls `visit` for each row, in ascending order.
    pub(crate) fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (word_index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                visit(word_index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }

    /// Returns a mask of the lowest `row_count` rows of this mask.
    pub(crate) fn take_first_rows(&self, mut row_count: usize) -> Self {
        Self(self.0.map(|word| {
            let mut excess = if word.count_ones() as usize <= row_count { 0 } else { word };
            (0..if excess == 0 { 0 } else { row_count }).for_each(|_| excess &= excess - 1);
            row_count -= (word ^ excess).count_ones() as usize;
            word ^ excess
        }))
    }

    /// Returns the runs of consecutive rows, in ascending order.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = self.find_bit(end, true)?;
            end = self.find_bit(start, false).unwrap_or(VECTOR_ROWS);
            Some(start..end)
        })
    }

    /// Returns the first row at or after `start` whose bit equals `value`.
    #[inline]
    fn find_bit(&self, start: usize, value: bool) -> Option<usize> {
        (start / 64..self.0.len()).find_map(|word_index| {
            let word = if value { self.0[word_index] } else { !self.0[word_index] };
            let word = word & u64::MAX << start.saturating_sub(word_index * 64);
            (word != 0).then(|| word_index * 64 + word.trailing_zeros() as usize)
        })
    }

    /// Removes the rows for which `predicate` returns false. It tests the rows in ascending order.
    pub(crate) fn retain(&mut self, mut predicate: impl FnMut(usize) -> bool) {
        for (word_index, word) in self.0.iter_mut().enumerate() {
            let (mut untested, mut retained) = (*word, 0);
            while untested != 0 {
                let position = untested.trailing_zeros();
                retained |= u64::from(predicate(word_index * 64 + position as usize)) << position;
                untested &= untested - 1;
            }
            *word = retained;
        }
    }
}

/// The selected rows of one vector, in ascending order.
#[derive(Clone, Copy)]
pub(crate) enum VectorRows<'a> {
    /// The rows `0..n`.
    First(usize),
    /// The rows with these indexes.
    Listed(&'a [u16]),
}

impl VectorRows<'_> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        match self {
            Self::First(row_count) => row_count,
            Self::Listed(rows) => rows.len(),
        }
    }

    /// Calls `visit` for each run of consecutive rows, and stops at the first error.
    pub(crate) fn try_for_each_run<E>(
        self,
        mut visit: impl FnMut(Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        match self {
            Self::First(row_count) => visit(0..row_count),
            Self::Listed(rows) => rows
                .chunk_by(|left, right| left + 1 == *right)
                .try_for_each(|run| visit(usize::from(run[0])..usize::from(run[0]) + run.len())),
        }
    }

    pub(crate) fn for_each(self, visit: impl FnMut(usize)) {
        match self {
            Self::First(row_count) => (0..row_count).for_each(visit),
            Self::Listed(rows) => rows.iter().map(|row| usize::from(*row)).for_each(visit),
        }
    }
}

/// Selected rows of one leaf, in ascending order and grouped by vector.
#[derive(Default)]
pub(crate) struct RowSelection {
    parts: Vec<SelectionPart>,
    /// The row indexes of all parts that are not a prefix of their vector.
    listed_rows: Vec<u16>,
    row_count: usize,
}

/// The selected rows of one vector.
struct SelectionPart {
    vector_index: usize,
    row_count: usize,
    /// The offset of the part's rows in `listed_rows`. `None` if they are the rows `0..row_count`.
    listed_offset: Option<usize>,
}

/// The capacity with which a [`RowSelection`] does not have to grow.
#[derive(Clone, Copy)]
pub(crate) struct SelectionCapacity {
    part_count: usize,
    listed_row_count: usize,
}

impl SelectionCapacity {
    /// Returns the capacity for `run_count` calls of [`RowSelection::push_range`] that add
    /// `row_count` rows in total.
    pub(crate) fn for_runs(row_count: usize, run_count: usize) -> Self {
        Self {
            part_count: row_count / VECTOR_ROWS + 2 * run_count,
            // Only the first and the last vector of a run list their rows.
            listed_row_count: row_count.min(2 * VECTOR_ROWS * run_count),
        }
    }

    pub(crate) fn size_bytes(self) -> usize {
        self.part_count * size_of::<SelectionPart>() + self.listed_row_count * size_of::<u16>()
    }
}

impl RowSelection {
    pub(crate) fn with_capacity(capacity: SelectionCapacity) -> Self {
        Self {
            parts: Vec::with_capacity(capacity.part_count),
            listed_rows: Vec::with_capacity(capacity.listed_row_count),
            row_count: 0,
        }
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.row_count
    }

    pub(crate) fn clear(&mut self) {
        self.parts.clear();
        self.listed_rows.clear();
        self.row_count = 0;
    }

    /// Returns the vector index and the rows of each part.
    #[inline]
    pub(crate) fn parts(&self) -> impl Iterator<Item = (usize, VectorRows<'_>)> {
        self.parts.iter().map(|part| {
            let get_listed = |offset| VectorRows::Listed(&self.listed_rows[offset..offset + part.row_count]);
            (part.vector_index, part.listed_offset.map_or(VectorRows::First(part.row_count), get_listed))
        })
    }

    /// Returns the index in the leaf of the last selected row plus one, or `None` if there are no rows.
    pub(crate) fn end_row(&self) -> Option<usize> {
        let last = self.parts.last()?;
        let end_in_vector = last
            .listed_offset
            .map_or(last.row_count, |offset| usize::from(self.listed_rows[offset + last.row_count - 1]) + 1);
        Some(last.vector_index * VECTOR_ROWS + end_in_vector)
    }

    /// Appends the rows in `mask` of the vector `vector_index`.
    pub(crate) fn push_mask(&mut self, vector_index: usize, mask: &RowMask) {
        let row_count = mask.count_rows();
        let listed_offset = (*mask != RowMask::with_first_rows(row_count)).then_some(self.listed_rows.len());
        if listed_offset.is_some() {
            mask.for_each(|row| self.listed_rows.push(row as u16));
        }
        self.parts.push(SelectionPart { vector_index, row_count, listed_offset });
        self.row_count += row_count;
    }

    /// Appends the rows in `range`, whose indexes are relative to the start of the leaf.
    pub(crate) fn push_range(&mut self, mut range: Range<usize>) {
        while !range.is_empty() {
            let (vector_index, first_row) = (range.start / VECTOR_ROWS, range.start % VECTOR_ROWS);
            let row_count = range.len().min(VECTOR_ROWS - first_row);
            if row_count == VECTOR_ROWS {
                self.parts.push(SelectionPart { vector_index, row_count, listed_offset: None });
            } else {
                let listed_offset = Some(self.listed_rows.len());
                match self.parts.last_mut() {
                    Some(part) if part.vector_index == vector_index && part.listed_offset.is_some() => {
                        part.row_count += row_count;
                    }
                    _ => self.parts.push(SelectionPart { vector_index, row_count, listed_offset }),
                }
                self.listed_rows.extend(first_row as u16..(first_row + row_count) as u16);
            }
            self.row_count += row_count;
            range.start += row_count;
        }
    }
}
