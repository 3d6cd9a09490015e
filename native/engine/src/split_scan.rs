//! Converts between the messages of a decoded scan and the types of [`SplitScan`].

use std::ops::{Bound, Range};
use std::sync::Arc;

use nearside_cache::{FileReader, Source};
use nearside_scan::{
    ColumnExtent, ColumnFilter, ConjunctStatistics, DecodingKey, FillAbortReason, FillKind, Leaf, LeafKind,
    ReaderLimits, RowGroup, RowGroupLayout, ScanColumn, ScanRequest, Speculation, SplitScan, Step,
};

use crate::conjuncts::to_conjunct;
use crate::protocol::column_filter::BoundKind;
use crate::protocol::scan_report::ConjunctReport;
use crate::protocol::scan_request::{self, leaf};
use crate::protocol::scan_update::{Event, abort_fill};
use crate::protocol::{self, ColumnFilters, ResumePosition, ScanReport, ScanStep, ScanUpdate, scan_step};
use crate::{Catalog, EngineError};

/// Returns `None` if the engine must read the split without columns and fragments.
pub fn open_scan(
    catalog: &Catalog,
    file: &Arc<FileReader>,
    request: protocol::ScanRequest,
) -> Result<Option<SplitScan>, EngineError> {
    let limits = request.limits.ok_or(EngineError::InvalidField("ScanRequest.limits"))?;
    let filters = request.filters.unwrap_or_default();
    let request = ScanRequest {
        query_id: request.query_id,
        split: request.start..request.end,
        decoding_key: DecodingKey::from_parts(&request.decoding_settings),
        limits: ReaderLimits {
            max_page_rows: limits.max_page_rows,
            max_page_bytes: limits.max_page_bytes,
            whole_file_bytes: limits.whole_file_bytes,
            max_buffer_bytes: limits.max_buffer_bytes,
            max_speculative_bytes: limits.max_speculative_bytes,
        },
        columns: request.columns.iter().map(to_scan_column).collect(),
        filters: to_column_filters(&filters)?,
        conjuncts: request.conjuncts.iter().map(to_conjunct).collect(),
    };
    Ok(SplitScan::open(&catalog.admission_tracker, file, request))
}

/// Publishes the fills of the previous step, and returns the next step.
pub fn begin_next_step(scan: &mut SplitScan, source: &mut impl Source) -> ScanStep {
    use scan_step::Kind;
    let (kind, Range { start, end }, served_row_count) = match scan.next_step(source) {
        Step::Done => (Kind::Done, 0..0, 0),
        Step::ListRowGroups(range) => (Kind::ListRowGroups, range, 0),
        Step::Probe(range) => (Kind::Probe, range, 0),
        Step::Read(range) => (Kind::Read, range, 0),
        Step::Resume { range, served_row_count } => (Kind::Resume, range, served_row_count),
        Step::Fill(range) => (Kind::Fill, range, 0),
        Step::Serve => (Kind::Serve, 0..0, 0),
    };
    let (speculation, max_block_bytes) = match scan.speculation() {
        Speculation::Disabled => (scan_step::Speculation::None, 0),
        Speculation::FilteredColumns { max_block_bytes } => {
            (scan_step::Speculation::FilteredColumns, max_block_bytes)
        }
        Speculation::AllColumns { max_block_bytes } => (scan_step::Speculation::AllColumns, max_block_bytes),
    };
    let fills = [protocol::FillKind::Columns, protocol::FillKind::Fragment].into_iter().filter_map(|kind| {
        let column_indexes =
            scan.get_fill_columns(kind.into())?.into_iter().map(|index| index as u32).collect();
        Some(scan_step::Fill { kind: kind.into(), column_indexes })
    });
    ScanStep {
        kind: kind.into(),
        start,
        end,
        served_row_count,
        speculation: speculation.into(),
        max_block_bytes,
        fills: fills.collect(),
        conjunct_column_indexes: scan.get_conjunct_columns().iter().map(|index| *index as u32).collect(),
    }
}

pub fn create_report(scan: &SplitScan) -> ScanReport {
    let to_report = |statistics| {
        let ConjunctStatistics { native_row_count, evaluator_row_count, cached_row_count, dropped_row_count } =
            statistics;
        let input_row_count = native_row_count + evaluator_row_count + cached_row_count;
        let output_row_count = input_row_count.saturating_sub(dropped_row_count);
        ConjunctReport {
            input_row_count,
            output_row_count,
            native_row_count,
            evaluator_row_count,
            cached_row_count,
        }
    };
    ScanReport { conjuncts: scan.collect_conjunct_statistics().into_iter().map(to_report).collect() }
}

pub fn apply_update(
    scan: &mut SplitScan,
    update: ScanUpdate,
    source: &mut impl Source,
) -> Result<(), EngineError> {
    match update.event.ok_or(EngineError::InvalidField("ScanUpdate.event"))? {
        Event::SetRowGroups(message) => {
            scan.set_row_groups(message.row_groups.iter().map(to_row_group_layout).collect(), source)?;
        }
        Event::SkipRowGroupBatch(_) => scan.skip_batch(),
        Event::RecordReadBytes(read_bytes) => scan.record_read(read_bytes),
        Event::RecordFallbackRead(_) => scan.record_fallback_read(),
        Event::SetDynamicFilters(filters) => scan.set_dynamic_filters(&to_column_filters(&filters)?)?,
        Event::AbortFill(message) => {
            let reason = match message.reason() {
                abort_fill::Reason::Failed => FillAbortReason::Failed,
                abort_fill::Reason::BlockNotLoaded => FillAbortReason::BlockNotLoaded,
            };
            scan.abort_fill(message.kind().into(), reason);
        }
    }
    Ok(())
}

/// Ends the scan after serving has failed. An internal error also suspends the catalog's columns and
/// fragments.
pub fn abort_serving(scan: &mut SplitScan, is_internal_error: bool) -> ResumePosition {
    if is_internal_error {
        scan.record_internal_error();
    }
    let position = scan.abort_serving();
    ResumePosition {
        start: position.range.start,
        end: position.range.end,
        is_fragment: position.is_fragment,
        returned_row_count: position.returned_row_count,
        page_row_indexes: position.page_row_indexes,
    }
}

impl From<protocol::FillKind> for FillKind {
    fn from(kind: protocol::FillKind) -> Self {
        match kind {
            protocol::FillKind::Columns => Self::Columns,
            protocol::FillKind::Fragment => Self::Fragment,
        }
    }
}

fn to_scan_column(column: &scan_request::Column) -> ScanColumn {
    let to_leaf = |leaf: &scan_request::Leaf| Leaf {
        kind: match leaf.kind() {
            leaf::Kind::Integer => LeafKind::Integer,
            leaf::Kind::Real => LeafKind::Real,
            leaf::Kind::Double => LeafKind::Double,
            leaf::Kind::Bytes => LeafKind::Bytes,
            leaf::Kind::List => LeafKind::List,
        },
        parent: leaf.parent_index.map(|index| index as usize),
    };
    ScanColumn {
        key: DecodingKey::from_parts(&column.key_parts),
        leaves: column.leaves.iter().map(to_leaf).collect(),
        has_untestable_domain: column.has_untestable_domain,
    }
}

/// The filters, their ranges and the bytes of each bound are hashed into the keys of fragments, so this
/// conversion must preserve their order and content.
pub(crate) fn to_column_filters(filters: &ColumnFilters) -> Result<Vec<ColumnFilter<'_>>, EngineError> {
    let converted = filters
        .entries
        .iter()
        .map(|entry| to_column_filter(entry.column_index as usize, entry.filter.as_ref()?));
    converted.collect::<Option<_>>().ok_or(EngineError::InvalidField("ColumnFilters.Entry.filter"))
}

/// Returns `None` if the filter's parallel arrays are inconsistent.
fn to_column_filter(column_index: usize, filter: &protocol::ColumnFilter) -> Option<ColumnFilter<'_>> {
    let (kind_pairs, []) = filter.bound_kinds.as_chunks() else { return None };
    if filter.bound_lengths.len() != filter.bound_kinds.len() {
        return None;
    }
    let mut remaining_values = &filter.bound_values[..];
    let mut take_bound = |kind: i32, length: u32| {
        let value = remaining_values.split_off(..length as usize)?;
        Some(match BoundKind::try_from(kind).ok()? {
            BoundKind::Unbounded => Bound::Unbounded,
            BoundKind::Inclusive => Bound::Included(value),
            BoundKind::Exclusive => Bound::Excluded(value),
        })
    };
    let mut ranges = Vec::with_capacity(kind_pairs.len());
    for (&[low_kind, high_kind], &[low_length, high_length]) in
        kind_pairs.iter().zip(filter.bound_lengths.as_chunks().0)
    {
        ranges.push((take_bound(low_kind, low_length)?, take_bound(high_kind, high_length)?));
    }
    Some(ColumnFilter { column_index, allows_null: filter.is_null_allowed, ranges })
}

fn to_row_group_layout(row_group: &protocol::RowGroup) -> RowGroupLayout {
    let extents = row_group.columns.iter().map(|column| ColumnExtent {
        file_bytes: column.file_bytes,
        has_page_index: column.has_page_index,
        has_value_index: column.has_value_index,
    });
    RowGroupLayout {
        row_group: RowGroup { offset: row_group.offset, row_count: row_group.row_count },
        extents: extents.collect(),
        max_block_bytes: row_group.max_block_bytes,
    }
}
