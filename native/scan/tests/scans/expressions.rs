//! Conjuncts on one column, each with a scalar implementation that stands for the engine.

use std::rc::Rc;

use nearside_columnar::testing::{Column, Value};
use nearside_scan::{
    Conjunct, Constant, DecodingKey, EngineEvaluator, Expression, ExpressionKind, LeafKind, SqlType, Truth,
};

use crate::table::Table;

/// The columns of [`create_log_table`].
pub(crate) const MESSAGE: usize = 1;
pub(crate) const PAYLOAD: usize = 2;
pub(crate) const LEVEL: usize = 3;
pub(crate) const DIVISOR: usize = 4;

/// Creates a table of unique messages, JSON payloads, 7 levels, and the row index modulo 100. Every
/// eleventh message is null.
pub(crate) fn create_log_table(row_count: usize) -> Table {
    let create_column =
        |get_value: fn(usize) -> Value| Column::new(LeafKind::Bytes, (0..row_count).map(get_value));
    Table::new([
        create_column(|row| match row % 11 {
            0 => Value::Null,
            _ => Value::from_bytes(format!("request {row} from host-{}.", row % 50)),
        }),
        create_column(|row| Value::from_bytes(format!(r#"{{"id":{row},"user":"u{}"}}"#, row % 40))),
        create_column(|row| Value::from_bytes(format!("level {}", row % 7))),
        Column::from_integers(row_count, |row| row % 100),
    ])
}

#[derive(Clone)]
pub(crate) struct TestConjunct {
    /// The index of the input in the table.
    column_index: usize,
    /// Its column index is zero.
    expression: Option<Expression>,
    /// [`Truth::Unknown`] stands for an error.
    evaluate: Rc<dyn Fn(&Value) -> Truth>,
    pub(crate) settings: &'static str,
    pub(crate) may_fail: bool,
    pub(crate) has_evaluator: bool,
}

impl TestConjunct {
    /// `column LIKE '%needle%'`
    pub(crate) fn from_substring(column_index: usize, needle: &str) -> Self {
        let expression = create_call(
            "$like",
            SqlType::Boolean,
            [create_input(VARCHAR), create_string(&format!("%{needle}%"))],
        );
        let needle = needle.to_owned();
        Self::on_strings(column_index, expression, move |string| string.contains(&needle))
    }

    /// `json_extract_scalar(payload, '$.user') = user`
    pub(crate) fn from_user(user: &str) -> Self {
        let value =
            create_call("json_extract_scalar", VARCHAR, [create_input(VARCHAR), create_string("$.user")]);
        let member = format!(r#""user":"{user}""#);
        let expression = create_call("$equal", SqlType::Boolean, [value, create_string(user)]);
        Self::on_strings(PAYLOAD, expression, move |string| string.contains(&member))
    }

    /// A function without a kernel, which tests whether a string ends with `suffix`.
    pub(crate) fn from_unknown_function(column_index: usize, suffix: &'static str) -> Self {
        let expression =
            create_call("unknown", SqlType::Boolean, [create_input(VARCHAR), create_string(suffix)]);
        Self {
            has_evaluator: true,
            ..Self::on_strings(column_index, expression, move |string| string.ends_with(suffix))
        }
    }

    /// `100 / divisor < limit`, which fails on one row in a hundred.
    pub(crate) fn from_quotient(limit: i64) -> Self {
        let create_integer = |value| Expression {
            sql_type: SqlType::Bigint,
            kind: ExpressionKind::Constant(Constant::Integer(value)),
        };
        let quotient =
            create_call("$divide", SqlType::Bigint, [create_integer(100), create_input(SqlType::Bigint)]);
        let expression = create_call("$less_than", SqlType::Boolean, [quotient, create_integer(limit)]);
        let evaluate = move |value: &Value| match *value {
            Value::Number(divisor @ 1..) => to_truth(100 / divisor < limit),
            _ => Truth::Unknown,
        };
        Self { may_fail: true, ..Self::new(DIVISOR, expression, evaluate) }
    }

    pub(crate) fn into_opaque(self) -> Self {
        Self { expression: None, ..self }
    }

    /// `projection` has the table index of each column of the request.
    pub(crate) fn to_request(&self, projection: &[usize]) -> Conjunct {
        let mut expression = self.expression.clone();
        expression
            .iter_mut()
            .for_each(|expression| expression.map_column_indexes(&|_| self.find_input(projection)));
        let settings = DecodingKey::from_bytes(self.settings);
        Conjunct { expression, settings, may_fail: self.may_fail, has_evaluator: self.has_evaluator }
    }

    fn new(
        column_index: usize,
        expression: Expression,
        evaluate: impl Fn(&Value) -> Truth + 'static,
    ) -> Self {
        let (expression, evaluate) = (Some(expression), Rc::new(evaluate));
        Self { column_index, expression, evaluate, settings: "", may_fail: false, has_evaluator: false }
    }

    fn on_strings(
        column_index: usize,
        expression: Expression,
        matches: impl Fn(&str) -> bool + 'static,
    ) -> Self {
        Self::new(column_index, expression, move |value| match value {
            Value::Bytes(bytes) => to_truth(matches(str::from_utf8(bytes).unwrap())),
            _ => Truth::Null,
        })
    }

    fn find_input(&self, projection: &[usize]) -> usize {
        projection.iter().position(|column_index| *column_index == self.column_index).unwrap()
    }
}

/// Returns whether `row` of `columns` passes `conjuncts` or raises an error, if evaluation stops only at
/// a false conjunct. `projection` has the table index of each of `columns`.
pub(crate) fn is_needed(
    conjuncts: &[TestConjunct],
    projection: &[usize],
    columns: &[&[Value]],
    row: usize,
) -> bool {
    let mut has_null = false;
    for conjunct in conjuncts {
        match (conjunct.evaluate)(&columns[conjunct.find_input(projection)][row]) {
            Truth::True => {}
            Truth::Null => has_null = true,
            Truth::False => return false,
            Truth::Unknown => return true,
        }
    }
    !has_null
}

pub(crate) struct TestEvaluator<'a> {
    pub(crate) conjuncts: &'a [TestConjunct],
    pub(crate) value_count: usize,
}

impl EngineEvaluator for TestEvaluator<'_> {
    fn evaluate_values(&mut self, id: usize, values: &[Option<&[u8]>], results: &mut [Truth]) {
        self.value_count += values.len();
        for (value, result) in values.iter().zip(results) {
            *result = (self.conjuncts[id].evaluate)(&value.map_or(Value::Null, Value::from_bytes));
        }
    }
}

const VARCHAR: SqlType = SqlType::Varchar { max_length: None };

fn create_input(sql_type: SqlType) -> Expression {
    Expression { sql_type, kind: ExpressionKind::Column(0) }
}

fn create_string(value: &str) -> Expression {
    Expression { sql_type: VARCHAR, kind: ExpressionKind::Constant(Constant::Bytes(value.into())) }
}

fn create_call(name: &str, sql_type: SqlType, arguments: [Expression; 2]) -> Expression {
    Expression { sql_type, kind: ExpressionKind::Call { name: name.into(), arguments: arguments.into() } }
}

fn to_truth(value: bool) -> Truth {
    if value { Truth::True } else { Truth::False }
}
