//! Hashing and parsing of length-prefixed byte strings.

use bytes::Buf;
use xxhash_rust::xxh3::xxh3_128;

/// Hashes `fields`, each prefixed with its length, so that different lists never have the same hash
/// input. Stored object ids depend on the result, so it must not change.
pub fn hash_fields(fields: &[&[u8]]) -> u128 {
    let mut input = Vec::with_capacity(fields.iter().map(|field| field.len() + size_of::<u64>()).sum());
    for field in fields {
        input.extend_from_slice(&(field.len() as u64).to_le_bytes());
        input.extend_from_slice(field);
    }
    xxh3_128(&input)
}

/// Reads a big-endian `u32` length and a field of that length, as Java writes them, and advances
/// `bytes` past both. Returns `None` if `bytes` is truncated.
pub fn take_field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = bytes.try_get_u32().ok()?;
    bytes.split_off(..length as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hash_input_is_each_field_after_its_little_endian_length() {
        assert_eq!(hash_fields(&[b"ab", b"c"]), xxh3_128(b"\x02\0\0\0\0\0\0\0ab\x01\0\0\0\0\0\0\0c"));
    }

    #[test]
    fn truncated_field_is_rejected() {
        let mut bytes = &b"\0\0\0\x02ab\0\0\0\x02c"[..];
        assert_eq!(take_field(&mut bytes), Some(&b"ab"[..]));
        assert_eq!(take_field(&mut bytes), None);
    }
}
