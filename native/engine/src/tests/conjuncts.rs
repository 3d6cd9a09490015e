//! The conversion of conjuncts, and of the messages of the engine's evaluator.

use nearside_scan::{EngineEvaluator, ExpressionKind, SqlType, Truth};
use prost::Message;

use crate::MessageEvaluator;
use crate::conjuncts::to_conjunct;
use crate::protocol::expression::{Call, Constant, Node, constant};
use crate::protocol::{self, ConjunctOutcome, EvaluationRequest, Expression};

fn create_expression(type_name: &str, parameters: &[u32], node: Node) -> Expression {
    let sql_type =
        protocol::SqlType { name: type_name.into(), parameters: parameters.into(), ..Default::default() };
    Expression { r#type: Some(sql_type), node: Some(node) }
}

fn create_constant(type_name: &str, parameters: &[u32], value: constant::Value) -> Expression {
    create_expression(type_name, parameters, Node::Constant(Constant { value: Some(value) }))
}

fn create_call(name: &str, arguments: Vec<Expression>) -> Expression {
    create_expression("boolean", &[], Node::Call(Call { function_name: name.into(), arguments }))
}

/// The conjunct's only input is column 5.
fn convert_expression(expression: &Expression) -> Option<nearside_scan::Expression> {
    let conjunct = protocol::Conjunct {
        expression: expression.encode_to_vec(),
        column_indexes: vec![5],
        ..Default::default()
    };
    to_conjunct(&conjunct).expression
}

#[test]
fn inputs_become_column_indexes_and_field_calls_become_dereferences() {
    let input = create_expression("varchar", &[10], Node::InputIndex(0));
    let call =
        create_call("$field", vec![input, create_constant("bigint", &[], constant::Value::LongValue(2))]);
    let base = nearside_scan::Expression {
        sql_type: SqlType::Varchar { max_length: Some(10) },
        kind: ExpressionKind::Column(5),
    };
    assert_eq!(
        convert_expression(&call).unwrap().kind,
        ExpressionKind::Field { base: base.into(), index: 2 }
    );
}

#[test]
fn constants_without_kernels_remain_distinct() {
    let convert_constant = |length, value: &[u8]| {
        convert_expression(&create_constant("char", &[length], constant::Value::OpaqueValue(value.into())))
            .unwrap()
    };
    assert_ne!(convert_constant(1, b"a"), convert_constant(1, b"b"));
    assert_ne!(convert_constant(1, b"a"), convert_constant(2, b"a"));
}

#[test]
fn empty_malformed_large_or_deep_expression_is_opaque() {
    let create_input = |index| create_expression("boolean", &[], Node::InputIndex(index));
    for expression in [
        Expression::default(),
        create_input(1),
        create_constant("varchar", &[], constant::Value::BytesValue(vec![0; 64 << 10])),
        (0..100).fold(create_input(0), |argument, _| create_call("$not", vec![argument])),
    ] {
        assert_eq!(convert_expression(&expression), None);
    }
}

#[test]
fn evaluator_response_is_used_only_if_it_has_an_outcome_for_each_value() {
    let outcomes =
        [ConjunctOutcome::True, ConjunctOutcome::False, ConjunctOutcome::Null].map(|outcome| outcome as u8);
    for (response, expected) in [
        (Some(&outcomes[..]), [Truth::True, Truth::Null, Truth::False]),
        (Some(&outcomes[..2]), [Truth::Unknown; 3]),
        (None, [Truth::Unknown; 3]),
    ] {
        let mut evaluator = MessageEvaluator(|request: &EvaluationRequest| {
            let values = vec![b"a".to_vec(), Vec::new()];
            assert_eq!(*request, EvaluationRequest { conjunct_index: 4, values, includes_null: true });
            response.map(<[u8]>::to_vec)
        });
        let mut results = [Truth::Unknown; 3];
        evaluator.evaluate_values(4, &[Some(b"a"), None, Some(b"")], &mut results);
        assert_eq!(results, expected);
    }
}
