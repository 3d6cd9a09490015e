//! One fill: encodes the engine's pages into chunks for a set of columns.

use nearside_cache::DerivedEntries;
use nearside_columnar::{BufferBudget, BuildError, BuilderOptions, ChunkSink, ColumnBuilder, LeafInput};
use nearside_store::Object;

use crate::chunk_writer::{ChunkWriter, get_max_chunk_bytes};
use crate::manifest::StoredChunk;
use crate::request::ScanColumn;
use crate::row_groups::CHUNK_ROWS;
use crate::steps::FillKind;

/// The reason why a fill cannot be completed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FillError {
    Build(BuildError),
    /// A column fill received a different number of rows than the footer lists, or a fragment exceeded
    /// its row limit.
    UnexpectedRowCount,
    /// The file has changed, or its policy no longer allows publishing.
    NotPublishable,
}

impl From<BuildError> for FillError {
    fn from(error: BuildError) -> Self {
        Self::Build(error)
    }
}

pub(crate) struct Fill {
    entries: DerivedEntries,
    columns: Vec<FilledColumn>,
    row_count: u64,
    max_row_count: u64,
}

struct FilledColumn {
    /// The index of the column in the request.
    column_index: usize,
    builder: ColumnBuilder,
    writer: ChunkWriter,
}

impl Fill {
    /// Begins a fill that fails if it receives more than `max_row_count` rows. For each column to
    /// fill, `targets` has its index in `columns` and the object of the manifest that will list it.
    pub(crate) fn new<'a>(
        entries: &DerivedEntries,
        kind: FillKind,
        columns: &[ScanColumn],
        targets: impl IntoIterator<Item = (usize, &'a Object)>,
        max_row_count: u64,
    ) -> Result<Self, FillError> {
        let (is_fragment, budget) = (kind == FillKind::Fragment, BufferBudget::for_filling(entries.memory()));
        let options = BuilderOptions {
            is_sparse: is_fragment,
            max_row_count: max_row_count as usize,
            // A fragment has one chunk for each column, so that it is served entirely or not at all.
            chunk_row_count: if is_fragment { usize::MAX } else { CHUNK_ROWS as usize },
        };
        let begin_column = |(column_index, manifest): (usize, &Object)| {
            let builder = ColumnBuilder::new(&columns[column_index].leaves, options, budget)?;
            Ok(FilledColumn { column_index, builder, writer: ChunkWriter::new(entries.clone(), manifest) })
        };
        let columns = targets.into_iter().map(begin_column).collect::<Result<_, BuildError>>()?;
        Ok(Self { entries: entries.clone(), columns, row_count: 0, max_row_count })
    }

    /// Returns the indexes of the columns whose leaves each page must supply.
    pub(crate) fn column_indexes(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|column| column.column_index)
    }

    pub(crate) fn row_count(&self) -> u64 {
        self.row_count
    }

    /// Appends a page of `row_count` rows. `inputs` is indexed by column and then by leaf.
    pub(crate) fn append_page(
        &mut self,
        inputs: &[Vec<LeafInput>],
        row_count: usize,
    ) -> Result<(), FillError> {
        self.row_count += row_count as u64;
        if self.row_count > self.max_row_count {
            return Err(FillError::UnexpectedRowCount);
        }
        let (budget, mut unfinished_bytes) = (BufferBudget::for_filling(self.entries.memory()), 0);
        for FilledColumn { column_index, builder, writer } in &mut self.columns {
            // `inputs` is empty until the engine has written a leaf.
            let Some(leaf_inputs) = inputs.get(*column_index) else { continue };
            builder.append_page(leaf_inputs, row_count, writer, budget)?;
            unfinished_bytes += writer.position();
            if unfinished_bytes > get_max_chunk_bytes(&self.entries) {
                return Err(BuildError::ChunkTooLarge.into());
            }
        }
        Ok(())
    }

    /// Finishes the last chunks, and returns the chunks of each column in the order of `targets`.
    pub(crate) fn finish_columns(self) -> Result<Vec<Vec<StoredChunk>>, FillError> {
        let budget = BufferBudget::for_filling(self.entries.memory());
        let finish_column = |FilledColumn { mut builder, mut writer, .. }| {
            builder.finish_chunk(&mut writer, budget)?;
            Ok(writer.into_chunks())
        };
        self.columns.into_iter().map(finish_column).collect()
    }
}
