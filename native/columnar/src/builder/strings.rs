//! Chooses between dictionary codes and inline strings for each vector of a leaf.
//!
//! The engine evaluates an expression once for each dictionary entry instead of once for each row.
//! A leaf therefore stores the dictionary of the engine's reader, whatever its size. Other strings
//! go into a small dictionary until it is full, and are stored inline after that.

use super::dictionary::DictionaryBuilder;
use super::inline_strings::InlineStringsBuilder;
use super::sink::{BuildError, ChunkSink};
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::{MAX_SERVED_DICTIONARY_BYTES, StringEncoding};
use crate::input::LeafInput;
use crate::schema::LeafKind;
use crate::selection::VECTOR_ROWS;

/// A dictionary that exceeds either limit is full: it accepts only entries of the reader's dictionaries.
const MAX_SMALL_DICTIONARY_ENTRIES: usize = 16 << 10;
const MAX_SMALL_DICTIONARY_BYTES: usize = 512 << 10;

const UNKNOWN_CODE: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct StringsBuilder {
    /// Whether to store only those entries of the reader's dictionaries that some row uses.
    is_sparse: bool,
    /// An upper bound on the leaf's rows in all chunks, if one is known.
    max_row_count: Option<usize>,
    dictionary: DictionaryBuilder,
    /// Whether strings that are not in a dictionary of the reader are now stored inline.
    is_dictionary_full: bool,
    /// Whether the reader's dictionaries are ignored because they have about as many entries as rows.
    ignores_reader_dictionaries: bool,
    /// The size of the largest dictionary of the reader that has been merged, if any.
    max_reader_dictionary_bytes: Option<usize>,
    /// The entry count and the size in bytes of the reader's latest dictionary.
    last_reader_dictionary_size: Option<(usize, usize)>,
    /// The total entry count of the reader's dictionaries, which is how many values the engine would
    /// evaluate without the cache.
    reader_entry_count: usize,
    /// The entry count of `dictionary` when it was last written to a chunk.
    written_entry_count: Option<usize>,
    /// The code of each string of the input, or [`UNKNOWN_CODE`] until a row uses the string.
    input_codes: Buffer<u32>,
    /// The generation of the input's strings to which `input_codes` refers.
    input_generation: u64,
    /// Whether the pending vector stores its strings inline.
    is_vector_inline: bool,
    inline_strings: InlineStringsBuilder,
}

impl StringsBuilder {
    pub(super) fn new(is_sparse: bool, max_row_count: Option<usize>) -> Self {
        Self { is_sparse, max_row_count, ..Self::default() }
    }

    pub(super) fn disable_compression(&mut self) {
        self.inline_strings.disable_compression();
    }

    pub(super) fn is_vector_inline(&self) -> bool {
        self.is_vector_inline
    }

    pub(super) fn has_reader_dictionary(&self) -> bool {
        self.max_reader_dictionary_bytes.is_some() && !self.ignores_reader_dictionaries
    }

    /// Returns whether the reader's dictionaries save the engine at least a tenth of the evaluations
    /// for `row_count` rows.
    fn are_reader_dictionaries_useful(&self, row_count: usize) -> bool {
        self.reader_entry_count * 10 <= row_count * 9
    }

    /// Prepares to append rows of `input`, and merges its strings into the dictionary if they are a
    /// new dictionary of the reader. `non_null_count` is the number of non-null rows in the chunk.
    pub(super) fn begin_input(
        &mut self,
        input: &LeafInput,
        kind: LeafKind,
        non_null_count: usize,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        if std::mem::replace(&mut self.input_generation, input.generation) == input.generation {
            return Ok(());
        }
        self.input_codes.clear();
        if !input.is_dictionary || self.ignores_reader_dictionaries {
            return Ok(());
        }
        // The engine sends the same dictionary again after a page without one, such as a constant
        // page. The size identifies such a repetition, so that its entries are not counted twice.
        let size = Some((input.string_count(), input.total_string_bytes()));
        if std::mem::replace(&mut self.last_reader_dictionary_size, size) != size {
            let were_useless = self.is_dictionary_full
                && self.reader_entry_count > 0
                && !self.are_reader_dictionaries_useful(non_null_count);
            self.reader_entry_count += input.string_count();
            if were_useless
                || self.max_row_count.is_some_and(|count| !self.are_reader_dictionaries_useful(count))
            {
                self.ignores_reader_dictionaries = true;
                return Ok(());
            }
        }
        self.max_reader_dictionary_bytes =
            self.max_reader_dictionary_bytes.max(Some(input.total_string_bytes()));
        if self.is_sparse && kind == LeafKind::Bytes {
            return Ok(());
        }
        // Merging all entries now makes the dictionary identical in every chunk of the row group.
        if self.dictionary.entry_count() == 0 {
            self.dictionary.reserve_entries(input.string_count(), input.total_string_bytes(), budget)?;
        }
        self.input_codes.clear_and_reserve(input.string_count(), budget)?;
        for index in 0..input.string_count() {
            let is_null = kind == LeafKind::Bytes && !input.is_valid(index);
            let code =
                if is_null { 0 } else { self.dictionary.intern_value(input.get_string(index), budget)? };
            self.input_codes.push(code);
        }
        Ok(())
    }

    /// Appends the strings of `input` at `indexes` to the pending vector. `pending_values` receives
    /// the code of each string, or its length if the vector stores its strings inline.
    pub(super) fn append_strings(
        &mut self,
        input: &LeafInput,
        indexes: &[i64],
        pending_values: &mut Vec<i64>,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        if pending_values.is_empty() {
            self.is_vector_inline =
                self.is_dictionary_full && (!input.is_dictionary || self.ignores_reader_dictionaries);
        }
        if self.is_vector_inline {
            return self.inline_strings.append_strings(input, indexes, pending_values, budget);
        }
        if self.input_codes.is_empty() {
            self.input_codes.clear_and_reserve(input.string_count(), budget)?;
            self.input_codes.resize(input.string_count(), UNKNOWN_CODE);
        }
        for index in indexes.iter().map(|index| *index as usize) {
            if self.input_codes[index] == UNKNOWN_CODE {
                self.input_codes[index] = match input.is_valid(index) {
                    true => self.dictionary.intern_value(input.get_string(index), budget)?,
                    false => 0,
                };
            }
            pending_values.push(self.input_codes[index].into());
        }
        Ok(())
    }

    /// See [`InlineStringsBuilder::encode_vector`].
    pub(super) fn encode_inline_strings(
        &mut self,
        lengths: &mut [i64],
        budget: BufferBudget<'_>,
    ) -> StringEncoding {
        self.inline_strings.encode_vector(lengths, budget)
    }

    /// Writes the vector's inline strings, if it has any, and checks whether the dictionary is full.
    /// `non_null_count` is the number of non-null rows in the chunk, including this vector.
    pub(super) fn finish_vector(
        &mut self,
        encoding: StringEncoding,
        non_null_count: usize,
        sink: &mut impl ChunkSink,
    ) -> Result<(), BuildError> {
        if encoding != StringEncoding::Dictionary {
            self.inline_strings.write_vector(encoding, sink)?;
        }
        let entry_count = self.dictionary.entry_count();
        let is_nearly_all_distinct = entry_count * 32 > non_null_count * 31 && entry_count > VECTOR_ROWS / 2;
        self.is_dictionary_full |= is_nearly_all_distinct
            || entry_count > MAX_SMALL_DICTIONARY_ENTRIES
            || self.dictionary.total_entry_bytes() > MAX_SMALL_DICTIONARY_BYTES;
        Ok(())
    }

    /// Writes the dictionary, unless the chunk can inherit it from the previous one, and returns its
    /// entry count. `non_null_count` is the number of non-null rows in the chunk.
    pub(super) fn write_dictionary(
        &mut self,
        kind: LeafKind,
        non_null_count: usize,
        sink: &mut impl ChunkSink,
    ) -> Result<usize, BuildError> {
        let entry_count = self.dictionary.entry_count();
        if kind != LeafKind::Bytes && self.is_sparse && entry_count >= non_null_count {
            return Ok(0);
        }
        // The merged dictionary of several row groups must not take much more heap than the reader does.
        let max_bytes =
            self.max_reader_dictionary_bytes.map(|bytes| MAX_SERVED_DICTIONARY_BYTES.max(bytes + bytes / 4));
        if self.has_reader_dictionary() && Some(self.dictionary.total_entry_bytes()) > max_bytes {
            let row_count = self.max_row_count.filter(|_| !self.is_sparse).unwrap_or(non_null_count);
            if self.are_reader_dictionaries_useful(row_count) {
                return Err(BuildError::DictionaryTooLarge);
            }
            self.ignores_reader_dictionaries = true;
        }
        if self.written_entry_count.replace(entry_count) != Some(entry_count) {
            self.dictionary.stored_parts().into_iter().try_for_each(|part| sink.write_bytes(part))?;
        }
        Ok(entry_count)
    }

    /// Writes the FSST symbol table and resets the builder. The dictionary carries over to the next
    /// chunk only if it is the reader's.
    pub(super) fn finish_chunk(&mut self, sink: &mut impl ChunkSink) -> Result<(), BuildError> {
        self.inline_strings.finish_chunk(sink)?;
        if !self.has_reader_dictionary() {
            *self = Self::new(self.is_sparse, self.max_row_count);
        }
        Ok(())
    }
}
