//! Finds the cached columns of a row group batch, and the cached fragment of a split.

use nearside_cache::Source;

use crate::context::ScanContext;
use crate::keys::ManifestKey;
use crate::manifest::{Manifest, StoredChunk};
use crate::row_groups::{ColumnExtent, ListedLayouts, RowGroupBatch};

pub(crate) enum BatchLookup {
    /// Every column is cached. The elements are in the order of the request's columns.
    Hit(Vec<CachedColumn>),
    /// The columns with these indexes are not cached.
    Miss(Vec<usize>),
    /// A missing column is cached on a disk that is out of service. The batch is read, but not filled
    /// again yet.
    RefillDeferred,
}

pub(crate) struct CachedColumn {
    pub(crate) key: ManifestKey,
    pub(crate) manifest: Manifest,
}

pub(crate) fn look_up_batch(context: &ScanContext, batch: &RowGroupBatch) -> BatchLookup {
    let entries = &context.entries;
    let should_defer_refill =
        |id, range| entries.should_defer_refill(id, range, || context.keys.hash_batch(batch));
    let (mut cached_columns, mut missing_columns, mut is_deferred) = (Vec::new(), Vec::new(), false);
    for column_index in context.column_indexes() {
        let key = context.derive_manifest_key(batch, column_index);
        is_deferred |= match Manifest::read_record(entries, &key) {
            None => key.object_ids().into_iter().any(|id| should_defer_refill(id, 0..1)),
            Some(manifest) => match manifest.chunks.iter().find(|chunk| !chunk.is_complete(entries)) {
                Some(chunk) => should_defer_refill(chunk.object.id, 0..chunk.size_bytes.into()),
                None => {
                    cached_columns.push(CachedColumn { key, manifest });
                    continue;
                }
            },
        };
        missing_columns.push(column_index);
    }
    if missing_columns.is_empty() {
        BatchLookup::Hit(cached_columns)
    } else if is_deferred {
        BatchLookup::RefillDeferred
    } else {
        BatchLookup::Miss(missing_columns)
    }
}

/// Adds the extents from `layouts` to each manifest of version 1 in `columns`, and stores it in the
/// current version.
pub(crate) fn upgrade_manifests(
    context: &ScanContext,
    batch: &RowGroupBatch,
    layouts: &ListedLayouts,
    columns: &mut [CachedColumn],
    source: &mut impl Source,
) {
    let can_publish = context.entries.check_can_publish(source);
    for (column_index, CachedColumn { key, manifest }) in columns.iter_mut().enumerate() {
        if manifest.extents.is_none() {
            manifest.extents = layouts.collect_extents(batch, column_index);
            if can_publish && manifest.extents.is_some() {
                manifest.write_record(&context.entries, key);
            }
        }
    }
}

/// A fragment whose `chunks` and `extents` are in the order of the request's columns.
pub(crate) struct CachedFragment {
    pub(crate) row_count: u64,
    pub(crate) chunks: Vec<StoredChunk>,
    pub(crate) extents: Vec<ColumnExtent>,
    pub(crate) is_version_1: bool,
}

/// Reads the manifest at `key`, which must be the fragment key of `context`.
pub(crate) fn look_up_fragment(context: &ScanContext, key: &ManifestKey) -> Option<CachedFragment> {
    let Manifest { row_count, extents, chunks } = Manifest::read_record(&context.entries, key)?;
    let is_version_1 = extents.is_none();
    // Version 1 does not record the physical input of a fragment. The size of its chunks is a low
    // estimate, because they hold only a small fraction of the split's rows.
    let max_column_bytes = (context.split.end - context.split.start) / chunks.len().max(1) as u64;
    let estimate_extent = |chunk: &StoredChunk| ColumnExtent {
        file_bytes: max_column_bytes.min(chunk.size_bytes.into()),
        ..ColumnExtent::default()
    };
    let extents = extents.unwrap_or_else(|| chunks.iter().map(estimate_extent).collect());
    let mut columns: Vec<_> =
        context.keys.fragment_column_order.iter().zip(chunks.into_iter().zip(extents)).collect();
    columns.sort_by_key(|(column_index, _)| **column_index);
    let (chunks, extents) = columns.into_iter().map(|(_, column)| column).unzip();
    Some(CachedFragment { row_count: row_count.into(), chunks, extents, is_version_1 })
}
