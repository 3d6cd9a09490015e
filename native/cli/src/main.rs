//! The `nearside` command.

mod advisor;
mod check_rules;
mod directory_usage;
mod inspect;
mod invalidate;
mod output;
mod placement;

use std::process::ExitCode;

use clap::Parser;

use crate::output::write_result;

/// Tools for Nearside, the worker-local cache for Trino, PrestoDB and Hadoop clients.
#[derive(Parser)]
#[command(
    name = "nearside",
    version,
    after_help = "Examples:\n  nearside inspect /mnt/ssd1\n  nearside check-rules rules.json\n  \
                  nearside report var/nearside/history/hive\n  nearside simulate workload"
)]
enum Command {
    /// Lists the contents of cache directories by table and layer, without modifying them.
    #[command(after_help = "Example:\n  nearside inspect /mnt/ssd1 /mnt/ssd2")]
    Inspect(inspect::DirectoryArgs),
    /// Verifies every checksum in cache directories, without modifying them.
    #[command(after_help = "Exits with 0 if no damage is found, 1 if a directory is damaged, and 2 if a \
                            directory cannot be read.\n\nExample:\n  nearside verify /mnt/ssd1")]
    Verify(inspect::DirectoryArgs),
    /// Validates a rules file and prints its rules.
    #[command(after_help = "Exits with 0 if the file is valid, and 1 otherwise.\n\nExamples:\n  \
                            nearside check-rules rules.json\n  \
                            nearside check-rules rules.json sales.orders dt=2027-01-03")]
    CheckRules(check_rules::CheckRulesArgs),
    /// Invalidates and deletes the data that this host's Hadoop clients have cached under a path.
    #[command(after_help = "Example:\n  nearside invalidate hdfs://namenode/warehouse/sales /mnt/ssd1")]
    Invalidate(invalidate::InvalidateArgs),
    /// Computes a cache plan from an access history, and writes it as a rules file.
    #[command(
        after_help = "Example:\n  nearside advise var/nearside/history/hive --rules base.json -o rules.json"
    )]
    Advise(advisor::AdviseArgs),
    /// Writes an HTML report with the miss-ratio curve, the hit rate over time, a heat map and the plan.
    #[command(after_help = "Example:\n  nearside report var/nearside/history/hive -o report.html")]
    Report(advisor::ReportArgs),
    /// Simulates Nearside on an access history, a synthetic workload or a list of nodes.
    #[command(
        subcommand,
        after_help = "Examples:\n  nearside simulate history var/nearside/history/hive\n  \
                      nearside simulate workload\n  nearside simulate placement 450"
    )]
    Simulate(Simulation),
}

#[derive(clap::Subcommand)]
enum Simulation {
    /// Replays an access history with and without advice, and compares both with LRU, LRFU and the offline optimum.
    #[command(after_help = "Example:\n  nearside simulate history var/nearside/history/hive --capacity 20TB")]
    History(advisor::SimulateHistoryArgs),
    /// Generates a synthetic workload, and replays it as `simulate history` does.
    #[command(after_help = "Examples:\n  nearside simulate workload --seed 7 --cache 10\n  \
                            nearside simulate workload --save sample")]
    Workload(advisor::SimulateWorkloadArgs),
    /// Compares the hash ring with modulo hashing and unweighted rendezvous hashing.
    #[command(
        after_help = "Examples:\n  nearside simulate placement 450\n  nearside simulate placement 40 10x2 5x0"
    )]
    Placement(placement::SimulatePlacementArgs),
}

fn main() -> ExitCode {
    match Command::parse() {
        Command::Inspect(args) => args.inspect_directories(),
        Command::Verify(args) => args.verify_directories(),
        Command::CheckRules(args) => write_result(args.check_rules(), None),
        Command::Invalidate(args) => write_result(args.invalidate_prefix(), None),
        Command::Advise(args) => write_result(args.generate_rules(), args.output.as_deref()),
        Command::Report(args) => write_result(args.render_report(), Some(&args.output)),
        Command::Simulate(Simulation::History(args)) => write_result(args.compare_policies(), None),
        Command::Simulate(Simulation::Workload(args)) => write_result(args.compare_policies(), None),
        Command::Simulate(Simulation::Placement(args)) => args.print_comparison(),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use clap::error::ErrorKind;

    use super::*;

    /// Checks the help of `command` and its subcommands. `invocation` is the command line of `command`,
    /// such as `nearside simulate`.
    fn check_examples(command: &clap::Command, invocation: &str) {
        let help =
            Command::try_parse_from(invocation.split(' ').chain(["--help"])).err().unwrap().to_string();
        let (_, examples) =
            help.split_once("\nExample").unwrap_or_else(|| panic!("`{invocation}` has no example"));
        for example in examples.lines().skip(1).map(str::trim) {
            assert!(example.starts_with(invocation), "`{example}` does not start with `{invocation}`");
            Command::try_parse_from(example.split(' ')).unwrap_or_else(|error| panic!("{example}: {error}"));
        }
        for subcommand in command.get_subcommands() {
            check_examples(subcommand, &format!("{invocation} {}", subcommand.get_name()));
        }
    }

    #[test]
    fn help_of_every_command_has_valid_examples() {
        check_examples(&Command::command(), "nearside");
    }

    #[test]
    fn version_option_prints_the_package_version() {
        let output = Command::try_parse_from(["nearside", "--version"]).err().unwrap();
        assert_eq!(output.kind(), ErrorKind::DisplayVersion);
        assert_eq!(output.to_string(), concat!("nearside ", env!("CARGO_PKG_VERSION"), "\n"));
    }
}
