//! Loads the chunks of a cursor from the cache on first use.

use std::sync::Arc;

use nearside_cache::Counter;
use nearside_columnar::{ChunkBytes, ChunkLayout, ChunkSource};

use crate::context::ScanContext;
use crate::manifest::StoredChunk;

/// The chunks of the batch or fragment that is being served.
pub(crate) struct ServedChunks {
    pub(crate) context: Arc<ScanContext>,
    /// For each column of the request, its chunks in row order.
    pub(crate) columns: Vec<Vec<StoredChunk>>,
    /// The index in each of `columns` of the chunk that the cursor reads.
    pub(crate) chunk_index: usize,
    /// For each subexpression of the program, its chunk for the cursor's rows, if that is cached.
    pub(crate) subexpressions: Vec<Option<StoredChunk>>,
}

impl ServedChunks {
    pub(crate) fn new(context: Arc<ScanContext>, columns: Vec<Vec<StoredChunk>>) -> Self {
        Self { context, columns, chunk_index: 0, subexpressions: Vec::new() }
    }

    /// Returns the current chunk of each column of the request, or `None` if a column has none.
    pub(crate) fn collect_current_chunks(&self) -> Option<Vec<&StoredChunk>> {
        self.columns.iter().map(|chunks| chunks.get(self.chunk_index)).collect()
    }

    fn get_chunk(&self, column_index: usize, distance: usize) -> Option<&StoredChunk> {
        match column_index.checked_sub(self.columns.len()) {
            None => self.columns[column_index].get(self.chunk_index.checked_sub(distance)?),
            Some(index) => self.subexpressions.get(index)?.as_ref().filter(|_| distance == 0),
        }
    }
}

impl ChunkSource for ServedChunks {
    fn get_layout(&self, column_index: usize, distance: usize) -> Option<ChunkLayout<'_>> {
        let leaves = match column_index.checked_sub(self.columns.len()) {
            None => &self.context.columns[column_index].leaves[..],
            Some(index) => &self.context.program.as_ref()?.subexpressions[index].leaves,
        };
        Some(ChunkLayout { leaves, metadata: &self.get_chunk(column_index, distance)?.leaves })
    }

    fn load_chunk(&self, column_index: usize, distance: usize) -> Option<ChunkBytes> {
        let (chunk, entries) = (self.get_chunk(column_index, distance)?, &self.context.entries);
        let bytes = chunk.load_bytes(entries)?;
        entries.increment_counter(Counter::DecodedReadBytes, chunk.size_bytes.into());
        Some(bytes)
    }
}
