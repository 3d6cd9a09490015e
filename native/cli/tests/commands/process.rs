//! Runs the `nearside` executable.

use std::process::Command;

pub(crate) struct CommandOutput {
    pub(crate) exit_code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl CommandOutput {
    /// Returns the exit code, and standard output followed by standard error.
    pub(crate) fn into_code_and_text(self) -> (i32, String) {
        (self.exit_code, self.stdout + &self.stderr)
    }
}

pub(crate) fn run_nearside(configure_command: impl FnOnce(&mut Command) -> &mut Command) -> CommandOutput {
    let output = configure_command(&mut Command::new(env!("CARGO_BIN_EXE_nearside"))).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    CommandOutput { exit_code: output.status.code().unwrap(), stdout, stderr }
}
