//! Consistent hashing with bounded loads. Within one scan, a member gets little more than its target
//! fraction of the cost, and the excess sections go to the next members on the ring.

use crate::{Ring, SectionKey};

/// The bound on a member's load, as a multiple of its target. A lower bound would move more sections
/// away from their owners.
const MAX_LOAD_FACTOR: f64 = 1.15;

/// The bound on a member's target fraction, as a multiple of the mean. Weights describe disk capacity
/// and not CPU capacity.
const MAX_CPU_SKEW: f64 = 2.0;

/// The number of points on the ring that are searched for a member below its bound.
const MAX_PROBE_COUNT: usize = 64;

/// The cost that one scan has assigned to each member of the ring.
#[derive(Default)]
pub struct ScanLoads {
    /// The generation of the ring whose member indexes the two vectors use.
    ring_generation: u64,
    target_fractions: Vec<f64>,
    assigned_costs: Vec<f64>,
    /// The cost of all batches so far, including the batch that is being placed.
    total_cost: f64,
}

impl ScanLoads {
    /// Adds `batch_cost` to the total before the batch is placed. A new `ring_generation` resets all loads.
    pub(crate) fn begin_batch(&mut self, ring: &Ring, ring_generation: u64, batch_cost: f64) {
        if self.ring_generation != ring_generation {
            *self = Self {
                ring_generation,
                target_fractions: compute_target_fractions(ring),
                assigned_costs: vec![0.0; ring.members().len()],
                total_cost: 0.0,
            };
        }
        self.total_cost += batch_cost;
    }

    pub(crate) fn add_cost(&mut self, member_index: usize, cost: f64) {
        self.assigned_costs[member_index] += cost;
    }

    /// Returns the index of the first member from `section` on that is idle or can take `cost` within its
    /// bound. If no probed member can, returns the one with the lowest load relative to its target.
    pub(crate) fn select_member(&self, ring: &Ring, section: SectionKey, cost: f64) -> Option<usize> {
        let probe_members = || ring.iter_members_from(section).take(MAX_PROBE_COUNT);
        let get_load = |index: usize| (self.assigned_costs[index] + cost) / self.target_fractions[index];
        let max_load = self.total_cost * MAX_LOAD_FACTOR;
        probe_members()
            .find(|&index| self.assigned_costs[index] == 0.0 || get_load(index) <= max_load)
            .or_else(|| probe_members().min_by(|&left, &right| get_load(left).total_cmp(&get_load(right))))
    }
}

/// Returns fractions that are proportional to the members' weights and clamped by [`MAX_CPU_SKEW`]. The
/// excess of the clamped members is distributed among the others.
fn compute_target_fractions(ring: &Ring) -> Vec<f64> {
    let weights = ring.members().iter().map(|member| member.weight);
    let max_fraction = MAX_CPU_SKEW / weights.len() as f64;
    let mut fraction_per_weight = 1.0 / weights.clone().sum::<f64>();
    loop {
        let (clamped, unclamped): (Vec<_>, Vec<_>) =
            weights.clone().partition(|weight| weight * fraction_per_weight > max_fraction);
        let next_estimate = (1.0 - max_fraction * clamped.len() as f64) / unclamped.iter().sum::<f64>();
        if next_estimate.partial_cmp(&fraction_per_weight).is_none_or(|order| order.is_le()) {
            return weights.map(|weight| max_fraction.min(weight * fraction_per_weight)).collect();
        }
        fraction_per_weight = next_estimate;
    }
}
