//! Support for tests and benchmarks: plain values, a scalar predicate, and chunks that are stored in memory.

pub mod expressions;
mod pages;
mod predicate;
mod table;
mod values;

pub use pages::{PageWriter, decode_leaf};
pub use predicate::{EncodedRanges, Predicate, compare_values};
pub use table::{EncodedColumn, EncodedTable, PageFormat, PageInputs};
pub use values::{Column, Value};
