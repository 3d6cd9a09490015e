//! `check-rules`.

use crate::process::run_nearside;

fn run_check_rules(rules: &str, arguments: &[&str]) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, rules).unwrap();
    run_nearside(|command| command.arg("check-rules").arg(file.path()).args(arguments)).into_code_and_text()
}

const RULES: &str =
    r#"{"rules": [{"table": "orders", "partition_column": "dt", "last": "1 week", "quota": "2048mb"}]}"#;
const RULE_DESCRIPTION: &str = "cache true, quota 2GB, partition_column \"dt\", last 7d\n";

#[test]
fn rules_and_partition_decision_are_printed() {
    assert_eq!(
        run_check_rules(RULES, &[]),
        (0, format!("rule 1: table \"orders\", {RULE_DESCRIPTION}default: cache\n"))
    );
    assert_eq!(
        run_check_rules(RULES, &["sales.orders", "dt=2020-01-01"]),
        (0, format!("rule 1: {RULE_DESCRIPTION}not cached (outside_window)\n"))
    );
}

#[test]
fn unknown_key_fails_with_its_line_and_a_suggestion() {
    let (exit_code, text) = run_check_rules(&RULES.replace("last", "lats"), &[]);
    assert!(exit_code == 1 && text.contains("`lats` at line 1. Did you mean `last`?"), "{text}");
}
