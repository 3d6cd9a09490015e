//! Selects the items of one tier that pending eviction requests remove.

use std::collections::HashMap;
use std::sync::Arc;

use nearside_common::Timestamp;

use super::{QuotaEvictionMode, TableState, UsageGuard};
use crate::EntryMetadata;

/// The state of one pass over a tier's items in eviction order.
pub(crate) struct QuotaEvictionPass {
    /// The registry's eviction version at the tier's previous sweep.
    swept_version: u64,
    now: Timestamp,
    /// The number of bytes that remain to be selected, for each table with a pending request.
    bytes_to_evict: HashMap<*const TableState, f64, foldhash::fast::RandomState>,
}

impl QuotaEvictionPass {
    /// `usages` must cover all items of the tier.
    pub(crate) fn new<'a>(
        usages: impl Iterator<Item = &'a UsageGuard>,
        swept_version: u64,
        now: Timestamp,
    ) -> Self {
        let mut bytes_to_evict: HashMap<_, f64, _> = HashMap::default();
        for usage in usages {
            if let Some(request) = usage.table.find_eviction_request(swept_version) {
                *bytes_to_evict.entry(Arc::as_ptr(&usage.table)).or_default() +=
                    usage.bytes() as f64 * request.fraction;
            }
        }
        Self { swept_version, now, bytes_to_evict }
    }

    /// Returns the mode in which to evict the bytes of `usage`, or `None` if they are not selected. If
    /// the table has a pending request, its demoted partitions are always selected and always forced.
    pub(crate) fn select_victim(
        &mut self,
        metadata: &EntryMetadata,
        usage: &UsageGuard,
    ) -> Option<QuotaEvictionMode> {
        let remaining_bytes = self.bytes_to_evict.get_mut(&Arc::as_ptr(&usage.table))?;
        let request = usage.table.find_eviction_request(self.swept_version)?;
        let is_demoted = usage.table.is_demoted(metadata, self.now);
        (*remaining_bytes > 0.0 || is_demoted).then(|| {
            *remaining_bytes -= usage.bytes() as f64;
            if is_demoted { QuotaEvictionMode::Forced } else { request.mode }
        })
    }
}
