//! Parses dates from partition values.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::civil::{Date, date};
use nearside_common::UnixMillis;

/// The range is narrow so that other numbers, such as Unix times, are not mistaken for dates.
const VALID_YEARS: RangeInclusive<i16> = 1970..=2199;

/// The last word of the year, month and day column names, for a date that spans several columns.
const UNIT_NAMES: [&[&str]; 3] =
    [&["year", "yr", "yyyy", "y"], &["month", "mon", "mm", "m"], &["day", "dd", "d"]];

/// The number of digits in `yyyyMM`.
const MONTH_DIGIT_COUNT: usize = 6;
/// The number of digits in `yyyyMMdd`.
const DAY_DIGIT_COUNT: usize = 8;

/// The date that a partition's values represent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionDate {
    /// The table has no partitions, so it is inside every non-empty window.
    Unpartitioned,
    /// The values are not a date, so the partition is outside every window of limited length.
    Undated,
    /// The values represent a year, month, day or hour that ends at this time.
    EndsAt(UnixMillis),
}

impl PartitionDate {
    pub fn end_time(self) -> Option<UnixMillis> {
        if let Self::EndsAt(end_time) = self { Some(end_time) } else { None }
    }
}

/// Returns the (column, value) pairs of `partition` that form its date, for a table whose rule has no
/// `partition_column`.
///
/// A candidate is either a run of columns named for a year, month and day, or a single column with at
/// least six digits, because a shorter number could be an id. The candidate with the most digits is
/// returned, and the leftmost in a tie.
pub(crate) fn detect_date_columns<S: AsRef<str>>(partition: &[(S, S)]) -> &[(S, S)] {
    let has_unit_name = |((column, _), unit_names): &(&(S, S), &[&str])| {
        let last_word = column.as_ref().rsplit('_').next().unwrap_or_default();
        unit_names.iter().any(|name| name.eq_ignore_ascii_case(last_word))
    };
    let count_digits = |columns: &&[(S, S)]| {
        let bytes = columns.iter().flat_map(|(_, value)| value.as_ref().bytes());
        // Windows are measured in days, so a finer precision does not make a better candidate.
        bytes.filter(u8::is_ascii_digit).count().min(DAY_DIGIT_COUNT)
    };
    let candidates = (0..partition.len()).rev().filter_map(|start| {
        let unit_count = partition[start..].iter().zip(UNIT_NAMES).take_while(has_unit_name).count();
        let columns = &partition[start..start + unit_count.max(1)];
        let is_date = (unit_count > 0 || count_digits(&columns) >= MONTH_DIGIT_COUNT)
            && parse_end_time(columns.iter().map(|(_, value)| value.as_ref())).is_some();
        is_date.then_some(columns)
    });
    candidates.max_by_key(count_digits).unwrap_or_default()
}

/// Returns the end of the year, month, day or hour that `values` represent in UTC, or `None` if they
/// are not a date.
///
/// The values are parsed as one sequence: a year followed by any number of smaller units, with or
/// without separators. Minutes and seconds are ignored.
pub(crate) fn parse_end_time<'a>(values: impl Iterator<Item = &'a str>) -> Option<SystemTime> {
    let mut fields: Vec<i16> = Vec::new();
    for digits in values.flat_map(|value| {
        value.trim_end_matches('Z').trim_end_matches("+00:00").split(['-', '/', '_', '.', ':', ' ', 'T'])
    }) {
        let (year, rest) = digits.split_at_checked(if fields.is_empty() { 4 } else { 0 })?;
        let is_fraction = fields.len() >= 6;
        let has_whole_fields = rest.len() % 2 == 0 || digits.len() == 1 || is_fraction;
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) || !has_whole_fields {
            return None;
        }
        let numbers =
            [year.as_bytes()].into_iter().filter(|year| !year.is_empty()).chain(rest.as_bytes().chunks(2));
        fields.extend(
            numbers.map(|number| number.iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'))),
        );
    }
    let get_field = |index: usize| fields.get(index).map(|field| *field as i8);
    let year = *fields.first().filter(|year| VALID_YEARS.contains(year))?;
    let first_day = Date::new(year, get_field(1).unwrap_or(1), get_field(2).unwrap_or(1)).ok()?;
    let last_day = match fields.len() {
        1 => first_day.last_of_year(),
        2 => first_day.last_of_month(),
        _ => first_day,
    };
    let end_hour = match get_field(3) {
        // A timestamp column represents a whole day as 00:00.
        None | Some(0) => 24,
        Some(hour @ 1..24) => hour as u64 + 1,
        Some(_) => return None,
    };
    Some(
        UNIX_EPOCH
            + Duration::try_from(last_day.duration_since(date(1970, 1, 1))).ok()?
            + Duration::from_hours(end_hour),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses the comma-separated `values` and formats their end time to the hour.
    fn format_end_time(values: &str) -> Option<String> {
        parse_end_time(values.split(',')).map(|end| humantime::format_rfc3339(end).to_string()[..13].into())
    }

    #[test]
    fn common_date_formats_are_parsed() {
        let cases = [
            (
                "2027-01-04T00",
                "2027-01-03|20270103|2027/1/3|2027_01_03|2027,1,3|202701,03|2027-01-03 00:00:00.000",
            ),
            (
                "2027-01-03T06",
                "2027010305|2027-01-03-05|2027-01-03T05:30:00Z|202701030530|2027,01,03,5|20270103,05",
            ),
            ("2027-03-01T00", "2027-02|202702|2027,2"),
            ("2028-01-01T00", "2027|2027-12-31 23"),
        ];
        for (expected, inputs) in cases {
            for values in inputs.split('|') {
                assert_eq!(format_end_time(values).as_deref(), Some(expected), "{values}");
            }
        }
    }

    #[test]
    fn date_columns_are_detected_among_other_columns() {
        let cases = [
            ("region=eu/dt=2027-01-03/shop=5", "dt"),
            ("shop=2024/DS=20270103/hour=05", "DS"),
            ("kind=a/event_year=2027/event_month=1/event_day=3/hour=5", "event_year,event_month,event_day"),
            ("year=2027/dt=2027-01-03", "dt"),
            ("created=2027-01-03/shipped=2027-01-04", "created"),
            ("at_month=2027-01", "at_month"),
            ("year=2027/shop=5", "year"),
            ("shop=2024/month=3", ""),
            ("dt=latest", ""),
        ];
        for (name, expected) in cases {
            let partition: Vec<_> = name.split('/').filter_map(|pair| pair.split_once('=')).collect();
            let actual: Vec<_> = detect_date_columns(&partition).iter().map(|(column, _)| *column).collect();
            assert_eq!(actual.join(","), expected, "{name}");
        }
    }

    #[test]
    fn invalid_date_has_no_end_time() {
        let inputs = "|latest|__HIVE_DEFAULT_PARTITION__|2027-02-30|2027-13|03-01-2027|03012027|270103|2027013|\
                      1798934400|2027-01-03 24|2027-01-03 05:00+09|2027,,3|-2027|12|２０２７|9999-12-31";
        for values in inputs.split('|') {
            assert_eq!(format_end_time(values), None, "{values}");
        }
    }
}
