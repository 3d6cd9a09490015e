//! Columns of plain values.

use std::rc::Rc;

use crate::schema::{Leaf, LeafKind};

/// A floating-point value is represented by its bits, so equality is bitwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Null,
    Number(i64),
    Bytes(Rc<[u8]>),
    List(Rc<[Value]>),
}

impl Value {
    pub fn from_bytes(bytes: impl AsRef<[u8]>) -> Self {
        Self::Bytes(bytes.as_ref().into())
    }

    pub fn from_real(value: f32) -> Self {
        Self::Number((value.to_bits() as i32).into())
    }

    pub fn from_double(value: f64) -> Self {
        Self::Number(value.to_bits() as i64)
    }

    /// Returns the elements of a list, or an empty slice for any other value.
    pub fn elements(&self) -> &[Self] {
        if let Self::List(elements) = self { elements } else { &[] }
    }
}

#[derive(Clone)]
pub struct Column {
    /// The type of each leaf. Every leaf except the last is a list whose elements are the next leaf.
    pub kinds: Vec<LeafKind>,
    pub values: Vec<Value>,
}

impl Column {
    pub fn new(kind: LeafKind, values: impl IntoIterator<Item = Value>) -> Self {
        Self { kinds: vec![kind], values: values.into_iter().collect() }
    }

    /// Creates a column of `row_count` integers by calling `get_value` with each row index.
    pub fn from_integers(row_count: usize, get_value: impl FnMut(i64) -> i64) -> Self {
        Self::new(LeafKind::Integer, (0..row_count as i64).map(get_value).map(Value::Number))
    }

    pub fn to_leaves(&self) -> Vec<Leaf> {
        self.kinds
            .iter()
            .enumerate()
            .map(|(index, kind)| Leaf { kind: *kind, parent: index.checked_sub(1) })
            .collect()
    }
}
