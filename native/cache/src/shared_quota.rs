//! Quotas that come from the engine's own settings, and that several tables may share.

use std::sync::Arc;

use nearside_store::{TableState, Tier};

use crate::Cache;

/// The tables that share a quota with the table that is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuotaScope {
    Catalog,
    Schema,
    Table,
}

impl Cache {
    /// Limits the tables in `scope` to a total of `quota_bytes` on this node, by giving each of them the
    /// max-min fair limit. Call this before `table` is read, which may then grow to that limit.
    pub fn set_shared_quota(&self, scope: QuotaScope, schema: &str, table: &str, quota_bytes: u64) {
        let current_table = self.get_or_create_table(schema, table);
        let mut tables = self.list_tables();
        tables.retain(|state| match scope {
            QuotaScope::Catalog => true,
            QuotaScope::Schema => *state.schema == *schema,
            QuotaScope::Table => *state.schema == *schema && *state.table == *table,
        });
        let get_used_bytes =
            |state: &TableState| state.total_bytes(Tier::Memory).max(state.total_bytes(Tier::Disk));
        let other_tables = tables.iter().filter(|state| !Arc::ptr_eq(state, &current_table));
        let limit =
            compute_fair_limit(other_tables.map(|state| get_used_bytes(state)).collect(), quota_bytes);
        tables.iter().for_each(|state| state.set_engine_quota(limit));
    }
}

/// Returns the largest limit per table at which all tables fit in `quota_bytes`, if one table grows to the
/// limit and the others, of `other_sizes` bytes, are truncated to it.
fn compute_fair_limit(mut other_sizes: Vec<u64>, quota_bytes: u64) -> u64 {
    other_sizes.sort_unstable();
    let (mut remaining_bytes, mut table_count) = (quota_bytes, other_sizes.len() as u64 + 1);
    for size in other_sizes {
        if size >= remaining_bytes / table_count {
            break;
        }
        remaining_bytes -= size;
        table_count -= 1;
    }
    remaining_bytes / table_count
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_tables_are_not_truncated_and_large_tables_share_the_remainder() {
        assert_eq!(compute_fair_limit(vec![], 100), 100);
        assert_eq!(compute_fair_limit(vec![10, 0], 100), 90);
        assert_eq!(compute_fair_limit(vec![90, 10], 100), 45);
    }
}
