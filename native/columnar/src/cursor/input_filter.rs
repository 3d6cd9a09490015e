//! Applies conjuncts to a page of the engine's reader. Kernels read only chunks, so the page is first
//! copied into a temporary, uncompressed one.

use bytes::Bytes;

use super::columns::{ChunkLayout, ColumnReaders};
use super::conjuncts::{ConjunctSet, VectorContext};
use crate::buffer::{Buffer, BufferBudget};
use crate::builder::{BuildError, BuilderOptions, ChunkSink, ColumnBuilder};
use crate::chunk::{CHUNK_PART_BYTES, LeafMetadata};
use crate::input::LeafInput;
use crate::schema::Leaf;
use crate::selection::{RowMask, VECTOR_ROWS};

/// One column of a page.
pub struct InputColumn<'a> {
    pub column_index: usize,
    pub leaves: &'a [Leaf],
    /// One input for each of `leaves`.
    pub inputs: &'a [LeafInput],
}

impl ConjunctSet {
    /// Returns the indexes of the rows that the conjuncts do not rule out, in a page of `row_count`
    /// rows. `page` must have every column that a kernel reads. This ends the current chunk.
    pub fn filter_input<'a>(
        &mut self,
        page: impl IntoIterator<Item = InputColumn<'a>>,
        row_count: usize,
        budget: BufferBudget<'_>,
    ) -> Result<Vec<i32>, BuildError> {
        let mut columns = ColumnReaders::new(&[], None);
        for InputColumn { column_index, leaves, inputs } in page {
            let options =
                BuilderOptions { is_sparse: true, max_row_count: row_count, chunk_row_count: usize::MAX };
            let mut builder = ColumnBuilder::new(leaves, options, budget)?;
            let mut chunk = TemporaryChunk { bytes: Buffer::default(), metadata: Vec::new(), budget };
            builder.disable_compression();
            builder.append_page(inputs, row_count, &mut chunk, budget)?;
            builder.finish_chunk(&mut chunk, budget)?;
            let bytes = Bytes::from_owner(chunk.bytes);
            let parts = bytes.chunks(CHUNK_PART_BYTES).map(|part| bytes.slice_ref(part)).collect();
            let layout = ChunkLayout { leaves, metadata: &chunk.metadata };
            columns.insert_column(column_index, layout, parts, None, budget)?;
        }
        self.begin_chunk(row_count, budget)?;
        let mut selected_rows = Vec::new();
        for (vector_index, first_row) in (0..row_count).step_by(VECTOR_ROWS).enumerate() {
            let mut rows = RowMask::with_first_rows(row_count - first_row);
            let mut context =
                VectorContext { columns: &mut columns, source: None, evaluator: None, vector_index, budget };
            self.apply_imported_outcomes(vector_index, &mut rows);
            self.filter_vector(&mut rows, &mut context)?;
            rows.for_each(|row| selected_rows.push((first_row + row) as i32));
        }
        Ok(selected_rows)
    }
}

struct TemporaryChunk<'a> {
    bytes: Buffer<u8>,
    metadata: Vec<LeafMetadata>,
    budget: BufferBudget<'a>,
}

impl ChunkSink for TemporaryChunk<'_> {
    fn position(&self) -> usize {
        self.bytes.len()
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), BuildError> {
        if self.bytes.len() + bytes.len() > i32::MAX as usize {
            return Err(BuildError::ChunkTooLarge);
        }
        self.bytes.reserve_additional(bytes.len(), self.budget)?;
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn finish_chunk(&mut self, leaves: Vec<LeafMetadata>) -> Result<(), BuildError> {
        self.metadata = leaves;
        Ok(())
    }
}
