//! Compiles Boolean expressions.
//!
//! An `is_exact` parameter is false if the consumer of the result treats null like false. A node may
//! then leave it open which of the two a row has.

use memchr::memmem::Finder;

use super::functions::compile_constant;
use super::paths::is_path;
use super::{Call, Compiler, Unsupported, check_same_type, get_domain, is_varchar};
use crate::expression::kernels::comparison::{Comparison, Domain, create_integer_set, create_string_set};
use crate::expression::kernels::like::LikePattern;
use crate::expression::kernels::{Test, json};
use crate::expression::program::{Condition, Connective, SourceFormat, Term, Value};
use crate::expression::tree::{Constant, Expression, ExpressionKind, SqlType};

const COMPARISON_COST: u32 = 2;
const LIKE_COST: u32 = 15;
const REGEX_COST: u32 = 60;
const ENGINE_COST: u32 = 1000;

/// A prefilter makes one pass over the strings for each needle, so it is limited to this many.
const MAX_PREFILTER_NEEDLES: usize = 4;
/// A shorter needle occurs in too many strings to be worth a search.
const MIN_NEEDLE_BYTES: usize = 3;

impl<'a> Compiler<'a> {
    pub(super) fn compile_condition(
        &mut self,
        expression: &'a Expression,
        is_exact: bool,
    ) -> Result<Condition, Unsupported> {
        check_same_type(&SqlType::Boolean, &expression.sql_type)?;
        if let ExpressionKind::EnginePredicate { id, column_index } = expression.kind {
            let column = Expression {
                sql_type: SqlType::Varchar { max_length: None },
                kind: ExpressionKind::Column(column_index),
            };
            let source = self.compile_source(&column, None)?;
            self.add_node(ENGINE_COST, true);
            return Ok(self.create_per_string(source, Condition::Engine(id)));
        }
        let Some(call) = Call::from_expression(expression) else {
            return self.compile_boolean_value(expression);
        };
        match (call.name.as_str(), call.arguments) {
            ("$not" | "not", [operand]) => {
                Ok(Condition::Not(Box::new(self.compile_condition(operand, true)?)))
            }
            ("$and", terms) => self.compile_logical(Connective::And, terms.iter().collect(), is_exact),
            ("$or", terms) => self.compile_logical(Connective::Or, terms.iter().collect(), is_exact),
            ("$is_null", [operand]) if self.argument.is_none() && is_path(operand) => {
                Ok(Condition::IsNull(Value::Read(self.compile_source(operand, Some(SourceFormat::Nulls))?)))
            }
            _ => match self.find_string_source(expression) {
                Some(source) => {
                    self.compile_per_string(source, |this| this.compile_condition(expression, is_exact))
                }
                None if is_boolean_operator(&call.name) => self.compile_operator(&call, is_exact),
                None => self.compile_boolean_value(expression),
            },
        }
    }

    /// Returns the path to strings that is the only input of `expression`, unless it is already the argument.
    fn find_string_source(&self, expression: &'a Expression) -> Option<&'a Expression> {
        fn visit<'a>(expression: &'a Expression, source: &mut Option<&'a Expression>) -> bool {
            match expression.kind {
                ExpressionKind::EnginePredicate { .. } => false,
                _ if is_path(expression) => {
                    is_varchar(&expression.sql_type) && *source.get_or_insert(expression) == expression
                }
                _ => expression.children().iter().all(|child| visit(child, source)),
            }
        }
        let mut source = None;
        if self.argument.is_none() && visit(expression, &mut source) { source } else { None }
    }

    fn compile_per_string(
        &mut self,
        argument: &'a Expression,
        compile_body: impl FnOnce(&mut Self) -> Result<Condition, Unsupported>,
    ) -> Result<Condition, Unsupported> {
        let source = self.compile_source(argument, None)?;
        self.argument = Some(argument);
        let body = compile_body(self);
        self.argument = None;
        Ok(self.create_per_string(source, body?))
    }

    /// Groups the `operands` that read the same strings, so that those are decoded once, and puts cheap
    /// groups first.
    fn compile_logical(
        &mut self,
        connective: Connective,
        operands: Vec<&'a Expression>,
        is_exact: bool,
    ) -> Result<Condition, Unsupported> {
        let mut groups: Vec<(Option<&Expression>, Vec<&Expression>)> = Vec::new();
        for operand in operands {
            let source = self.find_string_source(operand);
            match groups.iter_mut().find(|(group_source, _)| source.is_some() && *group_source == source) {
                Some((_, group)) => group.push(operand),
                None => groups.push((source, vec![operand])),
            }
        }
        let mut terms = Vec::new();
        for (source, group) in groups {
            let before = self.totals;
            let condition = match source.filter(|_| group.len() > 1) {
                Some(source) => {
                    self.compile_per_string(source, |this| this.compile_logical(connective, group, is_exact))?
                }
                None => self.compile_condition(group[0], is_exact)?,
            };
            let can_fail = self.totals.fallible_count > before.fallible_count;
            // A term that can fail runs on every row, so it comes first and saves work for the others.
            terms.push(((!can_fail, self.totals.cost - before.cost), Term { condition, can_fail }));
        }
        terms.sort_by_key(|(rank, _)| *rank);
        Ok(Condition::Logical {
            connective,
            terms: terms.into_iter().map(|(_, term)| term).collect(),
            is_exact,
        })
    }

    fn compile_boolean_value(&mut self, expression: &'a Expression) -> Result<Condition, Unsupported> {
        let (left, operands) =
            (self.compile_value(expression)?, vec![(Comparison::NotEqual, Value::Number(0))]);
        Ok(Condition::Compare { left, domain: Domain::Integer, operands, connective: Connective::And })
    }

    fn compile_operator(&mut self, call: &Call<'a>, is_exact: bool) -> Result<Condition, Unsupported> {
        self.add_node(COMPARISON_COST, false);
        match (call.name.as_str(), call.arguments) {
            ("$is_null", [operand]) => Ok(Condition::IsNull(self.compile_value(operand)?)),
            ("$between", [value, min, max]) => self.compile_comparisons(
                value,
                &[(Comparison::GreaterOrEqual, min), (Comparison::LessOrEqual, max)],
            ),
            ("$in", [value, list]) => self.compile_membership(call, value, list, is_exact),
            ("contains", [list, value]) => self.compile_contains(call, list, value, is_exact),
            ("$like", [value, _] | [value, _, _]) => {
                let escape = call
                    .arguments
                    .get(2)
                    .map(|_| call.require(call.get_text(2)?.parse().ok()))
                    .transpose()?;
                self.compile_like(
                    value,
                    call.parse_pattern(|pattern| LikePattern::parse(pattern, escape))?,
                    is_exact,
                )
            }
            ("starts_with", [value, _]) => {
                self.compile_like(value, LikePattern::from_affixes(call.get_bytes(1)?, &[]), is_exact)
            }
            ("ends_with", [value, _]) => {
                self.compile_like(value, LikePattern::from_affixes(&[], call.get_bytes(1)?), is_exact)
            }
            ("regexp_like", [value, _]) => {
                let test = self.compile_regex(call)?.into_test();
                self.compile_string_test(value, test, REGEX_COST)
            }
            (name, [left, right]) => {
                let comparison = call.require(parse_comparison(name))?;
                let condition = self.compile_comparisons(left, &[(comparison, right)])?;
                let (value, literal) =
                    call.get_bytes(1).map_or((right, call.get_bytes(0)), |literal| (left, Ok(literal)));
                Ok(match literal {
                    Ok(literal) if comparison == Comparison::Equal && !is_exact => {
                        self.add_prefilter(condition, value, vec![literal.into()])
                    }
                    _ => condition,
                })
            }
            _ => Err(call.create_error()),
        }
    }

    /// Compiles the conjunction of the comparisons of `left` with `operands`.
    fn compile_comparisons(
        &mut self,
        left: &'a Expression,
        operands: &[(Comparison, &'a Expression)],
    ) -> Result<Condition, Unsupported> {
        let compile_operand = |(comparison, right): &(Comparison, &'a Expression)| {
            Ok((*comparison, self.compile_operand(right, &left.sql_type)?))
        };
        let operands = operands.iter().map(compile_operand).collect::<Result<_, Unsupported>>()?;
        let (domain, left) = (get_domain(&left.sql_type)?, self.compile_operand(left, &left.sql_type)?);
        Ok(Condition::Compare { left, domain, operands, connective: Connective::And })
    }

    /// Compiles a value that is only compared, so that the time zone of a constant is irrelevant.
    fn compile_operand(
        &mut self,
        expression: &'a Expression,
        expected_type: &SqlType,
    ) -> Result<Value, Unsupported> {
        check_same_type(expected_type, &expression.sql_type)?;
        match &expression.kind {
            ExpressionKind::Constant(constant) => compile_constant(constant, expected_type, true),
            _ => self.compile_value(expression),
        }
    }

    /// Compiles `value IN list`, where `list` is a constant array or an array constructor.
    fn compile_membership(
        &mut self,
        call: &Call<'a>,
        value: &'a Expression,
        list: &'a Expression,
        is_exact: bool,
    ) -> Result<Condition, Unsupported> {
        let SqlType::Array(element_type) = &list.sql_type else { return Err(call.create_error()) };
        check_same_type(&value.sql_type, element_type)?;
        let members: Vec<_> = match &list.kind {
            ExpressionKind::Constant(Constant::List(constants)) => constants
                .iter()
                .map(|constant| compile_constant(constant, element_type, true))
                .collect::<Result<_, _>>()?,
            ExpressionKind::Call { name, arguments } if name == "$array" => arguments
                .iter()
                .map(|member| self.compile_operand(member, element_type))
                .collect::<Result<_, _>>()?,
            _ => return Err(call.create_error()),
        };
        let (domain, input) = (get_domain(element_type)?, self.compile_value(value)?);
        let get_number =
            |member: &Value| if let Value::Number(number) = member { Some(*number) } else { None };
        let get_string =
            |member: &Value| if let Value::String(string) = member { Some(string.clone()) } else { None };
        if domain == Domain::Integer
            && let Some(numbers) = members.iter().map(get_number).collect::<Option<Vec<_>>>()
        {
            return Ok(Condition::Test { input, test: create_integer_set(numbers.into_iter()) });
        }
        if domain == Domain::String
            && let Some(strings) = members.iter().map(get_string).collect::<Option<Vec<_>>>()
        {
            let condition = Condition::Test { input, test: create_string_set(strings.iter().cloned()) };
            return Ok(if is_exact { condition } else { self.add_prefilter(condition, value, strings) });
        }
        // Without a comparison, a null value would give false instead of null.
        call.require(members.first())?;
        self.add_node(COMPARISON_COST * members.len() as u32, false);
        let operands = members.into_iter().map(|member| (Comparison::Equal, member)).collect();
        Ok(Condition::Compare { left: input, domain, operands, connective: Connective::Or })
    }

    fn compile_contains(
        &mut self,
        call: &Call<'a>,
        list: &'a Expression,
        value: &'a Expression,
        is_exact: bool,
    ) -> Result<Condition, Unsupported> {
        let map = Call::from_expression(list)
            .filter(|call| call.name == "map_keys")
            .and_then(|call| call.arguments.first());
        match (map.unwrap_or(list), &map.unwrap_or(list).sql_type) {
            (list, SqlType::Array(element_type) | SqlType::Map(element_type, _)) if is_path(list) => {
                let list = self.compile_path(list)?;
                Ok(Condition::Contains { search: self.compile_search(call, &list, element_type)?, list })
            }
            _ => self.compile_membership(call, value, list, is_exact),
        }
    }

    fn compile_like(
        &mut self,
        value: &'a Expression,
        pattern: LikePattern,
        is_exact: bool,
    ) -> Result<Condition, Unsupported> {
        self.add_memory(pattern.size_bytes())?;
        let literal = pattern.get_longest_literal().to_vec();
        let condition = self.compile_string_test(value, pattern.into_test(), LIKE_COST)?;
        Ok(if is_exact { condition } else { self.add_prefilter(condition, value, vec![literal]) })
    }

    fn compile_string_test(
        &mut self,
        value: &'a Expression,
        test: Test,
        cost: u32,
    ) -> Result<Condition, Unsupported> {
        self.add_node(cost, false);
        Ok(Condition::Test { input: self.compile_string(value)?, test })
    }

    /// `body` can be true only if `value` contains one of `needles`. If `value` is a costly extraction
    /// from the argument, this returns a condition that first searches the argument for them.
    fn add_prefilter(&self, body: Condition, value: &Expression, mut needles: Vec<Vec<u8>>) -> Condition {
        // The engine decodes invalid UTF-8 to U+FFFD.
        let is_searchable = |needle: &Vec<u8>| {
            needle.len() >= MIN_NEEDLE_BYTES
                && str::from_utf8(needle).is_ok_and(|text| !text.contains('\u{fffd}'))
        };
        let call = Call::from_expression(value)
            .filter(|call| self.argument.is_some() && call.arguments.first() == self.argument);
        let Some(call) =
            call.filter(|_| needles.len() <= MAX_PREFILTER_NEEDLES && needles.iter().all(is_searchable))
        else {
            return body;
        };
        let (needle_bytes, mut max_bytes) = (needles.concat(), usize::MAX);
        match call.name.as_str() {
            "json_extract_scalar" => {
                needles.push(json::get_escape_marker(&needle_bytes).into());
                max_bytes = json::MAX_INFALLIBLE_BYTES;
            }
            "url_extract_parameter" if !needle_bytes.contains(&b' ') => needles.push(b"%".into()),
            "url_extract_path" | "url_extract_query" | "url_extract_fragment" => needles.push(b"%".into()),
            "url_extract_host" | "regexp_extract" => {}
            _ => return body,
        }
        let needles = needles.iter().map(|needle| Finder::new(needle).into_owned()).collect();
        Condition::Prefilter { needles, max_bytes, body: Box::new(body) }
    }
}

/// Returns whether the function `name` is compiled to a condition.
pub(super) fn is_boolean_operator(name: &str) -> bool {
    matches!(name, "$and" | "$or" | "$not" | "not" | "$is_null" | "$between" | "$in" | "$like")
        || matches!(name, "contains" | "starts_with" | "ends_with" | "regexp_like")
        || parse_comparison(name).is_some()
}

fn parse_comparison(name: &str) -> Option<Comparison> {
    Some(match name {
        "$equal" => Comparison::Equal,
        "$not_equal" => Comparison::NotEqual,
        "$less_than" => Comparison::Less,
        "$less_than_or_equal" => Comparison::LessOrEqual,
        "$greater_than" => Comparison::Greater,
        "$greater_than_or_equal" => Comparison::GreaterOrEqual,
        "$identical" => Comparison::Identical,
        _ => return None,
    })
}
