//! Compares filters with a scalar predicate. The fixture checks that no matching row is lost, and
//! these tests check that no other row passes.

use std::collections::HashSet;
use std::ops::Bound::{Excluded, Included, Unbounded};

use fastrand::Rng;
use nearside_columnar::LeafKind;
use nearside_columnar::testing::{Column, PageFormat, PageInputs, Predicate, Value, compare_values};
use proptest::prelude::*;
use proptest::sample::select;

use crate::fixture::Table;
use crate::generators::Domain::{Bits, Decimals, Reals};
use crate::generators::Pattern::Random;
use crate::generators::{
    Domain, Segment, arbitrary_double_domain, arbitrary_integer_domain, arbitrary_segments,
    arbitrary_string_domain, check_property, choose_item, generate_column, generate_page_format,
};

/// Returns a value of `column`, or a value adjacent to one.
fn generate_literal(column: &Column, random: &mut Rng) -> Value {
    match (choose_item(random, &column.values), column.kinds[0], choose_item(random, &[-1, 0, 0, 0, 1])) {
        (Value::Number(bits), LeafKind::Real, delta) => {
            Value::Number((bits as i32).wrapping_add(delta).into())
        }
        (Value::Number(number), _, delta) => Value::Number(number.saturating_add(delta.into())),
        (Value::Bytes(bytes), _, -1) => Value::from_bytes(&bytes[..random.usize(..=bytes.len())]),
        (Value::Bytes(bytes), _, 1) => Value::from_bytes([&bytes[..], &[0]].concat()),
        (value, ..) => value,
    }
}

/// Returns a predicate on column 1 with about `range_count` ranges. If `is_value_list` is true, each
/// range is a single value.
fn generate_predicate(table: &Table, range_count: usize, is_value_list: bool, random: &mut Rng) -> Predicate {
    let (column, kind) = (&table.columns[1], table.columns[1].kinds[0]);
    let literal_count = if is_value_list { range_count } else { 2 * range_count };
    let mut literals: Vec<_> = (0..literal_count).map(|_| generate_literal(column, random)).collect();
    literals.retain(|literal| *literal != Value::Null && compare_values(kind, literal, literal).is_some());
    literals.sort_by(|left, right| compare_values(kind, left, right).unwrap());
    literals.dedup_by(|left, right| compare_values(kind, left, right).unwrap().is_eq());
    let mut predicate =
        Predicate { allows_null: random.bool(), ..Predicate::from_values(1, literals.clone()) };
    if !is_value_list {
        let mut bounds = Vec::from_iter(random.bool().then_some(Unbounded));
        bounds.extend(
            literals.into_iter().map(|value| if random.bool() { Included(value) } else { Excluded(value) }),
        );
        bounds.push(Unbounded);
        predicate.ranges =
            bounds.as_chunks().0.iter().map(|[low, high]| (low.clone(), high.clone())).collect();
    }
    predicate
}

/// Returns the values of column 1 that pass `predicate` when the column is filtered as one input page.
fn filter_as_input(table: &Table, predicate: &Predicate) -> Vec<Value> {
    let column = &table.columns[1];
    let mut inputs = PageInputs::new(column, table.format.uses_string_dictionaries);
    inputs.write_page(&column.values);
    let mut rows = (0..column.values.len() as i32).collect();
    predicate.to_filter(column.kinds[0]).filter_input(&inputs.leaves()[0], &mut rows);
    rows.into_iter().map(|row| column.values[row as usize].clone()).collect()
}

/// Asserts that `predicate` on column 1 passes exactly the matching rows, both of a chunk and of an input
/// page. If `allows_false_positives` is true, a sixteenth of the other distinct values may also pass.
fn assert_filter_results(table: &Table, predicate: &Predicate, allows_false_positives: bool) {
    let column = &table.columns[1];
    let partition_values = |values: &[Value]| -> (Vec<_>, Vec<_>) {
        values.iter().cloned().partition(|value| predicate.matches(column.kinds[0], value))
    };
    let (expected_matches, other_values) = partition_values(&column.values);
    let max_false_positives =
        if allows_false_positives { HashSet::<Value>::from_iter(other_values).len().div_ceil(16) } else { 0 };

    let chunk_values = table.scan_rows(std::slice::from_ref(predicate)).swap_remove(1);
    for (source, passed_values) in
        [("a chunk", chunk_values), ("an input page", filter_as_input(table, predicate))]
    {
        let (matches, false_positives) = partition_values(&passed_values);
        assert!(matches == expected_matches, "{predicate:?} lost matching rows of {source}");
        let false_positives = HashSet::<Value>::from_iter(false_positives);
        assert!(
            false_positives.len() <= max_false_positives,
            "{predicate:?} passed {:?} of {source}",
            false_positives.iter().next()
        );
    }
}

fn check_filters(case_count: u32, domain: impl Strategy<Value = Domain>) {
    let parameters = (select(&[0, 1, 1, 2, 6, 7, 40][..]), any::<bool>());
    let strategy = (arbitrary_segments(domain), [parameters.clone(), parameters]);
    check_property(case_count, strategy, |(segments, predicate_parameters), random| {
        let table = Table::new([generate_column(&segments, random)], generate_page_format(random));
        for (range_count, is_value_list) in predicate_parameters {
            let predicate = generate_predicate(&table, range_count, is_value_list, random);
            // A long list of values from a wide range can use a hashed lookup table.
            let may_be_hashed = is_value_list
                && range_count > 6
                && matches!(table.columns[1].kinds[0], LeafKind::Integer | LeafKind::Double);
            assert_filter_results(&table, &predicate, may_be_hashed);
        }
    });
}

/// Asserts that each of `predicates` passes exactly the matching rows of `column`.
fn assert_exact_filters(column: Column, predicates: impl IntoIterator<Item = Predicate>) {
    let table = Table::new([column], PageFormat::default());
    predicates.into_iter().for_each(|predicate| assert_filter_results(&table, &predicate, false));
}

/// Returns the predicates `=`, `>=`, `<=`, `>`, `<` and `<>` on column 1 for each of `literals`.
fn create_comparisons(literals: impl IntoIterator<Item = Value>) -> impl Iterator<Item = Predicate> {
    let range_lists = literals.into_iter().flat_map(|literal| {
        let (inclusive, exclusive) = (|| Included(literal.clone()), || Excluded(literal.clone()));
        [
            vec![(inclusive(), inclusive())],
            vec![(inclusive(), Unbounded)],
            vec![(Unbounded, inclusive())],
            vec![(exclusive(), Unbounded)],
            vec![(Unbounded, exclusive())],
            vec![(Unbounded, exclusive()), (exclusive(), Unbounded)],
        ]
    });
    range_lists.map(|ranges| Predicate { column_index: 1, allows_null: false, ranges })
}

#[test]
fn integer_filters_agree_with_the_scalar_predicate() {
    check_filters(200, arbitrary_integer_domain());
}

#[test]
fn real_filters_agree_with_the_scalar_predicate() {
    check_filters(40, Just(Reals));
}

#[test]
fn double_filters_agree_with_the_scalar_predicate() {
    check_filters(120, arbitrary_double_domain());
}

#[test]
fn string_filters_agree_with_the_scalar_predicate() {
    check_filters(100, arbitrary_string_domain());
}

#[test]
fn comparisons_are_exact_at_the_integer_limits() {
    let literals = [i64::MIN, i64::MIN + 1, -1, 0, i64::MAX - 1, i64::MAX].map(Value::Number);
    assert_exact_filters(Column::new(LeafKind::Integer, literals.clone()), create_comparisons(literals));
}

#[test]
fn both_zeros_are_equal_and_nan_always_passes() {
    let literals = [f64::NEG_INFINITY, -1.5, -5e-324, -1e-45, -0.0, 0.0, 5e-324, 1e-45, 1.5, f64::INFINITY];
    let create_real: fn(f64) -> Value = |value| Value::from_real(value as f32);
    for (kind, create_value) in [(LeafKind::Real, create_real), (LeafKind::Double, Value::from_double)] {
        let values = literals.into_iter().chain([f64::NAN, -f64::NAN]).map(create_value);
        assert_exact_filters(Column::new(kind, values), create_comparisons(literals.map(create_value)));
    }
    let decimals = generate_column(
        &[Segment::new(Decimals { scale: 1, bit_count: 4 }, Random, 300)],
        &mut Rng::with_seed(1),
    );
    assert_exact_filters(decimals, create_comparisons(literals.map(Value::from_double)));
}

#[test]
fn strings_that_differ_only_in_trailing_zeros_or_after_eight_bytes_are_distinguished() {
    let literals = [&b""[..], b"\0", b"a", b"a\0", b"abcdefgh", b"abcdefgh\0", &[0xff; 8], &[0xff; 9]]
        .map(Value::from_bytes);
    // The distinct strings fill the dictionary, so each later vector stores one literal inline.
    let distinct_strings = (0..1024).map(|row| Value::from_bytes(row.to_string()));
    let values = distinct_strings.chain(literals.iter().flat_map(|literal| vec![literal.clone(); 1024]));
    assert_exact_filters(Column::new(LeafKind::Bytes, values), create_comparisons(literals));
}

#[test]
fn long_list_of_values_in_a_narrow_range_is_exact_for_sparse_and_dense_masks() {
    check_property(40, (4..23u32, select(&[50, 1000][..])), |(bit_count, selector_limit), random| {
        let column = generate_column(&[Segment::new(Bits(bit_count), Random, 3000)], random);
        let table =
            Table::new([column, Column::from_integers(3000, |_| random.i64(0..1000))], PageFormat::default());
        let value_list = generate_predicate(&table, 200, true, random);
        let scanned = table.scan_rows(&[Predicate::from_range(2, ..selector_limit), value_list.clone()]);
        assert!(scanned[1].iter().all(|value| value_list.matches(LeafKind::Integer, value)));
        assert!(
            scanned[2].iter().all(|value| matches!(value, Value::Number(number) if *number < selector_limit))
        );
    });
}

#[test]
fn lists_are_filtered_by_whether_they_are_null() {
    let lists = [Value::Null, Value::List([].into()), Value::List([Value::Null, Value::Number(1)].into())];
    let column = Column {
        kinds: vec![LeafKind::List, LeafKind::Integer],
        values: lists.into_iter().cycle().take(2500).collect(),
    };
    let is_null = Predicate { allows_null: true, ..Predicate::from_values(1, []) };
    assert_exact_filters(column, [is_null, Predicate::from_range(1, ..)]);
}

#[test]
fn unselective_filter_is_skipped_until_the_data_changes() {
    let column = Column::from_integers(400_000, |row| i64::from(row < 64 * 1024 && row % 64 > 0));
    let scanned = Table::new([column], PageFormat::default()).scan_rows(&[Predicate::from_range(1, 1..)]);
    let false_positives: Vec<_> =
        (0..scanned[1].len()).filter(|row| scanned[1][*row] == Value::Number(0)).collect();
    assert!(false_positives.len() > 500);
    assert!(false_positives.iter().all(|row| matches!(scanned[0][*row], Value::Number(..128_000))));
}
