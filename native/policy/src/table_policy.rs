//! Computes the cache decision for a partition. The decision applies to every cache layer.
//!
//! The inputs have the following precedence, highest first:
//!
//! 1. `"cache": false` in the table's rule;
//! 2. the session's cache mode, or a preload;
//! 3. the partition's tag, and then the table's tags;
//! 4. the table's rule;
//! 5. the advisor's plan, if it is applied;
//! 6. the `default` of the rules file.
//!
//! The rule's `memory_only` and `quota` apply regardless of which input determines the decision.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nearside_common::UnixMillis;

use crate::partition_date::{detect_date_columns, parse_end_time};
use crate::tags::parse_boolean;
use crate::{Decision, ParsedTags, PartitionDate, Rules, TableRule, TableTags, Window};

/// The cache behavior that a query requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
pub enum CacheMode {
    /// The tags, the rules and the advisor determine the decision.
    Auto,
    /// Bypasses the cache.
    Off,
    /// Serves cached data and admits none.
    ReadOnly,
    /// Admits all data that no rule excludes.
    Fill,
    /// Behaves like [`Self::Fill`] for the data that [`Self::Auto`] would admit.
    FillIfAdmitted,
}

/// The part of the advisor's plan that applies to one scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanAdvice {
    pub window: Window,
    /// Whether the plan includes every column that the scan reads.
    pub covers_columns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartitionDecision {
    pub decision: Decision,
    /// The time, past or future, at which the partition leaves the window that determined `decision`.
    pub window_end: Option<SystemTime>,
}

/// The policy for one scan of one table. A reload of the rules file does not affect an existing instance.
pub struct TablePolicy {
    rules: Arc<Rules>,
    rule_index: Option<usize>,
    mode: CacheMode,
    tags: ParsedTags,
    has_invalid_tag: bool,
    advice: Option<ScanAdvice>,
}

impl TablePolicy {
    pub fn new(rules: Arc<Rules>, schema: &str, table: &str, mode: CacheMode, tags: TableTags<'_>) -> Self {
        let parsed_tags = ParsedTags::from(tags);
        let has_invalid_tag = tags.cache.is_some() != parsed_tags.cache.is_some()
            || tags.last.is_some() != parsed_tags.last.is_some();
        Self { mode, has_invalid_tag, ..Self::from_parsed_tags(rules, schema, table, parsed_tags) }
    }

    /// Creates a policy with [`CacheMode::Auto`], for a table from the access history.
    pub fn from_parsed_tags(rules: Arc<Rules>, schema: &str, table: &str, tags: ParsedTags) -> Self {
        let rule_index = rules.find_rule_index(schema, table);
        Self { rules, rule_index, mode: CacheMode::Auto, tags, has_invalid_tag: false, advice: None }
    }

    /// Sets the advisor's input. With `None`, as for a new table, the rules file's default applies.
    pub fn set_advice(&mut self, advice: Option<ScanAdvice>) {
        self.advice = advice;
    }

    pub fn tags(&self) -> ParsedTags {
        self.tags
    }

    pub fn has_invalid_tag(&self) -> bool {
        self.has_invalid_tag
    }

    pub fn is_memory_only(&self) -> bool {
        self.rule().is_some_and(|rule| rule.memory_only)
    }

    /// Returns the table's quota for the whole cluster.
    pub fn quota_bytes(&self) -> Option<u64> {
        Some(self.rule()?.quota?.0)
    }

    /// Returns the reason if every partition of the table bypasses the cache.
    pub fn bypass_reason(&self) -> Option<Decision> {
        let is_excluded = self.rule().is_some_and(TableRule::is_excluded);
        is_excluded
            .then_some(Decision::Excluded)
            .or((self.mode == CacheMode::Off).then_some(Decision::OffInSession))
    }

    /// Returns the decision for a partition at time `now`. `get_partition_values` returns the
    /// partition's (column, value) pairs, and is called only if the decision depends on its date.
    pub fn decide_partition<S: AsRef<str>>(
        &self,
        get_partition_values: impl FnOnce() -> Vec<(S, S)>,
        partition_tag: Option<&str>,
        now: SystemTime,
    ) -> PartitionDecision {
        let is_requested = self.mode == CacheMode::Fill;
        if let Some(decision) = self.bypass_reason().or(is_requested.then_some(Decision::Requested)) {
            return PartitionDecision { decision, window_end: None };
        }
        let get_date = || self.get_partition_date(&get_partition_values());
        let PartitionDecision { decision, window_end } =
            self.evaluate_rules(get_date, partition_tag.and_then(parse_boolean), now.into());
        let decision = match self.mode {
            CacheMode::ReadOnly => Decision::ReadOnlySession,
            CacheMode::FillIfAdmitted => decision.for_preload(),
            _ => decision,
        };
        PartitionDecision { decision, window_end }
    }

    /// Returns the decision from the tags, the rules and the advice, ignoring the cache mode.
    pub fn evaluate_rules(
        &self,
        get_date: impl FnOnce() -> PartitionDate,
        partition_tag: Option<bool>,
        now: UnixMillis,
    ) -> PartitionDecision {
        let is_allowlist = self.rules.bypasses_by_default();
        let (inside_decision, outside_decision, window) =
            match (self.get_declared_window(partition_tag), self.advice) {
                (Some((decision, Window::Empty)), _) => (decision, decision, Window::Empty),
                (Some((decision, window)), _) => (decision, Decision::OutsideWindow, window),
                (None, advice) if is_allowlist => (
                    Decision::Advised,
                    Decision::NotListed,
                    advice.map_or(Window::Empty, |advice| advice.window),
                ),
                (None, Some(ScanAdvice { window, covers_columns })) => {
                    let decision =
                        if covers_columns { Decision::Advised } else { Decision::UnadvisedColumns };
                    (decision, Decision::Unadvised, window)
                }
                (None, None) => (Decision::Default, Decision::Default, Window::All),
            };
        let (is_inside, window_end) = match window {
            Window::Empty => (false, None),
            Window::All => (true, None),
            Window::Last(duration) => match get_date() {
                PartitionDate::Unpartitioned => (true, None),
                PartitionDate::Undated => (false, None),
                PartitionDate::EndsAt(end_time) => {
                    let window_end = end_time.saturating_add(duration);
                    (window_end > now, Some(window_end))
                }
            },
        };
        let decision = if is_inside { inside_decision } else { outside_decision };
        // Data outside the advised window is still admitted, so it must not be demoted for its age.
        let window_end = window_end.filter(|_| decision != Decision::Unadvised);
        PartitionDecision { decision, window_end: window_end.map(Into::into) }
    }

    /// Returns the window that a tag or rule declares, with the decision for the partitions inside it.
    /// If the tag or rule disables caching, the window is empty and the decision applies to every partition.
    pub fn get_declared_window(&self, partition_tag: Option<bool>) -> Option<(Decision, Window)> {
        let to_window = |last: Option<Duration>| last.map_or(Window::All, Window::Last);
        let requests_caching = |rule: &TableRule| {
            self.rules.bypasses_by_default() || rule.cache.is_some() || rule.last.is_some()
        };
        match (partition_tag, self.tags.cache, self.tags.last, self.rule()) {
            (.., Some(rule)) if rule.is_excluded() => Some((Decision::Excluded, Window::Empty)),
            (Some(false), ..) | (None, Some(false), ..) => Some((Decision::TaggedFalse, Window::Empty)),
            (Some(true), ..) => Some((Decision::Tag, Window::All)),
            (None, Some(true), last, _) | (None, None, last @ Some(_), _) => {
                Some((Decision::Tag, to_window(last)))
            }
            (.., Some(rule)) if requests_caching(rule) => {
                Some((Decision::Rule, to_window(rule.last.map(|duration| duration.0))))
            }
            _ => None,
        }
    }

    /// Returns the date of the partition with the given (column, value) pairs.
    pub fn get_partition_date<S: AsRef<str>>(&self, partition: &[(S, S)]) -> PartitionDate {
        let end_time = match self.rule_with_date_columns() {
            _ if partition.is_empty() => return PartitionDate::Unpartitioned,
            Some(rule) => rule.get_partition_end_time(partition),
            None if self.tags.last.is_some() => TableRule::default().get_partition_end_time(partition),
            None => parse_end_time(detect_date_columns(partition).iter().map(|(_, value)| value.as_ref())),
        };
        end_time.map_or(PartitionDate::Undated, |end_time| PartitionDate::EndsAt(end_time.into()))
    }

    /// Returns the names of the columns that form the partition's date, as a rule's
    /// `partition_column` would list them.
    pub fn get_date_columns<S: AsRef<str>>(&self, partition: &[(S, S)]) -> Vec<String> {
        match self.rule_with_date_columns() {
            Some(rule) => rule.date_columns().to_vec(),
            None => detect_date_columns(partition).iter().map(|(column, _)| column.as_ref().into()).collect(),
        }
    }

    fn rule_with_date_columns(&self) -> Option<&TableRule> {
        self.rule().filter(|rule| !rule.date_columns().is_empty())
    }

    fn rule(&self) -> Option<&TableRule> {
        self.rule_index.map(|index| self.rules.get_rule(index))
    }
}
