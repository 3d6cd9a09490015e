//! Column encodings, and the kernels that filter and decode them.
//!
//! The engine flattens each column into *leaves*: flat sequences of numbers, byte strings or list
//! lengths. A leaf is stored as *vectors* of 1,024 values, each with its own encoding, minimum and
//! maximum. A *chunk* holds all leaves of one column for a range of rows. A *page* is a batch of
//! rows that the engine passes in or receives.
//!
//! A [`ColumnBuilder`] encodes pages into chunks and writes them to a [`ChunkSink`]. A [`Cursor`]
//! applies [`Filter`]s to chunks and decodes the selected rows, one page at a time. This crate does
//! not know where chunks are stored.
//!
//! Each module imports only from the layers below its own:
//!
//! ```text
//! cursor                             pages of selected rows
//! builder, filter                    chunk writing; predicates
//! chunk, input                       the stored format and its readers; the engine's input pages
//! encoding                           codecs for the values of one vector
//! buffer, schema, selection, simd    memory accounting; leaf types; row sets; CPU dispatch
//! ```

mod buffer;
mod builder;
mod chunk;
mod cursor;
mod encoding;
mod expression;
mod filter;
mod input;
mod schema;
mod selection;
mod simd;
#[cfg(feature = "testing")]
pub mod testing;

pub use buffer::{Buffer, BufferBudget, OutOfMemory};
pub use builder::{BuildError, BuilderOptions, ChunkSink, ColumnBuilder};
pub use chunk::{CHUNK_PART_BYTES, ChunkBytes, Dictionary, LeafMetadata};
pub use cursor::{
    BoundPredicate, ChunkLayout, ChunkSource, CompiledConjunct, ConjunctSet, ConjunctStatistics, Cursor,
    CursorError, CursorOptions, DecodedStrings, EvaluationCost, InputColumn, PageContext, PageProgress,
};
pub use expression::*;
pub use filter::Filter;
pub use input::{InputWriter, LeafInput};
pub use schema::{Leaf, LeafId, LeafKind, ValueRange};
