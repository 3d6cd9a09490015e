//! A consistent-hash ring with virtual nodes, which are called points here.

use crate::{NodeKey, SectionKey};

/// The relative standard deviation of a member's fraction of the ring is 1 / sqrt(point count): 1.6% at
/// weight 1, and 2.2% at the minimum weight.
const POINTS_PER_WEIGHT: f64 = 4096.0;

/// A point is a position on the ring in which these bits hold the index of the point's member.
const MEMBER_INDEX_MASK: u64 = 0xffff;

/// With this mean bucket size, a lookup reads one or two cache lines of points.
const POINTS_PER_BUCKET: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    /// The position, which is the key of the first worker that held it.
    pub key: NodeKey,
    pub weight: f64,
}

impl Member {
    fn point_count(&self) -> usize {
        (self.weight * POINTS_PER_WEIGHT) as usize
    }
}

/// A ring is determined by the keys and weights of its members alone.
#[derive(Default)]
pub struct Ring {
    /// The members that have at least one point, sorted by key.
    members: Vec<Member>,
    /// The points of all members, in ascending order.
    points: Vec<u64>,
    /// The positions are divided into equal buckets. For each, the index of the first point in or after it.
    bucket_starts: Vec<u32>,
    /// For each member, the fraction of all positions that it owns.
    owned_fractions: Vec<f64>,
}

impl Ring {
    /// If there are more members, those with the highest keys are omitted.
    pub const MAX_MEMBERS: usize = 10_000;

    pub fn new(mut members: Vec<Member>) -> Self {
        members.retain(|member| member.point_count() > 0);
        members.sort_by_key(|member| member.key);
        members.truncate(Self::MAX_MEMBERS);
        let mut points = Vec::with_capacity(members.iter().map(Member::point_count).sum());
        for (member_index, member) in (0..).zip(&members) {
            let positions = (0..member.point_count() as u64).map(|seed| member.key.hash_with_seed(seed));
            points.extend(positions.map(|position| position & !MEMBER_INDEX_MASK | member_index));
        }
        points.sort_unstable();

        let bucket_count = points.len().div_ceil(POINTS_PER_BUCKET);
        let mut bucket_starts = Vec::with_capacity(bucket_count);
        let mut owned_fractions = vec![0.0; members.len()];
        let mut previous_point = points.last().copied().unwrap_or(0);
        for (point_index, &point) in (0..).zip(&points) {
            bucket_starts.resize(get_bucket_index(point, bucket_count) + 1, point_index);
            owned_fractions[get_member_index(point)] +=
                point.wrapping_sub(previous_point) as f64 / u64::MAX as f64;
            previous_point = point;
        }
        bucket_starts.resize(bucket_count, points.len() as u32);
        Self { members, points, bucket_starts, owned_fractions }
    }

    /// Returns the memory that a ring of these `members` needs.
    pub(crate) fn estimate_bytes(members: &[Member]) -> u64 {
        let point_count: usize = members.iter().map(Member::point_count).sum();
        (point_count * size_of::<u64>() + point_count / POINTS_PER_BUCKET * size_of::<u32>()) as u64
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// Returns the member of the first point at or after `section`, or `None` if the ring is empty.
    pub fn find_owner(&self, section: SectionKey) -> Option<NodeKey> {
        self.iter_members_from(section).next().map(|index| self.members[index].key)
    }

    /// Returns the fraction of all positions that `node` owns, which is 0 if it is not a member.
    pub fn get_owned_fraction(&self, node: NodeKey) -> f64 {
        self.find_index(node).map_or(0.0, |index| self.owned_fractions[index])
    }

    pub(crate) fn find_index(&self, node: NodeKey) -> Option<usize> {
        self.members.binary_search_by_key(&node, |member| member.key).ok()
    }

    /// Returns the member index of every point in ring order, starting at the position of `section`.
    pub(crate) fn iter_members_from(&self, section: SectionKey) -> impl Iterator<Item = usize> {
        let bucket_index = get_bucket_index(section.0, self.bucket_starts.len());
        let bucket_start = self.bucket_starts.get(bucket_index).map_or(0, |start| *start as usize);
        let skipped_count =
            self.points[bucket_start..].iter().take_while(|point| **point < section.0).count();
        let (before, after) = self.points.split_at(bucket_start + skipped_count);
        after.iter().chain(before).copied().map(get_member_index)
    }
}

fn get_member_index(point: u64) -> usize {
    (point & MEMBER_INDEX_MASK) as usize
}

/// Maps `position` to `0..bucket_count`, preserving the order of positions.
fn get_bucket_index(position: u64, bucket_count: usize) -> usize {
    ((u128::from(position) * bucket_count as u128) >> 64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bucket_lookup_matches_binary_search() {
        let ring = Ring::new(["a", "b", "c"].map(|id| Member { key: NodeKey::new(id), weight: 1.0 }).into());
        let boundary_positions = ring.points.iter().flat_map(|point| [point - 1, *point, point + 1]);
        for position in boundary_positions.chain([0, u64::MAX]) {
            let point_index = ring.points.partition_point(|point| *point < position) % ring.points.len();
            let expected = get_member_index(ring.points[point_index]);
            assert_eq!(ring.iter_members_from(SectionKey(position)).next(), Some(expected));
        }
    }
}
