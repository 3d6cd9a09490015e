//! `nearside inspect` and `nearside verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use bytesize::ByteSize;
use nearside_common::Timestamp;
use nearside_store::{EntryKind, InspectError, InspectionDepth};

use crate::directory_usage::{DirectoryUsage, LayerUsage, TableLayerKey};
use crate::output;

const MAX_LISTED_INDEX_ERRORS: usize = 10;

#[derive(clap::Args)]
pub(crate) struct DirectoryArgs {
    /// The cache directories, as in fs.cache.directories. A node may be using them.
    #[arg(required = true, value_name = "DIRECTORY")]
    paths: Vec<PathBuf>,
}

/// The discriminant is the exit code. The highest among all directories is returned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum DirectoryStatus {
    Valid = 0,
    Corrupt = 1,
    Unreadable = 2,
}

impl DirectoryArgs {
    pub(crate) fn inspect_directories(&self) -> ExitCode {
        self.print_reports(InspectionDepth::Index, format_contents)
    }

    pub(crate) fn verify_directories(&self) -> ExitCode {
        self.print_reports(InspectionDepth::Data, format_verification)
    }

    fn print_reports(
        &self,
        depth: InspectionDepth,
        format_report: fn(&DirectoryUsage) -> String,
    ) -> ExitCode {
        let statuses = self.paths.iter().map(|path| match DirectoryUsage::from_directory(path, depth) {
            Ok(usage) => {
                output::print_text(&format!("{}: {}\n", path.display(), format_report(&usage)));
                if usage.is_corrupt() { DirectoryStatus::Corrupt } else { DirectoryStatus::Valid }
            }
            Err(error) => {
                output::print_error(format_args!("{}: {error}", path.display()));
                match error {
                    InspectError::Corrupt(_) => DirectoryStatus::Corrupt,
                    _ => DirectoryStatus::Unreadable,
                }
            }
        });
        ExitCode::from(statuses.max().unwrap_or(DirectoryStatus::Valid) as u8)
    }
}

fn format_contents(usage: &DirectoryUsage) -> String {
    let summary = format!(
        "{} in {} entries, taking {} of {}",
        ByteSize(usage.total_bytes()),
        usage.entry_count(),
        ByteSize(usage.allocated_bytes),
        ByteSize(usage.capacity_bytes),
    );
    let format_values = |layer: &LayerUsage| {
        Some([
            layer.entry_count.to_string(),
            ByteSize(layer.bytes).to_string(),
            format_age(layer.oldest_fill_time),
        ])
    };
    join_report(summary, format_layer_table(usage, ["Entries", "Size", "Oldest"], format_values), usage)
}

fn format_verification(usage: &DirectoryUsage) -> String {
    let entry_count = usage.entry_count();
    if !usage.is_corrupt() {
        return format!("sound: {} in {entry_count} entries", ByteSize(usage.total_bytes()));
    }
    let summary = format!(
        "damaged: {} of {entry_count} entries, and the indexes of {} segments. Queries read the damaged ranges from storage",
        usage.corrupt_entry_count(),
        usage.index_errors.len(),
    );
    let format_values = |layer: &LayerUsage| {
        (layer.corrupt_entry_count > 0)
            .then(|| [layer.entry_count, layer.corrupt_entry_count].map(|count| count.to_string()))
    };
    join_report(summary, format_layer_table(usage, ["Entries", "Damaged"], format_values), usage)
}

/// Joins `summary`, `table` and the first index errors of `usage` with newlines.
fn join_report(summary: String, table: Option<String>, usage: &DirectoryUsage) -> String {
    let errors =
        usage.index_errors.iter().take(MAX_LISTED_INDEX_ERRORS).map(|error| format!(" Error: {error}"));
    [summary].into_iter().chain(table).chain(errors).collect::<Vec<_>>().join("\n")
}

/// Formats a row for each table and layer for which `format_values` returns values. Returns `None` if
/// there are no such rows.
fn format_layer_table<const VALUE_COUNT: usize>(
    usage: &DirectoryUsage,
    value_headings: [&str; VALUE_COUNT],
    format_values: impl Fn(&LayerUsage) -> Option<[String; VALUE_COUNT]>,
) -> Option<String> {
    let key_headings = ["Catalog", "Table", "Layer"];
    let format_row = |(key, layer)| Some(format_key(key).into_iter().chain(format_values(layer)?));
    let rows: Vec<_> = usage.layers.iter().filter_map(format_row).collect();
    (!rows.is_empty()).then(|| {
        output::format_table(key_headings.len(), key_headings.into_iter().chain(value_headings), rows)
    })
}

/// Users choose the names, so control characters are escaped to keep a terminal from interpreting them.
fn format_key(TableLayerKey { namespace, schema, table, layer }: &TableLayerKey) -> [String; 3] {
    let layer = match layer {
        EntryKind::FileRange => "pages",
        EntryKind::Footer => "footers",
        EntryKind::Column => "columns",
        EntryKind::Fragment => "fragments",
    };
    [
        namespace.escape_debug().to_string(),
        format!("{schema}.{table}").escape_debug().to_string(),
        layer.into(),
    ]
}

/// Formats the time since `time` in the largest unit that fits, rounded down.
fn format_age(time: Timestamp) -> String {
    let seconds = Timestamp::now().0.saturating_sub(time.0);
    let units = [(86_400, 'd'), (3600, 'h'), (60, 'm')];
    let (unit_seconds, unit) =
        units.into_iter().find(|(unit_seconds, _)| seconds >= *unit_seconds).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / unit_seconds)
}
