//! The reasons for which a split is or is not cached.

use enum_map::Enum;
use strum::{Display, EnumCount, EnumIter, FromRepr, IntoStaticStr};

use crate::{Action, AdmissionPriority};

/// The reason for the [`Action`] that the cache takes on a split.
///
/// Users see the variant names in snake case. The discriminants are sent from the coordinator to
/// workers that may run a different release, so a discriminant must never be changed or reused.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Display, Enum, EnumCount, EnumIter, FromRepr, IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Decision {
    /// No rule, tag or advice applies, and the rules file caches by default.
    #[default]
    Default = 0,
    /// A rule requests caching.
    Rule = 1,
    /// A tag of the table or partition requests caching.
    Tag = 2,
    /// The session or a preload requests caching.
    Requested = 3,
    /// No rule, tag or advice requests caching, and the rules file bypasses by default.
    NotListed = 4,
    /// The partition is outside the window of its rule or tag.
    OutsideWindow = 5,
    /// A tag of the table or partition disables caching.
    TaggedFalse = 6,
    /// The session's cache mode is read-only.
    ReadOnlySession = 7,
    /// Placement assigned the split to a different worker.
    OtherWorker = 8,
    /// The scan would occupy too much of the cache.
    LargeScan = 9,
    /// The scan is much larger than the recent scans of its table.
    UnusualScan = 10,
    /// The file was modified too recently or is still being written.
    NewFile = 11,
    /// The table has reached its quota.
    OverQuota = 12,
    /// A rule excludes the table or path with `"cache": false`.
    Excluded = 13,
    /// The session's cache mode is off.
    OffInSession = 14,
    /// The file is encrypted with a key that the client supplies.
    SecretKey = 15,
    /// The partition and the columns are in the advisor's plan.
    Advised = 16,
    /// An automatic preload reads a partition that is in the advisor's plan.
    AdvisedPreload = 17,
    /// The partition is outside the advised window.
    Unadvised = 18,
    /// The partition is inside the advised window, but the scan reads columns that are not in the plan.
    UnadvisedColumns = 19,
    /// The coordinator runs a release whose decision this worker cannot decode.
    OtherRelease = 20,
}

impl Decision {
    /// Returns the decision with the given code, or [`Self::OtherRelease`] if `code` is unknown.
    pub fn from_code(code: u8) -> Self {
        Self::from_repr(code).unwrap_or(Self::OtherRelease)
    }

    /// Returns the code that identifies the decision in every release.
    pub fn code(self) -> u8 {
        self as u8
    }

    /// Returns the name that users see.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn action(self) -> Action {
        match self {
            Self::Default | Self::Rule | Self::Tag | Self::Requested => {
                Action::Admit(AdmissionPriority::Normal)
            }
            Self::Advised => Action::Admit(AdmissionPriority::High),
            Self::AdvisedPreload => Action::Admit(AdmissionPriority::Highest),
            Self::Unadvised | Self::UnadvisedColumns => Action::Admit(AdmissionPriority::Low),
            Self::LargeScan | Self::UnusualScan => Action::AdmitFragments,
            Self::NotListed
            | Self::OutsideWindow
            | Self::TaggedFalse
            | Self::ReadOnlySession
            | Self::OtherWorker
            | Self::NewFile
            | Self::OverQuota => Action::ServeOnly,
            Self::Excluded | Self::OffInSession | Self::SecretKey | Self::OtherRelease => Action::Bypass,
        }
    }

    /// Returns the decision that applies instead of `self` if the read is an automatic preload.
    pub fn for_preload(self) -> Self {
        match self {
            Self::Advised => Self::AdvisedPreload,
            _ if self.action().admits() => Self::Requested,
            _ => self,
        }
    }

    pub(crate) fn is_unadvised(self) -> bool {
        matches!(self, Self::Unadvised | Self::UnadvisedColumns)
    }
}

#[cfg(test)]
mod tests {
    use nearside_common::{EvictionPriority, Timestamp};
    use strum::IntoEnumIterator;

    use super::*;

    fn list_names(predicate: impl Fn(Action) -> bool) -> String {
        let decisions = Decision::iter().filter(|decision| predicate(decision.action()));
        decisions.map(Decision::name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn codes_and_names_are_stable() {
        let names: Vec<_> = (0..Decision::COUNT as u8).map(|code| Decision::from_code(code).name()).collect();
        assert_eq!(
            names.join(" "),
            "default rule tag requested not_listed outside_window tagged_false read_only_session other_worker \
             large_scan unusual_scan new_file over_quota excluded off_in_session secret_key advised \
             advised_preload unadvised unadvised_columns other_release"
        );
        assert!(Decision::iter().all(|decision| Decision::from_code(decision.code()) == decision));
        assert_eq!(Decision::from_code(200), Decision::OtherRelease);
    }

    #[test]
    fn action_determines_serving_and_admission() {
        assert_eq!(list_names(|action| !action.serves()), "excluded off_in_session secret_key other_release");
        assert_eq!(
            list_names(Action::admits),
            "default rule tag requested advised advised_preload unadvised unadvised_columns"
        );
        assert_eq!(
            list_names(|action| action.admits_fragments() && !action.admits()),
            "large_scan unusual_scan"
        );
    }

    #[test]
    fn only_advisor_decisions_change_the_eviction_priority() {
        for decision in Decision::iter() {
            let expected = match decision {
                Decision::Advised => EvictionPriority::High,
                Decision::AdvisedPreload => EvictionPriority::Highest,
                Decision::Unadvised | Decision::UnadvisedColumns => EvictionPriority::Low(Timestamp(400)),
                _ => EvictionPriority::Normal,
            };
            assert_eq!(decision.action().eviction_priority(Timestamp(4000)), expected, "{decision}");
        }
    }
}
