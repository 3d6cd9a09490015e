//! The readers of a cursor's columns. A column's chunk can be loaded on first use.

use std::ops::Deref;
use std::sync::Arc;

use crate::buffer::{BufferBudget, OutOfMemory};
use crate::chunk::{ChunkBytes, Dictionary, LeafMetadata, LeafReader};
use crate::schema::Leaf;

/// The leaves of one column, and their metadata in one chunk.
#[derive(Clone, Copy)]
pub struct ChunkLayout<'a> {
    pub leaves: &'a [Leaf],
    pub metadata: &'a [LeafMetadata],
}

/// Supplies the chunks of a cursor that loads them on first use. A `distance` of zero selects the
/// cursor's chunk of a column, and a `distance` of `n` selects the `n`th chunk before it.
pub trait ChunkSource {
    fn get_layout(&self, column_index: usize, distance: usize) -> Option<ChunkLayout<'_>>;

    fn load_chunk(&self, column_index: usize, distance: usize) -> Option<ChunkBytes>;
}

/// The reason why a cursor cannot select its next page.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CursorError {
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error("A chunk of column {column_index} was evicted, is corrupt, or does not fit in memory")]
    ChunkUnavailable { column_index: usize },
}

/// Dereferences to the readers, indexed by column and then by leaf. A column that has not been loaded
/// has no readers.
pub(super) struct ColumnReaders {
    readers: Vec<Vec<LeafReader>>,
    /// The dictionary that each leaf inherits from an earlier chunk, if that dictionary is in memory.
    inherited_dictionaries: Vec<Vec<Option<Arc<Dictionary>>>>,
}

impl ColumnReaders {
    /// Shares the dictionaries that `layouts` inherit from `previous`, which reads the preceding chunks.
    pub(super) fn new(layouts: &[ChunkLayout<'_>], previous: Option<&Self>) -> Self {
        let collect_dictionaries = |(column_index, layout): (usize, &ChunkLayout<'_>)| {
            let get_dictionary = |(leaf_index, metadata): (usize, &LeafMetadata)| {
                let previous = previous.filter(|_| metadata.inherits_dictionary())?;
                match previous.readers.get(column_index)?.get(leaf_index) {
                    Some(reader) => reader.dictionary.clone(),
                    None => previous.get_inherited_dictionary(column_index, leaf_index),
                }
            };
            layout.metadata.iter().enumerate().map(get_dictionary).collect()
        };
        Self {
            readers: layouts.iter().map(|_| Vec::new()).collect(),
            inherited_dictionaries: layouts.iter().enumerate().map(collect_dictionaries).collect(),
        }
    }

    /// Creates the readers of `chunk`. `source` supplies inherited dictionaries that are not in memory.
    pub(super) fn insert_column(
        &mut self,
        column_index: usize,
        layout: ChunkLayout<'_>,
        chunk: ChunkBytes,
        source: Option<&dyn ChunkSource>,
        budget: BufferBudget<'_>,
    ) -> Result<(), CursorError> {
        let (chunk, mut readers) = (Arc::new(chunk), Vec::new());
        for (leaf_index, (leaf, metadata)) in layout.leaves.iter().zip(layout.metadata).enumerate() {
            let dictionary = match (self.get_inherited_dictionary(column_index, leaf_index), source) {
                (None, Some(source)) if metadata.inherits_dictionary() => {
                    load_dictionary(source, column_index, leaf_index, budget)?
                }
                (dictionary, _) => dictionary,
            };
            readers.push(LeafReader::new(*leaf, *metadata, Arc::clone(&chunk), dictionary.as_ref(), budget)?);
        }
        self.readers.resize_with(self.readers.len().max(column_index + 1), Vec::new);
        self.readers[column_index] = readers;
        Ok(())
    }

    /// Loads those of the columns with `column_indexes` that have not been loaded.
    pub(super) fn load_columns(
        &mut self,
        column_indexes: impl IntoIterator<Item = usize>,
        source: Option<&dyn ChunkSource>,
        budget: BufferBudget<'_>,
    ) -> Result<(), CursorError> {
        for column_index in column_indexes {
            if self.readers.get(column_index).is_none_or(Vec::is_empty) {
                let (layout, chunk) = source
                    .and_then(|source| {
                        source.get_layout(column_index, 0).zip(source.load_chunk(column_index, 0))
                    })
                    .ok_or(CursorError::ChunkUnavailable { column_index })?;
                self.insert_column(column_index, layout, chunk, source, budget)?;
            }
        }
        Ok(())
    }

    fn get_inherited_dictionary(&self, column_index: usize, leaf_index: usize) -> Option<Arc<Dictionary>> {
        self.inherited_dictionaries.get(column_index)?.get(leaf_index)?.clone()
    }
}

impl Deref for ColumnReaders {
    type Target = [Vec<LeafReader>];

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.readers
    }
}

/// Loads the dictionary of a leaf from the nearest earlier chunk that stores it.
fn load_dictionary(
    source: &dyn ChunkSource,
    column_index: usize,
    leaf_index: usize,
    budget: BufferBudget<'_>,
) -> Result<Option<Arc<Dictionary>>, CursorError> {
    let (layout, chunk) = (1..)
        .map_while(|distance| Some((distance, source.get_layout(column_index, distance)?)))
        .find(|(_, layout)| !layout.metadata[leaf_index].inherits_dictionary())
        .and_then(|(distance, layout)| Some((layout, source.load_chunk(column_index, distance)?)))
        .ok_or(CursorError::ChunkUnavailable { column_index })?;
    let (leaf, metadata) = (layout.leaves[leaf_index], layout.metadata[leaf_index]);
    Ok(LeafReader::new(leaf, metadata, Arc::new(chunk), None, budget)?.dictionary)
}
