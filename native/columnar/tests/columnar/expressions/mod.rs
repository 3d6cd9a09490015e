//! Compares the results of expressions on encoded columns with scalar implementations.

mod collections;
mod documents;
mod logic;
mod numbers;
mod strings;

use fastrand::Rng;
use nearside_columnar::testing::expressions::{ExpressionTable, RowResult};
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{Expression, LeafKind};

/// Returns a generator for each of `case_count` seeds, or of many more under `NEARSIDE_STRESS`.
fn create_generators(case_count: u64) -> impl Iterator<Item = Rng> {
    let factor = if std::env::var_os("NEARSIDE_STRESS").is_some() { 50 } else { 1 };
    (0..case_count * factor).map(Rng::with_seed)
}

/// Concatenates up to `max_count` random `tokens`.
fn generate_text(random: &mut Rng, tokens: &[&str], max_count: usize) -> String {
    (0..random.usize(..=max_count)).map(|_| tokens[random.usize(..tokens.len())]).collect()
}

/// Returns a table with a column for each of `columns`, in chunks of two vectors.
fn create_table(columns: impl IntoIterator<Item = Column>) -> ExpressionTable {
    let columns: Vec<_> = columns.into_iter().map(|column| vec![column]).collect();
    ExpressionTable::new(&columns, &PageFormat { chunk_row_count: 2048, ..PageFormat::default() })
}

fn expect_string(text: &str) -> RowResult {
    RowResult::Decided(Value::from_bytes(text))
}

fn expect_number(number: impl Into<i64>) -> RowResult {
    RowResult::Decided(Value::Number(number.into()))
}

const NULL: RowResult = RowResult::Decided(Value::Null);

/// Asserts that `expression` has each expected result if column 0 has the corresponding string.
#[track_caller]
fn assert_examples(expression: &Expression, examples: &[(&str, RowResult)]) {
    let column = Column::new(LeafKind::Bytes, examples.iter().map(|(input, _)| Value::from_bytes(input)));
    for ((input, expected), actual) in
        examples.iter().zip(create_table([column]).evaluate_expression(expression))
    {
        assert_eq!(actual, *expected, "Input {input:?} of {expression:?}");
    }
}

/// Asserts that `expression` has the result of `get_expected` for each row index.
#[track_caller]
fn assert_results(
    table: &ExpressionTable,
    expression: &Expression,
    get_expected: impl Fn(usize) -> RowResult,
) {
    for (row, actual) in table.evaluate_expression(expression).into_iter().enumerate() {
        assert_eq!(actual, get_expected(row), "Row {row} of {expression:?}");
    }
}
