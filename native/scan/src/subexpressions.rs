//! Stores a costly subexpression, such as a JSON path, as a column of its own, one chunk at a time.
//!
//! As for any column, a chunk is filled once scans have evaluated at least half as many of its rows as
//! the fill will evaluate.

use nearside_cache::{Counter, Source};
use nearside_columnar::{Cursor, EvaluationCost};
use nearside_common::ObjectId;
use nearside_store::EntryKind;

use crate::admission::{AdmissionTracker, RETRY_SCAN_COUNT};
use crate::chunk_source::ServedChunks;
use crate::chunk_writer::ChunkWriter;
use crate::context::ScanContext;
use crate::keys::{KeyHash, ManifestKey};
use crate::manifest::{Manifest, StoredChunk};
use crate::program::Subexpression;

/// A conjunct that takes less time for each row, as it does on a small dictionary, gains nothing from a
/// stored subexpression.
const MIN_ROW_NANOS: u64 = 10;

/// The values of one subexpression in the chunk that is being served.
pub(crate) struct SubexpressionChunk {
    /// Its current id is also the key of the admission counter, which counts evaluated rows.
    key: ManifestKey,
}

impl SubexpressionChunk {
    pub(crate) fn new(context: &ScanContext, rows_hash: &KeyHash, subexpression: &Subexpression) -> Self {
        let fields = [b"subexpression", &rows_hash[..], &subexpression.hash];
        Self { key: ManifestKey::new(&context.entries, EntryKind::Column, &fields) }
    }

    pub(crate) fn object_id(&self) -> ObjectId {
        self.key.current.id
    }

    pub(crate) fn look_up(&self, context: &ScanContext) -> Option<StoredChunk> {
        let entries = &context.entries;
        let chunk = Manifest::read_record(entries, &self.key)?
            .chunks
            .pop()
            .filter(|chunk| chunk.is_complete(entries))?;
        entries.increment_counter(Counter::SubexpressionHits, 1);
        Some(chunk)
    }

    /// Records that a conjunct has computed the subexpression from its inputs.
    pub(crate) fn record_cost(
        &self,
        context: &ScanContext,
        tracker: &AdmissionTracker,
        cost: EvaluationCost,
    ) {
        if cost.row_count > 0 && cost.nanos >= cost.row_count * MIN_ROW_NANOS {
            tracker.add_to_counter(context.entries.memory(), self.object_id(), cost.row_count as i64);
        }
    }

    /// Computes and publishes the chunk from the columns of `cursor`, if it is admitted.
    pub(crate) fn try_fill(
        &self,
        subexpression: &Subexpression,
        tracker: &AdmissionTracker,
        cursor: &mut Cursor,
        chunks: &ServedChunks,
        source: &mut impl Source,
    ) -> Option<StoredChunk> {
        let (entries, row_count) = (&chunks.context.entries, cursor.row_count() as i64);
        if !entries.decision().action().admits()
            || !tracker.try_reset_counter(self.object_id(), (row_count / 2).max(1))
            || !entries.check_can_publish(source)
        {
            return None;
        }
        let mut writer = ChunkWriter::new(entries.clone(), &self.key.current);
        let result = cursor.write_projection(
            &mut subexpression.create_projection(),
            &subexpression.column_indexes,
            chunks,
            &mut writer,
        );
        if result.is_err() {
            tracker.add_to_counter(entries.memory(), self.object_id(), -RETRY_SCAN_COUNT * row_count);
            return None;
        }
        let mut manifest =
            Manifest { row_count: row_count as u32, extents: None, chunks: writer.into_chunks() };
        manifest.publish_record(entries, &self.key);
        entries.increment_counter(Counter::SubexpressionFills, 1);
        manifest.chunks.pop()
    }
}
