//! Scans chunks one page at a time. The cursor first filters the rows, and then decodes only the
//! leaves that the engine requests.

mod columns;
mod conjuncts;
mod decoding;
mod input_filter;
mod outcomes;
mod page_size;
mod projection;

use std::ops::Range;
use std::sync::Arc;

use nearside_common::{BufferReservation, MemoryBudget};

use self::columns::ColumnReaders;
pub use self::columns::{ChunkLayout, ChunkSource, CursorError};
use self::conjuncts::VectorContext;
pub use self::conjuncts::{
    BoundPredicate, CompiledConjunct, ConjunctSet, ConjunctStatistics, EvaluationCost,
};
pub use self::decoding::DecodedStrings;
pub use self::input_filter::InputColumn;
use self::page_size::{LEAF_WORKSPACE_BYTES, PageSizer};
use crate::buffer::BufferBudget;
use crate::chunk::ChunkBytes;
use crate::expression::EngineEvaluator;
use crate::filter::Filter;
use crate::selection::{RowMask, RowSelection, VECTOR_ROWS, set_bit_if};

/// The memory for the selection of a page, and for a copy of a vector that spans two parts of a chunk.
const WORKSPACE_BYTES: usize = 40 << 10;

/// The filters are reordered by selectivity at the start of each page, and after this many vectors.
const REORDER_INTERVAL_VECTORS: usize = 16;

/// What a cursor uses to select a page, besides its filters.
#[derive(Default)]
pub struct PageContext<'a> {
    /// Required if the cursor was opened with [`Cursor::open_lazy`].
    pub source: Option<&'a dyn ChunkSource>,
    /// They are applied after the filters, and must have begun the cursor's chunk.
    pub conjuncts: Option<&'a mut ConjunctSet>,
    pub evaluator: Option<&'a mut dyn EngineEvaluator>,
}

#[derive(Clone, Copy, Debug)]
pub struct CursorOptions {
    /// The number of rows in each of the cursor's chunks.
    pub row_count: usize,
    /// The number of rows in the later chunks of the same columns, which may share their dictionaries.
    pub following_row_count: usize,
    /// The engine's limit on the rows of a page.
    pub max_page_rows: u64,
    /// The engine's limit on the size of a page.
    pub max_page_bytes: u64,
}

/// The result of [`Cursor::advance_page`].
#[derive(Clone, Copy, Debug, Default)]
pub struct PageProgress {
    /// The number of rows in the page.
    pub row_count: usize,
    /// The number of scanned rows in vectors that the filters could not reject by their bounds.
    pub candidate_row_count: u64,
    /// The number of scanned rows in vectors that have a row to which the conjuncts were applied after it
    /// had passed the filters.
    pub tested_row_count: u64,
    /// The number of scanned rows in vectors that contributed rows to the page.
    pub covered_row_count: u64,
}

/// A position in one chunk of each column. All the chunks hold the same rows.
pub struct Cursor {
    memory: Arc<MemoryBudget>,
    columns: ColumnReaders,
    row_count: usize,
    following_row_count: usize,
    /// The first row that has been neither rejected nor added to a page.
    position: usize,
    /// The first vector that has not been filtered.
    next_vector_index: usize,
    /// The rows of the last filtered vector that passed and have not been added to a page.
    pending_rows: RowMask,
    page_sizer: PageSizer,
    /// The rows of the current page.
    page: RowSelection,
    /// The range of rows that was scanned to select the current page.
    page_scan_range: Range<usize>,
    /// The index of the last row of any page so far, plus one.
    returned_row_count: usize,
    /// For each column and list leaf, the elements of the lists in the current page. Computed on first use.
    list_elements: Vec<Vec<Option<ListElements>>>,
    decoded_strings: DecodedStrings,
    _reservation: BufferReservation,
}

struct ListElements {
    selection: RowSelection,
    _reservation: BufferReservation,
}

/// How far a vector has come through the filters and conjuncts.
#[derive(Default)]
struct VectorProgress {
    /// Whether its bounds allowed any row to pass the filters.
    is_candidate: bool,
    /// Whether the conjuncts were applied to a row that passes the filters.
    is_tested: bool,
}

impl Cursor {
    /// Opens a cursor on one chunk of each column. `load_chunk` returns the bytes of the chunk with a
    /// given index in `layouts`. `previous` is the cursor on the preceding chunks of the same
    /// columns, from which the new chunks can inherit dictionaries.
    ///
    /// Returns `None` if `load_chunk` does, or if the memory cannot be reserved.
    pub fn open(
        memory: &Arc<MemoryBudget>,
        layouts: &[ChunkLayout<'_>],
        mut load_chunk: impl FnMut(usize) -> Option<ChunkBytes>,
        options: CursorOptions,
        previous: Option<Self>,
    ) -> Option<Self> {
        let (mut cursor, budget) =
            (Self::open_lazy(memory, layouts, options, previous)?, BufferBudget::for_serving(memory));
        for (column_index, layout) in layouts.iter().enumerate() {
            cursor
                .columns
                .insert_column(column_index, *layout, load_chunk(column_index)?, None, budget)
                .ok()?;
        }
        Some(cursor)
    }

    /// Like [`Self::open`], but loads a column's chunk only when a filter or a conjunct reads the column,
    /// or when a row is selected. Leaves can be decoded only in a page that has rows.
    pub fn open_lazy(
        memory: &Arc<MemoryBudget>,
        layouts: &[ChunkLayout<'_>],
        options: CursorOptions,
        previous: Option<Self>,
    ) -> Option<Self> {
        // Release the previous cursor, except for the inherited dictionaries, before loading new chunks.
        let columns = ColumnReaders::new(layouts, previous.map(|cursor| cursor.columns).as_ref());
        let leaf_count: usize = layouts.iter().map(|layout| layout.leaves.len()).sum();
        let reservation = BufferBudget::for_serving(memory)
            .reserve(WORKSPACE_BYTES + leaf_count * LEAF_WORKSPACE_BYTES)
            .ok()?;
        Some(Self {
            memory: Arc::clone(memory),
            row_count: options.row_count,
            following_row_count: options.following_row_count,
            position: 0,
            next_vector_index: 0,
            pending_rows: RowMask::default(),
            page_sizer: PageSizer::new(layouts, options.max_page_rows, options.max_page_bytes),
            page: RowSelection::default(),
            page_scan_range: 0..0,
            returned_row_count: 0,
            list_elements: layouts
                .iter()
                .map(|layout| layout.leaves.iter().map(|_| None).collect())
                .collect(),
            decoded_strings: DecodedStrings::default(),
            columns,
            _reservation: reservation,
        })
    }

    #[inline]
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Returns the number of rows that have been rejected or added to a page.
    #[inline]
    pub fn scanned_row_count(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn is_finished(&self) -> bool {
        self.position == self.row_count
    }

    /// Returns the number of rows up to and including the last row of any page so far.
    #[inline]
    pub fn returned_row_count(&self) -> usize {
        self.returned_row_count
    }

    /// Returns whether the chunks may contain a row that passes `filter` although the engine's
    /// predicate rejects it, because its value is a NaN or equals a rounded bound.
    pub fn may_contain_inexact_values(&self, filter: &Filter) -> bool {
        filter.may_pass_inexact_values(&self.columns[filter.column_index()][0])
    }

    /// Selects the next page, which may be empty, from the rows before `end_row`.
    ///
    /// `is_lazy` returns true for the index of a column that the engine will probably not request.
    /// Such a column counts less towards the size of the page.
    pub fn advance_page(
        &mut self,
        filters: &mut [&mut Filter],
        end_row: usize,
        is_lazy: impl Fn(usize) -> bool,
    ) -> Result<PageProgress, CursorError> {
        self.advance_page_with(filters, PageContext::default(), end_row, is_lazy)
    }

    /// Like [`Self::advance_page`], with conjuncts or with chunks that are loaded on first use.
    pub fn advance_page_with(
        &mut self,
        filters: &mut [&mut Filter],
        mut context: PageContext<'_>,
        end_row: usize,
        is_lazy: impl Fn(usize) -> bool,
    ) -> Result<PageProgress, CursorError> {
        self.clear_page();
        let is_unfiltered =
            filters.is_empty() && context.conjuncts.as_deref().is_none_or(ConjunctSet::are_all_skipped);
        self.page_sizer.begin_page(is_unfiltered, is_lazy);
        self.select_page(filters, &mut context, end_row.min(self.row_count))
    }

    /// Narrows the current page to the rows at `positions` in it.
    ///
    /// # Panics
    ///
    /// Panics unless `positions` is strictly ascending and within the page.
    pub fn select_page_rows(&mut self, positions: &[i32]) {
        let (mut remaining_positions, mut position, mut page) = (positions, 0, RowSelection::default());
        for (vector_index, rows) in self.page.parts() {
            let mut mask = RowMask::default();
            rows.for_each(|row| {
                if remaining_positions.first() == Some(&position) {
                    set_bit_if(&mut mask.0, row, true);
                    remaining_positions = &remaining_positions[1..];
                }
                position += 1;
            });
            if !mask.is_empty() {
                page.push_mask(vector_index, &mask);
            }
        }
        assert!(
            remaining_positions.is_empty(),
            "Position {} is out of order or exceeds the page's {position} rows",
            remaining_positions[0]
        );
        self.clear_page();
        self.page = page;
    }

    /// Discards the current page.
    pub fn clear_page(&mut self) {
        self.page.clear();
        self.list_elements.iter_mut().flatten().for_each(|elements| *elements = None);
        self.decoded_strings.release_if_oversized();
    }

    /// Returns the index in the chunks of each row of the current page.
    pub fn collect_page_row_indexes(&self) -> Vec<u64> {
        let mut row_indexes = Vec::new();
        for (vector_index, rows) in self.page.parts() {
            rows.for_each(|row| row_indexes.push((vector_index * VECTOR_ROWS + row) as u64));
        }
        row_indexes
    }

    fn select_page(
        &mut self,
        filters: &mut [&mut Filter],
        context: &mut PageContext<'_>,
        end_row: usize,
    ) -> Result<PageProgress, CursorError> {
        filters.sort_by_key(|filter| filter.evaluation_rank());
        let (start_row, mut progress) = (self.position, PageProgress::default());
        while self.position < end_row && self.page.len() < self.page_sizer.max_rows() {
            let vector_index = self.position / VECTOR_ROWS;
            let vector_start = vector_index * VECTOR_ROWS;
            let scan_end = end_row.min(vector_start + VECTOR_ROWS);
            if vector_index == self.next_vector_index {
                // The bounds of a vector that spans two row groups describe neither group.
                let spans_end_row = scan_end < self.row_count.min(vector_start + VECTOR_ROWS);
                let vector = self.filter_next_vector(filters, context, spans_end_row)?;
                let row_count = if spans_end_row { 0 } else { (scan_end - self.position) as u64 };
                progress.candidate_row_count += if vector.is_candidate { row_count } else { 0 };
                progress.tested_row_count += if vector.is_tested { row_count } else { 0 };
            }
            let available_rows =
                self.pending_rows.intersection(&RowMask::with_first_rows(scan_end - vector_start));
            if available_rows.is_empty() {
                self.position = scan_end;
                continue;
            }
            let budget = BufferBudget::for_serving(&self.memory);
            self.columns.load_columns(0..self.list_elements.len(), context.source, budget)?;
            let fitting_rows = self.find_fitting_rows(vector_index, &available_rows);
            if fitting_rows != available_rows {
                if let Some(last_run) = fitting_rows.runs().last() {
                    self.add_to_page(vector_index, &fitting_rows, vector_start + last_run.end, &mut progress);
                }
                break;
            }
            self.add_to_page(vector_index, &fitting_rows, scan_end, &mut progress);
        }
        self.page_scan_range = start_row..self.position;
        self.returned_row_count = self.page.end_row().unwrap_or(self.returned_row_count);
        Ok(PageProgress { row_count: self.page.len(), ..progress })
    }

    /// Filters the next vector into `pending_rows`. If `applies_all_filters` is true, it also applies
    /// the filters that pass most rows.
    fn filter_next_vector(
        &mut self,
        filters: &mut [&mut Filter],
        context: &mut PageContext<'_>,
        applies_all_filters: bool,
    ) -> Result<VectorProgress, CursorError> {
        let (vector_index, budget) = (self.next_vector_index, BufferBudget::for_serving(&self.memory));
        if vector_index.is_multiple_of(REORDER_INTERVAL_VECTORS) {
            filters.sort_by_key(|filter| filter.evaluation_rank());
        }
        self.next_vector_index += 1;
        self.pending_rows = RowMask::default();
        let mut rows = RowMask::with_first_rows(self.row_count - vector_index * VECTOR_ROWS);
        if let Some(conjuncts) = &mut context.conjuncts {
            conjuncts.apply_imported_outcomes(vector_index, &mut rows);
            if rows.is_empty() {
                return Ok(VectorProgress { is_candidate: false, is_tested: filters.is_empty() });
            }
        }
        for filter in filters.iter_mut() {
            self.columns.load_columns([filter.column_index()], context.source, budget)?;
            if !filter.may_match_vector(&self.columns[filter.column_index()][0], vector_index, budget)? {
                return Ok(VectorProgress::default());
            }
        }
        for filter in filters
            .iter_mut()
            .filter(|filter| applies_all_filters || !filter.should_skip_vector(vector_index))
        {
            let leaf = &self.columns[filter.column_index()][0];
            filter.filter_vector(leaf, vector_index, &mut rows, budget)?;
            if rows.is_empty() {
                return Ok(VectorProgress { is_candidate: true, is_tested: false });
            }
        }
        if let Some(conjuncts) = &mut context.conjuncts {
            let (columns, source) = (&mut self.columns, context.source);
            let evaluator =
                context.evaluator.as_mut().map(|evaluator| &mut **evaluator as &mut dyn EngineEvaluator);
            conjuncts.filter_vector(
                &mut rows,
                &mut VectorContext { columns, source, evaluator, vector_index, budget },
            )?;
        }
        self.pending_rows = rows;
        Ok(VectorProgress { is_candidate: true, is_tested: context.conjuncts.is_some() })
    }

    /// Returns the leading `rows` of the vector at `vector_index` that fit in the current page. The
    /// rows are divided only if they do not fit in an empty page, and at least one is returned then.
    fn find_fitting_rows(&mut self, vector_index: usize, rows: &RowMask) -> RowMask {
        let max_rows = self.page_sizer.max_rows();
        if self.page.len() + rows.count_rows() <= max_rows
            && self.page_sizer.try_add_rows(&self.columns, vector_index, rows)
        {
            return *rows;
        }
        let (mut fitting_rows, mut fitting_count) = (RowMask::default(), 0);
        if self.page.len() > 0 {
            return fitting_rows;
        }
        // Halving the batch size limits the number of measurements for a page of many rows.
        let mut batch_size = rows.count_rows().min(max_rows).div_ceil(2);
        while batch_size > 0 {
            let batch =
                rows.difference(&fitting_rows).take_first_rows(batch_size.min(max_rows - fitting_count));
            if batch.is_empty() {
                break;
            }
            if self.page_sizer.try_add_rows(&self.columns, vector_index, &batch) {
                fitting_rows = fitting_rows.union(&batch);
                fitting_count += batch.count_rows();
            } else {
                batch_size /= 2;
            }
        }
        if fitting_count == 0 { rows.take_first_rows(1) } else { fitting_rows }
    }

    /// Moves `rows` from `pending_rows` to the page, and advances the cursor to `new_position`.
    fn add_to_page(
        &mut self,
        vector_index: usize,
        rows: &RowMask,
        new_position: usize,
        progress: &mut PageProgress,
    ) {
        self.page.push_mask(vector_index, rows);
        self.pending_rows = self.pending_rows.difference(rows);
        progress.covered_row_count += (new_position - self.position) as u64;
        self.position = new_position;
    }
}
