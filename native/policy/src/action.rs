//! The effect of a [`Decision`](crate::Decision) on the cache.

use std::time::Duration;

use nearside_common::{EvictionPriority, Timestamp};

/// For [`AdmissionPriority::Low`], the time after a fill during which hits are ignored. A user who
/// refines a query reads the same data for several minutes and then never again, so those hits do not
/// predict later reuse.
const CORRELATED_REFERENCE_PERIOD: Duration = Duration::from_hours(1);

/// What the cache does with the reads of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Reads from remote storage, with no cache lookup.
    Bypass,
    /// Serves cached entries and admits none.
    ServeOnly,
    /// Serves cached entries and admits only fragments (filtered split results). A fragment is small
    /// regardless of the size of its scan, and it is admitted only when the scan repeats.
    AdmitFragments,
    /// Serves cached entries and admits entries of every kind.
    Admit(AdmissionPriority),
}

/// How likely the admitted data is to be read again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmissionPriority {
    /// The data is outside the advisor's plan.
    Low,
    /// The advisor's plan does not apply to the data.
    Normal,
    /// The data is in the advisor's plan.
    High,
    /// The data is in the advisor's plan, and is being preloaded.
    Highest,
}

impl Action {
    /// Returns whether cached entries may be served.
    pub fn serves(self) -> bool {
        self != Self::Bypass
    }

    /// Returns whether entries of every kind may be admitted.
    pub fn admits(self) -> bool {
        matches!(self, Self::Admit(_))
    }

    /// Returns whether fragments may be admitted.
    pub fn admits_fragments(self) -> bool {
        matches!(self, Self::Admit(_) | Self::AdmitFragments)
    }

    /// Returns the eviction priority of the entries that are read or inserted at `now`.
    pub fn eviction_priority(self, now: Timestamp) -> EvictionPriority {
        match self {
            Self::Admit(AdmissionPriority::Low) => {
                EvictionPriority::Low(now.saturating_sub(CORRELATED_REFERENCE_PERIOD))
            }
            Self::Admit(AdmissionPriority::High) => EvictionPriority::High,
            Self::Admit(AdmissionPriority::Highest) => EvictionPriority::Highest,
            Self::Admit(AdmissionPriority::Normal)
            | Self::AdmitFragments
            | Self::ServeOnly
            | Self::Bypass => EvictionPriority::Normal,
        }
    }
}
