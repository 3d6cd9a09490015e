//! Corrupts a stored column without invalidating its checksums, and then scans it.
//!
//! A panic is an acceptable outcome, because the engine then falls back to its own reader. A crash, an
//! infinite loop or a huge allocation is not, because the JVM would not survive it.

use std::ops::Bound;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use nearside_cache::{Cache, DerivedEntries, FileContext, FileReader, FileVersion, Node, Settings};
use nearside_columnar::{
    BufferBudget, ChunkLayout, Cursor, CursorOptions, Filter, InputWriter, Leaf, LeafId, LeafInput, LeafKind,
    OutOfMemory,
};
use nearside_store::EntryKind;

use crate::fill::Fill;
use crate::keys::ManifestKey;
use crate::manifest::Manifest;
use crate::request::{DecodingKey, ScanColumn};
use crate::steps::FillKind;

const ROW_COUNT: usize = 5000;

const INTEGER_LEAF: usize = 0;
const DOUBLE_LEAF: usize = 1;
const LIST_LEAF: usize = 2;
const STRING_LEAF: usize = 3;

/// An integer, a double and a list of strings.
const LEAVES: [Leaf; 4] = [
    Leaf { kind: LeafKind::Integer, parent: None },
    Leaf { kind: LeafKind::Double, parent: None },
    Leaf { kind: LeafKind::List, parent: None },
    Leaf { kind: LeafKind::Bytes, parent: Some(LIST_LEAF) },
];

static CACHE: LazyLock<Arc<Cache>> = LazyLock::new(|| {
    let settings =
        Settings { ttl: Duration::from_hours(9), memory_size: Some(16 << 20), ..Settings::default() };
    Node::default().open_cache(&settings).expect("The settings should be valid")
});

/// The stored bytes of the column's manifest and of its chunk.
static VALID_COLUMN: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let entries = open_entries();
    let key = ManifestKey::new(&entries, EntryKind::Column, &[]);
    let inputs = [(0..LEAVES.len())
        .map(|index| create_input(index).expect("The input should fit in memory"))
        .collect()];
    let column =
        ScanColumn { key: DecodingKey::default(), leaves: LEAVES.into(), has_untestable_domain: false };
    let chunks = Fill::new(&entries, FillKind::Columns, &[column], [(0, &key.current)], ROW_COUNT as u64)
        .and_then(|mut fill| fill.append_page(&inputs, ROW_COUNT).and_then(|()| fill.finish_columns()))
        .expect("The fill should succeed")
        .remove(0);
    let mut chunk = Vec::new();
    entries.read_range(&chunks[0].object, 0..chunks[0].size_bytes.into(), &mut chunk);
    Manifest { row_count: ROW_COUNT as u32, extents: None, chunks }.write_record(&entries, &key);
    [entries.read_record(&key.current).expect("The manifest should be cached"), chunk]
});

fn open_entries() -> DerivedEntries {
    let file =
        FileContext { version: FileVersion { length: 1, modified_millis: 1 }, ..FileContext::default() };
    DerivedEntries::new(Arc::new(FileReader::open(Arc::clone(&CACHE), file)))
}

/// Returns the values of one of [`LEAVES`]. They differ between vectors, to exercise several encodings.
fn create_input(leaf_index: usize) -> Result<LeafInput, OutOfMemory> {
    let get_value = |row: i64| match leaf_index {
        INTEGER_LEAF => [row, row / 300, (row % 3) << 40, 7, row * row * row][row as usize / 1024],
        DOUBLE_LEAF => (row as f64 / if row < 2048 { 4.0 } else { 7.0 }).to_bits() as i64,
        LIST_LEAF => row % 2 * 2,
        _ if row < 1024 => row % 5,
        _ => row,
    };
    let mut input = LeafInput::default();
    let mut writer = InputWriter::new(&mut input, BufferBudget::for_filling(CACHE.memory()));
    (0..).zip(writer.resize_values(ROW_COUNT)?).for_each(|(row, slot)| *slot = get_value(row));
    if leaf_index == DOUBLE_LEAF {
        writer.resize_validity(ROW_COUNT.div_ceil(64))?.fill(!4);
    } else if leaf_index == STRING_LEAF {
        let strings: Vec<_> = (0..ROW_COUNT).map(|row| format!("order {row} was shipped")).collect();
        let offsets = writer.begin_strings(ROW_COUNT, false)?;
        (0..ROW_COUNT).for_each(|row| offsets[row + 1] = offsets[row] + strings[row].len() as i32);
        let bytes = strings.concat();
        writer.reset_string_bytes(bytes.len())?.extend(bytes.bytes());
    }
    Ok(input)
}

/// Overwrites one stored byte for every four bytes of `input`, and scans the result. Returns the number
/// of scanned rows, or `None` if the scan failed or panicked.
pub fn scan_corrupt_column(input: &[u8]) -> Option<usize> {
    let mut records = VALID_COLUMN.clone();
    for &[record_selector, offset_high, offset_low, value] in input.as_chunks().0 {
        let bytes = &mut records[usize::from(record_selector % 2)];
        // The offset counts from the end, where a chunk has its headers and tables.
        let index =
            bytes.len() - 1 - usize::from(u16::from_be_bytes([offset_high, offset_low])) % bytes.len();
        bytes[index] = value;
    }
    let (entries, [manifest, chunk]) = (open_entries(), records);
    let key = ManifestKey::new(&entries, EntryKind::Column, &[b"corrupt"]);
    entries.write_record(&key.current, &manifest);
    catch_unwind(AssertUnwindSafe(|| scan_column(&entries, &key, &chunk))).ok().flatten()
}

/// Stores `chunk_bytes` as the first chunk of the manifest at `key`, and filters and decodes every leaf.
fn scan_column(entries: &DerivedEntries, key: &ManifestKey, chunk_bytes: &[u8]) -> Option<usize> {
    let manifest = Manifest::read_record(entries, key)?;
    let (chunk, range) = (manifest.chunks.first()?, 0..chunk_bytes.len() as u64);
    entries.remove_range(chunk.object.id, range.clone());
    entries.publish_entry(entries.stage_entry(&chunk.object, range, |bytes| bytes.extend(chunk_bytes))?);

    let layouts = [ChunkLayout { leaves: &LEAVES, metadata: &chunk.leaves }];
    let options = CursorOptions {
        row_count: manifest.row_count as usize,
        following_row_count: 0,
        max_page_rows: 8192,
        max_page_bytes: 32 << 10,
    };
    let mut cursor = Cursor::open(entries.memory(), &layouts, |_| chunk.load_bytes(entries), options, None)?;
    let low = 2i64.to_be_bytes();
    let mut filter =
        Filter::new(0, LeafKind::Integer, false, &[(Bound::Included(&low[..]), Bound::Unbounded)]);
    let [integers, doubles, lists, strings] = [INTEGER_LEAF, DOUBLE_LEAF, LIST_LEAF, STRING_LEAF]
        .map(|leaf_index| LeafId { column_index: 0, leaf_index });
    while !cursor.is_finished() {
        cursor.advance_page(&mut [&mut filter], usize::MAX, |_| false).ok()?;
        for id in [integers, doubles] {
            cursor.decode_numbers(id, |_| {}).ok()?;
            cursor.decode_validity(id).ok()?;
        }
        cursor.decode_list_offsets(lists, |_| {}).ok()?;
        if cursor.choose_dictionary(strings).ok()?.map(|dictionary| dictionary.stored_parts()).is_some() {
            cursor.decode_codes(strings, |_| {}).ok()?;
        }
        cursor.decode_strings(strings).ok()?;
    }
    Some(cursor.scanned_row_count())
}

#[test]
fn corruption_with_valid_checksums_ends_in_rows_or_a_caught_panic() {
    const CASE_COUNT: usize = 1000;
    assert_eq!(scan_corrupt_column(&[]), Some(ROW_COUNT));
    let mut random = fastrand::Rng::with_seed(1);
    let mut create_mutation =
        || [random.u8(..), random.u8(..4), random.u8(..), random.choice([0, 0x7f, 0xff]).unwrap()];
    let failure_count = (0..CASE_COUNT).filter(|_| scan_corrupt_column(&create_mutation()).is_none()).count();
    assert!((1..CASE_COUNT).contains(&failure_count), "{failure_count} of {CASE_COUNT} scans failed");
}
