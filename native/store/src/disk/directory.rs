//! The [`Device`] implementation for a cache directory on a file system.
//!
//! ```text
//! DIRECTORY/nearside/   mode 0700
//!   lock                locked with flock by the process that uses the directory
//!   format              the format version and the geometry
//!   data-0              the segments, in one sparse file
//! ```

use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nearside_common::{Fault, FaultScope, replace_file_atomically};
use parking_lot::Mutex;
use rustix::fs::{Advice, FallocateFlags, SeekFrom};
use rustix::io::Errno;

use super::descriptor::redirect_descriptor;
use super::format::FormatError;
use super::uninit_read::try_read_exact;
use super::{Device, Geometry, MissingFile};

pub(super) const STORE_DIRECTORY: &str = "nearside";
const LOCK_FILE: &str = "lock";
pub(super) const FORMAT_FILE: &str = "format";
pub(super) const DATA_FILE: &str = "data-0";

const DIRECTORY_MODE: u32 = 0o700;
const FILE_MODE: u32 = 0o600;

#[derive(Debug, thiserror::Error)]
pub enum DirectoryError {
    #[error("the directory is locked by another process")]
    Locked,
    #[error("{}", FormatError::UnknownVersion(*.0))]
    UnknownFormat(u32),
    #[error("the directory is not writable: {0}")]
    Io(#[from] io::Error),
}

pub struct Directory {
    store_path: PathBuf,
    data_file: File,
    lock_file: Mutex<File>,
    geometry: Geometry,
    /// The `preadv2` flags that make a read fail instead of blocking.
    nonblocking_read_flags: libc::c_int,
}

impl Directory {
    /// Creates `path` if necessary, locks it, and sizes its files to at most `capacity_bytes` in total.
    /// Corrupt files are recorded in `faults`.
    pub fn open(path: &Path, capacity_bytes: u64, faults: &FaultScope) -> Result<Self, DirectoryError> {
        let store_path = path.join(STORE_DIRECTORY);
        let lock_file = create_and_lock_directory(&store_path)?;

        let record_corruption = |message| {
            faults.record_fault(Fault::Corruption, format_args!("Cache directory {path:?}: {message}"));
        };
        let stored_geometry =
            match fs::read(store_path.join(FORMAT_FILE)).map(|bytes| Geometry::decode(&bytes)) {
                Ok(Ok(geometry)) => Some(geometry),
                Ok(Err(FormatError::UnknownVersion(version))) => {
                    return Err(DirectoryError::UnknownFormat(version));
                }
                Ok(Err(FormatError::Corrupt)) => {
                    record_corruption("the format file is corrupt, so the cache starts empty");
                    None
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                Err(error) => return Err(error.into()),
            };

        let data_file = open_private_file(&store_path.join(DATA_FILE))?;
        if let Some(geometry) = stored_geometry
            && data_file.metadata().is_ok_and(|metadata| metadata.len() < geometry.file_bytes())
        {
            record_corruption("the data file is truncated");
        }
        let resized_geometry = stored_geometry.and_then(|geometry| geometry.resize(capacity_bytes));
        if resized_geometry.is_none() {
            data_file.set_len(0)?;
        }
        let geometry = resized_geometry.unwrap_or_else(|| Geometry::for_capacity(capacity_bytes));
        data_file.set_len(geometry.file_bytes())?;
        if stored_geometry != Some(geometry) {
            replace_file_atomically(&store_path, FORMAT_FILE, FILE_MODE, &geometry.encode())?;
        }
        let end = geometry.file_bytes();
        if punch_hole(&data_file, end..end + 1) == Err(Errno::OPNOTSUPP) {
            tracing::warn!(
                "Cache directory {path:?}: the file system does not support hole punching, so expired \
                 and dropped data remains on disk until it is overwritten"
            );
        }
        // tmpfs rejects `RWF_NOWAIT`, and its reads never wait for a device.
        let is_tmpfs = rustix::fs::fstatfs(&data_file).is_ok_and(|stats| stats.f_type == libc::TMPFS_MAGIC);
        let nonblocking_read_flags = if is_tmpfs { 0 } else { libc::RWF_NOWAIT };
        Ok(Self { store_path, data_file, lock_file: Mutex::new(lock_file), geometry, nonblocking_read_flags })
    }

    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    /// Returns whether `name` no longer refers to `open_file`. Errors other than a missing path return
    /// false, because reads and writes report them.
    fn is_unlinked(&self, name: &str, open_file: &File) -> bool {
        match fs::metadata(self.store_path.join(name)) {
            Ok(current) => open_file
                .metadata()
                .is_ok_and(|open| (open.dev(), open.ino()) != (current.dev(), current.ino())),
            Err(error) => matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory),
        }
    }

    /// Fails if the volume has been unmounted, so that the cache does not fill the parent file system.
    fn check_same_file_system(&self) -> io::Result<()> {
        let device_id = self.data_file.metadata()?.dev();
        match self.store_path.ancestors().find_map(|path| fs::metadata(path).ok()) {
            Some(ancestor) if ancestor.dev() != device_id => Err(io::Error::other(
                "the directory is now on a different file system. Restart the node to use it",
            )),
            _ => Ok(()),
        }
    }
}

fn create_and_lock_directory(store_path: &Path) -> Result<File, DirectoryError> {
    fs::DirBuilder::new().recursive(true).mode(DIRECTORY_MODE).create(store_path)?;
    fs::set_permissions(store_path, Permissions::from_mode(DIRECTORY_MODE))?;
    let lock_file = open_private_file(&store_path.join(LOCK_FILE))?;
    lock_file.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => DirectoryError::Locked,
        TryLockError::Error(error) => error.into(),
    })?;
    Ok(lock_file)
}

fn open_private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).write(true).create(true).truncate(false).mode(FILE_MODE).open(path)
}

fn punch_hole(file: &File, range: Range<u64>) -> Result<(), Errno> {
    let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    rustix::fs::fallocate(file, flags, range.start, range.end - range.start)
}

impl Device for Directory {
    fn try_read_nonblocking<'a>(&self, buffer: &'a mut [MaybeUninit<u8>], position: u64) -> Option<&'a [u8]> {
        try_read_exact(&self.data_file, buffer, position, self.nonblocking_read_flags)
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        // A regular file gives a short read only at its end.
        self.data_file.read_at(buffer, position)
    }

    fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        self.data_file.write_all_at(bytes, position)
    }

    fn discard(&self, range: Range<u64>) -> io::Result<()> {
        // Start-up discards every free segment, and `lseek` is much cheaper than `fallocate`.
        let is_hole = match rustix::fs::seek(&self.data_file, SeekFrom::Data(range.start)) {
            Ok(next_data_position) => next_data_position >= range.end,
            Err(error) => error == Errno::NXIO,
        };
        match if is_hole { Ok(()) } else { punch_hole(&self.data_file, range) } {
            Err(Errno::OPNOTSUPP) => Ok(()),
            result => Ok(result?),
        }
    }

    fn flush(&self, range: Range<u64>) -> io::Result<()> {
        self.data_file.sync_data()?;
        Ok(rustix::fs::fadvise(
            &self.data_file,
            range.start,
            NonZeroU64::new(range.end - range.start),
            Advice::DontNeed,
        )?)
    }

    fn find_missing_file(&self) -> Option<MissingFile> {
        if self.is_unlinked(DATA_FILE, &self.data_file) {
            // Truncation frees the blocks that the descriptor retains. A renamed file is not modified.
            if self.data_file.metadata().is_ok_and(|file| file.nlink() == 0) {
                _ = self.data_file.set_len(0);
            }
            return Some(MissingFile::Data);
        }
        let is_format_missing = matches!(self.store_path.join(FORMAT_FILE).try_exists(), Ok(false));
        (is_format_missing || self.is_unlinked(LOCK_FILE, &self.lock_file.lock()))
            .then_some(MissingFile::Metadata)
    }

    fn recreate_files(&self) -> io::Result<()> {
        self.check_same_file_system()?;
        let mut lock_file = self.lock_file.lock();
        if self.is_unlinked(LOCK_FILE, &lock_file) {
            *lock_file = create_and_lock_directory(&self.store_path).map_err(io::Error::other)?;
        }
        if self.is_unlinked(DATA_FILE, &self.data_file) {
            let data_file = open_private_file(&self.store_path.join(DATA_FILE))?;
            // A replacement file is emptied, because the index does not describe its contents.
            data_file.set_len(0)?;
            data_file.set_len(self.geometry.file_bytes())?;
            redirect_descriptor(&self.data_file, &data_file)?;
        }
        replace_file_atomically(&self.store_path, FORMAT_FILE, FILE_MODE, &self.geometry.encode())
    }

    fn release(&self) {
        // If unlocking fails, closing the file releases the lock.
        _ = self.lock_file.lock().unlock();
    }
}
