//! One catalog on one node: its components, its background tasks and its epochs.

use std::sync::Arc;
use std::time::Instant;

use nearside_advisor::{Advisor, ClusterProfile, Plan, RemoteReadCost};
use nearside_cache::{Admission, Cache, Counter, FileContext, FileReader, FileVersion};
use nearside_common::{TableKey, UnixMillis};
use nearside_policy::{Rules, RulesFile, ScanSizeHistory};
use nearside_scan::AdmissionTracker;

use crate::placement::Placement;
use crate::protocol::epoch_request::Operation;
use crate::protocol::maintenance_request::Task;
use crate::protocol::{CatalogInfo, ClusterStatistics, EpochRequest, MaintenanceRequest};
use crate::{EngineError, MetadataCache};

pub struct Catalog {
    pub(crate) node_id: String,
    pub(crate) cache: Arc<Cache>,
    pub(crate) rules_file: RulesFile,
    pub(crate) admission_tracker: Arc<AdmissionTracker>,
    pub(crate) scan_sizes: ScanSizeHistory,
    /// `None` unless this node is a coordinator.
    pub(crate) advisor: Option<Advisor>,
    /// `None` in a Hadoop client.
    pub(crate) metadata: Option<MetadataCache>,
    /// `None` in a Hadoop client.
    pub(crate) placement: Option<Placement>,
    pub(crate) get_resident_bytes: fn() -> u64,
}

/// One immutable content of a file that belongs to no table.
#[derive(Clone, Debug, Default)]
pub struct PathFile {
    pub uri: String,
    pub length: u64,
    /// The identifier that storage has for the content, such as an ETag.
    pub content_id: String,
    /// Readers with the same scope share one access check. Empty if a hit needs no access check.
    pub access_check_scope: String,
    pub is_memory_only: bool,
}

impl Catalog {
    /// Returns the names and schemas that stay the same for the catalog's lifetime, with `handle`.
    pub fn describe(&self, handle: i64) -> CatalogInfo {
        let counters = enum_map::EnumMap::<Counter, ()>::default();
        CatalogInfo {
            handle,
            file_counter_names: counters
                .into_iter()
                .map(|(counter, ())| <&str>::from(counter).into())
                .collect(),
            cluster_counter_names: RemoteReadCost::COUNTER_NAMES.map(Into::into).into(),
            system_tables: self.describe_system_tables(),
            has_advisor: self.advisor.is_some(),
        }
    }

    /// Saves the coordinator's state and releases the disks. Files that are still open remain readable.
    pub fn close(&self) {
        self.save_ring_positions();
        if let Some(advisor) = &self.advisor {
            advisor.save_history(UnixMillis::now(), self.cache.memory());
        }
        self.cache.close();
    }

    pub fn run_maintenance(&self, request: MaintenanceRequest) -> Result<(), EngineError> {
        match request.task.ok_or(EngineError::InvalidField("MaintenanceRequest.task"))? {
            Task::MaintainCache(_) => self.maintain_cache(),
            Task::MaintainAdvisor(_) => {
                self.cache.restore_epochs();
                self.save_ring_positions();
                self.get_advisor()?.run_maintenance(self.rules(), UnixMillis::now(), self.cache.memory());
            }
            Task::UpdateClusterStatistics(statistics) => {
                self.get_advisor()?.set_reported_cluster(to_cluster_profile(&statistics));
            }
        }
        Ok(())
    }

    pub fn update_epochs(&self, request: EpochRequest) -> Result<(), EngineError> {
        match request.operation.ok_or(EngineError::InvalidField("EpochRequest.operation"))? {
            Operation::Drop(tables) => {
                self.cache.drop_tables(&tables.keys.into_iter().map(TableKey).collect::<Vec<_>>());
            }
            Operation::DropUnsaved(key) => self.cache.drop_table_unsaved(TableKey(key)),
            Operation::Save(_) => self.cache.save_epochs(),
            Operation::Invalidate(key) => self.cache.invalidate_table(TableKey(key))?,
        }
        Ok(())
    }

    /// Opens a file of a Hadoop client under the current rules and invalidations.
    pub fn open_path(&self, file: PathFile) -> FileReader {
        let context = FileContext {
            uri: file.uri,
            version: FileVersion { length: file.length, modified_millis: 0 },
            content_id: file.content_id,
            admission: Admission { is_memory_only: file.is_memory_only, ..Admission::default() },
            reads_as_user: !file.access_check_scope.is_empty(),
            query_id: file.access_check_scope,
            ..FileContext::default()
        };
        FileReader::open(Arc::clone(&self.cache), self.cache.apply_path_policy(self.rules(), context))
    }

    pub fn get_metadata(&self) -> Result<&MetadataCache, EngineError> {
        self.metadata.as_ref().ok_or(EngineError::MissingComponent("metadata cache"))
    }

    pub(crate) fn get_placement(&self) -> Result<&Placement, EngineError> {
        self.placement.as_ref().ok_or(EngineError::MissingComponent("split placement"))
    }

    pub(crate) fn get_advisor(&self) -> Result<&Advisor, EngineError> {
        self.advisor.as_ref().ok_or(EngineError::MissingComponent("advisor"))
    }

    pub(crate) fn rules(&self) -> Arc<Rules> {
        self.rules_file.rules()
    }

    pub(crate) fn applied_plan(&self) -> Option<Arc<Plan>> {
        self.advisor.as_ref()?.applied_plan()
    }

    fn maintain_cache(&self) {
        let has_new_rules = self.rules_file.reload();
        self.cache.update_path_purge_filter(self.rules());
        self.cache.run_maintenance(&self.rules());
        self.admission_tracker.run_maintenance(Instant::now());
        if let Some(metadata) = &self.metadata {
            metadata.run_maintenance(self.cache.memory(), has_new_rules);
        }
    }
}

/// The remote read cost is unknown if any of its counters is missing.
fn to_cluster_profile(statistics: &ClusterStatistics) -> ClusterProfile {
    let counters: Option<Vec<u64>> =
        RemoteReadCost::COUNTER_NAMES.iter().map(|name| statistics.counters.get(*name).copied()).collect();
    ClusterProfile {
        capacity_bytes: statistics.capacity_bytes,
        remote_cost: counters.and_then(|counters| RemoteReadCost::from_counters(counters.try_into().ok()?)),
    }
}
