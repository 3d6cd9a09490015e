//! One open file.
//!
//! A [`FileReader`] combines components that each have one responsibility:
//!
//! | Module | Responsibility |
//! |---|---|
//! | [`entries`] | Reads and writes the store entries of one file version |
//! | [`admission`] | Tracks whether new entries are admitted, and to which tiers |
//! | [`access`] | Checks that the query may read the file before it uses cached data |
//! | [`validation`] | Validates the file's version before fetched bytes are published or mixed with cached bytes |
//! | [`footer`] | Locates the file's metadata |
//! | [`metrics`] | Counts reads for the file, its table and its catalog |
//!
//! Two types use these components: [`RangeRead`] for one read of file bytes, and [`DerivedEntries`] for
//! data that is computed from the file.

mod access;
mod admission;
mod derived;
mod entries;
mod footer;
mod metrics;
mod offline_disk;
mod range_read;
mod records;
mod validation;

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use enum_map::EnumMap;
use nearside_policy::Decision;

use self::access::AccessCheck;
pub(crate) use self::access::AccessCheckCache;
use self::admission::AdmissionState;
pub use self::derived::DerivedEntries;
use self::entries::FileEntries;
use self::footer::FooterState;
use self::metrics::FileMetrics;
use self::range_read::RangeRead;
use self::validation::VersionValidator;
use crate::counters::Counters;
use crate::{Cache, Counter, FileContext, ReadBuffer, Source};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError<E> {
    #[error(transparent)]
    Source(#[from] E),
    /// The reader has returned cached bytes of the listed version, and storage now has another version.
    #[error("File changed while it was being read: {uri}")]
    FileChanged { uri: String },
    /// The reader has returned cached bytes, and the status call that must precede fetched bytes failed.
    #[error("Cannot determine whether {uri} changed while it was being read: {cause}")]
    ValidationFailed { uri: String, cause: String },
}

/// Reads one version of a remote file through the cache. Several threads may use it concurrently.
pub struct FileReader {
    metrics: FileMetrics,
    entries: FileEntries,
    access: AccessCheck,
    validator: VersionValidator,
    footer: FooterState,
}

impl FileReader {
    /// Creates a reader for `file`, without I/O.
    pub fn open(cache: Arc<Cache>, file: FileContext) -> Self {
        let now = SystemTime::now();
        let table = cache.get_or_create_table(&file.schema, &file.table);
        let admission = AdmissionState::new(&file, now);
        let metrics = FileMetrics::new(Arc::clone(&cache), Arc::clone(&table));
        metrics.record_decision(admission.decision());
        let entries = FileEntries::new(cache, table, &file, admission, now);
        Self {
            metrics,
            access: AccessCheck::new(&entries, &file),
            entries,
            validator: VersionValidator::new(file),
            footer: FooterState::default(),
        }
    }

    /// Reads `range` into `buffer`, and returns the number of bytes read. The number is less than the length
    /// of `range` only at the end of the file. After a read that fetched, call [`Self::request_validation`].
    pub fn read<B: ReadBuffer>(&self, range: Range<u64>, buffer: &mut B) -> Result<u64, ReadError<B::Error>> {
        RangeRead::new(self, range, buffer).execute()
    }

    /// Returns how many bytes to read from the end of the file, when the engine's ORC or Parquet reader first
    /// asks for `requested_bytes`. The result is smaller if the tail is known to be shorter, and larger if
    /// that may save a second remote read.
    pub fn plan_tail_read(&self, requested_bytes: u64) -> u64 {
        self.footer.plan_tail_read(&self.entries, &self.metrics, requested_bytes)
    }

    /// Returns whether the engine may defer opening the remote file until a miss. Otherwise the engine opens
    /// the file immediately, so that an error is thrown where it would be without a cache.
    ///
    /// `reads_to_eof` is true for a stream, which ends at storage's end of file instead of the listed
    /// length. Cached bytes cannot show that end, so this then asks `source` whether the file has a writer.
    pub fn can_defer_open(&self, reads_to_eof: bool, source: &mut impl Source) -> bool {
        if self.is_bypassed()
            || !self.entries.has_any_file_bytes(0..self.entries.file_length())
            || !self.ensure_access(source)
        {
            return false;
        }
        if reads_to_eof && !self.validator.is_immutable() && source.is_under_construction() {
            self.mark_under_construction();
        }
        !self.entries.admission().is_under_construction()
    }

    /// Returns true if fetched bytes wait for validation and no validation has been requested for them. The
    /// caller must then arrange a background call to [`Self::run_requested_validation`].
    pub fn request_validation(&self) -> bool {
        self.validator.request_validation()
    }

    /// Publishes the bytes that have been fetched so far, if `source` still has the listed version.
    pub fn run_requested_validation(&self, source: &mut impl Source) {
        self.validator.clear_request();
        self.validator.validate_pending_fills(&self.entries, &self.metrics, source);
    }

    /// Returns the current decision, which may be stricter than the one with which the file was opened.
    pub fn decision(&self) -> Decision {
        self.entries.admission().decision()
    }

    /// Sends all later reads to the source, and stops admission, including for a fetch in progress. This is
    /// for a file that is open for writing on HDFS, which does not update the status during an append.
    pub fn mark_under_construction(&self) {
        self.entries.admission().mark_under_construction();
        self.metrics.record_decision(self.decision());
    }

    /// Stops admission for a file that is encrypted with a secret key, including for a fetch in progress.
    pub fn disable_admission(&self) {
        self.entries.admission().disable_admission();
    }

    /// Prevents this file and its derived entries from being written to a disk. A later reader that is served
    /// any of these entries gets the same restriction.
    pub fn set_memory_only(&self) {
        self.entries.admission().set_memory_only();
    }

    /// Returns the counters of this reader alone.
    pub fn counters(&self) -> EnumMap<Counter, u64> {
        EnumMap::from_fn(|counter| self.raw_counters().get(counter))
    }

    /// Moves the counter values of `previous_reader`, which this reader replaces, to this reader.
    pub fn take_counters_from(&self, previous_reader: &Self) {
        self.raw_counters().take_values_from(previous_reader.raw_counters());
    }

    pub(crate) fn raw_counters(&self) -> &Counters {
        self.metrics.counters()
    }

    pub(crate) fn is_bypassed(&self) -> bool {
        self.entries.admission().is_bypassed()
    }

    fn ensure_access(&self, source: &mut impl Source) -> bool {
        self.access.ensure_access(self.entries.cache(), &self.metrics, source)
    }
}
