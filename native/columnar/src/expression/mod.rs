//! SQL expressions, and the kernels that evaluate them with Trino's semantics.
//!
//! A kernel is exact where it is certain, and leaves any other row *undecided*. The engine applies its
//! own filter to the rows that are returned, so an undecided row is returned. A row on which the engine
//! might raise an error is always undecided.
//!
//! Each module imports only from its own layer and the layers below:
//!
//! ```text
//! predicate                          the interface for scans
//! compiler                           checks types, and chooses the kernels
//! evaluator, sources, memo, engine   interprets a program; reads leaves; results for dictionary entries
//! program                            the compiled form
//! kernels                            functions of values, independent of where those are stored
//! tree, values                       the source form; intermediate results
//! ```

mod compiler;
mod engine;
mod evaluator;
mod kernels;
mod memo;
mod predicate;
mod program;
mod sources;
mod tree;
mod values;

pub use compiler::Unsupported;
pub use engine::{EngineEvaluator, Truth};
pub(crate) use predicate::VectorInput;
pub use predicate::{Predicate, Projection};
pub use tree::{Constant, Expression, ExpressionKind, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_NODES, SqlType};
