//! A catalog with a rules file and a state directory, and a remote file to read through it.

use std::fs;
use std::ops::Range;
use std::sync::Arc;

use nearside_cache::{FileReader, FileVersion, ReadBuffer, Source};
use nearside_store::ReadSink;
use tempfile::TempDir;

use crate::protocol::assign_splits_request::{Partition, Split};
use crate::protocol::assign_splits_response::Assignment;
use crate::protocol::maintenance_request::Task;
use crate::protocol::{
    AssignSplitsRequest, BeginScanRequest, CatalogConfig, Empty, MaintenanceRequest, Node, OpenSplitRequest,
    UpdateWorkersRequest, open_split_request,
};
use crate::{AllocatorHooks, Catalog, CatalogFactory, CoordinatorScan, WorkerSplit};

pub(super) const SCHEMA: &str = "sales";
pub(super) const TABLE: &str = "orders";
pub(super) const PARTITION: &str = "dt=2027-01-03";
pub(super) const LOCAL_NODE_ID: &str = "a";
pub(super) const MEMORY_BYTES: u64 = 64 << 20;
pub(super) const FILE_BYTES: u64 = 1000;
pub(super) const FILE_VERSION: FileVersion = FileVersion { length: FILE_BYTES, modified_millis: 1 };

/// A coordinator that is also the worker [`LOCAL_NODE_ID`].
pub(super) struct Fixture {
    pub(super) catalog: Arc<Catalog>,
    directory: TempDir,
}

impl Fixture {
    pub(super) fn new(rules: &str) -> Self {
        Self::with_config(rules, |_, _| {})
    }

    /// `configure` receives the default configuration and a temporary directory.
    pub(super) fn with_config(rules: &str, configure: impl FnOnce(&mut CatalogConfig, &TempDir)) -> Self {
        let directory = TempDir::new().unwrap();
        let mut config = create_config(&directory, rules);
        configure(&mut config, &directory);
        Self { catalog: create_factory().open_catalog(&config).unwrap(), directory }
    }

    /// Replaces the rules file, and runs the task that reloads it.
    pub(super) fn replace_rules(&self, rules: &str) {
        fs::write(self.directory.path().join("rules.json"), rules).unwrap();
        self.catalog
            .run_maintenance(MaintenanceRequest { task: Some(Task::MaintainCache(Empty {})) })
            .unwrap();
    }

    pub(super) fn set_workers(&self, node_ids: &[&str]) {
        let workers = node_ids.iter().map(|id| create_node(id)).collect();
        self.catalog.update_workers(&UpdateWorkersRequest { workers, ..Default::default() }).unwrap();
    }

    /// Runs a whole scan that has one batch.
    pub(super) fn run_scan(&self, scan: &BeginScanRequest, batch: &AssignSplitsRequest) -> Vec<Assignment> {
        let scan = CoordinatorScan::begin(Arc::clone(&self.catalog), scan);
        let response = scan.assign_splits(batch).unwrap();
        scan.finish();
        response.assignments
    }

    /// Runs a scan that has one split, and returns that split's assignment.
    pub(super) fn assign_one_split(&self, scan: &BeginScanRequest) -> Assignment {
        self.run_scan(scan, &create_batch(1)).remove(0)
    }

    /// Opens a split and its file.
    pub(super) fn open_file(&self, request: OpenSplitRequest) -> FileReader {
        let split = WorkerSplit::open(&self.catalog, request).unwrap();
        split.open_file("test://lake/0".into(), FILE_VERSION, String::new())
    }

    pub(super) fn get_metric(&self, name: &str) -> u64 {
        self.catalog.get_statistics().counters.iter().find(|counter| counter.name == name).expect(name).value
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        self.catalog.close();
    }
}

pub(super) fn create_factory() -> CatalogFactory {
    CatalogFactory::new(AllocatorHooks { trim: |_| {}, get_resident_bytes: || 12_345 })
}

pub(super) fn create_config(directory: &TempDir, rules: &str) -> CatalogConfig {
    let rules_file = directory.path().join("rules.json");
    fs::write(&rules_file, rules).unwrap();
    CatalogConfig {
        catalog_name: "lake".into(),
        ttl_millis: 86_400_000,
        memory_bytes: Some(MEMORY_BYTES),
        state_directory: Some(directory.path().join("state").display().to_string()),
        rules_file: Some(rules_file.display().to_string()),
        local_node: Some(create_node(LOCAL_NODE_ID)),
        is_preload_enabled: true,
        ..CatalogConfig::default()
    }
}

pub(super) fn create_node(id: &str) -> Node {
    Node { id: id.into(), host: format!("host-{id}") }
}

pub(super) fn create_scan_request() -> BeginScanRequest {
    BeginScanRequest {
        schema: SCHEMA.into(),
        table: TABLE.into(),
        user: Some("ada".into()),
        ..Default::default()
    }
}

/// Each split is a whole file of [`PARTITION`].
pub(super) fn create_batch(split_count: usize) -> AssignSplitsRequest {
    let create_split = |index| Split {
        uri: format!("test://lake/{index}"),
        length: FILE_BYTES,
        is_columnar: true,
        is_movable: true,
        ..Split::default()
    };
    AssignSplitsRequest {
        partitions: vec![Partition { name: PARTITION.into(), cache_tag: None }],
        splits: (0..split_count).map(create_split).collect(),
        total_partition_count: 1,
    }
}

/// Returns the request with which a worker opens the split of `assignment`.
pub(super) fn create_split_request(assignment: &Assignment) -> OpenSplitRequest {
    OpenSplitRequest {
        query_id: "query".into(),
        schema: SCHEMA.into(),
        table: TABLE.into(),
        partition: PARTITION.into(),
        assignment: Some(open_split_request::Assignment {
            stamp: assignment.stamp.clone(),
            ticket: assignment.placement.map_or(0, |placement| placement.ticket),
        }),
        ..OpenSplitRequest::default()
    }
}

/// Reads the first `length` bytes, publishes them, and returns the number of bytes fetched from storage.
pub(super) fn read_and_publish(file: &FileReader, length: u64) -> u64 {
    let mut remote = RemoteFile::default();
    assert_eq!(file.read(0..length, &mut remote), Ok(length));
    if file.request_validation() {
        file.run_requested_validation(&mut remote);
    }
    remote.fetched_bytes
}

/// A file of zeros that has [`FILE_VERSION`].
#[derive(Default)]
pub(super) struct RemoteFile {
    fetched_bytes: u64,
}

impl Source for RemoteFile {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        Ok(Some(FILE_VERSION))
    }

    fn check_access(&mut self) -> bool {
        true
    }
}

impl ReadSink for RemoteFile {
    fn write_parts<'a>(&mut self, _: u64, _: impl ExactSizeIterator<Item = &'a [u8]>) {}
}

impl ReadBuffer for RemoteFile {
    type Error = ();

    fn fetch_range(&mut self, range: Range<u64>) -> Result<u64, ()> {
        self.fetched_bytes += range.end - range.start;
        Ok(range.end - range.start)
    }

    fn copy_range(&mut self, range: Range<u64>, output: &mut Vec<u8>) {
        output.resize(output.len() + (range.end - range.start) as usize, 0);
    }
}
