//! Arrays, maps and rows.

use nearside_columnar::testing::expressions::*;
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{Expression, ExpressionKind, LeafKind, SqlType};

use super::{NULL, assert_results, create_generators, expect_number};

#[test]
fn elements_match_a_scalar_lookup() {
    for mut random in create_generators(2) {
        let (mut keys, mut values) = (Vec::new(), Vec::new());
        for _ in 0..2500 {
            // A few lists span several vectors of their elements.
            let length = if random.u16(..500) == 0 { 2100 } else { random.usize(..6) };
            let row_keys = (0..length)
                .map(|index| Value::from_bytes(format!("key{}", index * 2 % 2099 + random.usize(..2))))
                .collect();
            let generate_value = |_| match random.u8(..64) {
                ..8 => Value::Null,
                8 => Value::from_bytes("common"),
                _ => Value::from_bytes(format!("the value is {}", random.u32(..))),
            };
            let row_values = (0..length).map(generate_value).collect();
            let is_null = random.u8(..10) == 0;
            keys.push(if is_null { Value::Null } else { Value::List(row_keys) });
            values.push(if is_null { Value::Null } else { Value::List(row_values) });
        }
        let to_column = |lists: &Vec<Value>| Column {
            kinds: vec![LeafKind::List, LeafKind::Bytes],
            values: lists.clone(),
        };
        let format = PageFormat { chunk_row_count: 2048, ..PageFormat::default() };
        let table = ExpressionTable::new(
            &[vec![to_column(&keys), to_column(&values)], vec![to_column(&values)]],
            &format,
        );
        let map = create_column(0, SqlType::Map(VARCHAR.into(), VARCHAR.into()));
        let array = create_column(1, SqlType::Array(VARCHAR.into()));
        let check = |expression: &Expression, scalar: &dyn Fn(&[Value], &[Value]) -> RowResult| {
            assert_results(&table, expression, |row| match keys[row] {
                Value::Null => NULL,
                _ => scalar(keys[row].elements(), values[row].elements()),
            });
        };

        for (name, missing) in [("element_at", NULL), ("$operator$SUBSCRIPT", RowResult::MayFail)] {
            let to_result =
                |value: Option<&Value>| value.cloned().map_or(missing.clone(), RowResult::Decided);
            for key in ["key3", "key2001"] {
                let element = create_call(name, VARCHAR, [map.clone(), create_string(key)]);
                let look_up = |keys: &[Value], values: &[Value]| {
                    to_result(
                        keys.iter()
                            .position(|other| *other == Value::from_bytes(key))
                            .map(|index| &values[index]),
                    )
                };
                check(&element, &look_up);
                check(&create_condition("$equal", [element, create_string("common")]), &|keys, values| {
                    match look_up(keys, values) {
                        RowResult::Decided(Value::Bytes(bytes)) => expect_number(*bytes == *b"common"),
                        other => other,
                    }
                });
            }
            check(&create_call(name, VARCHAR, [array.clone(), create_bigint(3)]), &|_, values| {
                to_result(values.get(2))
            });
        }
        check(&create_call("element_at", VARCHAR, [array.clone(), create_bigint(-2)]), &|_, values| {
            values.iter().nth_back(1).cloned().map_or(NULL, RowResult::Decided)
        });
        check(&create_call("cardinality", SqlType::Bigint, [map]), &|keys, _| {
            expect_number(keys.len() as i64)
        });
        check(&create_condition("contains", [array, create_string("common")]), &|_, values| {
            let is_found = values.contains(&Value::from_bytes("common"));
            if !is_found && values.contains(&Value::Null) { NULL } else { expect_number(is_found) }
        });
    }
}

#[test]
fn a_field_follows_the_leaves_of_earlier_fields() {
    let nulls = Column::new(LeafKind::Integer, [Value::Number(0), Value::Null]);
    let leaves = vec![
        nulls,
        Column::from_integers(2, |_| 1),
        Column::from_integers(2, |_| 2),
        Column::from_integers(2, |_| 3),
    ];
    let base = create_column(0, SqlType::Row(vec![SqlType::Timestamp { precision: 9 }, SqlType::Bigint]));
    let field =
        Expression { sql_type: SqlType::Bigint, kind: ExpressionKind::Field { base: base.into(), index: 1 } };
    assert_eq!(
        ExpressionTable::new(&[leaves], &PageFormat::default()).evaluate_expression(&field),
        [expect_number(3), NULL]
    );
}
