//! The hint with which a caller influences eviction.

use crate::Timestamp;

/// Determines how a hit or an insert changes an entry's S3-FIFO frequency counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvictionPriority {
    /// A hit increments the counter. An insert leaves it at zero.
    Normal,
    /// A hit sets the counter to its maximum. An insert leaves it at zero, because a reader fetches
    /// more bytes than it requests again.
    High,
    /// Both a hit and an insert set the counter to its maximum.
    Highest,
    /// Like [`Self::Normal`], but a hit is ignored if the entry is in the probation queue and was
    /// filled after the given time.
    Low(Timestamp),
    /// The bytes are being converted into a derived object that replaces them. Like
    /// [`Self::Normal`], but an insert goes to the probation queue even after a recent eviction.
    Superseded,
}
