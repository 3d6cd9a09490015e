//! The assignment that a split carries from the coordinator, and its check on the worker.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use enum_map::{Enum, EnumMap};
use strum::IntoStaticStr;

use crate::{NodeKey, Worker};

/// The [`NodeKey`] of the only node that may admit a split's data, with an [`AssignmentKind`] in the
/// two lowest bits. Nodes of different releases exchange this value, so its layout must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SplitAssignment(pub u64);

/// How a split came to run on a worker. Each kind converts to the name of the metric that counts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum, IntoStaticStr)]
pub enum AssignmentKind {
    /// The engine chose the worker without asking for a placement, as it does for bucketed tables.
    #[strum(serialize = "unplaced_splits")]
    Unplaced = 0,
    /// The split is assigned to the owner of its section on the ring.
    #[strum(serialize = "preferred_splits")]
    Preferred = 1,
    /// The split is assigned to a later node on the ring, because the owner reached its load bound.
    #[strum(serialize = "overflow_splits")]
    Overflow = 2,
    /// The split runs on a worker to which it is not assigned.
    #[strum(serialize = "shed_splits")]
    Shed = 3,
}

impl SplitAssignment {
    /// Lets any worker that has a cache admit the split.
    pub const UNPLACED: Self = Self(AssignmentKind::Unplaced as u64);
    /// Lets no worker admit the split.
    pub(crate) const SHED: Self = Self(AssignmentKind::Shed as u64);

    pub(crate) fn new(node: NodeKey, kind: AssignmentKind) -> Self {
        Self(node.0 | kind as u64)
    }

    pub fn node(self) -> NodeKey {
        NodeKey(self.0 & !NodeKey::KIND_MASK)
    }

    fn kind(self) -> AssignmentKind {
        AssignmentKind::from_usize((self.0 & NodeKey::KIND_MASK) as usize)
    }
}

/// Checks the assignments of the splits that run on one worker, and counts the splits by kind.
pub struct AssignmentChecker {
    node: NodeKey,
    /// The worker's weight, as the bits of an `f64`.
    weight_bits: AtomicU64,
    split_counts: EnumMap<AssignmentKind, AtomicU64>,
}

impl AssignmentChecker {
    pub fn new(worker: Worker) -> Self {
        Self {
            node: worker.key,
            weight_bits: worker.weight.to_bits().into(),
            split_counts: EnumMap::default(),
        }
    }

    pub fn weight(&self) -> f64 {
        f64::from_bits(self.weight_bits.load(Relaxed))
    }

    pub fn set_weight(&self, weight: f64) {
        self.weight_bits.store(weight.to_bits(), Relaxed);
    }

    /// Counts a split with this `assignment`, and returns whether this worker may admit its data.
    pub fn check_assignment(&self, assignment: SplitAssignment) -> bool {
        let is_assigned_here = assignment == SplitAssignment::UNPLACED || assignment.node() == self.node;
        let kind = if is_assigned_here { assignment.kind() } else { AssignmentKind::Shed };
        self.split_counts[kind].fetch_add(1, Relaxed);
        is_assigned_here && self.weight() > 0.0
    }

    pub fn split_counts(&self) -> EnumMap<AssignmentKind, u64> {
        EnumMap::from_fn(|kind| self.split_counts[kind].load(Relaxed))
    }
}
