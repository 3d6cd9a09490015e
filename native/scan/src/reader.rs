//! Serves the pages of a cached row group batch or fragment.

use std::sync::Arc;

use nearside_cache::{Counter, Source};
use nearside_columnar::{
    BufferBudget, ChunkSource, Cursor, CursorError, CursorOptions, EngineEvaluator, PageContext,
};
use nearside_common::{ObjectId, memory_fractions};

use crate::chunk_source::ServedChunks;
use crate::conjuncts::ScanConjuncts;
use crate::context::ScanContext;
use crate::evaluator::MemoizingEvaluator;
use crate::filters::ScanFilters;
use crate::fragment_rows::FragmentRows;
use crate::keys::{FragmentKind, hash_fragment_rows};
use crate::lookup::{CachedColumn, look_up_fragment};
use crate::manifest::sum_chunk_bytes;
use crate::physical_input::PhysicalInput;
use crate::row_groups::{CHUNK_ROWS, ColumnExtent, RowGroupBatch};
use crate::steps::{PageReport, ResumePosition, Step};
use crate::usage::SplitUsage;

pub(crate) struct CachedReader {
    context: Arc<ScanContext>,
    /// The cursor of the current [`Step::Serve`].
    cursor: Option<Cursor>,
    cursor_origin: CursorOrigin,
    chunks: ServedChunks,
    /// `None` if all conjuncts are left to the engine.
    pub(crate) conjuncts: Option<ScanConjuncts>,
    /// The part of the current batch that follows the cursor's chunks. `None` if there is no such part.
    remaining_batch: Option<RemainingBatch>,
    /// The manifests of the batch or fragment that is being served.
    manifest_ids: Vec<ObjectId>,
    /// The number of rows of the current row group from which the current page was selected.
    covered_row_count: u64,
    /// The total size of the chunks that have been served.
    served_chunk_bytes: u64,
}

/// The position of a cursor's first row in the file.
#[derive(Default)]
struct CursorOrigin {
    /// The start of the byte range of the batch, or of the split for a fragment.
    range_start: u64,
    /// The index of the row in that batch. Zero for a fragment.
    first_row: u64,
    is_fragment: bool,
    /// `None` unless the cursor reads a fragment that was filtered by conjuncts.
    fragment_rows: Option<FragmentRows>,
}

/// The chunks of a batch that have not been served. Each step serves one chunk of every column.
struct RemainingBatch {
    batch: RowGroupBatch,
    /// The index in the batch of the first remaining row.
    first_row: u64,
    applies_conjuncts: bool,
}

impl CachedReader {
    pub(crate) fn new(context: Arc<ScanContext>, conjuncts: Option<ScanConjuncts>) -> Self {
        Self {
            chunks: ServedChunks::new(Arc::clone(&context), Vec::new()),
            conjuncts,
            context,
            cursor: None,
            cursor_origin: CursorOrigin::default(),
            remaining_batch: None,
            manifest_ids: Vec::new(),
            covered_row_count: 0,
            served_chunk_bytes: 0,
        }
    }

    pub(crate) fn cursor_mut(&mut self) -> Option<&mut Cursor> {
        self.cursor.as_mut()
    }

    pub(crate) fn is_serving(&self) -> bool {
        self.cursor.is_some()
    }

    pub(crate) fn served_chunk_bytes(&self) -> u64 {
        self.served_chunk_bytes
    }

    /// Begins to serve the split's most selective fragment. Returns false if none can be served.
    pub(crate) fn serve_fragment(
        &mut self,
        filters: &ScanFilters,
        physical_input: &mut PhysicalInput,
        source: &mut impl Source,
    ) -> bool {
        [FragmentKind::Conjuncts, FragmentKind::Filters]
            .into_iter()
            .any(|kind| self.try_serve_fragment(kind, filters, physical_input, source))
    }

    fn try_serve_fragment(
        &mut self,
        kind: FragmentKind,
        filters: &ScanFilters,
        physical_input: &mut PhysicalInput,
        source: &mut impl Source,
    ) -> bool {
        let Some(key) = &self.context.keys.fragments[kind] else { return false };
        let Some(fragment) = look_up_fragment(&self.context, key) else { return false };
        let fragment_rows = match kind {
            FragmentKind::Filters => None,
            FragmentKind::Conjuncts => {
                match FragmentRows::read_record(&self.context.entries, &fragment.chunks) {
                    None => return false,
                    rows => rows,
                }
            }
        };
        self.manifest_ids = key.object_ids().into();
        let rows_hash = hash_fragment_rows(&fragment.chunks);
        let columns = fragment.chunks.into_iter().map(|chunk| vec![chunk]).collect();
        self.chunks = ServedChunks::new(Arc::clone(&self.context), columns);
        // A fragment of version 1 can contain rows that pass the filters but not the engine's predicate.
        // The fallback reader could not find its position among such rows, so that fragment is a miss.
        let is_exact = |cursor: &Cursor| {
            !fragment.is_version_1
                || !filters.static_set.filters.iter().any(|filter| cursor.may_contain_inexact_values(filter))
        };
        let cursor = self.open_cursor(fragment.row_count, 0, false).filter(is_exact);
        if !self.try_install_cursor(cursor, false, source) {
            self.manifest_ids.clear();
            return false;
        }
        if let Some(conjuncts) = self.conjuncts.as_mut().filter(|_| kind == FragmentKind::Filters) {
            // Without memory for their outcomes, the conjuncts are left to the engine.
            _ = conjuncts.begin_chunk(&rows_hash, fragment.row_count as usize);
        }
        self.cursor_origin = CursorOrigin {
            range_start: self.context.split.start,
            first_row: 0,
            is_fragment: true,
            fragment_rows,
        };
        self.context.entries.increment_counter(Counter::FragmentHits, 1);
        self.count_saved_bytes(physical_input, |input| {
            input.begin_estimate([(fragment.row_count, fragment.extents)]);
        });
        true
    }

    /// Begins to serve `batch` from `columns`. Returns [`Step::Serve`], or a [`Step::Read`] of the
    /// batch if its first chunks cannot be served.
    pub(crate) fn serve_batch(
        &mut self,
        batch: &RowGroupBatch,
        columns: Vec<CachedColumn>,
        applies_conjuncts: bool,
        physical_input: &mut PhysicalInput,
        source: &mut impl Source,
    ) -> Step {
        self.manifest_ids = columns.iter().flat_map(|column| column.key.object_ids()).collect();
        let (column_extents, chunks): (Vec<_>, _) = columns
            .into_iter()
            .map(|CachedColumn { manifest, .. }| (manifest.extents.unwrap_or_default(), manifest.chunks))
            .unzip();
        self.chunks = ServedChunks::new(Arc::clone(&self.context), chunks);
        let applies_conjuncts = applies_conjuncts && self.conjuncts.is_some();
        let step = self
            .serve_chunks(RemainingBatch { batch: batch.clone(), first_row: 0, applies_conjuncts }, source);
        if step == Step::Serve {
            let row_groups = batch.row_groups.iter().enumerate().map(|(group_index, row_group)| {
                let get_extent =
                    |extents: &Vec<ColumnExtent>| extents.get(group_index).copied().unwrap_or_default();
                (row_group.row_count, column_extents.iter().map(get_extent).collect())
            });
            self.count_saved_bytes(physical_input, |input| input.begin_estimate(row_groups));
        }
        step
    }

    /// Ends the current step. If the current batch has more chunks, returns the step for their rows:
    /// [`Step::Serve`], or [`Step::Resume`] if they cannot be served.
    pub(crate) fn continue_batch(&mut self, source: &mut impl Source) -> Option<Step> {
        if let Some(conjuncts) = &mut self.conjuncts {
            conjuncts.finish_chunk(source);
        }
        if let Some(batch) = self.remaining_batch.take() {
            self.chunks.chunk_index += 1;
            return Some(self.serve_chunks(batch, source));
        }
        self.cursor = None;
        self.manifest_ids.clear();
        None
    }

    /// If the current batch has more chunks, returns the step that reads the split from their first row.
    pub(crate) fn get_fallback_step(&self) -> Option<Step> {
        self.remaining_batch.as_ref().map(|remaining| Step::Resume {
            range: remaining.batch.range.start..self.context.split.end,
            served_row_count: remaining.first_row,
        })
    }

    /// See [`SplitScan::advance_page`](crate::SplitScan::advance_page).
    pub(crate) fn advance_page(
        &mut self,
        filters: &mut ScanFilters,
        applies_dynamic_filters: bool,
        engine: &mut dyn EngineEvaluator,
        usage: &SplitUsage,
        physical_input: &mut PhysicalInput,
    ) -> Result<Option<usize>, CursorError> {
        let has_dynamic_filters = filters.has_dynamic_filters();
        let tests_all_domains =
            (applies_dynamic_filters || !has_dynamic_filters) && self.context.are_all_domains_testable();
        physical_input.set_tests_all_domains(tests_all_domains);
        if self.cursor_origin.is_fragment && !has_dynamic_filters && tests_all_domains {
            let includes_conjuncts = self.cursor_origin.fragment_rows.is_some();
            self.count_saved_bytes(physical_input, |input| input.count_filtered_columns(includes_conjuncts));
        }
        while let Some(cursor) = &mut self.cursor {
            if cursor.is_finished() {
                cursor.clear_page();
                break;
            }
            // A page stays within one row group, so that the engine's requests are attributed to that group.
            let first_row = self.cursor_origin.first_row;
            let group_end = physical_input.seek_to_row(first_row + cursor.scanned_row_count() as u64);
            let end_row = group_end.map_or(usize::MAX, |group_end| (group_end - first_row) as usize);
            let mut active_filters = filters.collect_filters(applies_dynamic_filters);
            let (mut context, mut evaluator) =
                (PageContext { source: Some(&self.chunks), ..PageContext::default() }, None);
            if let Some(conjuncts) = self.conjuncts.as_mut().filter(|conjuncts| conjuncts.is_active()) {
                let budget = BufferBudget::for_serving(self.context.entries.memory());
                context.conjuncts = Some(&mut conjuncts.set);
                context.evaluator = Some(evaluator.insert(MemoizingEvaluator {
                    program: &conjuncts.program,
                    engine: &mut *engine,
                    budget,
                }));
            }
            let progress = cursor
                .advance_page_with(&mut active_filters, context, end_row, |column_index| {
                    usage.is_column_lazy(column_index)
                })
                .inspect_err(|_| cursor.clear_page())?;
            let is_finished = cursor.is_finished();
            self.covered_row_count = progress.covered_row_count;
            self.count_saved_bytes(physical_input, |input| {
                input.record_tested_rows(progress.tested_row_count);
                input.record_filtered_rows(progress.candidate_row_count, progress.row_count > 0);
            });
            // Returning an empty page at the end of a chunk lets the engine yield its thread.
            if progress.row_count > 0 || is_finished {
                return Ok(Some(progress.row_count));
            }
        }
        Ok(None)
    }

    /// Counts the blocks that the engine has requested from the current page.
    pub(crate) fn record_page(&self, page: &PageReport<'_>, physical_input: &mut PhysicalInput) {
        self.count_saved_bytes(physical_input, |input| input.record_page(page, self.covered_row_count));
    }

    pub(crate) fn get_resume_position(&self) -> ResumePosition {
        let (CursorOrigin { range_start, first_row, is_fragment, fragment_rows }, cursor) =
            (&self.cursor_origin, self.cursor.as_ref());
        let page_rows = cursor.into_iter().flat_map(Cursor::collect_page_row_indexes);
        let locate_row =
            |row: u64| fragment_rows.as_ref().map_or(first_row + row, |rows| rows.get_ordinal(row));
        let last_returned_row = (cursor.map_or(0, Cursor::returned_row_count) as u64).checked_sub(1);
        ResumePosition {
            range: *range_start..self.context.split.end,
            is_fragment: *is_fragment,
            returned_row_count: last_returned_row.map_or(*first_row, |row| locate_row(row) + 1),
            page_row_indexes: page_rows.map(locate_row).collect(),
        }
    }

    /// Discards the remaining chunks of the current batch. The current page can still be decoded.
    pub(crate) fn discard_remaining_batch(&mut self) {
        self.remaining_batch = None;
        self.conjuncts.iter_mut().for_each(ScanConjuncts::discard_chunk);
    }

    pub(crate) fn close_cursor(&mut self) {
        self.cursor = None;
    }

    /// Removes the manifests and conditions of the batch or fragment that is being served from the cache.
    pub(crate) fn remove_served_manifests(&self) {
        let ids = self
            .manifest_ids
            .iter()
            .copied()
            .chain(self.conjuncts.iter().flat_map(ScanConjuncts::record_ids));
        ids.for_each(|id| self.context.entries.remove_range(id, 0..1));
    }

    /// Serves the next chunk of each column of a batch.
    fn serve_chunks(&mut self, remaining: RemainingBatch, source: &mut impl Source) -> Step {
        let RemainingBatch { batch, first_row, applies_conjuncts } = remaining;
        let end_row = batch.row_count.min(first_row + CHUNK_ROWS);
        // Conjuncts often rule out a whole chunk, so its columns are loaded only when they are needed.
        let cursor = self.open_cursor(end_row - first_row, batch.row_count - end_row, applies_conjuncts);
        if self.try_install_cursor(cursor, applies_conjuncts, source) {
            self.cursor_origin =
                CursorOrigin { range_start: batch.range.start, first_row, ..CursorOrigin::default() };
            if applies_conjuncts
                && let Some((conjuncts, cursor)) = self.conjuncts.as_mut().zip(self.cursor.as_mut())
            {
                let rows_hash = self.context.keys.hash_chunk_rows(&batch, first_row);
                if conjuncts.begin_chunk(&rows_hash, cursor.row_count()).is_ok() {
                    conjuncts.attach_subexpressions(&rows_hash, cursor, &mut self.chunks, source);
                }
            }
            self.context.entries.increment_counter(Counter::ColumnHits, (first_row == 0).into());
            self.remaining_batch = (end_row < batch.row_count).then_some(RemainingBatch {
                batch,
                first_row: end_row,
                applies_conjuncts,
            });
            return Step::Serve;
        }
        // A chunk was evicted after the lookup, is corrupt, or does not fit in memory.
        self.cursor = None;
        self.context.entries.increment_counter(Counter::ColumnMisses, 1);
        match first_row {
            0 => Step::Read(batch.range),
            served_row_count => Step::Resume { range: batch.range, served_row_count },
        }
    }

    /// Closes the current cursor, and opens one on the current chunks. It loads them at once unless
    /// `is_lazy` is true.
    fn open_cursor(&mut self, row_count: u64, following_row_count: u64, is_lazy: bool) -> Option<Cursor> {
        let (ScanContext { entries, limits, .. }, previous) = (&*self.context, self.cursor.take());
        let chunks = self.chunks.collect_current_chunks()?;
        // Columns that were filled separately can be too large to hold in memory together.
        if sum_chunk_bytes(chunks.iter().copied())
            > entries.memory().limit_for(memory_fractions::PINNED_COLUMNS)
        {
            return None;
        }
        let layouts: Vec<_> =
            (0..chunks.len()).map(|index| self.chunks.get_layout(index, 0)).collect::<Option<_>>()?;
        let options = CursorOptions {
            row_count: row_count as usize,
            following_row_count: following_row_count as usize,
            max_page_rows: limits.max_page_rows,
            max_page_bytes: limits.max_page_bytes,
        };
        match is_lazy {
            true => Cursor::open_lazy(entries.memory(), &layouts, options, previous),
            false => Cursor::open(
                entries.memory(),
                &layouts,
                |index| chunks[index].load_bytes(entries),
                options,
                previous,
            ),
        }
    }

    /// Makes `cursor`, which [`Self::open_cursor`] returned for `is_lazy`, the current cursor. Returns
    /// false if it is `None` or if the file must not be served.
    fn try_install_cursor(
        &mut self,
        cursor: Option<Cursor>,
        is_lazy: bool,
        source: &mut impl Source,
    ) -> bool {
        self.cursor = cursor.filter(|_| self.context.entries.check_can_serve(source));
        if self.cursor.is_some() {
            let chunk_bytes = sum_chunk_bytes(self.chunks.collect_current_chunks().into_iter().flatten());
            self.served_chunk_bytes += chunk_bytes;
            // A lazy cursor counts each chunk when it loads it.
            self.context
                .entries
                .increment_counter(Counter::DecodedReadBytes, if is_lazy { 0 } else { chunk_bytes });
        }
        self.cursor.is_some()
    }

    /// Calls `update`, and counts the physical input that it adds as saved by a cache hit.
    fn count_saved_bytes(&self, physical_input: &mut PhysicalInput, update: impl FnOnce(&mut PhysicalInput)) {
        let previous_bytes = physical_input.total_bytes();
        update(physical_input);
        self.context
            .entries
            .increment_counter(Counter::DecodedSavedBytes, physical_input.total_bytes() - previous_bytes);
    }
}
