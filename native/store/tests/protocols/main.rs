//! Explores interleavings of the store's locks and threads, and of the memory budget's reservations and
//! evictions, with shuttle's schedulers.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use nearside_common::{Epoch, Fault, MemoryBudget, Timestamp};
use nearside_store::{
    Device, Disk, DiskWriter, EntryKind, EntryMetadata, Geometry, Object, Retention, Store, StoreContext,
};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::Mutex;
use shuttle::{Config, Runner, thread};

const KB: u64 = 1 << 10;
const NO_EXPIRY: Timestamp = Timestamp(0);

/// An in-memory device. Each call is a scheduling point.
#[derive(Clone)]
struct SharedDevice {
    bytes: Arc<Mutex<Vec<u8>>>,
    is_released: Arc<AtomicBool>,
}

impl SharedDevice {
    fn with_bytes<T>(&self, position: u64, length: usize, action: impl FnOnce(&mut [u8]) -> T) -> T {
        action(&mut self.bytes.lock().unwrap()[position as usize..][..length])
    }

    fn is_released(&self) -> bool {
        self.is_released.load(SeqCst)
    }
}

impl Device for SharedDevice {
    fn try_read_nonblocking<'a>(&self, buffer: &'a mut [MaybeUninit<u8>], position: u64) -> Option<&'a [u8]> {
        // Yielding lets the writer reuse every segment during one read.
        thread::yield_now();
        Some(self.with_bytes(position, buffer.len(), |bytes| buffer.write_copy_of_slice(bytes)))
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        self.with_bytes(position, buffer.len(), |bytes| buffer.copy_from_slice(bytes));
        Ok(buffer.len())
    }

    fn write_at(&self, source: &[u8], position: u64) -> io::Result<()> {
        assert!(!self.is_released(), "the device was written after its release");
        self.with_bytes(position, source.len(), |bytes| bytes.copy_from_slice(source));
        Ok(())
    }

    fn discard(&self, range: Range<u64>) -> io::Result<()> {
        self.write_at(&vec![0; (range.end - range.start) as usize], range.start)
    }

    fn flush(&self, _: Range<u64>) -> io::Result<()> {
        Ok(())
    }

    fn release(&self) {
        self.is_released.store(true, SeqCst);
    }
}

/// Returns a store with one disk of three segments.
fn create_disk_store(context: &Arc<StoreContext>) -> (Arc<Store>, DiskWriter, SharedDevice) {
    let geometry = Geometry::for_capacity(900 * KB);
    let bytes = Arc::new(Mutex::new(vec![0; geometry.file_bytes() as usize]));
    let device = SharedDevice { bytes, is_released: Arc::default() };
    let (disk, writer) =
        Disk::new(String::new(), Box::new(device.clone()), geometry, Arc::clone(context), Arc::default())
            .unwrap();
    (Arc::new(Store::new(Arc::clone(context), vec![Arc::new(disk)])), writer, device)
}

fn create_object(object_index: u8) -> Object {
    let [namespace, schema, table, partition] = [""; 4].map(Box::from);
    let metadata =
        EntryMetadata { kind: EntryKind::FileRange, namespace, schema, table, partition, epoch: Epoch(0) };
    Object { id: u128::from(object_index).into(), metadata: Arc::new(metadata) }
}

/// Publishes an object in which every byte equals `object_index`.
fn publish_object(store: &Store, object_index: u8, length: u64) {
    let fill = |bytes: &mut Vec<u8>| bytes.resize(length as usize, object_index);
    store
        .stage_entry(&create_object(object_index), 0..length, Timestamp::now(), fill)
        .into_iter()
        .for_each(|entry| store.publish_entry(entry));
}

fn assert_exact_or_missing(store: &Store, object_index: u8, length: u64) {
    let mut bytes = Vec::new();
    store.read_range(&create_object(object_index), 0..length, NO_EXPIRY, &mut bytes);
    assert!(bytes == vec![object_index; bytes.len()], "object {object_index} has incorrect bytes");
}

fn explore_schedules(scenario: fn()) {
    let schedule_count = if std::env::var_os("NEARSIDE_STRESS").is_some() { 25_000 } else { 500 };
    let create_config = || {
        let mut config = Config::new();
        config.stack_size = 1 << 20;
        config
    };
    Runner::new(RandomScheduler::new_from_seed(1, schedule_count), create_config()).run(scenario);
    Runner::new(PctScheduler::new_from_seed(1, 3, schedule_count), create_config()).run(scenario);
}

fn spawn_with_store(
    store: &Arc<Store>,
    work: impl FnOnce(&Store) + Send + 'static,
) -> thread::JoinHandle<()> {
    let store = Arc::clone(store);
    thread::spawn(move || work(&store))
}

#[test]
fn pinned_entry_stays_intact_and_reserved_during_concurrent_evictions() {
    const MEMORY_LIMIT_BYTES: u64 = 120 * KB;
    explore_schedules(|| {
        let context = Arc::new(StoreContext::new(MEMORY_LIMIT_BYTES));
        let store = Arc::new(Store::new(Arc::clone(&context), Vec::new()));
        let idle_bytes = context.budget().used_bytes();
        publish_object(&store, 1, 32 * KB);
        let pinning_thread = spawn_with_store(&store, move |store| {
            let Some(pinned_entry) = store.load_entry(&create_object(1), 0..32 * KB, NO_EXPIRY) else {
                return;
            };
            assert!(store.budget().reserve(MEMORY_LIMIT_BYTES - idle_bytes - 16 * KB).is_none());
            assert!(pinned_entry.bytes() == [1; 32 << 10]);
        });
        let fill_threads = [2, 5].map(|first_index| {
            spawn_with_store(&store, move |store| {
                for object_index in first_index..first_index + 3 {
                    publish_object(store, object_index, 32 * KB);
                    assert_exact_or_missing(store, object_index, 32 * KB);
                    assert!(store.budget().used_bytes() <= MEMORY_LIMIT_BYTES);
                }
            })
        });
        fill_threads.into_iter().chain([pinning_thread]).for_each(|thread| thread.join().unwrap());
        context.budget().set_limit(0);
        context.tick(&Retention::default(), Timestamp(1));
        assert_eq!(context.budget().used_bytes(), idle_bytes);
    });
}

#[test]
fn read_of_a_segment_that_is_being_reused_is_exact_or_a_miss_and_never_corruption() {
    const OBJECT_BYTES: u64 = 200 * KB;
    explore_schedules(|| {
        let context = Arc::new(StoreContext::new(1300 * KB));
        let (store, mut writer, _) = create_disk_store(&context);
        writer.recover();
        publish_object(&store, 1, OBJECT_BYTES);
        writer.write_next_batch(Duration::ZERO);
        context.budget().set_limit(0);
        context.tick(&Retention::default(), Timestamp(1));
        context.budget().set_limit(1300 * KB);
        let reader =
            spawn_with_store(&store, |store| (0..2).for_each(|_| assert_exact_or_missing(store, 1, 8 * KB)));
        for object_index in 2..8 {
            publish_object(&store, object_index, OBJECT_BYTES);
            writer.write_next_batch(Duration::ZERO);
        }
        reader.join().unwrap();
        assert_eq!(context.faults().node_count(Fault::Corruption), 0);
    });
}

#[test]
fn close_waits_for_the_writer_and_leaks_no_memory_with_concurrent_fills_and_reads() {
    explore_schedules(|| {
        let context = Arc::new(StoreContext::new(MemoryBudget::MIN_BYTES));
        let idle_bytes = context.budget().used_bytes();
        let (store, writer, device) = create_disk_store(&context);
        store.disks()[0].start(writer).unwrap();
        publish_object(&store, 1, 8 * KB);
        let client_threads = [2, 3].map(|object_index| {
            spawn_with_store(&store, move |store| {
                publish_object(store, object_index, 8 * KB);
                assert_exact_or_missing(store, 1, 8 * KB);
            })
        });
        let second_close = spawn_with_store(&store, |store| store.disks()[0].close());
        store.disks()[0].close();
        assert!(device.is_released());
        client_threads.into_iter().chain([second_close]).for_each(|thread| thread.join().unwrap());

        assert!(
            store.disks()[0].used_bytes() > 8 * KB,
            "a fill that was queued before `close` was not written"
        );
        assert_eq!(context.faults().node_count(Fault::Panic), 0);
        context.budget().set_limit(0);
        context.tick(&Retention::default(), Timestamp(1));
        assert_eq!(context.budget().used_bytes(), idle_bytes);
    });
}
