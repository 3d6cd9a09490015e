//! The file of invalidated path prefixes that all Hadoop clients on a host share.
//!
//! ```text
//! {"version": 1, "generation": EPOCH, "prefixes": {"hdfs://namenode/sales": EPOCH}}
//! ```
//!
//! The generation is the minimum epoch of every path. A writer holds an exclusive lock on the directory.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use nearside_common::{Epoch, replace_file_atomically};
use nearside_policy::PathPrefix;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::file_status::FileStatus;

const FILE_NAME: &str = "invalidated-paths.json";
const FORMAT_VERSION: u32 = 1;

/// An invalidation that exceeds this number of prefixes starts a new generation.
const MAX_PREFIX_COUNT: usize = 4096;

/// The contents of the file.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct PathEpochs {
    version: u32,
    generation: u64,
    prefixes: BTreeMap<PathPrefix, u64>,
}

impl PathEpochs {
    /// Returns contents that invalidate every path, with an epoch that is later than `previous_epoch`.
    fn create_generation(previous_epoch: Epoch) -> Self {
        let generation = previous_epoch.advance(SystemTime::now()).0;
        Self { version: FORMAT_VERSION, generation, prefixes: BTreeMap::new() }
    }

    /// Returns the latest of the generation and the epochs of the prefixes that cover `uri`.
    pub(crate) fn get_epoch(&self, uri: &str) -> Epoch {
        let covering_prefixes = self.prefixes.iter().filter(|(prefix, _)| prefix.covers(uri));
        Epoch(covering_prefixes.map(|(_, epoch)| *epoch).fold(self.generation, u64::max))
    }
}

/// Invalidates the data under `prefix` in every process whose state directory is `directory`.
pub fn invalidate_path(directory: &Path, prefix: PathPrefix) -> io::Result<()> {
    // Without this check, a mistyped directory would be reported as a successful invalidation.
    if !directory.join(FILE_NAME).try_exists()? {
        return Err(io::Error::other(format!(
            "it has no {FILE_NAME}, so no Hadoop client keeps its state there. Specify the value of \
             nearside.state-directory if that is set, and otherwise the first of fs.cache.directories"
        )));
    }
    let _lock = lock_directory(directory)?;
    let mut epochs = read_file(directory)?.unwrap_or_else(|| PathEpochs::create_generation(Epoch(0)));
    let latest_epoch = Epoch(epochs.prefixes.values().copied().fold(epochs.generation, u64::max));
    epochs.prefixes.insert(prefix, latest_epoch.advance(SystemTime::now()).0);
    if epochs.prefixes.len() > MAX_PREFIX_COUNT {
        epochs = PathEpochs::create_generation(latest_epoch);
    }
    write_file(directory, &epochs)
}

/// One process's cached view of the file.
pub(crate) struct InvalidatedPathsFile {
    directory: PathBuf,
    cached: Mutex<Option<(FileStatus, Arc<PathEpochs>)>>,
}

impl InvalidatedPathsFile {
    pub(crate) fn new(directory: PathBuf) -> Self {
        Self { directory, cached: Mutex::default() }
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the current contents. While the file is unchanged, this makes one `stat` call and returns
    /// the same `Arc`.
    pub(crate) fn load_epochs(&self) -> io::Result<Arc<PathEpochs>> {
        // Get the status before the contents, so that a change between the two causes another read.
        let status = FileStatus::from_path(&self.directory.join(FILE_NAME)).ok();
        if let Some((cached_status, epochs)) = &*self.cached.lock()
            && Some(*cached_status) == status
        {
            return Ok(Arc::clone(epochs));
        }
        let epochs = Arc::new(read_file(&self.directory)?.map_or_else(|| self.recreate_file(), Ok)?);
        *self.cached.lock() = status.map(|status| (status, Arc::clone(&epochs)));
        Ok(epochs)
    }

    /// Replaces a missing or corrupt file. The earlier invalidations are unknown, so this starts a new
    /// generation, unless another process has already done so.
    fn recreate_file(&self) -> io::Result<PathEpochs> {
        fs::create_dir_all(&self.directory)?;
        let _lock = lock_directory(&self.directory)?;
        if let Some(epochs) = read_file(&self.directory)? {
            return Ok(epochs);
        }
        let epochs = PathEpochs::create_generation(Epoch(0));
        write_file(&self.directory, &epochs)?;
        Ok(epochs)
    }
}

fn lock_directory(directory: &Path) -> io::Result<File> {
    let handle = File::open(directory)?;
    handle.lock()?;
    Ok(handle)
}

/// Returns `None` if the file is missing or corrupt, and an error if it has another format version.
fn read_file(directory: &Path) -> io::Result<Option<PathEpochs>> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let bytes = match fs::read(directory.join(FILE_NAME)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        result => result?,
    };
    match serde_json::from_slice(&bytes) {
        Ok(Header { version }) if version != FORMAT_VERSION => Err(io::Error::other(format!(
            "{FILE_NAME} has format version {version}, but this release reads only version {FORMAT_VERSION}"
        ))),
        _ => Ok(serde_json::from_slice(&bytes).ok()),
    }
}

fn write_file(directory: &Path, epochs: &PathEpochs) -> io::Result<()> {
    // The file is world-readable, because the clients must be able to read it after root has written it.
    replace_file_atomically(directory, FILE_NAME, 0o644, &serde_json::to_vec_pretty(epochs)?)
}
