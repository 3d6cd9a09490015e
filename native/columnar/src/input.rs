//! The values of one leaf in one page, as the engine's reader decoded them.

use std::ops::Range;

use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::selection::get_bit;

/// The input buffers of one leaf, which are reused for each page. The strings can stay unchanged
/// for many pages, as the dictionary of the engine's reader does.
#[derive(Default)]
pub struct LeafInput {
    /// For each row: the number, the length of the list, or the index of the string.
    pub(crate) values: Buffer<i64>,
    /// A set bit for each number or string that is not null. Empty if there are no nulls.
    pub(crate) validity: Buffer<u64>,
    string_bytes: Buffer<u8>,
    string_offsets: Buffer<i32>,
    /// Whether the strings are the reader's dictionary. The dictionary of a number leaf holds each
    /// distinct value as a little-endian `i32`.
    pub(crate) is_dictionary: bool,
    /// Incremented each time the strings are replaced.
    pub(crate) generation: u64,
}

impl LeafInput {
    /// Returns whether the number or string at `index` is not null.
    #[inline]
    pub(crate) fn is_valid(&self, index: usize) -> bool {
        self.validity.is_empty() || get_bit(&self.validity, index)
    }

    #[inline]
    pub(crate) fn string_count(&self) -> usize {
        self.string_offsets.len().saturating_sub(1)
    }

    #[inline]
    pub(crate) fn get_string(&self, index: usize) -> &[u8] {
        self.get_concatenated_strings(index..index + 1)
    }

    #[inline]
    pub(crate) fn get_concatenated_strings(&self, indexes: Range<usize>) -> &[u8] {
        let get_offset = |index: usize| (self.string_offsets[index] - self.string_offsets[0]) as usize;
        &self.string_bytes[get_offset(indexes.start)..get_offset(indexes.end)]
    }

    pub(crate) fn total_string_bytes(&self) -> usize {
        self.string_bytes.len()
    }
}

/// Provides the buffers of a [`LeafInput`] for writing, after reserving their memory. Each buffer
/// retains its content until it is written again.
pub struct InputWriter<'a> {
    input: &'a mut LeafInput,
    budget: BufferBudget<'a>,
}

impl<'a> InputWriter<'a> {
    #[inline]
    pub fn new(input: &'a mut LeafInput, budget: BufferBudget<'a>) -> Self {
        Self { input, budget }
    }

    /// Returns a slot for each of `row_count` rows. The caller writes the row's number, the length
    /// of its list, or the index of its string.
    pub fn resize_values(&mut self, row_count: usize) -> Result<&mut [i64], OutOfMemory> {
        resize_buffer(&mut self.input.values, row_count, self.budget)
    }

    /// Returns a bitmap of `word_count` words. The caller sets the bit of each number or string
    /// that is not null. A `word_count` of zero means that there are no nulls.
    pub fn resize_validity(&mut self, word_count: usize) -> Result<&mut [u64], OutOfMemory> {
        resize_buffer(&mut self.input.validity, word_count, self.budget)
    }

    /// Replaces the strings, and returns slots for the `string_count + 1` offsets of the new ones.
    /// The first offset need not be zero: it corresponds to the start of the string bytes.
    pub fn begin_strings(
        &mut self,
        string_count: usize,
        is_dictionary: bool,
    ) -> Result<&mut [i32], OutOfMemory> {
        self.input.generation += 1;
        self.input.is_dictionary = is_dictionary;
        resize_buffer(&mut self.input.string_offsets, string_count + 1, self.budget)
    }

    /// Returns an empty `Vec` with capacity for the `total_bytes` of the new strings.
    pub fn reset_string_bytes(&mut self, total_bytes: usize) -> Result<&mut Vec<u8>, OutOfMemory> {
        self.input.string_bytes.clear_and_reserve(total_bytes, self.budget)?;
        Ok(&mut self.input.string_bytes)
    }
}

fn resize_buffer<'a, T: Copy + Default>(
    buffer: &'a mut Buffer<T>,
    length: usize,
    budget: BufferBudget<'_>,
) -> Result<&'a mut [T], OutOfMemory> {
    if buffer.capacity() < length {
        buffer.clear_and_reserve(length, budget)?;
    }
    buffer.resize(length, T::default());
    Ok(buffer)
}
