//! Placement when workers have scheduling delays.

use std::time::Duration;

use nearside_placement::{ScanId, SplitPlacement};

use crate::cluster::{Cluster, MB, create_splits, create_weighted_workers, create_workers, get_node_key};

/// Records that the splits of worker `i` were delayed by `delay_millis[i]` in the scan `scan_id`. Then
/// places another scan, and returns those of its placements that have a fallback worker.
fn find_fallback_placements(
    cluster: &mut Cluster,
    scan_id: u64,
    delay_millis: &[u64],
) -> Vec<SplitPlacement> {
    let splits = create_splits(0, 3000, MB);
    let assignments: Vec<_> =
        cluster.place_scan(&splits).iter().map(|placement| placement.assignment).collect();
    for (index, &millis) in delay_millis.iter().enumerate() {
        let assignment =
            *assignments.iter().find(|assignment| assignment.node() == get_node_key(index)).unwrap();
        let delay = Duration::from_millis(millis);
        cluster.placer.record_scheduling_delay(ScanId(scan_id), assignment, delay, cluster.now);
    }
    cluster.place_scan(&splits).into_iter().filter(|placement| placement.fallback_worker.is_some()).collect()
}

#[test]
fn slow_worker_sheds_splits_to_all_other_workers_in_proportion_to_its_delay_until_the_timeout() {
    let mut cluster = Cluster::new(create_weighted_workers(&[1.0, 1.0, 1.0, 0.0]));
    let placements = find_fallback_placements(&mut cluster, 1, &[10_000, 1000, 1000]);

    assert!((900..1100).contains(&placements.len()));
    let preferred_count = placements.iter().filter(|placement| placement.preferred_worker == Some(0)).count();
    assert!((70..130).contains(&preferred_count), "splits that prefer the slow worker: {preferred_count}");
    let count_fallbacks =
        |index| placements.iter().filter(|placement| placement.fallback_worker == Some(index)).count();
    assert_eq!(count_fallbacks(0), 0);
    assert!((1..=3).all(|index| count_fallbacks(index) > 250));

    cluster.now += Duration::from_mins(2);
    assert_eq!(find_fallback_placements(&mut cluster, 2, &[]), []);
}

#[test]
fn no_split_is_shed_if_delays_are_similar_or_short_or_there_is_one_worker() {
    for delay_millis in [&[9000, 5000, 4000][..], &[400, 0, 0], &[9000]] {
        let mut cluster = Cluster::new(create_workers(delay_millis.len()));
        assert_eq!(find_fallback_placements(&mut cluster, 1, delay_millis), [], "delays: {delay_millis:?}");
    }
}

#[test]
fn only_delayed_worker_stays_preferred_for_all_its_splits() {
    let placements = find_fallback_placements(&mut Cluster::new(create_workers(3)), 1, &[9000, 0, 0]);
    assert!(!placements.is_empty());
    assert!(placements.iter().all(|placement| placement.preferred_worker == Some(0)));
}

#[test]
fn only_the_slowest_worker_gets_fallbacks_if_scans_delay_different_workers() {
    let mut cluster = Cluster::new(create_workers(3));
    find_fallback_placements(&mut cluster, 1, &[2000, 0, 0]);
    find_fallback_placements(&mut cluster, 2, &[0, 9000, 0]);
    let placements = find_fallback_placements(&mut cluster, 3, &[0, 0, 3000]);
    assert!(!placements.is_empty());
    assert!(placements.iter().all(|placement| placement.preferred_worker == Some(1)));
}
