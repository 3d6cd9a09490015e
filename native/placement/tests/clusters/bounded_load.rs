//! Bounded load, sticky assignments and bundles.

use nearside_placement::{AssignmentChecker, AssignmentKind, SplitAssignment};

use crate::cluster::{
    Cluster, MB, compute_loads, compute_moved_fraction, create_splits, create_weighted_workers,
    create_workers, split_file,
};

#[test]
fn five_workers_get_one_of_five_files_each() {
    for (table_id, batch_size) in (0..200).zip([1, 2, 1000].into_iter().cycle()) {
        let splits = create_splits(table_id, 5, 50 * MB);
        let placements = Cluster::new(create_workers(5)).place_scan_in_batches(&splits, batch_size);
        assert_eq!(compute_loads(5, &splits, &placements), [1.0; 5]);
    }
}

#[test]
fn one_huge_file_among_small_files_is_distributed_over_eight_workers() {
    for (table_id, batch_size) in (0..60).zip([1, 100, 1000].into_iter().cycle()) {
        let mut splits = create_splits(table_id, 100, MB);
        splits.extend(split_file(&format!("huge {table_id}"), 100 << 30, 64 * MB));
        let placements = Cluster::new(create_workers(8)).place_scan_in_batches(&splits, batch_size);
        let loads = compute_loads(8, &splits, &placements);
        assert!(loads.iter().all(|load| (0.5..=1.25).contains(load)), "loads: {loads:?}");
    }
}

#[test]
fn overflow_split_is_admitted_by_its_assigned_worker_and_is_assigned_there_again() {
    let (mut cluster, mut splits) = (Cluster::new(create_workers(20)), create_splits(0, 100, 64 * MB));
    let mut expected = cluster.place_scan(&splits);
    let checkers: Vec<_> = create_workers(20).into_iter().map(AssignmentChecker::new).collect();
    for placement in &expected {
        assert!(checkers[placement.preferred_worker.unwrap()].check_assignment(placement.assignment));
    }
    assert!(checkers.iter().map(|checker| checker.split_counts()[AssignmentKind::Overflow]).sum::<u64>() > 5);

    splits.reverse();
    expected.reverse();
    assert_eq!(cluster.place_scan_in_batches(&splits, 7), expected, "with reversed splits");
    assert_eq!(cluster.place_scan(&splits[..30]), expected[..30], "with a subset of the splits");
    assert_eq!(Cluster::new(create_workers(20)).place_scan(&splits), expected, "after a restart");
}

#[test]
fn large_scan_has_the_same_assignments_after_a_restart() {
    let mut splits = create_splits(0, 20_000, 64 * MB);
    let mut before = Cluster::new(create_workers(20)).place_scan(&splits);
    splits.reverse();
    before.reverse();
    let after = Cluster::new(create_workers(20)).place_scan(&splits);
    assert!(compute_moved_fraction(&before, &after) < 0.01);
}

#[test]
fn load_is_proportional_to_weight_up_to_twice_the_mean() {
    let splits = create_splits(0, 6000, 64 * MB);
    let measure_loads = |weights: &[f64]| {
        let placements = Cluster::new(create_weighted_workers(weights)).place_scan(&splits);
        compute_loads(weights.len(), &splits, &placements)
    };

    let unclamped = measure_loads(&[2.0, 1.0, 1.0, 0.0]);
    assert!((1.9..2.1).contains(&unclamped[0]) && unclamped[3] == 0.0, "loads: {unclamped:?}");
    let clamped = measure_loads(&[8.0, 1.0, 1.0, 1.0, 1.0, 1.0]);
    assert!((2.0..=2.3).contains(&clamped[0]), "loads: {clamped:?}");
}

#[test]
fn worker_with_zero_weight_admits_no_split() {
    let workers = create_weighted_workers(&[0.0, 0.0]);
    let placement = Cluster::new(workers.clone()).place_scan(&create_splits(0, 1, MB))[0];
    let checker = AssignmentChecker::new(workers[0]);
    assert_eq!((placement.preferred_worker, placement.fallback_worker), (None, None));
    assert!(!checker.check_assignment(placement.assignment));
    assert!(!checker.check_assignment(SplitAssignment::UNPLACED));

    let metrics: Vec<(&str, _)> =
        checker.split_counts().into_iter().map(|(kind, count)| (kind.into(), count)).collect();
    assert_eq!(
        metrics,
        [("unplaced_splits", 1), ("preferred_splits", 0), ("overflow_splits", 0), ("shed_splits", 1)]
    );
}

#[test]
fn small_splits_are_bundled_by_worker_from_the_second_scan_on() {
    let mut cluster = Cluster::new(create_workers(3));
    let splits = [create_splits(0, 900, 300_000), create_splits(1, 30, 2 * MB)].concat();
    assert!(cluster.placer.bundle_splits(&splits).into_iter().eq(0..splits.len()));
    let placements = cluster.place_scan(&splits);

    let first_indexes = cluster.placer.bundle_splits(&splits);
    let get_bundle_size =
        |first_index: &usize| first_indexes.iter().filter(|index| *index == first_index).count();
    assert_eq!(first_indexes.iter().map(get_bundle_size).max(), Some(13));
    for (&first_index, placement) in first_indexes.iter().zip(&placements) {
        assert_eq!(placement.preferred_worker, placements[first_index].preferred_worker);
    }
    assert!(first_indexes[900..].iter().all(|first_index| get_bundle_size(first_index) == 1));
    assert!(cluster.placer.bundle_splits(&splits[..8]).into_iter().eq(0..8));
}
