//! Converts between the [`Listing`] message and the plain encoding that `nearside_metadata` documents.

use bytes::{Buf, BufMut};
use indexmap::IndexSet;
use nearside_common::take_field;

use crate::protocol::Listing;

/// Returns `None` if the parallel arrays of `listing` are inconsistent.
pub(crate) fn encode_plain_listing(listing: &Listing) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    let mut blocks = listing.block_offsets.iter().zip(&listing.block_lengths).zip(&listing.replica_counts);
    let mut host_indexes = listing.replica_host_indexes.iter();
    for (file_index, path) in listing.paths.iter().enumerate() {
        let block_count = *listing.block_counts.get(file_index)?;
        put_string(&mut plain, path);
        plain.put_u64(*listing.lengths.get(file_index)?);
        plain.put_i64(*listing.modified_millis.get(file_index)?);
        plain.put_u32(block_count);
        for _ in 0..block_count {
            let ((&offset, &length), &replica_count) = blocks.next()?;
            plain.put_u64(offset);
            plain.put_u64(length);
            plain.put_u32(replica_count);
            for _ in 0..replica_count {
                put_string(&mut plain, listing.hosts.get(*host_indexes.next()? as usize)?);
            }
        }
    }
    Some(plain)
}

/// Returns `None` if `plain` is malformed.
pub(crate) fn decode_plain_listing(mut plain: &[u8]) -> Option<Listing> {
    let mut listing = Listing::default();
    let mut hosts = IndexSet::<&[u8], foldhash::fast::RandomState>::default();
    while !plain.is_empty() {
        listing.paths.push(to_string(take_field(&mut plain)?)?);
        listing.lengths.push(plain.try_get_u64().ok()?);
        listing.modified_millis.push(plain.try_get_i64().ok()?);
        let block_count = plain.try_get_u32().ok()?;
        listing.block_counts.push(block_count);
        for _ in 0..block_count {
            listing.block_offsets.push(plain.try_get_u64().ok()?);
            listing.block_lengths.push(plain.try_get_u64().ok()?);
            let replica_count = plain.try_get_u32().ok()?;
            listing.replica_counts.push(replica_count);
            for _ in 0..replica_count {
                let (host_index, _) = hosts.insert_full(take_field(&mut plain)?);
                listing.replica_host_indexes.push(host_index as u32);
            }
        }
    }
    listing.hosts = hosts.into_iter().map(to_string).collect::<Option<_>>()?;
    Some(listing)
}

fn put_string(output: &mut Vec<u8>, string: &str) {
    output.put_u32(string.len() as u32);
    output.put_slice(string.as_bytes());
}

fn to_string(bytes: &[u8]) -> Option<String> {
    str::from_utf8(bytes).ok().map(str::to_owned)
}
