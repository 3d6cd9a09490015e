//! Selects the disk for each fill.

use smallvec::SmallVec;

/// Free space within the smallest disk's capacity divided by this value is treated as equal.
const FREE_SPACE_TOLERANCE_DIVISOR: u64 = 20;
/// The maximum ratio between the weights of the emptiest and the fullest disk.
const MAX_WEIGHT_RATIO: u64 = 8;

/// A disk that accepts fills.
#[derive(Clone, Copy)]
pub(crate) struct DiskCandidate {
    /// The position of the disk in its store's list of disks.
    pub(crate) index: usize,
    pub(crate) capacity_bytes: u64,
    /// The number of bytes that the disk can accept before it must evict.
    pub(crate) free_bytes: u64,
}

/// A smooth weighted round robin over bytes.
pub(crate) struct DiskSelector {
    /// For each disk, its weighted part of all bytes so far, minus the bytes that it has received.
    deficit_bytes: Box<[f64]>,
}

impl DiskSelector {
    pub(crate) fn new(disk_count: usize) -> Self {
        Self { deficit_bytes: vec![0.0; disk_count].into() }
    }

    /// Returns the index of the disk for a fill of `fill_bytes`, or `None` if `candidates` is empty.
    pub(crate) fn select_disk(&mut self, candidates: &[DiskCandidate], fill_bytes: u64) -> Option<usize> {
        let (weights, deficits) = (compute_weights(candidates)?, &mut self.deficit_bytes);
        let total_weight: f64 = weights.iter().sum();
        for (disk, weight) in candidates.iter().zip(weights) {
            deficits[disk.index] += fill_bytes as f64 * weight / total_weight;
        }
        let indexes = candidates.iter().map(|disk| disk.index);
        let selected_index = indexes.max_by(|left, right| deficits[*left].total_cmp(&deficits[*right]))?;
        deficits[selected_index] -= fill_bytes as f64;
        Some(selected_index)
    }
}

fn compute_weights(disks: &[DiskCandidate]) -> Option<SmallVec<f64, 16>> {
    let free_bytes = disks.iter().map(|disk| disk.free_bytes);
    let (min_free_bytes, max_free_bytes) = (free_bytes.clone().min()?, free_bytes.max()?);
    let tolerance_bytes = disks.iter().map(|disk| disk.capacity_bytes).min()? / FREE_SPACE_TOLERANCE_DIVISOR;
    let compute_weight = |disk: &DiskCandidate| {
        if max_free_bytes <= tolerance_bytes {
            // All disks are full. Weighting by capacity gives data the same lifetime on each disk.
            disk.capacity_bytes
        } else if max_free_bytes - min_free_bytes <= tolerance_bytes {
            1
        } else {
            disk.free_bytes.max(max_free_bytes / MAX_WEIGHT_RATIO)
        }
    };
    Some(disks.iter().map(|disk| compute_weight(disk) as f64).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the disk index of each fill. `disks` has the capacity and the free bytes of each disk.
    fn select_disks(disks: &[(u64, u64)], fill_count: usize) -> Vec<usize> {
        let to_candidate =
            |(index, &(capacity_bytes, free_bytes))| DiskCandidate { index, capacity_bytes, free_bytes };
        let candidates: Vec<_> = disks.iter().enumerate().map(to_candidate).collect();
        let mut selector = DiskSelector::new(disks.len());
        (0..fill_count).map(|_| selector.select_disk(&candidates, 100).unwrap()).collect()
    }

    fn count_first_disk_fills(disks: &[(u64, u64)], fill_count: usize) -> usize {
        select_disks(disks, fill_count).into_iter().filter(|index| *index == 0).count()
    }

    #[test]
    fn disks_with_similar_free_space_alternate_regardless_of_capacity() {
        assert_eq!(select_disks(&[(1000, 500), (9000, 540)], 6), [1, 0, 1, 0, 1, 0]);
    }

    #[test]
    fn disks_are_weighted_by_free_space_up_to_the_maximum_ratio() {
        assert_eq!(count_first_disk_fills(&[(1000, 200), (1000, 600)], 100), 25);
        assert_eq!(count_first_disk_fills(&[(1000, 0), (1000, 1000)], 90), 10);
    }

    #[test]
    fn full_disks_are_weighted_by_capacity() {
        assert_eq!(count_first_disk_fills(&[(1000, 10), (3000, 0)], 100), 25);
    }
}
