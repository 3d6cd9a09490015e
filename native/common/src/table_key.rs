//! Hashed names of tables and partitions.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The hash of the name of a table or a partition within its namespace. Coordinators persist these
/// keys, so the hash must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableKey(pub u64);

impl TableKey {
    /// The key that denotes every table of a namespace.
    pub const ALL_TABLES: Self = Self(0);

    pub fn new(schema: &str, table: &str) -> Self {
        Self(xxh3_64_with_seed(table.as_bytes(), xxh3_64(schema.as_bytes())))
    }

    /// Returns the key of this table's partition that has the `(column, value)` pairs in `values`.
    /// The order of the pairs and the letter case of the column names do not affect the key.
    pub fn with_partition_values<S: AsRef<str>>(self, values: impl IntoIterator<Item = (S, S)>) -> Self {
        let hash_pair = |(column, value): (S, S)| {
            let column_hash = xxh3_64_with_seed(column.as_ref().to_lowercase().as_bytes(), self.0);
            xxh3_64_with_seed(value.as_ref().as_bytes(), column_hash)
        };
        Self(values.into_iter().map(hash_pair).fold(!self.0, u64::wrapping_add))
    }

    /// Returns the key of this table's partition `name`. See [`parse_partition_name`] for the syntax.
    pub fn with_partition_name(self, name: &str) -> Self {
        self.with_partition_values(parse_partition_name(name))
    }
}

/// Splits a Hive partition name, such as `day=2027-01-03/city=S%3A1`, into unescaped
/// `(column, value)` pairs. Components without `=` are skipped.
pub fn parse_partition_name(name: &str) -> impl Iterator<Item = (Cow<'_, str>, Cow<'_, str>)> {
    let unescape = |text| percent_decode_str(text).decode_utf8_lossy();
    let pairs = name.split('/').filter_map(|component| component.split_once('='));
    pairs.map(move |(column, value)| (unescape(column), unescape(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partition_key_ignores_column_order_column_case_and_escapes() {
        let table = TableKey::new("sales", "orders");
        let key = table.with_partition_name("day=2027-01-03/city=S%3A1");
        assert_eq!(key, table.with_partition_values([("CITY", "S:1"), ("day", "2027-01-03")]));
        assert_ne!(key, table.with_partition_values([("city", "s:1"), ("day", "2027-01-03")]));
        assert_ne!(table.with_partition_name(""), table);
    }
}
