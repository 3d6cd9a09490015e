//! Computes a column from the chunks of a cursor.

use super::Cursor;
use super::columns::{ChunkSource, CursorError};
use crate::buffer::BufferBudget;
use crate::builder::{BuildError, BuilderOptions, ChunkSink, ColumnBuilder};
use crate::expression::{Projection, VectorInput};
use crate::input::LeafInput;
use crate::selection::VECTOR_ROWS;

impl Cursor {
    /// Evaluates `projection` on every row, and writes the results to `sink` as one chunk.
    /// `column_indexes` has the columns that `projection` reads.
    pub fn write_projection(
        &mut self,
        projection: &mut Projection,
        column_indexes: &[usize],
        source: &dyn ChunkSource,
        sink: &mut impl ChunkSink,
    ) -> Result<(), BuildError> {
        let budget = BufferBudget::for_filling(&self.memory);
        self.columns.load_columns(column_indexes.iter().copied(), Some(source), budget)?;
        let leaves = projection.stored_leaves();
        let options =
            BuilderOptions { is_sparse: true, max_row_count: self.row_count, chunk_row_count: usize::MAX };
        let mut builder = ColumnBuilder::new(&leaves, options, budget)?;
        let mut inputs = leaves.map(|_| LeafInput::default());
        for (vector_index, first_row) in (0..self.row_count).step_by(VECTOR_ROWS).enumerate() {
            let row_count = VECTOR_ROWS.min(self.row_count - first_row);
            projection.evaluate(
                VectorInput { columns: &self.columns, vector_index, budget },
                row_count,
                &mut inputs,
            )?;
            builder.append_page(&inputs, row_count, sink, budget)?;
        }
        builder.finish_chunk(sink, budget)
    }
}

impl From<CursorError> for BuildError {
    fn from(error: CursorError) -> Self {
        match error {
            CursorError::OutOfMemory(cause) => cause.into(),
            CursorError::ChunkUnavailable { .. } => Self::InputUnavailable,
        }
    }
}
