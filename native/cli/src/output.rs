//! Writes the output and the errors of the commands.

use std::error::Error;
use std::fmt::Display;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use comfy_table::{CellAlignment, Row, Table, presets};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) fn print_text(text: &str) {
    // A reader such as `head` can close the pipe early. That must not change the exit code.
    _ = io::stdout().write_all(text.as_bytes());
}

pub(crate) fn print_error(error: impl Display) {
    eprintln!("nearside: {error}");
}

/// Writes the text of `result` to `output_path`, or to standard output if that is `None`. On any error,
/// prints it and returns a failure code.
pub(crate) fn write_result(result: Result<String>, output_path: Option<&Path>) -> ExitCode {
    let result = result.and_then(|text| match output_path {
        Some(path) => {
            replace_file(path, &text).map_err(|error| format!("Cannot write {path:?}: {error}").into())
        }
        None => {
            print_text(&text);
            Ok(())
        }
    });
    result.map_err(print_error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Replaces a regular file atomically, because nodes may be reading it. A symbolic link is followed, and
/// a pipe or device is written directly.
fn replace_file(path: &Path, text: &str) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, text);
    }
    let path = path.canonicalize().unwrap_or_else(|_| path.into());
    let temporary_path = path.with_added_extension("new");
    fs::write(&temporary_path, text)?;
    fs::rename(&temporary_path, path).inspect_err(|_| _ = fs::remove_file(&temporary_path))
}

/// Formats a text table. The first `text_column_count` columns are left-aligned, and the others are
/// right-aligned.
pub(crate) fn format_table(
    text_column_count: usize,
    headings: impl Into<Row>,
    rows: impl IntoIterator<Item = impl Into<Row>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings).add_rows(rows);
    table
        .column_iter_mut()
        .skip(text_column_count)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table.trim_fmt()
}
