//! Counts and logs cache faults: failures that end in a remote read instead of a query error.
//!
//! Faults are recorded in a scope: the node, one disk, or one catalog's store. Each fault is counted
//! once for the node, and once for exactly one of the catalogs that use its scope.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use enum_map::{Enum, EnumMap};
use parking_lot::Mutex;

/// Distinct messages of one call site beyond this number, such as messages with file names, share one count.
const MAX_MESSAGES_PER_CALL_SITE: usize = 32;

/// A call site's counts restart after this time, so a fault that recurs is logged again.
const LOG_WINDOW: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, Enum)]
pub enum Fault {
    /// Fetched bytes were not cached, because memory was exhausted or no disk could accept the write.
    DroppedFill,
    /// Stored bytes were missing or failed their checksum.
    Corruption,
    /// The operating system returned an error for a disk operation.
    DiskError,
    /// A panic was caught.
    Panic,
}

/// The fault counters of one catalog or of the node.
#[derive(Debug, Default)]
pub struct FaultCounts(EnumMap<Fault, AtomicU64>);

impl FaultCounts {
    pub fn get(&self, fault: Fault) -> u64 {
        self.0[fault].load(Relaxed)
    }

    fn increment(&self, fault: Fault) {
        self.0[fault].fetch_add(1, Relaxed);
    }
}

/// A scope in which faults are recorded. [`Self::default`] creates the root scope of a new node.
#[derive(Debug, Default)]
pub struct FaultScope {
    node_counts: Arc<FaultCounts>,
    log_limiter: Arc<Mutex<LogLimiter>>,
    /// The counters of the catalogs that use this scope. A fault increments only the last element.
    catalogs: Mutex<Vec<Arc<FaultCounts>>>,
}

impl FaultScope {
    /// Creates another scope of the same node, with no catalogs.
    pub fn create_scope(&self) -> Self {
        Self {
            node_counts: Arc::clone(&self.node_counts),
            log_limiter: Arc::clone(&self.log_limiter),
            catalogs: Mutex::default(),
        }
    }

    pub fn add_catalog(&self, counts: &Arc<FaultCounts>) {
        self.catalogs.lock().push(Arc::clone(counts));
    }

    pub fn remove_catalog(&self, counts: &Arc<FaultCounts>) {
        self.catalogs.lock().retain(|catalog| !Arc::ptr_eq(catalog, counts));
    }

    /// Returns the number of occurrences of `fault` in all scopes of the node.
    pub fn node_count(&self, fault: Fault) -> u64 {
        self.node_counts.get(fault)
    }

    /// Counts `fault`, and logs the 1st, 2nd, 4th, 8th and so on occurrence of `message`.
    #[track_caller]
    pub fn record_fault(&self, fault: Fault, message: impl Display) {
        self.node_counts.increment(fault);
        self.catalogs.lock().last().inspect(|counts| counts.increment(fault));
        let message = message.to_string();
        let count = self.log_limiter.lock().count_message(Location::caller(), &message, Instant::now());
        match count {
            Some(1) => tracing::warn!("{message}"),
            Some(count) => tracing::warn!("{message} ({count} similar messages recently)"),
            None => {}
        }
    }
}

/// Rate-limits log messages per call site. The map is bounded, because the number of call sites is fixed.
#[derive(Debug, Default)]
struct LogLimiter(HashMap<&'static Location<'static>, CallSiteCounts>);

#[derive(Debug)]
struct CallSiteCounts {
    window_start: Instant,
    by_message_hash: HashMap<u64, u64>,
    overflow_count: u64,
}

impl CallSiteCounts {
    fn new(window_start: Instant) -> Self {
        Self { window_start, by_message_hash: HashMap::new(), overflow_count: 0 }
    }
}

impl LogLimiter {
    /// Returns the count of `message` in the current window if this occurrence must be logged.
    fn count_message(
        &mut self,
        call_site: &'static Location<'static>,
        message: &str,
        now: Instant,
    ) -> Option<u64> {
        let counts = self.0.entry(call_site).or_insert_with(|| CallSiteCounts::new(now));
        if now.duration_since(counts.window_start) >= LOG_WINDOW {
            *counts = CallSiteCounts::new(now);
        }
        let (hash, by_hash) = (hash_message(message), &mut counts.by_message_hash);
        let count = if by_hash.len() < MAX_MESSAGES_PER_CALL_SITE || by_hash.contains_key(&hash) {
            by_hash.entry(hash).or_default()
        } else {
            &mut counts.overflow_count
        };
        *count += 1;
        count.is_power_of_two().then_some(*count)
    }
}

/// Hashes `message` without its numeric words, such as byte offsets. Digits within a path are hashed.
fn hash_message(message: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    let words = message.split(' ').filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit()));
    words.for_each(|word| word.hash(&mut hasher));
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_message_does_not_suppress_another() {
        let (mut limiter, call_site, now) = (LogLimiter::default(), Location::caller(), Instant::now());
        let mut count_message = |directory: &str, offset: u32, now| {
            limiter.count_message(call_site, &format!("{directory:?}: byte {offset} is corrupt"), now)
        };
        let logged: Vec<_> = (0..20).filter_map(|offset| count_message("/disk/1", offset, now)).collect();
        assert_eq!(logged, [1, 2, 4, 8, 16]);
        assert_eq!(count_message("/disk/2", 0, now), Some(1));
        assert_eq!(count_message("/disk/1", 0, now), None);
        assert_eq!(count_message("/disk/1", 0, now + LOG_WINDOW), Some(1));
    }

    #[test]
    fn distinct_messages_are_bounded_for_each_call_site() {
        let (mut limiter, call_site, now) = (LogLimiter::default(), Location::caller(), Instant::now());
        let messages = (0..10_000).map(|index| format!("cannot check file-{index}"));
        let logged_count = messages.filter_map(|text| limiter.count_message(call_site, &text, now)).count();
        assert_eq!(logged_count, MAX_MESSAGES_PER_CALL_SITE + 14);
        assert_eq!(limiter.0[call_site].by_message_hash.len(), MAX_MESSAGES_PER_CALL_SITE);
        assert_eq!(limiter.count_message(Location::caller(), "another call site", now), Some(1));
    }
}
