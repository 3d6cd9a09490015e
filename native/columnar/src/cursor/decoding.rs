//! Decodes one leaf of the cursor's current page.
//!
//! Numbers are passed to a callback in batches, so no buffer has to hold those of a whole page.

use std::ops::Range;

use super::{Cursor, ListElements};
use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::{
    Dictionary, LeafReader, MAX_SERVED_DICTIONARY_BYTES, StringEncoding, Vector, get_dictionary_entry,
};
use crate::encoding::floats;
use crate::schema::{LeafId, LeafKind};
use crate::selection::{RowMask, RowSelection, SelectionCapacity, VECTOR_ROWS, VectorRows, set_bit_if};

/// The strings of one leaf in one page, in the engine's layout.
#[derive(Default)]
pub struct DecodedStrings {
    bytes: Buffer<u8>,
    offsets: Buffer<i32>,
}

impl DecodedStrings {
    /// Returns the concatenated strings.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns zero, followed by the end offset of each string.
    #[inline]
    pub fn offsets(&self) -> &[i32] {
        &self.offsets
    }

    pub(super) fn release_if_oversized(&mut self) {
        self.bytes.release_if_oversized();
        self.offsets.release_if_oversized();
    }
}

impl Cursor {
    /// Returns the number of rows that the leaf has in the current page.
    pub fn count_rows(&mut self, id: LeafId) -> Result<usize, OutOfMemory> {
        Ok(self.select_leaf_rows(id)?.1.len())
    }

    /// Returns the number of values that [`Self::decode_numbers`] and [`Self::decode_codes`] emit. It
    /// is 1 if the leaf's vectors in this page hold one constant, and the number of rows otherwise.
    pub fn count_values(&mut self, id: LeafId) -> Result<usize, OutOfMemory> {
        let (reader, selection) = self.select_leaf_rows(id)?;
        Ok(if is_constant(reader, selection) { 1 } else { selection.len() })
    }

    /// Passes the leaf's numbers in the current page to `emit`, in batches of at most 2,048.
    pub fn decode_numbers(&mut self, id: LeafId, emit: impl FnMut(&[i64])) -> Result<(), OutOfMemory> {
        let (reader, selection) = self.select_leaf_rows(id)?;
        decode_integers(reader, selection, emit, |vector, _, values| {
            floats::decode_in_place(reader.leaf.kind, vector.header.scale, values);
        });
        Ok(())
    }

    /// Returns a bitmap of the leaf's non-null rows in the current page, or `None` if no row is null.
    pub fn decode_validity(&mut self, id: LeafId) -> Result<Option<impl AsRef<[u64]> + use<>>, OutOfMemory> {
        if self.get_reader(id).metadata.null_count == 0 {
            return Ok(None);
        }
        let (mut words, word_count) = (Buffer::default(), self.count_rows(id)?.div_ceil(64));
        words.clear_and_reserve(word_count, BufferBudget::for_serving(&self.memory))?;
        words.resize(word_count, 0u64);
        let ((reader, selection), mut bit_count) = (self.select_leaf_rows(id)?, 0);
        for (vector_index, rows) in selection.parts() {
            let validity = reader
                .read_vector(vector_index)
                .validity()
                .unwrap_or_else(|| RowMask::with_first_rows(VECTOR_ROWS));
            if matches!(rows, VectorRows::First(VECTOR_ROWS)) {
                let shift = bit_count % 64;
                for (word_index, word) in (bit_count / 64..).zip(validity.0) {
                    words[word_index] |= word << shift;
                    if shift > 0 {
                        words[word_index + 1] = word >> (64 - shift);
                    }
                }
                bit_count += VECTOR_ROWS;
                continue;
            }
            rows.for_each(|row| {
                set_bit_if(&mut words, bit_count, validity.contains(row));
                bit_count += 1;
            });
        }
        let non_null_count: usize = words.iter().map(|word| word.count_ones() as usize).sum();
        Ok((non_null_count < bit_count).then_some(words))
    }

    /// Passes the offsets of a list leaf in the current page to `emit`, in batches of at most 1,024.
    /// The offsets are zero, followed by the end index of each list among the page's elements.
    pub fn decode_list_offsets(
        &mut self,
        id: LeafId,
        mut emit: impl FnMut(&[i64]),
    ) -> Result<(), OutOfMemory> {
        let (reader, selection) = self.select_leaf_rows(id)?;
        let (mut batch, mut batch_length, mut element_count) = ([0; VECTOR_ROWS], 1, 0);
        for_each_list(reader, selection, |elements| {
            if batch_length == batch.len() {
                emit(&batch);
                batch_length = 0;
            }
            element_count += elements.len() as i64;
            batch[batch_length] = element_count;
            batch_length += 1;
        });
        emit(&batch[..batch_length]);
        Ok(())
    }

    /// Returns the leaf's dictionary if the engine should receive the current page as codes into it.
    pub fn choose_dictionary(&mut self, id: LeafId) -> Result<Option<&Dictionary>, OutOfMemory> {
        let scanned_row_count = self.page_scan_range.len();
        let remaining_row_count = self.row_count + self.following_row_count - self.page_scan_range.start;
        let (reader, selection) = self.select_leaf_rows(id)?;
        let Some(dictionary) = reader.dictionary.as_deref() else { return Ok(None) };
        // The engine evaluates an expression for every entry, once for all pages that share the
        // dictionary. For the reader's dictionary, this page's selectivity predicts their total rows.
        let is_beneficial = if reader.metadata.has_reader_dictionary {
            dictionary.is_in_use()
                || selection.len() * remaining_row_count > dictionary.entry_count() * scanned_row_count
        } else {
            selection.len() > dictionary.entry_count()
                && dictionary.stored_bytes() <= MAX_SERVED_DICTIONARY_BYTES
        };
        let has_codes =
            |vector_index| reader.read_header(vector_index).string_encoding == StringEncoding::Dictionary;
        if !is_beneficial
            || selection.len() == 0
            || !selection.parts().all(|(vector_index, _)| has_codes(vector_index))
        {
            return Ok(None);
        }
        dictionary.mark_in_use();
        Ok(Some(dictionary))
    }

    /// Returns the dictionary to which the results of [`Self::decode_codes`] refer.
    #[inline]
    pub fn get_dictionary(&self, id: LeafId) -> Option<&Dictionary> {
        self.get_reader(id).dictionary.as_deref()
    }

    /// Passes the leaf's dictionary codes in the current page to `emit`, in batches of at most 2,048.
    /// The code of a null is the dictionary's entry count. Call this only after
    /// [`Self::choose_dictionary`] has returned a dictionary.
    ///
    /// Returns false if the dictionary lacks one of the values. The emitted codes are then invalid.
    pub fn decode_codes(&mut self, id: LeafId, emit: impl FnMut(&[i64])) -> Result<bool, OutOfMemory> {
        let (reader, selection) = self.select_leaf_rows(id)?;
        let dictionary =
            reader.dictionary.as_deref().expect("Cannot decode the codes of a leaf without a dictionary");
        let number_codes = (reader.leaf.kind != LeafKind::Bytes).then(|| dictionary.number_codes());
        // A missing value has a negative code, which sets the sign bit of `code_union`.
        let (null_code, mut code_union) = (dictionary.entry_count() as i64, 0);
        decode_integers(reader, selection, emit, |vector, rows, values| {
            if let Some(number_codes) = number_codes {
                values.iter_mut().for_each(|value| *value = number_codes.get_code(*value).into());
            }
            if let Some(validity) = vector.validity() {
                let mut index = 0;
                rows.for_each(|row| {
                    values[index] = if validity.contains(row) { values[index] } else { null_code };
                    index += 1;
                });
            }
            code_union = values.iter().fold(code_union, |union, code| union | code);
        });
        Ok(code_union >= 0)
    }

    /// Returns the leaf's strings in the current page. A null is decoded as an empty string.
    pub fn decode_strings(&mut self, id: LeafId) -> Result<&DecodedStrings, OutOfMemory> {
        self.select_leaf_rows(id)?;
        let budget = BufferBudget::for_serving(&self.memory);
        let reader = &self.columns[id.column_index][id.leaf_index];
        let selection = get_selection(reader, &self.page, &self.list_elements[id.column_index]);
        let DecodedStrings { bytes, offsets } = &mut self.decoded_strings;
        bytes.clear();
        offsets.clear_and_reserve(selection.len() + 1, budget)?;
        offsets.push(0);
        let mut buffer = [0; VECTOR_ROWS];
        for (vector_index, rows) in selection.parts() {
            let vector = reader.read_vector(vector_index);
            if vector.header.string_encoding != StringEncoding::Dictionary {
                let strings = reader.read_inline_strings(&vector, &mut buffer);
                rows.try_for_each_run(|run| {
                    strings.decode_rows(run, bytes, budget, |end| offsets.push(end as i32))
                })?;
                continue;
            }
            let ((end_offsets, entries), validity) = (reader.dictionary_parts(), vector.validity());
            let mut codes = vector.integers().decode_rows(rows, &mut buffer).iter();
            rows.try_for_each_run(|run| {
                for (row, code) in run.zip(&mut codes) {
                    if validity.as_ref().is_none_or(|validity| validity.contains(row)) {
                        let entry = get_dictionary_entry(end_offsets, entries, *code as u32);
                        bytes.reserve_additional(entry.len(), budget)?;
                        bytes.extend_from_slice(entry);
                    }
                    offsets.push(bytes.len() as i32);
                }
                Ok(())
            })?;
        }
        Ok(&self.decoded_strings)
    }

    #[inline]
    fn get_reader(&self, id: LeafId) -> &LeafReader {
        &self.columns[id.column_index][id.leaf_index]
    }

    /// Returns the leaf's reader and its rows in the current page.
    fn select_leaf_rows(&mut self, id: LeafId) -> Result<(&LeafReader, &RowSelection), OutOfMemory> {
        if let Some(parent_index) = self.get_reader(id).leaf.parent
            && self.list_elements[id.column_index][parent_index].is_none()
        {
            self.select_list_elements(LeafId { leaf_index: parent_index, ..id }, id.leaf_index)?;
        }
        let reader = self.get_reader(id);
        Ok((reader, get_selection(reader, &self.page, &self.list_elements[id.column_index])))
    }

    /// Computes the `list_elements` of the list leaf `id`. `child_index` is one of the leaves that
    /// hold its elements.
    fn select_list_elements(&mut self, id: LeafId, child_index: usize) -> Result<(), OutOfMemory> {
        self.select_leaf_rows(id)?;
        let (reader, budget) = (self.get_reader(id), BufferBudget::for_serving(&self.memory));
        let child_row_count = self.columns[id.column_index][child_index].metadata.row_count as usize;
        let lists = get_selection(reader, &self.page, &self.list_elements[id.column_index]);

        let mut runs = Buffer::<Range<usize>>::default();
        runs.clear_and_reserve(lists.len(), budget)?;
        for_each_list(reader, lists, |list| match runs.last_mut() {
            Some(run) if run.end == list.start => run.end = list.end,
            _ => runs.push(list),
        });
        assert!(
            runs.iter().flat_map(|run| [run.start, run.end]).chain([child_row_count]).is_sorted(),
            "Corrupt chunk: the list offsets of {id:?} decrease or exceed its {child_row_count} elements"
        );

        let capacity = SelectionCapacity::for_runs(runs.iter().map(Range::len).sum(), runs.len());
        let reservation = budget.reserve(capacity.size_bytes())?;
        let mut selection = RowSelection::with_capacity(capacity);
        runs.drain(..).for_each(|run| selection.push_range(run));
        self.list_elements[id.column_index][id.leaf_index] =
            Some(ListElements { selection, _reservation: reservation });
        Ok(())
    }
}

/// Returns the rows of a leaf in `page`. `list_elements` belongs to the leaf's column, and must have
/// been computed for the leaf's parent.
fn get_selection<'a>(
    reader: &LeafReader,
    page: &'a RowSelection,
    list_elements: &'a [Option<ListElements>],
) -> &'a RowSelection {
    reader.leaf.parent.map_or(page, |parent_index| {
        &list_elements[parent_index]
            .as_ref()
            .expect("The elements of the parent list should be selected")
            .selection
    })
}

/// Decodes the stored integers of `selection`, calls `convert` on those of each vector, and passes
/// the results to `emit` in batches. If the selection is constant, it emits only one value.
fn decode_integers(
    reader: &LeafReader,
    selection: &RowSelection,
    mut emit: impl FnMut(&[i64]),
    mut convert: impl FnMut(&Vector<'_>, VectorRows<'_>, &mut [i64]),
) {
    let is_constant = is_constant(reader, selection);
    let (mut batch, mut batch_length) = ([0; 2 * VECTOR_ROWS], 0);
    for (vector_index, rows) in selection.parts().take(if is_constant { 1 } else { usize::MAX }) {
        let vector = reader.read_vector(vector_index);
        let rows = if is_constant { VectorRows::First(1) } else { rows };
        let buffer =
            batch[batch_length..].first_chunk_mut().expect("The batch should have capacity for a vector");
        convert(&vector, rows, vector.integers().decode_rows(rows, buffer));
        batch_length += rows.len();
        if batch_length >= VECTOR_ROWS {
            emit(&batch[..std::mem::take(&mut batch_length)]);
        }
    }
    emit(&batch[..batch_length]);
}

/// Calls `visit` with the range of element indexes of each list in `selection`.
fn for_each_list(reader: &LeafReader, selection: &RowSelection, mut visit: impl FnMut(Range<usize>)) {
    let mut buffer = [0; VECTOR_ROWS];
    for (vector_index, rows) in selection.parts() {
        let vector = reader.read_vector(vector_index);
        let ends = vector.integers().decode_all_rows(&mut buffer);
        let vector_start =
            vector_index.checked_sub(1).map_or(0, |previous| reader.read_header(previous).encoding.max);
        rows.for_each(|row| {
            let start = row.checked_sub(1).map_or(vector_start, |previous| ends[previous]);
            visit(start as usize..ends[row] as usize);
        });
    }
}

/// Returns whether all vectors in `selection` hold the same single value and have no nulls.
fn is_constant(reader: &LeafReader, selection: &RowSelection) -> bool {
    let mut constants = selection.parts().map(|(vector_index, _)| {
        let header = reader.read_header(vector_index);
        (!header.has_nulls && header.encoding.min == header.encoding.max)
            .then_some((header.encoding.min, header.scale))
    });
    constants.next().is_some_and(|first| first.is_some() && constants.all(|constant| constant == first))
}
