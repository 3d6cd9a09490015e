//! The planner's result.

use foldhash::HashMap;
use nearside_common::TableKey;
use nearside_policy::{ScanAdvice, Window};

use super::AccessStats;
use crate::history::WHOLE_FILE_COLUMN;

/// The advice for every table that was read in the scored days.
#[derive(Debug)]
pub struct Plan {
    advice: Vec<TableAdvice>,
    advice_indexes: HashMap<TableKey, usize>,
    value: f64,
    upper_bound: f64,
}

#[derive(Debug)]
pub struct TableAdvice {
    pub schema: Box<str>,
    pub table: Box<str>,
    pub window: Window,
    pub source: WindowSource,
    /// The daily value of `window`, in the scorer's unit.
    pub value: f64,
    /// The statistics of the partitions inside `window`.
    pub window_stats: AccessStats,
    /// The bytes that are read daily from all partitions, inside or outside `window`.
    pub read_bytes: f64,
    pub reason: String,
    /// The bytes that are read daily at each partition age. An age is represented by the smallest window
    /// that contains it.
    pub read_bytes_by_age: Vec<(Window, f64)>,
    /// The value for a rule's `partition_column`.
    pub date_columns: Vec<Box<str>>,
    /// The columns that are read repeatedly inside `window`, sorted by name.
    pub(crate) columns: Vec<Box<str>>,
    /// The subset of `columns` that is read from most new partitions.
    pub(crate) preload_columns: Vec<Box<str>>,
}

/// What determined a table's window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowSource {
    Advisor,
    Rule,
    Tag,
    /// The table has too little history to be left out of the plan, so the rules file's default applies.
    NewTable,
}

impl WindowSource {
    /// Returns whether an operator declared the window.
    pub(super) fn is_declared(self) -> bool {
        matches!(self, Self::Rule | Self::Tag)
    }
}

impl TableAdvice {
    /// Returns the columns to preload from a new partition. `None` means that nothing is preloaded, and
    /// an empty list means that every column is.
    pub fn get_preload_columns(&self) -> Option<Vec<String>> {
        let names = self.preload_columns.iter().filter(|name| ***name != *WHOLE_FILE_COLUMN);
        (!self.preload_columns.is_empty()).then(|| names.map(|name| name.to_string()).collect())
    }

    /// Returns the advice for a scan of this table that reads `columns`.
    pub fn for_scan<'a>(&self, columns: impl IntoIterator<Item = &'a str>) -> ScanAdvice {
        let contains_column =
            |name: &str| self.columns.binary_search_by(|column| (**column).cmp(name)).is_ok();
        // A row-oriented file is read entirely, so it covers any set of columns.
        let covers_columns = contains_column(WHOLE_FILE_COLUMN) || columns.into_iter().all(contains_column);
        ScanAdvice { window: self.window, covers_columns }
    }
}

impl Plan {
    pub(super) fn new(mut advice: Vec<TableAdvice>, value: f64, upper_bound: f64) -> Self {
        advice.sort_by(|left, right| {
            right.value.total_cmp(&left.value).then(right.read_bytes.total_cmp(&left.read_bytes))
        });
        let keys = advice.iter().map(|advice| TableKey::new(&advice.schema, &advice.table));
        Self { advice_indexes: keys.zip(0..).collect(), advice, value, upper_bound }
    }

    /// Returns the advice for each table, by descending value.
    pub fn advice(&self) -> &[TableAdvice] {
        &self.advice
    }

    /// Returns the total size of all windows.
    pub fn size_bytes(&self) -> f64 {
        self.advice.iter().map(|advice| advice.window_stats.size_bytes).sum()
    }

    /// Returns the fraction of all bytes read that the windows are expected to serve.
    pub fn hit_rate(&self) -> f64 {
        let read_bytes: f64 = self.advice.iter().map(|advice| advice.read_bytes).sum();
        let hit_bytes: f64 = self.advice.iter().map(|advice| advice.window_stats.hit_bytes).sum();
        hit_bytes / read_bytes.max(f64::MIN_POSITIVE)
    }

    /// Returns the plan's value divided by an upper bound of the optimal plan's value.
    pub fn approximation_ratio(&self) -> f64 {
        if self.upper_bound > 0.0 { self.value / self.upper_bound } else { 1.0 }
    }

    /// Returns the advice for the table if its source is [`WindowSource::Advisor`].
    pub fn find_advice(&self, schema: &str, table: &str) -> Option<&TableAdvice> {
        let advice = &self.advice[*self.advice_indexes.get(&TableKey::new(schema, table))?];
        (advice.source == WindowSource::Advisor).then_some(advice)
    }
}
