//! Groups small splits that are probably cached into bundles, which the engine schedules as one split.
//! The engine takes longer to start such a split than the cache takes to serve it.

use std::collections::HashMap;

use crate::NodeKey;

/// A larger split is never bundled.
pub(crate) const MAX_SPLIT_BYTES: u64 = 1 << 20;
const MAX_BUNDLE_BYTES: u64 = 4 << 20;
const MAX_SPLITS_PER_BUNDLE: usize = 32;

/// The minimum number of bundles that a node gets from one batch, if it has that many splits. This
/// preserves parallelism when the splits turn out not to be cached.
const MIN_BUNDLES_PER_NODE: usize = 8;

pub(crate) struct BundleCandidate {
    /// The node to which the split was assigned before, or `None` if the split must not be bundled.
    pub(crate) node: Option<NodeKey>,
    pub(crate) size_bytes: u64,
}

/// Returns, for each of the `candidates`, the index of the first candidate in its bundle.
pub(crate) fn assign_bundles(candidates: &[BundleCandidate]) -> Vec<usize> {
    let mut indexes_by_node: HashMap<_, Vec<_>, foldhash::fast::RandomState> = HashMap::default();
    for (index, candidate) in candidates.iter().enumerate() {
        if let Some(node) = candidate.node {
            indexes_by_node.entry(node).or_default().push(index);
        }
    }
    let mut first_indexes: Vec<_> = (0..candidates.len()).collect();
    for indexes in indexes_by_node.values() {
        let max_split_count = (indexes.len() / MIN_BUNDLES_PER_NODE).clamp(1, MAX_SPLITS_PER_BUNDLE);
        let (mut first_index, mut split_count, mut bundle_bytes) = (indexes[0], 0, 0);
        for &index in indexes {
            let size_bytes = candidates[index].size_bytes;
            if split_count == max_split_count || bundle_bytes + size_bytes > MAX_BUNDLE_BYTES {
                (first_index, split_count, bundle_bytes) = (index, 0, 0);
            }
            first_indexes[index] = first_index;
            split_count += 1;
            bundle_bytes += size_bytes;
        }
    }
    first_indexes
}
