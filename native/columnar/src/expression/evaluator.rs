//! Interprets a program for the rows of one vector.

use super::engine::{EngineEvaluator, evaluate_in_engine};
use super::kernels::comparison::{Comparison, compare_values};
use super::kernels::search::find_substring_rows;
use super::memo::Memo;
use super::program::{Condition, Connective, Source, Term, Value};
use super::values::{Truths, Values, Workspace, to_range};
use crate::buffer::OutOfMemory;
use crate::chunk::LeafReader;
use crate::selection::RowMask;

pub(super) struct Evaluator<'a, 'engine> {
    pub(super) columns: &'a [Vec<LeafReader>],
    /// The index of the evaluated vector in the leaves at which paths start.
    pub(super) vector_index: usize,
    pub(super) workspace: Workspace<'a>,
    pub(super) memos: &'a mut [Memo],
    pub(super) pool: &'a mut ValuesPool,
    pub(super) engine: Option<&'a mut (dyn EngineEvaluator + 'engine)>,
}

/// Unused intermediate results. They are too large for the stack of a recursive evaluation.
pub(super) type ValuesPool = Vec<Box<Values>>;

/// The strings of a [`Condition::PerString`].
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub(super) values: &'a Values,
    /// The rows whose result is memoized: dictionary entries and nulls.
    pub(super) memoized_rows: RowMask,
}

type Scope<'a> = Option<&'a Argument<'a>>;

impl Evaluator<'_, '_> {
    /// Calls `function` with an intermediate result, whose content is arbitrary.
    pub(super) fn with_values<T>(&mut self, function: impl FnOnce(&mut Self, &mut Values) -> T) -> T {
        let mut values = self.pool.pop().unwrap_or_else(Values::new);
        let result = function(self, &mut values);
        self.pool.push(values);
        result
    }

    pub(super) fn evaluate_condition(
        &mut self,
        condition: &Condition,
        rows: &RowMask,
        scope: Scope<'_>,
    ) -> Result<Truths, OutOfMemory> {
        if rows.is_empty() {
            return Ok(Truths::default());
        }
        let get_argument = || scope.expect("The compiler should have enclosed the node in PerString");
        let (arena_length, rows) = (self.workspace.arena.len(), *rows);
        let truths = match condition {
            Condition::Not(operand) => self.evaluate_condition(operand, &rows, scope)?.negate(),
            Condition::Logical { connective, terms, is_exact } => {
                self.evaluate_terms(*connective, terms, *is_exact, &rows, scope)?
            }
            Condition::IsNull(input) => self.with_result(input, &rows, scope, |_, values| {
                let truths = Truths {
                    may_be_true: values.nulls | values.undecided,
                    may_be_false: rows - values.nulls,
                    ..Truths::default()
                };
                Ok(truths.union(Truths::from_failing(values.may_fail)))
            })?,
            Condition::Test { input, test } => self.with_result(input, &rows, scope, |this, values| {
                let matches = test(values, values.select_present(rows), &mut this.workspace);
                Ok(Truths::from_matches(matches, values, rows))
            })?,
            Condition::Compare { left, domain, operands, connective } => {
                self.with_result(left, &rows, scope, |this, left| {
                    let mut result = connective.get_identity(rows);
                    for (comparison, right) in operands {
                        let truths = this.with_result(right, &rows, scope, |this, right| {
                            Ok(compare_values(*comparison, *domain, left, right, rows, this.workspace.arena))
                        })?;
                        result = connective.combine(result, truths);
                    }
                    Ok(result)
                })?
            }
            Condition::PerString { source, memo_index, body } => self.with_values(|this, values| {
                this.evaluate_per_string(source, *memo_index, body, &rows, values)
            })?,
            Condition::Prefilter { needles, max_bytes, body } => {
                let values = get_argument().values;
                let mut rejected = values
                    .select_present(rows)
                    .select_rows(|row| to_range(values.slots[row]).len() <= *max_bytes);
                for needle in needles {
                    rejected = rejected - find_substring_rows(needle, values, rejected, self.workspace.arena);
                }
                let truths = Truths { may_be_false: rejected, may_be_null: rejected, ..Truths::default() };
                truths.union(self.evaluate_condition(body, &(rows - rejected), scope)?)
            }
            Condition::Engine(id) => evaluate_in_engine(
                self.engine.as_deref_mut(),
                *id,
                get_argument(),
                rows,
                self.workspace.arena,
            ),
            Condition::Contains { list, search } => {
                self.with_values(|this, values| this.evaluate_contains(list, search, &rows, values))?
            }
        };
        // No string outlives the condition that computed it.
        self.workspace.arena.truncate(arena_length);
        Ok(truths)
    }

    /// Replaces `output` with the results of `value` for `rows`.
    pub(super) fn evaluate_value(
        &mut self,
        value: &Value,
        rows: &RowMask,
        scope: Scope<'_>,
        output: &mut Values,
    ) -> Result<(), OutOfMemory> {
        output.clear_masks();
        match value {
            Value::Null => output.nulls = *rows,
            Value::Number(number) => output.slots.fill(*number),
            Value::String(string) => output.slots.fill(self.workspace.append_string(string)?),
            Value::Read(source) => self.read_values(source, rows, output)?,
            Value::Argument => {
                let argument = scope.expect("The compiler should have enclosed the node in PerString").values;
                output.slots = argument.slots;
                (output.nulls, output.undecided) = (argument.nulls & *rows, argument.undecided & *rows);
            }
            Value::Unary { input, function, can_fail } => {
                self.evaluate_value(input, rows, scope, output)?;
                if *can_fail {
                    output.may_fail = output.undecided;
                }
                let present_rows = output.select_present(*rows);
                function(output, present_rows, &mut self.workspace)?;
            }
            Value::Binary { operands, function, can_fail } => {
                self.evaluate_value(&operands[0], rows, scope, output)?;
                self.with_result(&operands[1], rows, scope, |_, right| {
                    output.merge_masks(right);
                    if *can_fail {
                        output.may_fail = output.undecided;
                    }
                    let present_rows = output.select_present(*rows);
                    function(output, right, present_rows);
                    Ok(())
                })?;
            }
            Value::Coalesce(operands) => {
                output.nulls = *rows;
                for operand in operands {
                    // An undecided row may be null, so the engine may evaluate this operand and fail.
                    let remaining_rows = output.nulls | output.undecided;
                    self.with_result(operand, &remaining_rows, scope, |_, next| {
                        output.nulls.for_each(|row| output.slots[row] = next.slots[row]);
                        output.undecided |= next.undecided;
                        output.may_fail |= next.may_fail;
                        output.nulls = output.nulls & next.nulls;
                        Ok(())
                    })?;
                }
            }
            Value::NullIf { operands, domain } => {
                self.evaluate_value(&operands[0], rows, scope, output)?;
                let is_equal = self.with_result(&operands[1], rows, scope, |this, right| {
                    Ok(compare_values(Comparison::Equal, *domain, output, right, *rows, this.workspace.arena))
                })?;
                (output.undecided, output.may_fail) = (is_equal.find_undecided(), is_equal.may_fail);
                output.nulls = (output.nulls | is_equal.may_be_true) - output.undecided;
            }
            Value::Boolean(condition) => {
                let truths = self.evaluate_condition(condition, rows, scope)?;
                (output.undecided, output.may_fail) = (truths.find_undecided(), truths.may_fail);
                output.nulls = truths.may_be_null - output.undecided;
                rows.for_each(|row| output.slots[row] = truths.may_be_true.contains(row).into());
            }
        }
        Ok(())
    }

    /// Evaluates `value` for `rows`, and passes the results to `function`.
    fn with_result<T>(
        &mut self,
        value: &Value,
        rows: &RowMask,
        scope: Scope<'_>,
        function: impl FnOnce(&mut Self, &Values) -> Result<T, OutOfMemory>,
    ) -> Result<T, OutOfMemory> {
        self.with_values(|this, values| {
            this.evaluate_value(value, rows, scope, values)?;
            function(this, values)
        })
    }

    fn evaluate_terms(
        &mut self,
        connective: Connective,
        terms: &[Term],
        is_exact: bool,
        rows: &RowMask,
        scope: Scope<'_>,
    ) -> Result<Truths, OutOfMemory> {
        let mut result = connective.get_identity(*rows);
        for term in terms {
            let term_rows = match connective {
                // The engine may evaluate this term first, so its errors count in every row.
                _ if term.can_fail => *rows,
                Connective::And if is_exact => result.may_be_true | result.may_be_null,
                Connective::And => result.may_be_true,
                Connective::Or => result.may_be_false | result.may_be_null,
            };
            let truths = self.evaluate_condition(&term.condition, &term_rows, scope)?;
            result = connective.combine(result, truths.union(Truths::from_undecided(*rows - term_rows)));
        }
        Ok(result)
    }

    #[inline(never)]
    fn evaluate_per_string(
        &mut self,
        source: &Source,
        memo_index: usize,
        body: &Condition,
        rows: &RowMask,
        values: &mut Values,
    ) -> Result<Truths, OutOfMemory> {
        let coded_rows = self.read_codes(source, rows, values)?;
        let reader = self.get_reader(source.path.get_target());
        let (memo, memoized_rows) = (&mut self.memos[memo_index], coded_rows | values.nulls);
        memo.select_dictionary(reader.dictionary.as_deref(), self.workspace.budget)?;
        values.nulls.for_each(|row| values.slots[row] = memo.get_null_code());

        // The body runs on the inline strings, and on one row for each code that is not yet memoized.
        let (mut truths, missing_rows) = memo.look_up(values, memoized_rows);
        let new_rows = memo.select_distinct(values, missing_rows);
        let body_rows = (*rows - memoized_rows - values.may_fail) | new_rows;
        if !body_rows.is_empty() {
            let body_truths = self.with_values(|this, strings| {
                strings.clone_from(values);
                this.resolve_codes(reader, new_rows & coded_rows, strings)?;
                this.evaluate_condition(body, &body_rows, Some(&Argument { values: strings, memoized_rows }))
            })?;
            let memo = &mut self.memos[memo_index];
            memo.insert_results(values, new_rows, &body_truths);
            truths = truths.union(body_truths).union(memo.look_up(values, missing_rows).0);
        }
        Ok(truths.union(Truths::from_failing(values.may_fail)))
    }
}

impl Connective {
    /// Returns the result for `rows` if there are no operands.
    fn get_identity(self, rows: RowMask) -> Truths {
        match self {
            Self::And => Truths { may_be_true: rows, ..Truths::default() },
            Self::Or => Truths { may_be_false: rows, ..Truths::default() },
        }
    }

    fn combine(self, left: Truths, right: Truths) -> Truths {
        match self {
            Self::And => left.and(right),
            Self::Or => left.or(right),
        }
    }
}
