//! The directory of one catalog's history files. A file is named `<start time in Unix ms>.history`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use nearside_common::UnixMillis;
use percent_encoding::percent_encode_byte;

const FILE_SUFFIX: &str = ".history";

pub(super) struct HistoryFile {
    pub(super) start_time: UnixMillis,
    pub(super) path: PathBuf,
    pub(super) size_bytes: u64,
}

/// Returns the history directory of `catalog` in the coordinator's `state_directory`.
///
/// Only `%`, `/` and `.` are percent-encoded. `utf8_percent_encode` would also encode every non-ASCII
/// character, which would change the names of existing directories.
pub fn get_history_directory(state_directory: &Path, catalog: &str) -> PathBuf {
    let mut name = String::new();
    for character in catalog.chars() {
        match character {
            '%' | '/' | '.' => name.push_str(percent_encode_byte(character as u8)),
            _ => name.push(character),
        }
    }
    state_directory.join("history").join(name)
}

/// Returns the history files in `directory`, oldest first.
pub(super) fn list_files(directory: &Path) -> io::Result<Vec<HistoryFile>> {
    let parse_entry = |entry: fs::DirEntry| {
        let start_time = UnixMillis(entry.file_name().to_str()?.strip_suffix(FILE_SUFFIX)?.parse().ok()?);
        Some(HistoryFile { start_time, path: entry.path(), size_bytes: entry.metadata().ok()?.len() })
    };
    let mut files: Vec<_> = fs::read_dir(directory)?.flatten().filter_map(parse_entry).collect();
    files.sort_unstable_by_key(|file| file.start_time);
    Ok(files)
}

/// Creates `path` and its missing ancestors, with access only for the owner.
pub(super) fn create_directory(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Creates an empty history file. If the name for `start_time` exists, the next unused millisecond is used.
pub(super) fn create_file(directory: &Path, start_time: UnixMillis) -> io::Result<PathBuf> {
    create_directory(directory)?;
    let mut millis = start_time.0;
    loop {
        let path = directory.join(format!("{millis}{FILE_SUFFIX}"));
        match File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => millis += 1,
            result => return result.map(|_| path),
        }
    }
}
