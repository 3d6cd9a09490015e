//! Schedules sweeps: full passes over a tier that apply retention rules and quotas.

use nearside_common::Timestamp;

use crate::{Retention, TableRegistry};

/// The time and the rule versions of a tier's most recent sweep.
#[derive(Default)]
pub(crate) struct SweepSchedule {
    swept_at: Timestamp,
    retention_version: u64,
    eviction_version: u64,
}

impl SweepSchedule {
    /// If a sweep is due, records it and returns the [`TableRegistry::eviction_version`] of the previous
    /// sweep. A sweep is due if a version changed, the interval elapsed, or the clock was set back.
    pub(crate) fn start_sweep_if_due(
        &mut self,
        retention: &Retention,
        tables: &TableRegistry,
        now: Timestamp,
    ) -> Option<u64> {
        let current = Self {
            swept_at: now,
            retention_version: retention.version(),
            eviction_version: tables.eviction_version(),
        };
        let is_due = self.retention_version != current.retention_version
            || self.eviction_version != current.eviction_version
            || !(self.swept_at..self.swept_at.saturating_add(retention.sweep_interval())).contains(&now);
        is_due.then(|| std::mem::replace(self, current).eviction_version)
    }
}
