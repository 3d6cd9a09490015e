//! The stored records through which a scan finds chunks: a split's row groups, and manifests.
//!
//! ```text
//! row groups | (offset: u64, row count: u64)... |
//! manifest   | row count: u32 | extent count: u32 | extent... | chunk... |
//! extent     | file bytes: u64 | has page index: u8 | has value index: u8 |
//! chunk      | object id: u128 | size in bytes: u32 | leaf count: u32 | leaf... |
//! leaf       | row count, null count, dictionary entry count: u32 |
//!            | offsets of the headers, the dictionary and the symbol table: u32 |
//!            | has reader dictionary: u8 |
//! ```
//!
//! All fields are little-endian. A manifest of version 1 has no extent count and no extents, an unused
//! `u64` after each chunk's size, and no flag in its leaves.
//!
//! Two fills of the same column can produce different bytes. Each chunk therefore has a unique object
//! id, which only its manifest records.

use std::sync::Arc;

use bytes::{Buf, BufMut, Bytes};
use nearside_cache::{Counter, DerivedEntries};
use nearside_columnar::{CHUNK_PART_BYTES, ChunkBytes, LeafMetadata};
use nearside_common::ObjectId;
use nearside_store::{Entry, Object};

use crate::keys::ManifestKey;
use crate::row_groups::{ColumnExtent, RowGroup};

/// The location and the metadata of a chunk in the cache.
#[derive(Clone)]
pub(crate) struct StoredChunk {
    pub(crate) object: Object,
    pub(crate) size_bytes: u32,
    pub(crate) leaves: Vec<LeafMetadata>,
}

/// Lets [`Bytes`] share a cache entry without copying it.
struct SharedEntry(Arc<Entry>);

impl AsRef<[u8]> for SharedEntry {
    fn as_ref(&self) -> &[u8] {
        self.0.bytes()
    }
}

impl StoredChunk {
    /// Returns whether the cache has every byte of the chunk.
    pub(crate) fn is_complete(&self, entries: &DerivedEntries) -> bool {
        entries.contains_range(self.object.id, 0..self.size_bytes.into())
    }

    /// Loads the chunk into memory. Returns `None` if a part is missing or corrupt, or does not fit.
    pub(crate) fn load_bytes(&self, entries: &DerivedEntries) -> Option<ChunkBytes> {
        let size_bytes = u64::from(self.size_bytes);
        let load_part = |start: u64| {
            let entry =
                entries.load_entry(&self.object, start..size_bytes.min(start + CHUNK_PART_BYTES as u64))?;
            Some(Bytes::from_owner(SharedEntry(entry)))
        };
        (0..size_bytes).step_by(CHUNK_PART_BYTES).map(load_part).collect()
    }
}

pub(crate) fn sum_chunk_bytes<'a>(chunks: impl IntoIterator<Item = &'a StoredChunk>) -> u64 {
    chunks.into_iter().map(|chunk| u64::from(chunk.size_bytes)).sum()
}

/// Describes one column of a row group batch, or all columns of a fragment.
pub(crate) struct Manifest {
    pub(crate) row_count: u32,
    /// For a column, its extent in each row group. For a fragment, the physical input of each column.
    /// `None` in version 1.
    pub(crate) extents: Option<Vec<ColumnExtent>>,
    /// For a column, its chunks in row order. For a fragment, the single chunk of each column.
    pub(crate) chunks: Vec<StoredChunk>,
}

impl Manifest {
    /// Reads the manifest in the current version, or else in version 1.
    pub(crate) fn read_record(entries: &DerivedEntries, key: &ManifestKey) -> Option<Self> {
        let (record, is_version_1) = match entries.read_record(&key.current) {
            Some(record) => (record, false),
            None => (entries.read_record(&key.version_1)?, true),
        };
        let mut bytes = &record[..];
        let row_count = bytes.get_u32_le();
        let extents = (!is_version_1).then(|| decode_list(&mut bytes, decode_extent));
        let mut chunks = Vec::new();
        while !bytes.is_empty() {
            let object = Object {
                id: ObjectId::from(bytes.get_u128_le()),
                metadata: Arc::clone(&key.current.metadata),
            };
            let size_bytes = bytes.get_u32_le();
            bytes.advance(if is_version_1 { size_of::<u64>() } else { 0 });
            let leaves = decode_list(&mut bytes, |bytes| decode_leaf(bytes, is_version_1));
            chunks.push(StoredChunk { object, size_bytes, leaves });
        }
        Some(Self { row_count, extents, chunks })
    }

    /// Writes the manifest of a completed fill.
    pub(crate) fn publish_record(&self, entries: &DerivedEntries, key: &ManifestKey) {
        entries.increment_counter(Counter::DecodedFillBytes, sum_chunk_bytes(&self.chunks));
        self.write_record(entries, key);
    }

    /// Writes the manifest in the current version.
    pub(crate) fn write_record(&self, entries: &DerivedEntries, key: &ManifestKey) {
        let (mut bytes, extents) = (Vec::new(), self.extents.as_deref().unwrap_or_default());
        bytes.put_u32_le(self.row_count);
        bytes.put_u32_le(extents.len() as u32);
        for extent in extents {
            bytes.put_u64_le(extent.file_bytes);
            bytes.put_slice(&[extent.has_page_index.into(), extent.has_value_index.into()]);
        }
        for chunk in &self.chunks {
            bytes.put_u128_le(chunk.object.id.into());
            bytes.put_u32_le(chunk.size_bytes);
            bytes.put_u32_le(chunk.leaves.len() as u32);
            chunk.leaves.iter().for_each(|leaf| encode_leaf(leaf, &mut bytes));
        }
        entries.write_record(&key.current, &bytes);
    }
}

/// Decodes a count and that many items. It does not preallocate, because the count may be corrupt.
fn decode_list<T>(bytes: &mut &[u8], decode_item: impl Fn(&mut &[u8]) -> T) -> Vec<T> {
    let mut items = Vec::new();
    (0..bytes.get_u32_le()).for_each(|_| items.push(decode_item(bytes)));
    items
}

fn decode_extent(bytes: &mut &[u8]) -> ColumnExtent {
    ColumnExtent {
        file_bytes: bytes.get_u64_le(),
        has_page_index: bytes.get_u8() != 0,
        has_value_index: bytes.get_u8() != 0,
    }
}

fn decode_leaf(bytes: &mut &[u8], is_version_1: bool) -> LeafMetadata {
    LeafMetadata {
        row_count: bytes.get_u32_le(),
        null_count: bytes.get_u32_le(),
        dictionary_entry_count: bytes.get_u32_le(),
        headers_offset: bytes.get_u32_le(),
        dictionary_offset: bytes.get_u32_le(),
        symbol_table_offset: bytes.get_u32_le(),
        has_reader_dictionary: !is_version_1 && bytes.get_u8() != 0,
    }
}

fn encode_leaf(leaf: &LeafMetadata, output: &mut Vec<u8>) {
    output.put_u32_le(leaf.row_count);
    output.put_u32_le(leaf.null_count);
    output.put_u32_le(leaf.dictionary_entry_count);
    output.put_u32_le(leaf.headers_offset);
    output.put_u32_le(leaf.dictionary_offset);
    output.put_u32_le(leaf.symbol_table_offset);
    output.put_u8(leaf.has_reader_dictionary.into());
}

pub(crate) fn read_row_groups(entries: &DerivedEntries, object: &Object) -> Option<Vec<RowGroup>> {
    let decode_row_group =
        |mut bytes: &[u8]| RowGroup { offset: bytes.get_u64_le(), row_count: bytes.get_u64_le() };
    Some(entries.read_record(object)?.chunks(2 * size_of::<u64>()).map(decode_row_group).collect())
}

pub(crate) fn write_row_groups(entries: &DerivedEntries, object: &Object, row_groups: &[RowGroup]) {
    let fields = row_groups.iter().flat_map(|row_group| [row_group.offset, row_group.row_count]);
    entries.write_record(object, &fields.flat_map(u64::to_le_bytes).collect::<Vec<_>>());
}
