//! Placement while workers leave, return and join.

use nearside_common::Fault;
use nearside_placement::AssignmentChecker;

use crate::cluster::{
    Cluster, GRACE_PERIOD, MB, compute_moved_fraction, create_splits, create_workers, get_node_key,
};

#[test]
fn absent_worker_stays_on_the_ring_and_no_other_worker_admits_its_splits() {
    let (mut cluster, splits) = (Cluster::new(create_workers(10)), create_splits(0, 300, 64 * MB));
    let initial = cluster.place_scan(&splits);
    // The grace period starts at the first update that lacks the worker, not at the last scan.
    cluster.now += 2 * GRACE_PERIOD;
    cluster.update_workers(create_workers(9));
    cluster.now += GRACE_PERIOD / 2;
    cluster.update_workers(create_workers(9));

    let checker = AssignmentChecker::new(create_workers(1)[0]);
    for (old, new) in initial.iter().zip(cluster.place_scan(&splits)) {
        assert_eq!(new.assignment, old.assignment);
        assert_eq!(new.preferred_worker, old.preferred_worker.filter(|index| *index < 9));
        assert_eq!(checker.check_assignment(new.assignment), old.preferred_worker == Some(0));
    }
    cluster.update_workers(create_workers(10));
    assert_eq!(cluster.place_scan(&splits), initial);
}

#[test]
fn membership_change_after_the_grace_period_moves_about_one_workers_splits() {
    let (mut cluster, splits) = (Cluster::new(create_workers(10)), create_splits(0, 5000, 64 * MB));
    let initial = cluster.place_scan(&splits);
    cluster.update_workers(create_workers(9));
    cluster.now += GRACE_PERIOD;
    cluster.update_workers(create_workers(9));
    let after_removal = cluster.place_scan(&splits);
    for placement in &after_removal {
        assert!(placement.preferred_worker.is_some() && placement.assignment.node() != get_node_key(9));
    }
    assert!((0.08..=0.12).contains(&compute_moved_fraction(&initial, &after_removal)));

    cluster.update_workers(create_workers(10));
    let after_return = cluster.place_scan(&splits);
    let moved_fraction = compute_moved_fraction(&initial, &after_return);
    assert!(moved_fraction < 0.005, "moved fraction: {moved_fraction}");

    cluster.update_workers(create_workers(11));
    let moved_fraction = compute_moved_fraction(&after_return, &cluster.place_scan(&splits));
    assert!((0.8..=1.2).contains(&(11.0 * moved_fraction)), "moved fraction: {moved_fraction}");
}

#[test]
fn previous_ring_places_splits_while_a_large_ring_is_built() {
    let (mut cluster, splits) = (Cluster::new(create_workers(3)), create_splits(0, 100, MB));
    let initial_bytes = cluster.budget.used_bytes();
    cluster.update_workers(create_workers(1000));
    assert_eq!(cluster.placer.ring().members().len(), 3);
    assert!(cluster.place_scan(&splits).iter().all(|placement| placement.preferred_worker.is_some()));

    cluster.wait_for_member_count(1000);
    assert!(cluster.place_scan(&splits).iter().any(|placement| placement.preferred_worker > Some(3)));
    assert!(cluster.budget.used_bytes() - initial_bytes > 30 * MB);
}

#[test]
fn previous_ring_stays_in_use_if_the_new_ring_exceeds_the_memory_budget() {
    let mut cluster = Cluster::new(create_workers(3));
    cluster.budget.set_limit(8 * MB);
    cluster.update_workers(create_workers(1000));
    assert_eq!(cluster.faults.node_count(Fault::DroppedFill), 1);
    let placements = cluster.place_scan(&create_splits(0, 100, MB));
    assert!(placements.iter().all(|placement| placement.preferred_worker < Some(3)));
}
