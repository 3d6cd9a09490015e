//! Arithmetic, casts and date functions.

use nearside_columnar::testing::expressions::RowResult::{Decided, MayFail, Undecided};
use nearside_columnar::testing::expressions::*;
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{Constant, LeafKind, SqlType};

use super::{assert_examples, assert_results, create_table, expect_number};

/// Returns a table with a row for each pair of `values`, and a function that returns a row's pair.
fn create_pairs<T: Copy>(
    values: &[T],
    kind: LeafKind,
    to_value: fn(T) -> Value,
) -> (ExpressionTable, impl Fn(usize) -> (T, T)) {
    let get_pair = |row: usize| (values[row / values.len()], values[row % values.len()]);
    let (left, right): (Vec<_>, Vec<_>) = (0..values.len().pow(2)).map(get_pair).unzip();
    (create_table([left, right].map(|values| Column::new(kind, values.into_iter().map(to_value)))), get_pair)
}

#[test]
fn integer_arithmetic_fails_outside_the_range_of_its_type() {
    type Scalar = fn(i128, i128) -> Option<i128>;
    let operators: [(_, Scalar); 5] = [
        ("$add", i128::checked_add),
        ("$subtract", i128::checked_sub),
        ("$multiply", i128::checked_mul),
        ("$divide", i128::checked_div),
        ("$modulo", i128::checked_rem),
    ];
    for (sql_type, max) in
        [(SqlType::Tinyint, 127), (SqlType::Integer, i32::MAX.into()), (SqlType::Bigint, i64::MAX)]
    {
        let values = [-max - 1, -max, -7, -1, 0, 1, 2, max];
        let (table, get_pair) = create_pairs(&values, LeafKind::Integer, Value::Number);
        for (name, scalar) in operators {
            let expression = create_call(
                name,
                sql_type.clone(),
                [0, 1].map(|index| create_column(index, sql_type.clone())),
            );
            assert_results(&table, &expression, |row| {
                let result = scalar(get_pair(row).0.into(), get_pair(row).1.into())
                    .and_then(|result| i64::try_from(result).ok());
                result.filter(|result| (-max - 1..=max).contains(result)).map_or(MayFail, expect_number)
            });
        }
    }
}

#[test]
fn reals_follow_ieee_754() {
    let values = [f32::NAN, f32::NEG_INFINITY, -0.0, 0.0, 0.1, 0.2, 16_777_216.0, 1.0, f32::MAX];
    let (table, get_pair) = create_pairs(&values, LeafKind::Real, Value::from_real);
    let [left, right] = [0, 1].map(|index| create_column(index, SqlType::Real));
    let check = |name, operands, scalar: fn(f32, f32) -> bool| {
        assert_results(&table, &create_condition(name, operands), |row| {
            expect_number(scalar(get_pair(row).0, get_pair(row).1))
        });
    };
    check("$not_equal", [left.clone(), right.clone()], |left, right| left != right);
    check("$less_than_or_equal", [left.clone(), right.clone()], |left, right| left <= right);
    check("$identical", [left.clone(), right.clone()], |left, right| {
        left == right || left.is_nan() && right.is_nan()
    });
    check("$equal", [create_call("$add", SqlType::Real, [left.clone(), right]), left], |left, right| {
        left + right == left
    });
}

#[test]
fn decimals_are_rescaled() {
    let create_decimal = |precision, scale| SqlType::Decimal { precision, scale };
    let table = create_table([Column::from_integers(1, |_| 150), Column::from_integers(1, |_| -25)]);
    let operands = [create_column(0, create_decimal(5, 2)), create_column(1, create_decimal(3, 1))];
    let evaluate =
        |name, sql_type, arguments: &[_]| table.evaluate_expression(&create_call(name, sql_type, arguments));
    assert_eq!(evaluate("$subtract", create_decimal(6, 2), &operands), [expect_number(400)]);
    assert_eq!(evaluate("$multiply", create_decimal(8, 3), &operands), [expect_number(-3750)]);
    assert_eq!(evaluate("$cast", create_decimal(3, 3), &operands[..1]), [MayFail]);
    assert_eq!(evaluate("$cast", SqlType::Double, &operands[..1]), [Decided(Value::from_double(1.5))]);
}

#[test]
fn casts_decide_only_plain_spellings() {
    let cast = |name, sql_type| create_call(name, sql_type, [create_column(0, VARCHAR)]);
    assert_examples(
        &cast("$cast", SqlType::Tinyint),
        &[("-007", expect_number(-7)), ("128", MayFail), (" 1", MayFail)],
    );
    assert_examples(&cast("$try_cast", SqlType::Bigint), &[("12", expect_number(12)), ("x", Undecided)]);
    assert_examples(
        &cast("$cast", SqlType::Double),
        &[("-1.5e2", Decided(Value::from_double(-150.0))), ("inf", MayFail)],
    );
    let rounded = create_call("$cast", SqlType::Integer, [cast("$cast", SqlType::Double)]);
    assert_examples(&rounded, &[("-2.5", expect_number(-3)), ("0.49", expect_number(0)), ("3e9", MayFail)]);
}

#[test]
fn date_functions_match_a_calendar() {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..1500).map(|_| random.i64(-1 << 52..1 << 52)).collect();
    let table = create_table([Column::from_integers(values.len(), |row| values[row as usize])]);
    let (sql_type, epoch) =
        (SqlType::Timestamp { precision: 6 }, jiff::civil::date(1970, 1, 1).at(0, 0, 0, 0));
    let get_time = |row: usize| epoch + jiff::SignedDuration::from_micros(values[row]);
    let column = create_column(0, sql_type.clone());
    let extract = |name| create_call(name, SqlType::Bigint, [column.clone()]);
    assert_results(&table, &extract("year"), |row| expect_number(get_time(row).year()));
    assert_results(&table, &extract("day"), |row| expect_number(get_time(row).day()));
    assert_results(&table, &extract("hour"), |row| expect_number(get_time(row).hour()));
    assert_results(&table, &extract("second"), |row| expect_number(get_time(row).second()));
    let truncate = |unit| create_call("date_trunc", sql_type.clone(), [create_string(unit), column.clone()]);
    let expect_date =
        |date: jiff::civil::Date| expect_number(date.at(0, 0, 0, 0).duration_since(epoch).as_micros() as i64);
    assert_results(&table, &truncate("month"), |row| expect_date(get_time(row).date().first_of_month()));
    assert_results(&table, &truncate("week"), |row| {
        expect_date(
            get_time(row).date().tomorrow().unwrap().nth_weekday(-1, jiff::civil::Weekday::Monday).unwrap(),
        )
    });
    let later = create_call(
        "date_add",
        sql_type.clone(),
        [create_string("minute"), create_bigint(-150), column.clone()],
    );
    let difference =
        create_call("date_diff", SqlType::Bigint, [create_string("HOUR"), column.clone(), later]);
    assert_results(&table, &difference, |_| expect_number(-2));
}

#[test]
fn zoned_timestamps_compare_by_instant_and_only_in_utc() {
    let packed = Column::new(LeafKind::Integer, [5 << 12, 5 << 12, 5 << 12 | 7].map(Value::Number));
    let picoseconds = Column::new(LeafKind::Integer, [1_000_000, 2_000_000, 0].map(Value::Number));
    let sql_type = SqlType::TimestampWithTimeZone { precision: 6 };
    let constant = create_constant(Constant::Fixed12(5 << 12 | 9, 2_000_000), sql_type.clone());
    let table = ExpressionTable::new(&[vec![packed, picoseconds]], &PageFormat::default());
    let results =
        table.evaluate_expression(&create_condition("$less_than", [create_column(0, sql_type), constant]));
    assert_eq!(results, [expect_number(true), expect_number(false), Undecided]);
}
