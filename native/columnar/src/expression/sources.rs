//! Reads the values that an expression refers to from the leaves of chunks.
//!
//! While a path is followed, each slot holds a *position*: the index of a row in the current leaf.
//! Positions ascend with the rows.
//!
//! The functions with large buffers are never inlined, which keeps the frames of the recursive
//! evaluation small.

use std::mem::replace;
use std::ops::Range;

use super::evaluator::Evaluator;
use super::kernels::datetime::unpack_timestamp;
use super::kernels::numbers::widen_real;
use super::program::{ElementSearch, Path, Selector, Source, SourceFormat, Step, StoredState};
use super::values::{Matches, NoValue, Truths, Values, to_range, to_slot};
use crate::buffer::OutOfMemory;
use crate::chunk::{LeafReader, StringEncoding, Vector, get_dictionary_entry};
use crate::encoding::floats;
use crate::schema::{LeafId, LeafKind};
use crate::selection::{RowMask, VECTOR_ROWS};

/// The rows of an evaluation, with a leaf in which they have positions.
#[derive(Clone, Copy)]
struct LeafRows<'a> {
    reader: &'a LeafReader,
    rows: RowMask,
    /// Whether each position is the row's own index in one vector, as it is outside of lists.
    is_aligned: bool,
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn get_reader(&self, id: LeafId) -> &'a LeafReader {
        &self.columns[id.column_index][id.leaf_index]
    }

    /// Replaces `output` with the values of `source` in `rows`.
    #[inline(never)]
    pub(super) fn read_values(
        &mut self,
        source: &Source,
        rows: &RowMask,
        output: &mut Values,
    ) -> Result<(), OutOfMemory> {
        let target = source.path.get_target();
        if source.format == SourceFormat::String {
            let coded_rows = self.read_codes(source, rows, output)?;
            return self.resolve_codes(self.get_reader(target), coded_rows, output);
        }
        let leaf = self.locate_source(source, rows, output)?;
        match source.format {
            SourceFormat::Nulls | SourceFormat::String => leaf.read_nulls(output),
            SourceFormat::Number => leaf.read_numbers(output),
            SourceFormat::ListLength => {
                leaf.read_list_ranges(output);
                output.map_slots(output.select_present(*rows), |_, slot| Ok(to_range(slot).len() as i64));
            }
            SourceFormat::ZonedTimestamp { has_fraction } => self.with_values(|this, picoseconds| {
                picoseconds.clone_from(output);
                if has_fraction {
                    LeafRows { reader: this.get_next_reader(target), ..leaf }.read_numbers(picoseconds);
                } else {
                    picoseconds.slots.fill(0);
                }
                leaf.read_numbers(output);
                output.map_slots(output.select_present(*rows), |row, packed| {
                    let (microseconds, is_utc) = unpack_timestamp(packed, picoseconds.slots[row]);
                    if is_utc { Ok(microseconds) } else { Err(NoValue::Undecided) }
                });
            }),
        }
        Ok(())
    }

    /// Replaces `output` with the strings of `source` in `rows`, except that it leaves dictionary codes
    /// unresolved. Returns the rows that have codes.
    #[inline(never)]
    pub(super) fn read_codes(
        &mut self,
        source: &Source,
        rows: &RowMask,
        output: &mut Values,
    ) -> Result<RowMask, OutOfMemory> {
        let leaf = self.locate_source(source, rows, output)?;
        let (mut coded_rows, mut buffer) = (RowMask::default(), [0; VECTOR_ROWS]);
        for (_, vector, vector_rows) in leaf.split_by_vector(output) {
            if vector.header.string_encoding == StringEncoding::Dictionary {
                leaf.gather_integers(&vector, vector_rows, output, &mut buffer, |_| {});
                coded_rows |= vector_rows;
                continue;
            }
            let strings = leaf.reader.read_inline_strings(&vector, &mut buffer);
            let mut positions = vector_rows;
            if !leaf.is_aligned {
                positions = RowMask::default();
                vector_rows.for_each(|row| positions.insert_row(output.slots[row] as usize % VECTOR_ROWS));
            }
            let (mut output_rows, mut start) = (vector_rows.iterate_rows(), self.workspace.arena.len());
            for run in positions.runs() {
                self.workspace.reserve_bytes(strings.estimate_decoded_bytes(run.clone()))?;
                strings.decode_rows(run, self.workspace.arena, self.workspace.budget, |end| {
                    let row = output_rows.next().expect("Each position should belong to one row");
                    output.slots[row] = to_slot(replace(&mut start, end)..end);
                })?;
            }
        }
        Ok(coded_rows)
    }

    /// Replaces the dictionary codes of `rows` with their strings.
    pub(super) fn resolve_codes(
        &mut self,
        reader: &LeafReader,
        rows: RowMask,
        values: &mut Values,
    ) -> Result<(), OutOfMemory> {
        let (end_offsets, entries) = reader.dictionary_parts();
        for row in rows.iterate_rows() {
            let entry = get_dictionary_entry(end_offsets, entries, values.slots[row] as u32);
            values.slots[row] = self.workspace.append_string(entry)?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn evaluate_contains(
        &mut self,
        list: &Path,
        search: &ElementSearch,
        rows: &RowMask,
        values: &mut Values,
    ) -> Result<Truths, OutOfMemory> {
        self.follow_path(list, rows, values)?.read_list_ranges(values);
        let mut matches = Matches::default();
        self.search_elements(search, rows, values, |values, row, position, has_null| match position {
            Some(_) => matches.passed.insert_row(row),
            None if has_null => values.nulls.insert_row(row),
            None => {}
        })?;
        Ok(Truths::from_matches(matches, values, *rows))
    }

    fn get_next_reader(&self, id: LeafId) -> &'a LeafReader {
        self.get_reader(LeafId { leaf_index: id.leaf_index + 1, ..id })
    }

    /// Replaces `output` with the positions of the values of `source`, and marks its undecided rows.
    fn locate_source(
        &mut self,
        source: &Source,
        rows: &RowMask,
        output: &mut Values,
    ) -> Result<LeafRows<'a>, OutOfMemory> {
        let leaf = self.follow_path(&source.path, rows, output)?;
        if source.has_states {
            let reader = self.get_next_reader(source.path.root);
            if reader.read_header(self.vector_index).encoding.max != StoredState::Decided as i64 {
                self.with_values(|_, states| {
                    states.clone_from(output);
                    LeafRows { reader, ..leaf }.read_numbers(states);
                    output.undecided =
                        rows.select_rows(|row| states.slots[row] != StoredState::Decided as i64);
                    output.may_fail =
                        rows.select_rows(|row| states.slots[row] == StoredState::MayFail as i64);
                });
            }
        }
        Ok(leaf)
    }

    /// Replaces `output` with the positions at the end of `path`.
    fn follow_path(
        &mut self,
        path: &Path,
        rows: &RowMask,
        output: &mut Values,
    ) -> Result<LeafRows<'a>, OutOfMemory> {
        output.clear_masks();
        let first_position = (self.vector_index * VECTOR_ROWS) as i64;
        output.slots.iter_mut().zip(first_position..).for_each(|(slot, position)| *slot = position);
        let mut leaf = LeafRows { reader: self.get_reader(path.root), rows: *rows, is_aligned: true };
        for (step, leaf_index) in &path.steps {
            match step {
                Step::Field => leaf.read_nulls(output),
                Step::Element { selector, is_required } => {
                    leaf.read_list_ranges(output);
                    leaf.is_aligned = false;
                    let missing = if *is_required { NoValue::MayFail } else { NoValue::Null };
                    match selector {
                        Selector::Index(index) => output
                            .map_slots(output.select_present(*rows), |_, slot| {
                                select_element(to_range(slot), *index).ok_or(missing)
                            }),
                        Selector::Key(search) => {
                            self.search_elements(search, rows, output, |values, row, position, _| {
                                values
                                    .set_result(row, position.map(|position| position as i64).ok_or(missing));
                            })?;
                        }
                    }
                }
            }
            leaf.reader = self.get_reader(LeafId { leaf_index: *leaf_index, ..path.root });
        }
        Ok(leaf)
    }

    /// Searches the elements of each present list in `lists`. Calls `visit` with the row, the position of
    /// the first match, and whether an element was null, which is valid only if there is no match.
    fn search_elements(
        &mut self,
        search: &ElementSearch,
        rows: &RowMask,
        lists: &mut Values,
        mut visit: impl FnMut(&mut Values, usize, Option<usize>, bool),
    ) -> Result<(), OutOfMemory> {
        let element_count = self.get_reader(search.leaf).metadata.row_count as usize;
        let (mut truths, mut evaluated_index) = (Truths::default(), None);
        for row in lists.select_present(*rows).iterate_rows() {
            let (mut elements, mut position, mut has_null) = (to_range(lists.slots[row]), None, false);
            while position.is_none() && !elements.is_empty() {
                let vector_index = elements.start / VECTOR_ROWS;
                if evaluated_index.replace(vector_index) != Some(vector_index) {
                    let outer_index = replace(&mut self.vector_index, vector_index);
                    let vector_rows = RowMask::with_first_rows(element_count - vector_index * VECTOR_ROWS);
                    let result = self.evaluate_condition(&search.is_match, &vector_rows, None);
                    self.vector_index = outer_index;
                    truths = result?;
                }
                // Test the elements that share a word of the masks.
                let (word_index, shift) = (elements.start % VECTOR_ROWS / 64, elements.start % 64);
                let count = elements.len().min(64 - shift);
                let select_bits = |mask: &RowMask| mask.0[word_index] >> shift & u64::MAX >> (64 - count);
                let matches = select_bits(&truths.may_be_true);
                position = (matches != 0).then(|| elements.start + matches.trailing_zeros() as usize);
                has_null |= select_bits(&truths.may_be_null) != 0;
                elements.start += count;
            }
            visit(lists, row, position, has_null);
        }
        Ok(())
    }
}

/// Returns the position of the element with the SQL `index` among `elements`.
fn select_element(elements: Range<usize>, index: i64) -> Option<i64> {
    let (start, end) = (elements.start as i64, elements.end as i64);
    let position = if index > 0 { start.checked_add(index - 1)? } else { end + index };
    (start..end).contains(&position).then_some(position)
}

impl<'a> LeafRows<'a> {
    /// Marks the rows whose position is null. Returns the index and the content of each vector that has
    /// any of the other positions, with the rows that have them.
    fn split_by_vector(self, positions: &mut Values) -> Vec<(usize, Vector<'a>, RowMask)> {
        let (mut parts, present_rows) = (Vec::new(), positions.select_present(self.rows));
        let get_vector_index = |row: usize| positions.slots[row] as usize / VECTOR_ROWS;
        let mut remaining_rows = present_rows.iterate_rows().peekable();
        while let Some(vector_index) = remaining_rows.peek().copied().map(get_vector_index) {
            let mut rows = if self.is_aligned { present_rows } else { RowMask::default() };
            while !self.is_aligned
                && let Some(row) = remaining_rows.next_if(|row| get_vector_index(*row) == vector_index)
            {
                rows.insert_row(row);
            }
            let vector = self.reader.read_vector(vector_index);
            let valid_rows = match vector.validity() {
                None => rows,
                Some(validity) if self.is_aligned => rows & validity,
                Some(validity) => {
                    rows.select_rows(|row| validity.contains(positions.slots[row] as usize % VECTOR_ROWS))
                }
            };
            positions.nulls |= rows - valid_rows;
            if !valid_rows.is_empty() {
                parts.push((vector_index, vector, valid_rows));
            }
            if self.is_aligned {
                break;
            }
        }
        parts
    }

    /// Replaces the positions of `rows` with the integers of `vector`, after passing those to `convert`.
    fn gather_integers(
        self,
        vector: &Vector<'_>,
        rows: RowMask,
        values: &mut Values,
        buffer: &mut [i64; VECTOR_ROWS],
        convert: impl FnOnce(&mut [i64]),
    ) {
        if self.is_aligned {
            return convert(vector.integers().decode_all_rows(&mut values.slots));
        }
        let integers = vector.integers().decode_all_rows(buffer);
        convert(integers);
        rows.for_each(|row| values.slots[row] = integers[values.slots[row] as usize % VECTOR_ROWS]);
    }

    fn read_nulls(self, positions: &mut Values) {
        if self.reader.metadata.null_count > 0 {
            self.split_by_vector(positions);
        }
    }

    #[inline(never)]
    fn read_numbers(self, values: &mut Values) {
        let (kind, mut buffer) = (self.reader.leaf.kind, [0; VECTOR_ROWS]);
        for (_, vector, rows) in self.split_by_vector(values) {
            self.gather_integers(&vector, rows, values, &mut buffer, |integers| {
                floats::decode_in_place(kind, vector.header.scale, integers);
                if kind == LeafKind::Real {
                    integers.iter_mut().for_each(|bits| *bits = widen_real(*bits));
                }
            });
        }
    }

    /// Replaces each position with the range of the positions of its list's elements.
    #[inline(never)]
    fn read_list_ranges(self, values: &mut Values) {
        let mut buffer = [0; VECTOR_ROWS];
        for (vector_index, vector, rows) in self.split_by_vector(values) {
            let ends = vector.integers().decode_all_rows(&mut buffer);
            let first_start = vector_index
                .checked_sub(1)
                .map_or(0, |previous| self.reader.read_header(previous).encoding.max);
            rows.for_each(|row| {
                let index = values.slots[row] as usize % VECTOR_ROWS;
                let start = index.checked_sub(1).map_or(first_start, |previous| ends[previous]);
                values.slots[row] = to_slot(start as usize..ends[index] as usize);
            });
        }
    }
}
