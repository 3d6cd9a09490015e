//! Chooses the steps of a split: which rows are served from the cache, read, or read and filled.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use nearside_cache::{Counter, Source};

use crate::admission::{get_fill_cost, meets_fill_threshold};
use crate::context::ScanContext;
use crate::filler::SplitFiller;
use crate::filters::ScanFilters;
use crate::lookup::{BatchLookup, CachedColumn, look_up_batch, upgrade_manifests};
use crate::manifest::{read_row_groups, write_row_groups};
use crate::physical_input::PhysicalInput;
use crate::reader::CachedReader;
use crate::row_groups::{ListedLayouts, RowGroup, RowGroupBatch, RowGroupLayout, divide_into_batches};
use crate::steps::{FillAbortReason, FillKind, Speculation, Step};
use crate::usage::SplitUsage;

/// The components that execute a split's steps. The planner sets them up for each step.
pub(crate) struct ScanComponents {
    pub(crate) filters: ScanFilters,
    pub(crate) reader: CachedReader,
    pub(crate) filler: SplitFiller,
    pub(crate) physical_input: PhysicalInput,
    pub(crate) usage: SplitUsage,
}

pub(crate) struct StepPlanner {
    context: Arc<ScanContext>,
    stage: Stage,
    layouts: ListedLayouts,
    /// The end of the furthest byte range for which a [`Step::ListRowGroups`] has been issued.
    listed_end_offset: u64,
    /// The decoded row count that each column would have now if an earlier scan had decoded the whole split.
    unpruned_row_count: u64,
    /// Whether a [`Step::Probe`] has been issued for the next batch.
    is_next_batch_probed: bool,
    speculation: Speculation,
}

enum Stage {
    NotStarted,
    /// The last step listed the row groups of the whole split, and no valid answer has arrived.
    AwaitingRowGroups,
    /// The batches that no step has covered yet.
    Batches(VecDeque<RowGroupBatch>),
    Finished,
}

impl StepPlanner {
    pub(crate) fn new(context: Arc<ScanContext>) -> Self {
        Self {
            context,
            stage: Stage::NotStarted,
            layouts: ListedLayouts::default(),
            listed_end_offset: 0,
            unpruned_row_count: 0,
            is_next_batch_probed: false,
            speculation: Speculation::Disabled,
        }
    }

    pub(crate) fn speculation(&self) -> Speculation {
        self.speculation
    }

    pub(crate) fn disable_speculation(&mut self) {
        self.speculation = Speculation::Disabled;
    }

    /// Ends the current step, and chooses the next.
    pub(crate) fn plan_step(&mut self, scan: &mut ScanComponents, source: &mut impl Source) -> Step {
        scan.filler.finish_column_fill(&self.layouts, source);
        scan.filler.release_idle_inputs();
        scan.usage.step_row_count = 0;
        self.disable_speculation();
        if let Some(step) = scan.reader.continue_batch(source) {
            if matches!(step, Step::Resume { .. }) {
                // The fallback reader does not pass its rows to fills.
                scan.filler.abort_fill(FillKind::Fragment, FillAbortReason::BlockNotLoaded);
            }
            return step;
        }
        match self.stage {
            Stage::NotStarted => self.plan_first_step(scan, source),
            Stage::AwaitingRowGroups => self.plan_whole_split_read(),
            Stage::Batches(_) => self.plan_next_batch(scan, source),
            Stage::Finished => Step::Done,
        }
    }

    /// Returns the step that reads everything after the current step with the engine's reader.
    pub(crate) fn get_fallback_step(&self, reader: &CachedReader) -> Step {
        let split = &self.context.split;
        reader.get_fallback_step().unwrap_or_else(|| match self.stage {
            Stage::NotStarted | Stage::AwaitingRowGroups => Step::Read(split.clone()),
            _ => self.peek_batch().map_or(Step::Done, |batch| Step::Read(batch.range.start..split.end)),
        })
    }

    /// Drops all fills and remaining batches, so that the next step is [`Step::Done`].
    pub(crate) fn abort_scan(&mut self, scan: &mut ScanComponents) {
        self.stage = Stage::Finished;
        self.disable_speculation();
        scan.reader.discard_remaining_batch();
        scan.filler.discard_fills();
    }

    /// Stores the engine's answer to a [`Step::ListRowGroups`].
    pub(crate) fn set_row_groups(
        &mut self,
        layouts: Vec<RowGroupLayout>,
        filler: &mut SplitFiller,
        source: &mut impl Source,
    ) {
        let row_groups: Vec<_> = layouts.iter().map(|layout| layout.row_group).collect();
        self.layouts = ListedLayouts(layouts);
        if matches!(self.stage, Stage::AwaitingRowGroups)
            && self.try_plan_batches(&row_groups, filler)
            && self.context.entries.check_can_publish(source)
        {
            write_row_groups(&self.context.entries, &self.context.keys.row_groups, &row_groups);
        }
    }

    /// Removes the next batch from the plan.
    pub(crate) fn pop_batch(&mut self) {
        self.is_next_batch_probed = false;
        if let Stage::Batches(batches) = &mut self.stage {
            batches.pop_front();
        }
    }

    fn peek_batch(&self) -> Option<&RowGroupBatch> {
        if let Stage::Batches(batches) = &self.stage { batches.front() } else { None }
    }

    fn plan_first_step(&mut self, scan: &mut ScanComponents, source: &mut impl Source) -> Step {
        if scan.reader.serve_fragment(&scan.filters, &mut scan.physical_input, source) {
            self.stage = Stage::Finished;
            return Step::Serve;
        }
        if let Some(row_groups) = read_row_groups(&self.context.entries, &self.context.keys.row_groups)
            && self.context.entries.check_can_serve(source)
            && self.try_plan_batches(&row_groups, &mut scan.filler)
        {
            return self.plan_next_batch(scan, source);
        }
        let ScanContext { entries, split, .. } = &*self.context;
        if entries.is_split_empty(split, source) {
            entries.increment_counter(Counter::EmptySplits, 1);
            self.stage = Stage::Finished;
            Step::Done
        } else if scan.filler.admission().is_fill_candidate() {
            (self.stage, self.listed_end_offset) = (Stage::AwaitingRowGroups, split.end);
            Step::ListRowGroups(split.clone())
        } else {
            self.plan_whole_split_read()
        }
    }

    fn plan_whole_split_read(&mut self) -> Step {
        self.stage = Stage::Batches(VecDeque::new());
        self.context.entries.increment_counter(Counter::ColumnMisses, 1);
        Step::Read(self.context.split.clone())
    }

    /// Divides the split into batches, and begins its fragment fill if that is admitted. Returns false
    /// if `row_groups` is not a valid list for the split.
    fn try_plan_batches(&mut self, row_groups: &[RowGroup], filler: &mut SplitFiller) -> bool {
        let Some(batches) = divide_into_batches(&self.context.split, row_groups) else { return false };
        let split_row_count = batches.iter().map(|batch| batch.row_count).sum();
        self.unpruned_row_count = split_row_count;
        // With conjuncts, cached columns need no fragment, because conditions serve a repeated filter.
        let needs_fragment = |batch| {
            self.context.program.is_none()
                || !matches!(look_up_batch(&self.context, batch), BatchLookup::Hit(_))
        };
        if let Some(kind) = filler.admission().choose_fragment()
            && batches.iter().any(needs_fragment)
        {
            filler.begin_fragment_fill(kind, split_row_count);
        }
        self.stage = Stage::Batches(batches.into());
        true
    }

    fn plan_next_batch(&mut self, scan: &mut ScanComponents, source: &mut impl Source) -> Step {
        let Some(batch) = self.peek_batch().cloned() else { return self.finish_split(scan, source) };
        match look_up_batch(&self.context, &batch) {
            BatchLookup::Hit(columns) => self.plan_hit(&batch, columns, scan, source),
            BatchLookup::Miss(missing_columns) => self.plan_miss(batch, missing_columns, scan),
            BatchLookup::RefillDeferred => self.plan_miss(batch, Vec::new(), scan),
        }
    }

    fn plan_hit(
        &mut self,
        batch: &RowGroupBatch,
        mut columns: Vec<CachedColumn>,
        scan: &mut ScanComponents,
        source: &mut impl Source,
    ) -> Step {
        // Estimating the physical input needs the extents, which a manifest of version 1 lacks.
        if !scan.physical_input.is_whole_file()
            && columns.iter().any(|column| column.manifest.extents.is_none())
        {
            if let Some(step) = self.request_row_groups(batch.range.clone()) {
                return step;
            }
            upgrade_manifests(&self.context, batch, &self.layouts, &mut columns, source);
        }
        self.pop_batch();
        // A fragment fill needs every row that passes the static filters.
        let applies_conjuncts = !scan.filler.is_filling(FillKind::Fragment);
        scan.reader.serve_batch(batch, columns, applies_conjuncts, &mut scan.physical_input, source)
    }

    /// `fillable_columns` has the indexes of the columns of `batch` that a fill would add to the cache.
    fn plan_miss(
        &mut self,
        batch: RowGroupBatch,
        fillable_columns: Vec<usize>,
        scan: &mut ScanComponents,
    ) -> Step {
        let decoded_row_count =
            scan.filler.admission().get_decoded_row_count(fillable_columns.iter().copied());
        let should_fill = meets_fill_threshold(decoded_row_count, &batch);
        // If earlier scans decoded less than the whole split, the engine pruned some of its row groups.
        // An immediate fill has no such evidence, so any static filter may prune.
        let may_be_pruned = decoded_row_count < self.unpruned_row_count
            || (self.context.entries.fills_immediately() && self.context.first_filtered_column.is_some());
        if should_fill && may_be_pruned && !std::mem::replace(&mut self.is_next_batch_probed, true) {
            return Step::Probe(batch.range);
        }
        if (should_fill || scan.filler.is_filling(FillKind::Fragment))
            && let Some(step) = self.request_row_groups(batch.range.start..self.context.split.end)
        {
            return step;
        }
        self.pop_batch();
        self.context.entries.increment_counter(Counter::ColumnMisses, 1);
        if should_fill && self.try_begin_column_fill(&batch, fillable_columns, scan) {
            return Step::Fill(batch.range);
        }
        self.plan_read(batch, &scan.filler)
    }

    /// Returns one step that reads `first_batch` and each consecutive batch that will be neither served
    /// nor filled, so that the engine opens one reader for all of them.
    fn plan_read(&mut self, first_batch: RowGroupBatch, filler: &SplitFiller) -> Step {
        let mut batches = vec![first_batch];
        while let Some(batch) = self.peek_batch()
            && match look_up_batch(&self.context, batch) {
                BatchLookup::Hit(_) => false,
                BatchLookup::Miss(columns) => {
                    !meets_fill_threshold(filler.admission().get_decoded_row_count(columns), batch)
                }
                BatchLookup::RefillDeferred => true,
            }
        {
            batches.push(batch.clone());
            self.pop_batch();
        }
        self.speculation = self.choose_speculation(&batches, filler);
        Step::Read(batches[0].range.start..batches[batches.len() - 1].range.end)
    }

    fn try_begin_column_fill(
        &mut self,
        batch: &RowGroupBatch,
        column_indexes: Vec<usize>,
        scan: &mut ScanComponents,
    ) -> bool {
        let Some(layouts) = self.layouts.get_layouts(batch) else { return false };
        self.unpruned_row_count -= get_fill_cost(batch);
        if !scan.filler.begin_column_fill(batch, column_indexes) {
            return false;
        }
        self.speculation = self.choose_speculation(std::slice::from_ref(batch), &scan.filler);
        // A speculating reader reads more than the query alone would, so its own figures do not count.
        match self.speculation {
            Speculation::Disabled => scan.physical_input.begin_read(),
            _ => scan.physical_input.begin_estimate(
                layouts.iter().map(|layout| (layout.row_group.row_count, layout.extents.clone())),
            ),
        }
        scan.physical_input.seek_to_row(0);
        true
    }

    /// Lets the fills load unrequested blocks of `batches` only if the footer shows that no block can
    /// exhaust the heap.
    fn choose_speculation(&self, batches: &[RowGroupBatch], filler: &SplitFiller) -> Speculation {
        if !filler.has_active_fills() {
            return Speculation::Disabled;
        }
        let are_all_columns_needed = filler.is_filling(FillKind::Columns)
            || self.context.column_indexes().all(|index| filler.admission().has_been_requested(index));
        let max_speculative_bytes = self.context.limits.max_speculative_bytes;
        match self.layouts.find_max_block_bytes(batches).filter(|bytes| *bytes <= max_speculative_bytes) {
            None => Speculation::Disabled,
            Some(max_block_bytes) if are_all_columns_needed => Speculation::AllColumns { max_block_bytes },
            Some(max_block_bytes) => Speculation::FilteredColumns { max_block_bytes },
        }
    }

    /// Returns the step that lists the row groups in `range`, unless an earlier step has covered its end.
    fn request_row_groups(&mut self, range: Range<u64>) -> Option<Step> {
        (range.end > self.listed_end_offset).then(|| {
            self.listed_end_offset = range.end;
            Step::ListRowGroups(range)
        })
    }

    fn finish_split(&mut self, scan: &mut ScanComponents, source: &mut impl Source) -> Step {
        self.stage = Stage::Finished;
        scan.filler.finish_fragment_fill(&scan.physical_input, source);
        if self.context.entries.decision().action().admits_fragments() {
            scan.filler.admission_mut().record_completed_split(&scan.usage, scan.reader.served_chunk_bytes());
        }
        Step::Done
    }
}
