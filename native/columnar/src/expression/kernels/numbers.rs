//! Arithmetic on integers, short decimals and floating-point numbers.

use std::ops::RangeInclusive;

use super::{BinaryFunction, Function, map_number, map_number_pair};
use crate::expression::tree::SqlType;
use crate::expression::values::NoValue;

pub(in crate::expression) const MAX_SHORT_DECIMAL_PRECISION: u8 = 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::expression) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

#[inline]
pub(super) fn to_float(slot: i64) -> f64 {
    f64::from_bits(slot as u64)
}

/// Returns the slot for `value`, which is first rounded to 32 bits if `is_real`.
#[inline]
pub(super) fn from_float(value: f64, is_real: bool) -> i64 {
    if is_real { f64::from(value as f32) } else { value }.to_bits() as i64
}

/// Returns the slot for the `f32` with `bits`.
#[inline]
pub(in crate::expression) fn widen_real(bits: i64) -> i64 {
    from_float(f32::from_bits(bits as u32).into(), false)
}

/// Returns the range and the scale of the unscaled values of an integer or short decimal type.
pub(in crate::expression) fn get_exact_range(sql_type: &SqlType) -> Option<(RangeInclusive<i64>, u8)> {
    Some(match *sql_type {
        SqlType::Tinyint => (i8::MIN.into()..=i8::MAX.into(), 0),
        SqlType::Smallint => (i16::MIN.into()..=i16::MAX.into(), 0),
        SqlType::Integer => (i32::MIN.into()..=i32::MAX.into(), 0),
        SqlType::Bigint => (i64::MIN..=i64::MAX, 0),
        SqlType::Decimal { precision: precision @ ..=MAX_SHORT_DECIMAL_PRECISION, scale }
            if scale <= precision =>
        {
            let max = get_power_of_ten(precision) - 1;
            (-max..=max, scale)
        }
        _ => return None,
    })
}

pub(super) fn get_power_of_ten(exponent: u8) -> i64 {
    10i64.pow(exponent.into())
}

/// An overflow, which is `None`, or a value outside `range` is an error in the engine.
#[inline]
pub(super) fn check_range(value: Option<i64>, range: &RangeInclusive<i64>) -> Result<i64, NoValue> {
    value.filter(|value| range.contains(value)).ok_or(NoValue::MayFail)
}

/// Returns `None` if `operator` is not supported for the types.
pub(in crate::expression) fn create_arithmetic(
    operator: Operator,
    operands: [&SqlType; 2],
    result: &SqlType,
) -> Option<BinaryFunction> {
    let has_one_type = operands == [result; 2];
    if matches!(result, SqlType::Real | SqlType::Double) {
        // A double has enough bits that rounding its result gives the result of 32-bit arithmetic.
        let is_real = *result == SqlType::Real;
        let function = map_number_pair(move |left, right| {
            let (left, right) = (to_float(left), to_float(right));
            let value = match operator {
                Operator::Add => left + right,
                Operator::Subtract => left - right,
                Operator::Multiply => left * right,
                Operator::Divide => left / right,
                Operator::Modulo => left % right,
            };
            Ok(from_float(value, is_real))
        });
        return has_one_type.then_some(function);
    }
    let is_decimal = |sql_type: &SqlType| matches!(sql_type, SqlType::Decimal { .. });
    let are_decimals = is_decimal(result) && operands.into_iter().all(is_decimal);
    let (range, scale) = get_exact_range(result).filter(|_| has_one_type || are_decimals)?;
    let (left_scale, right_scale) = (get_exact_range(operands[0])?.1, get_exact_range(operands[1])?.1);
    Some(match operator {
        Operator::Add | Operator::Subtract if scale == left_scale.max(right_scale) => {
            let sign = if operator == Operator::Add { 1 } else { -1 };
            let left_factor = i128::from(get_power_of_ten(scale - left_scale));
            let right_factor = i128::from(sign * get_power_of_ten(scale - right_scale));
            map_number_pair(move |left, right| {
                check_range(
                    (i128::from(left) * left_factor + i128::from(right) * right_factor).try_into().ok(),
                    &range,
                )
            })
        }
        Operator::Multiply if scale == left_scale + right_scale => {
            map_number_pair(move |left, right| check_range(left.checked_mul(right), &range))
        }
        Operator::Divide if !are_decimals => {
            map_number_pair(move |left, right| check_range(left.checked_div(right), &range))
        }
        Operator::Modulo if !are_decimals => {
            map_number_pair(
                |left, right| if right == 0 { Err(NoValue::MayFail) } else { Ok(left.wrapping_rem(right)) },
            )
        }
        _ => return None,
    })
}

/// Returns `abs` if `is_absolute`, and otherwise negation.
pub(in crate::expression) fn create_sign_change(sql_type: &SqlType, is_absolute: bool) -> Option<Function> {
    if matches!(sql_type, SqlType::Real | SqlType::Double) {
        return Some(map_number(move |bits| Ok(if is_absolute { bits & i64::MAX } else { bits ^ i64::MIN })));
    }
    let (range, _) = get_exact_range(sql_type)?;
    Some(map_number(move |value| {
        check_range(if is_absolute { value.checked_abs() } else { value.checked_neg() }, &range)
    }))
}
