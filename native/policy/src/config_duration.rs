//! Durations with a unit, such as `7d`, in the rules file and in tags.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;

const MAX_DAYS: u64 = 36_500;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ConfigDuration(pub(crate) Duration);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a duration of up to {MAX_DAYS} days, such as \"30s\", \"5m\", \"12h\" or \"7d\"")]
pub(crate) struct ConfigDurationError(String);

impl TryFrom<String> for ConfigDuration {
    type Error = ConfigDurationError;

    fn try_from(text: String) -> Result<Self, ConfigDurationError> {
        // `humantime` would parse an upper-case `M` as months instead of minutes.
        let duration = humantime::parse_duration(&text.to_lowercase()).ok();
        duration
            .filter(|duration| *duration <= Duration::from_hours(24 * MAX_DAYS))
            .map(Self)
            .ok_or(ConfigDurationError(text))
    }
}

/// Uses the largest unit, up to days, in which the duration is an integer. `humantime` is not used
/// because it would convert days to months.
impl fmt::Display for ConfigDuration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
        let millis = self.0.as_millis();
        let (unit_millis, unit) = units
            .into_iter()
            .find(|(unit_millis, _)| millis.is_multiple_of(*unit_millis))
            .unwrap_or((1, "ms"));
        write!(formatter, "{}{unit}", millis / unit_millis)
    }
}
