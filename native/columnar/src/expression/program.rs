//! The compiled form of an expression.

use memchr::memmem::Finder;

use super::kernels::comparison::{Comparison, Domain};
use super::kernels::{BinaryFunction, Function, Test};
use crate::schema::LeafId;

/// A compiled expression, and the resources that its evaluation needs.
pub(super) struct Program<Root> {
    pub(super) root: Root,
    pub(super) totals: Totals,
}

/// Sums over the nodes of a program.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    /// The approximate nanoseconds for each row.
    pub(super) cost: u32,
    /// The number of nodes in which the engine might raise an error.
    pub(super) fallible_count: usize,
    pub(super) memo_count: usize,
    pub(super) regex_count: usize,
    /// The approximate memory of the nodes, and of their state in one evaluator.
    pub(super) size_bytes: usize,
}

/// A node whose result is a truth value.
pub(super) enum Condition {
    Not(Box<Condition>),
    /// `terms` are in the order of evaluation. Unless `is_exact`, the consumer treats null like false.
    Logical {
        connective: Connective,
        terms: Vec<Term>,
        is_exact: bool,
    },
    IsNull(Value),
    Test {
        input: Value,
        test: Test,
    },
    /// Compares `left` with each operand, and joins the results with `connective`.
    Compare {
        left: Value,
        domain: Domain,
        operands: Vec<(Comparison, Value)>,
        connective: Connective,
    },
    /// Evaluates `body`, which depends only on the strings of `source`, once for each dictionary entry
    /// and each inline string. The body reads them as [`Value::Argument`].
    PerString {
        source: Source,
        memo_index: usize,
        body: Box<Condition>,
    },
    /// Evaluates `body` only for arguments that contain one of `needles` or are longer than `max_bytes`.
    /// It is known to be false or null for the others.
    Prefilter {
        needles: Vec<Finder<'static>>,
        max_bytes: usize,
        body: Box<Condition>,
    },
    /// The engine's predicate with this id, on the argument.
    Engine(usize),
    /// Whether the list at `list` has an element for which `is_match` is true.
    Contains {
        list: Path,
        search: ElementSearch,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Connective {
    And,
    Or,
}

pub(super) struct Term {
    pub(super) condition: Condition,
    pub(super) can_fail: bool,
}

/// A node whose result is a number or a string.
pub(super) enum Value {
    Null,
    Number(i64),
    String(Vec<u8>),
    Read(Source),
    /// The strings of the enclosing [`Condition::PerString`].
    Argument,
    Unary {
        input: Box<Value>,
        function: Function,
        can_fail: bool,
    },
    Binary {
        operands: Box<[Value; 2]>,
        function: BinaryFunction,
        can_fail: bool,
    },
    Coalesce(Vec<Value>),
    NullIf {
        operands: Box<[Value; 2]>,
        domain: Domain,
    },
    /// 1 if the condition is true, and 0 if it is false.
    Boolean(Box<Condition>),
}

/// The values at the end of a path.
pub(super) struct Source {
    pub(super) path: Path,
    pub(super) format: SourceFormat,
    /// Whether the next leaf has the [`StoredState`] of each row.
    pub(super) has_states: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceFormat {
    /// Only the nulls are read.
    Nulls,
    Number,
    String,
    ListLength,
    /// Milliseconds that are packed with a time zone. If `has_fraction`, the next leaf has picoseconds.
    ZonedTimestamp {
        has_fraction: bool,
    },
}

/// The values of the second leaf of a stored subexpression. They are part of the stored format.
#[derive(Clone, Copy)]
pub(super) enum StoredState {
    Decided = 0,
    Undecided = 1,
    MayFail = 2,
}

/// Selects one row of a leaf for each row of a vector of the leaf `root`.
pub(super) struct Path {
    pub(super) root: LeafId,
    /// Each step, with the index of the leaf to which it leads.
    pub(super) steps: Vec<(Step, usize)>,
}

pub(super) enum Step {
    Field,
    /// A missing element is an error if `is_required`, and null otherwise.
    Element {
        selector: Selector,
        is_required: bool,
    },
}

pub(super) enum Selector {
    /// Counts from 1 at the start of a list, or from -1 at its end.
    Index(i64),
    Key(ElementSearch),
}

/// A search among the elements of lists.
pub(super) struct ElementSearch {
    /// The leaf of the elements.
    pub(super) leaf: LeafId,
    /// An exact condition on the rows of `leaf`.
    pub(super) is_match: Box<Condition>,
}

impl Path {
    /// Returns the leaf at which the path ends.
    pub(super) fn get_target(&self) -> LeafId {
        self.steps.last().map_or(self.root, |(_, leaf_index)| LeafId { leaf_index: *leaf_index, ..self.root })
    }
}
