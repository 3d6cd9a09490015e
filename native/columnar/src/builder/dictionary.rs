//! Collects the distinct values of one leaf.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use nearside_common::BufferReservation;

use crate::buffer::{Buffer, BufferBudget, OutOfMemory};
use crate::chunk::get_dictionary_entry;

/// The size of the hash table for each entry, including control bytes, just after the table has doubled.
const TABLE_BYTES_PER_ENTRY: usize = 12;

#[derive(Default)]
pub(super) struct DictionaryBuilder {
    /// The end offset of each entry in `entries`, as a little-endian `u32`.
    end_offsets: Buffer<[u8; 4]>,
    entries: Buffer<u8>,
    /// The codes, hashed by their entries.
    codes: HashTable<u32>,
    codes_reservation: Option<BufferReservation>,
    hasher: RandomState,
}

impl DictionaryBuilder {
    #[inline]
    pub(super) fn entry_count(&self) -> usize {
        self.end_offsets.len()
    }

    #[inline]
    pub(super) fn total_entry_bytes(&self) -> usize {
        self.entries.len()
    }

    /// Returns the two parts of the dictionary in the order in which a chunk stores them.
    pub(super) fn stored_parts(&self) -> [&[u8]; 2] {
        [self.end_offsets.as_flattened(), &self.entries]
    }

    /// Ensures capacity for `entry_count` more entries with `total_bytes` bytes.
    pub(super) fn reserve_entries(
        &mut self,
        entry_count: usize,
        total_bytes: usize,
        budget: BufferBudget<'_>,
    ) -> Result<(), OutOfMemory> {
        self.end_offsets.reserve_additional(entry_count, budget)?;
        self.entries.reserve_additional(total_bytes, budget)?;
        if self.codes.capacity() - self.codes.len() < entry_count {
            let additional_count = entry_count.max(self.codes.len());
            let reservation =
                budget.reserve((self.codes.len() + additional_count) * TABLE_BYTES_PER_ENTRY)?;
            let Self { end_offsets, entries, codes, hasher, .. } = self;
            codes.reserve(additional_count, |code| {
                hasher.hash_one(get_dictionary_entry(end_offsets, entries, *code))
            });
            self.codes_reservation = Some(reservation);
        }
        Ok(())
    }

    /// Returns the code of `value`, after adding the value if it is new.
    pub(super) fn intern_value(
        &mut self,
        value: &[u8],
        budget: BufferBudget<'_>,
    ) -> Result<u32, OutOfMemory> {
        let hash = self.hasher.hash_one(value);
        let is_match = |code: &u32| get_dictionary_entry(&self.end_offsets, &self.entries, *code) == value;
        if let Some(code) = self.codes.find(hash, is_match) {
            return Ok(*code);
        }
        self.reserve_entries(1, value.len(), budget)?;
        let Self { end_offsets, entries, codes, hasher, .. } = self;
        let code = end_offsets.len() as u32;
        let end_offset = u32::try_from(entries.len() + value.len())
            .map_err(|_| OutOfMemory { requested_bytes: value.len() })?;
        entries.extend_from_slice(value);
        end_offsets.push(end_offset.to_le_bytes());
        codes.insert_unique(hash, code, |code| {
            hasher.hash_one(get_dictionary_entry(end_offsets, entries, *code))
        });
        Ok(code)
    }
}
