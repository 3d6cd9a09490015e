//! `advise`, `report`, `simulate history` and `simulate workload`.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use nearside_advisor::{ClusterProfile, HistoryRecorder, ScanRecord};
use nearside_common::{MemoryBudget, UnixMillis};
use nearside_policy::{CacheMode, TablePolicy, TableTags};
use tempfile::TempDir;

use crate::process::{CommandOutput, run_nearside};

fn run_command(directory: &TempDir, arguments: &str) -> CommandOutput {
    run_nearside(|command| command.current_dir(directory).args(arguments.split(' ')))
}

/// A table name with HTML and regular expression metacharacters, and a leading space.
const SPECIAL_NAME: &str = " </title><script>alert(1)</script><img src=x> a|b.*\"";

/// Creates a directory that contains `history`. In that history, three tables are read repeatedly, and
/// no partition of the table `archive` is read twice.
fn create_history() -> TempDir {
    let (directory, budget) = (tempfile::tempdir().unwrap(), MemoryBudget::new(64 << 20));
    let recorder = HistoryRecorder::new(directory.path().join("history"));
    let policy = TablePolicy::new(Arc::default(), "", "", CacheMode::Auto, TableTags::default());
    // Hour 0 is 2027-01-10T00:00Z.
    let get_time = |hour| UnixMillis(1_799_539_200_000).saturating_add(Duration::from_hours(hour));
    for hour in 0..6 * 24 {
        let list_partitions =
            |count| (0..count).map(move |age| format!("region=eu/dt=2027-01-{:02}", 9 + hour / 24 - age));
        let scans: [(_, Vec<_>); 4] = [
            ("orders", list_partitions(3).collect()),
            ("events", list_partitions(2).collect()),
            (SPECIAL_NAME, vec![String::new()]),
            ("archive", vec![format!("shop={hour}")]),
        ];
        for (table, partitions) in scans {
            let mut scan = ScanRecord::new("sales", table, "analyst", vec!["id".into()], 4);
            partitions.iter().for_each(|partition| scan.add_splits(&policy, partition, 4 << 20, 1));
            recorder.record_scan(&scan, get_time(hour), &budget);
        }
    }
    recorder
        .save(ClusterProfile { capacity_bytes: 1 << 30, remote_cost: None }, get_time(6 * 24), &budget)
        .unwrap();
    directory
}

#[test]
fn generated_rules_match_exactly_the_advised_tables() {
    let directory = create_history();
    assert!(
        run_command(&directory, "advise history -o rules.json")
            .stderr
            .starts_with("Windows for 3 of 4 tables use 6.0 MiB of 1.0 GiB")
    );
    let text = fs::read_to_string(directory.path().join("rules.json")).unwrap();
    let rules: nearside_policy::Rules = text.parse().unwrap();
    assert_eq!(
        rules.describe_table_rule("sales", "orders"),
        "rule 1: cache true, partition_column \"dt\", last 3d"
    );
    assert_eq!(rules.describe_table_rule("sales", SPECIAL_NAME), "rule 3: cache true");
    for other_table in ["archive", "b", SPECIAL_NAME.trim()] {
        assert_eq!(rules.describe_table_rule("sales", other_table), "default: bypass");
    }
}

#[test]
fn existing_rules_are_preserved_and_generated_rules_add_no_staleness() {
    let directory = create_history();
    let base_rules = "\u{feff}{\"rules\": [{\"table\": \"events\", \"cache\": false},\r\n\
        {\"table\": \"o.*\", \"memory_only\": true}], \"node_weights\": [{\"node\": \"big\", \"weight\": 2}]}";
    fs::write(directory.path().join("base.json"), base_rules).unwrap();
    run_command(&directory, "advise history --rules base.json -o rules.json");
    let policy = run_command(&directory, "check-rules rules.json").stdout;
    let expected = [
        "rule 1: table \"events\", cache false",
        "rule 2: schema \"sales\", table \"orders\", cache true, memory_only true, partition_column \"dt\", last 3d",
        "rule 3: table \"o.*\", cache true, memory_only true",
    ];
    assert_eq!(policy.lines().take(3).collect::<Vec<_>>(), expected);
    assert!(policy.ends_with("cache true\ndefault: bypass\nnode \"big\": weight 2\n"), "{policy}");

    assert!(
        run_command(&directory, "advise history --rules base.json -o ./base.json")
            .stderr
            .contains("would replace --rules")
    );
    assert_eq!(fs::read_to_string(directory.path().join("base.json")).unwrap(), base_rules);
}

#[test]
fn output_is_written_through_a_symlink_or_pipe_without_replacing_it() {
    let directory = create_history();
    let [target, link, pipe] = ["target.json", "link.json", "pipe"].map(|name| directory.path().join(name));
    let rules = run_command(&directory, "advise history").stdout;

    fs::write(&target, "{}").unwrap();
    symlink(&target, &link).unwrap();
    run_command(&directory, "advise history -o link.json");
    assert!(link.is_symlink() && fs::read_to_string(target).unwrap() == rules);

    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn({
        let pipe = pipe.clone();
        || fs::read_to_string(pipe).unwrap()
    });
    run_command(&directory, "advise history -o pipe");
    assert!(fs::metadata(pipe).unwrap().file_type().is_fifo());
    assert_eq!(reader.join().unwrap(), rules);
}

#[test]
fn invalid_input_is_reported_with_its_cause() {
    let directory = create_history();
    fs::write(directory.path().join("history/1.history"), "invalid").unwrap();
    let cases = [
        ("advise history", 0, "is not a history file"),
        ("advise absent", 1, "There are no scans in \"absent\""),
        ("advise history --capacity 5", 2, "is not a size"),
        ("advise history --scorer warmth", 2, "is not one of heat"),
        ("advise history --heat-threshold 0", 2, "must be a number above zero, but is 0"),
        ("advise history --rules absent.json", 1, "absent.json"),
        ("report history -o absent/report.html", 1, "Cannot write"),
        ("simulate workload --save history", 1, "Cannot create"),
        ("simulate workload --days 1", 2, "2..=60"),
    ];
    for (arguments, expected_code, expected_message) in cases {
        let CommandOutput { exit_code, stderr, .. } = run_command(&directory, arguments);
        assert!(
            exit_code == expected_code && stderr.contains(expected_message),
            "{arguments}: {exit_code} {stderr}"
        );
    }
}

#[test]
fn advice_closes_half_the_gap_to_the_optimum_and_hits_are_predicted() {
    let text = run_command(
        &create_history(),
        "simulate workload --follow-ups 0 --days 14 --cache 3 --sample 300000",
    )
    .stdout;
    let get_percentage = |policy, column: usize| -> f64 {
        let row = text.lines().find_map(|line| line.trim().strip_prefix(policy)).unwrap();
        row.split_whitespace()
            .filter(|cell| cell.ends_with(['%', '-']))
            .nth(column)
            .unwrap()
            .trim_end_matches('%')
            .parse()
            .unwrap()
    };
    assert!(
        (50.0..100.0).contains(&get_percentage("advice by", 2)) && get_percentage("advice by", 4) > 95.0,
        "{text}"
    );
    // With this seed, the plan underestimates the hit rate by 5.8 percentage max_error_points.
    for (policy, max_error_points) in [("no advice", 5.0), ("as an allow list", 7.0)] {
        assert!((get_percentage(policy, 0) - get_percentage(policy, 1)).abs() < max_error_points, "{text}");
    }
}

#[test]
fn history_is_replayed_at_its_recorded_capacity() {
    let text = run_command(&create_history(), "simulate history history").stdout;
    // Each hour reads 7MB, of which 1MB is always new. Once a day, another 2MB is new.
    assert!(text.contains("A cache of 1.0 GiB") && text.contains(" 84.5% "), "{text}");
}

#[test]
fn report_has_four_sections_in_a_browser_and_escapes_table_names() {
    let directory = create_history();
    assert_eq!(run_command(&directory, "report history").exit_code, 0);
    let Some(document) = open_in_chromium(directory.path(), "nearside-report.html") else {
        assert!(std::env::var_os("CI").is_none(), "chromium must be on the PATH when CI is set");
        // The test harness would capture the output of `eprintln!`.
        return writeln!(io::stderr(), "SKIPPED: the report's browser test requires chromium on the PATH")
            .unwrap();
    };
    let get_section = |id| {
        document.split(&format!("<section id=\"{id}\">")).nth(1).unwrap().split("</section>").next().unwrap()
    };
    assert_eq!(["curve", "hits"].map(|id| get_section(id).matches("<circle").count()), [9, 12]);
    let escaped = SPECIAL_NAME.replace('<', "&lt;").replace('>', "&gt;");
    for id in ["heat", "plan"] {
        assert!(
            get_section(id).matches("<tr>").count() == 5 && get_section(id).contains(&escaped),
            "{document}"
        );
    }
    assert!(
        ["<script", "<img", "<link", "url(", "NaN"]
            .iter()
            .all(|forbidden_text| !document.contains(forbidden_text)),
        "{document}"
    );
}

/// Returns the DOM that Chromium builds from `file_name`, or `None` if Chromium is not installed.
fn open_in_chromium(directory: &Path, file_name: &str) -> Option<String> {
    let offline_flags = "--headless --disable-gpu --disable-quic --no-first-run_command --disable-background-networking \
                   --disable-component-update --disable-sync --dump-dom";
    let is_root = fs::metadata(directory).unwrap().uid() == 0;
    let output = Command::new("chromium")
        .args(offline_flags.split(' ').chain(is_root.then_some("--no-sandbox")))
        .arg("--host-resolver-rules=MAP * ~NOTFOUND")
        .arg(format!("--user-data-dir={}", directory.join("profile").display()))
        .arg(directory.join(file_name))
        .output();
    if output.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return None;
    }
    let output = output.unwrap();
    assert!(output.status.success(), "chromium failed: {}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}
