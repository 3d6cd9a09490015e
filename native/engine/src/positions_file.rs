//! The file in which a coordinator keeps the workers' ring positions across restarts.

use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{fs, io};

use nearside_common::{Fault, FaultScope, hash_fields, replace_file_atomically};
use nearside_placement::SplitPlacer;
use parking_lot::Mutex;

use crate::protocol::CatalogConfig;

/// Serializes writes, because several catalogs can have the same file.
static WRITE_LOCK: Mutex<()> = Mutex::new(());

pub(crate) struct PositionsFile {
    directory: PathBuf,
    name: String,
    /// The snapshot that this catalog wrote last.
    saved_snapshot: Mutex<Vec<u8>>,
}

impl PositionsFile {
    /// Returns `None` unless this node is a coordinator. The catalogs of a namespace have one file, because
    /// they share cached data and must therefore agree on its owners.
    pub(crate) fn from_config(config: &CatalogConfig) -> Option<Self> {
        let scope: [&[u8]; 2] = match &config.namespace {
            Some(namespace) => [b"namespace", namespace.as_bytes()],
            None => [b"catalog", config.catalog_name.as_bytes()],
        };
        Some(Self {
            directory: Path::new(config.state_directory.as_ref()?).into(),
            name: format!("ring-{:032x}", hash_fields(&scope)),
            saved_snapshot: Mutex::default(),
        })
    }

    /// Without a valid file, each worker gets the position of its own id.
    pub(crate) fn restore_positions(&self, placer: &mut SplitPlacer) {
        let path = self.directory.join(&self.name);
        let result = fs::read(&path).and_then(|snapshot| {
            placer.restore_positions(&snapshot, Instant::now()).map_err(io::Error::other)
        });
        if let Err(error) = result
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::warn!("Ignoring the ring positions in {path:?}, so some cached data may move: {error}");
        }
    }

    /// Writes the positions if they have changed or the file has been deleted. Does not hold the lock of
    /// `placer` during I/O. A failure is recorded in `faults`, and the next call tries again.
    pub(crate) fn save_positions(&self, placer: &Mutex<SplitPlacer>, faults: &FaultScope) {
        let mut saved_snapshot = self.saved_snapshot.lock();
        let snapshot = placer.lock().snapshot_positions(Instant::now());
        let path = self.directory.join(&self.name);
        if snapshot == *saved_snapshot && path.exists() {
            return;
        }
        let _guard = WRITE_LOCK.lock();
        match replace_file_atomically(&self.directory, &self.name, 0o600, &snapshot) {
            Ok(()) => *saved_snapshot = snapshot,
            // The state directory was deleted. It is created again with the epochs file.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => faults.record_fault(
                Fault::DiskError,
                format_args!(
                    "Cannot save the ring positions in {path:?} (nearside.state-directory): {error}"
                ),
            ),
        }
    }
}
