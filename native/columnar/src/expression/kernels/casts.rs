//! `CAST` and `TRY_CAST`.

use super::datetime::MICROSECONDS_PER_DAY;
use super::numbers::{check_range, from_float, get_exact_range, get_power_of_ten, to_float};
use super::strings::create_substring;
use super::{Function, decode_utf8, map_number, map_string_to_number};
use crate::expression::tree::SqlType;
use crate::expression::values::NoValue;

/// Every integer up to this magnitude is a double.
const MAX_EXACT_DOUBLE: u64 = 1 << f64::MANTISSA_DIGITS;

pub(in crate::expression) enum Cast {
    /// The slots are unchanged.
    Identity,
    Infallible(Function),
    Fallible(Function),
}

/// Returns `None` if the cast is not supported. The types must be supported as values.
pub(in crate::expression) fn create_cast(source: &SqlType, target: &SqlType) -> Option<Cast> {
    use SqlType::{Date, Decimal, Double, Real, Timestamp, TimestampWithTimeZone, Varchar};
    let is_integer = |sql_type| get_exact_range(sql_type).is_some() && !matches!(sql_type, Decimal { .. });
    Some(match (source, target) {
        _ if source == target => Cast::Identity,
        (Real, Double) | (Varchar { .. }, Varchar { max_length: None }) => Cast::Identity,
        (Varchar { max_length: source_length }, Varchar { max_length: Some(length) }) => {
            match source_length.is_some_and(|source_length| source_length <= *length) {
                true => Cast::Identity,
                false => Cast::Infallible(create_substring(1, (*length).into())),
            }
        }
        (Timestamp { precision: from }, Timestamp { precision: to })
        | (TimestampWithTimeZone { precision: from }, TimestampWithTimeZone { precision: to })
            if from <= to =>
        {
            Cast::Identity
        }
        (Timestamp { .. } | TimestampWithTimeZone { .. }, Date) => {
            Cast::Infallible(map_number(|microseconds| Ok(microseconds.div_euclid(MICROSECONDS_PER_DAY))))
        }
        (Date, Timestamp { .. }) => {
            Cast::Fallible(map_number(|days| days.checked_mul(MICROSECONDS_PER_DAY).ok_or(NoValue::MayFail)))
        }
        (Double, Real) => Cast::Infallible(map_number(|bits| Ok(from_float(to_float(bits), true)))),
        (_, Real) if is_integer(source) => {
            Cast::Infallible(map_number(|value| Ok(from_float((value as f32).into(), false))))
        }
        (_, Double) if is_integer(source) => {
            Cast::Infallible(map_number(|value| Ok(from_float(value as f64, false))))
        }
        (Decimal { .. }, Double) => {
            let divisor = get_power_of_ten(get_exact_range(source)?.1) as f64;
            Cast::Infallible(map_number(move |value| match value.unsigned_abs() {
                ..=MAX_EXACT_DOUBLE => Ok(from_float(value as f64 / divisor, false)),
                _ => Err(NoValue::Undecided),
            }))
        }
        (Double, _) if is_integer(target) => {
            let (range, _) = get_exact_range(target)?;
            Cast::Fallible(map_number(move |bits| {
                let value = to_float(bits).round();
                check_range((value.abs() <= MAX_EXACT_DOUBLE as f64).then_some(value as i64), &range)
            }))
        }
        // The engine accepts more spellings than these, such as surrounding spaces.
        (Varchar { .. }, Double) => Cast::Fallible(map_string_to_number(|string| {
            let is_plain = string.iter().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(byte));
            let value = decode_utf8(string).ok().filter(|_| is_plain).and_then(|text| text.parse().ok());
            value.map(|value| from_float(value, false)).ok_or(NoValue::MayFail)
        })),
        (Varchar { .. }, _) if is_integer(target) => {
            let (range, _) = get_exact_range(target)?;
            Cast::Fallible(map_string_to_number(move |string| {
                check_range(str::from_utf8(string).ok().and_then(|text| text.parse().ok()), &range)
            }))
        }
        (_, Varchar { max_length: None }) if is_integer(source) => {
            Cast::Infallible(Box::new(|values, rows, workspace| {
                rows.iterate_rows().try_for_each(|row| {
                    workspace
                        .append_string(values.slots[row].to_string().as_bytes())
                        .map(|slot| values.slots[row] = slot)
                })
            }))
        }
        _ => create_exact_cast(source, target)?,
    })
}

/// Returns a cast between integers and short decimals that does not reduce the scale.
fn create_exact_cast(source: &SqlType, target: &SqlType) -> Option<Cast> {
    let ((source_range, source_scale), (range, scale)) = (get_exact_range(source)?, get_exact_range(target)?);
    let factor = get_power_of_ten(scale.checked_sub(source_scale)?);
    // A file can hold decimals that exceed their precision, so only a cast from an integer is infallible.
    let is_widening = !matches!(source, SqlType::Decimal { .. })
        && [source_range.start(), source_range.end()]
            .iter()
            .all(|bound| check_range(bound.checked_mul(factor), &range).is_ok());
    let function = map_number(move |value| check_range(value.checked_mul(factor), &range));
    Some(match is_widening {
        true if factor == 1 => Cast::Identity,
        true => Cast::Infallible(function),
        false => Cast::Fallible(function),
    })
}

/// Returns `TRY_CAST` for the cast `function`. It is undecided where that may fail.
pub(in crate::expression) fn suppress_errors(function: Function) -> Function {
    Box::new(move |values, rows, workspace| {
        let input_failures = values.may_fail;
        function(values, rows, workspace).map(|()| values.may_fail = input_failures)
    })
}
