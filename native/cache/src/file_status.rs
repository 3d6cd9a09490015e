//! Detects changes to a state file without reading it.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

/// The attributes of a local file that change when the file is replaced or modified.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileStatus {
    inode: u64,
    length: u64,
    modified_at: SystemTime,
}

impl FileStatus {
    pub(crate) fn from_path(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self { inode: metadata.ino(), length: metadata.len(), modified_at: metadata.modified()? })
    }
}
