//! One split on the worker that runs it.

use std::sync::Arc;

use nearside_cache::{
    Admission, Cache, FileContext, FileReader, FileVersion, QuotaScope, WorkerSplitContext,
};
use nearside_common::Epoch;
use nearside_placement::SplitAssignment;
use nearside_policy::Decision;

use crate::protocol::open_split_request::engine_quota::Scope;
use crate::protocol::{AccessMode, OpenSplitRequest};
use crate::split_metadata::SplitCacheMetadata;
use crate::{Catalog, EngineError};

/// An open split. Its admission governs every cache layer of all files that it opens.
pub struct WorkerSplit {
    cache: Arc<Cache>,
    query_id: String,
    schema: String,
    table: String,
    partition: String,
    reads_as_user: bool,
    epoch: Epoch,
    admission: Admission,
    projection_hash: u64,
}

impl WorkerSplit {
    /// Checks and counts the split's assignment, applies the invalidations and quotas that it carries,
    /// and decides its admission. A split without an assignment is admitted.
    pub fn open(catalog: &Catalog, request: OpenSplitRequest) -> Result<Self, EngineError> {
        let access_mode = request.access_mode();
        let mut split = Self {
            cache: Arc::clone(&catalog.cache),
            query_id: request.query_id,
            schema: request.schema,
            table: request.table,
            partition: request.partition,
            reads_as_user: access_mode == AccessMode::User,
            epoch: Epoch(0),
            admission: Admission::default(),
            projection_hash: 0,
        };
        if let Some(assignment) = request.assignment {
            let checker = catalog.get_placement()?.get_checker(catalog.rules());
            let is_assigned_here = checker.check_assignment(SplitAssignment(assignment.ticket));
            let metadata = SplitCacheMetadata::decode(&assignment.stamp);
            split.apply_metadata(
                &metadata,
                is_assigned_here && !request.is_admission_disabled,
                checker.weight(),
            );
        }
        if let Some(quota) = request.engine_quota {
            let scope = match quota.scope() {
                Scope::Global => QuotaScope::Catalog,
                Scope::Schema => QuotaScope::Schema,
                Scope::Table => QuotaScope::Table,
            };
            split.cache.set_shared_quota(scope, &split.schema, &split.table, quota.max_bytes);
        }
        if access_mode == AccessMode::SecretKey {
            split.admission.decision = Decision::SecretKey;
        }
        Ok(split)
    }

    /// Opens a file without I/O. `content_id` is empty unless the file is immutable.
    pub fn open_file(&self, uri: String, version: FileVersion, content_id: String) -> FileReader {
        let context = FileContext {
            uri,
            version,
            content_id,
            schema: self.schema.clone(),
            table: self.table.clone(),
            partition: self.partition.clone(),
            epoch: self.epoch,
            admission: self.admission,
            query_id: self.query_id.clone(),
            reads_as_user: self.reads_as_user,
        };
        FileReader::open(Arc::clone(&self.cache), context)
    }

    /// Reports that the split was read to its end. The fraction of `split_bytes` that was read from
    /// `data_file` refines the size estimate of later scans of the same columns.
    pub fn record_completion(&self, data_file: &FileReader, split_bytes: u64) {
        if self.admission.measures_read_ratio {
            self.cache.record_completed_split(self.projection_hash, data_file, split_bytes);
        }
    }

    fn apply_metadata(&mut self, metadata: &SplitCacheMetadata, is_assigned_here: bool, weight: f64) {
        let context = WorkerSplitContext {
            schema: &self.schema,
            table: &self.table,
            partition: &self.partition,
            is_assigned_here,
            weight,
        };
        self.admission = self.cache.decide_admission(&metadata.policy, &context);
        self.cache.apply_invalidations(&metadata.epochs.recent_invalidations);
        self.epoch = metadata.epochs.epoch;
        self.projection_hash = metadata.policy.projection_hash;
    }
}
