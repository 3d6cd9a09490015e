//! `nearside advise`, which converts a plan to a rules file.

use std::path::PathBuf;

use indexmap::IndexMap;
use nearside_advisor::{Plan, TableAdvice, WindowSource};
use nearside_policy::{Rules, Window};
use serde_json::{Map, Value, json};

use super::arguments::HistoryArgs;
use super::{format_percent, format_size};
use crate::output::Result;

#[derive(clap::Args)]
pub(crate) struct AdviseArgs {
    #[command(flatten)]
    history_args: HistoryArgs,
    /// The rules file to write. The default is standard output.
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: Option<PathBuf>,
}

impl AdviseArgs {
    /// Returns the text of the rules file, and prints a summary of the plan to standard error.
    pub(crate) fn generate_rules(&self) -> Result<String> {
        let planner_args = &self.history_args.planner_args;
        let canonicalize_path = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
        if canonicalize_path(&self.output)
            .is_some_and(|output| Some(output) == canonicalize_path(&planner_args.rules_path))
        {
            return Err("--output would replace --rules, so a later run could not distinguish the generated rules from \
                        your rules. Specify a different output file."
                .into());
        }
        let rules_file = planner_args.open_rules_file()?;
        // The output is built from the JSON form, which preserves the original keys and values.
        let input_json = rules_file.text().map_or(Ok(Map::new()), |text| serde_json::from_str(&text))?;
        let (history, planner) = self.history_args.load_inputs_with_rules(&rules_file)?;
        let plan = planner.create_plan(&history, history.end_time(), None);
        // Round up to a multiple of 0.1%, so that the printed value is still an upper bound.
        let optimality_gap = (1000.0 / plan.approximation_ratio() - 1000.0).ceil().max(1.0) / 1000.0;
        eprintln!(
            "Windows for {} of {} tables use {} of {}, and are expected to serve {} of the bytes read. \
             The optimal plan has at most {} more value.",
            plan.advice().iter().filter(|advice| advice.window != Window::Empty).count(),
            plan.advice().len(),
            format_size(plan.size_bytes()),
            format_size(planner.cluster.capacity_bytes as f64),
            format_percent(Some(plan.hit_rate())),
            format_percent(Some(optimality_gap)),
        );
        Ok(format_allowlist(&plan, &planner.rules, input_json))
    }
}

/// Adds rules for `plan` to `json`, which is the JSON form of `rules`, and sets its default to `bypass`.
///
/// Only the first matching rule applies to a table. If an existing rule matches an advised table, the
/// generated rule is therefore a copy of it with the window added, and is inserted directly before it.
fn format_allowlist(plan: &Plan, rules: &Rules, mut json: Map<String, Value>) -> String {
    let existing_rules: Vec<Value> =
        json.remove("rules").and_then(|rules| serde_json::from_value(rules).ok()).unwrap_or_default();
    // The tables in one group share a generated rule.
    let mut groups = IndexMap::<_, Vec<&TableAdvice>>::new();
    for advice in plan.advice() {
        let window = match advice.source {
            WindowSource::Advisor if advice.window != Window::Empty => advice.window,
            WindowSource::NewTable if !rules.bypasses_by_default() => Window::All,
            _ => continue,
        };
        let rule_index = rules.find_rule_index(&advice.schema, &advice.table).unwrap_or(existing_rules.len());
        groups.entry((rule_index, window, &advice.schema, &advice.date_columns)).or_default().push(advice);
    }
    let generated_rules = groups.into_iter().map(|((rule_index, window, schema, date_columns), tables)| {
        let mut rule = existing_rules.get(rule_index).cloned().unwrap_or(json!({}));
        rule["schema"] = escape_name(schema).into();
        rule["table"] =
            tables.iter().map(|advice| escape_name(&advice.table)).collect::<Vec<_>>().join("|").into();
        if window != Window::All {
            if rule["partition_column"].is_null() {
                rule["partition_column"] =
                    if let [column] = &date_columns[..] { json!(column) } else { json!(date_columns) };
            }
            rule["last"] = window.to_string().into();
        }
        (rule_index, rule)
    });
    let mut all_rules: Vec<_> = generated_rules.chain(existing_rules.iter().cloned().enumerate()).collect();
    // The sort is stable, so a generated rule stays before the existing rule with the same index.
    all_rules.sort_by_key(|(rule_index, _)| *rule_index);

    json.insert("default".into(), "bypass".into());
    let other_keys: String =
        json.iter().map(|(key, value)| format!("  {}: {value},\n", json!(key))).collect();
    let rule_lines: Vec<_> = all_rules.iter().map(|(_, rule)| format!("\n    {rule}")).collect();
    format!("{{\n{other_keys}  \"rules\": [{}\n  ]\n}}\n", rule_lines.join(","))
}

/// Returns a pattern that matches only `name`. Patterns are trimmed when they are parsed, so a name with
/// leading or trailing whitespace is wrapped in a group.
fn escape_name(name: &str) -> String {
    if name.trim() == name { regex::escape(name) } else { format!("({})", regex::escape(name)) }
}
