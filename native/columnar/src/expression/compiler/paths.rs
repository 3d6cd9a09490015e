//! Compiles references to columns, fields and elements.

use super::functions::compile_constant;
use super::{Call, Compiler, Unsupported, check_same_type, get_domain, is_integer, is_varchar};
use crate::expression::kernels::comparison::Comparison;
use crate::expression::program::{
    Condition, Connective, ElementSearch, Path, Selector, Source, SourceFormat, Step, Value,
};
use crate::expression::tree::{Expression, ExpressionKind, SqlType};
use crate::schema::LeafId;

const NUMBER_COST: u32 = 1;
const STRING_COST: u32 = 30;
const ELEMENT_COST: u32 = 20;

/// Returns whether `expression` only selects a stored value.
pub(super) fn is_path(expression: &Expression) -> bool {
    match &expression.kind {
        ExpressionKind::Column(_) | ExpressionKind::StoredValue(_) => true,
        ExpressionKind::Field { base, .. } => is_path(base),
        ExpressionKind::Call { name, arguments } => {
            (name.eq_ignore_ascii_case("$operator$subscript") || name == "element_at")
                && arguments.first().is_some_and(is_path)
        }
        ExpressionKind::Constant(_) | ExpressionKind::EnginePredicate { .. } => false,
    }
}

fn get_format(sql_type: &SqlType) -> SourceFormat {
    match sql_type {
        SqlType::Varchar { .. } => SourceFormat::String,
        SqlType::TimestampWithTimeZone { .. } => {
            SourceFormat::ZonedTimestamp { has_fraction: sql_type.count_leaves() > 1 }
        }
        _ => SourceFormat::Number,
    }
}

impl Compiler<'_> {
    /// Compiles a path to values in `format`, or else in the format of its type.
    pub(super) fn compile_source(
        &mut self,
        expression: &Expression,
        format: Option<SourceFormat>,
    ) -> Result<Source, Unsupported> {
        let format = format.unwrap_or_else(|| get_format(&expression.sql_type));
        let has_states = matches!(expression.kind, ExpressionKind::StoredValue(_));
        self.add_node(if format == SourceFormat::String { STRING_COST } else { NUMBER_COST }, has_states);
        Ok(Source { path: self.compile_path(expression)?, format, has_states })
    }

    pub(super) fn compile_path(&mut self, expression: &Expression) -> Result<Path, Unsupported> {
        let create_error = || Unsupported::Type(expression.sql_type.clone());
        let (base, index) = match &expression.kind {
            ExpressionKind::Column(column_index) | ExpressionKind::StoredValue(column_index) => {
                return Ok(Path {
                    root: LeafId { column_index: *column_index, leaf_index: 0 },
                    steps: Vec::new(),
                });
            }
            ExpressionKind::Field { base, index } => (base, *index),
            _ => {
                let call = Call::from_expression(expression).ok_or_else(create_error)?;
                return if is_path(expression) {
                    self.compile_element(&call)
                } else {
                    Err(call.create_error())
                };
            }
        };
        let SqlType::Row(fields) = &base.sql_type else { return Err(create_error()) };
        check_same_type(fields.get(index).ok_or_else(create_error)?, &expression.sql_type)?;
        let mut path = self.compile_path(base)?;
        let preceding_leaf_count: usize = fields[..index].iter().map(SqlType::count_leaves).sum();
        path.steps.push((Step::Field, path.get_target().leaf_index + 1 + preceding_leaf_count));
        Ok(path)
    }

    /// Compiles a search for the constant second argument of `call`, among the elements or the keys of the
    /// list at `list`. Those have `element_type`.
    pub(super) fn compile_search(
        &mut self,
        call: &Call<'_>,
        list: &Path,
        element_type: &SqlType,
    ) -> Result<ElementSearch, Unsupported> {
        let [_, Expression { sql_type, kind: ExpressionKind::Constant(constant) }] = call.arguments else {
            return Err(call.create_error());
        };
        check_same_type(element_type, sql_type)?;
        let key = compile_constant(constant, sql_type, false)?;
        if matches!(key, Value::Null) || !(is_varchar(sql_type) || is_integer(sql_type)) {
            return Err(call.create_error());
        }
        let leaf = LeafId { leaf_index: list.get_target().leaf_index + 1, ..list.root };
        let source = Source {
            path: Path { root: leaf, steps: Vec::new() },
            format: get_format(sql_type),
            has_states: false,
        };
        let (domain, operands) = (get_domain(sql_type)?, vec![(Comparison::Equal, key)]);
        let compare = |left| Condition::Compare { left, domain, operands, connective: Connective::And };
        let is_match = match is_varchar(sql_type) {
            true => self.create_per_string(source, compare(Value::Argument)),
            false => compare(Value::Read(source)),
        };
        self.add_node(ELEMENT_COST, false);
        Ok(ElementSearch { leaf, is_match: Box::new(is_match) })
    }

    pub(super) fn create_per_string(&mut self, source: Source, body: Condition) -> Condition {
        self.totals.memo_count += 1;
        Condition::PerString { source, memo_index: self.totals.memo_count - 1, body: Box::new(body) }
    }

    /// Compiles a subscript or `element_at`.
    fn compile_element(&mut self, call: &Call<'_>) -> Result<Path, Unsupported> {
        let [list, _] = call.arguments else { return Err(call.create_error()) };
        let (mut path, is_required) = (self.compile_path(list)?, call.name != "element_at");
        let (selector, element_type, key_leaf_count) = match &list.sql_type {
            SqlType::Array(element_type) => {
                // The engine fails for other indexes, and cannot negate the smallest one.
                let index = call.get_integer(1)?;
                call.require((index > 0 || !is_required && (-i64::MAX..0).contains(&index)).then_some(()))?;
                (Selector::Index(index), element_type, 0)
            }
            SqlType::Map(key_type, value_type) => (
                Selector::Key(self.compile_search(call, &path, key_type)?),
                value_type,
                key_type.count_leaves(),
            ),
            _ => return Err(call.create_error()),
        };
        check_same_type(element_type, call.sql_type)?;
        self.add_node(NUMBER_COST, is_required);
        path.steps.push((
            Step::Element { selector, is_required },
            path.get_target().leaf_index + 1 + key_leaf_count,
        ));
        Ok(path)
    }
}
