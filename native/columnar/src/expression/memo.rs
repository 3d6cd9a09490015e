//! The results of a condition for the entries of a dictionary.

use std::mem::replace;

use super::values::{Truths, Values};
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::Dictionary;
use crate::selection::{RowMask, VECTOR_ROWS};

/// The state of a code that has not been evaluated.
const MISSING: u8 = 0;
/// A temporary state of a missing code during [`Memo::select_distinct`].
const SELECTED: u8 = 1 << 7;

#[derive(Default)]
pub(super) struct Memo {
    dictionary_id: Option<u64>,
    /// For each code and then for null, one bit for each of the masks of [`Truths`].
    states: Buffer<u8>,
}

impl Memo {
    /// Discards the results unless they are for `dictionary`.
    pub(super) fn select_dictionary(
        &mut self,
        dictionary: Option<&Dictionary>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        if self.states.is_empty() || self.dictionary_id != dictionary.map(Dictionary::id) {
            let state_count = dictionary.map_or(0, Dictionary::entry_count) + 1;
            self.states.clear_and_reserve(state_count, budget)?;
            self.states.resize(state_count, MISSING);
            self.dictionary_id = dictionary.map(Dictionary::id);
        }
        Ok(())
    }

    pub(super) fn get_null_code(&self) -> i64 {
        self.states.len() as i64 - 1
    }

    /// Returns the results for the `codes` of `rows`, and the rows whose code has no result.
    pub(super) fn look_up(&self, codes: &Values, rows: RowMask) -> (Truths, RowMask) {
        let (mut masks, states) = ([RowMask::default(); 4], self.states.as_slice());
        for word_index in (0..VECTOR_ROWS / 64).filter(|word_index| rows.0[*word_index] != 0) {
            let mut words = [0; 4];
            for (group_index, codes) in
                codes.slots.as_chunks::<64>().0[word_index].as_chunks::<8>().0.iter().enumerate()
            {
                // The slots of other rows are arbitrary.
                let get_state = |code: &i64| states.get(*code as usize).copied().unwrap_or(MISSING);
                let group = codes.iter().rfold(0, |group, code| group << 8 | u64::from(get_state(code)));
                for (bit, word) in words.iter_mut().enumerate() {
                    *word |= gather_low_bits(group >> bit) << (8 * group_index);
                }
            }
            for (mask, word) in masks.iter_mut().zip(words) {
                mask.0[word_index] = word & rows.0[word_index];
            }
        }
        let [may_be_true, may_be_false, may_be_null, may_fail] = masks;
        let missing_rows = rows - may_be_true - may_be_false - may_be_null;
        (Truths { may_be_true, may_be_false, may_be_null, may_fail }, missing_rows)
    }

    /// Returns one of `missing_rows` for each of their distinct `codes`.
    pub(super) fn select_distinct(&mut self, codes: &Values, missing_rows: RowMask) -> RowMask {
        let distinct_rows = missing_rows
            .select_rows(|row| replace(&mut self.states[codes.slots[row] as usize], SELECTED) == MISSING);
        distinct_rows.for_each(|row| self.states[codes.slots[row] as usize] = MISSING);
        distinct_rows
    }

    /// Stores the `truths` of `rows` as the results for their `codes`.
    pub(super) fn insert_results(&mut self, codes: &Values, rows: RowMask, truths: &Truths) {
        let masks = [truths.may_be_true, truths.may_be_false, truths.may_be_null, truths.may_fail];
        rows.for_each(|row| {
            let state = masks.iter().rfold(0, |state, mask| state << 1 | u8::from(mask.contains(row)));
            self.states[codes.slots[row] as usize] = state;
        });
    }
}

/// Returns a byte whose bit `n` is the lowest bit of byte `n` of `bytes`.
#[inline]
fn gather_low_bits(bytes: u64) -> u64 {
    (bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
}
