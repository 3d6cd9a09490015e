//! Calls `preadv2` with an uninitialized buffer, which the safe wrappers do not support.

#![expect(unsafe_code, reason = "a raw system call")]

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;

/// Reads at `position` with the `RWF_*` `flags`. Returns `None` unless a single call fills all of `buffer`.
pub(super) fn try_read_exact<'a>(
    file: &File,
    buffer: &'a mut [MaybeUninit<u8>],
    position: u64,
    flags: libc::c_int,
) -> Option<&'a [u8]> {
    let io_vector = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    // SAFETY: the descriptor is open, and `io_vector` describes `buffer`, which is borrowed exclusively.
    let result =
        unsafe { libc::preadv2(file.as_raw_fd(), &raw const io_vector, 1, position.try_into().ok()?, flags) };
    // SAFETY: the kernel has initialized every byte of `buffer`.
    (usize::try_from(result) == Ok(buffer.len())).then(|| unsafe { buffer.assume_init_ref() })
}
