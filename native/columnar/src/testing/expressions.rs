//! Builds expressions, and evaluates them on encoded columns.

use std::collections::BTreeSet;

use super::table::{EncodedTable, PageFormat};
use super::values::{Column, Value};
use crate::expression::{
    Constant, EngineEvaluator, Expression, ExpressionKind, Predicate, Projection, SqlType, VectorInput,
};
use crate::input::LeafInput;
use crate::schema::LeafKind;
use crate::selection::{RowMask, VECTOR_ROWS};

pub const VARCHAR: SqlType = SqlType::Varchar { max_length: None };

pub fn create_column(index: usize, sql_type: SqlType) -> Expression {
    Expression { sql_type, kind: ExpressionKind::Column(index) }
}

pub fn create_constant(constant: Constant, sql_type: SqlType) -> Expression {
    Expression { sql_type, kind: ExpressionKind::Constant(constant) }
}

pub fn create_string(text: impl AsRef<[u8]>) -> Expression {
    create_constant(Constant::Bytes(text.as_ref().into()), VARCHAR)
}

pub fn create_bigint(value: i64) -> Expression {
    create_constant(Constant::Integer(value), SqlType::Bigint)
}

pub fn create_call(name: &str, sql_type: SqlType, arguments: impl Into<Vec<Expression>>) -> Expression {
    Expression { sql_type, kind: ExpressionKind::Call { name: name.into(), arguments: arguments.into() } }
}

pub fn create_condition(name: &str, arguments: impl Into<Vec<Expression>>) -> Expression {
    create_call(name, SqlType::Boolean, arguments)
}

/// The result of an expression for one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowResult {
    /// A predicate has the number 1 or 0. Its null can also stand for 0.
    Decided(Value),
    Undecided,
    MayFail,
}

/// Encoded columns of any type.
pub struct ExpressionTable {
    table: EncodedTable,
    /// The number of parts of each column.
    part_counts: Vec<usize>,
}

impl ExpressionTable {
    /// Each column is given as parts, whose leaves are concatenated. The second part of a map repeats the
    /// list leaf of the first, and that leaf is omitted.
    pub fn new(columns: &[Vec<Column>], format: &PageFormat) -> Self {
        Self {
            table: EncodedTable::new(&columns.concat(), format),
            part_counts: columns.iter().map(Vec::len).collect(),
        }
    }

    /// Returns the names of the string encodings in the first leaf.
    pub fn collect_string_encodings(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        self.for_each_vector(|input, _| {
            names
                .insert(format!("{:?}", input.columns[0][0].read_header(input.vector_index).string_encoding));
        });
        names
    }

    /// Returns the results of `predicate` for the rows whose index satisfies `is_candidate`.
    pub fn evaluate_predicate(
        &self,
        predicate: &mut Predicate,
        is_candidate: impl Fn(usize) -> bool,
        mut engine: Option<&mut (dyn EngineEvaluator + '_)>,
    ) -> Vec<RowResult> {
        let (mut results, mut first_row) = (Vec::new(), 0);
        self.for_each_vector(|input, row_count| {
            let mut candidates = RowMask::with_first_rows(row_count);
            candidates.retain(|row| is_candidate(first_row + row));
            first_row += row_count;
            let outcome = predicate.evaluate(input, &candidates, engine.as_deref_mut()).unwrap();
            let masks = [outcome.may_fail, outcome.undecided, outcome.may_pass, candidates];
            assert!(
                masks.windows(2).all(|pair| pair[0].difference(&pair[1]).is_empty()),
                "The masks should be nested"
            );
            assert!(
                outcome.may_fail.is_empty() || predicate.can_fail(),
                "An infallible predicate reports a failure"
            );
            candidates.for_each(|row| {
                results.push(match row {
                    _ if outcome.may_fail.contains(row) => RowResult::MayFail,
                    _ if outcome.undecided.contains(row) => RowResult::Undecided,
                    _ if outcome.nulls.contains(row) => RowResult::Decided(Value::Null),
                    _ => RowResult::Decided(Value::Number(outcome.may_pass.contains(row).into())),
                });
            });
        });
        results
    }

    /// Returns the number of rows that may pass `predicate`.
    pub fn count_passing_rows(&self, predicate: &mut Predicate) -> usize {
        let mut passing_row_count = 0;
        self.for_each_vector(|input, row_count| {
            let outcome = predicate.evaluate(input, &RowMask::with_first_rows(row_count), None).unwrap();
            passing_row_count += outcome.may_pass.count_rows();
        });
        passing_row_count
    }

    /// Returns the two leaves of a stored column with the results of `projection`.
    pub fn store_projection(&self, projection: &mut Projection) -> Vec<Column> {
        let mut leaves = projection.stored_leaves().map(|leaf| Column::new(leaf.kind, []));
        let mut inputs = [LeafInput::default(), LeafInput::default()];
        self.for_each_vector(|input, row_count| {
            projection.evaluate(input, row_count, &mut inputs).unwrap();
            for (leaf, input) in leaves.iter_mut().zip(&inputs) {
                leaf.values.extend((0..row_count).map(|row| match leaf.kinds[0] {
                    _ if !input.is_valid(row) => Value::Null,
                    LeafKind::Bytes => Value::from_bytes(input.get_string(input.values[row] as usize)),
                    _ => Value::Number(input.values[row]),
                }));
            }
        });
        leaves.into()
    }

    /// Returns the result of `expression` for each row. It panics if `expression` is not supported.
    pub fn evaluate_expression(&self, expression: &Expression) -> Vec<RowResult> {
        let mut projection =
            Projection::compile(expression).unwrap_or_else(|error| panic!("{error}: {expression:?}"));
        let leaves = self.store_projection(&mut projection);
        let to_result = |(value, state): (&Value, &Value)| match state {
            Value::Number(0) => RowResult::Decided(value.clone()),
            Value::Number(1) => RowResult::Undecided,
            _ => RowResult::MayFail,
        };
        leaves[0].values.iter().zip(&leaves[1].values).map(to_result).collect()
    }

    /// Calls `visit` with each vector and its row count.
    fn for_each_vector(&self, mut visit: impl FnMut(VectorInput<'_>, usize)) {
        self.table.for_each_chunk(|parts, budget| {
            let (mut parts, mut columns) = (parts.into_iter(), Vec::new());
            for part_count in &self.part_counts {
                let mut readers = Vec::new();
                for part in parts.by_ref().take(*part_count) {
                    let repeats_list = !readers.is_empty() && part[0].leaf.kind == LeafKind::List;
                    readers.extend(part.into_iter().skip(repeats_list.into()));
                }
                columns.push(readers);
            }
            let row_count = columns[0][0].metadata.row_count as usize;
            for (vector_index, first_row) in (0..row_count).step_by(VECTOR_ROWS).enumerate() {
                visit(
                    VectorInput { columns: &columns, vector_index, budget },
                    VECTOR_ROWS.min(row_count - first_row),
                );
            }
        });
    }
}
