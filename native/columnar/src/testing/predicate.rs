//! A predicate that tests one value at a time, as the reference for [`Filter`].

use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

use super::values::Value;
use crate::filter::Filter;
use crate::schema::{LeafKind, ValueRange};

#[derive(Clone, Debug)]
pub struct Predicate {
    pub column_index: usize,
    pub allows_null: bool,
    pub ranges: Vec<(Bound<Value>, Bound<Value>)>,
}

/// Owns the bytes of a predicate's bounds.
pub struct EncodedRanges(Vec<[Bound<Vec<u8>>; 2]>);

/// Compares two values of a leaf of type `kind`. Returns `None` if either is NaN.
pub fn compare_values(kind: LeafKind, left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Bytes(left), Value::Bytes(right)) => left.partial_cmp(right),
        (&Value::Number(left), &Value::Number(right)) => match kind {
            LeafKind::Real => f32::from_bits(left as u32).partial_cmp(&f32::from_bits(right as u32)),
            LeafKind::Double => f64::from_bits(left as u64).partial_cmp(&f64::from_bits(right as u64)),
            _ => left.partial_cmp(&right),
        },
        _ => Some(Ordering::Equal),
    }
}

impl Predicate {
    pub fn from_range(column_index: usize, range: impl RangeBounds<i64>) -> Self {
        let convert_bound = |bound: Bound<&i64>| bound.cloned().map(Value::Number);
        let ranges = vec![(convert_bound(range.start_bound()), convert_bound(range.end_bound()))];
        Self { column_index, allows_null: false, ranges }
    }

    /// `values` must be in ascending order.
    pub fn from_values(column_index: usize, values: impl IntoIterator<Item = Value>) -> Self {
        let create_range = |value: Value| (Bound::Included(value.clone()), Bound::Included(value));
        Self { column_index, allows_null: false, ranges: values.into_iter().map(create_range).collect() }
    }

    /// Tests `value` of a leaf of type `kind`. NaN always matches, because engines differ in how they order it.
    pub fn matches(&self, kind: LeafKind, value: &Value) -> bool {
        if *value == Value::Null {
            return self.allows_null;
        }
        // `order` is how the bound must compare with the value.
        let is_within = |bound: &Bound<Value>, order: Ordering| match bound {
            Bound::Unbounded => true,
            Bound::Included(bound) => compare_values(kind, bound, value) != Some(order.reverse()),
            Bound::Excluded(bound) => compare_values(kind, bound, value) == Some(order),
        };
        compare_values(kind, value, value).is_none()
            || self
                .ranges
                .iter()
                .any(|(low, high)| is_within(low, Ordering::Less) && is_within(high, Ordering::Greater))
    }

    pub fn encode_ranges(&self) -> EncodedRanges {
        let encode_value = |value: &Value| match value {
            Value::Number(number) => number.to_be_bytes().into(),
            Value::Bytes(bytes) => bytes.to_vec(),
            _ => panic!("{value:?} cannot be a bound"),
        };
        let encode_range = |(low, high): &(Bound<Value>, Bound<Value>)| {
            [low, high].map(|bound| bound.as_ref().map(encode_value))
        };
        EncodedRanges(self.ranges.iter().map(encode_range).collect())
    }

    /// Compiles the predicate for a column whose first leaf has type `kind`.
    pub fn to_filter(&self, kind: LeafKind) -> Filter {
        Filter::new(self.column_index, kind, self.allows_null, &self.encode_ranges().to_value_ranges())
    }
}

impl EncodedRanges {
    pub fn to_value_ranges(&self) -> Vec<ValueRange<'_>> {
        self.0
            .iter()
            .map(|[low, high]| (low.as_ref().map(Vec::as_slice), high.as_ref().map(Vec::as_slice)))
            .collect()
    }
}
