//! A column that the reader returns with a dictionary is served with a dictionary.

use fastrand::Rng;
use nearside_columnar::testing::{Column, Predicate, Value};
use nearside_scan::LeafKind;

use crate::query::Query;
use crate::table::{CHUNK_ROWS, Table};
use crate::worker::{MB, Worker};

/// The test engine passes every fifth page without the dictionary. A real reader does so for a page of one row.
const PAGE_ROW_COUNTS: [usize; 5] = [8192, 8192, 8192, 8191, 1];

/// Creates a table whose column 1 is the row index modulo 100, and whose column 2 is sampled from `entries`.
fn create_table(entries: &[Value], kind: LeafKind, row_count: usize) -> Table {
    let mut random = Rng::with_seed(1);
    let values = (0..row_count).map(|_| random.choice(entries).unwrap().clone());
    Table::new([Column::from_integers(row_count, |row| row % 100), Column::new(kind, values)])
}

fn create_strings(count: usize) -> Vec<Value> {
    (0..count).map(|index| Value::from_bytes(format!("{index:0150}"))).collect()
}

fn assert_one_dictionary(mut versions: Vec<u64>) {
    versions.dedup();
    assert!(
        matches!(versions[..], [version] if version > 0),
        "Expected one dictionary, found the versions {versions:?}"
    );
}

#[test]
fn large_dictionary_is_stored_once_and_serves_every_page_of_its_row_group() {
    for entry_count in [5000, 50_000] {
        let table = create_table(&create_strings(entry_count), LeafKind::Bytes, 2 * CHUNK_ROWS + 5000);
        let query = Query {
            uses_string_dictionaries: true,
            page_row_counts: PAGE_ROW_COUNTS.into(),
            ..Query::new(&table).with_columns(&[2])
        };
        let worker = Worker::with_cached_columns(&query);
        let result = worker.serve_query(&query);
        assert_eq!(result.format_steps(), "Serve Serve Serve");
        assert_one_dictionary(result.dictionary_versions);

        let stored_bytes = worker.get_statistic("decoded_fill_bytes");
        assert!(stored_bytes < entry_count as u64 * 154 + 2 * MB, "The column takes {stored_bytes} bytes");
    }
}

#[test]
fn fragment_stores_a_large_dictionary() {
    let table = create_table(&create_strings(5000), LeafKind::Bytes, 200_000);
    let query = Query {
        uses_string_dictionaries: true,
        page_row_counts: PAGE_ROW_COUNTS.into(),
        ..Query::new(&table)
    }
    .with_filter(Predicate::from_range(1, ..10));
    let worker = Worker::with_cached_columns(&query);
    let [_, fragment_result] = [(); 2].map(|()| worker.serve_query(&query));
    assert_eq!(worker.get_statistic("fragment_hits"), 1);
    assert_one_dictionary(fragment_result.dictionary_versions);
}

#[test]
fn fewer_rows_than_entries_are_served_without_the_dictionary() {
    let table = create_table(&create_strings(5000), LeafKind::Bytes, 100_000);
    let query = Query { uses_string_dictionaries: true, ..Query::new(&table) };
    let result =
        Worker::with_cached_columns(&query).serve_query(&query.with_filter(Predicate::from_range(1, 7..=7)));
    assert_eq!(result.dictionary_versions, [0]);
}

#[test]
fn dates_are_served_with_their_dictionary_and_still_filtered_by_value() {
    let days = (8000..10_500).chain([-719_162, 2_932_896]).map(Value::Number);
    let table =
        create_table(&days.chain([Value::Null]).collect::<Vec<_>>(), LeafKind::Integer, CHUNK_ROWS + 5000);
    let query = Query { date_columns: vec![2], ..Query::new(&table).with_columns(&[2]) };
    let worker = Worker::with_cached_columns(&query);
    assert_one_dictionary(worker.serve_query(&query).dictionary_versions);

    let result = worker.serve_query(&query.with_filter(Predicate::from_range(2, 10_000..)));
    assert!(result.row_count() < CHUNK_ROWS / 4);
    assert_one_dictionary(result.dictionary_versions);
}

#[test]
fn dictionary_with_an_entry_for_each_row_is_not_stored() {
    let table = Table::new([Column::new(LeafKind::Bytes, create_strings(20_000))]);
    let query = Query { uses_string_dictionaries: true, ..Query::new(&table).with_columns(&[1]) };
    assert!(Worker::with_cached_columns(&query).get_statistic("decoded_fill_bytes") < MB);
}
