//! Reads the first and the last bytes of inline strings without decompressing them.

use super::strings::{InlineStrings, StringCodec};
use crate::selection::RowMask;

impl InlineStrings<'_> {
    /// Removes each of `rows` for whose string `predicate` returns false. It receives a prefix and a suffix
    /// of one to eight bytes, each in little-endian order and padded with zeros. A row is retained without
    /// a call if they are not readily available.
    pub(crate) fn retain_by_affixes(&self, rows: &mut RowMask, predicate: impl Fn((u64, u64)) -> bool) {
        let Some(bytes) = self.chunk.get_contiguous(self.get_stored_range(0..self.end_offsets.len())) else {
            return;
        };
        let get_stored = |row: usize| {
            let range = self.get_stored_range(row..row + 1);
            &bytes[range.start - self.start_offset..range.end - self.start_offset]
        };
        match self.codec {
            StringCodec::Plain => {
                rows.retain(|row| get_plain_affixes(get_stored(row)).is_none_or(&predicate));
            }
            StringCodec::Fsst(decoder) => {
                rows.retain(|row| decoder.get_boundary_symbols(get_stored(row)).is_none_or(&predicate));
            }
            StringCodec::Lz4 => {}
        }
    }
}

#[inline]
fn get_plain_affixes(string: &[u8]) -> Option<(u64, u64)> {
    match string.first_chunk().zip(string.last_chunk()) {
        Some((prefix, suffix)) => Some((u64::from_le_bytes(*prefix), u64::from_le_bytes(*suffix))),
        None => Some(((*string.first()?).into(), (*string.last()?).into())),
    }
}
