//! JSON and URL kernels.

use fastrand::Rng;
use nearside_columnar::testing::expressions::RowResult::{MayFail, Undecided};
use nearside_columnar::testing::expressions::*;
use nearside_columnar::testing::{Column, Value};
use nearside_columnar::{Expression, LeafKind, Predicate, SqlType};
use serde_json::Value as Json;

use super::{
    NULL, assert_examples, assert_results, create_generators, create_table, expect_number, expect_string,
    generate_text,
};

const KEYS: [&str; 4] = ["a", "b", "0", "é"];

fn extract_json(path: &str) -> Expression {
    create_call("json_extract_scalar", VARCHAR, [create_column(0, VARCHAR), create_string(path)])
}

fn generate_json(random: &mut Rng, depth: usize) -> Json {
    match random.usize(depth * 3..10) {
        ..4 => (0..random.usize(..5))
            .map(|_| (random.choice(KEYS).unwrap(), generate_json(random, depth + 1)))
            .collect(),
        4 => (0..random.usize(..3)).map(|_| generate_json(random, depth + 1)).collect(),
        5 => random.choice([Json::Null, true.into(), 1.5e-30.into(), (-200).into()]).unwrap(),
        _ => generate_text(random, &["abc", "abc", "\"", "\\", "/", "\n", "}", "😀", "a longer text"], 2)
            .into(),
    }
}

#[test]
fn json_extraction_matches_a_tree_parser() {
    for mut random in create_generators(3) {
        let documents: Vec<_> = (0..2500).map(|_| generate_json(&mut random, 0)).collect();
        let write_document = |document: &Json| match random.u8(..3) {
            0 => format!("{document:#}"),
            1 => document
                .to_string()
                .replace('c', r"\u0063")
                .replace('é', r"\u00E9")
                .replace('/', r"\/")
                .replace('😀', r"\ud83d\ude00"),
            _ => document.to_string(),
        };
        let table = create_table([Column::new(
            LeafKind::Bytes,
            documents.iter().map(write_document).map(Value::from_bytes),
        )]);
        for (path, pointer) in
            [("$", ""), ("$.a", "/a"), ("$.b.a", "/b/a"), ("$[0]", "/0"), (r#"$["é"][1]"#, "/é/1")]
        {
            let get_expected = |row: usize| match documents[row].pointer(pointer) {
                Some(Json::String(text)) => expect_string(text),
                Some(scalar @ (Json::Bool(_) | Json::Number(_))) => expect_string(&scalar.to_string()),
                _ => NULL,
            };
            assert_results(&table, &extract_json(path), get_expected);
            // An equality first searches the documents for its literal.
            for literal in ["abc", "abc/", "-200"] {
                let mut predicate = Predicate::compile(&create_condition(
                    "$equal",
                    [create_string(literal), extract_json(path)],
                ))
                .unwrap();
                for (row, actual) in
                    table.evaluate_predicate(&mut predicate, |_| true, None).into_iter().enumerate()
                {
                    let expected = get_expected(row) == expect_string(literal);
                    assert!(
                        actual == expect_number(expected) || actual == NULL && !expected,
                        "{path} = {literal} in {}",
                        documents[row]
                    );
                }
            }
        }
    }
}

#[test]
fn json_extraction_stops_at_the_first_match() {
    let long_key = format!(r#"{{"{}":1,"a":2}}"#, "k".repeat(50_001));
    let deep_value = format!(r#"{{"b":{}{},"a":2}}"#, "[".repeat(1000), "]".repeat(1000));
    let examples = [
        (r#"{"a":1,"a":2}"#, expect_string("1")),
        (r#"{"a":"x" garbage"#, expect_string("x")),
        (r#"{"a":-0.50E+01}"#, expect_string("-0.50E+01")),
        (r#"{"a":[broken"#, Undecided),
        ("plain text", NULL),
        ("", NULL),
        (r#"{"b":01,"a":2}"#, Undecided),
        (r#"{"b":[1},"a":2}"#, Undecided),
        (r#"{"b":"\x","a":2}"#, Undecided),
        ("{\"b\":\"a raw\ttab\",\"a\":2}", Undecided),
        (r#"{"a":"\ud83d"}"#, Undecided),
        (r#"{"a":12x}"#, Undecided),
        (&deep_value, expect_string("2")),
        (&long_key, MayFail),
    ];
    assert_examples(&extract_json("$.a"), &examples);
}

#[test]
fn url_components_follow_java() {
    let url = "https://me@Shop.example.com:8443/a%20b/é?q=x+y%26&empty&q=2#top";
    let extract = |name: &str, sql_type| {
        create_call(&format!("url_extract_{name}"), sql_type, [create_column(0, VARCHAR)])
    };
    let hosts = [
        (url, expect_string("Shop.example.com")),
        ("//10.0.0.255/", expect_string("10.0.0.255")),
        ("//10.0.0.256/", expect_string("")),
        ("http://a_b.com/", expect_string("")),
        ("http://a.com:x/", expect_string("")),
        ("a.com/path", expect_string("")),
        ("http://[::1]/", Undecided),
        ("http://a.com/a b", NULL),
        ("http://a.com/?%g0", NULL),
        ("http://", NULL),
    ];
    assert_examples(&extract("host", VARCHAR), &hosts);
    assert_examples(&extract("protocol", VARCHAR), &[(url, expect_string("https")), ("1a:b", NULL)]);
    assert_examples(&extract("port", SqlType::Bigint), &[(url, expect_number(8443)), ("//a:/", NULL)]);
    assert_examples(
        &extract("path", VARCHAR),
        &[(url, expect_string("/a b/é")), ("mailto:a", expect_string("")), ("/%ff", Undecided)],
    );
    assert_examples(&extract("query", VARCHAR), &[(url, expect_string("q=x+y&&empty&q=2"))]);
    assert_examples(&extract("fragment", VARCHAR), &[(url, expect_string("top")), ("#a#b", NULL)]);
    for (name, expected) in [("q", expect_string("x y&")), ("empty", expect_string("")), ("top", NULL)] {
        let arguments = [create_column(0, VARCHAR), create_string(name)];
        assert_examples(&create_call("url_extract_parameter", VARCHAR, arguments), &[(url, expected)]);
    }
}

#[test]
fn corrupt_documents_never_panic() {
    let tokens = [
        "{", "}", "[", "]", "\"a\":", "\"", "\\", "\\u", "d83d", ",", "1", "-", "e", "//", ":", ".", "%",
        "@", "?", "#", "é",
    ];
    for mut random in create_generators(2) {
        let texts: Vec<_> = (0..5000).map(|_| generate_text(&mut random, &tokens, 10)).collect();
        let table = create_table([Column::new(LeafKind::Bytes, texts.iter().map(Value::from_bytes))]);
        let extract_url = |name| create_call(name, VARCHAR, [create_column(0, VARCHAR)]);
        for expression in [
            extract_json("$.a"),
            extract_json("$[1]"),
            extract_url("url_extract_host"),
            extract_url("url_extract_path"),
        ] {
            assert!(!table.evaluate_expression(&expression).contains(&MayFail), "{expression:?}");
        }
    }
}
