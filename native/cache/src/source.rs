//! The interfaces through which the engine gives the cache access to remote storage.

use std::ops::Range;

use nearside_store::ReadSink;

use crate::FileVersion;

/// A remote file.
pub trait Source {
    /// Makes a status call to storage. Returns the file's current version, `None` if the file no longer
    /// exists, or a description of the failure.
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String>;

    /// Reads one byte of the file from storage as the query's user, and returns whether that succeeded.
    fn check_access(&mut self) -> bool;

    /// Returns whether a writer may have added bytes that the file's status does not show, as on HDFS
    /// between `append` and `close`. Returns true if the call to storage fails.
    fn is_under_construction(&mut self) -> bool {
        false
    }
}

/// The caller's buffer for one read. All ranges are offsets in the file, not in the buffer.
pub trait ReadBuffer: Source + ReadSink {
    type Error;

    /// Reads `range` from storage into the buffer, and returns the number of bytes read. The number is less
    /// than the length of `range` only at the end of the file.
    fn fetch_range(&mut self, range: Range<u64>) -> Result<u64, Self::Error>;

    /// Appends the buffer's bytes for `range` to `output`.
    fn copy_range(&mut self, range: Range<u64>, output: &mut Vec<u8>);
}
