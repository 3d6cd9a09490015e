//! The physical types of flattened columns.

use std::ops::Bound;

/// The physical type of a leaf's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeafKind {
    /// A signed integer of up to 64 bits.
    Integer,
    /// The bits of an `f32`, sign-extended to 64 bits.
    Real,
    /// The bits of an `f64`.
    Double,
    /// A byte string.
    Bytes,
    /// The length of a list. The elements are the rows of the leaves whose parent is this leaf.
    List,
}

/// One flat sequence of values in a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub kind: LeafKind,
    /// The index of the [`LeafKind::List`] leaf whose elements this leaf holds. A parent precedes its
    /// children in the column. A leaf without a parent has one value for each row of the column.
    pub parent: Option<usize>,
}

/// Identifies a leaf in a scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeafId {
    /// The index of the column among the columns of the scan.
    pub column_index: usize,
    /// The index of the leaf among the leaves of that column.
    pub leaf_index: usize,
}

/// The lower and the upper bound of a range of values.
///
/// The bound of a [`LeafKind::Bytes`] leaf is the string itself. The bound of any other leaf starts
/// with a big-endian `i64`. Further bytes are not compared: they mark a bound that the engine has
/// rounded to 64 bits.
pub type ValueRange<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);
