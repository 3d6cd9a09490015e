//! `simulate placement`.

use crate::process::{CommandOutput, run_nearside};

fn simulate_placement(arguments: &str) -> CommandOutput {
    run_nearside(|command| command.args(["simulate", "placement"]).args(arguments.split(' ')))
}

#[test]
fn only_the_ring_respects_weights_and_moves_few_files() {
    let text = simulate_placement("6 2X2 3x0 --files 100000").stdout;
    let parse_row = |scheme| {
        let row = text.lines().find_map(|line| line.trim().strip_prefix(scheme)).unwrap();
        row.split_whitespace().map(|cell| cell.trim_end_matches('%').parse().unwrap()).collect::<Vec<f64>>()
    };
    let compare_with_ideal = |scheme| {
        let is_within_tolerance = |(actual, ideal): (f64, f64)| (actual / ideal - 1.0).abs() < 0.1;
        parse_row(scheme).into_iter().zip(parse_row("ideal")).map(is_within_tolerance).collect::<Vec<_>>()
    };
    assert_eq!(parse_row("ideal"), [1.0, 1.0, 10.0, 9.091, 1.191]);
    assert_eq!(compare_with_ideal("ring"), [true; 5]);
    assert_eq!(compare_with_ideal("modulo"), [false; 5]);
    assert_eq!(compare_with_ideal("rendezvous")[..2], [false; 2]);
}

#[test]
fn invalid_node_groups_are_rejected_with_the_cause() {
    for (arguments, expected_message) in
        [("1 9x0", "from 2 to"), ("4x100", "cannot be 100"), ("four", "'four'"), ("20000", "to 9999")]
    {
        let output = simulate_placement(arguments);
        assert_eq!(output.exit_code, 2);
        assert!(output.stderr.contains(expected_message), "{arguments}");
    }
}
