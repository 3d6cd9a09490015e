//! Prevents the bytes of two versions of a file from being mixed.
//!
//! A file may have been replaced since it was listed, in which case fetched bytes do not belong to the
//! reader's identity. The validator therefore enforces two invariants:
//!
//! 1. Fetched bytes are published only after a status call that started after the fetch has returned the
//!    listed version.
//! 2. A reader returns both cached and fetched bytes only after such a status call.
//!
//! A file with a content id is immutable, so its validation needs no status call.

use crossbeam_utils::atomic::AtomicCell;
use nearside_common::{Fault, Reservation};
use nearside_store::Entry;
use parking_lot::Mutex;

use super::entries::FileEntries;
use super::metrics::FileMetrics;
use crate::in_flight::FetchGuard;
use crate::{Counter, FileContext, FileVersion, ReadError, Source};

/// A reader's knowledge of the version that its source returns. The state only advances, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ValidationState {
    /// No byte has been fetched, so all bytes that were returned belong to the listed version.
    NothingFetched,
    /// Bytes have been fetched, and no status call has succeeded since the first fetch.
    Unvalidated,
    /// A status call after the first fetch returned the listed version.
    Validated,
    /// The source has another version. The reader no longer serves or publishes entries.
    Changed,
}

/// Both fields are in one atomic value. Of a concurrent hit and miss, at least one therefore observes the
/// other and validates the version.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(align(2))]
struct ReadState {
    validation: ValidationState,
    has_returned_cached_data: bool,
}

const _: () = assert!(AtomicCell::<ReadState>::is_lock_free());

/// The reason why cached data cannot be combined with the data that a reader has fetched.
pub(super) enum VersionConflict {
    FileChanged,
    /// The status call failed, with this description.
    ValidationFailed(String),
}

/// The staged entries of one fetch, which wait for validation.
pub(super) struct PendingFill {
    pub(super) entries: Vec<Entry>,
    /// Counts the entries against the node's limit on pending fills.
    pub(super) _reservation: Reservation,
    /// Makes other readers of the range wait until the entries are published or discarded.
    pub(super) _fetch_guard: Option<FetchGuard>,
}

#[derive(Default)]
struct PendingFills {
    fills: Vec<PendingFill>,
    is_validation_requested: bool,
}

pub(super) struct VersionValidator {
    uri: String,
    listed_version: FileVersion,
    is_immutable: bool,
    state: AtomicCell<ReadState>,
    /// This lock is never held during a status call.
    pending: Mutex<PendingFills>,
}

impl VersionValidator {
    pub(super) fn new(file: FileContext) -> Self {
        let state =
            ReadState { validation: ValidationState::NothingFetched, has_returned_cached_data: false };
        Self {
            is_immutable: !file.content_id.is_empty(),
            uri: file.uri,
            listed_version: file.version,
            state: AtomicCell::new(state),
            pending: Mutex::default(),
        }
    }

    pub(super) fn uri(&self) -> &str {
        &self.uri
    }

    pub(super) fn is_immutable(&self) -> bool {
        self.is_immutable
    }

    pub(super) fn has_fetched(&self) -> bool {
        self.state.load().validation != ValidationState::NothingFetched
    }

    pub(super) fn has_changed(&self) -> bool {
        self.state.load().validation == ValidationState::Changed
    }

    pub(super) fn has_returned_cached_data(&self) -> bool {
        self.state.load().has_returned_cached_data
    }

    /// Must be called after each fetch, before its bytes are staged or returned.
    pub(super) fn record_fetch(&self) {
        self.advance_state(ValidationState::Unvalidated);
    }

    pub(super) fn mark_changed(&self, metrics: &FileMetrics) {
        if self.advance_state(ValidationState::Changed) != ValidationState::Changed {
            metrics.increment_counter(Counter::ChangedFiles, 1);
        }
    }

    /// Enforces invariant 2 before a result is returned to the engine. `has_cached_data` is whether that
    /// result contains cached data. Makes a status call only if cached and unvalidated data would be mixed.
    pub(super) fn check_result(
        &self,
        has_cached_data: bool,
        entries: &FileEntries,
        metrics: &FileMetrics,
        source: &mut impl Source,
    ) -> Result<(), VersionConflict> {
        loop {
            let state = self.state.load();
            if !has_cached_data && !state.has_returned_cached_data {
                return Ok(());
            }
            match state.validation {
                ValidationState::Changed => return Err(VersionConflict::FileChanged),
                // A successful status call always advances the state, so this arm runs at most once.
                ValidationState::Unvalidated => {
                    self.validate_version(entries, metrics, source)
                        .map_err(VersionConflict::ValidationFailed)?;
                }
                ValidationState::NothingFetched | ValidationState::Validated => {
                    let new_state = ReadState { has_returned_cached_data: true, ..state };
                    if state == new_state || self.state.compare_exchange(state, new_state).is_ok() {
                        return Ok(());
                    }
                }
            }
        }
    }

    pub(super) fn create_read_error<E>(&self, conflict: VersionConflict) -> ReadError<E> {
        let uri = self.uri.clone();
        match conflict {
            VersionConflict::FileChanged => ReadError::FileChanged { uri },
            VersionConflict::ValidationFailed(cause) => ReadError::ValidationFailed { uri, cause },
        }
    }

    /// Queues `fill` for the next status call. The fetch of its bytes must have completed.
    pub(super) fn add_pending_fill(&self, fill: PendingFill) {
        self.pending.lock().fills.push(fill);
    }

    /// Publishes an `entry` that was computed from bytes that this reader has read. If the reader has
    /// fetched, the entry waits for validation, or is discarded if the pending fills are at their limit.
    pub(super) fn publish_when_valid(&self, entry: Entry, entries: &FileEntries) {
        if !self.has_fetched() {
            return entries.publish_entry(entry);
        }
        let cost_bytes = Entry::memory_cost(&entries.file_object().metadata, entry.bytes().len());
        if let Some(reservation) = entries.cache().reserve_pending_fill(cost_bytes) {
            self.add_pending_fill(PendingFill {
                entries: vec![entry],
                _reservation: reservation,
                _fetch_guard: None,
            });
        }
    }

    /// Returns true if there are pending fills and no request since the last [`Self::clear_request`].
    pub(super) fn request_validation(&self) -> bool {
        let mut pending = self.pending.lock();
        !pending.fills.is_empty() && !std::mem::replace(&mut pending.is_validation_requested, true)
    }

    pub(super) fn clear_request(&self) {
        self.pending.lock().is_validation_requested = false;
    }

    /// Like [`Self::validate_version`], but makes no status call if there is no pending fill.
    pub(super) fn validate_pending_fills(
        &self,
        entries: &FileEntries,
        metrics: &FileMetrics,
        source: &mut impl Source,
    ) {
        let has_pending_fills = !self.pending.lock().fills.is_empty();
        if has_pending_fills {
            // A failure only discards the fills, and has been recorded as a fault.
            _ = self.validate_version(entries, metrics, source);
        }
    }

    /// Makes a status call, and returns whether the file still has the listed version. If it does, publishes
    /// the fills that were pending before the call. Otherwise, or if the call fails, discards them.
    pub(super) fn validate_version(
        &self,
        entries: &FileEntries,
        metrics: &FileMetrics,
        source: &mut impl Source,
    ) -> Result<bool, String> {
        // Take the fills before the call, because its result does not apply to a fetch that completes later.
        let fills = std::mem::take(&mut self.pending.lock().fills);
        let status = if self.is_immutable { Ok(Some(self.listed_version)) } else { source.fetch_version() };
        let status = status.inspect_err(|cause| {
            let message =
                format_args!("Dropped a fill: cannot validate the version of {:?}: {cause:?}", self.uri);
            entries.cache().faults().record_fault(Fault::DroppedFill, message);
        })?;
        match status {
            Some(version) if self.listed_version.matches_status(version) => {
                if self.advance_state(ValidationState::Validated) != ValidationState::Changed {
                    for fill in fills {
                        fill.entries.into_iter().for_each(|entry| entries.publish_entry(entry));
                    }
                    return Ok(true);
                }
            }
            // An open file may remain readable after its deletion, and then there is no other version to mix.
            None if self.state.load().validation == ValidationState::Validated => {}
            _ => self.mark_changed(metrics),
        }
        Ok(false)
    }

    /// Advances the state to at least `validation`, and returns the previous state.
    fn advance_state(&self, validation: ValidationState) -> ValidationState {
        let advance =
            |state: ReadState| (state.validation < validation).then_some(ReadState { validation, ..state });
        let (Ok(previous) | Err(previous)) = self.state.fetch_update(advance);
        previous.validation
    }
}
