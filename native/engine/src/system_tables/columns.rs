//! Column definitions whose SQL types are derived from the Rust types of their values, so that a
//! table's schema and its rows cannot disagree.

use crate::protocol::system_table_rows::Row;
use crate::protocol::value::Kind;
use crate::protocol::{ColumnType, Counters, SystemTable, SystemTableSchema, Value, system_table_schema};

/// A Rust type that has a SQL type.
pub(super) trait SqlValue {
    const COLUMN_TYPE: ColumnType;

    /// Returns `None` for NULL.
    fn into_kind(self) -> Option<Kind>;
}

impl SqlValue for u64 {
    const COLUMN_TYPE: ColumnType = ColumnType::Bigint;

    fn into_kind(self) -> Option<Kind> {
        Some(Kind::BigintValue(self.try_into().unwrap_or(i64::MAX)))
    }
}

impl SqlValue for f64 {
    const COLUMN_TYPE: ColumnType = ColumnType::Double;

    fn into_kind(self) -> Option<Kind> {
        Some(Kind::DoubleValue(self))
    }
}

impl SqlValue for bool {
    const COLUMN_TYPE: ColumnType = ColumnType::Boolean;

    fn into_kind(self) -> Option<Kind> {
        Some(Kind::BooleanValue(self))
    }
}

/// The system tables show an empty string as NULL.
impl SqlValue for String {
    const COLUMN_TYPE: ColumnType = ColumnType::Varchar;

    fn into_kind(self) -> Option<Kind> {
        (!self.is_empty()).then_some(Kind::VarcharValue(self))
    }
}

impl SqlValue for Counters {
    const COLUMN_TYPE: ColumnType = ColumnType::BigintMap;

    fn into_kind(self) -> Option<Kind> {
        Some(Kind::BigintMapValue(self))
    }
}

impl<V: SqlValue> SqlValue for Option<V> {
    const COLUMN_TYPE: ColumnType = V::COLUMN_TYPE;

    fn into_kind(self) -> Option<Kind> {
        self?.into_kind()
    }
}

struct Column<'a, R> {
    name: &'static str,
    column_type: ColumnType,
    get_value: Box<dyn Fn(&R) -> Value + 'a>,
}

/// The columns of a table that has one row for each report of type `R`.
pub(super) struct Columns<'a, R>(Vec<Column<'a, R>>);

impl<'a, R> Columns<'a, R> {
    pub(super) fn new() -> Self {
        Self(Vec::new())
    }

    pub(super) fn with_node_id(node_id: &'a str) -> Self {
        Self::new().with_column("node_id", move |_| node_id.to_owned())
    }

    pub(super) fn with_column<V: SqlValue>(
        mut self,
        name: &'static str,
        get_value: impl Fn(&R) -> V + 'a,
    ) -> Self {
        let get_value = Box::new(move |report: &R| Value { kind: get_value(report).into_kind() });
        self.0.push(Column { name, column_type: V::COLUMN_TYPE, get_value });
        self
    }

    pub(super) fn to_schema(&self, table: SystemTable) -> SystemTableSchema {
        let columns = (self.0.iter()).map(|column| system_table_schema::Column {
            name: column.name.into(),
            r#type: column.column_type.into(),
        });
        SystemTableSchema { table: table.into(), columns: columns.collect() }
    }

    pub(super) fn to_rows(&self, reports: &[R]) -> Vec<Row> {
        let to_row =
            |report| Row { values: self.0.iter().map(|column| (column.get_value)(report)).collect() };
        reports.iter().map(to_row).collect()
    }

    /// Returns a row with `message` in the last column, which must be a varchar, and NULL in all others.
    pub(super) fn to_message_row(&self, message: String) -> Row {
        let mut values = vec![Value::default(); self.0.len() - 1];
        values.push(Value { kind: message.into_kind() });
        Row { values }
    }
}
