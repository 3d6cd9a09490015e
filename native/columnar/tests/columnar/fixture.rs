//! A table that has both plain and encoded columns, and checks each scan against the plain ones.

use nearside_columnar::LeafId;
use nearside_columnar::testing::{Column, EncodedTable, PageFormat, Predicate, Value, decode_leaf};

pub(crate) struct Table {
    pub(crate) columns: Vec<Column>,
    pub(crate) format: PageFormat,
    pub(crate) encoded: EncodedTable,
}

impl Table {
    /// Column 0 of the table holds the row indexes, and `columns` follow it.
    pub(crate) fn new(columns: impl IntoIterator<Item = Column>, format: PageFormat) -> Self {
        let mut columns: Vec<_> = columns.into_iter().collect();
        columns.insert(0, Column::from_integers(columns[0].values.len(), |row| row));
        Self { encoded: EncodedTable::new(&columns, &format), columns, format }
    }

    /// Returns the values of each column in the rows that the filters for `predicates` pass. Asserts
    /// that they include every matching row, unchanged and in order.
    pub(crate) fn scan_rows(&self, predicates: &[Predicate]) -> Vec<Vec<Value>> {
        let get_kind = |predicate: &Predicate| self.columns[predicate.column_index].kinds[0];
        let mut filters: Vec<_> =
            predicates.iter().map(|predicate| predicate.to_filter(get_kind(predicate))).collect();
        let mut scanned = vec![Vec::new(); self.columns.len()];
        self.encoded.for_each_page(&mut filters, |cursor, row_count| {
            for (column_index, (values, column)) in scanned.iter_mut().zip(&self.columns).enumerate() {
                let id = LeafId { column_index, leaf_index: 0 };
                values.extend(decode_leaf(cursor, &column.kinds, id, row_count, &mut Vec::new()));
            }
        });

        let find_matching_rows = |columns: Vec<&Vec<Value>>| -> Vec<usize> {
            let matches = |row: &usize| {
                predicates.iter().all(|predicate| {
                    predicate.matches(get_kind(predicate), &columns[predicate.column_index][*row])
                })
            };
            (0..columns[0].len()).filter(matches).collect()
        };
        let expected_rows = find_matching_rows(self.columns.iter().map(|column| &column.values).collect());
        let actual_rows = find_matching_rows(scanned.iter().collect());
        assert_eq!(actual_rows.len(), expected_rows.len(), "Number of rows that match {predicates:?}");
        for (column_index, (values, column)) in scanned.iter().zip(&self.columns).enumerate() {
            for (actual_row, expected_row) in actual_rows.iter().zip(&expected_rows) {
                assert_eq!(
                    values[*actual_row], column.values[*expected_row],
                    "Row {expected_row} of column {column_index}"
                );
            }
        }
        scanned
    }
}
