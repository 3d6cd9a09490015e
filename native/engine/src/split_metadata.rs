//! The serialized form of the coordinator's decisions, which a split carries as its JSON property `stamp`.
//!
//! ```text
//! | marker: 0xFF | version: u8 | protobuf `SplitCacheMetadata` |
//! ```
//!
//! Nodes are upgraded one at a time, so a worker can receive the stamp of any release. It parses only a
//! stamp with its own marker and version, and bypasses the cache for any other.
//!
//! Release 0.1.0 has no header. Its first byte is a decision code from 0 to 20, and its workers bypass
//! the cache for a code that they do not know. The marker is therefore a byte that is never a code.

use std::time::{Duration, SystemTime};

use nearside_cache::{Invalidation, SplitCachePolicy, SplitEpochs};
use nearside_common::{Epoch, TableKey, Timestamp};
use nearside_policy::Decision;
use prost::Message;

use crate::protocol::{self, split_cache_metadata};

const MARKER: u8 = 0xFF;

/// Increment this for any change that a worker of an earlier release would misinterpret.
const VERSION: u8 = 1;

const HEADER: [u8; 2] = [MARKER, VERSION];

#[derive(Debug, PartialEq)]
pub(crate) struct SplitCacheMetadata {
    pub(crate) policy: SplitCachePolicy,
    pub(crate) epochs: SplitEpochs,
}

impl SplitCacheMetadata {
    pub(crate) fn encode(&self) -> Vec<u8> {
        let Self { policy, epochs } = self;
        let to_message = |invalidation: &Invalidation| split_cache_metadata::Invalidation {
            key: invalidation.key.0,
            epoch: invalidation.epoch.0,
        };
        let message = protocol::SplitCacheMetadata {
            decision_code: policy.decision.code().into(),
            is_memory_only: policy.is_memory_only,
            is_unusual_scan: policy.is_unusual_scan,
            quota_bytes: policy.quota_bytes,
            window_end_seconds: policy.window_end.map(|end| Timestamp::from(end).0).filter(|end| *end > 0),
            scan_bytes: policy.scan_bytes,
            projection_hash: policy.projection_hash,
            column_fraction: policy.column_fraction,
            epoch: epochs.epoch.0,
            invalidations: epochs.recent_invalidations.iter().map(to_message).collect(),
        };
        let mut stamp = Vec::with_capacity(HEADER.len() + message.encoded_len());
        stamp.extend(HEADER);
        message.encode(&mut stamp).expect("a Vec grows as needed");
        stamp
    }

    /// For a stamp that is malformed or has another version or an unknown decision, returns the decision
    /// `other_release` with no epoch and no invalidations.
    pub(crate) fn decode(stamp: &[u8]) -> Self {
        Self::try_decode(stamp).unwrap_or_else(|| Self {
            policy: SplitCachePolicy::for_other_release(),
            epochs: SplitEpochs::default(),
        })
    }

    fn try_decode(stamp: &[u8]) -> Option<Self> {
        let message = protocol::SplitCacheMetadata::decode(stamp.strip_prefix(&HEADER)?).ok()?;
        let decision = Decision::from_code(message.decision_code.try_into().ok()?);
        if decision == Decision::OtherRelease {
            return None;
        }
        let policy = SplitCachePolicy {
            decision,
            is_memory_only: message.is_memory_only,
            quota_bytes: message.quota_bytes,
            window_end: (message.window_end_seconds)
                .map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into())),
            scan_bytes: message.scan_bytes,
            is_unusual_scan: message.is_unusual_scan,
            projection_hash: message.projection_hash,
            column_fraction: message.column_fraction,
        };
        let recent_invalidations = (message.invalidations.into_iter())
            .map(|invalidation| Invalidation {
                key: TableKey(invalidation.key),
                epoch: Epoch(invalidation.epoch),
            })
            .collect();
        Some(Self { policy, epochs: SplitEpochs { epoch: Epoch(message.epoch), recent_invalidations } })
    }
}
