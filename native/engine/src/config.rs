//! Converts a catalog's configuration message to the settings of its components.

use std::path::Path;
use std::time::Duration;

use nearside_advisor::{AdvisorSettings, HeatThreshold, get_history_directory};
use nearside_cache::Settings;

use crate::EngineError;
use crate::protocol::CatalogConfig;

impl CatalogConfig {
    /// Returns false for a Hadoop client, which has no tables, no coordinator and no splits.
    pub(crate) fn is_query_engine(&self) -> bool {
        self.process_count.is_none()
    }

    pub(crate) fn to_cache_settings(&self) -> Settings {
        Settings {
            catalog: self.catalog_name.clone(),
            namespace: self.namespace.clone(),
            endpoints: self.endpoints.clone(),
            directories: self.directories.iter().map(Into::into).collect(),
            max_sizes: self.directory_bytes.clone(),
            max_disk_usage_percentages: self.directory_percentages.clone(),
            ttl: Duration::from_millis(self.ttl_millis),
            memory_size: self.memory_bytes,
            off_heap_bytes: self.non_heap_memory_bytes,
            state_directory: self.state_directory.as_ref().map(Into::into),
            process_count: self.process_count,
        }
    }

    /// Returns `None` unless this node is a coordinator, which is the only node of an engine that has a
    /// state directory.
    pub(crate) fn to_advisor_settings(&self) -> Result<Option<AdvisorSettings>, EngineError> {
        let Some(state_directory) = self.state_directory.as_ref().filter(|_| self.is_query_engine()) else {
            return Ok(None);
        };
        let advisor = self.advisor.clone().unwrap_or_default();
        let scorer = (advisor.scorer.as_deref().map(str::parse).transpose())
            .map_err(|cause| EngineError::invalid_argument("nearside.advisor-scorer", cause))?;
        if advisor.capacity_bytes == Some(0) {
            return Err(EngineError::invalid_argument("nearside.advisor-capacity", "it must be above zero"));
        }
        let heat_threshold = (advisor.heat_threshold.map(HeatThreshold::try_from).transpose())
            .map_err(|cause| EngineError::invalid_argument("nearside.advisor-heat-threshold", cause))?;
        Ok(Some(AdvisorSettings {
            history_directory: get_history_directory(Path::new(state_directory), &self.catalog_name),
            applies_plans: advisor.is_auto_policy,
            scorer: scorer.unwrap_or_default(),
            heat_threshold: heat_threshold.unwrap_or_default(),
            capacity_bytes: advisor.capacity_bytes,
            ttl: Duration::from_millis(self.ttl_millis),
        }))
    }
}
