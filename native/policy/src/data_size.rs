//! Sizes with a unit, such as `200GB`.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

/// Each unit is 1,024 times the previous unit, as in Trino's properties.
const UNITS: [&str; 6] = ["B", "kB", "MB", "GB", "TB", "PB"];

/// A number of bytes. Parsing rejects a size of less than one byte.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct DataSize(pub u64);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a size above zero, such as \"500MB\", \"200GB\" or \"1.5TB\"")]
pub struct DataSizeError(String);

impl FromStr for DataSize {
    type Err = DataSizeError;

    fn from_str(text: &str) -> Result<Self, DataSizeError> {
        let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(0));
        let exponent = UNITS.iter().position(|known| known.eq_ignore_ascii_case(&unit.replace('i', "")));
        let number = number.trim().parse::<f64>().ok();
        let bytes = number.zip(exponent).map(|(number, exponent)| number * 1024f64.powi(exponent as i32));
        let bytes = bytes.filter(|bytes| *bytes >= 1.0).ok_or_else(|| DataSizeError(text.into()))?;
        Ok(Self(bytes as u64))
    }
}

impl TryFrom<String> for DataSize {
    type Error = DataSizeError;

    fn try_from(text: String) -> Result<Self, DataSizeError> {
        text.parse()
    }
}

/// Uses the largest unit in which the size is an integer.
impl fmt::Display for DataSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exponent = self.0.lowest_one().map_or(0, |bit| bit as usize / 10).min(UNITS.len() - 1);
        write!(formatter, "{}{}", self.0 >> (10 * exponent), UNITS[exponent])
    }
}

#[test]
fn size_is_formatted_without_rounding() {
    assert_eq!(
        [0, 1025, 3 << 29, 1 << 60].map(|bytes| DataSize(bytes).to_string()),
        ["0B", "1025B", "1536MB", "1024PB"]
    );
}
