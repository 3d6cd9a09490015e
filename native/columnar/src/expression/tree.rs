//! The typed expression tree, as the engine describes a filter.

use std::slice;

/// The maximum depth of an expression that runs natively. Evaluation recurses on the engine's stack.
pub const MAX_EXPRESSION_DEPTH: usize = 32;
/// The maximum number of nodes of an expression that runs natively, including the values of `IN` lists.
pub const MAX_EXPRESSION_NODES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SqlType {
    Boolean,
    Tinyint,
    Smallint,
    Integer,
    Bigint,
    Real,
    Double,
    Date,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Timestamp {
        precision: u8,
    },
    TimestampWithTimeZone {
        precision: u8,
    },
    /// A `max_length` of `None` means unbounded.
    Varchar {
        max_length: Option<u32>,
    },
    Array(Box<SqlType>),
    Map(Box<SqlType>, Box<SqlType>),
    Row(Vec<SqlType>),
    /// A type that supports only `IS NULL`, and that the engine flattens into `leaf_count` leaves.
    Other {
        name: String,
        leaf_count: usize,
    },
}

/// A value in the representation that the engine's blocks use for its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Constant {
    Null,
    /// A value of at most 64 bits, as its leaf stores it.
    Integer(i64),
    Bytes(Vec<u8>),
    /// The two leaves of a high-precision timestamp.
    Fixed12(i64, i32),
    /// The elements of an array.
    List(Vec<Constant>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub sql_type: SqlType,
    pub kind: ExpressionKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExpressionKind {
    /// The column with this index.
    Column(usize),
    Constant(Constant),
    /// The field at `index` of the row `base`.
    Field {
        base: Box<Expression>,
        index: usize,
    },
    /// A built-in function or operator, with the engine's name for it.
    Call {
        name: String,
        arguments: Vec<Expression>,
    },
    /// The column with this index, which holds the output of a [`Projection`](super::Projection).
    StoredValue(usize),
    /// A predicate on one string column, which an [`EngineEvaluator`](super::EngineEvaluator) decides
    /// for each dictionary entry.
    EnginePredicate {
        id: usize,
        column_index: usize,
    },
}

impl SqlType {
    /// Returns the number of leaves into which the engine flattens this type.
    pub(super) fn count_leaves(&self) -> usize {
        match self {
            Self::Decimal { precision: 19.., .. } => 3,
            Self::Timestamp { precision: 7.. } | Self::TimestampWithTimeZone { precision: 4.. } => 2,
            Self::Array(element) => 1 + element.count_leaves(),
            Self::Map(key, value) => 1 + key.count_leaves() + value.count_leaves(),
            Self::Row(fields) => 1 + fields.iter().map(Self::count_leaves).sum::<usize>(),
            Self::Other { leaf_count, .. } => *leaf_count,
            _ => 1,
        }
    }

    fn write_canonical(&self, output: &mut Vec<u8>) {
        match self {
            Self::Boolean => output.push(0),
            Self::Tinyint => output.push(1),
            Self::Smallint => output.push(2),
            Self::Integer => output.push(3),
            Self::Bigint => output.push(4),
            Self::Real => output.push(5),
            Self::Double => output.push(6),
            Self::Date => output.push(7),
            Self::Decimal { precision, scale } => output.extend([8, *precision, *scale]),
            Self::Timestamp { precision } => output.extend([9, *precision]),
            Self::TimestampWithTimeZone { precision } => output.extend([10, *precision]),
            Self::Varchar { max_length } => write_tagged(output, 11, max_length.map_or(u64::MAX, u64::from)),
            Self::Array(element) => {
                output.push(12);
                element.write_canonical(output);
            }
            Self::Map(key, value) => {
                output.push(13);
                key.write_canonical(output);
                value.write_canonical(output);
            }
            Self::Row(fields) => {
                write_tagged(output, 14, fields.len() as u64);
                fields.iter().for_each(|field| field.write_canonical(output));
            }
            Self::Other { name, .. } => write_tagged_bytes(output, 15, name.as_bytes()),
        }
    }
}

impl Constant {
    fn write_canonical(&self, output: &mut Vec<u8>) {
        match self {
            Self::Null => output.push(0),
            Self::Integer(value) => write_tagged(output, 1, *value as u64),
            Self::Bytes(bytes) => write_tagged_bytes(output, 2, bytes),
            Self::Fixed12(whole_units, fraction) => {
                write_tagged(output, 3, *whole_units as u64);
                output.extend(fraction.to_le_bytes());
            }
            Self::List(elements) => {
                write_tagged(output, 4, elements.len() as u64);
                elements.iter().for_each(|element| element.write_canonical(output));
            }
        }
    }
}

impl Expression {
    pub fn children(&self) -> &[Self] {
        match &self.kind {
            ExpressionKind::Field { base, .. } => slice::from_ref(base),
            ExpressionKind::Call { arguments, .. } => arguments,
            _ => &[],
        }
    }

    pub fn children_mut(&mut self) -> &mut [Self] {
        match &mut self.kind {
            ExpressionKind::Field { base, .. } => slice::from_mut(base),
            ExpressionKind::Call { arguments, .. } => arguments,
            _ => &mut [],
        }
    }

    /// Returns the distinct indexes of the columns that the expression reads, in ascending order.
    pub fn collect_column_indexes(&self) -> Vec<usize> {
        use ExpressionKind::{Column, EnginePredicate, StoredValue};
        let mut indexes: Vec<_> = self.children().iter().flat_map(Self::collect_column_indexes).collect();
        if let Column(index) | StoredValue(index) | EnginePredicate { column_index: index, .. } = self.kind {
            indexes.push(index);
        }
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    }

    /// Replaces each column index with the result of `map`.
    pub fn map_column_indexes(&mut self, map: &impl Fn(usize) -> usize) {
        use ExpressionKind::{Column, EnginePredicate, StoredValue};
        if let Column(index) | StoredValue(index) | EnginePredicate { column_index: index, .. } =
            &mut self.kind
        {
            *index = map(*index);
        }
        self.children_mut().iter_mut().for_each(|child| child.map_column_indexes(map));
    }

    /// Appends an encoding that differs between any two expressions, for use in cache keys.
    /// `write_column` appends the identity of the column with a given index.
    pub fn write_canonical(&self, output: &mut Vec<u8>, write_column: &impl Fn(usize, &mut Vec<u8>)) {
        let write_tagged_column = |output: &mut Vec<u8>, tag, column_index| {
            let mut identity = Vec::new();
            write_column(column_index, &mut identity);
            write_tagged_bytes(output, tag, &identity);
        };
        self.sql_type.write_canonical(output);
        match &self.kind {
            ExpressionKind::Column(index) => write_tagged_column(output, 0, *index),
            ExpressionKind::Constant(constant) => {
                output.push(1);
                constant.write_canonical(output);
            }
            ExpressionKind::Field { index, .. } => write_tagged(output, 2, *index as u64),
            ExpressionKind::Call { name, arguments } => {
                write_tagged(output, 3, arguments.len() as u64);
                write_tagged_bytes(output, 3, name.as_bytes());
            }
            ExpressionKind::StoredValue(index) => write_tagged_column(output, 4, *index),
            ExpressionKind::EnginePredicate { id, column_index } => {
                write_tagged(output, 5, *id as u64);
                write_tagged_column(output, 5, *column_index);
            }
        }
        self.children().iter().for_each(|child| child.write_canonical(output, write_column));
    }

    /// Returns whether the expression extracts a small part of a larger value, so that a column of its
    /// results is much cheaper to filter than its input.
    pub fn is_worth_storing(&self) -> bool {
        let ExpressionKind::Call { name, arguments } = &self.kind else { return false };
        let name = name.to_ascii_lowercase();
        let is_extraction = name.starts_with("url_extract_")
            || matches!(
                name.as_str(),
                "json_extract_scalar"
                    | "$operator$subscript"
                    | "element_at"
                    | "regexp_extract"
                    | "split_part"
            );
        is_extraction
            && self.sql_type.count_leaves() == 1
            && arguments.iter().skip(1).all(|argument| matches!(argument.kind, ExpressionKind::Constant(_)))
    }
}

fn write_tagged(output: &mut Vec<u8>, tag: u8, value: u64) {
    output.push(tag);
    output.extend(value.to_le_bytes());
}

fn write_tagged_bytes(output: &mut Vec<u8>, tag: u8, bytes: &[u8]) {
    write_tagged(output, tag, bytes.len() as u64);
    output.extend_from_slice(bytes);
}
