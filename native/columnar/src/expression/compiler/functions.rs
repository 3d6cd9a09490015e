//! Compiles expressions whose results are numbers or strings.

use super::conditions::is_boolean_operator;
use super::paths::is_path;
use super::{Call, Compiler, Unsupported, check_same_type, get_domain, is_integer, is_varchar};
use crate::expression::kernels::casts::{self, Cast};
use crate::expression::kernels::comparison::Domain;
use crate::expression::kernels::datetime::{self, Resolution};
use crate::expression::kernels::numbers::{self, Operator};
use crate::expression::kernels::strings::{self, Case};
use crate::expression::kernels::{BinaryFunction, Function, json, url};
use crate::expression::program::{SourceFormat, Value};
use crate::expression::tree::{Constant, Expression, ExpressionKind, SqlType};
use crate::expression::values::NoValue;

const NUMBER_COST: u32 = 3;
const STRING_COST: u32 = 15;
const PARSER_COST: u32 = 100;
const CAPTURE_COST: u32 = 200;

/// The engine's `substr` overflows if a negative start is combined with a greater length.
const MAX_SUFFIX_LENGTH: i64 = 1 << 30;

const VARCHAR: SqlType = SqlType::Varchar { max_length: None };

/// A timestamp with a time zone other than UTC is supported only if `allows_any_zone`.
pub(super) fn compile_constant(
    constant: &Constant,
    sql_type: &SqlType,
    allows_any_zone: bool,
) -> Result<Value, Unsupported> {
    let unpack = |packed, picoseconds| {
        let (microseconds, is_utc) = datetime::unpack_timestamp(packed, picoseconds);
        (is_utc || allows_any_zone).then_some(Value::Number(microseconds))
    };
    let value = match (constant, sql_type, get_domain(sql_type)?) {
        (Constant::Null, ..) => Some(Value::Null),
        (Constant::Bytes(bytes), _, Domain::String) => Some(Value::String(bytes.clone())),
        (Constant::Integer(packed), SqlType::TimestampWithTimeZone { precision: ..=3 }, _) => {
            unpack(*packed, 0)
        }
        (Constant::Fixed12(packed, picoseconds), SqlType::TimestampWithTimeZone { .. }, _) => {
            unpack(*packed, (*picoseconds).into())
        }
        (_, SqlType::TimestampWithTimeZone { .. }, _) => None,
        (Constant::Integer(bits), SqlType::Real, _) => Some(Value::Number(numbers::widen_real(*bits))),
        (Constant::Integer(value), _, Domain::Integer | Domain::Float) => Some(Value::Number(*value)),
        _ => None,
    };
    value.ok_or_else(|| Unsupported::Type(sql_type.clone()))
}

impl<'a> Compiler<'a> {
    pub(super) fn compile_value(&mut self, expression: &'a Expression) -> Result<Value, Unsupported> {
        get_domain(&expression.sql_type)?;
        if self.argument == Some(expression) {
            return Ok(Value::Argument);
        }
        match (&expression.kind, Call::from_expression(expression)) {
            _ if is_path(expression) => Ok(Value::Read(self.compile_source(expression, None)?)),
            (ExpressionKind::Constant(constant), _) => {
                compile_constant(constant, &expression.sql_type, false)
            }
            (ExpressionKind::Field { base, .. }, _) => Err(Unsupported::Type(base.sql_type.clone())),
            (_, Some(call)) if !is_boolean_operator(&call.name) => self.compile_call(&call),
            _ => Ok(Value::Boolean(Box::new(self.compile_condition(expression, true)?))),
        }
    }

    pub(super) fn compile_string(&mut self, expression: &'a Expression) -> Result<Value, Unsupported> {
        self.compile_as(expression, &VARCHAR)
    }

    fn compile_as(
        &mut self,
        expression: &'a Expression,
        expected_type: &SqlType,
    ) -> Result<Value, Unsupported> {
        check_same_type(expected_type, &expression.sql_type)?;
        self.compile_value(expression)
    }

    fn compile_call(&mut self, call: &Call<'a>) -> Result<Value, Unsupported> {
        match (call.name.as_str(), call.arguments) {
            ("$coalesce", operands) => {
                let operands = operands.iter().map(|operand| self.compile_as(operand, call.sql_type));
                Ok(Value::Coalesce(operands.collect::<Result<_, _>>()?))
            }
            ("$nullif", [left, right]) => {
                let operands =
                    Box::new([self.compile_as(left, call.sql_type)?, self.compile_as(right, call.sql_type)?]);
                Ok(Value::NullIf { operands, domain: get_domain(call.sql_type)? })
            }
            ("$cast" | "$try_cast", [input]) => self.compile_cast(call, input),
            ("date", [input]) if get_resolution(&input.sql_type).is_some() => self.compile_cast(call, input),
            ("cardinality", [list]) if matches!(list.sql_type, SqlType::Array(_) | SqlType::Map(..)) => {
                check_same_type(&SqlType::Bigint, call.sql_type)?;
                Ok(Value::Read(self.compile_source(list, Some(SourceFormat::ListLength))?))
            }
            ("$operator$subscript" | "element_at", [list, _]) => {
                let split = call.require(
                    Call::from_expression(list)
                        .filter(|split| split.name == "split" && split.arguments.len() == 2),
                )?;
                let missing = if call.name == "element_at" { NoValue::Null } else { NoValue::MayFail };
                check_same_type(&VARCHAR, call.sql_type)?;
                let function = create_split_part(&split, call.get_integer(1)?, missing)?;
                let input = self.compile_string(&split.arguments[0])?;
                Ok(self.create_unary(input, function, STRING_COST, missing == NoValue::MayFail))
            }
            ("date_trunc" | "date_add" | "date_diff", _) => self.compile_date_arithmetic(call),
            ("$negate" | "abs", [input]) => {
                let function =
                    call.require(numbers::create_sign_change(call.sql_type, call.name == "abs"))?;
                let input = self.compile_as(input, call.sql_type)?;
                Ok(self.create_unary(
                    input,
                    function,
                    NUMBER_COST,
                    get_domain(call.sql_type)? == Domain::Integer,
                ))
            }
            (name, [left, right]) if let Some(operator) = parse_operator(name) => {
                let function = call.require(numbers::create_arithmetic(
                    operator,
                    [&left.sql_type, &right.sql_type],
                    call.sql_type,
                ))?;
                let has_safe_divisor = matches!(operator, Operator::Divide | Operator::Modulo)
                    && call.get_integer(1).is_ok_and(|divisor| divisor > 0);
                let can_fail = get_domain(call.sql_type)? == Domain::Integer && !has_safe_divisor;
                self.compile_binary([left, right], function, can_fail)
            }
            (name, [input]) if let Some(resolution) = get_resolution(&input.sql_type) => {
                check_same_type(&SqlType::Bigint, call.sql_type)?;
                let function = call.require(datetime::create_field_extraction(name, resolution))?;
                let input = self.compile_value(input)?;
                Ok(self.create_unary(input, function, NUMBER_COST, false))
            }
            (_, [input, ..]) if is_varchar(&input.sql_type) => self.compile_string_function(call, input),
            _ => Err(call.create_error()),
        }
    }

    fn compile_cast(&mut self, call: &Call<'a>, input: &'a Expression) -> Result<Value, Unsupported> {
        let value = self.compile_value(input)?;
        let cost = if is_varchar(&input.sql_type) { STRING_COST } else { NUMBER_COST };
        Ok(match call.require(casts::create_cast(&input.sql_type, call.sql_type))? {
            Cast::Identity => value,
            Cast::Infallible(function) => self.create_unary(value, function, cost, false),
            Cast::Fallible(function) if call.name == "$try_cast" => {
                self.create_unary(value, casts::suppress_errors(function), cost, false)
            }
            Cast::Fallible(function) => self.create_unary(value, function, cost, true),
        })
    }

    fn compile_date_arithmetic(&mut self, call: &Call<'a>) -> Result<Value, Unsupported> {
        let (unit, last) = (call.get_text(0)?.to_ascii_lowercase(), call.require(call.arguments.last())?);
        let resolution = call.require(get_resolution(&last.sql_type))?;
        check_same_type(
            if call.name == "date_diff" { &SqlType::Bigint } else { &last.sql_type },
            call.sql_type,
        )?;
        match (call.name.as_str(), call.arguments) {
            ("date_trunc", [_, input]) => {
                let function = call.require(datetime::create_truncation(&unit, resolution))?;
                let input = self.compile_value(input)?;
                Ok(self.create_unary(input, function, NUMBER_COST, true))
            }
            ("date_add", [_, amount, input]) if is_integer(&amount.sql_type) => self.compile_binary(
                [amount, input],
                call.require(datetime::create_addition(&unit, resolution))?,
                true,
            ),
            ("date_diff", [_, start, end]) if start.sql_type == end.sql_type => self.compile_binary(
                [start, end],
                call.require(datetime::create_difference(&unit, resolution))?,
                true,
            ),
            _ => Err(call.create_error()),
        }
    }

    /// Compiles a function of the string `input` and of constants.
    fn compile_string_function(
        &mut self,
        call: &Call<'a>,
        input: &'a Expression,
    ) -> Result<Value, Unsupported> {
        let name = call.name.as_str();
        let returns_number = matches!(name, "length" | "strpos" | "url_extract_port");
        check_same_type(if returns_number { &SqlType::Bigint } else { &VARCHAR }, call.sql_type)?;
        let (function, cost) = match (name, call.arguments.len()) {
            ("length", 1) => (strings::create_length(), STRING_COST),
            ("lower", 1) => (strings::create_case_conversion(Case::Lower), STRING_COST),
            ("upper", 1) => (strings::create_case_conversion(Case::Upper), STRING_COST),
            ("strpos", 2) => (strings::create_strpos(call.get_bytes(1)?), STRING_COST),
            ("trim" | "ltrim" | "rtrim", 1 | 2) => {
                let characters =
                    call.arguments.get(1).map(|_| call.get_text(1).map(String::from)).transpose()?;
                (strings::create_trim(name != "rtrim", name != "ltrim", characters), STRING_COST)
            }
            ("substr" | "substring", 2) => {
                (strings::create_substring(call.get_integer(1)?, i64::MAX), STRING_COST)
            }
            ("substr" | "substring", 3)
                if call.get_integer(1)? >= 0 || call.get_integer(2)? <= MAX_SUFFIX_LENGTH =>
            {
                (strings::create_substring(call.get_integer(1)?, call.get_integer(2)?), STRING_COST)
            }
            ("split_part", 3) => (create_split_part(call, call.get_integer(2)?, NoValue::Null)?, STRING_COST),
            ("json_extract_scalar", 2) => (call.parse_pattern(json::create_extraction)?, PARSER_COST),
            ("regexp_extract", 2 | 3) => {
                let group_index = call.arguments.get(2).map_or(Ok(0), |_| call.get_integer(2))?;
                let regex = self.compile_regex(call)?;
                (
                    call.require(group_index.try_into().ok().and_then(|index| regex.into_extraction(index)))?,
                    CAPTURE_COST,
                )
            }
            ("url_extract_parameter", 2) => {
                (url::create_parameter_extraction(call.get_text(1)?.into()), PARSER_COST)
            }
            (_, 1) => (
                call.require(name.strip_prefix("url_extract_").and_then(url::create_extraction))?,
                PARSER_COST,
            ),
            _ => return Err(call.create_error()),
        };
        let input = self.compile_value(input)?;
        Ok(self.create_unary(input, function, cost, name == "json_extract_scalar"))
    }

    fn create_unary(&mut self, input: Value, function: Function, cost: u32, can_fail: bool) -> Value {
        self.add_node(cost, can_fail);
        Value::Unary { input: Box::new(input), function, can_fail }
    }

    fn compile_binary(
        &mut self,
        [left, right]: [&'a Expression; 2],
        function: BinaryFunction,
        can_fail: bool,
    ) -> Result<Value, Unsupported> {
        self.add_node(NUMBER_COST, can_fail);
        Ok(Value::Binary {
            operands: Box::new([self.compile_value(left)?, self.compile_value(right)?]),
            function,
            can_fail,
        })
    }
}

/// Returns the function that selects the part `part_number`, from 1, with the delimiter of `call`.
fn create_split_part(call: &Call<'_>, part_number: i64, missing: NoValue) -> Result<Function, Unsupported> {
    let delimiter = call.get_bytes(1)?;
    let is_supported = !delimiter.is_empty() && (1..=i64::from(i32::MAX)).contains(&part_number);
    call.require(
        is_supported.then(|| strings::create_split_part(delimiter, part_number as usize - 1, missing)),
    )
}

fn get_resolution(sql_type: &SqlType) -> Option<Resolution> {
    match sql_type {
        SqlType::Date => Some(Resolution::Days),
        SqlType::Timestamp { .. } | SqlType::TimestampWithTimeZone { .. } => Some(Resolution::Microseconds),
        _ => None,
    }
}

fn parse_operator(name: &str) -> Option<Operator> {
    Some(match name {
        "$add" => Operator::Add,
        "$subtract" => Operator::Subtract,
        "$multiply" => Operator::Multiply,
        "$divide" => Operator::Divide,
        "$modulo" | "mod" => Operator::Modulo,
        _ => return None,
    })
}
