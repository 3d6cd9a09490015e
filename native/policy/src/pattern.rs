//! Name patterns in the rules file.

use std::fmt;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;

/// A regular expression that must match a whole name, as in Trino's rule files.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern<const IGNORES_CASE: bool = false> {
    text: String,
    /// `None` if `text` is only literals and `prefix.*` terms separated by `|`. Those are matched
    /// without a regex, because compiling thousands of patterns would take seconds.
    regex: Option<Regex>,
}

/// A pattern for schema and table names, which query engines convert to lower case.
pub(crate) type SqlPattern = Pattern<true>;

impl<const IGNORES_CASE: bool> Pattern<IGNORES_CASE> {
    pub(crate) fn matches(&self, name: &str) -> bool {
        let is_equal = |literal: &str, name: &str| {
            if IGNORES_CASE { literal.eq_ignore_ascii_case(name) } else { literal == name }
        };
        match &self.regex {
            Some(regex) => regex.is_match(name),
            None => self.text.split('|').any(|term| match term.strip_suffix(".*") {
                Some(prefix) => name.get(..prefix.len()).is_some_and(|name| is_equal(prefix, name)),
                None => is_equal(term, name),
            }),
        }
    }
}

impl<const IGNORES_CASE: bool> TryFrom<String> for Pattern<IGNORES_CASE> {
    /// The message does not quote the pattern, because any user can read the rules file's error in SQL.
    type Error = String;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_owned();
        let is_literal_or_prefix = |term: &str| {
            let literal = term.strip_suffix(".*").unwrap_or(term);
            literal.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        };
        if text.split('|').all(is_literal_or_prefix) {
            return Ok(Self { text, regex: None });
        }
        let describe_error = |error: regex::Error| {
            format!("invalid regular expression, {}", error.to_string().lines().last().unwrap_or_default())
        };
        // Validate the text before it is wrapped in a group, which would make `a)(b` valid.
        Regex::new(&text).map_err(describe_error)?;
        let anchored_regex = RegexBuilder::new(&format!("^(?:{text})$"))
            .case_insensitive(IGNORES_CASE)
            .build()
            .map_err(describe_error)?;
        Ok(Self { text, regex: Some(anchored_regex) })
    }
}

impl<const IGNORES_CASE: bool> fmt::Display for Pattern<IGNORES_CASE> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", self.text)
    }
}
