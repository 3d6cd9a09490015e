//! Applies the conjuncts of the engine's filter to vectors, cheapest and most selective first.
//!
//! The engine evaluates conjuncts in its own order, and stops at the first one that is false. To
//! preserve its errors, a row is dropped only if no conjunct that the engine might evaluate on it can
//! fail: an earlier one if the rejecting conjunct is false, and any other one if it is null.

use std::convert::Infallible;
use std::time::Instant;

use super::columns::{ChunkSource, ColumnReaders, CursorError};
use super::outcomes::ChunkOutcomes;
use crate::buffer::{BufferBudget, OutOfMemory};
use crate::expression::{EngineEvaluator, Expression, Predicate, Unsupported, VectorInput};
use crate::filter::Selectivity;
use crate::selection::RowMask;

/// The number of rows after which a conjunct that passes most rows is skipped.
const MIN_SAMPLE_ROWS: u64 = 4 << 10;

/// The estimated cost of a predicate has the weight of a measurement of this many rows.
const COST_ESTIMATE_ROWS: u64 = 64;

/// A compiled predicate, with the indexes of the columns that it reads.
#[derive(Clone)]
pub struct BoundPredicate {
    predicate: Predicate,
    column_indexes: Vec<usize>,
}

impl BoundPredicate {
    pub fn compile(expression: &Expression) -> Result<Self, Unsupported> {
        Ok(Self {
            predicate: Predicate::compile(expression)?,
            column_indexes: expression.collect_column_indexes(),
        })
    }

    pub fn predicate(&self) -> &Predicate {
        &self.predicate
    }

    pub fn column_indexes(&self) -> &[usize] {
        &self.column_indexes
    }
}

/// One conjunct of the engine's filter. A clone shares the compiled predicates.
#[derive(Clone, Default)]
pub struct CompiledConjunct {
    /// `None` if the conjunct is left to the engine.
    pub predicate: Option<BoundPredicate>,
    /// An equivalent of `predicate` that reads stored subexpressions.
    pub stored_predicate: Option<BoundPredicate>,
    /// Whether the engine can raise an error when it evaluates the conjunct.
    pub may_fail: bool,
    /// Whether `predicate` consults the [`EngineEvaluator`].
    pub uses_evaluator: bool,
}

/// The rows to which a conjunct has been applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConjunctStatistics {
    /// The rows that were tested by kernels, by the engine's evaluator, and by imported outcomes.
    pub native_row_count: u64,
    pub evaluator_row_count: u64,
    pub cached_row_count: u64,
    /// The number of those rows that the conjunct dropped.
    pub dropped_row_count: u64,
}

/// The work of evaluating a conjunct on the current chunk.
#[derive(Clone, Copy, Debug, Default)]
pub struct EvaluationCost {
    pub row_count: u64,
    pub nanos: u64,
}

/// The conjuncts of one scan, in the engine's order.
pub struct ConjunctSet {
    states: Vec<ConjunctState>,
    /// The indexes of the conjuncts that have a predicate, in the order in which they are applied.
    order: Vec<usize>,
}

#[derive(Default)]
struct ConjunctState {
    conjunct: CompiledConjunct,
    uses_stored_predicate: bool,
    outcomes: ChunkOutcomes,
    /// The rows of the current vector whose outcomes were imported.
    cached_rows: RowMask,
    selectivity: Selectivity<MIN_SAMPLE_ROWS>,
    chunk_cost: EvaluationCost,
    /// The cost of applying the conjunct in this scan, including the checks for errors in other conjuncts.
    total_cost: EvaluationCost,
    statistics: ConjunctStatistics,
}

/// What is needed to evaluate a conjunct on one vector.
pub(super) struct VectorContext<'a> {
    pub(super) columns: &'a mut ColumnReaders,
    pub(super) source: Option<&'a dyn ChunkSource>,
    pub(super) evaluator: Option<&'a mut dyn EngineEvaluator>,
    pub(super) vector_index: usize,
    pub(super) budget: BufferBudget<'a>,
}

impl ConjunctSet {
    pub fn new(conjuncts: impl IntoIterator<Item = CompiledConjunct>) -> Self {
        let states: Vec<_> = conjuncts
            .into_iter()
            .map(|conjunct| ConjunctState { conjunct, ..ConjunctState::default() })
            .collect();
        let order = (0..states.len()).filter(|index| states[*index].conjunct.predicate.is_some()).collect();
        Self { states, order }
    }

    /// Discards the outcomes of the previous chunk, and prepares for a chunk of `row_count` rows.
    pub fn begin_chunk(&mut self, row_count: usize, budget: BufferBudget<'_>) -> Result<(), OutOfMemory> {
        for index in &self.order {
            let state = &mut self.states[*index];
            (state.uses_stored_predicate, state.chunk_cost) = (false, EvaluationCost::default());
            state.outcomes.reset(row_count, budget)?;
        }
        Ok(())
    }

    /// Evaluates the conjunct at `index` with its stored predicate in the current chunk.
    pub fn enable_stored_predicate(&mut self, index: usize) {
        self.states[index].uses_stored_predicate = true;
    }

    /// Adopts the outcomes that [`Self::export_outcomes`] produced for the same conjunct and rows.
    /// Returns the number of rows that they cover, or `None` if `bytes` is malformed.
    pub fn import_outcomes(&mut self, index: usize, bytes: &[u8]) -> Option<usize> {
        let outcomes = &mut self.states[index].outcomes;
        outcomes.read_from(bytes).then(|| outcomes.count_evaluated_rows())
    }

    /// Ends the current chunk for the conjunct at `index`, and returns the number of rows that
    /// [`Self::export_outcomes`] would cover.
    pub fn finish_outcomes(&mut self, index: usize) -> usize {
        let state = &mut self.states[index];
        if state.conjunct.uses_evaluator {
            // The evaluator may have declined these rows, and may decide them in a later scan.
            state.outcomes.remove_fallible_rows();
        }
        state.outcomes.count_evaluated_rows()
    }

    /// Appends the known outcomes of the conjunct at `index` in the current chunk to `output`.
    pub fn export_outcomes(&self, index: usize, output: &mut Vec<u8>) {
        self.states[index].outcomes.write_to(output);
    }

    /// Returns whether the conjunct at `index` is skipped because it passes most rows.
    pub fn is_skipped(&self, index: usize) -> bool {
        self.states[index].selectivity.passes_most_rows()
    }

    pub fn get_chunk_cost(&self, index: usize) -> EvaluationCost {
        self.states[index].chunk_cost
    }

    /// Returns the statistics of each conjunct.
    pub fn collect_statistics(&self) -> Vec<ConjunctStatistics> {
        self.states.iter().map(|state| state.statistics).collect()
    }

    pub(super) fn are_all_skipped(&self) -> bool {
        self.order.iter().all(|index| self.is_skipped(*index))
    }

    /// Removes from `rows` those that imported outcomes rule out. This reads no column. Call it once for
    /// each vector, before [`Self::filter_vector`].
    pub(super) fn apply_imported_outcomes(&mut self, vector_index: usize, rows: &mut RowMask) {
        for position in 0..self.order.len() {
            let index = self.order[position];
            let state = &mut self.states[index];
            state.cached_rows = state.outcomes.vectors[vector_index].evaluated.intersection(rows);
            if !state.cached_rows.is_empty() {
                state.statistics.cached_row_count += state.cached_rows.count_rows() as u64;
                let Ok(()) = self.drop_rejected_rows::<Infallible>(index, vector_index, rows, |_, _| Ok(()));
            }
        }
    }

    /// Evaluates the conjuncts, and removes from `rows` those that they rule out.
    pub(super) fn filter_vector(
        &mut self,
        rows: &mut RowMask,
        context: &mut VectorContext<'_>,
    ) -> Result<(), CursorError> {
        let (vector_index, states) = (context.vector_index, &self.states);
        self.order.sort_by_key(|index| states[*index].get_evaluation_rank());
        for position in 0..self.order.len() {
            let index = self.order[position];
            if rows.is_empty() || self.states[index].selectivity.should_skip_vector(vector_index) {
                continue;
            }
            let (tested_rows, start_time) =
                (rows.difference(&self.states[index].cached_rows), Instant::now());
            self.states[index].evaluate_rows(rows, context)?;
            self.drop_rejected_rows(index, vector_index, rows, |state, rows| {
                state.evaluate_rows(rows, context)
            })?;
            let (state, tested_row_count) = (&mut self.states[index], tested_rows.count_rows());
            if tested_row_count > 0 {
                state.selectivity.record_rows(tested_row_count, tested_rows.intersection(rows).count_rows());
                state.total_cost.add_measurement(tested_row_count, start_time);
                match state.conjunct.uses_evaluator {
                    true => state.statistics.evaluator_row_count += tested_row_count as u64,
                    false => state.statistics.native_row_count += tested_row_count as u64,
                }
            }
        }
        Ok(())
    }

    /// Removes from `rows` those that the conjunct at `index` is known to reject, unless another
    /// conjunct might fail on them. `evaluate` may determine another conjunct's outcomes for given rows.
    fn drop_rejected_rows<E>(
        &mut self,
        index: usize,
        vector_index: usize,
        rows: &mut RowMask,
        mut evaluate: impl FnMut(&mut ConjunctState, &RowMask) -> Result<(), E>,
    ) -> Result<(), E> {
        let outcomes = self.states[index].outcomes.vectors[vector_index];
        let mut dropped_rows = outcomes.get_rejected_rows().intersection(rows);
        for (other_index, other) in self.states.iter_mut().enumerate() {
            if other_index == index || !other.conjunct.may_fail {
                continue;
            }
            let mut unsafe_rows =
                if other_index < index { dropped_rows } else { dropped_rows.intersection(&outcomes.flagged) };
            if other.conjunct.predicate.is_some() {
                evaluate(other, &unsafe_rows)?;
                unsafe_rows =
                    unsafe_rows.difference(&other.outcomes.vectors[vector_index].get_infallible_rows());
            }
            dropped_rows = dropped_rows.difference(&unsafe_rows);
        }
        self.states[index].statistics.dropped_row_count += dropped_rows.count_rows() as u64;
        *rows = rows.difference(&dropped_rows);
        Ok(())
    }
}

impl ConjunctState {
    /// Returns the expected time for each row that the conjunct drops, in picoseconds.
    fn get_evaluation_rank(&self) -> u64 {
        let estimated_nanos =
            self.conjunct.predicate.as_ref().map_or(0, |bound| bound.predicate.estimate_cost());
        let EvaluationCost { row_count, nanos } = self.total_cost;
        let picos_per_row = (nanos + u64::from(estimated_nanos) * COST_ESTIMATE_ROWS) * 1000
            / (row_count + COST_ESTIMATE_ROWS);
        // A conjunct that has not been measured is assumed to be selective, so that it gets measured.
        let dropped_per_thousand =
            if row_count == 0 { 1000 } else { 1001 - self.selectivity.passed_per_thousand() };
        picos_per_row * 1000 / dropped_per_thousand
    }

    /// Determines the outcomes of those of `rows` that have none.
    fn evaluate_rows(&mut self, rows: &RowMask, context: &mut VectorContext<'_>) -> Result<(), CursorError> {
        let (vector_index, budget) = (context.vector_index, context.budget);
        let outcomes = &mut self.outcomes.vectors[vector_index];
        let candidates = rows.difference(&outcomes.evaluated);
        let bound = match self.uses_stored_predicate {
            true => &mut self.conjunct.stored_predicate,
            false => &mut self.conjunct.predicate,
        };
        let Some(bound) = bound.as_mut().filter(|_| !candidates.is_empty()) else { return Ok(()) };
        context.columns.load_columns(bound.column_indexes.iter().copied(), context.source, budget)?;
        let (input, start_time) =
            (VectorInput { columns: context.columns, vector_index, budget }, Instant::now());
        let evaluator =
            context.evaluator.as_mut().map(|evaluator| &mut **evaluator as &mut dyn EngineEvaluator);
        // Without memory for its buffers, the conjunct is left to the engine for these rows.
        let Ok(outcome) = bound.predicate.evaluate(input, &candidates, evaluator) else { return Ok(()) };
        outcomes.evaluated = outcomes.evaluated.union(&candidates);
        outcomes.kept = outcomes.kept.union(&outcome.may_pass);
        outcomes.flagged = outcomes.flagged.union(&outcome.may_fail).union(&outcome.nulls);
        self.chunk_cost.add_measurement(candidates.count_rows(), start_time);
        Ok(())
    }
}

impl EvaluationCost {
    fn add_measurement(&mut self, row_count: usize, start_time: Instant) {
        self.row_count += row_count as u64;
        self.nanos += start_time.elapsed().as_nanos() as u64;
    }
}
