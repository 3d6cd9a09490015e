//! Memoizes and limits the calls to the engine's evaluator, which takes microseconds for each value.

use foldhash::HashMap;
use nearside_columnar::{BufferBudget, EngineEvaluator, Truth};
use nearside_common::BufferReservation;

use crate::program::FilterProgram;

/// A conjunct may be evaluated for this many values, and for one more for every
/// [`ROWS_PER_EVALUATION`] rows that its scans have been served.
const INITIAL_EVALUATIONS: u64 = 1024;
const ROWS_PER_EVALUATION: u64 = 1024;

/// A longer value is left undecided.
const MAX_VALUE_BYTES: usize = 1 << 10;
const MAX_MEMO_BYTES: usize = 2 << 20;
/// An upper bound on the memory for one entry of a memo, apart from its value.
const ENTRY_BYTES: usize = 128;

/// The answers of the engine's evaluator for one conjunct, which all scans of a program share.
#[derive(Default)]
pub(crate) struct EvaluatorMemo {
    results: HashMap<Box<[u8]>, Truth>,
    null_result: Option<Truth>,
    evaluation_count: u64,
    served_row_count: u64,
    size_bytes: usize,
    reservations: Vec<BufferReservation>,
}

impl EvaluatorMemo {
    pub(crate) fn record_served_rows(&mut self, row_count: u64) {
        self.served_row_count += row_count;
    }

    fn get_result(&self, value: Option<&[u8]>) -> Option<Truth> {
        value.map_or(self.null_result, |value| self.results.get(value).copied())
    }

    /// Returns whether `values` may be evaluated, and if so reserves the memory for their results.
    fn try_admit_values(&mut self, values: &[Option<&[u8]>], budget: BufferBudget<'_>) -> bool {
        let size_bytes: usize = values.iter().map(|value| ENTRY_BYTES + value.map_or(0, <[u8]>::len)).sum();
        let evaluation_count = self.evaluation_count + values.len() as u64;
        if evaluation_count > INITIAL_EVALUATIONS + self.served_row_count / ROWS_PER_EVALUATION
            || self.size_bytes + size_bytes > MAX_MEMO_BYTES
        {
            return false;
        }
        let Ok(reservation) = budget.reserve(size_bytes) else { return false };
        self.reservations.push(reservation);
        (self.evaluation_count, self.size_bytes) = (evaluation_count, self.size_bytes + size_bytes);
        true
    }
}

pub(crate) struct MemoizingEvaluator<'a> {
    pub(crate) program: &'a FilterProgram,
    pub(crate) engine: &'a mut dyn EngineEvaluator,
    pub(crate) budget: BufferBudget<'a>,
}

impl EngineEvaluator for MemoizingEvaluator<'_> {
    fn evaluate_values(&mut self, id: usize, values: &[Option<&[u8]>], results: &mut [Truth]) {
        let Some(memo) = &self.program.conjuncts[id].memo else { return };
        let (mut locked_memo, mut missing_indexes, mut missing_values) =
            (memo.lock(), Vec::new(), Vec::new());
        for (index, value) in values.iter().enumerate() {
            if let Some(result) = locked_memo.get_result(*value) {
                results[index] = result;
            } else if value.is_none_or(|value| value.len() <= MAX_VALUE_BYTES) {
                missing_indexes.push(index);
                missing_values.push(*value);
            }
        }
        if missing_values.is_empty() || !locked_memo.try_admit_values(&missing_values, self.budget) {
            return;
        }
        // Other scans must not wait for the engine.
        drop(locked_memo);
        let mut new_results = vec![Truth::Unknown; missing_values.len()];
        self.engine.evaluate_values(id, &missing_values, &mut new_results);
        let mut locked_memo = memo.lock();
        for (index, result) in missing_indexes.into_iter().zip(new_results) {
            results[index] = result;
            match values[index] {
                Some(value) => _ = locked_memo.results.insert(value.into(), result),
                None => locked_memo.null_result = Some(result),
            }
        }
    }
}
