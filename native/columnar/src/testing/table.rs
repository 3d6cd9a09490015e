//! Encodes columns into chunks in memory, and scans them.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use nearside_common::MemoryBudget;

use super::pages::PageWriter;
use super::values::{Column, Value};
use crate::buffer::BufferBudget;
use crate::builder::{BuildError, BuilderOptions, ChunkSink, ColumnBuilder};
use crate::chunk::{CHUNK_PART_BYTES, ChunkBytes, LeafMetadata, LeafReader};
use crate::cursor::{ChunkLayout, Cursor, CursorOptions};
use crate::filter::Filter;
use crate::input::{InputWriter, LeafInput};
use crate::schema::{Leaf, LeafKind};

const MEMORY_LIMIT_BYTES: u64 = 256 << 20;

/// How the simulated reader passes its rows, and how they are divided into chunks.
#[derive(Clone, Debug)]
pub struct PageFormat {
    /// The row counts of consecutive pages. The sequence repeats.
    pub page_row_counts: Vec<usize>,
    /// Whether most pages of strings are passed as indexes into one dictionary.
    pub uses_string_dictionaries: bool,
    pub chunk_row_count: usize,
}

impl Default for PageFormat {
    fn default() -> Self {
        Self {
            page_row_counts: vec![1, 700, 4096],
            uses_string_dictionaries: false,
            chunk_row_count: 256 << 10,
        }
    }
}

/// The inputs of the leaves of one column.
pub struct PageInputs<'a> {
    memory: Arc<MemoryBudget>,
    writer: PageWriter<'a>,
    leaves: Vec<LeafInput>,
}

impl<'a> PageInputs<'a> {
    pub fn new(column: &'a Column, uses_string_dictionaries: bool) -> Self {
        Self {
            memory: Arc::new(MemoryBudget::new(MEMORY_LIMIT_BYTES)),
            writer: PageWriter::new(
                column,
                uses_string_dictionaries && column.kinds.contains(&LeafKind::Bytes),
            ),
            leaves: column.kinds.iter().map(|_| LeafInput::default()).collect(),
        }
    }

    /// Replaces the page with `values`.
    pub fn write_page(&mut self, values: &[Value]) {
        let mut target = (&mut self.leaves, BufferBudget::for_filling(&self.memory));
        self.writer
            .write_page(values.iter().collect(), &mut target, |(leaves, budget), index| {
                InputWriter::new(&mut leaves[index], *budget)
            })
            .unwrap();
    }

    pub fn leaves(&self) -> &[LeafInput] {
        &self.leaves
    }

    pub fn budget(&self) -> BufferBudget<'_> {
        BufferBudget::for_filling(&self.memory)
    }
}

/// A [`ChunkSink`] that retains the chunks of one column.
#[derive(Default)]
pub struct EncodedColumn {
    chunks: Vec<(Bytes, Vec<LeafMetadata>)>,
    unfinished_chunk: Vec<u8>,
}

impl ChunkSink for EncodedColumn {
    fn position(&self) -> usize {
        self.unfinished_chunk.len()
    }

    fn write_bytes(&mut self, bytes: &[u8]) -> Result<(), BuildError> {
        self.unfinished_chunk.extend_from_slice(bytes);
        Ok(())
    }

    fn finish_chunk(&mut self, leaves: Vec<LeafMetadata>) -> Result<(), BuildError> {
        self.chunks.push((std::mem::take(&mut self.unfinished_chunk).into(), leaves));
        Ok(())
    }
}

impl EncodedColumn {
    fn from_column(column: &Column, format: &PageFormat) -> Self {
        let (mut inputs, mut sink) =
            (PageInputs::new(column, format.uses_string_dictionaries), Self::default());
        let options = BuilderOptions {
            is_sparse: false,
            max_row_count: column.values.len(),
            chunk_row_count: format.chunk_row_count,
        };
        let mut builder = ColumnBuilder::new(&column.to_leaves(), options, inputs.budget()).unwrap();
        let (mut remaining_values, mut page_row_counts) =
            (&column.values[..], format.page_row_counts.iter().cycle());
        while !remaining_values.is_empty() {
            let row_count = remaining_values.len().min(*page_row_counts.next().unwrap());
            inputs.write_page(remaining_values.split_off(..row_count).unwrap());
            builder.append_page(inputs.leaves(), row_count, &mut sink, inputs.budget()).unwrap();
        }
        builder.finish_chunk(&mut sink, inputs.budget()).unwrap();
        sink
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    pub fn size_bytes(&self) -> usize {
        self.chunks.iter().map(|(bytes, _)| bytes.len()).sum()
    }

    fn load_chunk(&self, chunk_index: usize) -> ChunkBytes {
        let bytes = &self.chunks[chunk_index].0;
        bytes.chunks(CHUNK_PART_BYTES).map(|part| bytes.slice_ref(part)).collect()
    }
}

/// Encoded columns with the same number of rows.
pub struct EncodedTable {
    memory: Arc<MemoryBudget>,
    leaves: Vec<Vec<Leaf>>,
    columns: Vec<EncodedColumn>,
    row_count: usize,
}

impl EncodedTable {
    /// `columns` must not be empty.
    pub fn new(columns: &[Column], format: &PageFormat) -> Self {
        Self {
            memory: Arc::new(MemoryBudget::new(MEMORY_LIMIT_BYTES)),
            leaves: columns.iter().map(Column::to_leaves).collect(),
            columns: columns.iter().map(|column| EncodedColumn::from_column(column, format)).collect(),
            row_count: columns[0].values.len(),
        }
    }

    pub fn columns(&self) -> &[EncodedColumn] {
        &self.columns
    }

    /// Calls `visit` with the readers of each chunk, which are indexed by column and then by leaf.
    pub(super) fn for_each_chunk(&self, mut visit: impl FnMut(Vec<Vec<LeafReader>>, BufferBudget<'_>)) {
        let (budget, mut dictionaries) = (BufferBudget::for_serving(&self.memory), HashMap::new());
        for chunk_index in 0..self.columns[0].chunk_count() {
            let mut columns = Vec::new();
            for (column_index, column) in self.columns.iter().enumerate() {
                let chunk = Arc::new(column.load_chunk(chunk_index));
                let open_reader = |(leaf_index, leaf): (usize, &Leaf)| {
                    let dictionary = dictionaries.entry((column_index, leaf_index)).or_insert(None);
                    let metadata = column.chunks[chunk_index].1[leaf_index];
                    let reader =
                        LeafReader::new(*leaf, metadata, Arc::clone(&chunk), dictionary.as_ref(), budget)
                            .unwrap();
                    dictionary.clone_from(&reader.dictionary);
                    reader
                };
                columns.push(self.leaves[column_index].iter().enumerate().map(open_reader).collect());
            }
            visit(columns, budget);
        }
    }

    /// Scans all chunks with `filters`, and calls `visit` with the cursor and the row count of each page.
    pub fn for_each_page(&self, filters: &mut [Filter], mut visit: impl FnMut(&mut Cursor, usize)) {
        let (mut previous_cursor, mut following_row_count) = (None, self.row_count);
        let mut filters: Vec<_> = filters.iter_mut().collect();
        for chunk_index in 0..self.columns[0].chunk_count() {
            let layouts: Vec<_> = (self.leaves.iter().zip(&self.columns))
                .map(|(leaves, column)| ChunkLayout { leaves, metadata: &column.chunks[chunk_index].1 })
                .collect();
            let row_count = layouts[0].metadata[0].row_count as usize;
            following_row_count -= row_count;
            let options = CursorOptions {
                row_count,
                following_row_count,
                max_page_rows: 8192,
                max_page_bytes: 16 << 20,
            };
            let load_chunk = |column_index: usize| Some(self.columns[column_index].load_chunk(chunk_index));
            let mut cursor =
                Cursor::open(&self.memory, &layouts, load_chunk, options, previous_cursor).unwrap();
            while !cursor.is_finished() {
                let progress = cursor.advance_page(&mut filters, usize::MAX, |_| false).unwrap();
                visit(&mut cursor, progress.row_count);
            }
            previous_cursor = Some(cursor);
        }
    }
}
