//! A split placer with a manual clock, and generators of workers and splits.

use std::thread;
use std::time::{Duration, Instant};

use nearside_common::{FaultScope, MemoryBudget};
use nearside_placement::{
    HostKey, Member, NodeKey, Ring, ScanLoads, SectionKey, Split, SplitPlacement, SplitPlacer, Worker,
};

pub(crate) const MB: u64 = 1 << 20;
pub(crate) const GRACE_PERIOD: Duration = Duration::from_mins(10);

pub(crate) fn get_node_key(worker_index: usize) -> NodeKey {
    NodeKey::new(&format!("worker-{worker_index}"))
}

pub(crate) fn create_worker(worker_index: usize, weight: f64) -> Worker {
    Worker { key: get_node_key(worker_index), host: HostKey::new(&format!("host-{worker_index}")), weight }
}

pub(crate) fn create_weighted_workers(weights: &[f64]) -> Vec<Worker> {
    weights.iter().enumerate().map(|(index, &weight)| create_worker(index, weight)).collect()
}

/// Returns `worker_count` workers of weight 1.
pub(crate) fn create_workers(worker_count: usize) -> Vec<Worker> {
    create_weighted_workers(&vec![1.0; worker_count])
}

/// Returns the ring on which each of `workers` has the position of its own id.
pub(crate) fn create_ring(workers: &[Worker]) -> Ring {
    Ring::new(workers.iter().map(|&Worker { key, weight, .. }| Member { key, weight }).collect())
}

pub(crate) fn split_file(uri: &str, file_bytes: u64, split_bytes: u64) -> impl Iterator<Item = Split> {
    (0..file_bytes).step_by(split_bytes as usize).map(move |start| {
        let size_bytes = split_bytes.min(file_bytes - start);
        Split { section: SectionKey::new(uri.as_bytes(), start, size_bytes), size_bytes }
    })
}

/// Returns the splits of a table that has `file_count` files of one split each.
pub(crate) fn create_splits(table_id: usize, file_count: usize, file_bytes: u64) -> Vec<Split> {
    let create_split =
        |index| split_file(&format!("s3://lake/{table_id}/{index}"), file_bytes, file_bytes).next().unwrap();
    (0..file_count).map(create_split).collect()
}

pub(crate) struct Cluster {
    pub(crate) budget: MemoryBudget,
    pub(crate) faults: FaultScope,
    pub(crate) placer: SplitPlacer,
    pub(crate) now: Instant,
}

impl Cluster {
    pub(crate) fn new(workers: Vec<Worker>) -> Self {
        let budget = MemoryBudget::new(1024 * MB);
        let placer = SplitPlacer::new(GRACE_PERIOD, &budget);
        let mut cluster = Self { budget, faults: FaultScope::default(), placer, now: Instant::now() };
        cluster.update_workers(workers);
        cluster
    }

    pub(crate) fn update_workers(&mut self, workers: Vec<Worker>) {
        self.placer.update_workers(workers, self.now);
        self.placer.update_ring(&self.budget, &self.faults);
    }

    /// Replaces the placer with one that has only the saved positions.
    pub(crate) fn restart_coordinator(&mut self) {
        let snapshot = self.placer.snapshot_positions(self.now);
        self.placer = SplitPlacer::new(GRACE_PERIOD, &self.budget);
        self.placer.restore_positions(&snapshot, self.now).unwrap();
    }

    pub(crate) fn wait_for_member_count(&mut self, member_count: usize) {
        while self.placer.ring().members().len() != member_count {
            thread::sleep(Duration::from_millis(1));
            self.place_scan(&create_splits(0, 1, 1));
        }
    }

    pub(crate) fn place_scan(&mut self, splits: &[Split]) -> Vec<SplitPlacement> {
        self.place_scan_in_batches(splits, 1000)
    }

    pub(crate) fn place_scan_in_batches(
        &mut self,
        splits: &[Split],
        batch_size: usize,
    ) -> Vec<SplitPlacement> {
        let mut loads = ScanLoads::default();
        splits
            .chunks(batch_size)
            .flat_map(|batch| self.placer.place_splits(&mut loads, batch, &self.budget, self.now))
            .collect()
    }
}

/// Returns the bytes that each worker was assigned, as a multiple of the mean.
pub(crate) fn compute_loads(
    worker_count: usize,
    splits: &[Split],
    placements: &[SplitPlacement],
) -> Vec<f64> {
    let mean_bytes = splits.iter().map(|split| split.size_bytes).sum::<u64>() as f64 / worker_count as f64;
    let mut loads = vec![0.0; worker_count];
    for (split, placement) in splits.iter().zip(placements) {
        loads[placement.preferred_worker.unwrap()] += split.size_bytes as f64 / mean_bytes;
    }
    loads
}

/// Returns the fraction of the splits whose assigned node differs between `before` and `after`.
pub(crate) fn compute_moved_fraction(before: &[SplitPlacement], after: &[SplitPlacement]) -> f64 {
    let moved = before.iter().zip(after).filter(|(old, new)| old.assignment.node() != new.assignment.node());
    moved.count() as f64 / before.len() as f64
}
