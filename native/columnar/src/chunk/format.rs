//! The fixed-size structures of the chunk format.

use bytes::{Buf, BufMut};

use crate::encoding::floats::Scale;
use crate::encoding::integers::IntegerEncoding;

/// The size of the minimum and maximum prefix that precede a vector's inline strings.
pub(crate) const PREFIX_BOUNDS_BYTES: usize = 2 * size_of::<i64>();

/// The size of the decompressed length that precedes each LZ4 block.
pub(crate) const LZ4_LENGTH_BYTES: usize = size_of::<u32>();

/// How a vector stores its strings. The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StringEncoding {
    /// The vector has no inline strings: its integers are codes into the leaf's dictionary. Vectors
    /// of numbers and of lists also have this value.
    Dictionary = 0,
    /// The strings are inline and uncompressed.
    Plain = 1,
    /// The strings are inline and compressed with the leaf's FSST symbol table.
    Fsst = 2,
    /// The strings are inline. Each is its decompressed length as a `u32`, followed by an LZ4 block.
    /// An empty string takes no bytes.
    Lz4 = 3,
}

#[derive(Clone, Copy)]
pub(crate) struct VectorHeader {
    pub(crate) encoding: IntegerEncoding,
    /// The byte offset of the vector in its chunk.
    pub(crate) offset: u32,
    /// The size in bytes of the vector's validity bitmap and integers.
    pub(crate) length: u32,
    pub(crate) scale: Scale,
    pub(crate) has_nulls: bool,
    pub(crate) string_encoding: StringEncoding,
}

impl VectorHeader {
    pub(crate) const SIZE_BYTES: usize = IntegerEncoding::SIZE_BYTES + 11;

    pub(crate) fn write_to(self, output: &mut Vec<u8>) {
        self.encoding.write_to(output);
        output.put_u32_le(self.offset);
        output.put_u32_le(self.length);
        output.put_slice(&[
            self.scale.map_or(0, |scale| scale + 1),
            self.has_nulls.into(),
            self.string_encoding as u8,
        ]);
    }

    pub(super) fn from_bytes(mut bytes: &[u8]) -> Self {
        use StringEncoding::{Dictionary, Fsst, Lz4, Plain};
        Self {
            encoding: IntegerEncoding::read_from(&mut bytes),
            offset: bytes.get_u32_le(),
            length: bytes.get_u32_le(),
            scale: bytes.get_u8().checked_sub(1),
            has_nulls: bytes.get_u8() != 0,
            string_encoding: [Dictionary, Plain, Fsst, Lz4][usize::from(bytes.get_u8())],
        }
    }

    /// Returns the byte offset in the chunk at which the vector's integers end.
    pub(super) fn end_offset(self) -> usize {
        (self.offset + self.length) as usize
    }
}

/// The counts of one leaf in one chunk, and the byte offsets of its three tables. Each table ends
/// where the next one starts. The caller stores this metadata outside the chunk.
#[derive(Clone, Copy, Debug)]
pub struct LeafMetadata {
    pub row_count: u32,
    pub null_count: u32,
    pub dictionary_entry_count: u32,
    pub headers_offset: u32,
    pub dictionary_offset: u32,
    pub symbol_table_offset: u32,
    /// Whether the engine's reader returned this leaf with a dictionary.
    pub has_reader_dictionary: bool,
}

impl LeafMetadata {
    /// Returns whether the leaf uses the dictionary of the previous chunk.
    pub(crate) fn inherits_dictionary(&self) -> bool {
        self.dictionary_entry_count > 0 && self.dictionary_offset == self.symbol_table_offset
    }
}

/// Returns the first eight bytes of `string`, padded with zeros, as an integer with the same order.
#[inline]
pub(crate) fn get_string_prefix(string: &[u8]) -> i64 {
    let pad_string = || std::array::from_fn(|index| string.get(index).copied().unwrap_or(0));
    i64::from_be_bytes(string.first_chunk().copied().unwrap_or_else(pad_string)) ^ i64::MIN
}

/// Returns entry `code` of a stored dictionary, given its `end_offsets` and concatenated `entries`.
#[inline]
pub(crate) fn get_dictionary_entry<'a>(end_offsets: &[[u8; 4]], entries: &'a [u8], code: u32) -> &'a [u8] {
    let get_end = |code: u32| u32::from_le_bytes(end_offsets[code as usize]) as usize;
    &entries[code.checked_sub(1).map_or(0, get_end)..get_end(code)]
}
