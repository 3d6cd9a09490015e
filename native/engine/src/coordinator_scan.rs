//! The scan of one table in one query, on the coordinator.

use std::sync::Arc;
use std::time::SystemTime;

use nearside_advisor::ScanRecord;
use nearside_cache::{FileVersion, SplitCachePolicy};
use nearside_common::{TableKey, UnixMillis, hash_fields, parse_partition_name};
use nearside_placement::{ScanLoads, SectionKey};
use nearside_policy::{CacheMode, Decision, ScanSize, TablePolicy, TableTags};
use parking_lot::Mutex;

use crate::protocol::assign_splits_request::{Partition, Split};
use crate::protocol::assign_splits_response::Assignment;
use crate::protocol::{self, AccessMode, AssignSplitsRequest, AssignSplitsResponse, BeginScanRequest};
use crate::split_metadata::SplitCacheMetadata;
use crate::{Catalog, EngineError};

/// Decides how each split of a scan is cached and where it runs, one batch at a time.
pub struct CoordinatorScan {
    catalog: Arc<Catalog>,
    table: TableKey,
    table_policy: TablePolicy,
    is_cacheable: bool,
    /// A scan of more bytes than this is much larger than the table's recent scans.
    unusual_scan_bytes: Option<u64>,
    projection_hash: u64,
    column_fraction: f32,
    progress: Mutex<ScanProgress>,
}

/// The state that accumulates over the batches of a scan.
struct ScanProgress {
    size: ScanSize,
    worker_loads: ScanLoads,
    /// `None` if the scan is not recorded in the access history.
    history_record: Option<ScanRecord>,
}

impl CoordinatorScan {
    /// Starts a scan. The caller must call [`Self::finish`].
    pub fn begin(catalog: Arc<Catalog>, request: &BeginScanRequest) -> Self {
        let table = TableKey::new(&request.schema, &request.table);
        let table_policy = create_table_policy(&catalog, table, request);
        // A scan with a secret key can never be cached, so recording it would mislead the advisor.
        let has_secret_key = request.access_mode() == AccessMode::SecretKey;
        let is_recorded = catalog.advisor.is_some()
            && !has_secret_key
            && table_policy.bypass_reason() != Some(Decision::Excluded);
        let history_record = request.user.as_ref().filter(|_| is_recorded).map(|user| {
            let columns = request.columns.iter().map(|column| column.as_str().into()).collect();
            ScanRecord::new(&request.schema, &request.table, user, columns, request.table_column_count)
        });
        let size = ScanSize {
            expected_bytes: request.expected_bytes,
            expected_partition_count: request.expected_partition_count,
            ..ScanSize::default()
        };
        Self {
            table,
            is_cacheable: !has_secret_key && table_policy.bypass_reason().is_none(),
            table_policy,
            unusual_scan_bytes: catalog.scan_sizes.get_unusual_scan_threshold(table),
            projection_hash: hash_fields(&[&table.0.to_le_bytes(), request.columns.join("\0").as_bytes()])
                as u64,
            column_fraction: match request.table_column_count {
                0 => 1.0,
                column_count => (request.columns.len() as f32 / column_count as f32).min(1.0),
            },
            progress: Mutex::new(ScanProgress { size, worker_loads: ScanLoads::default(), history_record }),
            catalog,
        }
    }

    /// Returns false if all splits bypass the cache. Such splits are not placed.
    pub fn is_cacheable(&self) -> bool {
        self.is_cacheable
    }

    pub fn assign_splits(&self, request: &AssignSplitsRequest) -> Result<AssignSplitsResponse, EngineError> {
        let placement = self.catalog.get_placement()?;
        let ScanProgress { size, worker_loads, history_record } = &mut *self.progress.lock();

        let is_placed = |split: &Split| self.is_cacheable && split.is_movable;
        let placed_splits: Vec<_> =
            request.splits.iter().filter(|split| is_placed(split)).map(to_placement_split).collect();
        let mut placements =
            placement.place_splits(worker_loads, &placed_splits, &self.catalog.cache).into_iter();

        size.seen_bytes += request.splits.iter().map(|split| split.length).sum::<u64>();
        size.seen_partition_count = request.total_partition_count;
        let total_weight = placement.get_total_weight();
        let batch_policy = self.create_batch_policy(size.estimate_bytes(), total_weight);
        if let Some(advisor) = &self.catalog.advisor {
            // Assume that each unit of weight has the capacity of this node.
            let local_capacity_bytes = self.catalog.cache.get_capacity_bytes(false);
            advisor.set_estimated_capacity((local_capacity_bytes as f64 * total_weight) as u64);
        }

        let now = SystemTime::now();
        let mut assignments = Vec::with_capacity(request.splits.len());
        for split in &request.splits {
            let partition = (request.partitions.get(split.partition_index as usize))
                .ok_or(EngineError::InvalidField("AssignSplitsRequest.Split.partition_index"))?;
            if let Some(record) = history_record {
                record.add_splits(&self.table_policy, &partition.name, split.length, 1);
                if !split.is_columnar {
                    record.mark_whole_file_reads();
                }
            }
            let metadata = self.create_split_metadata(batch_policy, partition, now);
            assignments.push(Assignment {
                stamp: metadata.encode(),
                is_admitted: metadata.policy.decision.action().admits(),
                is_memory_only: metadata.policy.is_memory_only,
                epoch: metadata.epochs.epoch.0,
                has_min_file_age: (split.file_modified_millis).is_some_and(|modified_millis| {
                    FileVersion { length: 0, modified_millis }.has_min_age(now)
                }),
                placement: if is_placed(split) { placements.next() } else { None },
            });
        }
        Ok(AssignSplitsResponse { assignments })
    }

    /// Adds the scan to the table's recent scan sizes and to the access history.
    pub fn finish(&self) {
        let (catalog, progress) = (&self.catalog, self.progress.lock());
        catalog.scan_sizes.record_scan(self.table, progress.size.seen_bytes);
        if let (Some(advisor), Some(record)) = (&catalog.advisor, &progress.history_record) {
            advisor.record_scan(record, UnixMillis::now(), catalog.cache.memory());
        }
    }

    /// Returns the fields that all splits of a batch share. Sizes are divided by `total_weight`, because
    /// a worker knows only its own weight.
    fn create_batch_policy(&self, estimated_scan_bytes: u64, total_weight: f64) -> SplitCachePolicy {
        let divisor = if total_weight > 0.0 { total_weight } else { 1.0 };
        let divide_by_weight = |bytes: u64| (bytes as f64 / divisor) as u64;
        SplitCachePolicy {
            is_memory_only: self.table_policy.is_memory_only(),
            quota_bytes: self.table_policy.quota_bytes().map(divide_by_weight),
            scan_bytes: divide_by_weight(estimated_scan_bytes),
            is_unusual_scan: self
                .unusual_scan_bytes
                .is_some_and(|threshold| estimated_scan_bytes > threshold),
            projection_hash: self.projection_hash,
            column_fraction: self.column_fraction,
            ..SplitCachePolicy::default()
        }
    }

    fn create_split_metadata(
        &self,
        batch_policy: SplitCachePolicy,
        partition: &Partition,
        now: SystemTime,
    ) -> SplitCacheMetadata {
        let parse_values = || parse_partition_name(&partition.name).collect();
        let decided = self.table_policy.decide_partition(parse_values, partition.cache_tag.as_deref(), now);
        SplitCacheMetadata {
            policy: SplitCachePolicy {
                decision: decided.decision,
                window_end: decided.window_end,
                ..batch_policy
            },
            epochs: self.catalog.cache.get_split_epochs(self.table, &partition.name),
        }
    }
}

/// Combines the rules, the table's tags, the session's mode and the advisor's plan.
fn create_table_policy(catalog: &Catalog, table_key: TableKey, request: &BeginScanRequest) -> TablePolicy {
    let BeginScanRequest { schema, table, .. } = request;
    let tags = TableTags { cache: request.cache_tag.as_deref(), last: request.last_tag.as_deref() };
    let mut policy = TablePolicy::new(catalog.rules(), schema, table, request.cache_mode().into(), tags);
    // Warn on the table's first scan only.
    if policy.has_invalid_tag() && !catalog.scan_sizes.contains_table(table_key) {
        tracing::warn!(
            "Ignoring an invalid parameter of table {schema:?}.{table:?}: nearside.cache is {:?} and \
             nearside.last is {:?}",
            tags.cache.unwrap_or_default(),
            tags.last.unwrap_or_default()
        );
    }
    let plan = catalog.applied_plan();
    let advice = plan.as_ref().and_then(|plan| plan.find_advice(schema, table));
    policy.set_advice(advice.map(|advice| advice.for_scan(request.columns.iter().map(String::as_str))));
    policy
}

fn to_placement_split(split: &Split) -> nearside_placement::Split {
    let section = SectionKey::new(split.uri.as_bytes(), split.start, split.length);
    nearside_placement::Split { section, size_bytes: split.length }
}

impl From<protocol::CacheMode> for CacheMode {
    fn from(mode: protocol::CacheMode) -> Self {
        match mode {
            protocol::CacheMode::Auto => Self::Auto,
            protocol::CacheMode::Off => Self::Off,
            protocol::CacheMode::ReadOnly => Self::ReadOnly,
            protocol::CacheMode::Fill => Self::Fill,
            protocol::CacheMode::FillIfAdmitted => Self::FillIfAdmitted,
        }
    }
}
