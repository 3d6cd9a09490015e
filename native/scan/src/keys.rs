//! The keys of a split's cache entries and admission counters.
//!
//! Every stored key is derived from the identity of the file version. The hashed fields are part of
//! the stored format.

use enum_map::{Enum, EnumMap, enum_map};
use nearside_cache::DerivedEntries;
use nearside_columnar::Expression;
use nearside_common::{ObjectId, hash_fields};
use nearside_store::{EntryKind, Object};
use xxhash_rust::xxh3::xxh3_128;

use crate::manifest::StoredChunk;
use crate::program::FilterProgram;
use crate::request::{ColumnFilter, DecodingKey, ScanColumn, ScanRequest};
use crate::row_groups::RowGroupBatch;

/// Hashed into every key. Changing it makes all stored entries unreachable.
const KEY_SEED: u8 = 1;

/// The version of the chunk, manifest and vector formats. A release writes manifests under the key of
/// its own version, where earlier releases do not look, and also reads those of earlier versions.
const FORMAT_VERSION: u8 = 2;

/// The version of the results of expression kernels and of their stored forms. Every release has its own
/// keys for them, so that no result outlives a correction of a kernel.
const EXPRESSION_VERSION: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

pub(crate) type KeyHash = [u8; 16];

/// The part of the engine's filter that selects the rows of a fragment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enum)]
pub(crate) enum FragmentKind {
    /// The static filters and the conjuncts that have kernels.
    Conjuncts,
    /// Only the static filters.
    Filters,
}

/// The objects under which each format version stores a manifest.
pub(crate) struct ManifestKey {
    pub(crate) current: Object,
    pub(crate) version_1: Object,
}

impl ManifestKey {
    pub(crate) fn new(entries: &DerivedEntries, kind: EntryKind, fields: &[&[u8]]) -> Self {
        let version_1 = entries.derive_object(kind, fields);
        let current =
            entries.derive_object(kind, &[&[FORMAT_VERSION], &u128::from(version_1.id).to_le_bytes()]);
        Self { current, version_1 }
    }

    pub(crate) fn object_ids(&self) -> [ObjectId; 2] {
        [self.current.id, self.version_1.id]
    }
}

pub(crate) struct ScanKeys {
    decoding_hash: KeyHash,
    /// The record of the split's row groups. Its id is also the key of the split's admission counter.
    pub(crate) row_groups: Object,
    /// For each column, the key of its admission counter in this split.
    pub(crate) split_columns: Vec<ObjectId>,
    /// For each column, the key of its admission counter in the whole table.
    pub(crate) table_columns: Vec<ObjectId>,
    /// The manifests of the split's fragments. The current id of each is also the key of the fragment's
    /// admission counter. `None` if the request lacks that part of a filter.
    pub(crate) fragments: EnumMap<FragmentKind, Option<ManifestKey>>,
    /// The column indexes in the order in which a fragment stores the columns. They are sorted by
    /// key, so that the order of the projection does not matter.
    pub(crate) fragment_column_order: Vec<usize>,
    /// The key of the admission counter that all splits of this query's table scan share.
    pub(crate) table_scan: ObjectId,
}

impl ScanKeys {
    pub(crate) fn new(
        entries: &DerivedEntries,
        request: &ScanRequest<'_>,
        program: Option<&FilterProgram>,
    ) -> Self {
        let decoding_hash = hash_to_bytes(&[&[KEY_SEED], request.decoding_key.as_bytes()]);
        let split_hash = hash_to_bytes(&[
            &decoding_hash,
            &request.split.start.to_le_bytes(),
            &request.split.end.to_le_bytes(),
        ]);
        let row_groups = entries.derive_object(EntryKind::Footer, &[&split_hash]);

        let get_column_key = |column_index: &usize| request.columns[*column_index].key.as_bytes();
        let mut fragment_column_order: Vec<_> = (0..request.columns.len()).collect();
        fragment_column_order.sort_by_key(get_column_key);
        let projection_hash =
            hash_to_bytes(&fragment_column_order.iter().map(get_column_key).collect::<Vec<_>>());
        let hash_filter = |filter: &ColumnFilter<'_>| {
            hash_to_bytes(&[
                get_column_key(&filter.column_index),
                &xxh3_128(&filter.encode_values()).to_le_bytes(),
            ])
        };
        let mut filter_hashes: Vec<_> = request.filters.iter().map(hash_filter).collect();
        filter_hashes.sort_unstable();
        let fragment_fields = [&split_hash, &projection_hash, filter_hashes.as_flattened()];
        let create_fragment_key = |fields: &[&[u8]]| ManifestKey::new(entries, EntryKind::Fragment, fields);
        let fragments = enum_map! {
            FragmentKind::Conjuncts => (program.filter(|program| !program.kernel_column_indexes.is_empty())).map(|program| {
                create_fragment_key(&[&hash_to_bytes(&fragment_fields), &program.hash_kernel_conjuncts()])
            }),
            FragmentKind::Filters => (!filter_hashes.is_empty()).then(|| create_fragment_key(&fragment_fields)),
        };

        let table_hash =
            hash_to_bytes(&[row_groups.metadata.schema.as_bytes(), row_groups.metadata.table.as_bytes()]);
        let hash_columns = |scope: &[u8]| {
            request.columns.iter().map(|column| hash_fields(&[scope, column.key.as_bytes()]).into()).collect()
        };
        Self {
            decoding_hash,
            split_columns: hash_columns(&u128::from(row_groups.id).to_le_bytes()),
            table_columns: hash_columns(&table_hash),
            fragments,
            fragment_column_order,
            table_scan: hash_fields(&[request.query_id.as_bytes(), &table_hash, &projection_hash]).into(),
            row_groups,
        }
    }

    /// Returns a pseudorandom number that depends only on the table scan and on `batch`.
    pub(crate) fn hash_batch(&self, batch: &RowGroupBatch) -> u128 {
        let [table_scan, split] =
            [self.table_scan, self.row_groups.id].map(|id| u128::from(id).to_le_bytes());
        hash_fields(&[&table_scan, &split, &batch.range.start.to_le_bytes()])
    }

    /// Identifies the rows of the chunk that starts at `first_row` of `batch`, in the keys of conditions
    /// and subexpressions. It does not depend on the predicate, the projection or the split.
    pub(crate) fn hash_chunk_rows(&self, batch: &RowGroupBatch, first_row: u64) -> KeyHash {
        let fields = [batch.first_offset(), batch.last_offset(), first_row].map(u64::to_le_bytes);
        hash_to_bytes(&[&self.decoding_hash, fields.as_flattened()])
    }

    /// Returns the key of the manifest of `column` in `batch`. It does not depend on the predicate,
    /// the projection or the split.
    pub(crate) fn derive_column_key(
        &self,
        entries: &DerivedEntries,
        batch: &RowGroupBatch,
        column: &ScanColumn,
    ) -> ManifestKey {
        let [first_offset, last_offset] = [batch.first_offset(), batch.last_offset()].map(u64::to_le_bytes);
        let fields = [&self.decoding_hash[..], &first_offset, &last_offset, column.key.as_bytes()];
        ManifestKey::new(entries, EntryKind::Column, &fields)
    }
}

/// Identifies the rows of the fragment that has `chunks`, whatever their order. Each fill has its own hash.
pub(crate) fn hash_fragment_rows(chunks: &[StoredChunk]) -> KeyHash {
    chunks.iter().map(|chunk| u128::from(chunk.object.id)).min().unwrap_or(0).to_le_bytes()
}

/// Identifies the values of `expression` for given rows. It does not depend on the order of `columns`.
pub(crate) fn hash_expression(
    expression: &Expression,
    settings: &DecodingKey,
    columns: &[ScanColumn],
) -> KeyHash {
    let mut bytes = Vec::new();
    expression.write_canonical(&mut bytes, &|index, output| output.extend(columns[index].key.as_bytes()));
    hash_to_bytes(&[EXPRESSION_VERSION.as_bytes(), settings.as_bytes(), &bytes])
}

fn hash_to_bytes(fields: &[&[u8]]) -> KeyHash {
    hash_fields(fields).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use std::ops::Bound::{Excluded, Unbounded};
    use std::sync::Arc;
    use std::time::Duration;

    use nearside_cache::{FileContext, FileReader, FileVersion, Node, Settings};
    use nearside_columnar::{Leaf, LeafKind};

    use super::*;
    use crate::request::ReaderLimits;
    use crate::row_groups::{RowGroup, divide_into_batches};

    #[test]
    fn stored_keys_do_not_change() {
        let settings =
            Settings { ttl: Duration::from_hours(1), memory_size: Some(8 << 20), ..Settings::default() };
        let version = FileVersion { length: 5000, modified_millis: 1 };
        let file = FileContext { uri: "hdfs://cluster/orders".into(), version, ..FileContext::default() };
        let entries = DerivedEntries::new(Arc::new(FileReader::open(
            Node::default().open_cache(&settings).unwrap(),
            file,
        )));
        let create_column = |name| ScanColumn {
            key: DecodingKey::from_parts([name, "varchar"]),
            leaves: vec![Leaf { kind: LeafKind::Bytes, parent: None }],
            has_untestable_domain: false,
        };
        let request = ScanRequest {
            query_id: "1".into(),
            split: 3..4000,
            decoding_key: DecodingKey::from_parts(["orc", "UTC"]),
            limits: ReaderLimits {
                max_page_rows: 1,
                max_page_bytes: 1,
                whole_file_bytes: 0,
                max_buffer_bytes: 1,
                max_speculative_bytes: 1,
            },
            columns: ["status", "name"].map(create_column).into(),
            filters: vec![ColumnFilter {
                column_index: 1,
                allows_null: true,
                ranges: vec![(Excluded(b"a"), Unbounded)],
            }],
            conjuncts: Vec::new(),
        };
        let row_groups = [3, 2000].map(|offset| RowGroup { offset, row_count: 10 });
        let batch = &divide_into_batches(&request.split, &row_groups).unwrap()[0];

        let keys = ScanKeys::new(&entries, &request, None);
        let format_id = |id: ObjectId| format!("{:032x}", u128::from(id));
        let column_ids = keys.derive_column_key(&entries, batch, &request.columns[0]).object_ids();
        let ids = [
            &[keys.row_groups.id][..],
            &column_ids,
            &keys.fragments[FragmentKind::Filters].as_ref().unwrap().object_ids(),
        ]
        .concat();
        // The row groups, the column in versions 2 and 1, and the fragment in versions 2 and 1.
        let expected_ids = [
            "6c709bc6452802f754ba72948622434e",
            "210a6daa70293b15abb3c3a5344a1912",
            "c3f2e6788079d3317fd23b304df8b080",
            "43bb63cbec941993abb8f3454b99d117",
            "64526d7ae0b4ea5c87bc58176753cd84",
        ];
        assert_eq!(ids.into_iter().map(format_id).collect::<Vec<_>>(), expected_ids);
    }
}
