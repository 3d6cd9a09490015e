//! Reads the vectors of one leaf in one chunk.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use bytes::Buf;

use super::dictionary::Dictionary;
use super::format::{LeafMetadata, PREFIX_BOUNDS_BYTES, StringEncoding, VectorHeader};
use super::parts::ChunkBytes;
use super::strings::{InlineStrings, StringCodec};
use crate::buffer::{BufferBudget, OutOfMemory};
use crate::encoding::fsst::{FsstDecoder, SYMBOL_TABLE_BYTES};
use crate::encoding::integers::EncodedIntegers;
use crate::schema::Leaf;
use crate::selection::{RowMask, VECTOR_ROWS};

pub(crate) struct LeafReader {
    pub(crate) leaf: Leaf,
    pub(crate) metadata: LeafMetadata,
    /// `None` if the leaf's dictionary has no entries.
    pub(crate) dictionary: Option<Arc<Dictionary>>,
    chunk: Arc<ChunkBytes>,
    fsst_decoder: OnceCell<Box<FsstDecoder>>,
}

/// The header, the validity bitmap and the integers of one vector.
pub(crate) struct Vector<'a> {
    pub(crate) header: VectorHeader,
    row_count: usize,
    bytes: Cow<'a, [u8]>,
}

impl Vector<'_> {
    /// Returns the rows that are not null, or `None` if the vector has no nulls.
    #[inline]
    pub(crate) fn validity(&self) -> Option<RowMask> {
        self.header.has_nulls.then(|| RowMask::from_bytes(&self.bytes))
    }

    #[inline]
    pub(crate) fn integers(&self) -> EncodedIntegers<'_> {
        let bytes = &self.bytes[if self.header.has_nulls { RowMask::SIZE_BYTES } else { 0 }..];
        EncodedIntegers { encoding: self.header.encoding, row_count: self.row_count, bytes }
    }
}

impl LeafReader {
    /// `previous_dictionary` is the dictionary of the same leaf in the previous chunk.
    pub(crate) fn new(
        leaf: Leaf,
        metadata: LeafMetadata,
        chunk: Arc<ChunkBytes>,
        previous_dictionary: Option<&Arc<Dictionary>>,
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        let dictionary = if metadata.inherits_dictionary() {
            let inherited =
                previous_dictionary.expect("The leaf inherits a dictionary, but the previous chunk has none");
            Some(Arc::clone(inherited))
        } else if metadata.dictionary_entry_count > 0 {
            Some(Arc::new(Dictionary::new(Arc::clone(&chunk), &metadata, leaf.kind, budget)?))
        } else {
            None
        };
        if let Some(dictionary) = &dictionary
            && metadata.null_count > 0
        {
            dictionary.mark_has_nulls();
        }
        Ok(Self { leaf, metadata, dictionary, chunk, fsst_decoder: OnceCell::new() })
    }

    pub(crate) fn read_header(&self, vector_index: usize) -> VectorHeader {
        let start = self.metadata.headers_offset as usize + vector_index * VectorHeader::SIZE_BYTES;
        VectorHeader::from_bytes(&self.chunk.read_range(start..start + VectorHeader::SIZE_BYTES))
    }

    pub(crate) fn read_vector(&self, vector_index: usize) -> Vector<'_> {
        let header = self.read_header(vector_index);
        let row_count = VECTOR_ROWS.min(self.metadata.row_count as usize - vector_index * VECTOR_ROWS);
        Vector {
            header,
            row_count,
            bytes: self.chunk.read_range(header.offset as usize..header.end_offset()),
        }
    }

    pub(crate) fn vector_count(&self) -> usize {
        (self.metadata.row_count as usize).div_ceil(VECTOR_ROWS)
    }

    /// Returns [`Dictionary::stored_parts`], or two empty slices if the leaf has no dictionary.
    pub(crate) fn dictionary_parts(&self) -> (&[[u8; 4]], &[u8]) {
        self.dictionary.as_ref().map_or((&[], &[]), |dictionary| dictionary.stored_parts())
    }

    /// Returns the minimum and the maximum string prefix of a vector that has inline strings.
    pub(crate) fn read_prefix_bounds(&self, header: VectorHeader) -> (i64, i64) {
        let mut bytes =
            &*self.chunk.read_range(header.end_offset()..header.end_offset() + PREFIX_BOUNDS_BYTES);
        (bytes.get_i64_le(), bytes.get_i64_le())
    }

    /// Returns a reader of the inline strings of `vector`. It stores their end offsets in `buffer`.
    pub(crate) fn read_inline_strings<'a>(
        &'a self,
        vector: &Vector<'_>,
        buffer: &'a mut [i64; VECTOR_ROWS],
    ) -> InlineStrings<'a> {
        let end_offsets = vector.integers().decode_all_rows(buffer);
        compute_running_totals(end_offsets);
        let codec = match vector.header.string_encoding {
            StringEncoding::Fsst => StringCodec::Fsst(self.get_fsst_decoder()),
            StringEncoding::Lz4 => StringCodec::Lz4,
            StringEncoding::Plain | StringEncoding::Dictionary => StringCodec::Plain,
        };
        let start_offset = vector.header.end_offset() + PREFIX_BOUNDS_BYTES;
        InlineStrings { chunk: &self.chunk, start_offset, end_offsets, codec }
    }

    fn get_fsst_decoder(&self) -> &FsstDecoder {
        self.fsst_decoder.get_or_init(|| {
            let start = self.metadata.symbol_table_offset as usize;
            Box::new(FsstDecoder::new(&self.chunk.read_range(start..start + SYMBOL_TABLE_BYTES)))
        })
    }
}

/// Replaces each of `lengths` with the sum of the lengths up to and including it.
pub(crate) fn compute_running_totals(lengths: &mut [i64]) {
    lengths.iter_mut().fold(0, |total, length| {
        *length += total;
        *length
    });
}
