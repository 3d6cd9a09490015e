//! Stores the chunks of one column as cache entries.

use nearside_cache::DerivedEntries;
use nearside_columnar::{Buffer, BufferBudget, BuildError, CHUNK_PART_BYTES, ChunkSink, LeafMetadata};
use nearside_common::memory_fractions;
use nearside_store::{Entry, Object};

use crate::manifest::StoredChunk;

/// Offsets within a chunk must fit in 31 bits.
const MAX_CHUNK_BYTES: usize = 1 << 30;

/// Returns the limit on the total size of the unfinished chunks of one fill. It lets several scans fit
/// in memory at once.
pub(crate) fn get_max_chunk_bytes(entries: &DerivedEntries) -> usize {
    MAX_CHUNK_BYTES.min(entries.memory().limit_for(memory_fractions::COLUMN_CHUNK) as usize)
}

/// Publishes each chunk as soon as it is finished, so that a fill of any length holds little memory.
/// No scan can find the chunks until a manifest lists them.
pub(crate) struct ChunkWriter {
    entries: DerivedEntries,
    /// The object of the current chunk.
    object: Object,
    /// The full parts of the current chunk. Each holds its own memory reservation.
    staged_parts: Vec<Entry>,
    /// The bytes that follow `staged_parts`.
    last_part: Buffer<u8>,
    finished_chunks: Vec<StoredChunk>,
}

impl ChunkWriter {
    /// The chunks get the metadata of `manifest`, and random object ids.
    pub(crate) fn new(entries: DerivedEntries, manifest: &Object) -> Self {
        Self {
            entries,
            object: create_chunk_object(manifest),
            staged_parts: Vec::new(),
            last_part: Buffer::default(),
            finished_chunks: Vec::new(),
        }
    }

    pub(crate) fn into_chunks(self) -> Vec<StoredChunk> {
        self.finished_chunks
    }

    fn stage_last_part(&mut self) -> Result<(), BuildError> {
        let range = (self.position() - self.last_part.len()) as u64..self.position() as u64;
        let entry =
            self.entries.stage_entry(&self.object, range, |bytes| bytes.extend_from_slice(&self.last_part));
        self.staged_parts.push(entry.ok_or(BuildError::Rejected)?);
        self.last_part.clear();
        Ok(())
    }
}

impl ChunkSink for ChunkWriter {
    fn position(&self) -> usize {
        self.staged_parts.len() * CHUNK_PART_BYTES + self.last_part.len()
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) -> Result<(), BuildError> {
        if self.position() + bytes.len() > get_max_chunk_bytes(&self.entries) {
            return Err(BuildError::ChunkTooLarge);
        }
        while !bytes.is_empty() {
            let prefix;
            (prefix, bytes) = bytes.split_at(bytes.len().min(CHUNK_PART_BYTES - self.last_part.len()));
            // Growing by powers of two ensures that the capacity never exceeds the size of a part.
            let additional_bytes =
                (self.last_part.len() + prefix.len()).next_power_of_two() - self.last_part.len();
            self.last_part
                .reserve_additional(additional_bytes, BufferBudget::for_filling(self.entries.memory()))?;
            self.last_part.extend_from_slice(prefix);
            if self.last_part.len() == CHUNK_PART_BYTES {
                self.stage_last_part()?;
            }
        }
        Ok(())
    }

    fn finish_chunk(&mut self, leaves: Vec<LeafMetadata>) -> Result<(), BuildError> {
        let size_bytes = self.position() as u32;
        if !self.last_part.is_empty() {
            self.stage_last_part()?;
        }
        self.last_part = Buffer::default();
        if !self.entries.decision().action().admits_fragments() {
            return Err(BuildError::Rejected);
        }
        self.staged_parts.drain(..).for_each(|entry| self.entries.publish_entry(entry));
        let next_object = create_chunk_object(&self.object);
        let object = std::mem::replace(&mut self.object, next_object);
        self.finished_chunks.push(StoredChunk { object, size_bytes, leaves });
        Ok(())
    }
}

/// Returns an object with the metadata of `template` and a different, random id.
fn create_chunk_object(template: &Object) -> Object {
    Object { id: (u128::from(template.id) ^ fastrand::u128(1..)).into(), ..template.clone() }
}
