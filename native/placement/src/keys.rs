//! The hashes that determine placement. Changing any of them reassigns the data of every cluster.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The size of an HDFS block, and about the largest split that the engines create by default.
const SECTION_BYTES: u64 = 128 << 20;

/// The hash of a node's id. The two lowest bits are zero, so that an assignment can store its kind there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeKey(pub(crate) u64);

impl NodeKey {
    pub(crate) const KIND_MASK: u64 = 3;

    pub fn new(node_id: &str) -> Self {
        Self(xxh3_64(node_id.as_bytes()) & !Self::KIND_MASK)
    }

    /// Returns a uniformly distributed hash of this key and `seed`.
    pub fn hash_with_seed(self, seed: u64) -> u64 {
        xxh3_64_with_seed(&seed.to_le_bytes(), self.0)
    }

    /// Returns another key, which depends only on this one.
    pub(crate) fn derive_key(self) -> Self {
        Self(self.hash_with_seed(u64::MAX) & !Self::KIND_MASK)
    }
}

/// The hash of a node's host name or IP address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostKey(u64);

impl HostKey {
    pub fn new(host: &str) -> Self {
        Self(xxh3_64(host.as_bytes()))
    }
}

/// The position on the ring of one section, which is an aligned 128 MiB range of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SectionKey(pub u64);

impl SectionKey {
    /// Returns the key of the section that contains the midpoint of the split at `start` with `length`
    /// bytes. The keys of a file therefore do not depend on the split size.
    pub fn new(uri: &[u8], start: u64, length: u64) -> Self {
        Self(xxh3_64_with_seed(uri, start.saturating_add(length / 2) / SECTION_BYTES))
    }
}
