//! Functions of dates and of timestamps in UTC.

use jiff::SignedDuration;
use jiff::civil::Date;

use super::{BinaryFunction, Function, map_number, map_number_pair};
use crate::expression::values::NoValue;

const MICROSECONDS_PER_SECOND: i64 = 1_000_000;
const MICROSECONDS_PER_MINUTE: i64 = 60 * MICROSECONDS_PER_SECOND;
const MICROSECONDS_PER_HOUR: i64 = 60 * MICROSECONDS_PER_MINUTE;
pub(super) const MICROSECONDS_PER_DAY: i64 = 24 * MICROSECONDS_PER_HOUR;
/// Arithmetic is left to the engine beyond this magnitude, which is about 9,000 years.
const MAX_MICROSECONDS: u64 = 1 << 58;

/// The engine packs a time zone into this many low bits of the milliseconds. Zero means UTC.
const ZONE_BITS: u32 = 12;
const EPOCH: Date = Date::constant(1970, 1, 1);

/// Returns the microseconds since the epoch of a timestamp with a time zone, and whether the zone is UTC.
#[inline]
pub(in crate::expression) fn unpack_timestamp(packed: i64, picoseconds: i64) -> (i64, bool) {
    ((packed >> ZONE_BITS) * 1000 + picoseconds / 1_000_000, packed.trailing_zeros() >= ZONE_BITS)
}

/// Whether slots hold days or microseconds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::expression) enum Resolution {
    Days,
    Microseconds,
}

impl Resolution {
    fn get_units_per_day(self) -> i64 {
        if self == Self::Days { 1 } else { MICROSECONDS_PER_DAY }
    }

    #[inline]
    fn to_days(self, value: i64) -> i64 {
        if self == Self::Days { value } else { value.div_euclid(MICROSECONDS_PER_DAY) }
    }

    /// Returns the length in slot units of the `unit` with a fixed length.
    fn get_unit_length(self, unit: &str) -> Option<i64> {
        match unit {
            "week" => Some(7 * self.get_units_per_day()),
            "day" => Some(self.get_units_per_day()),
            _ if self == Self::Days => None,
            "hour" => Some(MICROSECONDS_PER_HOUR),
            "minute" => Some(MICROSECONDS_PER_MINUTE),
            "second" => Some(MICROSECONDS_PER_SECOND),
            _ => None,
        }
    }

    fn check_range(self, value: Option<i64>) -> Result<i64, NoValue> {
        let max_value = if self == Self::Days {
            MAX_MICROSECONDS / MICROSECONDS_PER_DAY as u64
        } else {
            MAX_MICROSECONDS
        };
        value.filter(|value| value.unsigned_abs() <= max_value).ok_or(NoValue::MayFail)
    }
}

/// Returns `None` outside the years -9999 to 9999.
#[inline]
fn to_date(days: i64) -> Option<Date> {
    EPOCH.checked_add(SignedDuration::from_hours(i64::from(i32::try_from(days).ok()?) * 24)).ok()
}

/// Returns the function `name` that extracts a field, or `None` if there is none.
pub(in crate::expression) fn create_field_extraction(name: &str, resolution: Resolution) -> Option<Function> {
    fn extract_time<const UNIT_LENGTH: i64, const UNIT_COUNT: i64>() -> Function {
        map_number(|microseconds| Ok(microseconds.div_euclid(UNIT_LENGTH).rem_euclid(UNIT_COUNT)))
    }
    let get_field: fn(Date) -> i64 = match name {
        "year" => |date| date.year().into(),
        "quarter" => |date| ((date.month() + 2) / 3).into(),
        "month" => |date| date.month().into(),
        "week" | "week_of_year" => |date| date.iso_week_date().week().into(),
        "day" | "day_of_month" => |date| date.day().into(),
        "day_of_week" | "dow" => |date| date.weekday().to_monday_one_offset().into(),
        "day_of_year" | "doy" => |date| date.day_of_year().into(),
        _ if resolution == Resolution::Days => return None,
        "hour" => return Some(extract_time::<MICROSECONDS_PER_HOUR, 24>()),
        "minute" => return Some(extract_time::<MICROSECONDS_PER_MINUTE, 60>()),
        "second" => return Some(extract_time::<MICROSECONDS_PER_SECOND, 60>()),
        _ => return None,
    };
    Some(map_number(move |value| to_date(resolution.to_days(value)).map(get_field).ok_or(NoValue::Undecided)))
}

/// Returns `date_trunc`, or `None` if `unit` is not supported.
pub(in crate::expression) fn create_truncation(unit: &str, resolution: Resolution) -> Option<Function> {
    let get_first_date: fn(Date) -> Option<Date> = match unit {
        "year" => |date| Some(date.first_of_year()),
        "quarter" => |date| Date::new(date.year(), (date.month() - 1) / 3 * 3 + 1, 1).ok(),
        "month" => |date| Some(date.first_of_month()),
        _ => {
            // A week starts on Monday, three days before the epoch.
            let offset = if unit == "week" { 3 * resolution.get_units_per_day() } else { 0 };
            let length = resolution.get_unit_length(unit)?;
            return Some(map_number(move |value| {
                resolution.check_range(Some(value)).map(|value| value - (value + offset).rem_euclid(length))
            }));
        }
    };
    Some(map_number(move |value| {
        let date = to_date(resolution.to_days(value)).and_then(get_first_date).ok_or(NoValue::MayFail)?;
        Ok(date.duration_since(EPOCH).as_hours() / 24 * resolution.get_units_per_day())
    }))
}

/// Returns `date_add` of an amount and a value, or `None` if `unit` is not supported.
pub(in crate::expression) fn create_addition(unit: &str, resolution: Resolution) -> Option<BinaryFunction> {
    let length = resolution.get_unit_length(unit)?;
    Some(map_number_pair(move |amount, value| {
        let duration = i32::try_from(amount).ok().and_then(|_| amount.checked_mul(length));
        let value = resolution.check_range(Some(value))?;
        resolution.check_range(duration.and_then(|duration| value.checked_add(duration)))
    }))
}

/// Returns `date_diff`, or `None` if `unit` is not supported.
pub(in crate::expression) fn create_difference(unit: &str, resolution: Resolution) -> Option<BinaryFunction> {
    let length = resolution.get_unit_length(unit)?;
    Some(map_number_pair(move |start, end| {
        let difference = resolution.check_range(Some(end))? - resolution.check_range(Some(start))?;
        // The engine first rounds both timestamps to milliseconds, which matters only near a whole unit.
        let remainder = (difference % length).abs();
        let is_near_unit = remainder != 0 && remainder.min(length - remainder) <= 1000;
        let has_fractions = start % 1000 != 0 || end % 1000 != 0;
        if resolution == Resolution::Microseconds && is_near_unit && has_fractions {
            return Err(NoValue::Undecided);
        }
        Ok(difference / length)
    }))
}
