//! `nearside check-rules`.

use std::path::PathBuf;
use std::time::SystemTime;

use nearside_common::parse_partition_name;
use nearside_policy::{CacheMode, RulesFile, TablePolicy, TableTags};

use crate::output::Result;

#[derive(clap::Args)]
pub(crate) struct CheckRulesArgs {
    /// The rules file, as in nearside.rules-file.
    file: PathBuf,
    /// Prints only the rule and the decision for this table or file. Tags are not considered.
    #[arg(value_name = "SCHEMA.TABLE|URI", value_parser = parse_table_name)]
    table: Option<(String, String)>,
    /// A partition of the table, such as dt=2027-01-03/hour=5.
    #[arg(default_value = "", hide_default_value = true)]
    partition: String,
}

impl CheckRulesArgs {
    pub(crate) fn check_rules(&self) -> Result<String> {
        let rules = RulesFile::open(&self.file)?.rules();
        let Some((schema, table)) = &self.table else { return Ok(rules.to_string()) };
        let rule = rules.describe_table_rule(schema, table);
        let policy = TablePolicy::new(rules, schema, table, CacheMode::Auto, TableTags::default());
        let get_values = || parse_partition_name(&self.partition).collect();
        let decision = policy.decide_partition(get_values, None, SystemTime::now()).decision;
        Ok(format!(
            "{rule}\n{} ({decision})\n",
            if decision.action().admits() { "cached" } else { "not cached" }
        ))
    }
}

/// Returns the schema and the table. A URI is returned as the table, with an empty schema.
fn parse_table_name(name: &str) -> std::result::Result<(String, String), &'static str> {
    if name.contains("://") {
        return Ok((String::new(), name.into()));
    }
    name.split_once('.')
        .map(|(schema, table)| (schema.into(), table.into()))
        .ok_or("a table name must include its schema, as in sales.orders")
}
