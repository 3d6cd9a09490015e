//! The intermediate results of an expression for the rows of one vector.

use std::borrow::Cow;
use std::ops::{BitAnd, BitOr, BitOrAssign, Range, Sub};

use regex_automata::meta::Cache;

use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::selection::{RowMask, VECTOR_ROWS, set_bit_if};

/// The maximum size of the strings of one evaluation. Past it, fewer rows are evaluated at a time.
const MAX_ARENA_BYTES: usize = 16 << 20;

/// Why a function has no value for a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoValue {
    Null,
    /// Only the engine can compute the value, and it raises no error.
    Undecided,
    /// The engine might raise an error.
    MayFail,
}

/// A value for each evaluated row. The masks are subsets of those rows.
///
/// A slot holds an integer, the bits of an `f64` for both floating-point types, the microseconds since
/// the epoch for a timestamp, or the [range](to_slot) of a string in the [`Workspace::arena`].
#[derive(Clone)]
pub(super) struct Values {
    pub(super) slots: [i64; VECTOR_ROWS],
    pub(super) nulls: RowMask,
    /// Disjoint from `nulls`.
    pub(super) undecided: RowMask,
    /// A subset of `undecided`.
    pub(super) may_fail: RowMask,
}

/// For each of SQL's truth values, the evaluated rows that may have it. A decided row is in exactly one
/// of the three masks, and a row in `may_fail` is in all of them.
#[derive(Clone, Copy, Default)]
pub(super) struct Truths {
    pub(super) may_be_true: RowMask,
    pub(super) may_be_false: RowMask,
    pub(super) may_be_null: RowMask,
    pub(super) may_fail: RowMask,
}

/// The result of a test of values that are not null.
#[derive(Clone, Copy, Default)]
pub(super) struct Matches {
    pub(super) passed: RowMask,
    pub(super) undecided: RowMask,
}

/// The memory that kernels use.
pub(super) struct Workspace<'a> {
    /// The bytes of all strings of the current evaluation.
    pub(super) arena: &'a mut Buffer<u8>,
    /// Indexed by the number of the regular expression in its program. Created on first use.
    pub(super) regex_caches: &'a mut [Option<Cache>],
    pub(super) budget: BufferBudget<'a>,
}

#[inline]
pub(super) fn to_slot(range: Range<usize>) -> i64 {
    (range.start << 32 | range.end) as i64
}

#[inline]
pub(super) fn to_range(slot: i64) -> Range<usize> {
    (slot >> 32) as usize..slot as u32 as usize
}

impl Values {
    pub(super) fn new() -> Box<Self> {
        let empty = RowMask::default();
        Box::new(Self { slots: [0; VECTOR_ROWS], nulls: empty, undecided: empty, may_fail: empty })
    }

    pub(super) fn clear_masks(&mut self) {
        (self.nulls, self.undecided, self.may_fail) = Default::default();
    }

    /// Returns those of `rows` whose slot holds a value.
    #[inline]
    pub(super) fn select_present(&self, rows: RowMask) -> RowMask {
        rows - self.nulls - self.undecided
    }

    #[inline]
    pub(super) fn get_string<'a>(&self, row: usize, arena: &'a [u8]) -> &'a [u8] {
        &arena[to_range(self.slots[row])]
    }

    #[inline]
    pub(super) fn set_result(&mut self, row: usize, result: Result<i64, NoValue>) {
        match result {
            Ok(value) => self.slots[row] = value,
            Err(NoValue::Null) => self.nulls.insert_row(row),
            Err(NoValue::Undecided) => self.undecided.insert_row(row),
            Err(NoValue::MayFail) => {
                self.undecided.insert_row(row);
                self.may_fail.insert_row(row);
            }
        }
    }

    /// Replaces the slot of each of `rows` with the result of `function` for the row and its slot.
    #[inline]
    pub(super) fn map_slots(
        &mut self,
        rows: RowMask,
        mut function: impl FnMut(usize, i64) -> Result<i64, NoValue>,
    ) {
        rows.for_each(|row| self.set_result(row, function(row, self.slots[row])));
    }

    /// Replaces the string of each of `rows` with the result of `function`. A borrowed result that is
    /// not empty must be a part of the argument.
    #[inline]
    pub(super) fn map_strings(
        &mut self,
        rows: RowMask,
        workspace: &mut Workspace<'_>,
        mut function: impl FnMut(&[u8]) -> Result<Cow<'_, [u8]>, NoValue>,
    ) -> Result<(), OutOfMemory> {
        for row in rows.iterate_rows() {
            let range = to_range(self.slots[row]);
            let string = &workspace.arena[range.clone()];
            let result = match function(string) {
                Ok(Cow::Borrowed(part)) => {
                    let offset =
                        if part.is_empty() { 0 } else { part.as_ptr().addr() - string.as_ptr().addr() };
                    Ok(to_slot(range.start + offset..range.start + offset + part.len()))
                }
                Ok(Cow::Owned(bytes)) => Ok(workspace.append_string(&bytes)?),
                Err(no_value) => Err(no_value),
            };
            self.set_result(row, result);
        }
        Ok(())
    }

    /// Adds the nulls and the undecided rows of `other`, which is another argument of the same function.
    pub(super) fn merge_masks(&mut self, other: &Self) {
        self.undecided |= other.undecided;
        self.may_fail |= other.may_fail;
        self.nulls = (self.nulls | other.nulls) - self.undecided;
    }
}

impl Truths {
    /// Returns the truth values of a test of `values`, which returned `matches` for those present in `rows`.
    pub(super) fn from_matches(matches: Matches, values: &Values, rows: RowMask) -> Self {
        let undecided = matches.undecided | values.undecided;
        Self {
            may_be_true: matches.passed | undecided,
            may_be_false: (values.select_present(rows) - matches.passed) | undecided,
            may_be_null: values.nulls | values.undecided,
            may_fail: values.may_fail,
        }
    }

    /// Returns truth values in which each of `rows` may have any value.
    pub(super) fn from_undecided(rows: RowMask) -> Self {
        Self { may_be_true: rows, may_be_false: rows, may_be_null: rows, may_fail: RowMask::default() }
    }

    pub(super) fn from_failing(rows: RowMask) -> Self {
        Self { may_fail: rows, ..Self::from_undecided(rows) }
    }

    /// Returns the rows that may have more than one truth value.
    pub(super) fn find_undecided(&self) -> RowMask {
        (self.may_be_true & (self.may_be_false | self.may_be_null)) | (self.may_be_false & self.may_be_null)
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            may_be_true: self.may_be_true | other.may_be_true,
            may_be_false: self.may_be_false | other.may_be_false,
            may_be_null: self.may_be_null | other.may_be_null,
            may_fail: self.may_fail | other.may_fail,
        }
    }

    pub(super) fn negate(self) -> Self {
        Self { may_be_true: self.may_be_false, may_be_false: self.may_be_true, ..self }
    }

    /// Returns SQL's `AND` of two results for the same rows. An error on either side prevails, because
    /// the engine chooses the order of evaluation.
    pub(super) fn and(self, other: Self) -> Self {
        let result = Self {
            may_be_true: self.may_be_true & other.may_be_true,
            may_be_false: self.may_be_false | other.may_be_false,
            may_be_null: (self.may_be_null & (other.may_be_true | other.may_be_null))
                | (other.may_be_null & self.may_be_true),
            may_fail: RowMask::default(),
        };
        result.union(Self::from_failing(self.may_fail | other.may_fail))
    }

    pub(super) fn or(self, other: Self) -> Self {
        self.negate().and(other.negate()).negate()
    }
}

impl From<RowMask> for Matches {
    fn from(passed: RowMask) -> Self {
        Self { passed, undecided: RowMask::default() }
    }
}

impl Workspace<'_> {
    /// Ensures capacity for `additional_bytes` in the arena, within [`MAX_ARENA_BYTES`].
    #[inline]
    pub(super) fn reserve_bytes(&mut self, additional_bytes: usize) -> Result<(), OutOfMemory> {
        let requested_bytes = self.arena.len() + additional_bytes;
        if requested_bytes > MAX_ARENA_BYTES {
            return Err(OutOfMemory { requested_bytes });
        }
        self.arena.reserve_additional(additional_bytes, self.budget)
    }

    /// Copies `string` to the arena, and returns its slot.
    #[inline]
    pub(super) fn append_string(&mut self, string: &[u8]) -> Result<i64, OutOfMemory> {
        self.reserve_bytes(string.len())?;
        self.arena.extend_from_slice(string);
        Ok(to_slot(self.arena.len() - string.len()..self.arena.len()))
    }
}

impl RowMask {
    #[inline]
    pub(super) fn insert_row(&mut self, row: usize) {
        set_bit_if(&mut self.0, row, true);
    }

    /// Returns the rows in ascending order.
    #[inline]
    pub(super) fn iterate_rows(self) -> impl Iterator<Item = usize> {
        let (mut word_index, mut word) = (0, self.0[0]);
        std::iter::from_fn(move || {
            while word == 0 {
                word_index += 1;
                word = *self.0.get(word_index)?;
            }
            let row = word_index * 64 + word.trailing_zeros() as usize;
            word &= word - 1;
            Some(row)
        })
    }

    /// Returns the rows for which `predicate` returns true. It tests the rows in ascending order.
    #[inline]
    pub(super) fn select_rows(mut self, predicate: impl FnMut(usize) -> bool) -> Self {
        self.retain(predicate);
        self
    }
}

impl BitAnd for RowMask {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        self.intersection(&other)
    }
}

impl BitOr for RowMask {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        self.union(&other)
    }
}

impl BitOrAssign for RowMask {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = self.union(&other);
    }
}

impl Sub for RowMask {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        self.difference(&other)
    }
}
