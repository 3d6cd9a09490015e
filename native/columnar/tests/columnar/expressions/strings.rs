//! String kernels, on each string encoding.

use fastrand::Rng;
use nearside_columnar::testing::expressions::*;
use nearside_columnar::testing::{Column, PageFormat, Value};
use nearside_columnar::{Expression, LeafKind, Predicate, SqlType, Unsupported};
use regex_automata::meta::Regex;

use super::{
    NULL, assert_examples, create_generators, create_table, expect_number, expect_string, generate_text,
};

const TOKENS: &[&str] =
    &["a", "b", "ab", "A", "Ba", "1", "42", " ", "_", "%", ",", "\n", "é", "Ж", "語", "😀"];
const ASCII_TOKEN_COUNT: usize = 12;

/// A column of strings in one encoding.
struct Sample {
    values: Vec<Value>,
    table: ExpressionTable,
}

fn generate_samples() -> Vec<Sample> {
    let mut random = Rng::with_seed(1);
    let create_sample = |(encoding, row_count)| {
        let mut generate_value = |row: usize| {
            let tokens = if random.u8(..4) == 0 { TOKENS } else { &TOKENS[..ASCII_TOKEN_COUNT] };
            let mut bytes = match encoding {
                // After a vector of distinct strings, the builder stores strings inline.
                "Fsst" | "Plain" if row < 1024 => row.to_string(),
                "Fsst" => generate_text(&mut random, tokens, 60),
                "Lz4" => {
                    generate_text(&mut random, tokens, 8)
                        + &"padding ".repeat(100)
                        + &generate_text(&mut random, tokens, 8)
                }
                "Plain" => generate_text(&mut random, tokens, 16),
                _ => generate_text(&mut random, tokens, 3),
            }
            .into_bytes();
            match random.u8(..40) {
                0 => return Value::Null,
                1 => bytes.insert(random.usize(..=bytes.len()), random.choice([0xff, 0x80, 0xc3]).unwrap()),
                _ => {}
            }
            Value::from_bytes(bytes)
        };
        let values: Vec<_> = (0..row_count).map(&mut generate_value).collect();
        let format =
            PageFormat { uses_string_dictionaries: encoding == "Dictionary", ..PageFormat::default() };
        let table = ExpressionTable::new(&[vec![Column::new(LeafKind::Bytes, values.clone())]], &format);
        let encodings = table.collect_string_encodings();
        assert!(encodings.contains(encoding), "Expected {encoding} among {encodings:?}");
        Sample { values, table }
    };
    [("Dictionary", 2500), ("Plain", 2500), ("Fsst", 2500), ("Lz4", 1100)].map(create_sample).into()
}

/// Asserts that `expression` equals `scalar` on every valid string, unless it is undecided and
/// `may_be_undecided` allows that. A predicate is also evaluated on a subset of the rows.
#[track_caller]
fn assert_matches_scalar(
    samples: &[Sample],
    expression: &Expression,
    may_be_undecided: impl Fn(&str) -> bool,
    scalar: impl Fn(&str) -> RowResult,
) {
    for Sample { values, table } in samples {
        let results = table.evaluate_expression(expression);
        for (value, actual) in values.iter().zip(&results) {
            let Value::Bytes(bytes) = value else {
                assert_eq!(*actual, NULL, "Null input of {expression:?}");
                continue;
            };
            if let Ok(text) = str::from_utf8(bytes)
                && !(*actual == RowResult::Undecided && may_be_undecided(text))
            {
                assert_eq!(*actual, scalar(text), "Input {text:?} of {expression:?}");
            }
        }
        if let Ok(mut predicate) = Predicate::compile(expression) {
            let subset_results = table.evaluate_predicate(&mut predicate, |row| row % 7 == 0, None);
            for (actual, expected) in subset_results.iter().zip(results.iter().step_by(7)) {
                // A prefilter's literal can span adjacent rows, and then rejects fewer of them.
                assert!(
                    actual == expected || [actual, expected].contains(&&RowResult::Undecided),
                    "{expression:?}"
                );
            }
        }
    }
}

fn apply_function(name: &str, sql_type: SqlType, constants: &[Expression]) -> Expression {
    create_call(name, sql_type, [&[create_column(0, VARCHAR)], constants].concat())
}

/// Matches `pattern`, whose escape character is `\`, by tracking the prefixes of `text` that match so far.
fn match_like(text: &str, pattern: &str) -> bool {
    let (text, mut pattern): (Vec<_>, _) = (text.chars().collect(), pattern.chars());
    let mut lengths = vec![0];
    while let (Some(token), Some(min_length)) = (pattern.next(), lengths.first().copied()) {
        let literal = if token == '\\' { pattern.next().unwrap() } else { token };
        let is_match =
            |length: &usize| text.get(*length).is_some_and(|next| token == '_' || *next == literal);
        lengths = match token {
            '%' => (min_length..=text.len()).collect(),
            _ => lengths.into_iter().filter(is_match).map(|length| length + 1).collect(),
        };
    }
    lengths.contains(&text.len())
}

#[test]
fn like_matches_the_scalar_version() {
    let samples = generate_samples();
    for mut random in create_generators(40) {
        let body = generate_text(
            &mut random,
            &["%", "%", "_", "a", "b", "ab", "1", "é", "ж", r"\%", r"\_", "\n"],
            4,
        );
        let pattern = if random.bool() { format!("%{body}%") } else { body };
        let (is_lower, column) = (random.bool(), create_column(0, VARCHAR));
        let input = if is_lower { create_call("lower", VARCHAR, [column]) } else { column };
        let like = create_condition("$like", [input, create_string(&pattern), create_string(r"\")]);
        assert_matches_scalar(
            &samples,
            &like,
            |_| false,
            |text| {
                expect_number(match_like(&if is_lower { text.to_lowercase() } else { text.into() }, &pattern))
            },
        );
    }
}

#[test]
fn string_functions_match_their_scalar_versions() {
    let samples = generate_samples();
    let check = |name, sql_type, constants: &[Expression], scalar: &dyn Fn(&str) -> RowResult| {
        assert_matches_scalar(&samples, &apply_function(name, sql_type, constants), |_| false, scalar);
    };
    check("length", SqlType::Bigint, &[], &|text| expect_number(text.chars().count() as i64));
    check("lower", VARCHAR, &[], &|text| expect_string(&text.to_lowercase()));
    check("upper", VARCHAR, &[], &|text| expect_string(&text.to_uppercase()));
    check("trim", VARCHAR, &[], &|text| expect_string(text.trim()));
    check("ltrim", VARCHAR, &[], &|text| expect_string(text.trim_start()));
    check("rtrim", VARCHAR, &[create_string("aé")], &|text| {
        expect_string(text.trim_end_matches(['a', 'é']))
    });
    for mut random in create_generators(8) {
        let needle = generate_text(&mut random, TOKENS, 2);
        let literal = [create_string(&needle)];
        check("starts_with", SqlType::Boolean, &literal, &|text| expect_number(text.starts_with(&needle)));
        check("$less_than", SqlType::Boolean, &literal, &|text| expect_number(*text < *needle));
        check("strpos", SqlType::Bigint, &literal, &|text| {
            expect_number(text.find(&needle).map_or(0, |offset| text[..offset].chars().count() as i64 + 1))
        });
        let (delimiter, part_index) = (random.choice(TOKENS).unwrap(), random.usize(..3));
        check(
            "split_part",
            VARCHAR,
            &[create_string(delimiter), create_bigint(part_index as i64 + 1)],
            &|text| text.split(delimiter).nth(part_index).map_or(NULL, expect_string),
        );
        let (start, length) = (random.i64(-4..5), random.i64(-1..6));
        check("substring", VARCHAR, &[create_bigint(start), create_bigint(length)], &|text| {
            let first_index = if start < 0 { text.chars().count() as i64 + start } else { start - 1 };
            let characters = text.chars().skip(first_index.try_into().unwrap_or(usize::MAX));
            expect_string(&characters.take(length.max(0) as usize).collect::<String>())
        });
    }
}

#[test]
fn regular_expressions_match_a_search_of_each_row() {
    let samples = generate_samples();
    let patterns = [
        r"ab\d+",
        r"^(a|42)b?",
        r"(\w+),\s*$",
        r"(?i)(ba|1 )a",
        r"\b(42)\b",
        r"a(.{2,3}?)b",
        r"[^a-b\d_]+(abab|4242)",
        r"(é)?[%-]",
        r"(?s)a.*(1,)",
        r"(?:ab){2}(\S)",
    ];
    for pattern in patterns {
        let regex = Regex::new(pattern).unwrap();
        let may_be_undecided = |text: &str| {
            !text.is_ascii() && (pattern.contains(['\\', '$']) || pattern.contains("(?i)"))
                || pattern.contains('$') && text.ends_with('\n')
        };
        let like = apply_function("regexp_like", SqlType::Boolean, &[create_string(pattern)]);
        assert_matches_scalar(&samples, &like, may_be_undecided, |text| expect_number(regex.is_match(text)));
        let group_index = regex.captures_len() - 1;
        let extract = apply_function(
            "regexp_extract",
            VARCHAR,
            &[create_string(pattern), create_bigint(group_index as i64)],
        );
        assert_matches_scalar(&samples, &extract, may_be_undecided, |text| {
            let group = regex.captures_iter(text).next().and_then(|captures| captures.get_group(group_index));
            group.map_or(NULL, |span| expect_string(&text[span]))
        });
    }
}

#[test]
fn rows_on_which_regex_libraries_differ_are_undecided() {
    for (pattern, text) in
        [("a$", "a\n"), (r"a\sb", "a\x0bb"), (r"\d", "٣"), (r"a\b", "aé"), ("(?i)ss", "ß"), (r"a?\z", "é")]
    {
        let like = apply_function("regexp_like", SqlType::Boolean, &[create_string(pattern)]);
        assert_examples(
            &like,
            &[(text, RowResult::Undecided), ("", expect_number(pattern.starts_with("a?")))],
        );
    }
}

#[test]
fn a_group_that_depends_on_the_text_after_the_match_is_undecided() {
    let extract = apply_function("regexp_extract", VARCHAR, &[create_string(r"a(b\b)?"), create_bigint(1)]);
    assert_examples(&extract, &[("abc", RowResult::Undecided), ("ab c", expect_string("b")), ("acb", NULL)]);
}

#[test]
fn ambiguous_and_oversized_patterns_are_unsupported() {
    let (long, nested) = ("a".repeat(5000), "(".repeat(100) + "a" + &")".repeat(100));
    let patterns = [
        "a++",
        "a{2}?",
        "[a&&b]",
        "[[:alpha:]]",
        r"(a)\1",
        "(?=a)",
        "(?m)^a",
        "(a*)*",
        r"a.*\b",
        "(?i)é",
        "(a",
        "(.{999}b){999}",
        &long,
        &nested,
    ];
    for pattern in patterns {
        let like = apply_function("regexp_like", SqlType::Boolean, &[create_string(pattern)]);
        assert_eq!(
            Predicate::compile(&like).err(),
            Some(Unsupported::Pattern("regexp_like".into())),
            "{pattern}"
        );
    }
    for pattern in [r"a\", r"\a", "%_😀%"] {
        let like = apply_function("$like", SqlType::Boolean, &[create_string(pattern), create_string(r"\")]);
        assert_eq!(Predicate::compile(&like).err(), Some(Unsupported::Pattern("$like".into())), "{pattern}");
    }
}

#[test]
fn invalid_utf8_is_decided_only_by_bytewise_kernels() {
    let table = create_table([Column::new(LeafKind::Bytes, [Value::from_bytes(b"a\xffb")])]);
    let evaluate = |name, pattern| {
        table.evaluate_expression(&apply_function(name, SqlType::Boolean, &[create_string(pattern)]))
    };
    assert_eq!(evaluate("$like", "a%b"), [expect_number(true)]);
    assert_eq!(evaluate("$like", "a_b"), [RowResult::Undecided]);
    assert_eq!(evaluate("regexp_like", "a.b"), [RowResult::Undecided]);
    assert_eq!(table.evaluate_expression(&apply_function("lower", VARCHAR, &[])), [RowResult::Undecided]);
}

#[test]
fn case_mappings_that_change_the_length_are_undecided() {
    assert_examples(
        &apply_function("lower", VARCHAR, &[]),
        &[("İ", RowResult::Undecided), ("\u{212a}", RowResult::Undecided), ("ΟΣ", expect_string("οσ"))],
    );
    assert_examples(
        &apply_function("upper", VARCHAR, &[]),
        &[("ß", RowResult::Undecided), ("ſ", RowResult::Undecided)],
    );
}

#[test]
fn a_vector_above_the_memory_limit_is_evaluated_in_batches() {
    let padding = " ".repeat(20 << 10);
    let values = (0..1024).map(|row| Value::from_bytes(format!("{padding}{row}")));
    let mut predicate =
        Predicate::compile(&apply_function("$like", SqlType::Boolean, &[create_string("%7")])).unwrap();
    assert_eq!(create_table([Column::new(LeafKind::Bytes, values)]).count_passing_rows(&mut predicate), 102);
}
