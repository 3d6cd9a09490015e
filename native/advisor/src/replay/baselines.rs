//! The eviction policies with which Nearside's policy is compared. Each can cache part of an item, as a
//! cache of small file ranges would.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Timeline, Trace};

const LRFU_HALF_LIFE: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BaselinePolicy {
    /// Evicts the least recently used item.
    Lru,
    /// Evicts the item with the lowest read count, where the weight of a read halves every 24 hours.
    Lrfu,
    /// Evicts the item whose next read is furthest in the future. No policy fetches fewer bytes.
    Optimum,
}

#[derive(Clone, Copy, Default)]
struct ItemState {
    cached_bytes: f64,
    /// The item with the lowest priority is evicted first.
    priority: u64,
}

impl BaselinePolicy {
    /// Replays `trace` and returns `timeline` with the results added.
    pub fn replay_trace(self, trace: &Trace<'_>, capacity_bytes: u64, mut timeline: Timeline) -> Timeline {
        let next_reads = if self == Self::Optimum { find_next_reads(trace) } else { Vec::new() };
        let mut states = vec![ItemState::default(); trace.item_bytes.len()];
        let (mut eviction_queue, mut excess_bytes) = (BTreeSet::new(), -(capacity_bytes as f64));
        let mut read_index = 0;
        for (sampled_scan, items) in trace.iter_scans() {
            let now = sampled_scan.scan.time;
            let stats = timeline.get_stats_mut(now);
            // The base-2 logarithm of the LRFU weight of a read at `now`.
            let log_weight = 1.0
                + now.duration_since(trace.history.start_time()).as_secs_f64() / LRFU_HALF_LIFE.as_secs_f64();
            for item in items {
                let (bytes, previous) = (trace.item_bytes[*item as usize], states[*item as usize]);
                let priority = match self {
                    Self::Lru => read_index as u64,
                    Self::Optimum => u64::from(u32::MAX - next_reads[read_index]),
                    Self::Lrfu => {
                        // The priority is the logarithm of the total weight of the item's reads. It is
                        // stored as bits, which have the same order as positive floats.
                        let previous_weight_ratio = if previous.cached_bytes > 0.0 {
                            (f64::from_bits(previous.priority) - log_weight).exp2()
                        } else {
                            0.0
                        };
                        (log_weight + (1.0 + previous_weight_ratio).log2()).to_bits()
                    }
                };
                read_index += 1;
                stats.remote_bytes += bytes - previous.cached_bytes;
                excess_bytes += bytes - previous.cached_bytes;
                if previous.cached_bytes > 0.0 {
                    eviction_queue.remove(&(previous.priority, *item));
                }
                eviction_queue.insert((priority, *item));
                states[*item as usize] = ItemState { cached_bytes: bytes, priority };
                while let Some((_, victim)) = eviction_queue.first().filter(|_| excess_bytes > 0.0) {
                    let victim_bytes = &mut states[*victim as usize].cached_bytes;
                    let evicted_bytes = victim_bytes.min(excess_bytes);
                    *victim_bytes -= evicted_bytes;
                    excess_bytes -= evicted_bytes;
                    if *victim_bytes == 0.0 {
                        eviction_queue.pop_first();
                    }
                }
                stats.filled_bytes += (states[*item as usize].cached_bytes - previous.cached_bytes).max(0.0);
            }
        }
        timeline
    }
}

/// Returns, for each read, the index of the next read of the same item, or `u32::MAX` if there is none.
fn find_next_reads(trace: &Trace<'_>) -> Vec<u32> {
    let mut next_reads = vec![0; trace.reads.len()];
    let mut next_read_by_item = vec![u32::MAX; trace.item_bytes.len()];
    for (read_index, item) in trace.reads.iter().enumerate().rev() {
        next_reads[read_index] = std::mem::replace(&mut next_read_by_item[*item as usize], read_index as u32);
    }
    next_reads
}
