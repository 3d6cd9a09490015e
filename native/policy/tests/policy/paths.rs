//! Path rules, for clients that have no table names.

use nearside_policy::{PathPrefix, Rules};

fn is_covered(prefix: &str, uri: &str) -> bool {
    prefix.parse::<PathPrefix>().unwrap().covers(uri)
}

#[test]
fn prefix_is_normalized_and_matches_whole_segments() {
    let file = "hdfs://nn:8020/sales/orders/1.orc";
    for prefix in ["/", "/sales", "hdfs:///sales", " HDFS://NN//sales/ ", "hdfs://nn:8020", file] {
        assert!(is_covered(prefix, file), "{prefix}");
        let parsed: PathPrefix = prefix.parse().unwrap();
        assert_eq!(parsed.to_string().parse(), Ok(parsed));
    }
    for prefix in ["/sale", "/Sales", "/orders", "s3a://nn/sales", "hdfs://n/sales", "hdfs://nn:9000/sales"] {
        assert!(!is_covered(prefix, file), "{prefix}");
    }
    assert!(is_covered("hdfs://nn:8020/sales", "hdfs://nn/sales/1.orc"));
}

#[test]
fn path_rules_match_only_paths_and_table_rules_only_tables() {
    let rules: Rules = r#"{"rules": [
        {"table": ".*", "memory_only": true},
        {"path": "/sales/raw", "cache": false},
        {"path": "s3a://lake/sales", "quota": "1GB"}]}"#
        .parse()
        .unwrap();
    let resolve_uri =
        |uri| (rules.get_path_scope(uri), rules.describe_table_rule("", rules.get_path_scope(uri)));

    assert_eq!(resolve_uri("s3a://lake/sales/raw/1"), ("s3a://lake/sales/raw", "rule 2: cache false".into()));
    assert_eq!(
        resolve_uri("s3a://lake/sales/1"),
        ("s3a://lake/sales", "rule 3: cache true, quota 1GB".into())
    );
    assert_eq!(resolve_uri("hdfs://nn/sales/1"), ("hdfs://nn", "default: cache".into()));
    let path_rules: Rules = r#"{"rules": [{"path": "/", "cache": false}]}"#.parse().unwrap();
    assert!(path_rules.find_rule("sales", "orders").is_none());
}

#[test]
fn path_that_cannot_match_is_rejected() {
    for (rule, expected_message) in [
        (r#""path": "sales""#, "must be absolute, such as hdfs://"),
        (r#""path": "/sales/*""#, "not a pattern"),
        (r#""path": "/sales/../x""#, "must not contain . or .."),
        (r#""path": "viewfs://lake/sales""#, "target of a viewfs mount"),
        (r#""path": "/sales", "table": "orders""#, "path can be combined only with"),
    ] {
        let error = format!(r#"{{"rules": [{{{rule}}}]}}"#).parse::<Rules>().unwrap_err();
        assert!(error.contains(expected_message), "{error}");
    }
}
