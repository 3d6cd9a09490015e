//! Exponential backoff between probes of an unhealthy disk. The time unit is one tick of the writer.

const INITIAL_DELAY_TICKS: u32 = 2;
const MAX_DELAY_TICKS: u32 = 64;
/// The delay returns to its initial value after the disk has been healthy for this long.
const BACKOFF_RESET_TICKS: u32 = 600;

/// The delay doubles after every probe, including a successful one, so a flapping disk stays out of
/// service for longer each time.
pub(super) struct ProbeSchedule {
    delay_ticks: u32,
    unhealthy_ticks: u32,
    healthy_ticks: u32,
}

impl Default for ProbeSchedule {
    fn default() -> Self {
        Self { delay_ticks: INITIAL_DELAY_TICKS, unhealthy_ticks: 0, healthy_ticks: 0 }
    }
}

impl ProbeSchedule {
    /// Advances the schedule by one tick, and returns whether a probe is due.
    pub(super) fn tick(&mut self, is_healthy: bool) -> bool {
        if is_healthy {
            self.healthy_ticks += 1;
            if self.healthy_ticks == BACKOFF_RESET_TICKS {
                *self = Self::default();
            }
            return false;
        }
        self.unhealthy_ticks += 1;
        let is_due = self.unhealthy_ticks >= self.delay_ticks;
        if is_due {
            *self = Self { delay_ticks: MAX_DELAY_TICKS.min(self.delay_ticks * 2), ..Self::default() };
        }
        is_due
    }
}
