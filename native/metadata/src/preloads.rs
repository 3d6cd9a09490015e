//! The queue of new partitions that are waiting to be preloaded.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const MAX_QUEUE_LENGTH: usize = 1000;

/// A preload waits this long, because a file is not admitted until it is two seconds old.
const PRELOAD_DELAY: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPartition {
    pub schema: String,
    pub table: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preload {
    pub partition: NewPartition,
    /// The columns to load. An empty list means all columns.
    pub columns: Vec<String>,
}

/// Holds each preload with the time at which it was added, oldest first.
#[derive(Default)]
pub struct PreloadQueue(Mutex<VecDeque<(Instant, Preload)>>);

impl PreloadQueue {
    /// Adds `preload`, and returns whether the queue was full. A full queue discards its oldest preload,
    /// because the latest partitions of a backfill are the most likely to be read.
    pub fn push(&self, preload: Preload, now: Instant) -> bool {
        let mut queue = self.0.lock();
        queue.push_back((now, preload));
        queue.len() > MAX_QUEUE_LENGTH && queue.pop_front().is_some()
    }

    /// Removes and returns the oldest preload, if it was added at least three seconds before `now`.
    pub fn pop_ready(&self, now: Instant) -> Option<Preload> {
        self.0
            .lock()
            .pop_front_if(|(added_at, _)| now - *added_at >= PRELOAD_DELAY)
            .map(|(_, preload)| preload)
    }
}
