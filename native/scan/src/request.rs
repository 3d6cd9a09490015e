//! The engine's description of a scan.
//!
//! The keys of stored columns and fragments hash a canonical encoding of these values. A change to
//! that encoding makes all stored entries unreachable. Its integers are big-endian.
//!
//! ```text
//! decoding key  | part: bytes... |
//! filter values | allows null: u8 | range count: u32 | (low: bound, high: bound)... |
//! bound         | 0 (unbounded): u8 | or | 1 (inclusive), 2 (exclusive): u8 | value: bytes |
//! bytes         | length: u32 | content |
//! ```

use std::ops::{Bound, Range};

use bytes::BufMut;
use nearside_columnar::{Expression, Leaf, LeafKind, ValueRange};

/// What one query requests from one split.
#[derive(Clone, Debug)]
pub struct ScanRequest<'a> {
    pub query_id: String,
    /// The byte range of the split. The split consists of the row groups whose offset is in this range.
    pub split: Range<u64>,
    /// The settings that affect how every column of the file is decoded.
    pub decoding_key: DecodingKey,
    pub limits: ReaderLimits,
    pub columns: Vec<ScanColumn>,
    /// The static predicate, as a conjunction of filters.
    pub filters: Vec<ColumnFilter<'a>>,
    /// The rest of the engine's static filter, in the order in which the engine evaluates it.
    pub conjuncts: Vec<Conjunct>,
}

/// One term of the engine's filter. The engine applies it again, so a scan may return rows that fail it.
#[derive(Clone, Debug)]
pub struct Conjunct {
    /// Its column indexes refer to [`ScanRequest::columns`]. `None` if the conjunct is opaque.
    pub expression: Option<Expression>,
    /// Everything besides `expression` and its columns that the value depends on.
    pub settings: DecodingKey,
    /// Whether the engine can raise an error when it evaluates the conjunct.
    pub may_fail: bool,
    /// Whether the engine's evaluator accepts the index of this conjunct.
    pub has_evaluator: bool,
}

/// Identifies a set of settings that affect decoded values. Two scans share cached columns only if
/// their keys are equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DecodingKey(Vec<u8>);

#[derive(Clone, Debug)]
pub struct ScanColumn {
    /// Identifies the column, with every setting that affects how it is decoded.
    pub key: DecodingKey,
    /// The column's leaves, with each list before its elements. A filter tests the first leaf.
    pub leaves: Vec<Leaf>,
    /// Whether the engine's reader prunes by a domain on this column that no filter can express.
    pub has_untestable_domain: bool,
}

/// The limits of the engine's reader and heap.
#[derive(Clone, Copy, Debug)]
pub struct ReaderLimits {
    pub max_page_rows: u64,
    pub max_page_bytes: u64,
    /// The length of the file if it is small enough for the reader to read it whole. Otherwise zero.
    pub whole_file_bytes: u64,
    /// The reader reads a column of a row group in several parts if it is larger than this.
    pub max_buffer_bytes: u64,
    /// The size of the largest block that a fill may load without a request from the engine.
    pub max_speculative_bytes: u64,
}

/// The values that a static or dynamic predicate allows in the first leaf of one column.
#[derive(Clone, Debug)]
pub struct ColumnFilter<'a> {
    /// The index of the column in [`ScanRequest::columns`].
    pub column_index: usize,
    pub allows_null: bool,
    /// The allowed non-null values, in ascending order.
    pub ranges: Vec<ValueRange<'a>>,
}

/// A value from the engine violates the protocol, which indicates a bug in the engine's shim.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidRequest {
    #[error("Column {column_index} has no leaves")]
    NoLeaves { column_index: usize },
    #[error(
        "Leaf {leaf_index} of column {column_index} has parent {parent_index} which is not a preceding list leaf"
    )]
    InvalidParent { column_index: usize, leaf_index: usize, parent_index: usize },
    #[error("A filter refers to column {column_index} of a scan with {column_count} columns")]
    UnknownColumn { column_index: usize, column_count: usize },
    #[error(
        "A numeric filter on column {column_index} has a bound of {bound_bytes} bytes, expected at least 8"
    )]
    ShortBound { column_index: usize, bound_bytes: usize },
    #[error("The row group at offset {offset} has {extent_count} column extents, expected {column_count}")]
    ExtentCountMismatch { offset: u64, extent_count: usize, column_count: usize },
}

impl DecodingKey {
    /// Creates a key from a list of strings. Different lists give different keys.
    pub fn from_parts(parts: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut bytes = Vec::new();
        parts.into_iter().for_each(|part| write_length_prefixed(&mut bytes, part.as_ref().as_bytes()));
        Self(bytes)
    }

    /// Creates a key whose canonical encoding is `bytes`.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self(bytes.into())
    }

    /// Returns the canonical encoding.
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl ScanRequest<'_> {
    pub(crate) fn validate(&self) -> Result<(), InvalidRequest> {
        self.columns
            .iter()
            .enumerate()
            .try_for_each(|(column_index, column)| column.validate(column_index))?;
        let expressions = self.conjuncts.iter().filter_map(|conjunct| conjunct.expression.as_ref());
        let column_count = self.columns.len();
        if let Some(column_index) =
            expressions.flat_map(Expression::collect_column_indexes).find(|index| *index >= column_count)
        {
            return Err(InvalidRequest::UnknownColumn { column_index, column_count });
        }
        self.filters.iter().try_for_each(|filter| filter.validate(&self.columns))
    }
}

impl ScanColumn {
    fn validate(&self, column_index: usize) -> Result<(), InvalidRequest> {
        if self.leaves.is_empty() {
            return Err(InvalidRequest::NoLeaves { column_index });
        }
        for (leaf_index, leaf) in self.leaves.iter().enumerate() {
            if let Some(parent_index) = leaf.parent
                && (parent_index >= leaf_index || self.leaves[parent_index].kind != LeafKind::List)
            {
                return Err(InvalidRequest::InvalidParent { column_index, leaf_index, parent_index });
            }
        }
        Ok(())
    }
}

impl ColumnFilter<'_> {
    /// Checks this filter against the scan's `columns`, which must be valid.
    pub(crate) fn validate(&self, columns: &[ScanColumn]) -> Result<(), InvalidRequest> {
        let column_index = self.column_index;
        let column = columns
            .get(column_index)
            .ok_or(InvalidRequest::UnknownColumn { column_index, column_count: columns.len() })?;
        if column.leaves[0].kind != LeafKind::Bytes
            && let Some(value) =
                self.bounds().filter_map(get_bound_value).find(|value| value.len() < size_of::<i64>())
        {
            return Err(InvalidRequest::ShortBound { column_index, bound_bytes: value.len() });
        }
        Ok(())
    }

    /// Returns the canonical encoding of `allows_null` and `ranges`.
    pub(crate) fn encode_values(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.compute_encoded_bytes());
        bytes.put_u8(self.allows_null.into());
        bytes.put_u32(self.ranges.len() as u32);
        for bound in self.bounds() {
            bytes.put_u8(match bound {
                Bound::Unbounded => 0,
                Bound::Included(_) => 1,
                Bound::Excluded(_) => 2,
            });
            if let Some(value) = get_bound_value(bound) {
                write_length_prefixed(&mut bytes, value);
            }
        }
        bytes
    }

    /// Returns the length of the result of [`Self::encode_values`].
    pub(crate) fn compute_encoded_bytes(&self) -> usize {
        let get_size = |bound| 1 + get_bound_value(bound).map_or(0, |value| size_of::<u32>() + value.len());
        1 + size_of::<u32>() + self.bounds().map(get_size).sum::<usize>()
    }

    fn bounds(&self) -> impl Iterator<Item = Bound<&[u8]>> {
        self.ranges.iter().flat_map(|(low, high)| [*low, *high])
    }
}

fn get_bound_value(bound: Bound<&[u8]>) -> Option<&[u8]> {
    match bound {
        Bound::Included(value) | Bound::Excluded(value) => Some(value),
        Bound::Unbounded => None,
    }
}

fn write_length_prefixed(output: &mut Vec<u8>, bytes: &[u8]) {
    output.put_u32(bytes.len() as u32);
    output.put_slice(bytes);
}

#[cfg(test)]
mod tests {
    use std::ops::Bound::{Excluded, Included, Unbounded};

    use super::*;

    fn create_column(leaves: &[(LeafKind, Option<usize>)]) -> ScanColumn {
        let leaves = leaves.iter().map(|&(kind, parent)| Leaf { kind, parent }).collect();
        ScanColumn { key: DecodingKey::default(), leaves, has_untestable_domain: false }
    }

    #[test]
    fn decoding_key_has_the_encoding_of_release_0_1_0() {
        let key = DecodingKey::from_parts(["orc", "", "é"]);
        assert_eq!(key.as_bytes(), b"\0\0\0\x03orc\0\0\0\0\0\0\0\x02\xc3\xa9");
        assert_eq!(DecodingKey::from_parts([""; 0]).as_bytes(), b"");
    }

    #[test]
    fn filter_has_the_encoding_of_release_0_1_0() {
        let rounded_bound = b"\0\0\0\0\0\0\0\x07extra";
        let ranges = vec![(Unbounded, Excluded(&b""[..])), (Included(&rounded_bound[..]), Unbounded)];
        let filter = ColumnFilter { column_index: 3, allows_null: true, ranges };
        let expected =
            [&b"\x01\0\0\0\x02"[..], b"\0", b"\x02\0\0\0\0", b"\x01\0\0\0\x0d", rounded_bound, b"\0"]
                .concat();
        assert_eq!(filter.encode_values(), expected);
        assert_eq!(filter.compute_encoded_bytes(), expected.len());

        let empty_filter = ColumnFilter { column_index: 0, allows_null: false, ranges: Vec::new() };
        assert_eq!(empty_filter.encode_values(), [0; 5]);
    }

    #[test]
    fn column_needs_a_leaf_and_each_parent_must_be_a_preceding_list() {
        use LeafKind::{Integer, List};
        assert_eq!(
            create_column(&[(List, None), (Integer, Some(0)), (Integer, Some(0))]).validate(0),
            Ok(())
        );
        assert_eq!(create_column(&[]).validate(4), Err(InvalidRequest::NoLeaves { column_index: 4 }));
        for (first_kind, parent_index) in [(Integer, 0), (List, 1), (List, 2)] {
            assert_eq!(
                create_column(&[(first_kind, None), (List, Some(parent_index))]).validate(4),
                Err(InvalidRequest::InvalidParent { column_index: 4, leaf_index: 1, parent_index })
            );
        }
    }

    #[test]
    fn filter_needs_a_known_column_and_whole_numeric_bounds() {
        let columns = [LeafKind::Bytes, LeafKind::Double].map(|kind| create_column(&[(kind, None)]));
        let results = [0, 1, 2].map(|column_index| {
            let ranges = vec![(Unbounded, Included(&b"1234567"[..]))];
            ColumnFilter { column_index, allows_null: false, ranges }.validate(&columns)
        });
        let expected = [
            Ok(()),
            Err(InvalidRequest::ShortBound { column_index: 1, bound_bytes: 7 }),
            Err(InvalidRequest::UnknownColumn { column_index: 2, column_count: 2 }),
        ];
        assert_eq!(results, expected);
    }
}
