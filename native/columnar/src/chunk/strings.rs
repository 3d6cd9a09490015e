//! Reads the strings that a vector stores inline instead of in the leaf's dictionary.

use std::ops::Range;

use bytes::Buf;
use nearside_common::BufferReservation;

use super::format::LZ4_LENGTH_BYTES;
use super::parts::ChunkBytes;
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::encoding::fsst::{FsstDecoder, FsstWindow, WINDOW_CODES};

/// Consecutive strings with at least this many FSST codes are decompressed in windows, which avoids a
/// mispredicted branch for each string and each escape code.
const MIN_WINDOWED_CODES: usize = 256;

/// The inline strings of one vector.
pub(crate) struct InlineStrings<'a> {
    pub(super) chunk: &'a ChunkBytes,
    /// The byte offset of the first string in the chunk.
    pub(super) start_offset: usize,
    /// The end offset of each row's stored bytes, relative to `start_offset`.
    pub(super) end_offsets: &'a [i64],
    pub(super) codec: StringCodec<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum StringCodec<'a> {
    Plain,
    Fsst(&'a FsstDecoder),
    Lz4,
}

impl InlineStrings<'_> {
    /// Appends the strings of `rows` to `output`, and calls `record_end` with the end offset of each
    /// string in `output`.
    #[inline]
    pub(crate) fn decode_rows(
        &self,
        rows: Range<usize>,
        output: &mut Buffer<u8>,
        budget: BufferBudget<'_>,
        mut record_end: impl FnMut(usize),
    ) -> Result<(), OutOfMemory> {
        match self.codec {
            StringCodec::Plain => {
                let (stored, output_start) = (self.get_stored_range(rows.clone()), output.len());
                output.reserve_additional(stored.len(), budget)?;
                self.chunk.copy_range(stored.clone(), output);
                for end in &self.end_offsets[rows] {
                    record_end(output_start + self.start_offset + *end as usize - stored.start);
                }
                Ok(())
            }
            StringCodec::Fsst(decoder) => self.decode_fsst_rows(decoder, rows, output, budget, record_end),
            StringCodec::Lz4 => rows.into_iter().try_for_each(|row| {
                self.decompress_lz4(row, output, budget).map(|()| record_end(output.len()))
            }),
        }
    }

    /// Returns the size of the strings of `rows`, which for FSST is only an estimate by their stored size.
    pub(crate) fn estimate_decoded_bytes(&self, rows: Range<usize>) -> usize {
        match self.codec {
            StringCodec::Lz4 => rows.map(|row| self.get_lz4_length(row)).sum(),
            StringCodec::Plain | StringCodec::Fsst(_) => self.get_stored_range(rows).len(),
        }
    }

    /// Returns the decompressed length of the LZ4 string in `row`.
    pub(crate) fn get_lz4_length(&self, row: usize) -> usize {
        let stored = self.get_stored_range(row..row + 1);
        if stored.is_empty() {
            return 0;
        }
        (&*self.chunk.read_range(stored.start..stored.start + LZ4_LENGTH_BYTES)).get_u32_le() as usize
    }

    #[inline]
    fn decode_fsst_rows(
        &self,
        decoder: &FsstDecoder,
        rows: Range<usize>,
        output: &mut Buffer<u8>,
        budget: BufferBudget<'_>,
        mut record_end: impl FnMut(usize),
    ) -> Result<(), OutOfMemory> {
        let stored = self.get_stored_range(rows.clone());
        if stored.len() < MIN_WINDOWED_CODES {
            return rows.into_iter().try_for_each(|row| {
                self.decompress_fsst(decoder, self.get_stored_range(row..row + 1), output, budget)
                    .map(|()| record_end(output.len()))
            });
        }
        let mut window = FsstWindow::default();
        let mut stored_ends =
            self.end_offsets[rows].iter().map(|end| self.start_offset + *end as usize).peekable();
        for window_start in stored.clone().step_by(WINDOW_CODES) {
            let (window_end, output_start) = (stored.end.min(window_start + WINDOW_CODES), output.len());
            output
                .reserve_additional(FsstDecoder::get_required_capacity(window_end - window_start), budget)?;
            decoder.decompress_window(&self.chunk.read_range(window_start..window_end), &mut window, output);
            while let Some(stored_end) = stored_ends.next_if(|end| *end <= window_end) {
                record_end(output_start + decoder.get_decoded_length(&window, stored_end - window_start));
            }
        }
        assert!(stored_ends.peek().is_none(), "Corrupt chunk: a string ends after the byte range {stored:?}");
        Ok(())
    }

    #[inline]
    fn decompress_fsst(
        &self,
        decoder: &FsstDecoder,
        stored: Range<usize>,
        output: &mut Buffer<u8>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        output.reserve_additional(FsstDecoder::get_required_capacity(stored.len()), budget)?;
        let _reservation = self.reserve_copy(&stored, budget)?;
        decoder.decompress_into(&self.chunk.read_range(stored), output);
        Ok(())
    }

    fn decompress_lz4(
        &self,
        row: usize,
        output: &mut Buffer<u8>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        let (stored, length) = (self.get_stored_range(row..row + 1), self.get_lz4_length(row));
        if length == 0 {
            return Ok(());
        }
        let _reservation = self.reserve_copy(&stored, budget)?;
        let output_start = output.len();
        output.reserve_additional(length, budget)?;
        output.resize(output_start + length, 0);
        let block = &self.chunk.read_range(stored)[LZ4_LENGTH_BYTES..];
        let decompressed_length = lz4_flex::block::decompress_into(block, &mut output[output_start..]).ok();
        assert_eq!(decompressed_length, Some(length), "Corrupt LZ4 block in row {row}");
        Ok(())
    }

    /// Reserves the memory for the copy that [`ChunkBytes::read_range`] makes if `stored` spans
    /// several parts.
    #[inline]
    fn reserve_copy(
        &self,
        stored: &Range<usize>,
        budget: BufferBudget<'_>,
    ) -> Result<Option<BufferReservation>, OutOfMemory> {
        self.chunk.get_contiguous(stored.clone()).is_none().then(|| budget.reserve(stored.len())).transpose()
    }

    /// Returns the byte range in the chunk that stores the strings of `rows`.
    #[inline]
    pub(super) fn get_stored_range(&self, rows: Range<usize>) -> Range<usize> {
        let get_start =
            |row: usize| row.checked_sub(1).map_or(0, |previous| self.end_offsets[previous] as usize);
        self.start_offset + get_start(rows.start)..self.start_offset + get_start(rows.end)
    }
}
