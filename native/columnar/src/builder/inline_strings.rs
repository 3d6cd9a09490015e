//! Collects and compresses the strings that a vector stores inline.

use nearside_common::BufferReservation;

use super::sink::{BuildError, ChunkSink};
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::{LZ4_LENGTH_BYTES, PREFIX_BOUNDS_BYTES, StringEncoding, get_string_prefix};
use crate::encoding::fsst::FsstEncoder;
use crate::input::LeafInput;
use crate::selection::VECTOR_ROWS;

/// FSST is used only after a chunk has this many bytes of inline strings. Training takes about a
/// millisecond, which is too expensive for less data.
const MIN_FSST_TOTAL_BYTES: usize = 32 << 10;
/// FSST is not used for a vector with a longer string, because decompression reserves eight bytes
/// for each code.
const MAX_FSST_STRING_BYTES: i64 = 256 << 10;
/// FSST is not used for strings with a shorter mean length. Decompressing those takes longer than
/// the engine's reader takes to read them.
const MIN_FSST_MEAN_BYTES: usize = 16;
/// FSST compresses strings in batches of about this size, which bounds its scratch memory.
const FSST_BATCH_BYTES: usize = 256 << 10;
/// LZ4 is tried for strings with at least this mean length. Unlike FSST, it finds long repetitions.
const MIN_LZ4_MEAN_BYTES: usize = 512;

#[derive(Default)]
pub(super) struct InlineStringsBuilder {
    /// The concatenated strings of the pending vector.
    uncompressed: Buffer<u8>,
    compressed: Buffer<u8>,
    /// The minimum and maximum string prefix of the pending vector, in the stored format.
    prefix_bounds: [u8; PREFIX_BOUNDS_BYTES],
    /// The uncompressed size of all inline strings in the current chunk.
    total_bytes: usize,
    /// Whether LZ4 has failed to halve the size of a vector in the current chunk.
    is_lz4_disabled: bool,
    fsst: FsstState,
}

/// The use of FSST in the current chunk.
#[derive(Default)]
enum FsstState {
    #[default]
    Untrained,
    Trained {
        encoder: Box<FsstEncoder>,
        _reservation: BufferReservation,
    },
    /// FSST saved less than a quarter of the vector on which it was trained.
    Disabled,
}

impl InlineStringsBuilder {
    /// Disables FSST and LZ4 for the current chunk.
    pub(super) fn disable_compression(&mut self) {
        (self.is_lz4_disabled, self.fsst) = (true, FsstState::Disabled);
    }

    /// Appends the strings of `input` at `indexes` to the pending vector, and their lengths to `lengths`.
    pub(super) fn append_strings(
        &mut self,
        input: &LeafInput,
        indexes: &[i64],
        lengths: &mut Vec<i64>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        let is_valid = |index: &i64| input.is_valid(*index as usize);
        let get_length =
            |index: &i64| if is_valid(index) { input.get_string(*index as usize).len() as i64 } else { 0 };
        let first_row = lengths.len();
        lengths.extend(indexes.iter().map(get_length));
        let appended_bytes = lengths[first_row..].iter().sum::<i64>() as usize;
        self.uncompressed.reserve_additional(appended_bytes, budget)?;
        self.total_bytes += appended_bytes;
        // Strings that are adjacent in the input are copied together.
        let runs = indexes.chunk_by(|left, right| left + 1 == *right && is_valid(left) && is_valid(right));
        for run in runs.filter(|run| is_valid(&run[0])) {
            let start = run[0] as usize;
            self.uncompressed.extend_from_slice(input.get_concatenated_strings(start..start + run.len()));
        }
        Ok(())
    }

    /// Chooses the encoding of the pending vector and compresses its strings. `lengths` holds the
    /// length of each string, and receives its stored length.
    pub(super) fn encode_vector(&mut self, lengths: &mut [i64], budget: BufferBudget<'_>) -> StringEncoding {
        let (min_prefix, max_prefix) = split_strings(&self.uncompressed, lengths)
            .map(get_string_prefix)
            .fold((i64::MAX, i64::MIN), |(min, max), prefix| (min.min(prefix), max.max(prefix)));
        self.prefix_bounds.copy_from_slice([min_prefix, max_prefix].map(i64::to_le_bytes).as_flattened());
        // If there is not enough memory to compress the strings, they are stored uncompressed.
        let mean_bytes =
            self.uncompressed.len() / lengths.iter().filter(|length| **length > 0).count().max(1);
        if mean_bytes >= MIN_LZ4_MEAN_BYTES && self.try_compress_lz4(lengths, budget) == Ok(true) {
            return StringEncoding::Lz4;
        }
        let uses_fsst = mean_bytes >= MIN_FSST_MEAN_BYTES
            && lengths.iter().all(|length| *length <= MAX_FSST_STRING_BYTES)
            && self.try_compress_fsst(lengths, budget) == Ok(true);
        if uses_fsst { StringEncoding::Fsst } else { StringEncoding::Plain }
    }

    /// Writes the strings of the pending vector, for which [`Self::encode_vector`] returned `encoding`.
    pub(super) fn write_vector(
        &mut self,
        encoding: StringEncoding,
        sink: &mut impl ChunkSink,
    ) -> Result<(), BuildError> {
        sink.write_bytes(&self.prefix_bounds)?;
        sink.write_bytes(if encoding == StringEncoding::Plain {
            &self.uncompressed
        } else {
            &self.compressed
        })?;
        self.uncompressed.clear();
        self.uncompressed.release_if_oversized();
        self.compressed.release_if_oversized();
        Ok(())
    }

    /// Writes the FSST symbol table, if there is one, and resets the builder for the next chunk.
    pub(super) fn finish_chunk(&mut self, sink: &mut impl ChunkSink) -> Result<(), BuildError> {
        if let FsstState::Trained { encoder, .. } = &std::mem::take(&mut self.fsst) {
            sink.write_bytes(encoder.symbol_table())?;
        }
        (self.total_bytes, self.is_lz4_disabled) = (0, false);
        Ok(())
    }

    /// Returns whether `compressed` now holds the strings as LZ4 blocks. If not, `lengths` is unchanged.
    fn try_compress_lz4(
        &mut self,
        lengths: &mut [i64],
        budget: BufferBudget<'_>,
    ) -> Result<bool, OutOfMemory> {
        if self.is_lz4_disabled {
            return Ok(false);
        }
        let mut stored_lengths = [0; VECTOR_ROWS];
        self.compressed.clear();
        for (string, stored_length) in split_strings(&self.uncompressed, lengths).zip(&mut stored_lengths) {
            if string.is_empty() {
                continue;
            }
            let start = self.compressed.len();
            let max_length = LZ4_LENGTH_BYTES + lz4_flex::block::get_maximum_output_size(string.len());
            self.compressed.reserve_additional(max_length, budget)?;
            self.compressed.extend((string.len() as u32).to_le_bytes());
            self.compressed.resize(start + max_length, 0);
            let block_length =
                lz4_flex::block::compress_into(string, &mut self.compressed[start + LZ4_LENGTH_BYTES..])
                    .expect("The LZ4 output buffer should have the maximum output size");
            self.compressed.truncate(start + LZ4_LENGTH_BYTES + block_length);
            *stored_length = (LZ4_LENGTH_BYTES + block_length) as i64;
            if self.compressed.len() * 2 > self.uncompressed.len() {
                self.is_lz4_disabled = true;
                return Ok(false);
            }
        }
        lengths.copy_from_slice(&stored_lengths[..lengths.len()]);
        Ok(true)
    }

    /// Returns whether `compressed` now holds the strings as FSST codes. If not, `lengths` is unchanged.
    fn try_compress_fsst(
        &mut self,
        lengths: &mut [i64],
        budget: BufferBudget<'_>,
    ) -> Result<bool, OutOfMemory> {
        let is_training_vector = matches!(self.fsst, FsstState::Untrained)
            && self.total_bytes >= MIN_FSST_TOTAL_BYTES
            && self.uncompressed.len() >= VECTOR_ROWS;
        if is_training_vector {
            let _training_reservation = budget.reserve(FsstEncoder::TRAINING_BYTES)?;
            let reservation = budget.reserve(FsstEncoder::SIZE_BYTES)?;
            let encoder =
                Box::new(FsstEncoder::from_sample(&split_strings(&self.uncompressed, lengths).collect()));
            self.fsst = FsstState::Trained { encoder, _reservation: reservation };
        }
        let FsstState::Trained { encoder, .. } = &self.fsst else { return Ok(false) };

        let mut stored_lengths = [0; VECTOR_ROWS];
        let stored_lengths = &mut stored_lengths[..lengths.len()];
        stored_lengths.copy_from_slice(lengths);
        let (mut remaining_strings, mut remaining_lengths) = (&self.uncompressed[..], &mut *stored_lengths);
        self.compressed.clear();
        while !remaining_lengths.is_empty() {
            let (mut string_count, mut batch_bytes) = (0, 0);
            while string_count < remaining_lengths.len() && batch_bytes < FSST_BATCH_BYTES {
                batch_bytes += remaining_lengths[string_count] as usize;
                string_count += 1;
            }
            let _scratch_reservation =
                budget.reserve(FsstEncoder::get_scratch_bytes(batch_bytes, string_count))?;
            self.compressed.reserve_additional(2 * batch_bytes, budget)?;
            let (batch_strings, batch_lengths);
            (batch_strings, remaining_strings) = remaining_strings.split_at(batch_bytes);
            (batch_lengths, remaining_lengths) = remaining_lengths.split_at_mut(string_count);
            encoder.compress_strings(batch_strings, batch_lengths, &mut self.compressed);
        }
        if is_training_vector && self.compressed.len() * 4 >= self.uncompressed.len() * 3 {
            (self.fsst, self.compressed) = (FsstState::Disabled, Buffer::default());
            return Ok(false);
        }
        lengths.copy_from_slice(stored_lengths);
        Ok(true)
    }
}

fn split_strings<'a>(mut bytes: &'a [u8], lengths: &'a [i64]) -> impl Iterator<Item = &'a [u8]> {
    lengths.iter().filter_map(move |length| bytes.split_off(..*length as usize))
}
