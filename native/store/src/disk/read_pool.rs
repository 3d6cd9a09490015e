//! A thread pool for blocking disk reads.
//!
//! A query thread reads only data that is in the page cache. Any other read can block indefinitely on
//! a hung disk, so it runs in this pool while the query thread waits with a timeout.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use nearside_common::{Reservation, ReservationPool};
use parking_lot::Mutex;

/// This many concurrent reads saturate a fast disk. Additional reads go to remote storage.
const MAX_THREAD_COUNT: u64 = 64;
const THREAD_STACK_BYTES: usize = 256 << 10;

type Job = Box<dyn FnOnce() + Send>;

pub(super) enum ReadPoolError {
    /// No thread is idle and none can be started, or the thread exited during the read.
    Unavailable,
    TimedOut,
}

/// Threads start on demand, and exit when the pool is dropped.
#[derive(Default)]
pub(super) struct ReadPool {
    /// The job channels of the idle threads. The order is LIFO, so that the next job runs on a stack
    /// that is still in the CPU cache.
    idle_threads: Arc<Mutex<Vec<Sender<Job>>>>,
    /// Each thread holds a reservation of one unit.
    thread_permits: ReservationPool,
}

impl ReadPool {
    /// Runs `read` on a thread of the pool, and waits up to `timeout` for its result.
    pub(super) fn execute<T: Send + 'static>(
        &self,
        timeout: Duration,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ReadPoolError> {
        let idle_thread = self.idle_threads.lock().pop();
        let job_sender = idle_thread
            .or_else(|| spawn_thread(self.thread_permits.reserve(1, MAX_THREAD_COUNT)?))
            .ok_or(ReadPoolError::Unavailable)?;
        let (result_sender, result_receiver) = channel();
        let (idle_threads, current_thread) = (Arc::downgrade(&self.idle_threads), job_sender.clone());
        let job = move || {
            let result = read();
            idle_threads.upgrade().inspect(|idle_threads| idle_threads.lock().push(current_thread));
            // The send fails if the caller has timed out.
            _ = result_sender.send(result);
        };
        job_sender.send(Box::new(job)).map_err(|_| ReadPoolError::Unavailable)?;
        result_receiver.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => ReadPoolError::TimedOut,
            RecvTimeoutError::Disconnected => ReadPoolError::Unavailable,
        })
    }
}

/// Starts a thread that holds `permit` until it exits, and returns its job channel.
fn spawn_thread(permit: Reservation) -> Option<Sender<Job>> {
    let (job_sender, job_receiver): (_, Receiver<Job>) = channel();
    let run_jobs = move || {
        let _permit = permit;
        job_receiver.into_iter().for_each(|job| job());
    };
    thread::Builder::new()
        .name("nearside-read".into())
        .stack_size(THREAD_STACK_BYTES)
        .spawn(run_jobs)
        .ok()?;
    Some(job_sender)
}
