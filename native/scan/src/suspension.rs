//! Temporarily disables a catalog's cached columns and fragments after an internal error.

use std::time::{Duration, Instant};

use parking_lot::RwLock;

const MIN_DURATION: Duration = Duration::from_secs(10);
const MAX_DURATION: Duration = Duration::from_mins(10);

/// The start and the duration of the latest suspension. The duration doubles for each error that occurs
/// within [`MAX_DURATION`] of the end of the previous suspension.
#[derive(Default)]
pub(crate) struct Suspension(RwLock<Option<(Instant, Duration)>>);

impl Suspension {
    pub(crate) fn is_active(&self, now: Instant) -> bool {
        self.0.read().is_some_and(|(start, duration)| now < start + duration)
    }

    /// Begins a suspension at `now`. An error during a suspension comes from a scan that was already
    /// running, so it does not extend the suspension.
    pub(crate) fn record_error(&self, now: Instant) {
        let mut state = self.0.write();
        *state = Some(match *state {
            Some(active @ (start, duration)) if now < start + duration => active,
            Some((start, duration)) if now < start + duration + MAX_DURATION => {
                (now, MAX_DURATION.min(duration * 2))
            }
            _ => (now, MIN_DURATION),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Records an error at `start`, and returns the seconds until the suspension ends.
    fn measure_suspension_seconds(suspension: &Suspension, start: Instant) -> u64 {
        suspension.record_error(start);
        (0..).find(|seconds| !suspension.is_active(start + Duration::from_secs(*seconds))).unwrap()
    }

    #[test]
    fn repeated_errors_double_the_duration_up_to_ten_minutes() {
        let (suspension, mut now) = (Suspension::default(), Instant::now());
        let durations = [(); 8].map(|()| {
            let seconds = measure_suspension_seconds(&suspension, now);
            now += Duration::from_secs(seconds);
            seconds
        });
        assert_eq!(durations, [10, 20, 40, 80, 160, 320, 600, 600]);
        assert_eq!(measure_suspension_seconds(&suspension, now + MAX_DURATION), 10);
    }

    #[test]
    fn error_during_a_suspension_does_not_extend_it() {
        let (suspension, now) = (Suspension::default(), Instant::now());
        suspension.record_error(now);
        assert_eq!(measure_suspension_seconds(&suspension, now + Duration::from_secs(4)), 6);
    }
}
