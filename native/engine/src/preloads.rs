//! Decides which new partitions are preloaded.

use std::time::SystemTime;

use nearside_common::{TableKey, parse_partition_name};
use nearside_metadata::{NewPartition, Preload};
use nearside_policy::{CacheMode, Decision, TablePolicy, TableTags};

use crate::Catalog;

/// Returns a preload if a rule or the advisor's plan selects `partition`, or if the table has no advice
/// and has been scanned. Most tables of a metastore may never be read by this cluster.
///
/// Tags are not known here. The preload's own query evaluates them.
pub(crate) fn plan_preload(catalog: &Catalog, partition: NewPartition) -> Option<Preload> {
    let NewPartition { schema, table, name } = &partition;
    let plan = catalog.applied_plan();
    let advice = plan.as_ref().and_then(|plan| plan.find_advice(schema, table));
    let mut policy = TablePolicy::new(catalog.rules(), schema, table, CacheMode::Auto, TableTags::default());
    policy.set_advice(advice.map(|advice| advice.for_scan(std::iter::empty())));
    let decided = policy.decide_partition(|| parse_partition_name(name).collect(), None, SystemTime::now());

    let all_columns = Vec::new();
    let has_been_scanned = || catalog.scan_sizes.contains_table(TableKey::new(schema, table));
    let columns = match (decided.decision, advice) {
        (Decision::Rule, _) => all_columns,
        (Decision::Advised, Some(advice)) => advice.get_preload_columns()?,
        (decision, None) if decision.action().serves() && has_been_scanned() => all_columns,
        _ => return None,
    };
    Some(Preload { partition, columns })
}
