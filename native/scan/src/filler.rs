//! Runs the fills of one split, and publishes those that complete.

use std::sync::Arc;

use enum_map::EnumMap;
use nearside_cache::{Counter, Source};
use nearside_columnar::{BufferBudget, BuildError, Filter, InputColumn, InputWriter, LeafId, LeafInput};
use nearside_common::Fault;

use crate::admission::SplitAdmission;
use crate::chunk_writer::get_max_chunk_bytes;
use crate::conjuncts::ScanConjuncts;
use crate::context::ScanContext;
use crate::fill::{Fill, FillError};
use crate::fragment_rows::{FragmentRows, MAX_FRAGMENT_ROWS};
use crate::keys::{FragmentKind, ManifestKey};
use crate::manifest::Manifest;
use crate::physical_input::PhysicalInput;
use crate::request::ScanColumn;
use crate::row_groups::{ListedLayouts, RowGroupBatch};
use crate::steps::{FillAbortReason, FillKind};

/// A fragment is cached only if the split has at least this many times as many rows.
const MIN_FRAGMENT_REDUCTION_FACTOR: u64 = 8;

pub(crate) struct SplitFiller {
    context: Arc<ScanContext>,
    admission: SplitAdmission,
    /// The fills in progress.
    fills: EnumMap<FillKind, Option<Fill>>,
    /// The current page of the fills, indexed by column and then by leaf. Empty until the first write.
    inputs: Vec<Vec<LeafInput>>,
    /// The target of the current [`Step::Fill`](crate::Step::Fill). It remains set until the step ends,
    /// even if the fill fails.
    column_target: Option<ColumnFillTarget>,
    /// The kind of the split's fragment fill, if it has one.
    fragment_kind: FragmentKind,
    /// The rows that [`Self::select_fragment_rows`] has selected.
    fragment_rows: FragmentRows,
}

struct ColumnFillTarget {
    batch: RowGroupBatch,
    column_indexes: Vec<usize>,
    /// The manifest key of each of `column_indexes`.
    keys: Vec<ManifestKey>,
}

impl SplitFiller {
    pub(crate) fn new(context: Arc<ScanContext>, admission: SplitAdmission) -> Self {
        Self {
            context,
            admission,
            fills: EnumMap::default(),
            inputs: Vec::new(),
            column_target: None,
            fragment_kind: FragmentKind::Filters,
            fragment_rows: FragmentRows::default(),
        }
    }

    pub(crate) fn admission(&self) -> &SplitAdmission {
        &self.admission
    }

    pub(crate) fn admission_mut(&mut self) -> &mut SplitAdmission {
        &mut self.admission
    }

    pub(crate) fn is_filling(&self, kind: FillKind) -> bool {
        self.fills[kind].is_some()
    }

    pub(crate) fn has_active_fills(&self) -> bool {
        self.fills.values().any(Option::is_some)
    }

    pub(crate) fn is_filling_conjunct_fragment(&self) -> bool {
        self.is_filling(FillKind::Fragment) && self.fragment_kind == FragmentKind::Conjuncts
    }

    /// Returns whether the current step began as a column fill, even if that fill has since failed.
    pub(crate) fn is_column_fill_step(&self) -> bool {
        self.column_target.is_some()
    }

    pub(crate) fn get_fill_columns(&self, kind: FillKind) -> Option<Vec<usize>> {
        self.fills[kind].as_ref().map(|fill| fill.column_indexes().collect())
    }

    pub(crate) fn get_input_writer(&mut self, id: LeafId) -> InputWriter<'_> {
        if self.inputs.is_empty() {
            let create_inputs =
                |column: &ScanColumn| column.leaves.iter().map(|_| LeafInput::default()).collect();
            self.inputs = self.context.columns.iter().map(create_inputs).collect();
        }
        let budget = BufferBudget::for_filling(self.context.entries.memory());
        InputWriter::new(&mut self.inputs[id.column_index][id.leaf_index], budget)
    }

    /// Returns the indexes of those of the `row_count` input rows that may pass all `filters`.
    pub(crate) fn select_rows(&self, filters: &[Filter], row_count: usize) -> Vec<i32> {
        let mut rows = (0..row_count as i32).collect();
        filters
            .iter()
            .for_each(|filter| filter.filter_input(&self.inputs[filter.column_index()][0], &mut rows));
        rows
    }

    /// Returns the indexes of those of the `row_count` input rows that `conjuncts` do not rule out. If
    /// that fails, the fragment fill ends and the result is empty.
    pub(crate) fn select_fragment_rows(
        &mut self,
        conjuncts: &mut ScanConjuncts,
        row_count: usize,
    ) -> Vec<i32> {
        if row_count == 0 || !self.is_filling_conjunct_fragment() {
            return Vec::new();
        }
        let page = self.context.kernel_column_indexes().iter().map(|&column_index| InputColumn {
            column_index,
            leaves: &self.context.columns[column_index].leaves,
            inputs: &self.inputs[column_index],
        });
        let budget = BufferBudget::for_filling(self.context.entries.memory());
        let result = (conjuncts.reserve_set().map_err(BuildError::from))
            .and_then(|set| set.filter_input(page, row_count, budget))
            .map_err(FillError::Build)
            .and_then(|rows| {
                self.fragment_rows
                    .append_page(&rows, row_count)
                    .map(|()| rows)
                    .ok_or(FillError::UnexpectedRowCount)
            });
        result.inspect_err(|error| self.fail_fill(FillKind::Fragment, *error)).unwrap_or_default()
    }

    /// Appends `row_count` input rows to the fill of `kind`, and returns whether that fill continues.
    pub(crate) fn append_page(&mut self, kind: FillKind, row_count: usize) -> bool {
        let Some(fill) = &mut self.fills[kind] else { return false };
        let result = fill.append_page(&self.inputs, row_count);
        result.inspect_err(|error| self.fail_fill(kind, *error)).is_ok()
    }

    /// Frees the inputs if no fill is in progress. A fill must see the same inputs throughout, because
    /// its builders compare their generation counters.
    pub(crate) fn release_idle_inputs(&mut self) {
        if !self.has_active_fills() {
            self.inputs.clear();
        }
    }

    /// Begins to fill the columns with `column_indexes` of `batch`. Returns false if the fill failed at once.
    pub(crate) fn begin_column_fill(&mut self, batch: &RowGroupBatch, column_indexes: Vec<usize>) -> bool {
        let ScanContext { entries, columns, .. } = &*self.context;
        let keys: Vec<_> =
            column_indexes.iter().map(|index| self.context.derive_manifest_key(batch, *index)).collect();
        let targets = column_indexes.iter().zip(&keys).map(|(index, key)| (*index, &key.current));
        let result = Fill::new(entries, FillKind::Columns, columns, targets, batch.row_count);
        self.admission.begin_column_fill(&column_indexes);
        self.column_target = Some(ColumnFillTarget { batch: batch.clone(), column_indexes, keys });
        match result {
            Ok(fill) => {
                self.fills[FillKind::Columns] = Some(fill);
                entries.set_superseded(true);
                true
            }
            Err(error) => {
                self.fail_fill(FillKind::Columns, error);
                self.clear_column_target();
                false
            }
        }
    }

    /// Ends the current step, and publishes its column fill if there is one.
    pub(crate) fn finish_column_fill(&mut self, layouts: &ListedLayouts, source: &mut impl Source) {
        if let Some(fill) = self.fills[FillKind::Columns].take()
            && let Err(error) = self.publish_columns(fill, layouts, source)
        {
            self.fail_fill(FillKind::Columns, error);
        }
        self.clear_column_target();
    }

    /// Begins to fill the fragment of `kind`, for a split with `split_row_count` rows.
    pub(crate) fn begin_fragment_fill(&mut self, kind: FragmentKind, split_row_count: u64) {
        let ScanContext { entries, columns, keys, .. } = &*self.context;
        let Some(key) = &keys.fragments[kind] else { return };
        self.fragment_kind = kind;
        let targets = self.context.column_indexes().map(|index| (index, &key.current));
        let row_limit = if kind == FragmentKind::Conjuncts { MAX_FRAGMENT_ROWS } else { u64::MAX };
        let max_row_count = row_limit.min(split_row_count / MIN_FRAGMENT_REDUCTION_FACTOR);
        match Fill::new(entries, FillKind::Fragment, columns, targets, max_row_count) {
            Ok(fill) => self.fills[FillKind::Fragment] = Some(fill),
            Err(error) => self.fail_fill(FillKind::Fragment, error),
        }
    }

    /// Publishes the fragment fill, if there is one. Call this at the end of the split.
    pub(crate) fn finish_fragment_fill(&mut self, physical_input: &PhysicalInput, source: &mut impl Source) {
        if let Some(fill) = self.fills[FillKind::Fragment].take()
            && self.context.entries.check_can_publish(source)
            && let Err(error) = self.publish_fragment(fill, physical_input)
        {
            self.fail_fill(FillKind::Fragment, error);
        }
    }

    /// Ends the fill of `kind`. The penalty is applied immediately, because the query may fail next.
    pub(crate) fn abort_fill(&mut self, kind: FillKind, reason: FillAbortReason) {
        let Some(fill) = self.fills[kind].take() else { return };
        if reason == FillAbortReason::Failed {
            let message = "Dropped a fill of decoded columns: reading or copying its rows failed or needed too much memory";
            self.context.entries.faults().record_fault(Fault::DroppedFill, message);
        }
        self.penalize_fill(kind, (reason == FillAbortReason::BlockNotLoaded).then(|| fill.row_count()));
    }

    /// Drops all fills without a penalty.
    pub(crate) fn discard_fills(&mut self) {
        (self.fills, self.column_target) = (EnumMap::default(), None);
    }

    fn clear_column_target(&mut self) {
        if let Some(target) = self.column_target.take() {
            self.admission.end_column_fill(&target.column_indexes, &target.batch);
        }
    }

    fn publish_columns(
        &self,
        fill: Fill,
        layouts: &ListedLayouts,
        source: &mut impl Source,
    ) -> Result<(), FillError> {
        let entries = &self.context.entries;
        let ColumnFillTarget { batch, column_indexes, keys } =
            self.column_target.as_ref().expect("A column fill should have a target");
        if fill.row_count() != batch.row_count {
            return Err(FillError::UnexpectedRowCount);
        }
        if !entries.check_can_publish(source) {
            return Err(FillError::NotPublishable);
        }
        let column_chunks = fill.finish_columns()?;
        // The columns replace the batch's file ranges, so those are evicted first.
        entries.set_superseded(false);
        entries.demote_file_range(batch.first_offset()..batch.range.end);
        for ((column_index, key), chunks) in column_indexes.iter().zip(keys).zip(column_chunks) {
            let extents = layouts.collect_extents(batch, *column_index);
            Manifest { row_count: batch.row_count as u32, extents, chunks }.publish_record(entries, key);
        }
        entries.increment_counter(Counter::ColumnFills, 1);
        Ok(())
    }

    fn publish_fragment(&self, fill: Fill, physical_input: &PhysicalInput) -> Result<(), FillError> {
        let ScanContext { entries, keys, first_filtered_column, .. } = &*self.context;
        let filtered_column = first_filtered_column.or(self.context.kernel_column_indexes().first().copied());
        let (key, filtered_column) = (keys.fragments[self.fragment_kind].as_ref().zip(filtered_column))
            .expect("A fragment fill should have a static filter or a conjunct");
        let has_conjuncts = self.fragment_kind == FragmentKind::Conjuncts;
        if has_conjuncts && fill.row_count() != self.fragment_rows.row_count() {
            return Err(FillError::UnexpectedRowCount);
        }
        let row_count = fill.row_count() as u32;
        let mut column_chunks = fill.finish_columns()?;
        let (order, extents) =
            (&keys.fragment_column_order, physical_input.to_fragment_extents(filtered_column));
        let manifest = Manifest {
            row_count,
            extents: Some(order.iter().map(|index| extents[*index]).collect()),
            chunks: order.iter().flat_map(|index| std::mem::take(&mut column_chunks[*index])).collect(),
        };
        if has_conjuncts {
            self.fragment_rows.write_record(entries, &manifest.chunks);
        }
        manifest.publish_record(entries, key);
        entries.increment_counter(Counter::FragmentFills, 1);
        Ok(())
    }

    fn fail_fill(&mut self, kind: FillKind, error: FillError) {
        self.fills[kind] = None;
        let entries = &self.context.entries;
        match error {
            FillError::Build(BuildError::OutOfMemory(cause)) => {
                entries.faults().record_fault(
                    Fault::DroppedFill,
                    format_args!("Dropped a fill of decoded columns: {cause}"),
                );
            }
            FillError::Build(BuildError::ChunkTooLarge) => {
                let max_bytes = get_max_chunk_bytes(entries);
                let message = format_args!(
                    "Dropped a fill of decoded columns: its chunks exceed the limit of {max_bytes} bytes, \
                     which is at most a quarter of nearside.memory-size"
                );
                entries.faults().record_fault(Fault::DroppedFill, message);
            }
            // These are not faults, or the cache has already counted them.
            FillError::Build(
                BuildError::DictionaryTooLarge | BuildError::Rejected | BuildError::InputUnavailable,
            )
            | FillError::UnexpectedRowCount
            | FillError::NotPublishable => {}
        }
        self.penalize_fill(kind, None);
    }

    /// Delays the next attempt at a fill. If `wasted_row_count` is `None`, the whole batch counts as wasted.
    fn penalize_fill(&self, kind: FillKind, wasted_row_count: Option<u64>) {
        match (kind, &self.column_target) {
            (FillKind::Fragment, _) => self.admission.penalize_fragment(self.fragment_kind),
            (FillKind::Columns, Some(target)) => {
                self.context.entries.set_superseded(false);
                self.admission.penalize_columns(
                    &target.column_indexes,
                    wasted_row_count.unwrap_or(target.batch.row_count),
                );
            }
            (FillKind::Columns, None) => {}
        }
    }
}
