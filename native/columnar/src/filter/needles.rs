//! Rejects most strings of an equality or `IN` filter without decompressing them.
//!
//! The first FSST symbol of a string is a prefix of it, and the last one is a suffix. This holds for any
//! way of compressing the string, so the test does not depend on the encoder that wrote a chunk.

use crate::encoding::fsst::MAX_SYMBOL_BYTES;
use crate::selection::{get_bit, set_bit_if};

/// With more values, most short symbols are a prefix or a suffix of some value.
const MAX_VALUE_COUNT: usize = 256;
const BIT_COUNT: usize = 1 << 15;

/// A hash set of the short prefixes and suffixes of some values. It has false positives.
pub(super) struct AffixSet {
    prefixes: [u64; BIT_COUNT / 64],
    suffixes: [u64; BIT_COUNT / 64],
}

impl AffixSet {
    /// Returns `None` if there are too many `values`.
    pub(super) fn from_values(values: &[&[u8]]) -> Option<Box<Self>> {
        if values.len() > MAX_VALUE_COUNT {
            return None;
        }
        let mut set = Box::new(Self { prefixes: [0; _], suffixes: [0; _] });
        for value in values {
            for length in 1..=value.len().min(MAX_SYMBOL_BYTES) {
                set_bit_if(&mut set.prefixes, hash_word(to_word(&value[..length])), true);
                set_bit_if(&mut set.suffixes, hash_word(to_word(&value[value.len() - length..])), true);
            }
        }
        Some(set)
    }

    /// Returns whether a value may start with `prefix` and end with `suffix`. Each has one to eight
    /// bytes in little-endian order, and is padded with zeros.
    #[inline]
    pub(super) fn may_contain(&self, (prefix, suffix): (u64, u64)) -> bool {
        get_bit(&self.prefixes, hash_word(prefix)) & get_bit(&self.suffixes, hash_word(suffix))
    }
}

fn to_word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)))
}

#[inline]
fn hash_word(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BIT_COUNT.ilog2())) as usize
}
