//! The interface through which all disk I/O passes, so that tests can inject faults.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;

/// A file of a device that has been deleted or replaced since it was opened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingFile {
    Data,
    /// The lock file or the format file. The data file is intact.
    Metadata,
}

pub trait Device: Send + Sync {
    /// Fills all of `buffer` from `position`. Returns `None` if that would block or fails.
    fn try_read_nonblocking<'a>(&self, buffer: &'a mut [MaybeUninit<u8>], position: u64) -> Option<&'a [u8]>;

    /// Returns the number of bytes read, which is less than `buffer.len()` only at the end of the device.
    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize>;

    fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()>;

    /// Deallocates `range`, which then reads as zeros.
    fn discard(&self, range: Range<u64>) -> io::Result<()>;

    /// Makes all writes durable, and evicts `range` from the page cache.
    fn flush(&self, range: Range<u64>) -> io::Result<()>;

    /// Returns the kind of file that is missing, or [`MissingFile::Data`] if both kinds are missing.
    fn find_missing_file(&self) -> Option<MissingFile> {
        None
    }

    /// Creates the files that are missing. A new data file reads as zeros.
    fn recreate_files(&self) -> io::Result<()> {
        Ok(())
    }

    /// Releases exclusive access, so that the device can be opened again. No write follows this call.
    fn release(&self);
}
