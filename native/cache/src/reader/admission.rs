//! The admission of one open file: its initial decision, and the restrictions that are added later.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::SystemTime;

use nearside_common::EvictionPriority;
use nearside_policy::Decision;

use crate::FileContext;

/// The flags are independent of each other. Only `is_superseded` is ever cleared.
pub(super) struct AdmissionState {
    initial_decision: Decision,
    fills_immediately: bool,
    hit_priority: EvictionPriority,
    is_disabled: AtomicBool,
    is_under_construction: AtomicBool,
    is_memory_only: AtomicBool,
    /// Whether the file ranges that are being read are also being stored as columns.
    is_superseded: AtomicBool,
}

impl AdmissionState {
    /// Starts with the admission of `file`, unless the file could still change without a new version.
    pub(super) fn new(file: &FileContext, now: SystemTime) -> Self {
        let mut decision = file.admission.decision;
        if decision.action().admits_fragments()
            && file.content_id.is_empty()
            && !file.version.has_min_age(now)
        {
            decision = Decision::NewFile;
        }
        Self {
            initial_decision: decision,
            fills_immediately: file.admission.fills_immediately,
            hit_priority: decision.action().eviction_priority(now.into()),
            is_disabled: AtomicBool::new(false),
            is_under_construction: AtomicBool::new(false),
            is_memory_only: AtomicBool::new(file.admission.is_memory_only),
            is_superseded: AtomicBool::new(false),
        }
    }

    pub(super) fn initial_decision(&self) -> Decision {
        self.initial_decision
    }

    /// Returns the initial decision with the later restrictions applied.
    pub(super) fn decision(&self) -> Decision {
        if self.is_disabled.load(SeqCst) {
            Decision::SecretKey
        } else if self.is_under_construction() && self.initial_decision.action().admits_fragments() {
            Decision::NewFile
        } else {
            self.initial_decision
        }
    }

    /// Returns whether the file was opened with a decision that forbids all use of the cache.
    pub(super) fn is_bypassed(&self) -> bool {
        !self.initial_decision.action().serves()
    }

    /// Returns whether file ranges and columns are admitted.
    pub(super) fn is_admitted(&self) -> bool {
        self.decision().action().admits()
    }

    pub(super) fn fills_immediately(&self) -> bool {
        self.fills_immediately && self.is_admitted()
    }

    pub(super) fn is_under_construction(&self) -> bool {
        self.is_under_construction.load(SeqCst)
    }

    pub(super) fn is_memory_only(&self) -> bool {
        self.is_memory_only.load(SeqCst)
    }

    pub(super) fn hit_priority(&self) -> EvictionPriority {
        self.hit_priority
    }

    pub(super) fn fill_priority(&self) -> EvictionPriority {
        match self.hit_priority {
            EvictionPriority::Highest => EvictionPriority::Highest,
            _ if self.is_superseded.load(SeqCst) => EvictionPriority::Superseded,
            priority => priority,
        }
    }

    pub(super) fn disable_admission(&self) {
        self.is_disabled.store(true, SeqCst);
    }

    pub(super) fn mark_under_construction(&self) {
        self.is_under_construction.store(true, SeqCst);
    }

    pub(super) fn set_memory_only(&self) {
        self.is_memory_only.store(true, SeqCst);
    }

    pub(super) fn set_superseded(&self, is_superseded: bool) {
        self.is_superseded.store(is_superseded, SeqCst);
    }
}
