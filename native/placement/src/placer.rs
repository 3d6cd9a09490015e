//! Chooses the candidate workers for the splits of one catalog.

use std::collections::HashMap;
use std::mem;
use std::time::{Duration, Instant};

use nearside_common::{FaultScope, MemoryBudget};

use crate::bundles::{self, BundleCandidate};
use crate::membership::Membership;
use crate::positions::Positions;
use crate::slow_workers::SlowWorkerDetector;
use crate::sticky_assignments::StickyAssignments;
use crate::{
    AssignmentKind, InvalidSnapshot, Member, NodeKey, Ring, ScanId, ScanLoads, SectionKey, SplitAssignment,
    Worker,
};

/// Starting a split costs about as much as reading this many bytes, so an empty file also has a cost.
const SPLIT_OVERHEAD_BYTES: u64 = 1 << 20;

/// The number of pseudo-random workers that are probed to find a fallback worker that is not slow.
const MAX_FALLBACK_PROBE_COUNT: u64 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Split {
    pub section: SectionKey,
    pub size_bytes: u64,
}

impl Split {
    fn cost(&self) -> f64 {
        self.size_bytes.saturating_add(SPLIT_OVERHEAD_BYTES) as f64
    }
}

/// The candidate workers of a split, as indexes into the list that was last passed to
/// [`SplitPlacer::update_workers`]. If both are `None`, the split may run on any worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitPlacement {
    pub assignment: SplitAssignment,
    /// The assigned node, or `None` if that node is absent or sheds this split.
    pub preferred_worker: Option<usize>,
    /// A worker that runs the split if its queue is shorter than that of the preferred worker.
    pub fallback_worker: Option<usize>,
}

/// A split of a batch, with the owner of its section.
#[derive(Clone, Copy)]
struct LocatedSplit {
    section: SectionKey,
    /// An index into the ring's members.
    owner_index: usize,
    /// An index into the batch.
    split_index: usize,
}

/// The splits of a batch that are in the same section. They are all assigned to the same member.
struct SectionGroup<'a> {
    splits: &'a [LocatedSplit],
    cost: f64,
    assigned_index: Option<usize>,
}

/// The worker that holds the position of a member of the ring.
#[derive(Clone, Copy)]
struct Holder {
    node: NodeKey,
    /// An index into the live workers, or `None` if the worker is absent.
    worker_index: Option<usize>,
}

pub struct SplitPlacer {
    positions: Positions,
    membership: Membership,
    is_ring_outdated: bool,
    live_workers: Vec<Worker>,
    /// Has one element for each member of the ring.
    holders: Vec<Holder>,
    sticky_assignments: StickyAssignments,
    slow_workers: SlowWorkerDetector,
}

impl SplitPlacer {
    /// Creates a placer with no workers. A worker that leaves stays on the ring for `grace_period`.
    pub fn new(grace_period: Duration, budget: &MemoryBudget) -> Self {
        Self {
            positions: Positions::new(grace_period),
            membership: Membership::default(),
            is_ring_outdated: false,
            live_workers: Vec::new(),
            holders: Vec::new(),
            sticky_assignments: StickyAssignments::new(budget),
            slow_workers: SlowWorkerDetector::default(),
        }
    }

    pub fn ring(&self) -> &Ring {
        self.membership.ring()
    }

    /// Sets the workers that can run splits. A worker that `live_workers` lacks counts as having left at
    /// `now`, so call this regularly, even if no scan runs.
    pub fn update_workers(&mut self, live_workers: Vec<Worker>, now: Instant) {
        self.positions.update_workers(&live_workers, now);
        self.live_workers = live_workers;
        self.is_ring_outdated = true;
        self.update_holders();
    }

    /// Applies the last [`Self::update_workers`] to the ring. This is a separate step so that a catalog
    /// without scans needs no ring. Does not wait for a large ring to be built. If the new ring does not fit
    /// in `budget`, records that in `faults` and keeps the current ring until the next update of the workers.
    pub fn update_ring(&mut self, budget: &MemoryBudget, faults: &FaultScope) {
        if mem::take(&mut self.is_ring_outdated) {
            let members = self.positions.list_members();
            self.membership.update_members(members, self.positions.size_bytes(), budget, faults);
            self.update_holders();
        }
    }

    /// Returns the fraction of the ring that `node` owns, which is 0 if it holds no position.
    pub fn get_owned_fraction(&self, node: NodeKey) -> f64 {
        let member_index = self.holders.iter().position(|holder| holder.node == node);
        member_index.map_or(0.0, |index| self.ring().get_owned_fraction(self.ring().members()[index].key))
    }

    /// Serializes the workers' positions, for [`Self::restore_positions`] after a restart.
    pub fn snapshot_positions(&self, now: Instant) -> Vec<u8> {
        self.positions.create_snapshot(now)
    }

    /// Restores the positions of a snapshot. Its workers have a grace period from `now` to join.
    pub fn restore_positions(&mut self, snapshot: &[u8], now: Instant) -> Result<(), InvalidSnapshot> {
        self.positions.restore_snapshot(snapshot, now)
    }

    /// Records that the engine asked again for the addresses of a split, `delay` after its first request.
    pub fn record_scheduling_delay(
        &mut self,
        scan: ScanId,
        assignment: SplitAssignment,
        delay: Duration,
        now: Instant,
    ) {
        self.slow_workers.record_delay(scan, assignment.node(), delay, now);
    }

    /// Returns, for each of the `splits`, the index of the first split in its bundle. Only small splits
    /// that an earlier batch has placed are bundled, so call this before [`Self::place_splits`].
    pub fn bundle_splits(&self, splits: &[Split]) -> Vec<usize> {
        let create_candidate = |&Split { section, size_bytes }: &Split| {
            let is_small = size_bytes <= bundles::MAX_SPLIT_BYTES;
            let owner = if is_small { self.ring().find_owner(section) } else { None };
            let node = owner.and_then(|owner| self.sticky_assignments.get(section, owner));
            BundleCandidate { node, size_bytes }
        };
        bundles::assign_bundles(&splits.iter().map(create_candidate).collect::<Vec<_>>())
    }

    /// Places one batch of the scan that `loads` belongs to. The order of `splits` has no effect.
    pub fn place_splits(
        &mut self,
        loads: &mut ScanLoads,
        splits: &[Split],
        budget: &MemoryBudget,
        now: Instant,
    ) -> Vec<SplitPlacement> {
        if self.membership.install_finished_ring() {
            self.update_holders();
        }
        let live_holder_count = self.holders.iter().filter(|holder| holder.worker_index.is_some()).count();
        self.slow_workers.update_slow_workers(live_holder_count, now);
        let ring = self.membership.ring();
        let get_key = |member_index: usize| ring.members()[member_index].key;
        loads.begin_batch(ring, self.membership.generation(), splits.iter().map(Split::cost).sum());

        // Sections with a sticky assignment are counted first, because their data is probably cached.
        let located_splits = locate_splits(ring, splits);
        let mut groups: Vec<_> = located_splits
            .chunk_by(|left, right| left.section == right.section)
            .map(|group| {
                let LocatedSplit { section, owner_index, .. } = group[0];
                let owner = get_key(owner_index);
                let assigned_index = (self.sticky_assignments.get(section, owner))
                    .and_then(|node| if node == owner { Some(owner_index) } else { ring.find_index(node) });
                let cost = group.iter().map(|split| splits[split.split_index].cost()).sum();
                if let Some(index) = assigned_index {
                    loads.add_cost(index, cost);
                }
                SectionGroup { splits: group, cost, assigned_index }
            })
            .collect();
        // The other sections are distributed over the remaining capacity.
        for group in groups.iter_mut().filter(|group| group.assigned_index.is_none()) {
            let LocatedSplit { section, owner_index, .. } = group.splits[0];
            let index = loads.select_member(ring, section, group.cost).unwrap_or(owner_index);
            group.assigned_index = Some(index);
            loads.add_cost(index, group.cost);
            self.sticky_assignments.insert(section, get_key(owner_index), get_key(index), budget);
        }

        // If the ring is empty, there are no groups and every split has this placement.
        let unassigned = SplitPlacement {
            assignment: SplitAssignment::SHED,
            preferred_worker: None,
            fallback_worker: None,
        };
        let mut placements = vec![unassigned; splits.len()];
        for group in groups {
            let LocatedSplit { section, owner_index, .. } = group.splits[0];
            let placement =
                self.create_placement(section, owner_index, group.assigned_index.unwrap_or(owner_index));
            for split in group.splits {
                placements[split.split_index] = placement;
            }
        }
        placements
    }

    fn create_placement(
        &self,
        section: SectionKey,
        owner_index: usize,
        assigned_index: usize,
    ) -> SplitPlacement {
        let Holder { node, worker_index: worker } = self.holders[assigned_index];
        let kind =
            if assigned_index == owner_index { AssignmentKind::Preferred } else { AssignmentKind::Overflow };
        let assignment = SplitAssignment::new(node, kind);
        if worker.is_some()
            && let Some(assigned_fraction) = self.slow_workers.get_assigned_fraction(node)
            && let Some(fallback_worker) = self.find_fallback_worker(section)
        {
            let is_shed = node.hash_with_seed(section.0) as f64 > assigned_fraction * u64::MAX as f64;
            let preferred_worker = worker.filter(|_| !is_shed);
            return SplitPlacement { assignment, preferred_worker, fallback_worker: Some(fallback_worker) };
        }
        SplitPlacement { assignment, preferred_worker: worker, fallback_worker: None }
    }

    /// Returns the index of a live worker that is not slow. The worker does not need to have a cache.
    fn find_fallback_worker(&self, section: SectionKey) -> Option<usize> {
        (0..MAX_FALLBACK_PROBE_COUNT)
            .map(|probe| NodeKey(probe).hash_with_seed(section.0) as usize % self.live_workers.len())
            .find(|&index| self.slow_workers.get_assigned_fraction(self.live_workers[index].key).is_none())
    }

    fn update_holders(&mut self) {
        let workers_by_position = self.positions.get_holders();
        let worker_indexes: HashMap<_, _> =
            self.live_workers.iter().enumerate().map(|(index, worker)| (worker.key, index)).collect();
        let create_holder = |member: &Member| match workers_by_position.get(&member.key) {
            Some(worker) => {
                Holder { node: worker.key, worker_index: worker_indexes.get(&worker.key).copied() }
            }
            // The position has been removed, and the ring without it is not yet in use.
            None => Holder { node: member.key.derive_key(), worker_index: None },
        };
        self.holders = self.membership.ring().members().iter().map(create_holder).collect();
    }
}

/// Finds the owner of each split, and sorts the splits by section. The lookups are a separate pass so
/// that the processor can overlap their cache misses.
fn locate_splits(ring: &Ring, splits: &[Split]) -> Vec<LocatedSplit> {
    let locate_split = |(split_index, &Split { section, .. }): (usize, &Split)| {
        Some(LocatedSplit { section, owner_index: ring.iter_members_from(section).next()?, split_index })
    };
    let mut located_splits: Vec<_> = splits.iter().enumerate().filter_map(locate_split).collect();
    located_splits.sort_unstable_by_key(|split| split.section);
    located_splits
}
