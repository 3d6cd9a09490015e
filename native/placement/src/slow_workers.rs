//! Detects slow and saturated workers from scheduling delays.
//!
//! An engine does not expose its split queues to a connector. However, the engine asks again for a
//! split's addresses only if the preferred worker's queue was full, so the time since the first request
//! measures how long that queue took to advance.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use crate::NodeKey;

/// Shorter delays are the scheduler's own overhead, and are not recorded.
const MIN_RECORDED_DELAY: Duration = Duration::from_millis(100);

/// A worker is slow only if its longest delay in a scan is at least this long.
const MIN_SLOW_DELAY: Duration = Duration::from_millis(500);

/// A worker is slow if its longest delay is at least this multiple of the median worker's in that scan.
const SLOW_DELAY_RATIO: f64 = 2.5;

/// A slow worker remains the preferred worker of at least this fraction of its splits.
const MIN_ASSIGNED_FRACTION: f64 = 1.0 / 16.0;

/// A worker gets all of its splits again after this time without a recorded delay.
const SLOW_WORKER_TIMEOUT: Duration = Duration::from_mins(2);

/// At most one in this many workers counts as slow. If more workers have delays, the cluster is busy.
const WORKERS_PER_SLOW_WORKER: usize = 4;

/// Without a new delay, the slow workers are recomputed at most once in this interval.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);

const MAX_SCAN_COUNT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScanId(pub u64);

/// The delays of one worker in one scan.
#[derive(Clone, Copy)]
struct WorkerDelay {
    max_delay: Duration,
    last_recorded_at: Instant,
}

struct SlowWorker {
    node: NodeKey,
    assigned_fraction: f64,
    max_delay: Duration,
}

#[derive(Default)]
pub(crate) struct SlowWorkerDetector {
    /// The most recent scans that had a delay, oldest first.
    scans: VecDeque<(ScanId, HashMap<NodeKey, WorkerDelay>)>,
    /// For each slow worker, the fraction of its splits for which it remains the preferred worker.
    assigned_fractions: HashMap<NodeKey, f64, foldhash::fast::RandomState>,
    /// The time of the last update, or `None` if a delay has been recorded since then.
    updated_at: Option<Instant>,
}

impl SlowWorkerDetector {
    pub(crate) fn record_delay(&mut self, scan: ScanId, node: NodeKey, delay: Duration, now: Instant) {
        if delay < MIN_RECORDED_DELAY {
            return;
        }
        let index = self.scans.iter().rposition(|(other, _)| *other == scan).unwrap_or_else(|| {
            self.scans.drain(..self.scans.len().saturating_sub(MAX_SCAN_COUNT - 1));
            self.scans.push_back((scan, HashMap::new()));
            self.scans.len() - 1
        });
        let delays = &mut self.scans[index].1;
        let max_delay = delays.get(&node).map_or(delay, |previous| previous.max_delay.max(delay));
        delays.insert(node, WorkerDelay { max_delay, last_recorded_at: now });
        self.updated_at = None;
    }

    /// Recomputes which of the `worker_count` workers are slow, unless the last result is still current.
    pub(crate) fn update_slow_workers(&mut self, worker_count: usize, now: Instant) {
        if self.updated_at.is_some_and(|updated_at| now - updated_at < UPDATE_INTERVAL) {
            return;
        }
        let mut slow_workers: Vec<_> =
            self.scans.iter().flat_map(|(_, delays)| find_slow_workers(delays, worker_count, now)).collect();
        slow_workers.sort_by(|left, right| {
            left.assigned_fraction
                .total_cmp(&right.assigned_fraction)
                .then(right.max_delay.cmp(&left.max_delay))
        });
        self.assigned_fractions.clear();
        for worker in slow_workers {
            if self.assigned_fractions.len() < worker_count.div_ceil(WORKERS_PER_SLOW_WORKER) {
                self.assigned_fractions.entry(worker.node).or_insert(worker.assigned_fraction);
            }
        }
        self.updated_at = Some(now);
    }

    /// Returns the fraction of its splits for which `node` remains preferred, or `None` if it is not slow.
    pub(crate) fn get_assigned_fraction(&self, node: NodeKey) -> Option<f64> {
        self.assigned_fractions.get(&node).copied()
    }
}

/// Returns the workers that are slow according to the `delays` of one scan.
fn find_slow_workers(
    delays: &HashMap<NodeKey, WorkerDelay>,
    worker_count: usize,
    now: Instant,
) -> impl Iterator<Item = SlowWorker> {
    let mut max_delays: Vec<_> = delays.values().map(|delay| delay.max_delay).collect();
    max_delays.sort_unstable_by(|left, right| right.cmp(left));
    let median_delay = max_delays.get(worker_count / 2).copied();
    let candidates = delays.iter().filter(move |(_, delay)| {
        now - delay.last_recorded_at < SLOW_WORKER_TIMEOUT && delay.max_delay >= MIN_SLOW_DELAY
    });
    candidates.filter_map(move |(&node, &WorkerDelay { max_delay, .. })| {
        let assigned_fraction = match median_delay.map(|median| max_delay.div_duration_f64(median)) {
            // If the median worker had no delay, this worker's queue may only have filled first. The worker
            // stays preferred for all its splits, and loses one only if the fallback's queue is shorter.
            None => 1.0,
            Some(ratio) if ratio >= SLOW_DELAY_RATIO => MIN_ASSIGNED_FRACTION.max(1.0 / ratio),
            Some(_) => return None,
        };
        Some(SlowWorker { node, assigned_fraction, max_delay })
    })
}
