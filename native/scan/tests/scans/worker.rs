//! A worker with a cache, on which tests run queries.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nearside_cache::{Cache, DerivedEntries, FileReader, Node, Settings};
use nearside_columnar::testing::Predicate;
use nearside_scan::{AdmissionTracker, SplitScan};

use crate::driver::{Driver, ScanResult};
use crate::query::Query;
use crate::remote::{RemoteFile, create_file_context};
use crate::table::Table;

pub(crate) const MB: u64 = 1 << 20;

const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) struct Worker {
    pub(crate) cache: Arc<Cache>,
    pub(crate) tracker: Arc<AdmissionTracker>,
    query_id: Cell<u64>,
}

impl Worker {
    pub(crate) fn new() -> Self {
        Self::with_memory(64 * MB)
    }

    pub(crate) fn with_memory(memory_bytes: u64) -> Self {
        Self::from_settings(Settings { memory_size: Some(memory_bytes), ..Settings::default() })
    }

    pub(crate) fn with_disk(directory: &Path) -> Self {
        Self::with_memory_and_disk(64 * MB, directory, 16 * MB)
    }

    pub(crate) fn with_memory_and_disk(memory_bytes: u64, directory: &Path, disk_bytes: u64) -> Self {
        let (directories, max_sizes) = (vec![directory.into()], vec![disk_bytes]);
        Self::from_settings(Settings {
            memory_size: Some(memory_bytes),
            directories,
            max_sizes,
            ..Settings::default()
        })
    }

    /// Creates a worker that has filled the columns of `query`.
    pub(crate) fn with_cached_columns(query: &Query<'_>) -> Self {
        let worker = Self::new();
        assert!(worker.trace_runs::<2>(query)[1].contains("Fill"));
        worker
    }

    fn from_settings(settings: Settings) -> Self {
        // The entries of the checked-in cache directory must not expire.
        let ttl = Duration::from_hours(24 * 365 * 50);
        let cache = Node::default().open_cache(&Settings { ttl, ..settings }).unwrap();
        let worker =
            Self { tracker: Arc::new(AdmissionTracker::new(cache.memory())), cache, query_id: Cell::new(0) };
        worker.wait_until_zero("recovering");
        worker
    }

    pub(crate) fn get_statistic(&self, name: &str) -> u64 {
        self.cache.collect_statistics().get_by_name(name).unwrap()
    }

    pub(crate) fn wait_until_zero(&self, statistic_name: &str) {
        let start_time = Instant::now();
        while self.get_statistic(statistic_name) > 0 {
            assert!(
                start_time.elapsed() < WAIT_TIMEOUT,
                "{statistic_name} did not reach zero within {WAIT_TIMEOUT:?}"
            );
            std::thread::sleep(Duration::from_micros(200));
        }
    }

    pub(crate) fn open_file(&self, table: &Table) -> Arc<FileReader> {
        Arc::new(FileReader::open(Arc::clone(&self.cache), create_file_context(table)))
    }

    pub(crate) fn open_scan(&self, file: &Arc<FileReader>, query: &Query<'_>) -> Option<SplitScan> {
        let encoded_ranges: Vec<_> = query.filters.iter().map(Predicate::encode_ranges).collect();
        SplitScan::open(
            &self.tracker,
            file,
            query.create_request(self.query_id.get().to_string(), &encoded_ranges),
        )
    }

    pub(crate) fn begin_query(&self) {
        self.query_id.update(|query_id| query_id + 1);
    }

    pub(crate) fn run_query(&self, query: &Query<'_>) -> ScanResult {
        self.begin_query();
        self.run_split(query)
    }

    /// Runs `query` `RUN_COUNT` times, and returns the [`ScanResult::format_steps`] of each run.
    pub(crate) fn trace_runs<const RUN_COUNT: usize>(&self, query: &Query<'_>) -> [String; RUN_COUNT] {
        [(); RUN_COUNT].map(|()| self.run_query(query).format_steps())
    }

    /// Runs `query`, and asserts that the cache serves every step.
    #[track_caller]
    pub(crate) fn serve_query(&self, query: &Query<'_>) -> ScanResult {
        let result = self.run_query(query);
        let steps = result.format_steps();
        assert!(steps.split(' ').all(|step| step == "Serve"), "Expected only Serve steps, found {steps}");
        result
    }

    /// Scans the split of `query` as part of the current query.
    pub(crate) fn run_split(&self, query: &Query<'_>) -> ScanResult {
        let (file, mut remote) = (self.open_file(query.table), RemoteFile::new(query.table));
        if query.fault.is_some() {
            let entries = DerivedEntries::new(Arc::clone(&file));
            entries.remove_range(entries.file_object_id(), 0..query.table.footer_range().end);
        }
        file.read(query.table.footer_range(), &mut remote).unwrap();
        let scan = self.open_scan(&file, query).expect("The scan should open");
        let result = Driver::new(query, &file, &mut remote, scan).run_scan();
        // The scan catches its own panics, so only this statistic reveals them.
        assert!(query.fault.is_some() || self.get_statistic("internal_errors") == 0);
        file.run_requested_validation(&mut remote);
        result
    }
}
