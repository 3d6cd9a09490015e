//! A store whose objects have deterministic contents, which every read verifies.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::{Duration, Instant};

use nearside_common::{Epoch, Fault, Timestamp};
use nearside_store::{
    Device, Directory, Disk, DiskWriter, EntryKind, EntryMetadata, Geometry, Object, Retention, ServedBytes,
    Store, StoreContext,
};

pub(crate) const MB: u64 = 1 << 20;
/// An expiry cutoff that precedes every fill.
pub(crate) const NO_EXPIRY: Timestamp = Timestamp(0);

const WAIT_TIMEOUT: Duration = Duration::from_mins(2);

/// Returns an object of the table `hive.sales.orders`. Each partition has 100 consecutive objects.
pub(crate) fn create_object(object_index: u64) -> Object {
    let metadata = EntryMetadata {
        kind: EntryKind::FileRange,
        namespace: "hive".into(),
        schema: "sales".into(),
        table: "orders".into(),
        partition: format!("day={}", object_index / 100).into(),
        epoch: Epoch(0),
    };
    Object { id: u128::from(object_index).into(), metadata: Arc::new(metadata) }
}

/// Returns `range` of an object. Each object is a different slice of one random buffer, and has at most
/// 4 MB.
pub(crate) fn get_expected_bytes(object_index: u64, range: Range<u64>) -> &'static [u8] {
    static RANDOM_BYTES: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut bytes = vec![0; 5 << 20];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes
    });
    &RANDOM_BYTES[(object_index * 7 % MB) as usize..][range.start as usize..range.end as usize]
}

/// Returns whether the tests run under `./run stress`.
pub(crate) fn is_stress_run() -> bool {
    std::env::var_os("NEARSIDE_STRESS").is_some()
}

pub(crate) fn select_iteration_count(default_count: u64, stress_count: u64) -> u64 {
    if is_stress_run() { stress_count } else { default_count }
}

/// Returns the full name of the running test, which the test harness uses as the thread name.
pub(crate) fn get_test_name() -> String {
    thread::current().name().expect("the test thread has no name").into()
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let started_at = Instant::now();
    while !condition() {
        assert!(started_at.elapsed() < WAIT_TIMEOUT, "the condition was still false after {WAIT_TIMEOUT:?}");
        thread::sleep(Duration::from_micros(200));
    }
}

type DeviceList = Vec<(Box<dyn Device>, Geometry)>;

pub(crate) struct Fixture {
    pub(crate) store: Store,
    pub(crate) retention: Arc<Retention>,
}

impl Fixture {
    pub(crate) fn in_memory(memory_limit: u64) -> Self {
        Self::on_devices(Vec::new(), Arc::new(StoreContext::new(memory_limit)))
    }

    pub(crate) fn on_disk(path: &Path, memory_limit: u64, capacity_bytes: u64) -> Self {
        let context = Arc::new(StoreContext::new(memory_limit));
        Self::on_devices(open_directory(path, capacity_bytes, &context), context)
    }

    /// Like [`Self::on_disk`], but returns the writer after recovery instead of running it on a thread.
    pub(crate) fn on_disk_without_thread(
        path: &Path,
        memory_limit: u64,
        capacity_bytes: u64,
    ) -> (Self, DiskWriter) {
        let context = Arc::new(StoreContext::new(memory_limit));
        let (fixture, mut writers) =
            Self::without_threads(open_directory(path, capacity_bytes, &context), context);
        let mut writer = writers.remove(0);
        writer.recover();
        (fixture, writer)
    }

    /// Starts a writer thread for each device, and waits for its recovery.
    pub(crate) fn on_devices(devices: DeviceList, context: Arc<StoreContext>) -> Self {
        let (fixture, writers) = Self::without_threads(devices, context);
        for (disk, writer) in fixture.store.disks().iter().zip(writers) {
            disk.start(writer).unwrap();
            wait_until(|| !disk.is_recovering());
        }
        fixture
    }

    /// Returns the writer of each device, which the caller must drive.
    pub(crate) fn without_threads(
        devices: DeviceList,
        context: Arc<StoreContext>,
    ) -> (Self, Vec<DiskWriter>) {
        let retention = Arc::default();
        let create_disk = |(device, geometry)| {
            let (disk, writer) =
                Disk::new("test".into(), device, geometry, Arc::clone(&context), Arc::clone(&retention))
                    .unwrap();
            (Arc::new(disk), writer)
        };
        let (disks, writers) = devices.into_iter().map(create_disk).unzip();
        (Self { store: Store::new(context, disks), retention }, writers)
    }

    pub(crate) fn publish_range(&self, object_index: u64, range: Range<u64>) {
        self.publish_object_range(&create_object(object_index), range, Timestamp::now());
    }

    /// Publishes the subranges of `range` that are not cached.
    pub(crate) fn publish_object_range(&self, object: &Object, range: Range<u64>, filled_at: Timestamp) {
        let object_index = u128::from(object.id) as u64;
        for gap in self.store.find_gaps(object.id, range, NO_EXPIRY) {
            let contents = get_expected_bytes(object_index, gap.clone());
            if let Some(entry) =
                self.store.stage_entry(object, gap, filled_at, |bytes| bytes.extend(contents))
            {
                self.store.publish_entry(entry);
            }
        }
    }

    pub(crate) fn wait_for_writes(&self) {
        wait_until(|| self.store.disks().iter().all(|disk| disk.queued_bytes() == 0));
    }

    /// Publishes the first `length` bytes of each object at a rate that drops no fill, and waits until
    /// they are written.
    pub(crate) fn fill_objects(&self, object_indexes: Range<u64>, length: u64) {
        for object_index in object_indexes {
            self.publish_range(object_index, 0..length);
            wait_until(|| self.store.disks().iter().all(|disk| disk.queued_bytes() < MB));
        }
        self.wait_for_writes();
    }

    /// Reads `range` of an object, and verifies the bytes that are served.
    pub(crate) fn read_range(&self, object_index: u64, range: Range<u64>) -> ServedBytes {
        let mut bytes = Vec::new();
        let served =
            self.store.read_range(&create_object(object_index), range.clone(), NO_EXPIRY, &mut bytes);
        let expected_bytes =
            get_expected_bytes(object_index, range.start..range.start + served.total_bytes());
        assert!(bytes == expected_bytes, "object {object_index} has incorrect bytes in {range:?}");
        served
    }

    /// Returns the number of objects whose first `length` bytes are all served.
    pub(crate) fn count_hits(&self, object_indexes: Range<u64>, length: u64) -> usize {
        object_indexes.filter(|index| self.read_range(*index, 0..length).total_bytes() == length).count()
    }

    pub(crate) fn count_faults(&self, fault: Fault) -> u64 {
        self.store.faults().node_count(fault)
    }
}

impl Drop for Fixture {
    fn drop(&mut self) {
        self.store.disks().iter().for_each(|disk| disk.close());
    }
}

fn open_directory(path: &Path, capacity_bytes: u64, context: &StoreContext) -> DeviceList {
    let directory = Directory::open(path, capacity_bytes, context.faults()).unwrap();
    let geometry = directory.geometry();
    vec![(Box::new(directory), geometry)]
}
