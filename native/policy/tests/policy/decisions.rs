//! The precedence of rules, tags and cache modes.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use nearside_common::TableKey;
use nearside_policy::Decision::{self, *};
use nearside_policy::{CacheMode, Rules, RulesFile, ScanSize, ScanSizeHistory, TablePolicy, TableTags};
use strum::IntoEnumIterator;

const RULES: &str = r#"{"default": "bypass", "rules": [
  {"table": " secret|tmp.* ", "cache": false},
  {"table": "orders", "partition_column": "dt", "last": "7d", "quota": "1.5 gb", "memory_only": true},
  {"table": "d[a-z]m"}
]}"#;

fn create_policy(rules: &str, table: &str, mode: CacheMode, tags: TableTags<'_>) -> TablePolicy {
    TablePolicy::new(Arc::new(rules.parse().unwrap()), "sales", table, mode, tags)
}

/// Returns the decision at 2027-01-10T00:00Z.
fn get_decision(policy: &TablePolicy, partition: &[(&str, &str)], tag: Option<&str>) -> Decision {
    policy
        .decide_partition(|| partition.to_vec(), tag, UNIX_EPOCH + Duration::from_secs(1_799_539_200))
        .decision
}

#[test]
fn exclusion_overrides_every_mode_and_tag() {
    for mode in CacheMode::iter() {
        let tagged = create_policy(RULES, "tmp_1", mode, TableTags { cache: Some("true"), last: None });
        assert_eq!(get_decision(&tagged, &[], Some("true")), Excluded);
    }
}

#[test]
fn session_overrides_tags_and_tags_override_rules() {
    let (old, recent) = (&[("dt", "2027-01-02")][..], &[("dt", "2027-01-03")][..]);
    let cases = [
        ("other", CacheMode::Auto, [None; 3], recent, NotListed),
        ("dim", CacheMode::Auto, [None; 3], old, Rule),
        ("orders", CacheMode::Auto, [None; 3], recent, Rule),
        ("orders", CacheMode::Auto, [None; 3], old, OutsideWindow),
        ("orders", CacheMode::Auto, [None; 3], &[("dt", "latest")], OutsideWindow),
        ("orders", CacheMode::Auto, [None; 3], &[("dt_hour", "2027-01-09-05")], Rule),
        ("orders", CacheMode::Auto, [None; 3], &[], Rule),
        ("orders", CacheMode::Auto, [None, Some(" TRUE"), None], old, Tag),
        ("orders", CacheMode::Auto, [None, Some("false"), None], recent, TaggedFalse),
        ("orders", CacheMode::Auto, [None, Some("maybe"), Some("soon")], recent, Rule),
        ("orders", CacheMode::Auto, [Some("true"), Some("false"), None], old, Tag),
        ("orders", CacheMode::Auto, [Some("false"), None, None], recent, TaggedFalse),
        ("orders", CacheMode::Auto, [None, None, Some("1d")], recent, OutsideWindow),
        ("other", CacheMode::Auto, [None, None, Some("30d")], &[("day", "20270101"), ("city", "Oslo")], Tag),
        ("orders", CacheMode::Fill, [Some("false"), None, None], old, Requested),
        ("orders", CacheMode::FillIfAdmitted, [None; 3], recent, Requested),
        ("orders", CacheMode::FillIfAdmitted, [None; 3], old, OutsideWindow),
        ("orders", CacheMode::ReadOnly, [Some("true"), None, None], recent, ReadOnlySession),
        ("orders", CacheMode::Off, [Some("true"), None, None], recent, OffInSession),
    ];
    for case @ (table, mode, [tag, cache, last], partition, expected) in cases {
        assert_eq!(
            get_decision(&create_policy(RULES, table, mode, TableTags { cache, last }), partition, tag),
            expected,
            "{case:?}"
        );
    }
}

#[test]
fn rule_with_only_a_quota_does_not_request_caching() {
    let decide_with_rule = |rule: &str| {
        get_decision(
            &create_policy(&format!(r#"{{"rules": [{rule}]}}"#), "t", CacheMode::Auto, TableTags::default()),
            &[],
            None,
        )
    };
    assert_eq!([r#"{"quota": "1GB"}"#, r#"{"cache": true}"#].map(decide_with_rule), [Default, Rule]);
}

#[test]
fn quota_and_memory_only_apply_to_preloads() {
    let preload = create_policy(RULES, "orders", CacheMode::Fill, TableTags::default());
    assert_eq!((preload.quota_bytes(), preload.is_memory_only()), (Some(3 << 29), true));
}

#[test]
fn error_names_the_invalid_key_or_value() {
    let cases = [
        ("quota", "Quota", "unknown key `Quota` at line 3. Did you mean `quota`?"),
        ("memory_only", "memoryOnly", "Did you mean `memory_only`?"),
        ("quota", "zzz", "unknown field `zzz`, expected one of"),
        ("]}", "]} // done", "no comments"),
        ("1.5 gb", "200", "\"200\" is not a size"),
        ("bypass", "none", "cannot be \"none\" at line 1"),
        ("\"partition_column\": \"dt\",", "", "last requires partition_column"),
    ];
    for (valid_text, invalid_text, expected_message) in cases {
        let error = RULES.replace(valid_text, invalid_text).parse::<Rules>().unwrap_err();
        assert!(error.contains(expected_message), "{error}");
    }
}

#[test]
fn last_valid_rules_remain_until_an_invalid_file_is_fixed() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, RULES).unwrap();
    let file = RulesFile::open(&path).unwrap();
    // Returns whether the rules changed, whether they have a rule for `secret`, and whether there is an error.
    let reload_file =
        || (file.reload(), file.rules().find_rule("s", "secret").is_some(), file.error().is_some());
    assert_eq!(reload_file(), (false, true, false));
    fs::write(&path, &RULES[..40]).unwrap();
    assert_eq!(reload_file(), (false, true, true));
    fs::remove_file(&path).unwrap();
    assert_eq!(reload_file(), (false, true, true));
    fs::write(&path, "{}").unwrap();
    assert_eq!(reload_file(), (true, false, false));
}

#[test]
fn large_scan_size_becomes_usual_after_three_scans() {
    let (history, table) = (ScanSizeHistory::default(), TableKey::new("sales", "orders"));
    let thresholds = [100; 10].into_iter().chain([5000; 3]).map(|bytes| {
        history.record_scan(table, bytes);
        history.get_unusual_scan_threshold(table)
    });
    assert_eq!(
        thresholds.skip(8).collect::<Vec<_>>(),
        [None, Some(1000), Some(1000), Some(1000), Some(50_000)]
    );
}

#[test]
fn scan_size_is_extrapolated_to_the_expected_partitions() {
    let size = ScanSize {
        expected_partition_count: 50,
        seen_partition_count: 2,
        seen_bytes: 10,
        ..ScanSize::default()
    };
    assert_eq!(size.estimate_bytes(), 250);
}
