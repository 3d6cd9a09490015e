//! A catalog's settings and their validation. The property names are the same in every engine.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nearside_common::MemoryBudget;
use nearside_policy::DataSize;
use nearside_store::{DirectoryError, Geometry};

use crate::StateError;
use crate::identity::Namespace;

pub(crate) const DIRECTORIES: &str = "fs.cache.directories";
const MAX_SIZES: &str = "fs.cache.max-sizes";
const MAX_PERCENTAGES: &str = "fs.cache.max-disk-usage-percentages";
const MEMORY_SIZE: &str = "nearside.memory-size";
const NAMESPACE: &str = "nearside.namespace";
const STATE_DIRECTORY: &str = "nearside.state-directory";

const MAX_NAMESPACE_LENGTH: usize = 128;
const MAX_DEFAULT_MEMORY_BYTES: u64 = 4 << 30;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub catalog: String,
    /// Catalogs with the same namespace share their epochs and entries.
    pub namespace: Option<String>,
    /// The catalog's other settings that determine which storage a URI refers to.
    pub endpoints: String,
    pub directories: Vec<PathBuf>,
    /// The capacity of each directory in bytes. Empty if `max_disk_usage_percentages` is set.
    pub max_sizes: Vec<u64>,
    /// The capacity of each directory as a percentage of its file system. Empty if `max_sizes` is set.
    pub max_disk_usage_percentages: Vec<u64>,
    pub ttl: Duration,
    /// The node's memory budget in bytes. The default is a quarter of `off_heap_bytes`, up to 4 GiB.
    pub memory_size: Option<u64>,
    /// The memory of the machine or container, minus the maximum Java heap.
    pub off_heap_bytes: u64,
    /// The directory of the epochs file, which only a coordinator has, or of a Hadoop client's file of
    /// invalidated paths.
    pub state_directory: Option<PathBuf>,
    /// Set only for a cache of paths: the number of Hadoop clients that share each directory in equal parts.
    /// Zero, for Trino's cache manager, leaves the directories undivided, so that connectors can share them.
    pub process_count: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{MAX_SIZES} and {MAX_PERCENTAGES} are both set. Remove one of them")]
    BothSizesAndPercentages,
    #[error("{DIRECTORIES} is set, but has no size. Set {MAX_SIZES} or {MAX_PERCENTAGES}")]
    MissingSizes,
    #[error(
        "{DIRECTORIES} lists {directory_count} and {property} lists {size_count} values, \
         but they must have the same number of values"
    )]
    MismatchedListLengths { directory_count: usize, property: &'static str, size_count: usize },
    #[error("{MAX_PERCENTAGES} contains {0}, but each value must be between 1 and 100")]
    InvalidPercentage(u64),
    #[error(
        "{property} sets the size of {path:?} to {}, but it must be between {} and {}",
        DataSize(*.bytes), DataSize(Geometry::MIN_CAPACITY), DataSize(Geometry::MAX_CAPACITY)
    )]
    InvalidDiskSize { property: &'static str, path: PathBuf, bytes: u64 },
    #[error(
        "{property} is too small to divide {path:?} among {process_count} nearside.processes. \
         Each process needs at least {}",
        DataSize(Geometry::MIN_CAPACITY)
    )]
    TooManyProcesses { property: &'static str, path: PathBuf, process_count: u64 },
    #[error("{MEMORY_SIZE} is {}, but it must be at least {}", DataSize(*.0), DataSize(MemoryBudget::MIN_BYTES))]
    InvalidMemorySize(u64),
    #[error(
        "{MEMORY_SIZE} is {}, but another catalog set it to {}. \
         All catalogs of a node share the memory, so they must set the same value",
        DataSize(*.requested_bytes), DataSize(*.current_bytes)
    )]
    ConflictingMemorySize { requested_bytes: u64, current_bytes: u64 },
    #[error(
        "{property} sets the size of {path:?} to {}, but another catalog set it to {}. \
         Catalogs that share a directory must set the same size",
        DataSize(*.requested_bytes), DataSize(*.current_bytes)
    )]
    ConflictingDiskSize { property: &'static str, path: PathBuf, requested_bytes: u64, current_bytes: u64 },
    #[error("{DIRECTORIES} lists {0:?} twice")]
    DuplicateDirectory(PathBuf),
    #[error("Cannot use {path:?} in {DIRECTORIES}: {cause}")]
    UnusableDirectory { path: PathBuf, cause: DirectoryError },
    #[error(
        "Cannot start the disk cache for {path:?} in {DIRECTORIES}: {cause}. {MEMORY_SIZE} may be too small"
    )]
    DiskStartFailed { path: PathBuf, cause: std::io::Error },
    #[error(
        "{NAMESPACE} is {0:?}, \
         but it must be 1 to {MAX_NAMESPACE_LENGTH} letters, digits, dots, hyphens or underscores"
    )]
    InvalidNamespace(String),
    #[error("Cannot use {path:?} as {STATE_DIRECTORY}: {cause}")]
    UnusableStateDirectory { path: PathBuf, cause: StateError },
    #[error(
        "{STATE_DIRECTORY} is {requested:?}, but another catalog of this namespace set it to {current:?}. \
         Catalogs that share a namespace must set the same value"
    )]
    ConflictingStateDirectory { requested: PathBuf, current: PathBuf },
}

/// The validated settings of one cache directory.
pub(crate) struct DiskSettings {
    /// The canonical path.
    pub(crate) path: PathBuf,
    pub(crate) capacity_bytes: u64,
    /// The property from which `capacity_bytes` was computed, for error messages.
    pub(crate) size_property: &'static str,
}

impl Settings {
    /// Returns the catalog's namespace. Like a catalog name, a namespace name is case-insensitive.
    pub(crate) fn resolve_namespace(&self) -> Result<Namespace, SettingsError> {
        let Some(name) = &self.namespace else {
            return Ok(Namespace::for_catalog(&self.catalog, &self.endpoints));
        };
        let has_valid_characters =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
        if !has_valid_characters || !(1..=MAX_NAMESPACE_LENGTH).contains(&name.len()) {
            return Err(SettingsError::InvalidNamespace(name.clone()));
        }
        Ok(Namespace::from_shared_name(&name.to_ascii_lowercase()))
    }

    pub(crate) fn validate_memory_size(&self) -> Result<Option<u64>, SettingsError> {
        match self.memory_size {
            Some(bytes) if bytes < MemoryBudget::MIN_BYTES => Err(SettingsError::InvalidMemorySize(bytes)),
            memory_size => Ok(memory_size),
        }
    }

    pub(crate) fn default_memory_bytes(&self) -> u64 {
        (self.off_heap_bytes / 4).clamp(MemoryBudget::MIN_BYTES, MAX_DEFAULT_MEMORY_BYTES)
    }

    /// Creates the directories that are missing, and computes the capacity of each.
    pub(crate) fn resolve_disks(&self) -> Result<Vec<DiskSettings>, SettingsError> {
        let percentages = &self.max_disk_usage_percentages;
        let (property, values) = match (self.max_sizes.is_empty(), percentages.is_empty()) {
            (false, false) => return Err(SettingsError::BothSizesAndPercentages),
            (true, true) if !self.directories.is_empty() => return Err(SettingsError::MissingSizes),
            (_, true) => (MAX_SIZES, &self.max_sizes),
            (_, false) => (MAX_PERCENTAGES, percentages),
        };
        let (directory_count, size_count) = (self.directories.len(), values.len());
        if size_count != directory_count {
            return Err(SettingsError::MismatchedListLengths { directory_count, property, size_count });
        }
        if let Some(percentage) = percentages.iter().find(|percentage| !(1..=100).contains(*percentage)) {
            return Err(SettingsError::InvalidPercentage(*percentage));
        }
        let process_count = u64::from(self.process_count.unwrap_or(1).max(1));
        let mut disks = Vec::<DiskSettings>::new();
        for (path, value) in self.directories.iter().zip(values) {
            let (path, file_system_bytes) = prepare_directory(path)
                .map_err(|cause| SettingsError::UnusableDirectory { path: path.clone(), cause })?;
            let capacity_bytes = match property {
                MAX_PERCENTAGES => {
                    (file_system_bytes / 100 * value / process_count).min(Geometry::MAX_CAPACITY)
                }
                _ => value / process_count,
            };
            if process_count > 1 && capacity_bytes < Geometry::MIN_CAPACITY {
                return Err(SettingsError::TooManyProcesses { property, path, process_count });
            }
            if !(Geometry::MIN_CAPACITY..=Geometry::MAX_CAPACITY).contains(&capacity_bytes) {
                return Err(SettingsError::InvalidDiskSize { property, path, bytes: capacity_bytes });
            }
            if disks.iter().any(|disk| disk.path == path) {
                return Err(SettingsError::DuplicateDirectory(path));
            }
            disks.push(DiskSettings { path, capacity_bytes, size_property: property });
        }
        Ok(disks)
    }
}

/// Creates the directory if it is missing. Returns its canonical path and the size of its file system.
fn prepare_directory(path: &Path) -> Result<(PathBuf, u64), DirectoryError> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let file_system = rustix::fs::statvfs(path).map_err(std::io::Error::from)?;
    Ok((path.canonicalize()?, file_system.f_blocks * file_system.f_frsize))
}
