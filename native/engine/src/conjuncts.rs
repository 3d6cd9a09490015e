//! Converts the conjuncts of a scan request, and the messages of the engine's evaluator.

use nearside_scan::{
    Conjunct, Constant, DecodingKey, EngineEvaluator, Expression, ExpressionKind, SqlType, Truth,
};
use prost::Message;

use crate::protocol::expression::{Node, constant};
use crate::protocol::{self, ConjunctOutcome, EvaluationRequest};

/// A conjunct with a larger serialized expression is opaque.
const MAX_EXPRESSION_BYTES: usize = 64 << 10;

/// Stands for a constant that no kernel can read. No function has this name.
const OPAQUE_FUNCTION_NAME: &str = "$opaque constant";

/// The conjunct is opaque if its expression is too large, too deep or malformed.
pub(crate) fn to_conjunct(conjunct: &protocol::Conjunct) -> Conjunct {
    // Decoding limits the depth, which bounds the recursion below.
    let expression = Some(&conjunct.expression[..])
        .filter(|bytes| bytes.len() <= MAX_EXPRESSION_BYTES)
        .and_then(|bytes| protocol::Expression::decode(bytes).ok())
        .and_then(|expression| to_expression(expression, &conjunct.column_indexes));
    Conjunct {
        expression,
        settings: DecodingKey::from_parts(&conjunct.settings),
        may_fail: conjunct.may_fail,
        has_evaluator: conjunct.has_evaluator,
    }
}

fn to_expression(expression: protocol::Expression, column_indexes: &[u32]) -> Option<Expression> {
    let kind = match expression.node? {
        Node::InputIndex(index) => ExpressionKind::Column(*column_indexes.get(index as usize)? as usize),
        Node::Constant(constant) => to_constant(constant),
        Node::Call(call) => {
            let arguments =
                call.arguments.into_iter().map(|argument| to_expression(argument, column_indexes));
            to_call(call.function_name, arguments.collect::<Option<_>>()?)?
        }
    };
    Some(Expression { sql_type: to_sql_type(&expression.r#type?)?, kind })
}

fn to_call(name: String, arguments: Vec<Expression>) -> Option<ExpressionKind> {
    if name != "$field" {
        return Some(ExpressionKind::Call { name, arguments });
    }
    let [base, index] = arguments.try_into().ok()?;
    let ExpressionKind::Constant(Constant::Integer(index)) = index.kind else { return None };
    Some(ExpressionKind::Field { base: Box::new(base), index: index.try_into().ok()? })
}

fn to_constant(constant: protocol::expression::Constant) -> ExpressionKind {
    ExpressionKind::Constant(match constant.value {
        None => Constant::Null,
        Some(constant::Value::BooleanValue(value)) => Constant::Integer(value.into()),
        Some(constant::Value::LongValue(value)) => Constant::Integer(value),
        Some(constant::Value::DoubleValue(value)) => Constant::Integer(value.to_bits() as i64),
        Some(constant::Value::BytesValue(bytes)) => Constant::Bytes(bytes),
        Some(constant::Value::Fixed12Value(value)) => Constant::Fixed12(value.first, value.second),
        // The bytes still distinguish the keys of a conjunct that the engine's evaluator decides.
        Some(constant::Value::OpaqueValue(bytes)) => {
            let kind = ExpressionKind::Constant(Constant::Bytes(bytes));
            let arguments = vec![Expression { sql_type: SqlType::Varchar { max_length: None }, kind }];
            return ExpressionKind::Call { name: OPAQUE_FUNCTION_NAME.into(), arguments };
        }
    })
}

fn to_sql_type(sql_type: &protocol::SqlType) -> Option<SqlType> {
    let protocol::SqlType { name, parameters, children, leaf_count } = sql_type;
    let children: Vec<_> = children.iter().map(to_sql_type).collect::<Option<_>>()?;
    Some(match (name.as_str(), &parameters[..], &children[..]) {
        ("boolean", [], []) => SqlType::Boolean,
        ("tinyint", [], []) => SqlType::Tinyint,
        ("smallint", [], []) => SqlType::Smallint,
        ("integer", [], []) => SqlType::Integer,
        ("bigint", [], []) => SqlType::Bigint,
        ("real", [], []) => SqlType::Real,
        ("double", [], []) => SqlType::Double,
        ("date", [], []) => SqlType::Date,
        ("decimal", &[precision, scale], []) => {
            SqlType::Decimal { precision: precision.try_into().ok()?, scale: scale.try_into().ok()? }
        }
        ("timestamp", &[precision], []) => SqlType::Timestamp { precision: precision.try_into().ok()? },
        ("timestamp with time zone", &[precision], []) => {
            SqlType::TimestampWithTimeZone { precision: precision.try_into().ok()? }
        }
        ("varchar", [] | [_], []) => SqlType::Varchar { max_length: parameters.first().copied() },
        ("array", [], [element]) => SqlType::Array(Box::new(element.clone())),
        ("map", [], [key, value]) => SqlType::Map(Box::new(key.clone()), Box::new(value.clone())),
        ("row", [], _) => SqlType::Row(children),
        (_, _, []) => {
            SqlType::Other { name: format!("{name}{parameters:?}"), leaf_count: *leaf_count as usize }
        }
        _ => return None,
    })
}

/// Sends each [`EvaluationRequest`] to a function that returns the engine's response, if there is one.
pub struct MessageEvaluator<F>(pub F);

impl<F: FnMut(&EvaluationRequest) -> Option<Vec<u8>>> EngineEvaluator for MessageEvaluator<F> {
    fn evaluate_values(&mut self, id: usize, values: &[Option<&[u8]>], results: &mut [Truth]) {
        let request = EvaluationRequest {
            conjunct_index: id as u32,
            values: values.iter().flatten().map(|value| value.to_vec()).collect(),
            includes_null: values.contains(&None),
        };
        let (null_index, mut next_indexes) = (request.values.len(), 0..);
        let expected_length = null_index + usize::from(request.includes_null);
        let Some(response) = self.0(&request).filter(|response| response.len() == expected_length) else {
            return;
        };
        for (value, result) in values.iter().zip(results) {
            let index = value.and_then(|_| next_indexes.next()).unwrap_or(null_index);
            *result = match ConjunctOutcome::try_from(i32::from(response[index])) {
                Ok(ConjunctOutcome::True) => Truth::True,
                Ok(ConjunctOutcome::False) => Truth::False,
                Ok(ConjunctOutcome::Null) => Truth::Null,
                Ok(ConjunctOutcome::Undecided) | Err(_) => Truth::Unknown,
            };
        }
    }
}
