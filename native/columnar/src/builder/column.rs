//! Divides the rows of one column into chunks.

use super::leaf::LeafBuilder;
use super::sink::{BuildError, ChunkSink};
use crate::buffer::{BufferBudget, OutOfMemory};
use crate::input::LeafInput;
use crate::schema::Leaf;

#[derive(Clone, Copy, Debug)]
pub struct BuilderOptions {
    /// Whether the builder receives only a small subset of the rows that the engine's reader
    /// decoded. If so, it stores only the used entries of the reader's string dictionaries.
    pub is_sparse: bool,
    /// An upper bound on the number of rows in all chunks together.
    pub max_row_count: usize,
    /// The number of rows in every chunk except the last.
    pub chunk_row_count: usize,
}

/// Encodes one column, a page at a time.
pub struct ColumnBuilder {
    leaves: Vec<(Leaf, LeafBuilder)>,
    chunk_row_count: usize,
}

impl ColumnBuilder {
    /// `leaves` must not be empty, and its first leaf must have no parent.
    pub fn new(
        leaves: &[Leaf],
        options: BuilderOptions,
        budget: BufferBudget<'_>,
    ) -> Result<Self, OutOfMemory> {
        let create_builder = |leaf: &Leaf| {
            // The number of list elements is not known in advance.
            let max_row_count = leaf.parent.is_none().then_some(options.max_row_count);
            Ok((*leaf, LeafBuilder::new(leaf.kind, options.is_sparse, max_row_count, budget)?))
        };
        let leaves = leaves.iter().map(create_builder).collect::<Result<_, _>>()?;
        Ok(Self { leaves, chunk_row_count: options.chunk_row_count })
    }

    /// Stores the inline strings of the current chunk uncompressed.
    pub(crate) fn disable_compression(&mut self) {
        self.leaves.iter_mut().for_each(|(_, builder)| builder.disable_compression());
    }

    /// Appends a page of `row_count` rows, and finishes each chunk that more rows follow.
    ///
    /// `inputs` has one element for each leaf. Every call must pass the same `inputs`, because the
    /// builder detects new strings by their generation counters.
    pub fn append_page(
        &mut self,
        inputs: &[LeafInput],
        row_count: usize,
        sink: &mut impl ChunkSink,
        budget: BufferBudget<'_>,
    ) -> Result<(), BuildError> {
        assert_eq!(
            inputs[0].values.len(),
            row_count,
            "The length of a column differs from the row count of its page"
        );
        // For each leaf, the range of its input that goes into the current chunk.
        let mut input_ranges = vec![0..0; self.leaves.len()];
        let mut remaining_row_count = row_count;
        while remaining_row_count > 0 {
            if self.current_row_count() == self.chunk_row_count {
                self.finish_chunk(sink, budget)?;
            }
            let appended_row_count = remaining_row_count.min(self.chunk_row_count - self.current_row_count());
            for (leaf_index, (leaf, builder)) in self.leaves.iter_mut().enumerate() {
                let count_elements = |parent: usize| {
                    inputs[parent].values[input_ranges[parent].clone()].iter().sum::<i64>() as usize
                };
                let value_count = leaf.parent.map_or(appended_row_count, count_elements);
                let start = input_ranges[leaf_index].end;
                input_ranges[leaf_index] = start..start + value_count;
                builder.append_rows(&inputs[leaf_index], start..start + value_count, sink, budget)?;
            }
            remaining_row_count -= appended_row_count;
        }
        Ok(())
    }

    /// Writes the rest of the current chunk to `sink`. Call this once after the last page.
    pub fn finish_chunk(
        &mut self,
        sink: &mut impl ChunkSink,
        budget: BufferBudget<'_>,
    ) -> Result<(), BuildError> {
        let leaves = self.leaves.iter_mut().map(|(_, builder)| builder.finish_chunk(sink, budget));
        let metadata = leaves.collect::<Result<_, _>>()?;
        sink.finish_chunk(metadata)
    }

    /// Returns the number of rows in the current chunk.
    #[inline]
    fn current_row_count(&self) -> usize {
        self.leaves[0].1.row_count()
    }
}
