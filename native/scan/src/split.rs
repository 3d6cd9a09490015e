//! The engine's interface to the scan of one split.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use nearside_cache::{Counter, DerivedEntries, FileReader, Source};
use nearside_columnar::{
    BufferBudget, ConjunctStatistics, Cursor, CursorError, EngineEvaluator, InputWriter, LeafId, OutOfMemory,
};

use crate::admission::{AdmissionTracker, SplitAdmission};
use crate::conjuncts::ScanConjuncts;
use crate::context::ScanContext;
use crate::filler::SplitFiller;
use crate::filters::{FilterSet, ScanFilters};
use crate::physical_input::PhysicalInput;
use crate::planner::{ScanComponents, StepPlanner};
use crate::reader::CachedReader;
use crate::request::{ColumnFilter, InvalidRequest, ScanRequest};
use crate::row_groups::RowGroupLayout;
use crate::steps::{FillAbortReason, FillKind, PageReport, ResumePosition, Speculation, Step};
use crate::usage::SplitUsage;

const UNKNOWN_CAUSE: &str = "an internal error occurred";

/// The scan of one split. The engine calls [`Self::next_step`] and executes each [`Step`] until it
/// receives [`Step::Done`].
pub struct SplitScan {
    context: Arc<ScanContext>,
    tracker: Arc<AdmissionTracker>,
    planner: StepPlanner,
    components: ScanComponents,
    conjunct_count: usize,
    has_internal_error: bool,
}

impl SplitScan {
    /// Returns `None` if the engine must read the split without a scan: the file bypasses the cache,
    /// `tracker` is suspended, or the memory for the request cannot be reserved. It also returns `None`
    /// for an invalid `request`, which it records as an internal error.
    pub fn open(
        tracker: &Arc<AdmissionTracker>,
        file: &Arc<FileReader>,
        request: ScanRequest<'_>,
    ) -> Option<Self> {
        let entries = DerivedEntries::new(Arc::clone(file));
        if tracker.is_suspended() || entries.is_bypassed() {
            return None;
        }
        request.validate().inspect_err(|error| tracker.suspend_scans(&entries, error)).ok()?;
        catch_unwind(AssertUnwindSafe(|| Self::new(tracker, entries.clone(), request).ok()))
            .inspect_err(|_| tracker.suspend_scans(&entries, UNKNOWN_CAUSE))
            .ok()?
    }

    fn new(
        tracker: &Arc<AdmissionTracker>,
        entries: DerivedEntries,
        request: ScanRequest<'_>,
    ) -> Result<Self, OutOfMemory> {
        let budget = BufferBudget::for_serving(entries.memory());
        let static_set = FilterSet::compile_filters(&request.filters, &request.columns, budget)?;
        let physical_input = PhysicalInput::new(&request);
        let program = tracker.programs.get_or_compile(&request.conjuncts, &request.columns, entries.memory());
        let conjunct_count = request.conjuncts.len();
        let context = Arc::new(ScanContext::new(entries, request, program)?);
        let admission = SplitAdmission::new(Arc::clone(tracker), Arc::clone(&context));
        Ok(Self {
            tracker: Arc::clone(tracker),
            planner: StepPlanner::new(Arc::clone(&context)),
            components: ScanComponents {
                filters: ScanFilters { static_set, dynamic_set: FilterSet::default() },
                reader: CachedReader::new(Arc::clone(&context), ScanConjuncts::new(&context, tracker)),
                filler: SplitFiller::new(Arc::clone(&context), admission),
                physical_input,
                usage: SplitUsage::new(context.columns.len()),
            },
            context,
            conjunct_count,
            has_internal_error: false,
        })
    }

    /// Returns the next step. Call this first, and again each time a step has returned all its rows.
    /// If planning panics, the step reads the rest of the split with the engine's reader.
    pub fn next_step(&mut self, source: &mut impl Source) -> Step {
        let fallback_step = self.planner.get_fallback_step(&self.components.reader);
        let result = catch_unwind(AssertUnwindSafe(|| self.planner.plan_step(&mut self.components, source)));
        let step = result.unwrap_or_else(|_| {
            self.record_internal_error();
            self.planner.abort_scan(&mut self.components);
            fallback_step
        });
        if let Step::Read(_) = step {
            self.components.physical_input.begin_read();
        }
        step
    }

    /// Returns which blocks the fills of the current [`Step::Read`] or [`Step::Fill`] may load.
    pub fn speculation(&self) -> Speculation {
        self.planner.speculation()
    }

    /// Returns the file bytes that the engine should report as the split's physical input so far. The
    /// result never decreases.
    pub fn physical_input_bytes(&self) -> u64 {
        self.components.physical_input.total_bytes()
    }

    /// Answers a [`Step::ListRowGroups`]. An error is also recorded as an internal error.
    pub fn set_row_groups(
        &mut self,
        layouts: Vec<RowGroupLayout>,
        source: &mut impl Source,
    ) -> Result<(), InvalidRequest> {
        let column_count = self.context.columns.len();
        if let Some(layout) = layouts.iter().find(|layout| layout.extents.len() != column_count) {
            let (offset, extent_count) = (layout.row_group.offset, layout.extents.len());
            let error = InvalidRequest::ExtentCountMismatch { offset, extent_count, column_count };
            self.handle_internal_error(&error);
            return Err(error);
        }
        self.planner.set_row_groups(layouts, &mut self.components.filler, source);
        Ok(())
    }

    /// Answers a [`Step::Probe`] whose range has no rows that can pass the predicate.
    pub fn skip_batch(&mut self) {
        self.planner.pop_batch();
    }

    /// Replaces the dynamic filters. If their memory cannot be reserved, the scan continues with the
    /// previous ones, which pass more rows. An error is also recorded as an internal error.
    pub fn set_dynamic_filters(&mut self, filters: &[ColumnFilter<'_>]) -> Result<(), InvalidRequest> {
        let validation = filters.iter().try_for_each(|filter| filter.validate(&self.context.columns));
        validation.inspect_err(|error| self.handle_internal_error(error))?;
        let budget = BufferBudget::for_serving(self.context.entries.memory());
        if let Ok(dynamic_set) = FilterSet::compile_filters(filters, &self.context.columns, budget) {
            self.components.physical_input.add_domains(filters);
            self.components.filters.dynamic_set = dynamic_set;
        }
        Ok(())
    }

    /// Advances to the next page of a [`Step::Serve`], and returns its row count, which can be zero.
    /// Returns `None` at the end of the step. `evaluator` receives the index of a conjunct as its id.
    pub fn advance_page(
        &mut self,
        evaluator: &mut dyn EngineEvaluator,
    ) -> Result<Option<usize>, CursorError> {
        let ScanComponents { filters, reader, filler, physical_input, usage } = &mut self.components;
        // Other queries reuse a fragment, so it must not depend on this query's dynamic filters.
        let applies_dynamic_filters = !filler.is_filling(FillKind::Fragment);
        reader.advance_page(filters, applies_dynamic_filters, evaluator, usage, physical_input)
    }

    /// Returns the cursor that decodes the current page of a [`Step::Serve`].
    pub fn cursor_mut(&mut self) -> Option<&mut Cursor> {
        self.components.reader.cursor_mut()
    }

    /// Ends the scan after a failure in a [`Step::Serve`], and returns the position at which the
    /// engine's reader must continue. The cursor can still decode the current page.
    pub fn abort_serving(&mut self) -> ResumePosition {
        self.planner.abort_scan(&mut self.components);
        self.context.entries.increment_counter(Counter::ColumnMisses, 1);
        self.components.reader.get_resume_position()
    }

    /// Returns the indexes of the columns whose leaves each page must supply to the fill of `kind`, or
    /// `None` if no such fill is in progress.
    pub fn get_fill_columns(&self, kind: FillKind) -> Option<Vec<usize>> {
        self.components.filler.get_fill_columns(kind)
    }

    /// Returns a writer for one leaf of a page, as input to [`Self::select_rows`] and
    /// [`Self::append_to_fill`]. The inputs are cleared between steps unless a fragment fill is in
    /// progress. If a write fails, the engine must abort the fills.
    pub fn get_input_writer(&mut self, id: LeafId) -> InputWriter<'_> {
        self.components.filler.get_input_writer(id)
    }

    /// Returns the indexes of the rows that may pass the static filters, in a page of `row_count` rows.
    /// The inputs must hold the page's filtered columns.
    pub fn select_rows(&mut self, row_count: usize) -> Vec<i32> {
        let ScanComponents { filters, reader, filler, physical_input, .. } = &mut self.components;
        let rows = filler.select_rows(&filters.static_set.filters, row_count);
        if !reader.is_serving() {
            physical_input.set_tests_all_domains(
                !filters.has_dynamic_filters() && self.context.are_all_domains_testable(),
            );
            physical_input.record_filtered_rows(0, !rows.is_empty());
        }
        rows
    }

    /// Returns the indexes of the columns that [`Self::select_fragment_rows`] reads. If there are none,
    /// the fragment fill takes all rows that pass the static filters.
    pub fn get_conjunct_columns(&self) -> &[usize] {
        match self.components.filler.is_filling_conjunct_fragment() {
            true => self.context.kernel_column_indexes(),
            false => &[],
        }
    }

    /// Returns the indexes of the rows that the fragment fill takes, among the `row_count` rows of the
    /// inputs. The inputs must hold exactly the rows of a page that pass the static filters.
    pub fn select_fragment_rows(&mut self, row_count: usize) -> Vec<i32> {
        let ScanComponents { reader, filler, .. } = &mut self.components;
        (reader.conjuncts.as_mut())
            .map_or_default(|conjuncts| filler.select_fragment_rows(conjuncts, row_count))
    }

    /// Returns the statistics of each conjunct of the request.
    pub fn collect_conjunct_statistics(&self) -> Vec<ConjunctStatistics> {
        match &self.components.reader.conjuncts {
            Some(conjuncts) => conjuncts.set.collect_statistics(),
            None => vec![ConjunctStatistics::default(); self.conjunct_count],
        }
    }

    /// Appends the `row_count` rows of the inputs to the fill of `kind`. Returns false if that fill has ended.
    pub fn append_to_fill(&mut self, kind: FillKind, row_count: usize) -> bool {
        self.components.filler.append_page(kind, row_count)
    }

    /// Ends the fill of `kind` without publishing it, and delays the next attempt.
    pub fn abort_fill(&mut self, kind: FillKind, reason: FillAbortReason) {
        self.components.filler.abort_fill(kind, reason);
    }

    /// Records a page of any step, after the engine has finished with it.
    pub fn record_page(&mut self, page: &PageReport<'_>) {
        let ScanComponents { reader, filler, physical_input, usage, .. } = &mut self.components;
        usage.record_requests(page);
        if reader.is_serving() {
            return reader.record_page(page, physical_input);
        }
        usage.has_read_file = true;
        // A reader that speculates for a fragment fill prunes less, so it can return a page that the
        // query alone would not have read.
        let may_prune_less =
            self.planner.speculation() != Speculation::Disabled && !filler.is_column_fill_step();
        if !may_prune_less || physical_input.is_needed_by_query(page) {
            physical_input.record_page(page, page.row_count);
        }
        usage.step_row_count += page.row_count;
        physical_input.seek_to_row(usage.step_row_count);
    }

    /// Records the `file_bytes` that the engine's reader has read in the current step. Call this at the
    /// end of the step.
    pub fn record_read(&mut self, file_bytes: u64) {
        let ScanComponents { filler, usage, .. } = &mut self.components;
        usage.record_read(file_bytes, &self.context.columns, filler.is_column_fill_step());
    }

    /// Records that the engine's reader is about to read the rest of the current step without fills.
    /// Call this for a [`Step::Resume`], after [`Self::abort_serving`], and when a fill's reader has failed.
    pub fn record_fallback_read(&mut self) {
        self.components.reader.close_cursor();
        self.planner.disable_speculation();
        self.components.physical_input.begin_fallback_read();
    }

    /// Records a bug, such as a panic in this scan. This suspends the catalog's scans, and removes the
    /// batch or fragment that is being served from the cache.
    pub fn record_internal_error(&mut self) {
        self.handle_internal_error(UNKNOWN_CAUSE);
    }

    fn handle_internal_error(&mut self, cause: impl Display) {
        if !std::mem::replace(&mut self.has_internal_error, true) {
            self.tracker.suspend_scans(&self.context.entries, cause);
            self.components.reader.remove_served_manifests();
        }
    }
}
