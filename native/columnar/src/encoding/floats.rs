//! Maps floating-point values to integers with the same order, so that the integer codecs and
//! filter kernels handle every numeric type.
//!
//! Most doubles in a table were parsed from decimals. If every double of a vector converts to a
//! decimal and back bit for bit, the vector stores the unscaled decimal values, which need far fewer
//! bits. Any other vector stores [sort keys](to_sort_key).

use crate::schema::LeafKind;
use crate::simd::multiversioned;

/// Adding this constant to a double rounds it to an integer in the low bits of the mantissa,
/// without a conversion instruction.
const ROUNDING_BIAS: f64 = (3u64 << 51) as f64;

/// The maximum magnitude of an unscaled decimal value.
pub(crate) const MAX_UNSCALED: i64 = 1 << 50;

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
pub(crate) const SCALE_COUNT: usize = POWERS_OF_TEN.len();

/// The number of values that [`find_scale`] tests before it tests a whole vector.
const SAMPLE_SIZE: usize = 16;

/// The number of decimal places of a vector's integers, or `None` if the integers are sort keys.
pub(crate) type Scale = Option<u8>;

/// Maps `value` to an integer that sorts as the value does. The function is its own inverse.
/// Negative zero sorts directly below zero, and NaNs sort beyond the infinities.
#[inline]
pub(crate) fn to_sort_key(kind: LeafKind, value: i64) -> i64 {
    let magnitude_mask = match kind {
        LeafKind::Real => i32::MAX.into(),
        LeafKind::Double => i64::MAX,
        _ => 0,
    };
    value ^ (value >> 63 & magnitude_mask)
}

/// Returns the bits of the double `unscaled / 10^scale`.
pub(crate) fn decode_decimal(unscaled: i64, scale: u8) -> i64 {
    from_unscaled(unscaled, POWERS_OF_TEN[usize::from(scale)])
}

#[inline(always)]
fn from_unscaled(unscaled: i64, power_of_ten: f64) -> i64 {
    let integer = f64::from_bits(ROUNDING_BIAS.to_bits().wrapping_add(unscaled as u64)) - ROUNDING_BIAS;
    (integer / power_of_ten).to_bits() as i64
}

/// Returns the unscaled value of the double with `bits`, and whether it converts back exactly.
#[inline(always)]
fn to_unscaled(bits: i64, power_of_ten: f64) -> (i64, bool) {
    let biased = f64::from_bits(bits as u64) * power_of_ten + ROUNDING_BIAS;
    let unscaled = biased.to_bits().wrapping_sub(ROUNDING_BIAS.to_bits()) as i64;
    let is_in_range = (-MAX_UNSCALED..=MAX_UNSCALED).contains(&unscaled);
    (unscaled, is_in_range & (from_unscaled(unscaled, power_of_ten) == bits))
}

/// Replaces the `values` of a vector with the integers to store, and returns their scale.
pub(crate) fn encode_in_place(kind: LeafKind, values: &mut [i64]) -> Scale {
    let scale = if kind == LeafKind::Double { find_scale(values) } else { None };
    match scale {
        Some(scale) => encode_decimals(values, POWERS_OF_TEN[usize::from(scale)]),
        None => convert_sort_keys(kind, values),
    }
    scale
}

/// Reverses [`encode_in_place`].
pub(crate) fn decode_in_place(kind: LeafKind, scale: Scale, values: &mut [i64]) {
    match scale {
        Some(scale) => decode_decimals(values, POWERS_OF_TEN[usize::from(scale)]),
        None => convert_sort_keys(kind, values),
    }
}

/// Returns the smallest scale at which all `values` convert exactly.
fn find_scale(values: &[i64]) -> Scale {
    // The sample rules out most scales cheaply.
    let sample = &values[..values.len().min(SAMPLE_SIZE)];
    let is_exact =
        |power_of_ten: &f64| are_all_exact(sample, *power_of_ten) && are_all_exact(values, *power_of_ten);
    POWERS_OF_TEN.iter().position(is_exact).map(|scale| scale as u8)
}

multiversioned! {
    fn are_all_exact(values: &[i64], power_of_ten: f64) -> bool {
        values.iter().fold(true, |is_exact, bits| is_exact & to_unscaled(*bits, power_of_ten).1)
    }
}

multiversioned! {
    fn encode_decimals(values: &mut [i64], power_of_ten: f64) {
        values.iter_mut().for_each(|value| *value = to_unscaled(*value, power_of_ten).0);
    }
}

multiversioned! {
    fn decode_decimals(values: &mut [i64], power_of_ten: f64) {
        values.iter_mut().for_each(|value| *value = from_unscaled(*value, power_of_ten));
    }
}

/// Converts values to sort keys, or sort keys to values.
fn convert_sort_keys(kind: LeafKind, values: &mut [i64]) {
    if matches!(kind, LeafKind::Real | LeafKind::Double) {
        values.iter_mut().for_each(|value| *value = to_sort_key(kind, *value));
    }
}
