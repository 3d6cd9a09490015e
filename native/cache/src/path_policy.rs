//! The policy of Hadoop clients and Trino's cache manager, which identify files only by path.
//!
//! In the [`EntryMetadata`] of such a file, the schema is empty and the partition is the file's URI. The
//! table is the path prefix of the matching rule or, if no rule matches, the file system's URI.

use std::sync::Arc;
use std::time::SystemTime;

use nearside_common::{Epoch, Fault};
use nearside_policy::{CacheMode, Decision, Rules, TablePolicy, TableRule, TableTags};
use nearside_store::{EntryMetadata, PurgeFilter};
use parking_lot::Mutex;

use crate::invalidated_paths::{InvalidatedPathsFile, PathEpochs};
use crate::{Admission, Cache, FileContext};

pub(crate) struct PathPolicy {
    /// `None` in a process that has no directories. Its entries do not outlive the process.
    invalidated_paths: Option<InvalidatedPathsFile>,
    installed_filter: Mutex<Option<Arc<PathPurgeFilter>>>,
}

impl PathPolicy {
    pub(crate) fn new(invalidated_paths: Option<InvalidatedPathsFile>) -> Self {
        Self { invalidated_paths, installed_filter: Mutex::default() }
    }
}

/// Selects the entries that an invalidation or a new rule has made invalid.
struct PathPurgeFilter {
    rules: Arc<Rules>,
    epochs: Option<Arc<PathEpochs>>,
}

impl PathPurgeFilter {
    fn has_same_inputs(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.rules, &other.rules)
            && self.epochs.as_ref().map(Arc::as_ptr) == other.epochs.as_ref().map(Arc::as_ptr)
    }
}

impl PurgeFilter for PathPurgeFilter {
    fn must_purge(&self, metadata: &EntryMetadata) -> bool {
        let uri = &metadata.partition;
        let scope = self.rules.get_path_scope(uri);
        // The table registry excludes whole tables only, but a new rule may cover part of an entry's table.
        let is_excluded_by_new_rule =
            *metadata.table != *scope && self.rules.find_rule("", scope).is_some_and(TableRule::forbids_disk);
        is_excluded_by_new_rule
            || self.epochs.as_ref().is_some_and(|epochs| metadata.epoch < epochs.get_epoch(uri))
    }
}

/// The file of invalidated paths could not be read, and the fault has been recorded.
struct EpochsUnavailable;

impl Cache {
    /// Sets the table, partition, epoch and admission of `file` from its URI and `rules`. If the file of
    /// invalidated paths cannot be read, the file bypasses the cache.
    pub fn apply_path_policy(&self, rules: Arc<Rules>, file: FileContext) -> FileContext {
        let table = rules.get_path_scope(&file.uri).to_owned();
        let policy = TablePolicy::new(rules, "", &table, CacheMode::Auto, TableTags::default());
        self.get_or_create_table("", &table).set_quota(policy.quota_bytes());
        let (epoch, decision) = match self.load_path_epochs() {
            Ok(epochs) => (
                epochs.map_or(Epoch(0), |epochs| epochs.get_epoch(&file.uri)),
                policy.decide_partition(Vec::<(&str, &str)>::new, None, SystemTime::now()).decision,
            ),
            Err(EpochsUnavailable) => (Epoch(0), Decision::Excluded),
        };
        let is_memory_only = file.admission.is_memory_only || policy.is_memory_only();
        let admission = Admission { decision, is_memory_only, ..Admission::default() };
        FileContext { table, partition: file.uri.clone(), epoch, admission, ..file }
    }

    /// Makes the tiers purge the paths that have been invalidated, or that `rules` exclude. Call this once a
    /// second. Does nothing in a cache of tables.
    pub fn update_path_purge_filter(&self, rules: Arc<Rules>) {
        let (Some(policy), Ok(epochs)) = (&self.path_policy, self.load_path_epochs()) else { return };
        let (filter, mut installed_filter) =
            (PathPurgeFilter { rules, epochs }, policy.installed_filter.lock());
        if !installed_filter.as_ref().is_some_and(|installed| installed.has_same_inputs(&filter)) {
            let filter = Arc::<PathPurgeFilter>::clone(installed_filter.insert(Arc::new(filter)));
            self.resources.retention.set_purge_filter(self.namespace.name(), filter);
        }
    }

    fn load_path_epochs(&self) -> Result<Option<Arc<PathEpochs>>, EpochsUnavailable> {
        let Some(file) = self.path_policy.as_ref().and_then(|policy| policy.invalidated_paths.as_ref())
        else {
            return Ok(None);
        };
        file.load_epochs().map(Some).map_err(|error| {
            let message = format_args!(
                "Cannot load the invalidated paths from {:?}, so all reads bypass the cache: {error}",
                file.directory()
            );
            self.faults().record_fault(Fault::DiskError, message);
            EpochsUnavailable
        })
    }
}
