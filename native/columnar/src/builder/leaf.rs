//! Encodes one leaf, a vector at a time.

use std::ops::Range;

use bytes::BufMut;
use nearside_common::BufferReservation;

use super::sink::{BuildError, ChunkSink};
use super::strings::StringsBuilder;
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::{LeafMetadata, StringEncoding, VectorHeader};
use crate::encoding::floats;
use crate::encoding::integers::IntegerEncoder;
use crate::input::LeafInput;
use crate::schema::LeafKind;
use crate::selection::{RowMask, VECTOR_ROWS, set_bit_if};

/// The memory for one vector's values, its encoded bytes, and the encoder's set of distinct values.
const WORKSPACE_BYTES: usize = 32 << 10;

/// The maximum decoded size of a leaf's integers in one chunk. Offsets in the engine's blocks must
/// fit in 31 bits.
const MAX_DECODED_BYTES: usize = i32::MAX as usize;

/// One builder encodes all chunks of a leaf, so that they can share the reader's dictionary.
pub(super) struct LeafBuilder {
    kind: LeafKind,
    /// The integers of the pending vector: numbers, running totals, codes or string lengths.
    pending_values: Vec<i64>,
    /// The null rows of the pending vector.
    pending_nulls: RowMask,
    encoder: IntegerEncoder,
    encoded_vector: Vec<u8>,
    /// The headers of the vectors that have been written to the current chunk.
    headers: Buffer<u8>,
    /// The number of rows in those vectors.
    written_row_count: usize,
    /// The number of nulls in those vectors.
    written_null_count: usize,
    /// For a list leaf, the number of elements in the current chunk.
    element_count: i64,
    strings: StringsBuilder,
    _reservation: BufferReservation,
}

impl LeafBuilder {
    /// See [`BuilderOptions`](super::BuilderOptions) for `is_sparse` and `max_row_count`.
    pub(super) fn new(
        kind: LeafKind,
        is_sparse: bool,
        max_row_count: Option<usize>,
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        Ok(Self {
            _reservation: budget.reserve(WORKSPACE_BYTES)?,
            kind,
            pending_values: Vec::new(),
            pending_nulls: RowMask::default(),
            encoder: IntegerEncoder::default(),
            encoded_vector: Vec::new(),
            headers: Buffer::default(),
            written_row_count: 0,
            written_null_count: 0,
            element_count: 0,
            strings: StringsBuilder::new(is_sparse, max_row_count),
        })
    }

    pub(super) fn disable_compression(&mut self) {
        self.strings.disable_compression();
    }

    /// Returns the number of rows in the current chunk, including those of the pending vector.
    #[inline]
    pub(super) fn row_count(&self) -> usize {
        self.written_row_count + self.pending_values.len()
    }

    /// Appends the `rows` of `input`, and writes each vector that they complete to `sink`.
    pub(super) fn append_rows(
        &mut self,
        input: &LeafInput,
        mut rows: Range<usize>,
        sink: &mut impl ChunkSink,
        budget: BufferBudget<'_>,
    ) -> Result<(), BuildError> {
        if !rows.is_empty() {
            self.strings.begin_input(input, self.kind, self.written_non_null_count(), budget)?;
        }
        while !rows.is_empty() {
            let end = rows.end.min(rows.start + VECTOR_ROWS - self.pending_values.len());
            self.append_to_pending_vector(input, rows.start..end, budget)?;
            rows.start = end;
            if self.pending_values.len() == VECTOR_ROWS {
                self.flush_vector(sink, budget)?;
            }
        }
        if self.row_count() * size_of::<i64>() > MAX_DECODED_BYTES {
            return Err(BuildError::ChunkTooLarge);
        }
        Ok(())
    }

    /// Writes the pending vector and the leaf's tables, and resets the builder for the next chunk.
    pub(super) fn finish_chunk(
        &mut self,
        sink: &mut impl ChunkSink,
        budget: BufferBudget<'_>,
    ) -> Result<LeafMetadata, BuildError> {
        if !self.pending_values.is_empty() {
            self.flush_vector(sink, budget)?;
        }
        let headers_offset = sink.position() as u32;
        sink.write_bytes(&self.headers)?;
        let dictionary_offset = sink.position() as u32;
        let dictionary_entry_count =
            self.strings.write_dictionary(self.kind, self.written_non_null_count(), sink)?;
        let metadata = LeafMetadata {
            row_count: self.written_row_count as u32,
            null_count: self.written_null_count as u32,
            dictionary_entry_count: dictionary_entry_count as u32,
            headers_offset,
            dictionary_offset,
            symbol_table_offset: sink.position() as u32,
            has_reader_dictionary: self.strings.has_reader_dictionary(),
        };
        self.strings.finish_chunk(sink)?;
        self.headers.clear();
        (self.written_row_count, self.written_null_count, self.element_count) = (0, 0, 0);
        Ok(metadata)
    }

    #[inline]
    fn written_non_null_count(&self) -> usize {
        self.written_row_count - self.written_null_count
    }

    fn append_to_pending_vector(
        &mut self,
        input: &LeafInput,
        rows: Range<usize>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        let (values, pending_start) = (&input.values[rows.clone()], self.pending_values.len());
        match self.kind {
            LeafKind::Bytes => {
                self.strings.append_strings(input, values, &mut self.pending_values, budget)?;
            }
            LeafKind::List => self.pending_values.extend(values.iter().map(|length| {
                self.element_count += length;
                self.element_count
            })),
            _ => self.pending_values.extend_from_slice(values),
        }
        if !input.validity.is_empty() {
            for (offset, value) in values.iter().enumerate() {
                // The validity bitmap of a string leaf is indexed by string, not by row.
                let index = if self.kind == LeafKind::Bytes { *value as usize } else { rows.start + offset };
                set_bit_if(&mut self.pending_nulls.0, pending_start + offset, !input.is_valid(index));
            }
        }
        Ok(())
    }

    fn flush_vector(
        &mut self,
        sink: &mut impl ChunkSink,
        budget: BufferBudget<'_>,
    ) -> Result<(), BuildError> {
        let header = self.encode_pending_vector(sink.position() as u32, budget);
        self.headers.reserve_additional(VectorHeader::SIZE_BYTES, budget)?;
        header.write_to(&mut self.headers);
        sink.write_bytes(&self.encoded_vector)?;

        self.written_row_count += self.pending_values.len();
        self.written_null_count += std::mem::take(&mut self.pending_nulls).count_rows();
        self.pending_values.clear();
        self.strings.finish_vector(header.string_encoding, self.written_non_null_count(), sink)
    }

    /// Encodes the pending vector into `encoded_vector`. `offset` is its position in the chunk.
    fn encode_pending_vector(&mut self, offset: u32, budget: BufferBudget<'_>) -> VectorHeader {
        let (has_nulls, has_inline_strings) =
            (!self.pending_nulls.is_empty(), self.strings.is_vector_inline());
        self.encoded_vector.clear();
        if has_nulls {
            self.pending_nulls.0.iter().for_each(|nulls| self.encoded_vector.put_u64_le(!nulls));
            // Running totals and string lengths are significant even in null rows.
            if self.kind != LeafKind::List && !has_inline_strings {
                self.fill_null_slots();
            }
        }
        let string_encoding = match has_inline_strings {
            true => self.strings.encode_inline_strings(&mut self.pending_values, budget),
            false => StringEncoding::Dictionary,
        };
        let scale = floats::encode_in_place(self.kind, &mut self.pending_values);
        let encoding = self.encoder.encode_vector(&self.pending_values, &mut self.encoded_vector);
        let length = self.encoded_vector.len() as u32;
        VectorHeader { encoding, offset, length, scale, has_nulls, string_encoding }
    }

    /// Sets each null row to the value of an adjacent row, so that nulls neither widen the vector's
    /// bounds nor break a run.
    fn fill_null_slots(&mut self) {
        let (values, nulls) = (&mut self.pending_values, &self.pending_nulls);
        let first_value = (0..values.len()).find(|row| !nulls.contains(*row)).map_or(0, |row| values[row]);
        nulls.for_each(|row| {
            values[row] = row.checked_sub(1).map_or(first_value, |previous| values[previous]);
        });
    }
}
