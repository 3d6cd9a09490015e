//! The encoding of records, which are small entries that describe a file or index its derived entries.
//!
//! ```text
//! record | length of the body: u32 | XXH3 of the body: u64 | body |
//! ```
//!
//! Integers are little-endian. Unlike other entries, a record may be overwritten. If a read returns parts
//! of two versions, the checksum fails and the read is a miss.

use bytes::{Buf, BufMut};
use xxhash_rust::xxh3::xxh3_64;

pub(super) const HEADER_BYTES: u64 = 12;

pub(super) fn encode_record(body: &[u8], output: &mut Vec<u8>) {
    output.put_u32_le(body.len() as u32);
    output.put_u64_le(xxh3_64(body));
    output.put_slice(body);
}

/// Returns the body, or `None` if `record` is truncated or fails its checksum.
pub(super) fn decode_record(mut record: &[u8]) -> Option<&[u8]> {
    let (length, checksum) = (record.try_get_u32_le().ok()?, record.try_get_u64_le().ok()?);
    record.get(..length as usize).filter(|body| xxh3_64(body) == checksum)
}
