//! Runs the rules files and the commands that the manual shows.

use std::fs;
use std::path::Path;
use std::time::Duration;

use nearside_cache::{FileContext, Node, Settings};
use nearside_common::FaultScope;
use nearside_store::Directory;

use crate::process::run_nearside;

/// Returns the text of `path` if it is a Markdown file, or of all Markdown files below it if it is a directory.
fn read_markdown(path: &Path) -> String {
    if path.is_dir() {
        let mut children: Vec<_> = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()).collect();
        children.sort();
        children.iter().map(|child| read_markdown(child)).collect()
    } else if path.extension() == Some("md".as_ref()) {
        fs::read_to_string(path).unwrap()
    } else {
        String::new()
    }
}

/// Returns the fenced code blocks of `language` in the manual and the README.
fn find_code_blocks(language: &str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let text = read_markdown(&root.join("docs")) + &read_markdown(&root.join("README.md"));
    let blocks: Vec<_> =
        text.split("```").filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect();
    assert!(!blocks.is_empty(), "the manual has no {language} code blocks");
    blocks.into_iter().map(String::from).collect()
}

/// Runs `command_line` in `directory`, ignoring a trailing comment, and asserts that it succeeds.
fn assert_command_succeeds(directory: &Path, command_line: &str) {
    let arguments = command_line.split_whitespace().skip(1).take_while(|word| *word != "#");
    let (exit_code, text) =
        run_nearside(|command| command.args(arguments).current_dir(directory)).into_code_and_text();
    assert_eq!(exit_code, 0, "{command_line}: {text}");
}

#[test]
fn every_rules_file_is_accepted() {
    let directory = tempfile::tempdir().unwrap();
    for rules in find_code_blocks("json") {
        fs::write(directory.path().join("rules.json"), rules).unwrap();
        assert_command_succeeds(directory.path(), "nearside check-rules rules.json");
    }
}

#[test]
fn every_command_succeeds() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    for disk in ["ssd1", "ssd2"] {
        Directory::open(&directory.join(disk), 16 << 20, &FaultScope::default()).unwrap();
    }
    // `invalidate` requires the state that a Hadoop client creates when it first opens a file.
    let (state_directory, ttl) = (Some(directory.join("ssd1")), Duration::from_hours(1));
    let hadoop_settings = Settings { state_directory, ttl, process_count: Some(1), ..Settings::default() };
    Node::default()
        .open_cache(&hadoop_settings)
        .unwrap()
        .apply_path_policy(Default::default(), FileContext::default());
    for file_name in ["base.json", "own.json", "rules.json"] {
        fs::write(directory.join(file_name), r#"{"rules": []}"#).unwrap();
    }
    fs::create_dir_all(directory.join("var/nearside/history")).unwrap();
    assert_command_succeeds(
        directory,
        "nearside simulate workload --tables 5 --queries 50 --save var/nearside/history/hive",
    );
    // A generated history has no cache capacity, so each command that reads it needs `--capacity`.
    let script =
        find_code_blocks("sh").concat().replace("/mnt/", "").replace("/hive ", "/hive --capacity 1TB ");
    let command_lines: Vec<_> = script.lines().filter(|line| line.starts_with("nearside ")).collect();
    assert!(!command_lines.is_empty(), "the manual has no nearside commands");
    command_lines.into_iter().for_each(|command_line| assert_command_succeeds(directory, command_line));
}
