//! The advisor of one catalog on the coordinator. It records the history and can apply a plan daily.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nearside_common::{MemoryBudget, UnixMillis};
use nearside_policy::{DataSize, Rules, Window};
use parking_lot::{Mutex, RwLock};

use crate::{
    ClusterProfile, HeatThreshold, History, HistoryRecorder, Plan, Planner, RemoteReadCost, ScanRecord,
    Scorer, WindowSource,
};

const SAVE_INTERVAL: Duration = Duration::from_mins(1);

/// The plan is recomputed when the capacity changes by more than the planned capacity divided by this.
const CAPACITY_TOLERANCE_DIVISOR: u64 = 10;
/// The minimum time between two plans that are caused by a capacity change.
const MIN_REPLAN_INTERVAL: Duration = Duration::from_mins(10);

#[derive(Clone, Debug)]
pub struct AdvisorSettings {
    /// The result of [`get_history_directory`](crate::get_history_directory).
    pub history_directory: PathBuf,
    pub applies_plans: bool,
    pub scorer: Scorer,
    pub heat_threshold: HeatThreshold,
    /// Overrides the reported and the estimated capacity.
    pub capacity_bytes: Option<u64>,
    pub ttl: Duration,
}

pub struct Advisor {
    settings: AdvisorSettings,
    recorder: HistoryRecorder,
    /// The most recent totals of the workers' statistics.
    reported_cluster: Mutex<ClusterProfile>,
    /// The coordinator's estimate, which is used until the workers report their capacity.
    estimated_capacity_bytes: AtomicU64,
    /// Measures the coordinator's remote reads. It is used until the workers report a cost.
    measure_coordinator_reads: Box<dyn Fn() -> Option<RemoteReadCost> + Send + Sync>,
    applied_plan: RwLock<Option<Arc<Plan>>>,
    maintenance: Mutex<MaintenanceState>,
    /// Held while a [`History`] is loaded, so that at most one is in memory.
    history_lock: Mutex<()>,
}

#[derive(Default)]
struct MaintenanceState {
    last_save_time: UnixMillis,
    /// The start of the day on which the daily tasks last ran.
    last_daily_run: UnixMillis,
    /// The capacity for which the applied plan was computed, or `None` if the plan has no tables.
    planned_capacity_bytes: Option<u64>,
    /// The last time at which a capacity change caused a new plan.
    last_replan_time: UnixMillis,
    /// The error message of the last save, if it failed.
    save_error: Option<String>,
}

impl Advisor {
    /// Creates an advisor without performing I/O.
    pub fn new(
        settings: AdvisorSettings,
        measure_coordinator_reads: impl Fn() -> Option<RemoteReadCost> + Send + Sync + 'static,
    ) -> Self {
        Self {
            recorder: HistoryRecorder::new(settings.history_directory.clone()),
            settings,
            reported_cluster: Mutex::default(),
            estimated_capacity_bytes: AtomicU64::new(0),
            measure_coordinator_reads: Box::new(measure_coordinator_reads),
            applied_plan: RwLock::default(),
            maintenance: Mutex::default(),
            history_lock: Mutex::default(),
        }
    }

    /// Buffers a completed scan. It performs no I/O.
    pub fn record_scan(&self, scan: &ScanRecord, now: UnixMillis, budget: &MemoryBudget) {
        self.recorder.record_scan(scan, now, budget);
    }

    /// Returns the number of scans that are missing from the history because of a memory limit or an I/O error.
    pub fn skipped_scan_count(&self) -> u64 {
        self.recorder.skipped_scan_count()
    }

    /// Sets the profile that was computed from the workers' statistics.
    pub fn set_reported_cluster(&self, cluster: ClusterProfile) {
        *self.reported_cluster.lock() = cluster;
    }

    /// Sets the capacity that is used until the workers report one. A value of zero is ignored.
    pub fn set_estimated_capacity(&self, capacity_bytes: u64) {
        if capacity_bytes > 0 {
            self.estimated_capacity_bytes.store(capacity_bytes, Relaxed);
        }
    }

    /// Returns the plan that currently influences cache decisions.
    pub fn applied_plan(&self) -> Option<Arc<Plan>> {
        self.applied_plan.read().clone()
    }

    /// Saves the history, deletes expired files and applies a new plan, each if it is due. Call it once
    /// per second, on a thread that may block on disk I/O and planning.
    pub fn run_maintenance(&self, rules: Arc<Rules>, now: UnixMillis, budget: &MemoryBudget) {
        self.recorder.restart_if_deleted();
        let (capacity_bytes, mut state) = (self.get_capacity_bytes(), self.maintenance.lock());
        let today = now.start_of_day();
        let is_new_day = std::mem::replace(&mut state.last_daily_run, today) != today;
        let is_replan_due = state.try_begin_replan(capacity_bytes, now);
        let is_save_due = !now.is_within(SAVE_INTERVAL, state.last_save_time);
        drop(state);
        if is_new_day && let Err(error) = self.recorder.delete_expired_files(now) {
            tracing::warn!(
                "Cannot delete expired history files in {:?}: {error}",
                self.settings.history_directory
            );
        }
        if self.settings.applies_plans && (is_new_day || is_replan_due) {
            self.with_history(rules, now, budget, |history, planner, warnings| {
                warnings.into_iter().for_each(|warning| tracing::warn!("{warning}"));
                self.apply_new_plan(history, &planner, now);
            });
        } else if is_save_due || is_new_day || self.recorder.is_near_memory_limit(budget) {
            self.save_history(now, budget);
        }
    }

    /// Writes the buffered scans to the history. A failure is logged and is included in later reports.
    pub fn save_history(&self, now: UnixMillis, budget: &MemoryBudget) {
        self.recorder.restart_if_deleted();
        let result = self.recorder.save(self.get_cluster_profile(), now, budget);
        let mut state = self.maintenance.lock();
        state.last_save_time = now;
        match result {
            Ok(false) => {}
            Ok(true) => state.save_error = None,
            Err(error) => {
                let message =
                    format!("Cannot save the history in {:?}: {error}", self.settings.history_directory);
                if state.save_error.as_ref() != Some(&message) {
                    tracing::warn!("{message}");
                }
                state.save_error = Some(message);
            }
        }
    }

    /// Saves and loads the history. Then calls `action` with the history, a planner that has the
    /// current settings, and the warnings from saving and loading.
    pub(crate) fn with_history<T>(
        &self,
        rules: Arc<Rules>,
        now: UnixMillis,
        budget: &MemoryBudget,
        action: impl FnOnce(&History, Planner, Vec<String>) -> T,
    ) -> T {
        let _guard = self.history_lock.lock();
        self.save_history(now, budget);
        let history = History::load(&self.settings.history_directory, Some(budget));
        let warnings = self.maintenance.lock().save_error.iter().chain(history.warnings()).cloned().collect();
        let AdvisorSettings { scorer, heat_threshold, ttl, .. } = self.settings;
        let cluster = self.get_cluster_profile().or(history.cluster());
        action(&history, Planner { cluster, scorer, heat_threshold, ttl, rules }, warnings)
    }

    fn apply_new_plan(&self, history: &History, planner: &Planner, now: UnixMillis) {
        let plan = planner.create_plan(history, now, self.applied_plan().as_deref());
        let capacity_bytes = planner.cluster.capacity_bytes;
        let advised_tables = (plan.advice().iter())
            .filter(|advice| advice.source == WindowSource::Advisor && advice.window != Window::Empty);
        tracing::info!(
            "Applying advice for {} tables. The plan uses {:.0}% of the cache capacity of {}",
            advised_tables.count(),
            100.0 * plan.size_bytes() / capacity_bytes.max(1) as f64,
            DataSize(capacity_bytes),
        );
        self.maintenance.lock().planned_capacity_bytes =
            (!plan.advice().is_empty()).then_some(capacity_bytes);
        *self.applied_plan.write() = Some(Arc::new(plan));
    }

    /// Returns the configured, reported or estimated capacity, in that order of precedence. The result
    /// is zero if none is known, as after the coordinator starts.
    fn get_capacity_bytes(&self) -> u64 {
        let reported_bytes = Some(self.reported_cluster.lock().capacity_bytes).filter(|bytes| *bytes > 0);
        (self.settings.capacity_bytes.or(reported_bytes))
            .unwrap_or_else(|| self.estimated_capacity_bytes.load(Relaxed))
    }

    fn get_cluster_profile(&self) -> ClusterProfile {
        let reported_cost = self.reported_cluster.lock().remote_cost;
        ClusterProfile {
            capacity_bytes: self.get_capacity_bytes(),
            remote_cost: reported_cost.or_else(&self.measure_coordinator_reads),
        }
    }
}

impl MaintenanceState {
    /// Returns whether a new plan is due because `capacity_bytes` differs from the planned capacity.
    /// If so, records `now` as the start of the next [`MIN_REPLAN_INTERVAL`].
    fn try_begin_replan(&mut self, capacity_bytes: u64, now: UnixMillis) -> bool {
        let has_changed = self.planned_capacity_bytes.is_some_and(|planned_bytes| {
            capacity_bytes > 0
                && capacity_bytes.abs_diff(planned_bytes) > planned_bytes / CAPACITY_TOLERANCE_DIVISOR
        });
        let is_due = has_changed && !now.is_within(MIN_REPLAN_INTERVAL, self.last_replan_time);
        if is_due {
            self.last_replan_time = now;
        }
        is_due
    }
}
