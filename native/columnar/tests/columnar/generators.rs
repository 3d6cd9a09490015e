//! Generates columns that exercise each encoding. Proptest chooses their parameters, and a seeded
//! random number generator produces their values.

use fastrand::Rng;
use nearside_columnar::LeafKind;
use nearside_columnar::testing::{Column, PageFormat, Value};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngSeed, TestRunner};

/// Runs `test` on `case_count` cases from `strategy`. Every run uses the same cases.
pub(crate) fn check_property<S: Strategy>(case_count: u32, strategy: S, test: impl Fn(S::Value, &mut Rng)) {
    let config = ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 64,
        ..ProptestConfig::default()
    };
    let result = TestRunner::new(config).run(&(strategy, any::<u64>().no_shrink()), |(value, seed)| {
        test(value, &mut Rng::with_seed(seed));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}

pub(crate) fn choose_item<T: Clone>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())].clone()
}

/// The set of values from which a segment is sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Domain {
    /// Integers in a range of this many bits, which is often at one end of `i64`.
    Bits(u32),
    Reals,
    Doubles,
    /// Doubles with `scale` decimal places, whose unscaled magnitude is at most `2^bit_count`.
    Decimals {
        scale: u32,
        bit_count: u32,
    },
    /// Sequences of words, which are compressible.
    Sentences,
    /// Strings of up to this many random bytes, which are not compressible.
    RandomBytes(usize),
    /// Strings of the bytes 0x00 and 0xff. Some are empty.
    ExtremeBytes,
    /// Strings with the same first eight bytes.
    CommonPrefix,
}

/// The arrangement of the values in a segment.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pattern {
    Random,
    Sorted,
    Runs,
    /// At most this many distinct values, in random order.
    Distinct(usize),
}

/// Consecutive rows of a column that are generated with the same parameters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub(crate) domain: Domain,
    pub(crate) pattern: Pattern,
    pub(crate) null_percent: u8,
    pub(crate) row_count: usize,
}

impl Domain {
    fn kind(self) -> LeafKind {
        match self {
            Self::Bits(_) => LeafKind::Integer,
            Self::Reals => LeafKind::Real,
            Self::Doubles | Self::Decimals { .. } => LeafKind::Double,
            _ => LeafKind::Bytes,
        }
    }

    /// `base` is constant within a segment. It positions the range of integers, or selects the common prefix.
    fn sample_value(self, base: i64, random: &mut Rng) -> Value {
        const WORDS: [&str; 8] = ["quick ", "final ", "deposits ", "sleep ", "among ", "the ", "\0\0", "é"];
        let (sign, is_special) = (u64::from(random.bool()), random.u8(..8) == 0);
        match self {
            Self::Bits(bit_count) => {
                let span = !u64::MAX.unbounded_shl(bit_count);
                let offset = if random.u8(..100) == 0 { span * sign } else { random.u64(..=span) };
                Value::Number(base.min(i64::MAX.wrapping_sub_unsigned(span)).wrapping_add_unsigned(offset))
            }
            Self::Reals => {
                let specials =
                    [0, 1, 0x7f_ffff, 0x7f7f_ffff, 0x7f80_0000, 0x7f80_0001, 0x7fc0_0000, u32::MAX >> 1];
                let magnitude =
                    if is_special { choose_item(random, &specials) } else { random.u32(..1 << 31) };
                Value::from_real(f32::from_bits((sign as u32) << 31 | magnitude))
            }
            Self::Doubles => {
                let infinity = f64::INFINITY.to_bits();
                let specials =
                    [0, 1, (1 << 52) - 1, infinity - 1, infinity, infinity + 1, 0xfff << 51, u64::MAX >> 1];
                let magnitude =
                    if is_special { choose_item(random, &specials) } else { random.u64(..1 << 63) };
                Value::Number((sign << 63 | magnitude) as i64)
            }
            Self::Decimals { scale, bit_count } => Value::from_double(
                random.i64(-1 << bit_count..=1 << bit_count) as f64 / 10i64.pow(scale) as f64,
            ),
            Self::Sentences => Value::from_bytes(
                (0..random.u8(6..16)).map(|_| choose_item(random, &WORDS)).collect::<String>(),
            ),
            Self::RandomBytes(max_length) => {
                Value::Bytes((0..random.usize(..=max_length)).map(|_| random.u8(..)).collect())
            }
            Self::ExtremeBytes => {
                Value::Bytes((0..random.u8(..90)).map(|_| choose_item(random, &[0, 0, 0xff])).collect())
            }
            Self::CommonPrefix => Value::from_bytes(format!("{:08}{}", base as u8, random.u32(..100_000))),
        }
    }
}

impl Segment {
    pub(crate) fn new(domain: Domain, pattern: Pattern, row_count: usize) -> Self {
        Self { domain, pattern, null_percent: 0, row_count }
    }

    fn generate_values(self, random: &mut Rng) -> Vec<Value> {
        let bases = [i64::MIN, i64::MAX, -3, random.i64(..)];
        let base = choose_item(random, &bases);
        let sample_count = if let Pattern::Distinct(count) = self.pattern { count } else { self.row_count };
        let mut values: Vec<_> = (0..sample_count).map(|_| self.domain.sample_value(base, random)).collect();
        match self.pattern {
            Pattern::Random => {}
            Pattern::Sorted => values.sort_by_key(|value| match value {
                Value::Number(number) => (*number, None),
                Value::Bytes(bytes) => (0, Some(bytes.clone())),
                _ => unreachable!("A domain has only numbers and strings"),
            }),
            Pattern::Runs => {
                (1..self.row_count)
                    .filter(|_| random.u8(..) > 1)
                    .for_each(|row| values[row] = values[row - 1].clone());
            }
            Pattern::Distinct(_) => {
                values = (0..self.row_count).map(|_| choose_item(random, &values)).collect();
            }
        }
        values
            .iter_mut()
            .filter(|_| random.u8(..100) < self.null_percent)
            .for_each(|value| *value = Value::Null);
        values
    }
}

pub(crate) fn generate_column(segments: &[Segment], random: &mut Rng) -> Column {
    Column::new(
        segments[0].domain.kind(),
        segments.iter().flat_map(|segment| segment.generate_values(random)),
    )
}

pub(crate) fn generate_page_format(random: &mut Rng) -> PageFormat {
    let page_row_counts =
        vec![random.usize(1..70), choose_item(random, &[63, 1023, 1024, 5000]), random.usize(1..2000)];
    PageFormat { page_row_counts, uses_string_dictionaries: random.bool(), ..PageFormat::default() }
}

/// The segments have at most 9,000 rows, which is too few for an unselective filter to be skipped.
pub(crate) fn arbitrary_segments(
    domain: impl Strategy<Value = Domain>,
) -> impl Strategy<Value = Vec<Segment>> {
    let distinct = select(&[1, 2, 17, 256, 257][..]).prop_map(Pattern::Distinct);
    let pattern = prop_oneof![2 => Just(Pattern::Random), 1 => Just(Pattern::Sorted), 1 => Just(Pattern::Runs), 2 => distinct];
    let row_count = prop_oneof![select(&[1, 255, 256, 257, 1023, 1024, 1025, 2048][..]), 1000..3000usize];
    let segment = (domain, pattern, select(&[0, 0, 0, 0, 2, 50, 100][..]), row_count).prop_map(
        |(domain, pattern, null_percent, row_count)| Segment { domain, pattern, null_percent, row_count },
    );
    prop::collection::vec(segment, 1..=3)
}

pub(crate) fn arbitrary_integer_domain() -> impl Strategy<Value = Domain> {
    (0..=64u32).prop_map(Domain::Bits)
}

pub(crate) fn arbitrary_double_domain() -> impl Strategy<Value = Domain> {
    let decimals =
        (0..=16u32, 0..=52u32).prop_map(|(scale, bit_count)| Domain::Decimals { scale, bit_count });
    prop_oneof![1 => Just(Domain::Doubles), 3 => decimals]
}

pub(crate) fn arbitrary_string_domain() -> impl Strategy<Value = Domain> {
    use Domain::{CommonPrefix, ExtremeBytes, RandomBytes, Sentences};
    select(&[Sentences, ExtremeBytes, CommonPrefix, RandomBytes(0), RandomBytes(3), RandomBytes(90)][..])
}
