//! The parsed content of the rules file.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use quick_cache::sync::Cache;
use serde::Deserialize;

use crate::path_prefix::get_file_system_uri;
use crate::pattern::Pattern;
use crate::{NodeWeight, TableRule};

/// The maximum number of tables in [`MatchCache`].
const MATCH_CACHE_CAPACITY: usize = 32 << 10;

/// The minimum Jaro-Winkler similarity at which a known key is suggested for an unknown key.
const MIN_KEY_SIMILARITY: f64 = 0.7;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
pub struct Rules {
    #[serde(rename = "default")]
    default_policy: DefaultPolicy,
    rules: Vec<TableRule>,
    node_weights: Vec<NodeWeightRule>,
    #[serde(skip)]
    match_cache: MatchCache,
}

/// The policy for tables that no rule matches.
#[derive(Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(try_from = "String")]
enum DefaultPolicy {
    #[default]
    Cache,
    Bypass,
}

impl TryFrom<String> for DefaultPolicy {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "cache" => Ok(Self::Cache),
            "bypass" => Ok(Self::Bypass),
            _ => Err(format!("default must be \"cache\" or \"bypass\", so it cannot be {text:?}")),
        }
    }
}

/// Maps recently requested (schema, table) pairs to the index of their first matching rule.
#[derive(Debug)]
struct MatchCache(Cache<(String, String), Option<usize>>);

impl Default for MatchCache {
    fn default() -> Self {
        Self(Cache::new(MATCH_CACHE_CAPACITY))
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a node and a weight")]
struct NodeWeightRule {
    node: Pattern,
    weight: NodeWeight,
}

impl Rules {
    /// Returns the first rule that matches the table. If `schema` is empty, `table` is a path scope.
    pub fn find_rule(&self, schema: &str, table: &str) -> Option<&TableRule> {
        self.find_rule_index(schema, table).map(|index| self.get_rule(index))
    }

    /// Returns the zero-based index of the rule that [`Self::find_rule`] returns.
    pub fn find_rule_index(&self, schema: &str, table: &str) -> Option<usize> {
        if self.rules.is_empty() {
            return None;
        }
        let search_rules =
            || Ok::<_, Infallible>(self.rules.iter().position(|rule| rule.matches(schema, table)));
        let Ok(index) = self.match_cache.0.get_or_insert_with(&(schema.into(), table.into()), search_rules);
        index
    }

    /// Returns the path scope of `uri`: the prefix that its rule names, or otherwise its file system.
    /// A file that belongs to no table uses an empty schema name, and this scope as its table name.
    pub fn get_path_scope<'a>(&self, uri: &'a str) -> &'a str {
        let prefix = self.rules.iter().find(|rule| rule.matches("", uri)).and_then(|rule| rule.path.as_ref());
        prefix.map_or_else(|| get_file_system_uri(uri), |prefix| prefix.truncate_uri(uri))
    }

    /// Describes the rule or default that applies to the table. The text contains no table names, so
    /// it can be shown to any user who can see the table.
    pub fn describe_table_rule(&self, schema: &str, table: &str) -> String {
        self.find_rule_index(schema, table).map_or_else(
            || self.describe_default(),
            |index| format!("rule {}: {}", index + 1, self.rules[index]),
        )
    }

    /// Returns the weight from the first entry of `node_weights` that matches `node_id` or `host`.
    pub fn get_node_weight(&self, node_id: &str, host: &str) -> NodeWeight {
        let rule =
            self.node_weights.iter().find(|rule| rule.node.matches(node_id) || rule.node.matches(host));
        rule.map_or_default(|rule| rule.weight)
    }

    /// Returns whether every table is treated as if there were no rules file.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && !self.bypasses_by_default()
    }

    /// Returns whether the file has `"default": "bypass"`, which makes its rules an allowlist.
    pub fn bypasses_by_default(&self) -> bool {
        self.default_policy == DefaultPolicy::Bypass
    }

    pub(crate) fn get_rule(&self, index: usize) -> &TableRule {
        &self.rules[index]
    }

    fn describe_default(&self) -> String {
        format!("default: {}", if self.bypasses_by_default() { "bypass" } else { "cache" })
    }
}

impl FromStr for Rules {
    /// A message that includes the line number.
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        serde_json::from_str(text).map_err(|error| {
            let message = error.to_string();
            match suggest_key(&message) {
                Some((unknown_key, suggestion)) => {
                    format!(
                        "unknown key `{unknown_key}` at line {}. Did you mean `{suggestion}`?",
                        error.line()
                    )
                }
                None if error.is_data() => message,
                None => {
                    format!("the file must be valid JSON, with no comments and with ASCII quotes: {message}")
                }
            }
        })
    }
}

/// If `message` is serde's error for an unknown key, returns that key and the most similar known key.
/// The message lists the unknown key and then the known keys, each between backticks.
fn suggest_key(message: &str) -> Option<(&str, &str)> {
    let mut keys = message.strip_prefix("unknown field ")?.split('`').skip(1).step_by(2);
    let unknown_key = keys.next()?;
    let get_similarity = |key: &str| strsim::jaro_winkler(&unknown_key.to_lowercase(), key);
    let suggestion = keys.max_by(|left, right| get_similarity(left).total_cmp(&get_similarity(right)))?;
    (get_similarity(suggestion) >= MIN_KEY_SIMILARITY).then_some((unknown_key, suggestion))
}

/// Writes one line for each rule, in a canonical form that is independent of the file's formatting.
impl fmt::Display for Rules {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, rule) in self.rules.iter().enumerate() {
            writeln!(formatter, "rule {}: {rule:#}", index + 1)?;
        }
        writeln!(formatter, "{}", self.describe_default())?;
        (self.node_weights.iter())
            .try_for_each(|rule| writeln!(formatter, "node {}: weight {}", rule.node, rule.weight.get()))
    }
}
