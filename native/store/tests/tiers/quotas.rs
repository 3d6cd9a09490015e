//! Table quotas and partition demotion.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use nearside_common::Timestamp;
use nearside_store::{DiskWriter, TableState, Tier};

use crate::fixture::{Fixture, MB};

const OBJECT_BYTES: u64 = 100_000;

/// A store whose disk writer and clock advance only when the test calls them.
struct ManualNode {
    fixture: Fixture,
    writer: DiskWriter,
    now: Timestamp,
}

impl ManualNode {
    fn open(path: &Path) -> Self {
        let (fixture, writer) = Fixture::on_disk_without_thread(path, 8 * MB, 32 * MB);
        Self { fixture, writer, now: Timestamp::now() }
    }

    fn get_table(&self) -> Arc<TableState> {
        self.fixture.store.context().tables().get_or_create_table("hive", "sales", "orders")
    }

    fn fill_objects(&mut self, object_indexes: Range<u64>) {
        for object_index in object_indexes {
            self.fixture.publish_range(object_index, 0..OBJECT_BYTES);
            self.writer.write_next_batch(Duration::ZERO);
        }
    }

    fn advance_one_minute(&mut self) {
        self.now = self.now.saturating_add(Duration::from_secs(61));
        self.fixture.store.context().tick(&self.fixture.retention, self.now);
        self.writer.tick(self.now);
        while self.writer.purge_next_segment() {}
    }
}

#[test]
fn table_stays_within_its_quota_after_a_restart_and_after_a_quota_reduction() {
    let directory = tempfile::tempdir().unwrap();
    let mut node = ManualNode::open(directory.path());
    node.get_table().set_quota(Some(100 * OBJECT_BYTES));
    node.fill_objects(0..200);
    assert_eq!(node.get_table().total_bytes(Tier::Disk), 100 * OBJECT_BYTES);
    drop(node);

    let mut node = ManualNode::open(directory.path());
    assert_eq!(
        (node.get_table().total_bytes(Tier::Disk), node.fixture.count_hits(0..100, OBJECT_BYTES)),
        (100 * OBJECT_BYTES, 100)
    );
    node.get_table().set_quota(Some(30 * OBJECT_BYTES));
    node.advance_one_minute();
    assert!((OBJECT_BYTES..=30 * OBJECT_BYTES).contains(&node.get_table().total_bytes(Tier::Disk)));
    assert!(node.get_table().total_bytes(Tier::Memory) <= 30 * OBJECT_BYTES);
}

#[test]
fn table_at_its_quota_replaces_unused_data_with_new_data() {
    let directory = tempfile::tempdir().unwrap();
    let mut node = ManualNode::open(directory.path());
    node.get_table().set_quota(Some(100 * OBJECT_BYTES));
    node.fill_objects(0..100);
    for iteration in 1..12 {
        assert_eq!(node.fixture.count_hits(0..10, OBJECT_BYTES), 10);
        node.fill_objects(iteration * 100..iteration * 100 + 30);
        node.advance_one_minute();
        assert!(node.get_table().total_bytes(Tier::Disk) <= 100 * OBJECT_BYTES);
    }
    assert_eq!(node.fixture.count_hits(10..60, OBJECT_BYTES), 0);
    assert!(node.fixture.count_hits(1100..1130, OBJECT_BYTES) > 0);
}

#[test]
fn demoted_partition_is_evicted_first_regardless_of_hits() {
    let directory = tempfile::tempdir().unwrap();
    let mut node = ManualNode::open(directory.path());
    // Objects 100 to 199 are in the partition `day=1`.
    node.fill_objects(0..200);
    assert_eq!(node.fixture.count_hits(100..200, OBJECT_BYTES), 100);
    node.get_table().set_demotion_time("day=1", Some(node.now));
    node.advance_one_minute();
    assert_eq!(
        node.fixture.count_hits(199..200, OBJECT_BYTES),
        1,
        "demotion must not evict while space is free"
    );
    node.fill_objects(200..370);
    assert_eq!(node.fixture.count_hits(0..90, OBJECT_BYTES), 90);
    assert!(node.fixture.count_hits(100..200, OBJECT_BYTES) < 70);
}
