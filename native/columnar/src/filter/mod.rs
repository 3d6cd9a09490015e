//! Filters on the first leaf of one column.
//!
//! The engine applies its predicate again, so a filter may pass a row that does not match. It must
//! never reject a row that matches.

mod kernels;
mod needles;
mod numbers;
mod selectivity;
mod strings;

use nearside_common::BufferReservation;

use self::numbers::NumberSet;
pub(crate) use self::selectivity::Selectivity;
use self::strings::StringSet;
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::{Dictionary, LeafReader, StringEncoding, Vector, VectorHeader};
use crate::encoding::floats::{self, SCALE_COUNT};
use crate::input::LeafInput;
use crate::schema::{LeafKind, ValueRange};
use crate::selection::{RowMask, VECTOR_ROWS};

/// The number of rows after which a filter that passes most rows is skipped.
const MIN_SAMPLE_ROWS: u64 = 16 << 10;

/// Tests whether the values of a column are in a set of ranges, and tracks its own selectivity.
pub struct Filter {
    column_index: usize,
    kind: LeafKind,
    allows_null: bool,
    values: ValueSet,
    selectivity: Selectivity<MIN_SAMPLE_ROWS>,
}

enum ValueSet {
    Numbers {
        sort_keys: NumberSet,
        /// For each scale, the same set as unscaled decimal values. Computed on first use.
        unscaled_values: Box<[Option<NumberSet>; SCALE_COUNT]>,
        /// The sort keys that can pass although the engine's predicate rejects their values: NaNs
        /// and rounded bounds.
        inexact_keys: NumberSet,
    },
    Strings {
        strings: StringSet,
        /// The same set as codes into the most recently seen dictionary.
        codes: Option<CodeSet>,
        /// The decoded string that is being tested.
        scratch: Buffer<u8>,
    },
}

/// The codes of the dictionary entries that pass a filter.
struct CodeSet {
    dictionary_id: Option<u64>,
    codes: NumberSet,
    _reservation: BufferReservation,
}

/// A filter's values in the representation that one vector uses.
enum VectorMatcher<'a> {
    Integers(&'a NumberSet),
    InlineStrings { strings: &'a StringSet, scratch: &'a mut Buffer<u8> },
}

impl Filter {
    /// Creates a filter on the column at `column_index`, whose first leaf has type `kind`. `ranges`
    /// must be sorted and must not overlap.
    ///
    /// # Panics
    ///
    /// Panics if `kind` is not [`LeafKind::Bytes`] and a bound has fewer than 8 bytes.
    pub fn new(column_index: usize, kind: LeafKind, allows_null: bool, ranges: &[ValueRange<'_>]) -> Self {
        let values = match kind {
            LeafKind::Bytes => {
                ValueSet::Strings { strings: StringSet::new(ranges), codes: None, scratch: Buffer::default() }
            }
            _ => ValueSet::Numbers {
                sort_keys: NumberSet::from_value_ranges(kind, ranges),
                unscaled_values: Box::default(),
                inexact_keys: NumberSet::from_inexact_values(kind, ranges),
            },
        };
        Self { column_index, kind, allows_null, values, selectivity: Selectivity::default() }
    }

    #[inline]
    pub fn column_index(&self) -> usize {
        self.column_index
    }

    /// Returns an estimate of the size of the lookup table that the filter builds on first use. The
    /// caller reserves this memory.
    pub fn lookup_table_bytes(&self) -> usize {
        match &self.values {
            ValueSet::Numbers { sort_keys, .. } => sort_keys.lookup_table_bytes(),
            ValueSet::Strings { strings, .. } => strings.affixes().map_or(0, size_of_val),
        }
    }

    /// Removes from `rows` each row index whose value in `input` cannot match.
    pub fn filter_input(&self, input: &LeafInput, rows: &mut Vec<i32>) {
        let get_value = |row: i32| input.values[row as usize];
        match &self.values {
            ValueSet::Numbers { sort_keys, .. } => {
                retain_branchless(rows, |row| match input.is_valid(row as usize) {
                    true => sort_keys.may_contain(floats::to_sort_key(self.kind, get_value(row))),
                    false => self.allows_null,
                });
            }
            ValueSet::Strings { strings, .. } => {
                let test_string = |index| match input.is_valid(index) {
                    true => strings.contains(input.get_string(index)),
                    false => self.allows_null,
                };
                if input.string_count() < rows.len() {
                    let results: Vec<_> = (0..input.string_count()).map(test_string).collect();
                    retain_branchless(rows, |row| results[get_value(row) as usize]);
                } else {
                    retain_branchless(rows, |row| test_string(get_value(row) as usize));
                }
            }
        }
    }

    /// Returns whether `leaf` may contain a NaN or a rounded bound. Such a value passes this filter
    /// even if the engine's predicate rejects it.
    pub(crate) fn may_pass_inexact_values(&self, leaf: &LeafReader) -> bool {
        let ValueSet::Numbers { inexact_keys, .. } = &self.values else { return false };
        // A vector with a scale holds only finite doubles.
        (0..leaf.vector_count())
            .map(|vector_index| leaf.read_header(vector_index))
            .any(|header| header.scale.is_none() && inexact_keys.overlaps_bounds(header.encoding))
    }

    /// Returns the sort key by which filters are ordered. The most selective filter runs first, and
    /// filters that compare strings run after those that compare integers.
    pub(crate) fn evaluation_rank(&self) -> u64 {
        let compares_strings = matches!(self.values, ValueSet::Strings { codes: None, .. });
        self.selectivity.passed_per_thousand() + if compares_strings { 1000 } else { 0 }
    }

    /// Returns whether the minimum and maximum of the vector at `vector_index` allow any row to pass.
    pub(crate) fn may_match_vector(
        &mut self,
        leaf: &LeafReader,
        vector_index: usize,
        budget: BufferBudget<'_>,
    ) -> Result<bool, OutOfMemory> {
        let header = leaf.read_header(vector_index);
        if leaf.metadata.null_count == leaf.metadata.row_count || header.has_nulls && self.allows_null {
            return Ok(self.allows_null);
        }
        Ok(match self.values.get_matcher(leaf, header, budget)? {
            VectorMatcher::Integers(numbers) => numbers.overlaps_bounds(header.encoding),
            VectorMatcher::InlineStrings { strings, .. } => {
                strings.test_prefix_bounds(leaf.read_prefix_bounds(header)) != Some(false)
            }
        })
    }

    /// Returns whether the filter passes too many rows to be worth applying to the vector at `vector_index`.
    pub(crate) fn should_skip_vector(&self, vector_index: usize) -> bool {
        self.selectivity.should_skip_vector(vector_index)
    }

    /// Removes from `mask` each row of the vector at `vector_index` that cannot match.
    pub(crate) fn filter_vector(
        &mut self,
        leaf: &LeafReader,
        vector_index: usize,
        mask: &mut RowMask,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        let (vector, input_mask) = (leaf.read_vector(vector_index), *mask);
        let validity = vector.validity();
        if let Some(validity) = &validity {
            *mask = mask.intersection(validity);
        }
        let has_tested_rows = !mask.is_empty() && self.filter_non_null_rows(leaf, &vector, mask, budget)?;
        if let Some(validity) = validity.filter(|_| self.allows_null) {
            *mask = input_mask.difference(&validity).union(mask);
        }
        // A vector that passes on its bounds alone costs nothing and predicts nothing about the next
        // vector, so it does not count towards the selectivity.
        if has_tested_rows || *mask != input_mask {
            self.selectivity.record_rows(input_mask.count_rows(), mask.count_rows());
        }
        Ok(())
    }

    /// Returns true if it tested individual rows, and false if the vector's bounds decided all rows.
    fn filter_non_null_rows(
        &mut self,
        leaf: &LeafReader,
        vector: &Vector<'_>,
        mask: &mut RowMask,
        budget: BufferBudget<'_>,
    ) -> Result<bool, OutOfMemory> {
        let (strings, scratch) = match self.values.get_matcher(leaf, vector.header, budget)? {
            VectorMatcher::Integers(numbers) => return Ok(numbers.filter_vector(vector.integers(), mask)),
            VectorMatcher::InlineStrings { strings, scratch } => (strings, scratch),
        };
        if let Some(all_match) = strings.test_prefix_bounds(leaf.read_prefix_bounds(vector.header)) {
            *mask = if all_match { *mask } else { RowMask::default() };
            return Ok(false);
        }
        let (mut buffer, mut result) = ([0; VECTOR_ROWS], Ok(true));
        let inline_strings = leaf.read_inline_strings(vector, &mut buffer);
        if let Some(affixes) = strings.affixes() {
            inline_strings.retain_by_affixes(mask, |words| affixes.may_contain(words));
        }
        mask.retain(|row| {
            scratch.clear();
            if let Err(error) = inline_strings.decode_rows(row..row + 1, scratch, budget, |_| {}) {
                result = Err(error);
            }
            strings.contains(scratch)
        });
        result
    }
}

impl ValueSet {
    /// Returns the set in the representation of the vector with `header`, and converts it if necessary.
    fn get_matcher(
        &mut self,
        leaf: &LeafReader,
        header: VectorHeader,
        budget: BufferBudget<'_>,
    ) -> Result<VectorMatcher<'_>, OutOfMemory> {
        Ok(match (self, header.scale) {
            (Self::Numbers { sort_keys, .. }, None) => VectorMatcher::Integers(sort_keys),
            (Self::Numbers { sort_keys, unscaled_values, .. }, Some(scale)) => VectorMatcher::Integers(
                unscaled_values[usize::from(scale)]
                    .get_or_insert_with(|| sort_keys.to_unscaled_values(scale)),
            ),
            (Self::Strings { strings, codes, scratch }, _) => {
                if header.string_encoding != StringEncoding::Dictionary {
                    return Ok(VectorMatcher::InlineStrings { strings, scratch });
                }
                let dictionary = leaf.dictionary.as_deref();
                codes.take_if(|codes| codes.dictionary_id != dictionary.map(Dictionary::id));
                let code_set = match codes {
                    Some(code_set) => code_set,
                    None => codes.insert(CodeSet::new(strings, dictionary, budget)?),
                };
                VectorMatcher::Integers(&code_set.codes)
            }
        })
    }
}

impl CodeSet {
    /// The worst case has one range for every second entry, in a `Vec` that has just doubled.
    const MAX_BYTES_PER_ENTRY: usize = 17;

    fn new(
        strings: &StringSet,
        dictionary: Option<&Dictionary>,
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        let _scratch_reservation =
            budget.reserve(dictionary.map_or(0, Dictionary::entry_count) * Self::MAX_BYTES_PER_ENTRY)?;
        let entries = (0..).zip(dictionary.into_iter().flat_map(Dictionary::entries));
        let codes = NumberSet::new(
            entries.filter(|(_, entry)| strings.contains(entry)).map(|(code, _)| (code, code)),
        );
        let reservation = budget.reserve(codes.range_bytes() + codes.lookup_table_bytes())?;
        Ok(Self { dictionary_id: dictionary.map(Dictionary::id), codes, _reservation: reservation })
    }
}

/// Equivalent to `Vec::retain`, but without a branch on the unpredictable result of `predicate`.
fn retain_branchless(rows: &mut Vec<i32>, predicate: impl Fn(i32) -> bool) {
    let mut retained_count = 0;
    for index in 0..rows.len() {
        rows[retained_count] = rows[index];
        retained_count += usize::from(predicate(rows[index]));
    }
    rows.truncate(retained_count);
}
