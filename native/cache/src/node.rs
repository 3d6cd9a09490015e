//! The memory, disks and namespaces of one process, which all of its catalogs share.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nearside_common::{FaultCounts, ReservationPool};
use nearside_store::{Directory, DirectoryError, Disk, DiskState, Retention, StoreContext};
use parking_lot::Mutex;

use crate::epochs::InvalidationLog;
use crate::invalidated_paths::InvalidatedPathsFile;
use crate::path_policy::PathPolicy;
use crate::settings::{DIRECTORIES, DiskSettings};
use crate::{Cache, Invalidation, Settings, SettingsError};

/// The subdirectory in which the engines' built-in caches store their data.
const BUILT_IN_CACHE_DIRECTORY: &str = "LOCAL";

/// Owns the shared resources. Each resource is released when the last catalog that uses it closes.
#[derive(Clone, Default)]
pub struct Node(Arc<Mutex<NodeResources>>);

#[derive(Default)]
struct NodeResources {
    context: Option<Arc<StoreContext>>,
    /// Counts the fetched bytes that wait for version validation.
    pending_fill_pool: ReservationPool,
    retention: Arc<Retention>,
    /// The number of open catalogs that set `nearside.memory-size`.
    memory_size_catalog_count: usize,
    disks: HashMap<PathBuf, SharedDisk>,
    namespaces: HashMap<String, SharedNamespace>,
}

/// A disk, with the canonical path and the capacity with which it was opened.
#[derive(Clone)]
pub(crate) struct ConfiguredDisk {
    pub(crate) path: PathBuf,
    pub(crate) capacity_bytes: u64,
    pub(crate) disk: Arc<Disk>,
}

struct SharedDisk {
    configured: ConfiguredDisk,
    catalog_count: usize,
}

#[derive(Default)]
struct SharedNamespace {
    /// The time to live of each open catalog in the namespace. The tiers purge by the shortest.
    ttls: Vec<Duration>,
    invalidation_log: Option<Arc<InvalidationLog>>,
}

/// One catalog's references to the node's resources.
pub(crate) struct CatalogResources {
    pub(crate) context: Arc<StoreContext>,
    pub(crate) pending_fill_pool: ReservationPool,
    pub(crate) retention: Arc<Retention>,
    pub(crate) disks: Vec<ConfiguredDisk>,
    /// `None` except on a coordinator.
    pub(crate) invalidation_log: Option<Arc<InvalidationLog>>,
    pub(crate) fault_counts: Arc<FaultCounts>,
}

/// Releases one catalog's use of the node's resources when it is dropped.
pub(crate) struct ResourceGuard {
    node: Node,
    namespace: String,
    ttl: Duration,
    sets_memory_size: bool,
    directories: Vec<PathBuf>,
    fault_counts: Arc<FaultCounts>,
}

impl Node {
    /// Validates `settings`, and opens a catalog's cache. Its disks recover in the background.
    pub fn open_cache(&self, settings: &Settings) -> Result<Arc<Cache>, SettingsError> {
        let (namespace, memory_size) = (settings.resolve_namespace()?, settings.validate_memory_size()?);
        let all_disk_settings = settings.resolve_disks()?;
        let mut resources = {
            let mut shared = self.0.lock();
            let context = shared.acquire_context(memory_size, settings.default_memory_bytes())?;
            shared.update_ttls(namespace.name(), |ttls| ttls.push(settings.ttl));
            let fault_counts = Arc::default();
            context.faults().add_catalog(&fault_counts);
            CatalogResources {
                context,
                pending_fill_pool: shared.pending_fill_pool.clone(),
                retention: Arc::clone(&shared.retention),
                disks: Vec::new(),
                invalidation_log: None,
                fault_counts,
            }
        };
        // If a later step fails, the guard releases the resources that were acquired before it.
        let mut guard = ResourceGuard {
            node: self.clone(),
            namespace: namespace.name().into(),
            ttl: settings.ttl,
            sets_memory_size: memory_size.is_some(),
            directories: Vec::new(),
            fault_counts: Arc::clone(&resources.fault_counts),
        };
        let path_policy = settings.process_count.map(|_| {
            let state_directory = settings.state_directory.as_ref().or(settings.directories.first());
            PathPolicy::new(state_directory.cloned().map(InvalidatedPathsFile::new))
        });
        if path_policy.is_none()
            && let Some(directory) = &settings.state_directory
        {
            resources.invalidation_log =
                Some(self.0.lock().acquire_invalidation_log(namespace.name(), directory)?);
        }
        for disk_settings in all_disk_settings {
            let disk = match settings.process_count {
                None | Some(0) => Some(self.0.lock().acquire_disk(&disk_settings, &resources)?),
                Some(process_count) => {
                    self.0.lock().acquire_process_disk(&disk_settings, process_count, &resources)?
                }
            };
            if let Some(disk) = disk {
                guard.directories.push(disk.path.clone());
                resources.disks.push(disk);
            }
        }
        Ok(Arc::new(Cache::new(namespace, settings.ttl, resources, guard, path_policy)))
    }
}

impl NodeResources {
    /// Returns the node's store context, and creates it for the first catalog.
    fn acquire_context(
        &mut self,
        configured_bytes: Option<u64>,
        default_bytes: u64,
    ) -> Result<Arc<StoreContext>, SettingsError> {
        let initial_bytes = configured_bytes.unwrap_or(default_bytes);
        let context = self.context.get_or_insert_with(|| Arc::new(StoreContext::new(initial_bytes)));
        if let Some(requested_bytes) = configured_bytes {
            let current_bytes = context.budget().limit();
            if self.memory_size_catalog_count > 0 && current_bytes != requested_bytes {
                return Err(SettingsError::ConflictingMemorySize { requested_bytes, current_bytes });
            }
            // A configured size replaces the default, in whichever order the catalogs are opened.
            context.budget().set_limit(requested_bytes);
            self.memory_size_catalog_count += 1;
        }
        Ok(Arc::clone(context))
    }

    /// Applies `update` to the TTLs of `namespace`. When the last TTL is removed, [`Retention`] retains it,
    /// so that the namespace's remaining entries on disk still expire on time.
    fn update_ttls(&mut self, namespace: &str, update: impl FnOnce(&mut Vec<Duration>)) {
        let ttls = &mut self.namespaces.entry(namespace.into()).or_default().ttls;
        update(ttls);
        match ttls.iter().min() {
            Some(shortest_ttl) => self.retention.set_ttl(namespace, *shortest_ttl),
            None => _ = self.namespaces.remove(namespace),
        }
    }

    fn acquire_invalidation_log(
        &mut self,
        namespace: &str,
        directory: &Path,
    ) -> Result<Arc<InvalidationLog>, SettingsError> {
        let shared_log = &mut self.namespaces.entry(namespace.into()).or_default().invalidation_log;
        match shared_log {
            Some(log) if log.directory() == directory => Ok(Arc::clone(log)),
            Some(log) => Err(SettingsError::ConflictingStateDirectory {
                requested: directory.into(),
                current: log.directory().into(),
            }),
            None => {
                let log = InvalidationLog::open(directory, namespace).map_err(|cause| {
                    SettingsError::UnusableStateDirectory { path: directory.into(), cause }
                })?;
                for Invalidation { key, epoch } in log.list_latest_invalidations() {
                    self.retention.record_invalidation(namespace, key, epoch);
                }
                Ok(Arc::clone(shared_log.insert(Arc::new(log))))
            }
        }
    }

    /// Opens the first of the `process_count` subdirectories that is neither locked by another process nor
    /// owned by another user. Returns `None` if there is no such subdirectory.
    fn acquire_process_disk(
        &mut self,
        settings: &DiskSettings,
        process_count: u32,
        resources: &CatalogResources,
    ) -> Result<Option<ConfiguredDisk>, SettingsError> {
        for index in 0..process_count {
            let path = settings.path.join(format!("process-{index}"));
            match self.acquire_disk(&DiskSettings { path, ..*settings }, resources) {
                Err(SettingsError::UnusableDirectory { cause: DirectoryError::Locked, .. }) => {}
                Err(SettingsError::UnusableDirectory { cause: DirectoryError::Io(error), .. })
                    if error.kind() == io::ErrorKind::PermissionDenied => {}
                result => return result.map(Some),
            }
        }
        Ok(None)
    }

    fn acquire_disk(
        &mut self,
        settings: &DiskSettings,
        resources: &CatalogResources,
    ) -> Result<ConfiguredDisk, SettingsError> {
        let Some(SharedDisk { configured, catalog_count }) = self.disks.get_mut(&settings.path) else {
            let configured = open_disk(settings, resources)?;
            self.disks.insert(
                settings.path.clone(),
                SharedDisk { configured: configured.clone(), catalog_count: 1 },
            );
            return Ok(configured);
        };
        if configured.capacity_bytes != settings.capacity_bytes {
            return Err(SettingsError::ConflictingDiskSize {
                property: settings.size_property,
                path: settings.path.clone(),
                requested_bytes: settings.capacity_bytes,
                current_bytes: configured.capacity_bytes,
            });
        }
        *catalog_count += 1;
        configured.disk.faults().add_catalog(&resources.fault_counts);
        Ok(configured.clone())
    }
}

fn open_disk(settings: &DiskSettings, resources: &CatalogResources) -> Result<ConfiguredDisk, SettingsError> {
    let (path, capacity_bytes) = (settings.path.clone(), settings.capacity_bytes);
    let faults = resources.context.faults().create_scope();
    faults.add_catalog(&resources.fault_counts);
    let directory = Directory::open(&path, capacity_bytes, &faults)
        .map_err(|cause| SettingsError::UnusableDirectory { path: path.clone(), cause })?;
    let built_in_cache_path = path.join(BUILT_IN_CACHE_DIRECTORY);
    if built_in_cache_path.is_dir() {
        tracing::warn!(
            "{built_in_cache_path:?} in {DIRECTORIES} is from the engine's built-in cache. \
             Delete it to free its space"
        );
    }
    let (name, geometry) = (path.display().to_string(), directory.geometry());
    let (context, retention) = (Arc::clone(&resources.context), Arc::clone(&resources.retention));
    let disk = Disk::new(name, Box::new(directory), geometry, context, retention)
        .inspect(|(disk, _)| disk.faults().add_catalog(&resources.fault_counts))
        .and_then(|(disk, writer)| disk.start(writer).map(|()| Arc::new(disk)))
        .map_err(|cause| SettingsError::DiskStartFailed { path: path.clone(), cause })?;
    Ok(ConfiguredDisk { path, capacity_bytes, disk })
}

impl Drop for ResourceGuard {
    fn drop(&mut self) {
        let mut shared = self.node.0.lock();
        shared.disks.retain(|path, SharedDisk { configured: ConfiguredDisk { disk, .. }, catalog_count }| {
            *catalog_count -= usize::from(self.directories.contains(path));
            // A hung disk cannot release its directory lock, so it stays open for the next catalog to reuse.
            let stays_open = *catalog_count > 0 || disk.state() == DiskState::Hung;
            if !stays_open {
                // Close the disk under the node's lock, so that the next catalog finds the directory
                // unlocked.
                disk.close();
            }
            disk.faults().remove_catalog(&self.fault_counts);
            stays_open
        });
        if let Some(context) = &shared.context {
            context.faults().remove_catalog(&self.fault_counts);
        }
        shared.memory_size_catalog_count -= usize::from(self.sets_memory_size);
        shared.update_ttls(&self.namespace, |ttls| {
            if let Some(index) = ttls.iter().position(|ttl| *ttl == self.ttl) {
                ttls.swap_remove(index);
            }
        });
        if shared.namespaces.is_empty() && shared.disks.is_empty() {
            shared.context = None;
        }
    }
}
