//! The bytes of a chunk in memory.

use std::borrow::Cow;
use std::ops::Range;

use bytes::Bytes;
use nearside_common::MAX_ENTRY_BYTES;

/// The size of every part of a chunk except the last. One part fits in one cache entry.
pub const CHUNK_PART_BYTES: usize = MAX_ENTRY_BYTES as usize;

/// The bytes of a chunk, as consecutive parts of [`CHUNK_PART_BYTES`] each. The parts are
/// reference-counted, so eviction cannot free them during a scan.
pub struct ChunkBytes {
    parts: Vec<Bytes>,
}

impl FromIterator<Bytes> for ChunkBytes {
    fn from_iter<I: IntoIterator<Item = Bytes>>(parts: I) -> Self {
        Self { parts: parts.into_iter().collect() }
    }
}

impl ChunkBytes {
    /// Returns the bytes in `range`, or `None` if the range spans several parts.
    #[inline]
    pub(super) fn get_contiguous(&self, range: Range<usize>) -> Option<&[u8]> {
        if range.is_empty() { Some(&[]) } else { self.get_part_suffix(range.start).get(..range.len()) }
    }

    /// Returns the bytes in `range`, which are copied if the range spans several parts. The caller
    /// must reserve the memory for a large copy.
    #[inline]
    pub(super) fn read_range(&self, range: Range<usize>) -> Cow<'_, [u8]> {
        self.get_contiguous(range.clone()).map(Cow::Borrowed).unwrap_or_else(|| {
            // This check bounds the allocation if the range comes from corrupt data.
            assert!(
                range.end <= self.parts.len() * CHUNK_PART_BYTES,
                "Corrupt chunk: the byte range {range:?} exceeds its {} parts",
                self.parts.len()
            );
            let mut copy = Vec::with_capacity(range.len());
            self.copy_range(range, &mut copy);
            Cow::Owned(copy)
        })
    }

    /// Appends the bytes in `range` to `output`.
    pub(super) fn copy_range(&self, mut range: Range<usize>, output: &mut Vec<u8>) {
        while !range.is_empty() {
            let suffix = self.get_part_suffix(range.start);
            assert!(
                !suffix.is_empty(),
                "Corrupt chunk: the byte range {range:?} starts at the end of a part"
            );
            let bytes = &suffix[..suffix.len().min(range.len())];
            output.extend_from_slice(bytes);
            range.start += bytes.len();
        }
    }

    /// Returns the bytes from `offset` to the end of the part that contains it.
    #[inline]
    fn get_part_suffix(&self, offset: usize) -> &[u8] {
        &self.parts[offset / CHUNK_PART_BYTES][offset % CHUNK_PART_BYTES..]
    }
}
