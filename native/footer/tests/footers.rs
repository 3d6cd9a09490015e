//! Tests of valid, corrupt and oversized footers.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use nearside_footer::{Layout, MAX_TAIL_BYTES, TRAILER_BYTES, Trailer, parse_file};
use parquet::data_type::Int64Type;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// Writes a file that has three identical row groups and page indexes.
fn create_parquet_file(schema: &str) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    for _ in 0..3 {
        let mut group = writer.next_row_group().unwrap();
        while let Some(mut column) = group.next_column().unwrap() {
            column.typed::<Int64Type>().write_batch(&[1, 2, 3], None, None).unwrap();
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn create_nested_schema(depth: usize) -> String {
    format!("message m {{ {} required int64 a; {} }}", "required group g {".repeat(depth), "}".repeat(depth))
}

/// One stripe at offset 3, with a 10-byte index, 20 bytes of data and a 5-byte stripe footer.
const ORC_FOOTER: &[u8] = &[0x1a, 8, 0x08, 3, 0x10, 10, 0x18, 20, 0x20, 5];

fn create_orc_file(compression: u8, footer: &[u8]) -> Vec<u8> {
    let mut postscript = vec![0x08];
    prost::encode_length_delimiter(footer.len(), &mut postscript).unwrap();
    postscript.extend([0x10, compression, 0x18, 100, 0x82, 0xf4, 0x03, 3, b'O', b'R', b'C']);
    [&[0; 38], footer, &postscript, &[postscript.len() as u8]].concat()
}

fn frame_chunk(compressed: &[u8]) -> Vec<u8> {
    [&(compressed.len() as u32 * 2).to_le_bytes()[..3], compressed].concat()
}

fn deflate(input: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(input).unwrap();
    encoder.finish().unwrap()
}

fn create_orc_files() -> [Vec<u8>; 5] {
    let zstd = ruzstd::encoding::compress_to_vec(ORC_FOOTER, ruzstd::encoding::CompressionLevel::Fastest);
    [
        create_orc_file(0, ORC_FOOTER),
        create_orc_file(1, &frame_chunk(&deflate(ORC_FOOTER))),
        create_orc_file(2, &frame_chunk(&snap::raw::Encoder::new().compress_vec(ORC_FOOTER).unwrap())),
        create_orc_file(4, &frame_chunk(&lz4_flex::block::compress(ORC_FOOTER))),
        create_orc_file(5, &frame_chunk(&zstd)),
    ]
}

#[test]
fn parquet_extent_covers_page_indexes_and_footer() {
    let file = create_parquet_file(&create_nested_schema(0));
    let layout = parse_file(&file).unwrap();
    let footer_bytes = u32::from_le_bytes(file[file.len() - 8..][..4].try_into().unwrap());
    assert_eq!(layout.tail(), file.len() as u64 - 8 - u64::from(footer_bytes)..file.len() as u64);
    // The row groups have equal sizes, so the third ends at its start offset plus the size of the first.
    let offsets = layout.group_offsets();
    assert_eq!(offsets.len(), 6);
    assert_eq!(layout.extents(), [layout.last_extent()]);
    assert_eq!(layout.last_extent().start, offsets[4] + offsets[2] - offsets[0]);
    assert_eq!(
        [0..4, 4..5, offsets[5] + 1..9999].map(|split| layout.may_start_group_in(&split)),
        [false, true, false]
    );
}

#[test]
fn orc_extents_are_located_with_every_codec() {
    for file in create_orc_files() {
        let (layout, end) = (parse_file(&file).unwrap(), file.len() as u64);
        assert_eq!(
            (layout.tail(), layout.extents(), layout.group_offsets()),
            (38..end, &[3..13, 33..end][..], &[3][..])
        );
    }
}

#[test]
fn oversized_tail_is_rejected_from_the_trailer_alone() {
    let encode_trailer = |footer_bytes: u64| [(footer_bytes as u32).to_le_bytes(), *b"PAR1"].concat();
    assert!(Trailer::detect(&encode_trailer(MAX_TAIL_BYTES - 8), 1 << 40).is_some());
    assert!(Trailer::detect(&encode_trailer(MAX_TAIL_BYTES), 1 << 40).is_none());
    assert!(Trailer::detect(&encode_trailer(100), 107).is_none());
}

#[test]
fn footer_that_decompresses_past_the_limit_is_rejected() {
    // The padding repeats field 9, which is a varint.
    let create_padded_file =
        |bytes: u64| create_orc_file(1, &frame_chunk(&deflate(&[0x48, 0].repeat(bytes as usize / 2))));
    assert!(parse_file(&create_padded_file(1 << 20)).is_some());
    assert!(parse_file(&create_padded_file(MAX_TAIL_BYTES + 2)).is_none());
}

#[test]
fn deeply_nested_schema_is_rejected() {
    assert!(parse_file(&create_parquet_file(&create_nested_schema(62))).is_some());
    assert!(parse_file(&create_parquet_file(&create_nested_schema(63))).is_none());

    // A chain of 90,000 groups with one child each, which would overflow the stack.
    let mut footer = vec![0x15, 2, 0x19, 0xfc, 0x90, 0xbf, 0x05];
    footer.extend([0x35, 0, 0x18, 0, 0x15, 2, 0].repeat(90_000));
    assert!(parse_file(&[&footer[..], &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()).is_none());
}

#[test]
fn truncated_file_is_rejected_and_corrupt_file_has_extents_in_bounds() {
    let mutation_count = if std::env::var_os("NEARSIDE_STRESS").is_some() { 20_000 } else { 5000 };
    let mut random = fastrand::Rng::with_seed(1);
    for file in create_orc_files().into_iter().chain([create_parquet_file(&create_nested_schema(2))]) {
        for length in 0..file.len() {
            assert_eq!(parse_file(&file[..length]), None, "truncated to {length} bytes");
        }
        for _ in 0..mutation_count {
            let mut corrupt_file = file.clone();
            for _ in 0..random.usize(1..4) {
                corrupt_file[random.usize(..file.len())] = random.u8(..);
            }
            let is_in_bounds =
                |layout: Layout| layout.extents().iter().all(|extent| extent.end <= file.len() as u64);
            assert!(parse_file(&corrupt_file).is_none_or(is_in_bounds));
        }
    }
}

#[test]
#[ignore = "requires NEARSIDE_CORPUS, a directory with orc/ and parquet/ files that is not in the repository"]
fn corpus_footers_are_parsed() {
    let corpus = PathBuf::from(std::env::var_os("NEARSIDE_CORPUS").expect("NEARSIDE_CORPUS is not set"));
    for format in ["orc", "parquet"] {
        let (mut parsed_count, mut rejected_files) = (0, Vec::new());
        let directory = corpus.join(format);
        let entries =
            fs::read_dir(&directory).unwrap_or_else(|error| panic!("cannot list {directory:?}: {error}"));
        for entry in entries.map(Result::unwrap) {
            let file = fs::read(entry.path()).unwrap();
            let trailer = Trailer::detect(
                &file[file.len().saturating_sub(TRAILER_BYTES as usize)..],
                file.len() as u64,
            );
            match trailer.and_then(|trailer| trailer.parse(&file)) {
                Some(_) => parsed_count += 1,
                None => rejected_files.push(entry.file_name()),
            }
        }
        println!("{format}: {parsed_count} parsed, {} rejected: {rejected_files:?}", rejected_files.len());
        let min_count = 9 * rejected_files.len().max(1);
        assert!(
            parsed_count >= min_count,
            "parsed {parsed_count} files in {directory:?}, expected at least {min_count}"
        );
    }
}
