//! Predicates that the engine's own evaluator decides.

use super::evaluator::Argument;
use super::values::Truths;
use crate::selection::RowMask;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    True,
    False,
    Null,
    /// The evaluation failed or did not run.
    Unknown,
}

/// Evaluates [`ExpressionKind::EnginePredicate`](super::ExpressionKind::EnginePredicate) nodes.
pub trait EngineEvaluator {
    /// Evaluates the predicate `id` for each of `values`, in which `None` is SQL's null. `results` has
    /// the same length, and is initially [`Truth::Unknown`].
    fn evaluate_values(&mut self, id: usize, values: &[Option<&[u8]>], results: &mut [Truth]);
}

/// Evaluates the predicate `id` for the memoized `rows` of `argument`. The engine's evaluator is too slow
/// for inline strings, so those rows are undecided.
pub(super) fn evaluate_in_engine(
    engine: Option<&mut (dyn EngineEvaluator + '_)>,
    id: usize,
    argument: &Argument<'_>,
    rows: RowMask,
    arena: &[u8],
) -> Truths {
    let (values, memoized_rows) = (argument.values, rows & argument.memoized_rows);
    let Some(engine) = engine.filter(|_| !memoized_rows.is_empty()) else {
        return Truths::from_failing(rows);
    };
    let get_value = |row| (!values.nulls.contains(row)).then(|| values.get_string(row, arena));
    let strings: Vec<_> = memoized_rows.iterate_rows().map(get_value).collect();
    let mut results = vec![Truth::Unknown; strings.len()];
    engine.evaluate_values(id, &strings, &mut results);

    let (mut truths, mut unknown_rows) = (Truths::default(), rows - memoized_rows);
    for (row, result) in memoized_rows.iterate_rows().zip(results) {
        match result {
            Truth::True => truths.may_be_true.insert_row(row),
            Truth::False => truths.may_be_false.insert_row(row),
            Truth::Null => truths.may_be_null.insert_row(row),
            Truth::Unknown => unknown_rows.insert_row(row),
        }
    }
    truths.union(Truths::from_failing(unknown_rows))
}
