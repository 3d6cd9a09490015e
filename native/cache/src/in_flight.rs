//! Tracks the ranges that are being fetched, so that concurrent misses share one remote read.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use dashmap::DashMap;
use nearside_common::ObjectId;
use parking_lot::{Condvar, Mutex};
use smallvec::SmallVec;

/// After waiting this long for another reader's fetch, a reader fetches the range itself, so that a hung
/// read in one query does not block other queries.
const FETCH_WAIT_TIMEOUT: Duration = Duration::from_secs(5);

/// The fetches of one object. Their ranges never overlap.
type ObjectFetches = SmallVec<Arc<InFlightFetch>, 2>;

#[derive(Clone, Default)]
pub(crate) struct InFlightFetches(Arc<DashMap<ObjectId, ObjectFetches, foldhash::fast::RandomState>>);

pub(crate) struct InFlightFetch {
    range: Range<u64>,
    is_complete: Mutex<bool>,
    completed: Condvar,
}

/// The exclusive right to fetch a range. Dropping it wakes the waiting readers, which then retry the store.
pub(crate) struct FetchGuard {
    fetches: InFlightFetches,
    object_id: ObjectId,
    fetch: Arc<InFlightFetch>,
}

impl InFlightFetches {
    /// Registers a fetch of `range`, truncated at the start of the next in-flight fetch. If a fetch already
    /// covers `range.start`, returns that fetch as the error.
    pub(crate) fn try_begin_fetch(
        &self,
        object_id: ObjectId,
        mut range: Range<u64>,
    ) -> Result<FetchGuard, Arc<InFlightFetch>> {
        let mut object_fetches = self.0.entry(object_id).or_default();
        for other in object_fetches.iter() {
            if other.range.contains(&range.start) {
                return Err(Arc::clone(other));
            }
            if range.contains(&other.range.start) {
                range.end = other.range.start;
            }
        }
        let fetch =
            Arc::new(InFlightFetch { range, is_complete: Mutex::new(false), completed: Condvar::new() });
        object_fetches.push(Arc::clone(&fetch));
        Ok(FetchGuard { fetches: self.clone(), object_id, fetch })
    }
}

impl InFlightFetch {
    /// Blocks until the fetch's guard is dropped, or for at most [`FETCH_WAIT_TIMEOUT`].
    pub(crate) fn wait_until_complete(&self) {
        let mut is_complete = self.is_complete.lock();
        self.completed.wait_while_for(&mut is_complete, |is_complete| !*is_complete, FETCH_WAIT_TIMEOUT);
    }
}

impl FetchGuard {
    pub(crate) fn range(&self) -> Range<u64> {
        self.fetch.range.clone()
    }
}

impl Drop for FetchGuard {
    fn drop(&mut self) {
        self.fetches.0.remove_if_mut(&self.object_id, |_, object_fetches| {
            object_fetches.retain(|fetch| !Arc::ptr_eq(fetch, &self.fetch));
            object_fetches.is_empty()
        });
        *self.fetch.is_complete.lock() = true;
        self.fetch.completed.notify_all();
    }
}
