//! Calls `dup3` on a descriptor that other threads are using. The safe wrappers require exclusive access.

#![expect(unsafe_code, reason = "a raw system call")]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

/// Atomically makes `target` refer to the file of `source`. Calls in progress finish on the old file.
pub(super) fn redirect_descriptor(target: &File, source: &File) -> io::Result<()> {
    // SAFETY: both descriptors are open, and each stays open and owned by its `File`.
    let result = unsafe { libc::dup3(source.as_raw_fd(), target.as_raw_fd(), libc::O_CLOEXEC) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
