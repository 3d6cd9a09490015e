//! Atomic and durable replacement of a small file.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Replaces the file `name` in `directory` with `bytes`. A concurrent reader, or a restart after a
/// crash, sees either the complete old contents or the complete new contents.
///
/// The file gets the permissions `mode` regardless of the umask, and is synced before this function
/// returns. Callers must serialize calls for the same file, because they share a temporary file.
pub fn replace_file_atomically(directory: &Path, name: &str, mode: u32, bytes: &[u8]) -> io::Result<()> {
    let path = directory.join(name);
    let temporary_path = path.with_extension("new");
    // A stale temporary file may belong to another user, so it is removed instead of truncated.
    _ = fs::remove_file(&temporary_path);
    let mut temporary_file = File::create_new(&temporary_path)?;
    temporary_file.set_permissions(Permissions::from_mode(mode))?;
    temporary_file.write_all(bytes)?;
    temporary_file.sync_all()?;
    fs::rename(temporary_path, path)?;
    File::open(directory)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replaces_contents_and_mode_despite_a_stale_temporary_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("state");
        fs::write(&path, "old").unwrap();
        fs::write(path.with_extension("new"), "stale").unwrap();

        replace_file_atomically(directory.path(), "state", 0o666, b"new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o666);
        assert!(!path.with_extension("new").exists());
    }
}
