//! Three-valued logic with errors, stored values, engine predicates and limits.

use fastrand::Rng;
use nearside_columnar::testing::expressions::*;
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{
    Constant, EngineEvaluator, Expression, ExpressionKind, LeafKind, MAX_EXPRESSION_DEPTH,
    MAX_EXPRESSION_NODES, Predicate, Projection, SqlType, Truth, Unsupported,
};

use super::{NULL, assert_results, create_generators, create_table, expect_number};

/// Columns 0 and 1 have strings of one digit or `x`, and columns 2 and 3 have small integers.
fn generate_columns(random: &mut Rng) -> Vec<Column> {
    let strings = [
        Value::Null,
        Value::from_bytes("0"),
        Value::from_bytes("1"),
        Value::from_bytes("2"),
        Value::from_bytes("x"),
    ];
    let numbers = [Value::Null, Value::Number(0), Value::Number(1), Value::Number(2), Value::Number(3)];
    let create = |(kind, values): (_, &[Value; 5])| {
        Column::new(kind, (0..2500).map(|_| values[random.usize(..5)].clone()))
    };
    [
        (LeafKind::Bytes, &strings),
        (LeafKind::Bytes, &strings),
        (LeafKind::Integer, &numbers),
        (LeafKind::Integer, &numbers),
    ]
    .map(create)
    .into()
}

fn generate_number(random: &mut Rng, depth: usize) -> Expression {
    match random.usize(if depth == 0 { 3 } else { 0 }..12) {
        index @ ..3 => {
            let operands = [generate_number(random, depth - 1), generate_number(random, depth - 1)];
            create_call(["$coalesce", "$nullif", "$divide"][index], SqlType::Bigint, operands)
        }
        3 => create_call("$cast", SqlType::Bigint, [create_column(random.usize(..2), VARCHAR)]),
        4 => create_constant(Constant::Null, SqlType::Bigint),
        5..8 => create_bigint(random.i64(0..3)),
        _ => create_column(random.usize(2..4), SqlType::Bigint),
    }
}

fn generate_condition(random: &mut Rng, depth: usize) -> Expression {
    let index = random.usize(if depth == 0 { 6 } else { 0 }..13);
    let mut generate_numbers = |count| (0..count).map(|_| generate_number(random, 1)).collect::<Vec<_>>();
    match index {
        ..4 => create_condition(
            ["$and", "$or"][index % 2],
            [(); 3].map(|()| generate_condition(random, depth - 1)),
        ),
        4 | 5 => create_condition("$not", [generate_condition(random, depth - 1)]),
        6 => create_condition("$is_null", generate_numbers(1)),
        7 => create_condition("$less_than", generate_numbers(2)),
        8 => create_condition("$identical", generate_numbers(2)),
        9 => create_condition("$between", generate_numbers(3)),
        10 => {
            let list = create_call("$array", SqlType::Array(SqlType::Bigint.into()), generate_numbers(2));
            create_condition("$in", [generate_number(random, 1), list])
        }
        _ => create_condition(
            "$equal",
            [create_column(random.usize(..2), VARCHAR), create_string(random.u8(..3).to_string())],
        ),
    }
}

/// Evaluates every operand, except those that `COALESCE` skips. `Err` is an error in any of them.
fn evaluate_scalar(expression: &Expression, columns: &[Column], row: usize) -> Result<Option<i64>, ()> {
    let to_number = |value: &Value| match value {
        Value::Number(number) => Some(*number),
        Value::Bytes(bytes) => Some(i64::from(bytes[0] - b'0')),
        _ => None,
    };
    let (name, arguments) = match &expression.kind {
        ExpressionKind::Column(index) => return Ok(to_number(&columns[*index].values[row])),
        ExpressionKind::Constant(Constant::Integer(number)) => return Ok(Some(*number)),
        ExpressionKind::Constant(Constant::Bytes(bytes)) => return Ok(to_number(&Value::from_bytes(bytes))),
        ExpressionKind::Call { name, arguments } => (name.as_str(), arguments),
        _ => return Ok(None),
    };
    let operands = arguments.iter().flat_map(|argument| match argument.sql_type {
        SqlType::Array(_) => argument.children(),
        _ => std::slice::from_ref(argument),
    });
    let mut results = operands.map(|operand| evaluate_scalar(operand, columns, row));
    if name == "$coalesce" {
        return results.find(|result| *result != Ok(None)).unwrap_or(Ok(None));
    }
    let join = |terms: &[Option<i64>], dominant: i64| match terms.contains(&Some(dominant)) {
        true => Some(dominant),
        false => (!terms.contains(&None)).then_some(1 - dominant),
    };
    let compare = |left: Option<i64>, right: Option<i64>, test: fn(&i64, &i64) -> bool| {
        Some(i64::from(test(&left?, &right?)))
    };
    Ok(match (name, &results.collect::<Result<Vec<_>, _>>()?[..]) {
        ("$cast", &[Some(10..)]) | ("$divide", &[Some(_), Some(0)]) => return Err(()),
        ("$cast", &[value]) => value,
        ("$divide", &[left, right]) => left.zip(right).map(|(left, right)| left / right),
        ("$nullif", &[left, right]) => left.filter(|_| left != right),
        ("$and", terms) => join(terms, 0),
        ("$or", terms) => join(terms, 1),
        ("$not", &[value]) => value.map(|value| 1 - value),
        ("$is_null", &[value]) => Some(value.is_none().into()),
        ("$identical", &[left, right]) => Some((left == right).into()),
        ("$equal", &[left, right]) => compare(left, right, i64::eq),
        ("$less_than", &[left, right]) => compare(left, right, i64::lt),
        ("$between", &[value, min, max]) => {
            join(&[compare(value, min, i64::ge), compare(value, max, i64::le)], 0)
        }
        ("$in", &[value, first, second]) => {
            join(&[compare(value, first, i64::eq), compare(value, second, i64::eq)], 1)
        }
        _ => unreachable!("Unexpected function {name}"),
    })
}

#[test]
fn logic_matches_the_scalar_version_and_keeps_failing_rows() {
    let columns = generate_columns(&mut Rng::with_seed(1));
    let table = create_table(columns.clone());
    for mut random in create_generators(120) {
        let expression = generate_condition(&mut random, 3);
        let get_expected = |row| match evaluate_scalar(&expression, &columns, row) {
            Ok(number) => number.map_or(NULL, expect_number),
            Err(()) => RowResult::MayFail,
        };
        assert_results(&table, &expression, get_expected);
        let results =
            table.evaluate_predicate(&mut Predicate::compile(&expression).unwrap(), |row| row % 3 == 0, None);
        for (actual, row) in results.into_iter().zip((0..).step_by(3)) {
            let expected = get_expected(row);
            assert!(
                actual == expected || (actual, expected) == (NULL, expect_number(false)),
                "Row {row} of {expression:?}"
            );
        }
    }
}

#[test]
fn a_stored_value_gives_the_results_of_its_expression() {
    let long_document = format!("[{}", " ".repeat(60_000));
    let documents = [r#"["x"]"#, r#"["y"]"#, "[]", "[01]", &long_document];
    let table = create_table([Column::new(LeafKind::Bytes, documents.map(Value::from_bytes))]);
    let extraction =
        create_call("json_extract_scalar", VARCHAR, [create_column(0, VARCHAR), create_string("$[0]")]);
    assert!(extraction.is_worth_storing());
    let stored = ExpressionTable::new(
        &[table.store_projection(&mut Projection::compile(&extraction).unwrap())],
        &PageFormat::default(),
    );

    let expected =
        [expect_number(true), expect_number(false), NULL, RowResult::Undecided, RowResult::MayFail];
    for (table, value) in [
        (table, extraction),
        (stored, Expression { sql_type: VARCHAR, kind: ExpressionKind::StoredValue(0) }),
    ] {
        assert_eq!(
            table.evaluate_expression(&create_condition("$equal", [value, create_string("x")])),
            expected
        );
    }
}

/// Passes `1`, fails for `x`, and counts the values that it evaluates.
struct CountingEvaluator(usize);

impl EngineEvaluator for CountingEvaluator {
    fn evaluate_values(&mut self, _id: usize, values: &[Option<&[u8]>], results: &mut [Truth]) {
        self.0 += values.len();
        for (value, result) in values.iter().zip(results) {
            *result = match value {
                None => Truth::Null,
                Some(b"x") => Truth::Unknown,
                Some(b"1") => Truth::True,
                Some(_) => Truth::False,
            };
        }
    }
}

#[test]
fn the_engine_evaluates_each_dictionary_entry_once() {
    let column = generate_columns(&mut Rng::with_seed(1)).swap_remove(0);
    let table = ExpressionTable::new(&[vec![column.clone()]], &PageFormat::default());
    let expression = Expression {
        sql_type: SqlType::Boolean,
        kind: ExpressionKind::EnginePredicate { id: 0, column_index: 0 },
    };
    let mut evaluator = CountingEvaluator(0);
    let results = table.evaluate_predicate(
        &mut Predicate::compile(&expression).unwrap(),
        |_| true,
        Some(&mut evaluator),
    );
    let get_expected = |value: &Value| match value {
        Value::Bytes(bytes) if **bytes == *b"x" => RowResult::MayFail,
        Value::Bytes(bytes) => expect_number(**bytes == *b"1"),
        _ => NULL,
    };
    assert_eq!(results, column.values.iter().map(get_expected).collect::<Vec<_>>());
    assert_eq!(evaluator.0, 5);
}

#[test]
fn expressions_past_the_limits_are_unsupported() {
    let column = create_column(0, SqlType::Boolean);
    let nest = |depth| (1..depth).fold(column.clone(), |operand, _| create_condition("$and", [operand]));
    let table = create_table([Column::from_integers(2, |row| row)]);
    // The engine's threads have a stack of at least 1MB, part of which is in use.
    let evaluate = || assert_results(&table, &nest(MAX_EXPRESSION_DEPTH), |row| expect_number(row as i64));
    std::thread::scope(|scope| {
        _ = std::thread::Builder::new().stack_size(512 << 10).spawn_scoped(scope, evaluate).unwrap();
    });
    assert_eq!(Predicate::compile(&nest(MAX_EXPRESSION_DEPTH + 1)).err(), Some(Unsupported::TooDeep));
    let wide = create_condition("$or", vec![column; MAX_EXPRESSION_NODES]);
    assert_eq!(Predicate::compile(&wide).err(), Some(Unsupported::TooLarge));
    let regex = create_condition("regexp_like", [create_column(0, VARCHAR), create_string("a")]);
    assert_eq!(
        Predicate::compile(&create_condition("$or", vec![regex; 100])).err(),
        Some(Unsupported::TooLarge)
    );
}

#[test]
fn canonical_encodings_are_equal_only_for_equal_expressions() {
    let mut expressions = std::collections::HashMap::new();
    for mut random in create_generators(2000) {
        let (expression, mut encoding) = (generate_condition(&mut random, 1), Vec::new());
        expression.write_canonical(&mut encoding, &|index, output| output.push(index as u8));
        assert_eq!(*expressions.entry(encoding).or_insert_with(|| expression.clone()), expression);
    }
}
