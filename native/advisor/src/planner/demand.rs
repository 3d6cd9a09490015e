//! The access statistics of one table, by partition age.

use nearside_policy::Window;

use crate::time::DAY;

/// The number of days that is added to a window whose oldest partition is still read as it ages.
/// Without this margin, the partition would leave the window on the next day.
const AGING_MARGIN_DAYS: u32 = 7;

/// The statistics of a set of partitions. Every field except `size_bytes` is a weighted daily mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct AccessStats {
    /// The number of scans. Each scan is divided equally among the partitions that it read.
    pub access_count: f64,
    pub read_bytes: f64,
    /// The bytes that a cache would serve if it admitted these reads.
    pub hit_bytes: f64,
    /// The number of reads in `hit_bytes`, counting one read for each column of each split.
    pub hit_count: f64,
    /// The bytes that would miss only because their partition is new.
    pub new_partition_bytes: f64,
    /// The bytes that the cache would hold.
    pub size_bytes: f64,
}

/// The statistics of a table's partitions of one age.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct AgeBucket {
    /// The number of whole days since the end of the partitions' dates.
    age_days: u32,
    pub(super) stats: AccessStats,
    /// The daily number of scans that read a partition of this age.
    pub(super) scan_count: f64,
    /// The daily number of scans whose oldest partition has this age.
    pub(super) oldest_scan_count: f64,
}

#[derive(Default)]
pub(super) struct Demand {
    /// Sorted by ascending age. Until [`Self::compact`] is called, the index equals the age in days.
    pub(super) buckets: Vec<AgeBucket>,
    /// The bucket for undated partitions and unpartitioned tables.
    pub(super) undated: AgeBucket,
    /// The largest number of distinct users in one history file, which normally covers one day.
    pub(super) user_count: usize,
    /// The daily number of new partitions that are read.
    pub(super) new_partition_count: f64,
    /// Whether the scans still read the oldest partition that they read on the previous day.
    pub(super) is_aging: bool,
}

impl Demand {
    /// Returns the total statistics of the partitions inside `window`.
    pub(super) fn sum_window(&self, window: Window) -> AccessStats {
        let window_days = match window {
            Window::Empty => 0,
            Window::Last(duration) => duration.as_secs().div_ceil(DAY.as_secs()),
            Window::All => u64::MAX,
        };
        // An unpartitioned table is inside every non-empty window.
        let includes_undated = window == Window::All || (window_days > 0 && self.buckets.is_empty());
        let buckets = (self.buckets.iter())
            .take_while(|bucket| u64::from(bucket.age_days) < window_days)
            .chain(includes_undated.then_some(&self.undated));
        buckets.fold(AccessStats::default(), |sum, bucket| sum + bucket.stats)
    }

    /// Iterates over the buckets that were read, each with the smallest window that contains it.
    pub(super) fn iter_accessed_buckets(&self) -> impl Iterator<Item = (Window, &AgeBucket)> {
        let dated = self.buckets.iter().map(|bucket| (Window::from_days(bucket.age_days + 1), bucket));
        dated.chain([(Window::All, &self.undated)]).filter(|(_, bucket)| bucket.scan_count > 0.0)
    }

    /// For each bucket that was read, yields a window that extends to the bucket, the bucket, and the
    /// total statistics of the window.
    pub(super) fn iter_windows(&self) -> impl Iterator<Item = (Window, &AgeBucket, AccessStats)> {
        let max_window_days = self.buckets.last().map_or(0, |oldest| oldest.age_days + 1);
        let add_margin = move |window| {
            if self.is_aging && window == Window::from_days(max_window_days) {
                Window::from_days(max_window_days + AGING_MARGIN_DAYS)
            } else {
                window
            }
        };
        self.iter_accessed_buckets().scan(AccessStats::default(), move |sum, (window, bucket)| {
            *sum = *sum + bucket.stats;
            Some((add_margin(window), bucket, *sum))
        })
    }

    /// Returns the bucket for `age_days`, or the undated bucket for `None`. It must not be called after
    /// [`Self::compact`].
    pub(super) fn get_or_create_bucket(&mut self, age_days: Option<u32>) -> &mut AgeBucket {
        let Some(age_days) = age_days else { return &mut self.undated };
        if age_days as usize >= self.buckets.len() {
            let missing_ages = self.buckets.len() as u32..=age_days;
            self.buckets.extend(missing_ages.map(|age_days| AgeBucket { age_days, ..AgeBucket::default() }));
        }
        &mut self.buckets[age_days as usize]
    }

    /// Removes the buckets that were not read. Otherwise, one partition dated 1970 would allocate a
    /// megabyte of buckets for its table.
    pub(super) fn compact(&mut self) {
        self.buckets.retain(|bucket| bucket.scan_count > 0.0);
        self.buckets.shrink_to_fit();
    }
}

impl AccessStats {
    /// Returns the byte hit rate, or `None` if nothing was read.
    pub fn hit_rate(self) -> Option<f64> {
        (self.read_bytes > 0.0).then(|| self.hit_bytes / self.read_bytes)
    }

    /// Returns whether the hit rate would be at least `min_hit_rate` if new partitions were preloaded.
    /// The hits must also exceed half of the new bytes, which rejects data that is read only once.
    pub(super) fn meets_hit_rate(self, min_hit_rate: f64) -> bool {
        self.hit_bytes + self.new_partition_bytes >= min_hit_rate * self.read_bytes
            && self.hit_bytes * 2.0 > self.new_partition_bytes
    }
}

impl std::ops::Add for AccessStats {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            access_count: self.access_count + other.access_count,
            read_bytes: self.read_bytes + other.read_bytes,
            hit_bytes: self.hit_bytes + other.hit_bytes,
            hit_count: self.hit_count + other.hit_count,
            new_partition_bytes: self.new_partition_bytes + other.new_partition_bytes,
            size_bytes: self.size_bytes + other.size_bytes,
        }
    }
}

#[test]
fn compaction_retains_only_accessed_buckets() {
    let mut demand = Demand::default();
    for age_days in [20_000, 2] {
        let bucket = demand.get_or_create_bucket(Some(age_days));
        (bucket.scan_count, bucket.stats.size_bytes) = (1.0, 1.0);
    }
    demand.compact();
    assert_eq!(demand.buckets.capacity(), 2);
    assert_eq!(
        [2, 3, 20_000, 20_001].map(|day_count| demand.sum_window(Window::from_days(day_count)).size_bytes),
        [0.0, 1.0, 1.0, 2.0]
    );
}
