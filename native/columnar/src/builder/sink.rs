//! The destination of encoded chunks.

use crate::buffer::OutOfMemory;
use crate::chunk::LeafMetadata;

/// The reason why a column cannot be encoded. After an error, the builder must be dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BuildError {
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error("The chunk exceeds the maximum size")]
    ChunkTooLarge,
    /// Serving the rows would take more heap or more CPU than the engine's reader does.
    #[error("The merged dictionary is much larger than any dictionary of the engine's reader")]
    DictionaryTooLarge,
    #[error("The sink rejected the chunk")]
    Rejected,
    #[error("A chunk from which the column is computed cannot be loaded")]
    InputUnavailable,
}

/// Receives the consecutive chunks of one column.
pub trait ChunkSink {
    /// Returns the number of bytes that have been written to the current chunk.
    fn position(&self) -> usize;

    /// Appends `bytes` to the current chunk. A chunk must not exceed `i32::MAX` bytes.
    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), BuildError>;

    /// Completes the current chunk and begins an empty one. `leaves` has the metadata of each leaf,
    /// which a [`Cursor`](crate::Cursor) needs to read the chunk.
    fn finish_chunk(&mut self, leaves: Vec<LeafMetadata>) -> Result<(), BuildError>;
}
