//! One element of `rules` in the rules file: a table or path selector, and its cache settings.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, de};

use crate::config_duration::ConfigDuration;
use crate::partition_date::parse_end_time;
use crate::pattern::SqlPattern;
use crate::{DataSize, PathPrefix};

const DEFAULT_SEALED_STALENESS: Duration = Duration::from_hours(1);

/// The suffixes that Iceberg appends to a column name to name a partition field derived from it.
const PARTITION_FIELD_SUFFIXES: [&str; 5] = ["", "_hour", "_day", "_month", "_year"];

/// The field names are the keys of the rules file.
#[derive(Debug, Default, Deserialize)]
#[serde(
    remote = "Self",
    default,
    deny_unknown_fields,
    expecting = "an object with a schema, a table or a path"
)]
pub struct TableRule {
    schema: Option<SqlPattern>,
    table: Option<SqlPattern>,
    pub(crate) path: Option<PathPrefix>,
    pub(crate) cache: Option<bool>,
    pub(crate) memory_only: bool,
    pub(crate) quota: Option<DataSize>,
    partition_column: Option<DateColumns>,
    pub(crate) last: Option<ConfigDuration>,
    sealed_after: Option<ConfigDuration>,
    sealed_staleness: Option<ConfigDuration>,
    listing_staleness: Option<ConfigDuration>,
}

#[derive(Debug, Deserialize)]
#[serde(
    untagged,
    expecting = "partition_column must be a name, or a list such as [\"year\", \"month\", \"day\"]"
)]
enum DateColumns {
    Single(String),
    Multiple(Vec<String>),
}

impl<'de> Deserialize<'de> for TableRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // This calls the inherent function that `remote = "Self"` derives.
        let rule = Self::deserialize(deserializer)?;
        rule.validate_keys().map_err(de::Error::custom)?;
        Ok(rule)
    }
}

impl TableRule {
    /// Returns whether the rule selects the table. If `schema` is empty, `table` is a URI.
    pub(crate) fn matches(&self, schema: &str, table: &str) -> bool {
        if schema.is_empty() {
            return !self.has_name_pattern() && self.path.as_ref().is_none_or(|prefix| prefix.covers(table));
        }
        let is_match =
            |pattern: &Option<SqlPattern>, name| pattern.as_ref().is_none_or(|pattern| pattern.matches(name));
        self.path.is_none() && is_match(&self.schema, schema) && is_match(&self.table, table)
    }

    /// Returns whether the rule has `"cache": false`.
    pub fn is_excluded(&self) -> bool {
        self.cache == Some(false)
    }

    /// Returns whether the selected data must not be stored on disk.
    pub fn forbids_disk(&self) -> bool {
        self.is_excluded() || self.memory_only
    }

    /// Returns whether the directory listings of any of the selected partitions may be cached.
    pub fn caches_listings(&self) -> bool {
        !self.is_excluded() && self.sealed_after.or(self.listing_staleness).is_some()
    }

    /// Returns the maximum age of a cached listing of the partition with the given (column, value)
    /// pairs, or `None` if its listing must not be cached.
    pub fn get_listing_staleness<S: AsRef<str>>(
        &self,
        partition: &[(S, S)],
        now: SystemTime,
    ) -> Option<Duration> {
        let is_sealed = self.sealed_after.is_some_and(|sealed_after| {
            self.get_partition_end_time(partition).is_some_and(|end_time| end_time + sealed_after.0 <= now)
        });
        let staleness = if is_sealed {
            self.sealed_staleness
                .or(self.listing_staleness)
                .map_or(DEFAULT_SEALED_STALENESS, |duration| duration.0)
        } else {
            self.listing_staleness?.0
        };
        (!staleness.is_zero() && !self.is_excluded()).then_some(staleness)
    }

    /// Returns the end of the partition's date. If the rule has no `partition_column`, the date must
    /// be in the partition's leading columns.
    pub(crate) fn get_partition_end_time<S: AsRef<str>>(&self, partition: &[(S, S)]) -> Option<SystemTime> {
        if self.date_columns().is_empty() {
            let parse_leading_columns =
                |count: usize| parse_end_time(partition[..count].iter().map(|(_, value)| value.as_ref()));
            return (1..=partition.len()).rev().find_map(parse_leading_columns);
        }
        let get_value = |name: &String| {
            let is_match = |column: &str, suffix| {
                column.strip_suffix(suffix).is_some_and(|stem| stem.eq_ignore_ascii_case(name))
            };
            let find_column = |suffix| partition.iter().find(|(column, _)| is_match(column.as_ref(), suffix));
            PARTITION_FIELD_SUFFIXES.into_iter().find_map(find_column).map_or("", |(_, value)| value.as_ref())
        };
        parse_end_time(self.date_columns().iter().map(get_value))
    }

    pub(crate) fn date_columns(&self) -> &[String] {
        match &self.partition_column {
            Some(DateColumns::Single(name)) => std::slice::from_ref(name),
            Some(DateColumns::Multiple(names)) => names,
            None => &[],
        }
    }

    fn has_name_pattern(&self) -> bool {
        self.schema.is_some() || self.table.is_some()
    }

    /// Checks the dependencies and conflicts between keys.
    fn validate_keys(&self) -> Result<(), &'static str> {
        let has_date_columns = !self.date_columns().is_empty();
        let has_table_keys = self.has_name_pattern() || has_date_columns || self.listing_staleness.is_some();
        if self.path.is_some() && has_table_keys {
            Err("path can be combined only with cache, memory_only and quota")
        } else if self.last.is_some() && !has_date_columns {
            Err("last requires partition_column")
        } else if self.sealed_after.is_some() && !has_date_columns {
            Err("sealed_after requires partition_column")
        } else if self.sealed_staleness.is_some() && self.sealed_after.is_none() {
            Err("sealed_staleness requires sealed_after")
        } else {
            Ok(())
        }
    }
}

/// Only the alternate form (`{:#}`) includes the selector, because a pattern can reveal the names of
/// other tables.
impl fmt::Display for TableRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn format_key(key: &str, value: Option<impl fmt::Display>) -> Option<String> {
            value.map(|value| format!("{key} {value}"))
        }
        let columns = self
            .partition_column
            .as_ref()
            .map(|_| format!("{:?}", self.date_columns().join("/").to_lowercase()));
        let keys = [
            format_key("schema", self.schema.as_ref().filter(|_| formatter.alternate())),
            format_key("table", self.table.as_ref().filter(|_| formatter.alternate())),
            format_key("path", self.path.as_ref().filter(|_| formatter.alternate())),
            format_key("cache", Some(!self.is_excluded())),
            format_key("memory_only", self.memory_only.then_some(true)),
            format_key("quota", self.quota),
            format_key("partition_column", columns),
            format_key("last", self.last),
            format_key("sealed_after", self.sealed_after),
            format_key("sealed_staleness", self.sealed_staleness),
            format_key("listing_staleness", self.listing_staleness),
        ];
        formatter.write_str(&keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}
