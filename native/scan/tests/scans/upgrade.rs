//! Columns and fragments that release 0.1.0 stored are still served.

use std::fs::{self, File};
use std::io;

use flate2::read::GzDecoder;
use nearside_columnar::testing::{Column, Predicate, Value};
use nearside_scan::LeafKind;
use tempfile::TempDir;

use crate::query::Query;
use crate::table::Table;
use crate::worker::Worker;

/// The data file of a 16MB disk after release 0.1.0 had scanned [`create_table`] three times with each
/// of [`create_filters`].
const VERSION_1_DATA: &[u8] = include_bytes!("../fixtures/version-1-data.gz");
const VERSION_1_FORMAT: &[u8] = include_bytes!("../fixtures/version-1-format");

fn create_table() -> Table {
    let words = (0..6000).map(|row| Value::from_bytes(format!("order {} was shipped", row * 7919 % 6000)));
    let ratios =
        (0..6000).map(|row| Value::from_double(if row == 5 { f64::NAN } else { f64::from(row) / 4.0 }));
    let mut table = Table::with_row_groups(&[4000, 2000]);
    table.columns.extend([Column::new(LeafKind::Bytes, words), Column::new(LeafKind::Double, ratios)]);
    table
}

/// The second filter also passes the NaN in column 4.
fn create_filters() -> [Predicate; 2] {
    [Predicate::from_range(1, 7..=7), Predicate::from_values(4, [Value::from_double(2.5)])]
}

fn unpack_directory() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("nearside")).unwrap();
    fs::write(directory.path().join("nearside/format"), VERSION_1_FORMAT).unwrap();
    let mut data = File::create(directory.path().join("nearside/data-0")).unwrap();
    io::copy(&mut GzDecoder::new(VERSION_1_DATA), &mut data).unwrap();
    directory
}

#[test]
fn columns_are_served_and_their_manifests_are_upgraded_once() {
    let (directory, table) = (unpack_directory(), create_table());
    let query = Query::new(&table);
    for expected_steps in ["ListRowGroups Serve", "Serve"] {
        let worker = Worker::with_disk(directory.path());
        let result = worker.run_query(&query);
        assert_eq!((result.format_steps(), result.physical_input_bytes), (expected_steps.into(), 1000));
        assert_eq!(worker.get_statistic("remote_read_bytes"), 0);
    }
}

#[test]
fn columns_of_a_small_file_are_served_without_listing_row_groups() {
    let (directory, table) = (unpack_directory(), create_table());
    Worker::with_disk(directory.path()).serve_query(&Query { whole_file_bytes: 2008, ..Query::new(&table) });
}

#[test]
fn fragment_is_served_unless_it_may_contain_a_row_outside_its_domains() {
    let (directory, table) = (unpack_directory(), create_table());
    let worker = Worker::with_disk(directory.path());
    let hits = create_filters().map(|filter| {
        worker.run_query(&Query::new(&table).with_filter(filter));
        ["fragment_hits", "column_hits"].map(|name| worker.get_statistic(name))
    });
    assert_eq!(hits, [[1, 0], [1, 1]]);
}
