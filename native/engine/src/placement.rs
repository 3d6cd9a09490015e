//! A catalog's hash ring on the coordinator, and its check of split assignments on a worker.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use nearside_cache::Cache;
use nearside_common::MemoryBudget;
use nearside_placement::{
    AssignmentChecker, HostKey, NodeKey, ScanId, ScanLoads, Split, SplitAssignment, SplitPlacer, Worker,
};
use nearside_policy::Rules;
use parking_lot::Mutex;

use crate::positions_file::PositionsFile;
use crate::protocol::{
    CatalogConfig, Node, UpdateWorkersRequest, UpdateWorkersResponse, assign_splits_response,
};
use crate::{Catalog, EngineError};

pub(crate) struct Placement {
    local_node: Node,
    placer: Mutex<SplitPlacer>,
    /// `None` unless this node is a coordinator.
    positions_file: Option<PositionsFile>,
    checker: AssignmentChecker,
    /// The rules from which the weight in `checker` was computed.
    weight_rules: Mutex<Arc<Rules>>,
}

impl Placement {
    pub(crate) fn new(config: &CatalogConfig, rules: Arc<Rules>, budget: &MemoryBudget) -> Self {
        let local_node = config.local_node.clone().unwrap_or_default();
        let mut placer = SplitPlacer::new(Duration::from_millis(config.worker_grace_millis), budget);
        let positions_file = PositionsFile::from_config(config);
        if let Some(file) = &positions_file {
            file.restore_positions(&mut placer);
        }
        Self {
            placer: Mutex::new(placer),
            positions_file,
            checker: AssignmentChecker::new(to_worker(&local_node, &rules)),
            weight_rules: Mutex::new(rules),
            local_node,
        }
    }

    /// Returns the checker, with the weight that `rules` give this node.
    pub(crate) fn get_checker(&self, rules: Arc<Rules>) -> &AssignmentChecker {
        let mut weight_rules = self.weight_rules.lock();
        if !Arc::ptr_eq(&rules, &weight_rules) {
            self.checker.set_weight(to_worker(&self.local_node, &rules).weight);
            *weight_rules = rules;
        }
        &self.checker
    }

    /// Returns the sum of the weights of all workers on the ring.
    pub(crate) fn get_total_weight(&self) -> f64 {
        self.placer.lock().ring().members().iter().map(|member| member.weight).sum()
    }

    /// Returns one placement for each of `splits`. A query can run without placement, so after a panic
    /// the splits are unplaced and may run on any worker.
    pub(crate) fn place_splits(
        &self,
        loads: &mut ScanLoads,
        splits: &[Split],
        cache: &Cache,
    ) -> Vec<assign_splits_response::Placement> {
        let compute_placements = || {
            let mut placer = self.placer.lock();
            placer.update_ring(cache.memory(), cache.node_faults());
            let bundle_ids = placer.bundle_splits(splits);
            let placements = placer.place_splits(loads, splits, cache.memory(), Instant::now());
            let messages = placements.iter().zip(bundle_ids).map(|(placement, bundle_id)| {
                assign_splits_response::Placement {
                    ticket: placement.assignment.0,
                    preferred_worker: placement.preferred_worker.map(|index| index as u32),
                    fallback_worker: placement.fallback_worker.map(|index| index as u32),
                    bundle_id: bundle_id as u32,
                }
            });
            messages.collect()
        };
        catch_unwind(AssertUnwindSafe(compute_placements)).unwrap_or_else(|_| {
            let ticket = SplitAssignment::UNPLACED.0;
            vec![assign_splits_response::Placement { ticket, ..Default::default() }; splits.len()]
        })
    }
}

impl Catalog {
    /// On the coordinator, replaces the list of live workers.
    pub fn update_workers(
        &self,
        request: &UpdateWorkersRequest,
    ) -> Result<UpdateWorkersResponse, EngineError> {
        let rules = self.rules();
        let live_workers = request.workers.iter().map(|node| to_worker(node, &rules)).collect();
        let mut placer = self.get_placement()?.placer.lock();
        placer.update_workers(live_workers, Instant::now());
        if !request.ring_share_node_ids.is_empty() {
            placer.update_ring(self.cache.memory(), self.cache.node_faults());
        }
        let get_ring_share = |node_id: &String| placer.get_owned_fraction(NodeKey::new(node_id));
        Ok(UpdateWorkersResponse {
            ring_shares: request.ring_share_node_ids.iter().map(get_ring_share).collect(),
        })
    }

    /// On the coordinator, reports that the split with `ticket` has waited `delay` for its worker.
    /// `scan_id` is any number that is unique to the split's scan, which may have finished.
    pub fn record_scheduling_delay(&self, scan_id: u64, ticket: u64, delay: Duration) {
        if let Some(placement) = &self.placement {
            let mut placer = placement.placer.lock();
            placer.record_scheduling_delay(ScanId(scan_id), SplitAssignment(ticket), delay, Instant::now());
        }
    }

    pub(crate) fn save_ring_positions(&self) {
        if let Some(Placement { positions_file: Some(file), placer, .. }) = &self.placement {
            file.save_positions(placer, self.cache.node_faults());
        }
    }
}

fn to_worker(node: &Node, rules: &Rules) -> Worker {
    Worker {
        key: NodeKey::new(&node.id),
        host: HostKey::new(&node.host),
        weight: rules.get_node_weight(&node.id, &node.host).get(),
    }
}
