//! The key of cached bytes.

use xxhash_rust::xxh3::xxh3_64;

/// The maximum length of a cache entry. No entry crosses a multiple of this offset in its object.
pub const MAX_ENTRY_BYTES: u64 = 1 << 20;

/// Identifies an immutable sequence of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// The 16-byte alignment of a `u128` would add padding to every index slot.
pub struct ObjectId([u64; 2]);

impl ObjectId {
    /// Hashes this id together with `offset`. The result is part of the disk format.
    #[inline]
    pub fn hash_with_offset(self, offset: u64) -> u64 {
        let mut input = [0; 24];
        input[..16].copy_from_slice(&u128::from(self).to_le_bytes());
        input[16..].copy_from_slice(&offset.to_le_bytes());
        xxh3_64(&input)
    }
}

impl From<u128> for ObjectId {
    fn from(hash: u128) -> Self {
        Self([hash as u64, (hash >> 64) as u64])
    }
}

impl From<ObjectId> for u128 {
    fn from(id: ObjectId) -> Self {
        u128::from(id.0[0]) | u128::from(id.0[1]) << 64
    }
}
