//! Tags: the metastore parameters with which a table or partition requests or disables caching.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config_duration::ConfigDuration;

/// The unparsed values of a table's tags. An invalid value is ignored.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableTags<'a> {
    /// `true` or `false`.
    pub cache: Option<&'a str>,
    /// The length of the window, such as `7d`.
    pub last: Option<&'a str>,
}

/// The valid values of [`TableTags`]. Access history files store this type, so the order and the types
/// of its fields must not change.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ParsedTags {
    pub(crate) cache: Option<bool>,
    pub(crate) last: Option<Duration>,
}

impl From<TableTags<'_>> for ParsedTags {
    fn from(tags: TableTags<'_>) -> Self {
        let last = tags.last.and_then(|text| ConfigDuration::try_from(text.to_owned()).ok());
        Self { cache: tags.cache.and_then(parse_boolean), last: last.map(|duration| duration.0) }
    }
}

pub(crate) fn parse_boolean(text: &str) -> Option<bool> {
    text.trim().to_ascii_lowercase().parse().ok()
}
