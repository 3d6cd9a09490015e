//! Parsing and validation of rules files.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use nearside_policy::{Rules, RulesFile};

const WEIGHT_RULES: &str = r#"{
  "node_weights": [
    {"node": "big-.*|10\\.0\\.0\\.7", "weight": 2.5},
    {"node": "big-1|burst", "weight": 0}
  ]
}"#;

fn load_rules(content: impl AsRef<[u8]>) -> Result<Arc<Rules>, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    RulesFile::open(file.path()).map(|file| file.rules()).map_err(|error| error.to_string())
}

#[test]
fn weight_comes_from_the_first_rule_that_matches_the_whole_id_or_host() {
    for text in [WEIGHT_RULES.to_owned(), format!("\u{feff}{}", WEIGHT_RULES.replace('\n', "\r\n"))] {
        let rules = load_rules(text).unwrap();
        let nodes = [("big-1", "h"), ("x", "10.0.0.7"), ("burst", "h"), ("burst-2", "10.0.0.77")];
        assert_eq!(nodes.map(|(id, host)| rules.get_node_weight(id, host).get()), [2.5, 2.5, 0.0, 1.0]);
    }
    assert_eq!(load_rules("{}").unwrap().get_node_weight("a", "b").get(), 1.0);
}

#[test]
fn error_has_the_cause_and_line_number() {
    let cases = [
        ("node_weights", "node_weight", "unknown key `node_weight` at line 2. Did you mean `node_weights`?"),
        ("2.5", "500", "from 0.5 to 8 times the default of 1, so it cannot be 500 at line 3"),
        ("2.5", "-1", "cannot be -1"),
        ("2.5", "\"2\"", "invalid type: string"),
        ("big-1|burst", "a)(b", "unopened group at line 4"),
        (", \"weight\": 0", "", "missing field `weight` at line 4"),
        ("0}", "0},", "trailing comma at line 5"),
    ];
    for (valid_text, invalid_text, expected_message) in cases {
        let error = load_rules(WEIGHT_RULES.replace(valid_text, invalid_text)).unwrap_err();
        assert!(error.contains("nearside.rules-file") && error.contains(expected_message), "{error}");
    }
}

#[test]
fn missing_oversized_or_non_utf8_file_is_rejected() {
    let get_error = |path: &str| RulesFile::open(path.as_ref()).unwrap_err().to_string();
    assert!(get_error("/no/such/rules.json").contains("No such file"));
    assert!(get_error("/dev/zero").contains("smaller than 4MB"));
    assert!(load_rules(b"\xff\xfe{\0}\0").unwrap_err().contains("UTF-8"));
}

const LISTING_RULES: &str = r#"{"rules": [
  {"schema": "sales", "table": "live"},
  {"schema": "Sales", "partition_column": "DT", "sealed_after": "2d"},
  {"table": "logs", "partition_column": ["y", "m", "d"], "sealed_after": "1 day",
   "listing_staleness": "5M", "sealed_staleness": "12h"},
  {"schema": "dim", "listing_staleness": "90s"}
]}"#;

#[test]
fn listing_staleness_comes_from_the_first_matching_rule() {
    let rules = load_rules(LISTING_RULES).unwrap();
    // 2027-01-06T00:00Z
    let now = UNIX_EPOCH + Duration::from_secs(1_799_193_600);
    let get_staleness_seconds = |schema, table, partition: &[(&str, &str)]| {
        Some(rules.find_rule(schema, table)?.get_listing_staleness(partition, now)?.as_secs())
    };
    assert_eq!(get_staleness_seconds("sales", "orders", &[("dt", "2027-01-03")]), Some(3600));
    assert_eq!(get_staleness_seconds("sales", "orders", &[("dt", "2027-01-04")]), None);
    assert_eq!(get_staleness_seconds("sales", "orders", &[("dt", "latest")]), None);
    assert_eq!(get_staleness_seconds("sales", "orders", &[("other", "2020-01-01")]), None);
    assert_eq!(get_staleness_seconds("sales", "orders", &[]), None);
    assert_eq!(get_staleness_seconds("sales", "live", &[("dt", "2020-01-01")]), None);
    assert_eq!(get_staleness_seconds("web", "logs", &[("d", "4"), ("m", "1"), ("y", "2027")]), Some(43_200));
    assert_eq!(get_staleness_seconds("web", "logs", &[("d", "5"), ("m", "1"), ("y", "2027")]), Some(300));
    assert_eq!(
        [get_staleness_seconds("dim", "users", &[]), get_staleness_seconds("dims", "users", &[])],
        [Some(90), None]
    );
}

#[test]
fn invalid_table_rule_is_rejected() {
    let cases = [
        ("\"2d\"", "\"2\"", "\"2\" is not a duration of up to 36500 days, such as"),
        ("\"partition_column\": \"DT\", ", "", "sealed_after requires partition_column at line"),
        ("\"DT\"", "7", "partition_column must be a name, or a list"),
        ("\"sealed_after\": \"1 day\",", "", "sealed_staleness requires sealed_after"),
    ];
    for (valid_text, invalid_text, expected_message) in cases {
        let error = load_rules(LISTING_RULES.replace(valid_text, invalid_text)).unwrap_err();
        assert!(error.contains(expected_message), "{error}");
    }
}
