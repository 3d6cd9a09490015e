//! Compiled expressions, with the state that one scan needs to evaluate them.

use std::sync::Arc;

use regex_automata::meta::Cache;

use super::compiler::{Unsupported, compile_predicate, compile_projection};
use super::engine::EngineEvaluator;
use super::evaluator::{Evaluator, ValuesPool};
use super::memo::Memo;
use super::program::{Condition, Program, StoredState, Totals, Value};
use super::tree::Expression;
use super::values::{Truths, Values, Workspace};
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::LeafReader;
use crate::input::{InputWriter, LeafInput};
use crate::schema::{Leaf, LeafKind};
use crate::selection::RowMask;

/// One vector of the columns that an expression reads.
#[derive(Clone, Copy)]
pub(crate) struct VectorInput<'a> {
    /// The readers, indexed by column and then by leaf.
    pub(crate) columns: &'a [Vec<LeafReader>],
    pub(crate) vector_index: usize,
    pub(crate) budget: BufferBudget<'a>,
}

/// The result of a predicate. All masks are subsets of the candidate rows.
pub(crate) struct Outcome {
    /// The rows that are true or undecided.
    pub(crate) may_pass: RowMask,
    /// The rows of `may_pass` that the engine may reject.
    #[cfg(feature = "testing")]
    pub(crate) undecided: RowMask,
    /// The rejected rows whose value may be null. The other rejected rows are false.
    pub(crate) nulls: RowMask,
    /// The rows of `undecided` on which the engine might raise an error.
    pub(crate) may_fail: RowMask,
}

/// A compiled Boolean expression. A clone shares the program, and has its own scratch memory.
pub struct Predicate {
    program: Arc<Program<Condition>>,
    scratch: Scratch,
}

/// A compiled expression whose results can be stored as a column. A clone shares the program, and has
/// its own scratch memory.
pub struct Projection {
    program: Arc<Program<Value>>,
    kind: LeafKind,
    scratch: Scratch,
}

#[derive(Default)]
struct Scratch {
    arena: Buffer<u8>,
    regex_caches: Vec<Option<Cache>>,
    memos: Vec<Memo>,
    pool: ValuesPool,
}

impl Scratch {
    fn create_evaluator<'a, 'engine>(
        &'a mut self,
        totals: &Totals,
        input: VectorInput<'a>,
        engine: Option<&'a mut (dyn EngineEvaluator + 'engine)>,
    ) -> Evaluator<'a, 'engine> {
        self.arena.clear();
        self.regex_caches.resize_with(totals.regex_count, || None);
        self.memos.resize_with(totals.memo_count, Memo::default);
        Evaluator {
            columns: input.columns,
            vector_index: input.vector_index,
            workspace: Workspace {
                arena: &mut self.arena,
                regex_caches: &mut self.regex_caches,
                budget: input.budget,
            },
            memos: &mut self.memos,
            pool: &mut self.pool,
            engine,
        }
    }
}

/// Calls `evaluate` for consecutive batches of `rows`. A batch is halved if it runs out of memory.
fn evaluate_in_batches(
    mut rows: RowMask,
    mut evaluate: impl FnMut(RowMask) -> Result<(), OutOfMemory>,
) -> Result<(), OutOfMemory> {
    let mut batch_size = rows.count_rows();
    while !rows.is_empty() {
        let batch = rows.take_first_rows(batch_size);
        match evaluate(batch) {
            Ok(()) => rows = rows - batch,
            Err(error) if batch_size == 1 => return Err(error),
            Err(_) => batch_size /= 2,
        }
    }
    Ok(())
}

impl Predicate {
    pub fn compile(expression: &Expression) -> Result<Self, Unsupported> {
        Ok(Self { program: Arc::new(compile_predicate(expression)?), scratch: Scratch::default() })
    }

    /// Returns whether the engine might raise an error for any input.
    pub fn can_fail(&self) -> bool {
        self.program.totals.fallible_count > 0
    }

    /// Returns the approximate nanoseconds for each row, if the strings have no dictionary.
    pub fn estimate_cost(&self) -> u32 {
        self.program.totals.cost
    }

    /// Returns the memory that the caller must reserve. Buffers that grow with the input are excluded,
    /// because an evaluation reserves them.
    pub fn size_bytes(&self) -> usize {
        self.program.totals.size_bytes
    }

    pub(crate) fn evaluate(
        &mut self,
        input: VectorInput<'_>,
        candidates: &RowMask,
        mut engine: Option<&mut (dyn EngineEvaluator + '_)>,
    ) -> Result<Outcome, OutOfMemory> {
        let mut truths = Truths::default();
        let result = evaluate_in_batches(*candidates, |rows| {
            let mut evaluator =
                self.scratch.create_evaluator(&self.program.totals, input, engine.as_deref_mut());
            truths = truths.union(evaluator.evaluate_condition(&self.program.root, &rows, None)?);
            Ok(())
        });
        self.scratch.arena.release_if_oversized();
        result.map(|()| Outcome {
            may_pass: truths.may_be_true,
            #[cfg(feature = "testing")]
            undecided: truths.may_be_true & truths.find_undecided(),
            nulls: truths.may_be_null - truths.may_be_true,
            may_fail: truths.may_fail,
        })
    }
}

impl Clone for Predicate {
    fn clone(&self) -> Self {
        Self { program: Arc::clone(&self.program), scratch: Scratch::default() }
    }
}

impl Projection {
    pub fn compile(expression: &Expression) -> Result<Self, Unsupported> {
        let (program, kind) = compile_projection(expression)?;
        Ok(Self { program: Arc::new(program), kind, scratch: Scratch::default() })
    }

    /// Returns whether the engine might raise an error for any input.
    pub fn can_fail(&self) -> bool {
        self.program.totals.fallible_count > 0
    }

    /// See [`Predicate::size_bytes`].
    pub fn size_bytes(&self) -> usize {
        self.program.totals.size_bytes
    }

    /// Returns the leaves of a stored column: the values, and whether each row is undecided.
    pub fn stored_leaves(&self) -> [Leaf; 2] {
        [self.kind, LeafKind::Integer].map(|kind| Leaf { kind, parent: None })
    }

    /// Evaluates the rows `0..row_count`, and replaces `output` with a page of [`Self::stored_leaves`].
    pub(crate) fn evaluate(
        &mut self,
        input: VectorInput<'_>,
        row_count: usize,
        output: &mut [LeafInput],
    ) -> Result<(), OutOfMemory> {
        let mut evaluator = self.scratch.create_evaluator(&self.program.totals, input, None);
        let result = evaluator.with_values(|evaluator, values| {
            evaluator.evaluate_value(
                &self.program.root,
                &RowMask::with_first_rows(row_count),
                None,
                values,
            )?;
            let arena = (self.kind == LeafKind::Bytes).then_some(evaluator.workspace.arena.as_slice());
            write_values(values, row_count, arena, InputWriter::new(&mut output[0], input.budget))?;
            write_states(values, row_count, InputWriter::new(&mut output[1], input.budget))
        });
        self.scratch.arena.release_if_oversized();
        result
    }
}

impl Clone for Projection {
    fn clone(&self) -> Self {
        Self { program: Arc::clone(&self.program), kind: self.kind, scratch: Scratch::default() }
    }
}

/// Writes undecided rows as nulls. `arena` is `None` if the values are numbers.
fn write_values(
    values: &Values,
    row_count: usize,
    arena: Option<&[u8]>,
    mut writer: InputWriter<'_>,
) -> Result<(), OutOfMemory> {
    let (present_rows, word_count) =
        (values.select_present(RowMask::with_first_rows(row_count)), row_count.div_ceil(64));
    writer.resize_validity(word_count)?.copy_from_slice(&present_rows.0[..word_count]);
    let slots = writer.resize_values(row_count)?;
    let Some(arena) = arena else {
        slots.copy_from_slice(&values.slots[..row_count]);
        return Ok(());
    };
    slots.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
    let get_string = |row| if present_rows.contains(row) { values.get_string(row, arena) } else { &[] };
    let (offsets, mut total_bytes) = (writer.begin_strings(row_count, false)?, 0);
    offsets[0] = 0;
    for row in 0..row_count {
        total_bytes += get_string(row).len();
        offsets[row + 1] =
            i32::try_from(total_bytes).map_err(|_| OutOfMemory { requested_bytes: total_bytes })?;
    }
    let bytes = writer.reset_string_bytes(total_bytes)?;
    present_rows.for_each(|row| bytes.extend_from_slice(get_string(row)));
    Ok(())
}

fn write_states(values: &Values, row_count: usize, mut writer: InputWriter<'_>) -> Result<(), OutOfMemory> {
    writer.resize_validity(0)?;
    let states = writer.resize_values(row_count)?;
    states.fill(StoredState::Decided as i64);
    values.undecided.for_each(|row| states[row] = StoredState::Undecided as i64);
    values.may_fail.for_each(|row| states[row] = StoredState::MayFail as i64);
    Ok(())
}
