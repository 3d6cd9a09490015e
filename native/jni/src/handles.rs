//! The numbers by which Java refers to native objects.
//!
//! A handle is never reused, and each call holds its own reference to the object. A double close, a use
//! after close and a close during a read are therefore all safe.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use nearside_cache::FileReader;
use nearside_engine::{Catalog, CoordinatorScan, WorkerSplit};
use nearside_scan::SplitScan;
use parking_lot::Mutex;

use crate::errors::Error;

/// Stands for no object in arguments and results.
pub(crate) const NO_HANDLE: i64 = 0;

/// The low bits of a handle hold its [`HandleKind`], and the other bits hold a sequence number.
const KIND_BITS: u32 = 3;

/// With this many shards, handles that are in concurrent use rarely share a lock.
const SHARD_COUNT: usize = 256;

/// It starts at 1, so that no handle equals [`NO_HANDLE`].
static NEXT_SEQUENCE_NUMBER: AtomicI64 = AtomicI64::new(1);

pub(crate) static CATALOGS: LazyLock<HandleTable<Catalog>> =
    LazyLock::new(|| HandleTable::new(HandleKind::Catalog));
pub(crate) static COORDINATOR_SCANS: LazyLock<HandleTable<CoordinatorScan>> =
    LazyLock::new(|| HandleTable::new(HandleKind::CoordinatorScan));
pub(crate) static SPLITS: LazyLock<HandleTable<WorkerSplit>> =
    LazyLock::new(|| HandleTable::new(HandleKind::Split));
pub(crate) static FILES: LazyLock<HandleTable<FileReader>> =
    LazyLock::new(|| HandleTable::new(HandleKind::File));
pub(crate) static SPLIT_SCANS: LazyLock<HandleTable<Mutex<SplitScan>>> =
    LazyLock::new(|| HandleTable::new(HandleKind::SplitScan));

#[derive(Clone, Copy, Debug, strum::Display, strum::FromRepr)]
#[repr(i64)]
pub(crate) enum HandleKind {
    #[strum(to_string = "cache")]
    Catalog,
    #[strum(to_string = "table scan")]
    CoordinatorScan,
    #[strum(to_string = "split")]
    Split,
    #[strum(to_string = "file")]
    File,
    #[strum(to_string = "split scan")]
    SplitScan,
}

/// Closes the object of any kind that `handle` refers to. Does nothing for an unknown handle.
pub(crate) fn release_handle(handle: i64) {
    match HandleKind::from_repr(handle & ((1 << KIND_BITS) - 1)) {
        Some(HandleKind::Catalog) => _ = CATALOGS.remove(handle).inspect(|catalog| catalog.close()),
        Some(HandleKind::CoordinatorScan) => {
            _ = COORDINATOR_SCANS.remove(handle).inspect(|scan| scan.finish());
        }
        Some(HandleKind::Split) => _ = SPLITS.remove(handle),
        Some(HandleKind::File) => _ = FILES.remove(handle),
        Some(HandleKind::SplitScan) => _ = SPLIT_SCANS.remove(handle),
        None => {}
    }
}

pub(crate) struct HandleTable<T> {
    kind: HandleKind,
    objects: DashMap<i64, Arc<T>, foldhash::fast::RandomState>,
}

impl<T> HandleTable<T> {
    fn new(kind: HandleKind) -> Self {
        Self { kind, objects: DashMap::with_hasher_and_shard_amount(Default::default(), SHARD_COUNT) }
    }

    pub(crate) fn insert(&self, object: Arc<T>) -> i64 {
        let handle = NEXT_SEQUENCE_NUMBER.fetch_add(1, Relaxed) << KIND_BITS | self.kind as i64;
        self.objects.insert(handle, object);
        handle
    }

    pub(crate) fn get(&self, handle: i64) -> Result<Arc<T>, Error> {
        self.objects.get(&handle).map(|object| Arc::clone(&object)).ok_or_else(|| Error::Closed(self.kind))
    }

    /// Returns the previous object. Calls that are in progress continue to use it.
    pub(crate) fn replace(&self, handle: i64, object: Arc<T>) -> Result<Arc<T>, Error> {
        let mut slot = self.objects.get_mut(&handle).ok_or(Error::Closed(self.kind))?;
        Ok(std::mem::replace(&mut *slot, object))
    }

    pub(crate) fn remove(&self, handle: i64) -> Option<Arc<T>> {
        self.objects.remove(&handle).map(|(_, object)| object)
    }
}
