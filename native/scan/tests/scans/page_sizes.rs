//! A served page is bounded by the actual size of its rows, and by the reader's limits.

use fastrand::Rng;
use nearside_columnar::testing::{Column, Predicate, Value};
use nearside_scan::LeafKind;

use crate::driver::ScanResult;
use crate::query::Query;
use crate::table::Table;
use crate::worker::{MB, Worker};

const ROW_COUNT: usize = 20_000;

/// Creates a table in which one row in 256 has 1 in column 1 and a result of `create_huge_value` in
/// column 2. The other rows have 0 and `small_value`.
fn create_skewed_table(
    kinds: &[LeafKind],
    mut create_huge_value: impl FnMut() -> Value,
    small_value: &Value,
) -> Table {
    let values = (0..ROW_COUNT)
        .map(|row| if row % 256 == 9 { create_huge_value() } else { small_value.clone() })
        .collect();
    Table::new([
        Column::from_integers(ROW_COUNT, |row| (row % 256 == 9).into()),
        Column { kinds: kinds.into(), values },
    ])
}

fn measure_bytes(value: &Value) -> usize {
    match value {
        Value::Bytes(bytes) => bytes.len(),
        Value::List(elements) => elements.iter().map(measure_bytes).sum(),
        _ => 8,
    }
}

/// Returns the maximum size of column 2 in any page that has more than one row.
fn find_max_page_bytes(result: &ScanResult) -> usize {
    let mut values = result.columns[2].iter();
    let sizes = result
        .page_row_counts
        .iter()
        .map(|row_count| (*row_count, values.by_ref().take(*row_count).map(measure_bytes).sum()));
    sizes.filter(|(row_count, _)| *row_count > 1).map(|(_, bytes)| bytes).max().unwrap_or(0)
}

#[test]
fn pages_of_rare_huge_values_stay_within_a_megabyte() {
    let random = &mut Rng::with_seed(1);
    let mut create_string =
        |length| Value::Bytes((0..length).map(|_| random.choice(*b"ab ").unwrap()).collect());
    let numbers = Value::List(vec![Value::Number(7); 20_000].into());
    let empty = Value::List([].into());
    for table in [
        create_skewed_table(&[LeafKind::List, LeafKind::Integer], || numbers.clone(), &empty),
        create_skewed_table(
            &[LeafKind::List, LeafKind::Bytes],
            || Value::List((0..50).map(|_| create_string(3000)).collect()),
            &Value::Null,
        ),
        create_skewed_table(
            &[LeafKind::List, LeafKind::List, LeafKind::Integer],
            || Value::List([numbers.clone()].into()),
            &empty,
        ),
        create_skewed_table(&[LeafKind::Bytes], || create_string(100_000), &Value::from_bytes("small")),
    ] {
        let (worker, query) = (Worker::with_memory(256 * MB), Query::new(&table));
        worker.trace_runs::<2>(&query);
        let selective_query = query.with_filter(Predicate::from_range(1, 1..=1));
        // The third run of the selective query is served from its fragment.
        for query in [&query, &selective_query, &selective_query, &selective_query] {
            let max_bytes = find_max_page_bytes(&worker.serve_query(query));
            assert!(
                (100_000..=MB as usize).contains(&max_bytes),
                "The largest page of {:?} has {max_bytes} bytes",
                table.columns[2].kinds
            );
        }
        assert_eq!(worker.get_statistic("fragment_hits"), 1);
    }
}

#[test]
fn rejected_huge_values_do_not_shrink_a_page() {
    let numbers = Value::List(vec![Value::Number(7); 20_000].into());
    let table = create_skewed_table(&[LeafKind::List, LeafKind::Integer], || numbers.clone(), &Value::Null);
    let query = Query::new(&table);
    let result =
        Worker::with_cached_columns(&query).serve_query(&query.with_filter(Predicate::from_range(1, 0..=0)));
    assert_eq!(result.page_row_counts[..2], [8160, 8160]);
}

#[test]
fn repeats_of_one_huge_dictionary_entry_count_at_their_full_length() {
    let huge = Value::from_bytes(vec![7; 400_000]);
    let table = create_skewed_table(&[LeafKind::Bytes], || huge.clone(), &Value::from_bytes("small"));
    let query = Query { uses_string_dictionaries: true, ..Query::new(&table) };
    let result =
        Worker::with_cached_columns(&query).serve_query(&query.with_filter(Predicate::from_range(1, 1..=1)));
    assert!(find_max_page_bytes(&result) <= 8 * MB as usize);
}

#[test]
fn pages_stay_within_the_limits_of_the_reader() {
    let table = Table::with_row_groups(&[5000]);
    let query = Query::new(&table).with_columns(&[0]);
    let worker = Worker::with_cached_columns(&query);
    for (query, expected_max_rows) in [
        (Query { max_page_rows: 100, ..query.clone() }, 100),
        (Query { max_page_bytes: 2000, ..query.clone() }, 250),
        (Query { max_page_bytes: 1, ..query.clone() }, 1),
    ] {
        assert_eq!(worker.serve_query(&query).page_row_counts.into_iter().max(), Some(expected_max_rows));
    }
}

#[test]
fn unrequested_column_counts_for_an_eighth_of_its_size() {
    let random = &mut Rng::with_seed(1);
    let strings = (0..ROW_COUNT).map(|_| Value::Bytes((0..900).map(|_| random.u8(..)).collect()));
    let table = Table::new([Column::new(LeafKind::Bytes, strings)]);
    let (worker, query) = (Worker::with_memory(256 * MB), Query::new(&table));
    worker.trace_runs::<2>(&query);
    assert_eq!(worker.serve_query(&query).page_row_counts[..2], [1024, 1024]);
    assert_eq!(
        worker.serve_query(&Query { lazy_columns: vec![1], ..query }).page_row_counts[..2],
        [1024, 8192]
    );
}
