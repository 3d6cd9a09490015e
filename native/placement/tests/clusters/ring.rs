//! The balance and stability of the ring, without bounded load.

use nearside_placement::SectionKey;

use crate::cluster::{MB, create_ring, create_weighted_workers, create_workers, get_node_key, split_file};

#[test]
fn owned_fraction_is_within_ten_percent_of_the_weight_fraction() {
    for worker_count in [3, 10, 100, 450, 1000] {
        let weights: Vec<_> = [1.0, 0.5, 2.0, 0.0, 1.0].into_iter().cycle().take(worker_count).collect();
        let (ring, total_weight) =
            (create_ring(&create_weighted_workers(&weights)), weights.iter().sum::<f64>());
        for (index, weight) in weights.iter().enumerate() {
            let (actual, expected) = (ring.get_owned_fraction(get_node_key(index)), weight / total_weight);
            assert!(
                (actual - expected).abs() <= expected / 10.0,
                "worker {index} of {worker_count} owns {actual}, expected {expected}"
            );
        }
    }
}

#[test]
fn adding_or_removing_a_node_moves_only_the_keys_of_that_node() {
    const KEY_COUNT: u32 = 1_000_000;
    let mut random = fastrand::Rng::with_seed(1);
    for worker_count in [3, 10, 100, 1000] {
        let [larger, smaller] =
            [worker_count, worker_count - 1].map(|count| create_ring(&create_workers(count)));
        let added_node = get_node_key(worker_count - 1);
        let moved_count = (0..KEY_COUNT)
            .map(|_| SectionKey(random.u64(..)))
            .filter(|key| larger.find_owner(*key) != smaller.find_owner(*key))
            .inspect(|key| assert_eq!(larger.find_owner(*key), Some(added_node)))
            .count();
        let moved_fraction = moved_count as f64 / f64::from(KEY_COUNT);
        assert!(
            (0.8..=1.2).contains(&(moved_fraction * worker_count as f64)),
            "moved fraction with {worker_count} workers: {moved_fraction}"
        );
    }
}

/// Deployed workers have cached the sections that they own. Different owners would make every cache cold.
#[test]
fn owners_are_the_same_in_every_release_and_for_any_order_of_nodes() {
    for members in [create_workers(10), create_workers(10).into_iter().rev().collect()] {
        let ring = create_ring(&members);
        let find_owner_index =
            |section| (0..10).find(|index| ring.find_owner(section) == Some(get_node_key(*index))).unwrap();
        let splits = split_file("hdfs://lake/file", 1024 * MB, 128 * MB);
        let owner_indexes: Vec<_> = splits.map(|split| find_owner_index(split.section)).collect();
        assert_eq!(owner_indexes, [7, 6, 0, 7, 8, 7, 1, 5]);
    }
}

#[test]
fn section_keys_do_not_depend_on_the_split_size() {
    let list_sections = |split_bytes| {
        let mut sections: Vec<_> =
            split_file("file", 1024 * MB, split_bytes).map(|split| split.section).collect();
        sections.dedup();
        sections
    };
    assert_eq!(list_sections(128 * MB).len(), 8);
    for megabytes in [1, 32, 64, 120] {
        assert_eq!(list_sections(megabytes * MB), list_sections(128 * MB));
    }
}
