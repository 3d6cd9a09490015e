//! The bounded queue between the threads that fetch data and a disk's writer.
//!
//! A burst can fill the queue of even a fast disk, especially with a small memory limit, so a full
//! queue first applies backpressure. The time for which producers can block is a credit that accrues
//! while the writer is idle. The writer of an overloaded disk is never idle, so its credit runs out,
//! and further fills are dropped immediately without delaying queries.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::Entry;
use crate::sync::{Condvar, Mutex, MutexGuard};

const MAX_WAIT_CREDIT: Duration = Duration::from_secs(1);

/// The writer waits up to this long for [`TARGET_BATCH_BYTES`], so that small entries share a write.
const LINGER_TIME: Duration = Duration::from_millis(2);
const TARGET_BATCH_BYTES: u64 = 512 << 10;

#[derive(Default)]
pub(super) struct FillQueue {
    state: Mutex<QueueState>,
    entries_available: Condvar,
    space_available: Condvar,
}

#[derive(Default)]
struct QueueState {
    entries: VecDeque<Arc<Entry>>,
    /// The reserved memory of `entries` and of the batch that is being written.
    queued_bytes: u64,
    wait_credit: Duration,
    /// The end of the latest wait that was deducted from `wait_credit`. Overlapping waits of several
    /// producers are deducted once.
    deducted_until: Option<Instant>,
    writer_idle_since: Option<Instant>,
    is_closed: bool,
}

impl FillQueue {
    pub(super) fn queued_bytes(&self) -> u64 {
        self.state.lock().queued_bytes
    }

    /// Appends `entry`, and blocks first if the queue would exceed `max_queued_bytes`. Returns false if
    /// the wait credit runs out or the queue is closed.
    pub(super) fn push(&self, entry: Arc<Entry>, max_queued_bytes: u64) -> bool {
        let entry_bytes = entry.reservation.bytes();
        let mut state = self.state.lock();
        while !state.is_closed && state.queued_bytes + entry_bytes > max_queued_bytes {
            if state.wait_credit.is_zero() {
                return false;
            }
            let (wait_start, timeout) = (Instant::now(), state.wait_credit);
            self.space_available.wait_for(&mut state, timeout);
            let now = Instant::now();
            let deduct_from =
                state.deducted_until.replace(now).map_or(wait_start, |until| until.max(wait_start));
            state.wait_credit = state.wait_credit.saturating_sub(now - deduct_from);
        }
        if state.is_closed {
            return false;
        }
        if let Some(idle_since) = state.writer_idle_since.take() {
            state.wait_credit = MAX_WAIT_CREDIT.min(state.wait_credit + idle_since.elapsed());
        }
        let must_notify_writer =
            state.queued_bytes == 0 || state.queued_bytes + entry_bytes >= TARGET_BATCH_BYTES;
        state.queued_bytes += entry_bytes;
        state.entries.push_back(entry);
        if must_notify_writer {
            self.entries_available.notify_one();
        }
        true
    }

    /// Sets the wait credit to its maximum. It is initially zero, so producers do not block on recovery.
    pub(super) fn grant_wait_credit(&self) {
        self.state.lock().wait_credit = MAX_WAIT_CREDIT;
    }

    /// Waits up to `timeout` for entries, and passes one batch to `write_batch` without holding the
    /// lock. Returns false if the queue is closed and empty.
    pub(super) fn process_batch(&self, timeout: Duration, write_batch: impl FnOnce(&[Arc<Entry>])) -> bool {
        let mut state = self.state.lock();
        if state.entries.is_empty() && !state.is_closed && !timeout.is_zero() {
            state.writer_idle_since.get_or_insert_with(Instant::now);
            self.entries_available.wait_for(&mut state, timeout);
        }
        if state.entries.is_empty() {
            return !state.is_closed;
        }
        if state.queued_bytes < TARGET_BATCH_BYTES && !state.is_closed && !timeout.is_zero() {
            self.entries_available.wait_for(&mut state, LINGER_TIME);
        }
        let (mut batch, mut batch_bytes) = (Vec::new(), 0);
        while batch_bytes < TARGET_BATCH_BYTES
            && let Some(entry) = state.entries.pop_front()
        {
            batch_bytes += entry.reservation.bytes();
            batch.push(entry);
        }
        MutexGuard::unlocked(&mut state, move || write_batch(&batch));
        state.queued_bytes -= batch_bytes;
        self.space_available.notify_all();
        true
    }

    /// Rejects new entries. The writer still processes the entries that are already queued.
    pub(super) fn close(&self) {
        self.state.lock().is_closed = true;
        self.entries_available.notify_all();
        self.space_available.notify_all();
    }

    /// Closes the queue and drops its entries. It is called after the writer has exited.
    pub(super) fn close_and_clear(&self) {
        *self.state.lock() = QueueState { is_closed: true, ..QueueState::default() };
        self.space_available.notify_all();
    }
}
