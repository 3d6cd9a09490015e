//! Placement while workers are replaced by workers with new ids.

use std::time::Duration;

use nearside_placement::{
    AssignmentChecker, InvalidSnapshot, Member, NodeKey, Split, SplitPlacement, Worker,
};

use crate::cluster::{
    Cluster, GRACE_PERIOD, MB, create_ring, create_splits, create_weighted_workers, create_worker,
    create_workers, get_node_key,
};

const STEP: Duration = Duration::from_secs(20);

/// A cluster whose workers have been on the ring for longer than the grace period, and a table on it.
struct Simulation {
    cluster: Cluster,
    splits: Vec<Split>,
    initial_members: Vec<Member>,
    initial_placements: Vec<SplitPlacement>,
}

impl Simulation {
    fn new(workers: Vec<Worker>) -> Self {
        let (mut cluster, splits) = (Cluster::new(workers), create_splits(0, 200, 64 * MB));
        let initial_placements = cluster.place_scan(&splits);
        cluster.now += 3 * GRACE_PERIOD;
        Self {
            initial_members: cluster.placer.ring().members().to_vec(),
            cluster,
            splits,
            initial_placements,
        }
    }

    /// Advances the clock, sets the live workers and runs a scan.
    fn step(&mut self, workers: &[Worker]) -> Vec<SplitPlacement> {
        self.cluster.now += STEP;
        self.cluster.update_workers(workers.to_vec());
        self.cluster.place_scan(&self.splits)
    }

    /// Like [`Self::step`], with workers of weight 1.
    fn step_with_ids(&mut self, ids: &[usize]) -> Vec<SplitPlacement> {
        self.step(&create_workers_with_ids(ids))
    }

    /// Asserts that each of `workers` runs and admits the splits of the initial worker at the same index.
    #[track_caller]
    fn assert_successors(&mut self, workers: &[Worker]) {
        let placements = self.step(workers);
        for (new, old) in placements.iter().zip(&self.initial_placements) {
            assert_eq!(new.preferred_worker, old.preferred_worker);
            let worker = workers[new.preferred_worker.unwrap()];
            assert!(AssignmentChecker::new(worker).check_assignment(new.assignment));
        }
    }

    fn has_initial_ring(&self) -> bool {
        self.cluster.placer.ring().members() == self.initial_members
    }
}

fn create_workers_with_ids(ids: &[usize]) -> Vec<Worker> {
    ids.iter().map(|&id| create_worker(id, 1.0)).collect()
}

#[test]
fn workers_that_replace_nobody_have_the_positions_of_their_ids() {
    let mut simulation = Simulation::new(create_workers(3));
    simulation.step_with_ids(&[0, 1, 2, 3]);
    assert_eq!(simulation.cluster.placer.ring().members(), create_ring(&create_workers(4)).members());
}

#[test]
fn new_worker_takes_over_the_position_of_an_absent_worker() {
    let mut simulation = Simulation::new(create_workers(3));
    let initial_fraction = simulation.cluster.placer.get_owned_fraction(get_node_key(1));
    simulation.step_with_ids(&[0, 2]);
    simulation.assert_successors(&create_workers_with_ids(&[0, 3, 2]));
    assert_eq!(simulation.cluster.placer.get_owned_fraction(get_node_key(3)), initial_fraction);
    assert_eq!(simulation.cluster.placer.get_owned_fraction(get_node_key(1)), 0.0);

    simulation.cluster.now += GRACE_PERIOD;
    simulation.assert_successors(&create_workers_with_ids(&[0, 3, 2]));
}

#[test]
fn worker_that_joins_before_its_predecessor_leaves_takes_over_its_position() {
    let mut simulation = Simulation::new(create_workers(3));
    simulation.step_with_ids(&[0, 1, 2, 3]);
    simulation.assert_successors(&create_workers_with_ids(&[0, 3, 2]));
}

#[test]
fn worker_that_joined_a_grace_period_ago_keeps_its_position() {
    let mut simulation = Simulation::new(create_workers(3));
    let before = simulation.step_with_ids(&[0, 1, 3, 2]);
    simulation.cluster.now += GRACE_PERIOD;
    let after = simulation.step_with_ids(&[0, 1, 3]);
    assert!(before.iter().zip(after).all(|(old, new)| old.assignment == new.assignment));
}

#[test]
fn workers_that_started_together_do_not_replace_each_other() {
    let mut cluster = Cluster::new(create_workers(1));
    cluster.now += STEP;
    cluster.update_workers(create_workers(3));
    cluster.now += 2 * STEP;
    cluster.update_workers(create_workers_with_ids(&[1, 2]));
    assert_eq!(cluster.placer.ring().members().len(), 3);
}

#[test]
fn worker_that_returns_within_the_grace_period_displaces_its_successor() {
    let mut simulation = Simulation::new(create_workers(3));
    let scaled_out = simulation.step_with_ids(&[0, 1, 2, 3]);
    simulation.step_with_ids(&[0, 2, 3]);
    assert_eq!(simulation.step_with_ids(&[0, 1, 2, 3]), scaled_out);
}

#[test]
fn worker_that_returns_after_the_grace_period_does_not_displace_its_successor() {
    let mut simulation = Simulation::new(create_workers(3));
    simulation.step_with_ids(&[0, 3, 2]);
    simulation.cluster.now += GRACE_PERIOD;
    simulation.step_with_ids(&[0, 3, 2]);
    simulation.step_with_ids(&[0, 3, 2, 1]);

    let members = simulation.cluster.placer.ring().members();
    assert_eq!(members.len(), 4);
    assert!(members.iter().all(|member| member.key != get_node_key(3)));
}

#[test]
fn successor_that_returns_after_the_grace_period_has_its_last_position() {
    let mut simulation = Simulation::new(create_workers(3));
    simulation.step_with_ids(&[0, 3, 2]);
    simulation.step_with_ids(&[0, 2]);
    simulation.cluster.now += GRACE_PERIOD;
    simulation.step_with_ids(&[0, 2]);
    assert_eq!(simulation.cluster.placer.ring().members().len(), 2);
    simulation.step_with_ids(&[0, 3, 2]);
    assert!(simulation.has_initial_ring());
}

#[test]
fn successors_are_matched_by_host_and_then_by_weight() {
    let workers = create_weighted_workers(&[1.0, 1.0, 1.0, 1.0, 2.0, 3.0, 4.0]);
    let mut simulation = Simulation::new(workers.clone());
    let create_successor = |(index, old): (usize, &Worker)| match create_worker(100 + index, old.weight) {
        new if old.weight == 1.0 => Worker { host: old.host, ..new },
        new => new,
    };
    simulation.assert_successors(&workers.iter().enumerate().map(create_successor).collect::<Vec<_>>());
}

#[test]
fn worker_of_weight_zero_takes_over_no_position() {
    let mut simulation = Simulation::new(create_workers(2));
    let placements = simulation.step(&[create_worker(0, 1.0), create_worker(2, 0.0)]);
    assert!(placements.iter().all(|placement| placement.preferred_worker != Some(1)));
    simulation.assert_successors(&create_workers_with_ids(&[0, 3]));
}

#[test]
fn restarted_coordinator_restores_the_positions_in_any_join_order() {
    let mut simulation = Simulation::new(create_workers(3));
    for ids in [[3, 1, 2], [3, 4, 2]] {
        simulation.step_with_ids(&ids);
    }
    simulation.cluster.restart_coordinator();
    // Worker 5 replaces worker 2, but joins first and cannot know which position will stay vacant.
    for ids in [[5].as_slice(), &[5, 4], &[5, 4, 3]] {
        simulation.step_with_ids(ids);
    }
    simulation.assert_successors(&create_workers_with_ids(&[3, 4, 5]));
}

#[test]
fn corrupt_snapshot_is_rejected() {
    let Cluster { mut placer, now, .. } = Cluster::new(create_workers(2));
    let snapshot = placer.snapshot_positions(now);
    for index in 0..snapshot.len() {
        let mut corrupt = snapshot.clone();
        corrupt[index] ^= 1;
        assert_eq!(placer.restore_positions(&corrupt, now), Err(InvalidSnapshot));
        assert_eq!(placer.restore_positions(&snapshot[..index], now), Err(InvalidSnapshot));
    }
}

#[test]
fn snapshot_size_is_bounded_while_workers_with_new_ids_join_and_leave() {
    let Cluster { mut placer, mut now, .. } = Cluster::new(Vec::new());
    let mut run_round = |round: usize| {
        for workers in
            [(0..600).map(|index| create_worker(round * 600 + index, 1.0)).collect(), vec![], vec![]]
        {
            now += GRACE_PERIOD;
            placer.update_workers(workers, now);
        }
        placer.snapshot_positions(now).len()
    };
    let sizes: Vec<_> = (0..6).map(&mut run_round).collect();
    assert!(sizes[5] < 2 * sizes[0], "snapshot sizes: {sizes:?}");
}

/// Simulates a Deployment with random `maxSurge` and `maxUnavailable`, and coordinator restarts.
#[test]
fn rolling_update_ends_with_the_initial_ring() {
    let seed_count = if std::env::var_os("NEARSIDE_STRESS").is_some() { 2000 } else { 25 };
    for seed in 0..seed_count {
        let mut random = fastrand::Rng::with_seed(seed);
        let (replica_count, max_surge) = (random.usize(2..=6), random.usize(0..=3));
        let min_live_count = replica_count - random.usize(usize::from(max_surge == 0)..=2);
        let mut simulation = Simulation::new(create_workers(replica_count));
        let (mut old_ids, mut new_ids): (Vec<_>, Vec<_>) = ((0..replica_count).collect(), Vec::new());

        while !old_ids.is_empty() || new_ids.len() < replica_count {
            let live_count = old_ids.len() + new_ids.len();
            let can_start = new_ids.len() < replica_count && live_count < replica_count + max_surge;
            let can_stop = !old_ids.is_empty() && live_count > min_live_count;
            if can_start && (!can_stop || random.bool()) {
                new_ids.push(replica_count + new_ids.len());
            } else {
                old_ids.swap_remove(random.usize(..old_ids.len()));
            }
            if random.usize(..8) == 0 {
                simulation.cluster.restart_coordinator();
            }
            let ids = [old_ids.as_slice(), &new_ids].concat();
            simulation.step_with_ids(&ids);

            let owns_data = |key: NodeKey| simulation.cluster.placer.get_owned_fraction(key) > 0.0;
            assert!(ids.iter().copied().map(get_node_key).all(owns_data), "seed {seed}");
            assert!(ids.len() > replica_count || simulation.has_initial_ring(), "seed {seed}");
        }
    }
}
