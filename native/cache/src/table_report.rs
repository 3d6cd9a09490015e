//! The read statistics of each table, which are stored in the counters of its [`TableState`].

use std::sync::atomic::Ordering::Relaxed;

use nearside_common::TableKey;
use nearside_policy::{Decision, Rules};
use nearside_store::{EntryKind, TableState, Tier};
use strum::{EnumCount, IntoEnumIterator};

use crate::Cache;
use crate::counters::Counters;

// Indexes into `TableState::counters`. Each lower index is the code of a decision, and counts the fetched
// bytes that were not admitted because of that decision.
const SAVED_BYTES_INDEX: usize = Decision::COUNT;
const REMOTE_READ_BYTES_INDEX: usize = Decision::COUNT + 1;
/// This counter holds the code of the last decision plus one, or zero if no file has been opened.
const LAST_DECISION_INDEX: usize = Decision::COUNT + 2;
const _: () = assert!(LAST_DECISION_INDEX < TableState::COUNTER_COUNT);

/// One row of `system.cache_tables`. The fields have the names and the order of its columns.
///
/// The size of each layer is that in the tier that holds more of it. The other tier mostly holds copies.
#[derive(Clone, Debug, PartialEq)]
pub struct TableReport {
    pub schema_name: String,
    pub table_name: String,
    /// The size of the cached file ranges, excluding footers.
    pub page_bytes: u64,
    pub footer_bytes: u64,
    pub column_bytes: u64,
    pub fragment_bytes: u64,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    pub quota_bytes: Option<u64>,
    /// `saved_bytes / (saved_bytes + remote_read_bytes)`, or `None` if both are zero.
    pub hit_rate: Option<f64>,
    pub saved_bytes: u64,
    pub remote_read_bytes: u64,
    /// A description of the rule or the default that applies to the table.
    pub rule: String,
    /// The decision for the most recently opened file.
    pub last_decision: Option<Decision>,
    /// The fetched bytes that were not admitted, for each decision that has any.
    pub bypassed_bytes: Vec<(Decision, u64)>,
}

impl Cache {
    /// Returns a report for each table for which `is_visible` returns true, in no particular order.
    pub fn collect_table_reports(
        &self,
        rules: &Rules,
        is_visible: impl Fn(TableKey) -> bool,
    ) -> Vec<TableReport> {
        self.list_tables()
            .iter()
            .filter(|table| is_visible(TableKey::new(&table.schema, &table.table)))
            .map(|table| create_report(table, rules))
            .collect()
    }
}

pub(crate) fn record_decision(table: &TableState, decision: Decision) {
    table.counters[LAST_DECISION_INDEX].store(u64::from(decision.code()) + 1, Relaxed);
}

pub(crate) fn record_bypassed_bytes(table: &TableState, decision: Decision, bytes: u64) {
    table.counters[usize::from(decision.code())].fetch_add(bytes, Relaxed);
}

/// Adds the final `counters` of one reader to the totals of `table`.
pub(crate) fn record_reader_totals(table: &TableState, counters: &Counters) {
    table.counters[SAVED_BYTES_INDEX].fetch_add(counters.saved_bytes(), Relaxed);
    table.counters[REMOTE_READ_BYTES_INDEX].fetch_add(counters.fetched_bytes(), Relaxed);
}

fn create_report(table: &TableState, rules: &Rules) -> TableReport {
    let get_counter = |index: usize| table.counters[index].load(Relaxed);
    let get_layer_bytes = |kind| table.used_bytes(Tier::Memory, kind).max(table.used_bytes(Tier::Disk, kind));
    let (saved_bytes, remote_read_bytes) =
        (get_counter(SAVED_BYTES_INDEX), get_counter(REMOTE_READ_BYTES_INDEX));
    let total_bytes = saved_bytes + remote_read_bytes;
    TableReport {
        schema_name: table.schema.to_string(),
        table_name: table.table.to_string(),
        page_bytes: get_layer_bytes(EntryKind::FileRange),
        footer_bytes: get_layer_bytes(EntryKind::Footer),
        column_bytes: get_layer_bytes(EntryKind::Column),
        fragment_bytes: get_layer_bytes(EntryKind::Fragment),
        memory_bytes: table.total_bytes(Tier::Memory),
        disk_bytes: table.total_bytes(Tier::Disk),
        quota_bytes: table.quota(),
        hit_rate: (total_bytes > 0).then(|| saved_bytes as f64 / total_bytes as f64),
        saved_bytes,
        remote_read_bytes,
        rule: rules.describe_table_rule(&table.schema, &table.table),
        last_decision: get_counter(LAST_DECISION_INDEX)
            .checked_sub(1)
            .map(|code| Decision::from_code(code as u8)),
        bypassed_bytes: Decision::iter()
            .map(|decision| (decision, get_counter(decision.code().into())))
            .filter(|(_, bytes)| *bytes > 0)
            .collect(),
    }
}
