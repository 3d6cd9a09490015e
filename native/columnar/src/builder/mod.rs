//! Encodes the engine's pages into chunks.

mod column;
mod dictionary;
mod inline_strings;
mod leaf;
mod sink;
mod strings;

pub use column::{BuilderOptions, ColumnBuilder};
pub use sink::{BuildError, ChunkSink};
