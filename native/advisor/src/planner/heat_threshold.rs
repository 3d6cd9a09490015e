//! The validated parameter of the `heat` scorer.

use std::fmt;
use std::str::FromStr;

/// The number of accesses per day at which [`Scorer::Heat`](super::Scorer::Heat) considers a partition
/// hot. It is above zero, and the default is 10.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeatThreshold(f64);

#[derive(Debug, thiserror::Error)]
#[error("it must be a number above zero, but is {0}")]
pub struct HeatThresholdError(String);

impl HeatThreshold {
    pub fn accesses_per_day(self) -> f64 {
        self.0
    }
}

impl Default for HeatThreshold {
    fn default() -> Self {
        Self(10.0)
    }
}

impl TryFrom<f64> for HeatThreshold {
    type Error = HeatThresholdError;

    fn try_from(accesses_per_day: f64) -> Result<Self, HeatThresholdError> {
        (accesses_per_day > 0.0)
            .then_some(Self(accesses_per_day))
            .ok_or_else(|| HeatThresholdError(accesses_per_day.to_string()))
    }
}

impl FromStr for HeatThreshold {
    type Err = HeatThresholdError;

    fn from_str(text: &str) -> Result<Self, HeatThresholdError> {
        text.parse::<f64>().map_err(|_| HeatThresholdError(format!("{text:?}")))?.try_into()
    }
}

impl fmt::Display for HeatThreshold {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[test]
fn threshold_must_be_a_number_above_zero() {
    assert_eq!("0.5".parse::<HeatThreshold>().unwrap().accesses_per_day(), 0.5);
    for (text, expected_value) in [("0", "0"), ("-1", "-1"), ("NaN", "NaN"), ("hot", "\"hot\"")] {
        let error = text.parse::<HeatThreshold>().unwrap_err();
        assert_eq!(error.to_string(), format!("it must be a number above zero, but is {expected_value}"));
    }
}
