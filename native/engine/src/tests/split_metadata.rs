//! The stamp's encoding, and its compatibility with other releases.

use std::time::{Duration, UNIX_EPOCH};

use nearside_cache::{Invalidation, SplitCachePolicy, SplitEpochs};
use nearside_common::{Epoch, TableKey};
use nearside_policy::Decision;
use strum::IntoEnumIterator;

use super::fixture::*;
use crate::protocol::assign_splits_response::Assignment;
use crate::split_metadata::SplitCacheMetadata;

/// Version 1 of [`create_metadata`]. Workers of later releases must parse these bytes or bypass the cache.
const VERSION_1_STAMP: &[u8] = b"\xff\x01\x08\x02\x10\x01\x18\x01\x20\x07\x28\x09\x30\x80\x80\xc0\x01\
    \x39\x05\0\0\0\0\0\0\0\x45\0\0\x80\x3f\x48\x0b\x52\x0b\x09\x03\0\0\0\0\0\0\0\x10\x04";

fn create_metadata() -> SplitCacheMetadata {
    SplitCacheMetadata {
        policy: SplitCachePolicy {
            decision: Decision::Tag,
            is_memory_only: true,
            quota_bytes: Some(7),
            window_end: Some(UNIX_EPOCH + Duration::from_secs(9)),
            scan_bytes: 3 << 20,
            is_unusual_scan: true,
            projection_hash: 5,
            column_fraction: 1.0,
        },
        epochs: SplitEpochs {
            epoch: Epoch(11),
            recent_invalidations: vec![Invalidation { key: TableKey(3), epoch: Epoch(4) }],
        },
    }
}

/// Returns a stamp in the layout of release 0.1.0, with an epoch and one invalidation.
fn create_stamp_of_release_0_1_0(decision_code: u8) -> Vec<u8> {
    let fields: [&[u8]; 9] = [
        &[decision_code, 1, 0],
        &u64::MAX.to_be_bytes(),
        &0u32.to_be_bytes(),
        &FILE_BYTES.to_be_bytes(),
        &5u64.to_be_bytes(),
        &1f32.to_be_bytes(),
        &11u64.to_le_bytes(),
        &TableKey::new(SCHEMA, TABLE).0.to_le_bytes(),
        &u64::MAX.to_le_bytes(),
    ];
    fields.concat()
}

#[test]
fn version_1_has_a_fixed_encoding() {
    assert_eq!(create_metadata().encode(), VERSION_1_STAMP);
    assert_eq!(SplitCacheMetadata::decode(VERSION_1_STAMP), create_metadata());
}

#[test]
fn every_decision_round_trips() {
    for decision in Decision::iter().filter(|decision| *decision != Decision::OtherRelease) {
        let policy = SplitCachePolicy { decision, ..SplitCachePolicy::default() };
        let metadata = SplitCacheMetadata { policy, epochs: SplitEpochs::default() };
        assert_eq!(SplitCacheMetadata::decode(&metadata.encode()), metadata);
    }
}

#[test]
fn stamp_of_another_release_bypasses_the_cache_and_invalidates_nothing() {
    let replace_byte = |index: usize, value: u8| {
        let mut stamp = VERSION_1_STAMP.to_vec();
        stamp[index] = value;
        stamp
    };
    let (later_version, unknown_decision) = (replace_byte(1, 2), replace_byte(3, 100));
    let truncated = VERSION_1_STAMP[..VERSION_1_STAMP.len() - 1].to_vec();
    let stamps = (0..=20).map(create_stamp_of_release_0_1_0);
    let stamps =
        stamps.chain([later_version, unknown_decision, truncated, vec![200, 1, 2], vec![0xff], vec![]]);

    let fixture = Fixture::new("{}");
    let valid_request = create_split_request(&fixture.assign_one_split(&create_scan_request()));
    read_and_publish(&fixture.open_file(valid_request.clone()), 10);
    for stamp in stamps {
        let expected = SplitCacheMetadata {
            policy: SplitCachePolicy::for_other_release(),
            epochs: SplitEpochs::default(),
        };
        assert_eq!(SplitCacheMetadata::decode(&stamp), expected, "{stamp:?}");
        let file = fixture.open_file(create_split_request(&Assignment { stamp, ..Assignment::default() }));
        assert_eq!(file.decision(), Decision::OtherRelease);
        assert_eq!(read_and_publish(&file, 10), 10);
    }
    fixture.replace_rules("{}");
    assert_eq!(read_and_publish(&fixture.open_file(valid_request), 10), 0);
}

#[test]
fn first_byte_is_no_decision_code() {
    let first_byte = create_metadata().encode()[0];
    assert!(first_byte > 20, "a worker of release 0.1.0 would read {first_byte} as a decision");
    assert!(Decision::iter().all(|decision| decision.code() != first_byte));
}

#[test]
fn stamp_with_eight_invalidations_is_small() {
    let mut metadata = create_metadata();
    metadata.epochs.recent_invalidations =
        vec![Invalidation { key: TableKey(u64::MAX), epoch: Epoch(u64::MAX) }; 8];
    assert!(metadata.encode().len() <= 256);
}

#[test]
fn worker_opens_a_split_with_any_corrupt_stamp() {
    let (fixture, mut random) = (Fixture::new("{}"), fastrand::Rng::with_seed(1));
    let mut parsed_count = 0;
    for _ in 0..2000 {
        let mut stamp = VERSION_1_STAMP.to_vec();
        for _ in 0..random.usize(1..4) {
            stamp[random.usize(..VERSION_1_STAMP.len())] = random.u8(..);
        }
        let file = fixture.open_file(create_split_request(&Assignment { stamp, ..Assignment::default() }));
        parsed_count += usize::from(file.decision() != Decision::OtherRelease);
    }
    assert!((1..2000).contains(&parsed_count));
}
