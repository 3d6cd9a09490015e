//! Drops and invalidations of tables: how the coordinator records them, and how a worker applies them.
//!
//! Only the coordinator has an [`InvalidationLog`]. On other nodes, the methods that use it do nothing.

use std::io;

use nearside_common::{Epoch, Fault, TableKey};

use crate::epochs::{InvalidationCause, InvalidationLog};
use crate::{Cache, Invalidation, SplitEpochs};

impl Cache {
    /// On the coordinator, returns the epochs that a split of `table` and `partition` carries to its worker.
    pub fn get_split_epochs(&self, table: TableKey, partition: &str) -> SplitEpochs {
        self.invalidation_log().map_or_default(|log| log.get_split_epochs(table, partition, self.ttl()))
    }

    /// On the coordinator, returns the current epoch of the files in `partition` of `table`.
    pub fn get_epoch(&self, table: TableKey, partition: &str) -> Epoch {
        self.invalidation_log().map_or_default(|log| log.get_epoch(table, partition))
    }

    /// Schedules the purge of the entries that predate `invalidations`. Repeats, in any order, have no effect.
    pub fn apply_invalidations(&self, invalidations: &[Invalidation]) {
        for &Invalidation { key, epoch } in invalidations {
            self.resources.retention.record_invalidation(self.namespace.name(), key, epoch);
        }
    }

    /// On the coordinator, durably advances the epochs of the tables or partitions in `keys`. Their cached
    /// entries are never served again, and are purged from all disks.
    pub fn drop_tables(&self, keys: &[TableKey]) {
        if !keys.is_empty() {
            keys.iter().for_each(|key| self.drop_table_unsaved(*key));
            self.save_epochs();
        }
    }

    /// Like [`Self::drop_tables`], but without I/O. The drop is durable after [`Self::save_epochs`].
    pub fn drop_table_unsaved(&self, key: TableKey) {
        self.advance_epoch(key, InvalidationCause::Drop);
    }

    /// Like [`Self::drop_tables`], for files that may have been replaced without a change to their identity.
    /// Fails if the new epoch cannot be made durable.
    pub fn invalidate_table(&self, key: TableKey) -> io::Result<()> {
        self.advance_epoch(key, InvalidationCause::Explicit);
        self.write_epochs(InvalidationLog::save_file)
    }

    /// Makes all earlier drops durable, with at most one write of the epochs file.
    pub fn save_epochs(&self) {
        if let Err(error) = self.write_epochs(InvalidationLog::save_file) {
            self.faults().record_fault(Fault::DiskError, error);
        }
    }

    /// Rewrites the epochs file if it was lost. Call this once a second, on a thread that may block on I/O.
    pub fn restore_epochs(&self) {
        if let Err(error) = self.write_epochs(InvalidationLog::restore_file) {
            self.faults().record_fault(Fault::DiskError, error);
        }
    }

    fn invalidation_log(&self) -> Option<&InvalidationLog> {
        self.resources.invalidation_log.as_deref()
    }

    fn advance_epoch(&self, key: TableKey, cause: InvalidationCause) {
        if let Some(log) = self.invalidation_log() {
            self.apply_invalidations(&[Invalidation {
                key,
                epoch: log.advance_epoch(key, cause, self.ttl()),
            }]);
        }
    }

    fn write_epochs(&self, write_file: fn(&InvalidationLog) -> io::Result<()>) -> io::Result<()> {
        let Some(log) = self.invalidation_log() else { return Ok(()) };
        write_file(log).map_err(|error| {
            io::Error::other(format!(
                "Cannot write the epochs file in {:?} (nearside.state-directory), \
                 so a restart may undo recent drops and invalidations: {error}",
                log.directory()
            ))
        })
    }
}
