//! Every encoding decodes to the original values, bit for bit.

use fastrand::Rng;
use nearside_columnar::testing::{Column, PageFormat, Predicate, Value};
use nearside_columnar::{CHUNK_PART_BYTES, LeafKind};
use proptest::prelude::*;

use crate::fixture::Table;
use crate::generators::Domain::{Bits, Decimals, Doubles, ExtremeBytes, RandomBytes, Reals, Sentences};
use crate::generators::Pattern::{Distinct, Random, Runs};
use crate::generators::{
    Domain, Segment, arbitrary_double_domain, arbitrary_integer_domain, arbitrary_segments,
    arbitrary_string_domain, check_property, choose_item, generate_column, generate_page_format,
};

/// Encodes `column`, and checks a scan of all rows and a scan of scattered rows. Returns the encoded size in bytes.
fn assert_round_trip(column: Column, random: &mut Rng) -> usize {
    let selector = Column::from_integers(column.values.len(), |_| random.i64(0..1000));
    let table = Table::new([column, selector], generate_page_format(random));
    table.scan_rows(&[]);
    table.scan_rows(&[Predicate::from_range(2, ..choose_item(random, &[2, 300, 995]))]);
    table.encoded.columns()[1].size_bytes()
}

fn check_round_trips(case_count: u32, domain: impl Strategy<Value = Domain>) {
    check_property(case_count, arbitrary_segments(domain), |segments, random| {
        assert_round_trip(generate_column(&segments, random), random);
    });
}

/// Generates a column from `segments`, checks its round trip, and returns its encoded size in bytes.
fn measure_encoded_bytes(segments: &[Segment]) -> usize {
    let random = &mut Rng::with_seed(1);
    assert_round_trip(generate_column(segments, random), random)
}

#[test]
fn integers_round_trip() {
    check_round_trips(200, arbitrary_integer_domain());
}

#[test]
fn reals_round_trip() {
    check_round_trips(40, Just(Reals));
}

#[test]
fn doubles_round_trip() {
    check_round_trips(150, arbitrary_double_domain());
}

#[test]
fn strings_round_trip() {
    check_round_trips(120, arbitrary_string_domain());
}

#[test]
fn integers_are_packed_to_their_bit_width() {
    let header_bytes = measure_encoded_bytes(&[Segment::new(Bits(0), Random, 1280)]);
    assert!(header_bytes < 100);
    for bit_count in 1..=64 {
        let encoded_bytes = measure_encoded_bytes(&[Segment::new(Bits(bit_count), Random, 1280)]);
        assert_eq!(encoded_bytes - header_bytes, 160 * bit_count as usize);
    }
}

#[test]
fn each_distribution_gets_a_compact_encoding() {
    for (domain, pattern, expected_bits_per_row) in [
        (Bits(64), Runs, 0..2),
        (Bits(64), Distinct(16), 5..6),
        (Bits(64), Distinct(256), 23..25),
        (Decimals { scale: 2, bit_count: 9 }, Random, 10..12),
        (Decimals { scale: 15, bit_count: 19 }, Random, 20..22),
        (Doubles, Random, 64..65),
        (Reals, Random, 32..33),
        (Sentences, Distinct(16), 4..6),
        (Sentences, Random, 50..160),
        (RandomBytes(90), Random, 360..380),
    ] {
        let bits_per_row = measure_encoded_bytes(&[Segment::new(domain, pattern, 8192)]) * 8 / 8192;
        assert!(
            expected_bits_per_row.contains(&bits_per_row),
            "{domain:?} with {pattern:?} take {bits_per_row} bits per row"
        );
    }
}

#[test]
fn nulls_add_only_a_validity_bitmap() {
    let segment = Segment::new(Bits(4), Random, 8192);
    assert_eq!(
        measure_encoded_bytes(&[Segment { null_percent: 50, ..segment }]),
        measure_encoded_bytes(&[segment]) + 8192 / 8
    );
}

#[test]
fn one_outlier_among_decimals_round_trips() {
    let random = &mut Rng::with_seed(1);
    for outlier in [-0.0, f64::NAN, f64::INFINITY, 5e-324, 0.1 + 0.2, 0.125, 1e18, -(2f64.powi(51))] {
        let mut column =
            generate_column(&[Segment::new(Decimals { scale: 2, bit_count: 12 }, Random, 2048)], random);
        column.values[1500] = Value::from_double(outlier);
        assert_round_trip(column, random);
    }
}

#[test]
fn constant_vectors_with_equal_unscaled_values_and_different_scales_round_trip() {
    let values = [25.0, 2.5, 0.25].into_iter().flat_map(|value| vec![Value::from_double(value); 1024]);
    assert_round_trip(Column::new(LeafKind::Double, values), &mut Rng::with_seed(1));
}

#[test]
fn strings_round_trip_when_the_dictionary_overflows_in_the_middle_of_a_leaf() {
    for (domain, row_count) in [(RandomBytes(6), 26_000), (Sentences, 14_000), (ExtremeBytes, 16_000)] {
        let repetitive = Segment { null_percent: 10, ..Segment::new(domain, Distinct(5), 2500) };
        measure_encoded_bytes(&[
            repetitive,
            Segment { pattern: Random, row_count, ..repetitive },
            repetitive,
        ]);
    }
}

#[test]
fn chunks_and_single_strings_can_span_several_parts() {
    let random = &mut Rng::with_seed(1);
    assert!(measure_encoded_bytes(&[Segment::new(Bits(61), Random, 150_000)]) > CHUNK_PART_BYTES);
    for domain in [RandomBytes(90), Sentences] {
        let mut column = generate_column(&[Segment::new(domain, Random, 4000)], random);
        // The first string is stored in the dictionary, and the second inline.
        for row in [5, 3000] {
            column.values[row] = Value::Bytes((0..2 * CHUNK_PART_BYTES + 9).map(|_| random.u8(..)).collect());
        }
        assert!(assert_round_trip(column, random) > 4 * CHUNK_PART_BYTES);
    }
}

#[test]
fn long_repetitive_strings_compress_to_a_tenth_of_their_length() {
    let random = &mut Rng::with_seed(1);
    let mut create_string = |row: usize| match row % 50 {
        0 => Value::Null,
        1 => Value::from_bytes(""),
        _ => Value::from_bytes(format!("{:x}", random.u128(..)).repeat(random.usize(1..128))),
    };
    let column = Column::new(LeafKind::Bytes, (0..20_000).map(&mut create_string));
    // The size includes the first vector's strings, which are uncompressed in the dictionary.
    assert!(assert_round_trip(column, random) < 20_000 * 200);
}

/// Groups the rows of `column` into lists that are null, empty, short, or longer than a vector.
fn nest_in_lists(column: Column, random: &mut Rng) -> Column {
    let (mut remaining_values, mut lists) = (&column.values[..], Vec::new());
    while !remaining_values.is_empty() {
        let length = if random.u16(..1500) == 0 { 2100 } else { choose_item(random, &[0, 0, 1, 1, 2, 4]) };
        let list =
            Value::List(remaining_values.split_off(..length.min(remaining_values.len())).unwrap().into());
        lists.push(if length == 0 && random.bool() { Value::Null } else { list });
    }
    Column { kinds: [vec![LeafKind::List], column.kinds].concat(), values: lists }
}

#[test]
fn nested_lists_round_trip() {
    let elements = prop_oneof![
        arbitrary_segments(arbitrary_integer_domain()),
        arbitrary_segments(arbitrary_double_domain()),
        arbitrary_segments(arbitrary_string_domain()),
    ];
    check_property(100, (elements, 1..=3), |(segments, depth), random| {
        let lists =
            (0..depth).fold(generate_column(&segments, random), |column, _| nest_in_lists(column, random));
        assert_round_trip(lists, random);
    });
}

#[test]
fn lists_round_trip_when_a_page_spans_two_chunks() {
    const CHUNK_ROW_COUNT: usize = 8192;
    let random = &mut Rng::with_seed(1);
    let strings = generate_column(
        &[Segment { null_percent: 10, ..Segment::new(Sentences, Distinct(9), 3001) }],
        random,
    );
    let Column { kinds, values } = nest_in_lists(nest_in_lists(strings, random), random);
    let column = Column { kinds, values: values.into_iter().cycle().take(CHUNK_ROW_COUNT + 700).collect() };
    let format =
        PageFormat { page_row_counts: vec![1000], chunk_row_count: CHUNK_ROW_COUNT, ..PageFormat::default() };
    let table = Table::new([column], format);
    assert_eq!(table.encoded.columns()[1].chunk_count(), 2);
    table.scan_rows(&[]);
}

#[test]
fn lists_without_any_element_round_trip() {
    for list in [Value::Null, Value::List([].into())] {
        for kind in [LeafKind::Double, LeafKind::Bytes] {
            let column = Column {
                kinds: vec![LeafKind::List, LeafKind::List, kind],
                values: vec![list.clone(); 1500],
            };
            assert_round_trip(column, &mut Rng::with_seed(1));
        }
    }
}
