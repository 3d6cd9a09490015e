//! Locates a file's ORC or Parquet metadata, which the store evicts later than data.
//!
//! The metadata is stored in the file's own object, as entries of [`EntryKind::Footer`]. A separate record
//! holds the layout, as little-endian `u64` values. The record is empty if the tail could not be parsed.
//!
//! ```text
//! | start of the tail | extent count | (extent start, extent end)... | row group offset... |
//! ```

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use nearside_footer::{Layout, MAX_TAIL_BYTES, TRAILER_BYTES, Trailer};
use nearside_store::{Entry, EntryKind, Object};

use super::entries::FileEntries;
use super::metrics::FileMetrics;
use crate::{Counter, ReadBuffer};

/// The key of the layout record. With a different key, stored layouts would be ignored and parsed again.
const LAYOUT_KEY: &[u8] = b"layout 1";

/// The engines read a smaller file whole, and dividing it into more entries would only slow that read.
const MIN_FILE_BYTES: u64 = 64 << 10;

/// The approximate memory that parsing needs for each byte of the tail.
const PARSE_BYTES_PER_TAIL_BYTE: u64 = 6;

#[derive(Default)]
pub(super) struct FooterState {
    /// Whether the engine has planned a read of the tail, which only its ORC and Parquet readers do.
    is_tail_requested: AtomicBool,
    /// Unset until the tail is parsed or its record is loaded. Holds `None` if the tail cannot be parsed.
    layout: OnceLock<Option<Layout>>,
    /// The tail size that the trailer declares, if the first read did not include the whole tail.
    declared_tail_bytes: AtomicU64,
    /// The file's object, with the kind [`EntryKind::Footer`].
    footer_object: OnceLock<Object>,
}

impl FooterState {
    /// See [`FileReader::plan_tail_read`](super::FileReader::plan_tail_read).
    pub(super) fn plan_tail_read(
        &self,
        entries: &FileEntries,
        metrics: &FileMetrics,
        requested_bytes: u64,
    ) -> u64 {
        let (length, admission) = (entries.file_length(), entries.admission());
        let is_whole_file = requested_bytes >= length;
        if admission.is_bypassed()
            || length < MIN_FILE_BYTES
            || (is_whole_file && entries.has_all_file_bytes(0..length))
        {
            return requested_bytes;
        }
        let is_first_request = !self.is_tail_requested.swap(true, SeqCst);
        let (counter, planned_bytes) = match self.load_layout(entries) {
            _ if is_whole_file => return requested_bytes,
            Some(None) => return requested_bytes,
            Some(Some(layout)) if entries.has_all_file_bytes(layout.tail()) => {
                (Counter::FooterHits, requested_bytes.min(length - layout.tail().start))
            }
            Some(Some(layout)) if admission.is_admitted() => {
                (Counter::FooterMisses, length - layout.last_extent().start)
            }
            None if !entries.has_all_file_bytes(length - 1..length) && admission.is_admitted() => {
                let estimated_bytes =
                    entries.cache().tail_sizes.estimate_tail_bytes(entries.table_key(), length);
                (Counter::FooterMisses, requested_bytes.max(estimated_bytes))
            }
            _ => (Counter::FooterMisses, requested_bytes),
        };
        metrics.increment_counter(counter, is_first_request.into());
        planned_bytes.min(requested_bytes.max(MAX_TAIL_BYTES))
    }

    /// Returns whether a cached layout shows that no row group or stripe starts in `split`.
    pub(super) fn is_split_empty(&self, entries: &FileEntries, split: &Range<u64>) -> bool {
        let is_whole_file = split.start == 0 && split.end >= entries.file_length();
        !is_whole_file
            && matches!(self.load_layout(entries), Some(Some(layout)) if !layout.may_start_group_in(split))
    }

    /// Parses the tail if the engine has requested it and no layout is known. `buffer` holds the file from
    /// `buffer_start` to its end. Returns the staged layout record, which the caller publishes once it is valid.
    pub(super) fn parse_layout(
        &self,
        entries: &FileEntries,
        buffer_start: u64,
        buffer: &mut impl ReadBuffer,
    ) -> Option<Entry> {
        if !self.is_tail_requested.load(SeqCst)
            || !entries.admission().is_admitted()
            || self.load_layout(entries).is_some()
        {
            return None;
        }
        let length = entries.file_length();
        let mut copy_suffix = |suffix_bytes: u64| {
            let mut suffix = Vec::with_capacity(suffix_bytes as usize);
            buffer.copy_range(buffer_start.max(length.saturating_sub(suffix_bytes))..length, &mut suffix);
            suffix
        };
        let layout = match Trailer::detect(&copy_suffix(TRAILER_BYTES), length) {
            Some(trailer) if trailer.tail_bytes() > length - buffer_start => {
                self.declared_tail_bytes.store(trailer.tail_bytes(), SeqCst);
                return None;
            }
            Some(trailer) => {
                let _reservation =
                    entries.cache().memory().reserve(trailer.tail_bytes() * PARSE_BYTES_PER_TAIL_BYTE)?;
                trailer.parse(&copy_suffix(trailer.tail_bytes()))
            }
            None => None,
        };
        let tail_bytes = layout.as_ref().map_or(0, |layout| length - layout.last_extent().start);
        entries.cache().tail_sizes.record_sample(entries.table_key(), tail_bytes, length);
        let record = entries
            .stage_record(&derive_layout_object(entries), &layout.as_ref().map_or_default(encode_layout));
        _ = self.layout.set(layout);
        record
    }

    /// Splits `range` at the boundaries between metadata and data, and pairs each part with its object.
    pub(super) fn split_by_kind<'a>(
        &'a self,
        entries: &'a FileEntries,
        mut range: Range<u64>,
    ) -> impl Iterator<Item = (&'a Object, Range<u64>)> {
        std::iter::from_fn(move || {
            let (object, kind_end) = self.find_object_at(entries, range.start);
            let part = range.start..range.end.min(kind_end);
            range.start = part.end;
            (!part.is_empty()).then_some((object, part))
        })
    }

    /// Returns the file's object with the entry kind of the byte at `offset`, and the offset at which that
    /// kind ends.
    pub(super) fn find_object_at<'a>(&'a self, entries: &'a FileEntries, offset: u64) -> (&'a Object, u64) {
        let (file_object, length) = (entries.file_object(), entries.file_length());
        let next_extent = match self.layout.get() {
            Some(layout) => layout.as_ref().and_then(|layout| {
                let extents = layout.extents();
                extents.get(extents.partition_point(|extent| extent.end <= offset)).cloned()
            }),
            None => Some(length - self.declared_tail_bytes.load(SeqCst)..length),
        };
        match next_extent {
            Some(extent) if extent.contains(&offset) => {
                let create_object = || file_object.derive_object(file_object.id, EntryKind::Footer);
                (self.footer_object.get_or_init(create_object), extent.end)
            }
            next_extent => (file_object, next_extent.map_or(length, |extent| extent.start)),
        }
    }

    /// Returns `None` if no reader has parsed the tail yet, and `Some(None)` if the tail cannot be parsed.
    fn load_layout(&self, entries: &FileEntries) -> Option<&Option<Layout>> {
        self.layout.get().or_else(|| {
            let record = entries.read_record(&derive_layout_object(entries))?;
            Some(self.layout.get_or_init(|| decode_layout(&record, entries.file_length())))
        })
    }
}

fn derive_layout_object(entries: &FileEntries) -> Object {
    entries.derive_object(EntryKind::Footer, &[LAYOUT_KEY])
}

fn encode_layout(layout: &Layout) -> Vec<u8> {
    let header = [layout.tail().start, layout.extents().len() as u64];
    let extents = layout.extents().iter().flat_map(|extent| [extent.start, extent.end]);
    let values = header.into_iter().chain(extents).chain(layout.group_offsets().iter().copied());
    values.flat_map(u64::to_le_bytes).collect()
}

fn decode_layout(record: &[u8], file_length: u64) -> Option<Layout> {
    let values: Vec<_> = record.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let (&[tail_start, extent_count], body) = values.split_first_chunk()?;
    let (extents, group_offsets) = body.split_at_checked((extent_count as usize).checked_mul(2)?)?;
    let extents = extents.as_chunks().0.iter().map(|&[start, end]| start..end).collect();
    Layout::new(tail_start..file_length, extents, group_offsets.to_vec())
}
