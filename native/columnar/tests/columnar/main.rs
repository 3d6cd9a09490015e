//! Encodes, filters and decodes columns in memory, and compares the results with plain values.

mod encodings;
mod expressions;
mod filters;
mod fixture;
mod generators;
