//! Checks the types of an expression, and chooses its kernels.

mod conditions;
mod functions;
mod paths;

use super::kernels::comparison::Domain;
use super::kernels::numbers::get_exact_range;
use super::kernels::regex::RegexKernel;
use super::program::{Condition, Program, Totals, Value};
use super::tree::{
    Constant, Expression, ExpressionKind, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_NODES, SqlType,
};
use super::values::Values;
use crate::schema::LeafKind;

/// The maximum length of a `LIKE` pattern, a regular expression or a JSON path.
const MAX_PATTERN_BYTES: usize = 4 << 10;
/// The limit on the memory of a program, including the state of its regular expressions.
const MAX_PROGRAM_BYTES: usize = 16 << 20;
/// An upper bound on the memory of a compiled node, without its constants.
const NODE_BYTES: usize = 512;
/// The intermediate results that an evaluation needs in addition to two for each level of nesting.
const EXTRA_RESULT_COUNT: usize = 4;

/// The reason why an expression does not run natively.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("The expression is nested more than {MAX_EXPRESSION_DEPTH} levels deep")]
    TooDeep,
    #[error(
        "The expression has more than {MAX_EXPRESSION_NODES} nodes, or needs more than {MAX_PROGRAM_BYTES} bytes"
    )]
    TooLarge,
    #[error("The type {0:?} is not supported")]
    Type(SqlType),
    #[error("The function {0} is not supported with these arguments")]
    Function(String),
    #[error("The pattern of {0} is not supported, or exceeds a limit")]
    Pattern(String),
}

#[derive(Default)]
struct Compiler<'a> {
    /// The source of the enclosing [`Condition::PerString`].
    argument: Option<&'a Expression>,
    totals: Totals,
}

/// A call whose name is in lower case.
struct Call<'a> {
    name: String,
    arguments: &'a [Expression],
    sql_type: &'a SqlType,
}

pub(super) fn compile_predicate(expression: &Expression) -> Result<Program<Condition>, Unsupported> {
    let mut compiler = Compiler::new(expression)?;
    let root = compiler.compile_condition(expression, false)?;
    Ok(Program { root, totals: compiler.totals })
}

/// Returns the program, and the kind of the leaf that stores its results.
pub(super) fn compile_projection(expression: &Expression) -> Result<(Program<Value>, LeafKind), Unsupported> {
    let kind = match (&expression.sql_type, get_domain(&expression.sql_type)?) {
        // The slots of these types differ from their leaves.
        (SqlType::Real | SqlType::TimestampWithTimeZone { .. }, _) => {
            return Err(Unsupported::Type(expression.sql_type.clone()));
        }
        (_, Domain::Integer) => LeafKind::Integer,
        (_, Domain::Float) => LeafKind::Double,
        (_, Domain::String) => LeafKind::Bytes,
    };
    let mut compiler = Compiler::new(expression)?;
    let root = compiler.compile_value(expression)?;
    Ok((Program { root, totals: compiler.totals }, kind))
}

impl Compiler<'_> {
    /// Checks the limits on the size of `expression`, before anything recurses through it.
    fn new(expression: &Expression) -> Result<Self, Unsupported> {
        let (mut compiler, mut level, mut node_count) = (Self::default(), vec![expression], 0);
        compiler.add_memory(EXTRA_RESULT_COUNT * size_of::<Values>())?;
        for _ in 0..MAX_EXPRESSION_DEPTH {
            for node in &level {
                let (constant_count, constant_bytes) = match &node.kind {
                    ExpressionKind::Constant(Constant::List(elements)) => {
                        (elements.len(), elements.iter().map(count_bytes).sum())
                    }
                    ExpressionKind::Constant(constant) => (0, count_bytes(constant)),
                    _ => (0, 0),
                };
                node_count += 1 + constant_count;
                compiler.add_memory((1 + constant_count) * NODE_BYTES + 2 * constant_bytes)?;
            }
            compiler.add_memory(2 * size_of::<Values>())?;
            if node_count > MAX_EXPRESSION_NODES {
                return Err(Unsupported::TooLarge);
            }
            level = level.into_iter().flat_map(Expression::children).collect();
            if level.is_empty() {
                return Ok(compiler);
            }
        }
        Err(Unsupported::TooDeep)
    }

    fn add_memory(&mut self, size_bytes: usize) -> Result<(), Unsupported> {
        self.totals.size_bytes += size_bytes;
        if self.totals.size_bytes > MAX_PROGRAM_BYTES { Err(Unsupported::TooLarge) } else { Ok(()) }
    }

    /// Records a node that takes about `cost` nanoseconds for each row.
    fn add_node(&mut self, cost: u32, can_fail: bool) {
        self.totals.cost += cost;
        self.totals.fallible_count += usize::from(can_fail);
    }

    /// Compiles the second argument of `call` as a regular expression.
    fn compile_regex(&mut self, call: &Call<'_>) -> Result<RegexKernel, Unsupported> {
        let regex = call.parse_pattern(|pattern| RegexKernel::compile(pattern, self.totals.regex_count))?;
        self.totals.regex_count += 1;
        self.add_memory(regex.size_bytes())?;
        Ok(regex)
    }
}

impl<'a> Call<'a> {
    fn from_expression(expression: &'a Expression) -> Option<Self> {
        let ExpressionKind::Call { name, arguments } = &expression.kind else { return None };
        Some(Self { name: name.to_ascii_lowercase(), arguments, sql_type: &expression.sql_type })
    }

    fn create_error(&self) -> Unsupported {
        Unsupported::Function(self.name.clone())
    }

    /// Returns the value of `option`, which is `None` if the arguments are not supported.
    fn require<T>(&self, option: Option<T>) -> Result<T, Unsupported> {
        option.ok_or_else(|| self.create_error())
    }

    fn get_bytes(&self, argument_index: usize) -> Result<&'a [u8], Unsupported> {
        match self.arguments.get(argument_index).map(|argument| &argument.kind) {
            Some(ExpressionKind::Constant(Constant::Bytes(bytes))) => Ok(bytes),
            _ => Err(self.create_error()),
        }
    }

    fn get_text(&self, argument_index: usize) -> Result<&'a str, Unsupported> {
        self.require(str::from_utf8(self.get_bytes(argument_index)?).ok())
    }

    fn get_integer(&self, argument_index: usize) -> Result<i64, Unsupported> {
        match self.arguments.get(argument_index) {
            Some(Expression { sql_type, kind: ExpressionKind::Constant(Constant::Integer(value)) })
                if is_integer(sql_type) =>
            {
                Ok(*value)
            }
            _ => Err(self.create_error()),
        }
    }

    /// Passes the second argument to `parse`, if it is a constant of at most [`MAX_PATTERN_BYTES`].
    fn parse_pattern<T>(&self, parse: impl FnOnce(&str) -> Option<T>) -> Result<T, Unsupported> {
        let pattern = Some(self.get_text(1)?).filter(|pattern| pattern.len() <= MAX_PATTERN_BYTES);
        pattern.and_then(parse).ok_or_else(|| Unsupported::Pattern(self.name.clone()))
    }
}

fn count_bytes(constant: &Constant) -> usize {
    if let Constant::Bytes(bytes) = constant { bytes.len() } else { 0 }
}

fn is_integer(sql_type: &SqlType) -> bool {
    matches!(sql_type, SqlType::Tinyint | SqlType::Smallint | SqlType::Integer | SqlType::Bigint)
}

fn is_varchar(sql_type: &SqlType) -> bool {
    matches!(sql_type, SqlType::Varchar { .. })
}

/// Returns an error if the values of `sql_type` do not fit in a slot.
fn get_domain(sql_type: &SqlType) -> Result<Domain, Unsupported> {
    match sql_type {
        SqlType::Boolean
        | SqlType::Date
        | SqlType::Timestamp { precision: ..=6 }
        | SqlType::TimestampWithTimeZone { precision: ..=6 } => Ok(Domain::Integer),
        SqlType::Real | SqlType::Double => Ok(Domain::Float),
        SqlType::Varchar { .. } => Ok(Domain::String),
        _ if get_exact_range(sql_type).is_some() => Ok(Domain::Integer),
        _ => Err(Unsupported::Type(sql_type.clone())),
    }
}

/// Returns an error unless the slots of `actual` have the same meaning as those of `expected`.
fn check_same_type(expected: &SqlType, actual: &SqlType) -> Result<(), Unsupported> {
    let is_same = expected == actual || is_varchar(expected) && is_varchar(actual);
    if is_same { Ok(()) } else { Err(Unsupported::Type(actual.clone())) }
}
