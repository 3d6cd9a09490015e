//! Converts a listing between the engine's plain encoding and the compact encoding that is cached.
//!
//! Both are a sequence of files:
//!
//! ```text
//! plain file     | path | length: u64 | modification time: u64 | block count: u32 | block... |
//! plain block    | offset: u64 | length: u64 | host count: u32 | host name... |
//! compact file   | prefix length | suffix length | middle length | middle bytes |
//!                | length | modification time | block count | block... |
//! compact block  | offset | length | host count | host id... |
//! ```
//!
//! In the plain encoding, integers are big-endian and each string follows its length as a `u32`.
//!
//! In the compact encoding, integers are varints. A path has a prefix and a suffix in common with the
//! previous path, or with the directory for the first file, and only the bytes between them are stored.
//! A modification time is XORed with that of the previous file, and a block's length with its file's.

use bytes::{Buf, BufMut};
use nearside_common::{MemoryBudget, take_field};

use crate::hosts::HostInterner;

/// Returns the compact encoding of `plain`, or `None` if a host name cannot be interned.
pub(crate) fn compress_listing<'a>(
    directory: &'a str,
    mut plain: &'a [u8],
    hosts: &HostInterner,
    budget: &MemoryBudget,
) -> Option<Vec<u8>> {
    let (mut compact, mut previous_path, mut previous_time) = (Vec::new(), directory.as_bytes(), 0);
    while !plain.is_empty() {
        let path = take_field(&mut plain)?;
        let prefix_length = count_common_bytes(path.iter(), previous_path.iter());
        let suffix_length = count_common_bytes(
            path[prefix_length..].iter().rev(),
            previous_path[prefix_length..].iter().rev(),
        );
        let middle = &path[prefix_length..path.len() - suffix_length];
        put_varints(&mut compact, [prefix_length, suffix_length, middle.len()].map(|length| length as u64));
        compact.put_slice(middle);

        let (file_length, time, block_count) = (plain.get_u64(), plain.get_u64(), plain.get_u32());
        put_varints(&mut compact, [file_length, time ^ previous_time, block_count.into()]);
        for _ in 0..block_count {
            let (offset, block_length, host_count) = (plain.get_u64(), plain.get_u64(), plain.get_u32());
            put_varints(&mut compact, [offset, block_length ^ file_length, host_count.into()]);
            for _ in 0..host_count {
                let host_id = hosts.intern_host(take_field(&mut plain)?, budget)?;
                put_varints(&mut compact, [host_id as u64]);
            }
        }
        (previous_path, previous_time) = (path, time);
    }
    Some(compact)
}

/// Reverses [`compress_listing`], given the same `directory` and `hosts`.
pub(crate) fn decompress_listing(
    directory: &str,
    mut compact: &[u8],
    hosts: &HostInterner,
) -> Option<Vec<u8>> {
    let (mut plain, mut path, mut time) = (Vec::with_capacity(compact.len() * 4), Vec::from(directory), 0);
    while !compact.is_empty() {
        let [prefix_length, suffix_length, middle_length] =
            take_varints(&mut compact)?.map(|length| length as usize);
        let middle = compact.split_off(..middle_length)?;
        path.splice(prefix_length..path.len() - suffix_length, middle.iter().copied());
        put_string(&mut plain, &path);

        let [file_length, time_xor, block_count] = take_varints(&mut compact)?;
        time ^= time_xor;
        plain.put_u64(file_length);
        plain.put_u64(time);
        plain.put_u32(block_count as u32);
        for _ in 0..block_count {
            let [offset, length_xor, host_count] = take_varints(&mut compact)?;
            plain.put_u64(offset);
            plain.put_u64(length_xor ^ file_length);
            plain.put_u32(host_count as u32);
            for _ in 0..host_count {
                let [host_id] = take_varints(&mut compact)?;
                hosts.with_host_name(host_id as usize, |name| put_string(&mut plain, name))?;
            }
        }
    }
    Some(plain)
}

fn count_common_bytes<'a>(left: impl Iterator<Item = &'a u8>, right: impl Iterator<Item = &'a u8>) -> usize {
    left.zip(right).take_while(|(left, right)| left == right).count()
}

fn put_string(output: &mut Vec<u8>, string: &[u8]) {
    output.put_u32(string.len() as u32);
    output.put_slice(string);
}

fn put_varints<const N: usize>(output: &mut Vec<u8>, values: [u64; N]) {
    for value in values {
        prost::encode_length_delimiter(value as usize, output).expect("writing to a Vec cannot fail");
    }
}

fn take_varints<const N: usize>(input: &mut &[u8]) -> Option<[u64; N]> {
    let mut values = [0; N];
    for value in &mut values {
        *value = prost::decode_length_delimiter(&mut *input).ok()? as u64;
    }
    Some(values)
}
