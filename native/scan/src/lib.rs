//! Caches decoded columns and filtered rows, so that a repeated scan does not run the file's reader.
//!
//! The engine opens a [`SplitScan`] for each split and follows its [`Step`]s. Each step either serves
//! rows from the cache or has the engine read them. This crate uses the following terms:
//!
//! - A *row group batch* is a run of consecutive row groups that are cached together.
//! - A *fill* encodes the pages that the engine reads into chunks, and stores them in the cache.
//! - A *fragment* is a filtered split result: the rows of one split that pass one static predicate.
//! - A *conjunct* is one term of the engine's filter. A *condition* holds its outcomes in one chunk.
//! - A *manifest* lists the chunks of one column of a batch, or those of a fragment.
//!
//! `nearside_columnar` defines leaves, chunks and their encodings.

mod admission;
mod chunk_source;
mod chunk_writer;
mod conditions;
mod conjuncts;
mod context;
mod evaluator;
mod fill;
mod filler;
mod filters;
mod fragment_rows;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod keys;
mod lookup;
mod manifest;
mod physical_input;
mod planner;
mod program;
mod reader;
mod request;
mod row_groups;
mod split;
mod steps;
mod subexpressions;
mod suspension;
mod usage;

pub use admission::AdmissionTracker;
pub use nearside_columnar::{
    ConjunctStatistics, Constant, Cursor, CursorError, DecodedStrings, Dictionary, EngineEvaluator,
    Expression, ExpressionKind, InputWriter, Leaf, LeafId, LeafKind, OutOfMemory, SqlType, Truth, ValueRange,
};
pub use request::{
    ColumnFilter, Conjunct, DecodingKey, InvalidRequest, ReaderLimits, ScanColumn, ScanRequest,
};
pub use row_groups::{ColumnExtent, RowGroup, RowGroupLayout};
pub use split::SplitScan;
pub use steps::{FillAbortReason, FillKind, PageReport, ResumePosition, Speculation, Step};
