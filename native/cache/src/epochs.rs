//! The coordinator's log of drops and invalidations, and the epochs file that makes it durable.
//!
//! ```text
//! file    | "nsepochs" | version: u32 | record... | XXH3 of the preceding bytes: u64 |
//! record  | key of a table or partition: u64 | epoch: u64 |
//! ```
//!
//! Integers are little-endian, and records are in ascending order of epoch. An odd epoch marks an explicit
//! invalidation. The epoch of [`TableKey::ALL_TABLES`] is the generation, the minimum epoch of every table.

use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytes::BufMut;
use indexmap::IndexMap;
use nearside_common::{Epoch, TableKey, Timestamp, replace_file_atomically};
use nearside_store::Retention;
use parking_lot::{Mutex, RwLock};
use xxhash_rust::xxh3::xxh3_64;

use crate::file_status::FileStatus;

const MAGIC: &[u8; 8] = b"nsepochs";
const FORMAT_VERSION: u32 = 1;

/// When the log has this many records, the oldest drops are evicted.
const MAX_RECORD_COUNT: usize = 16 << 10;

/// Eviction takes time linear in [`MAX_RECORD_COUNT`], so it removes this many records at once.
const EVICTION_BATCH_SIZE: usize = 256;

/// A split carries this many of the latest records.
const LATEST_RECORDS_PER_SPLIT: usize = 4;

/// A split also carries this many earlier records, for workers that missed them.
const EARLIER_RECORDS_PER_SPLIT: usize = 4;

/// The latest epoch of each table or partition, in ascending order of epoch.
type EpochMap = IndexMap<TableKey, Epoch, foldhash::fast::RandomState>;

/// Declares that the entries of the table or partition `key` with an epoch before `epoch` are invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Invalidation {
    pub key: TableKey,
    pub epoch: Epoch,
}

/// The epochs that a split carries from the coordinator to its worker.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SplitEpochs {
    /// The epoch of the split's files: the latest of the generation, the table's and the partition's.
    pub epoch: Epoch,
    /// At most eight drops and invalidations of any table, for
    /// [`Cache::apply_invalidations`](crate::Cache::apply_invalidations).
    pub recent_invalidations: Vec<Invalidation>,
}

/// The reason for advancing an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InvalidationCause {
    /// The data was dropped or overwritten. Evicting the record cannot cause a stale read, because new
    /// files have different identities.
    Drop,
    /// Files may have been replaced under the same identity. The record must remain until every entry that
    /// it invalidates has expired.
    Explicit,
}

/// The reason why a state directory cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("its epochs file has format version {0}, but this release reads only version {FORMAT_VERSION}")]
    UnknownFormat(u32),
    #[error("it is not writable: {0}")]
    Io(#[from] io::Error),
}

/// The state of the epochs file after the last successful write.
#[derive(Clone, Copy)]
struct SavedState {
    latest_epoch: Epoch,
    file_status: FileStatus,
}

/// The epochs of one namespace.
#[derive(Default)]
pub(crate) struct InvalidationLog {
    directory: PathBuf,
    file_name: String,
    /// `None` if the last write failed. This lock is held while the file is replaced, and is acquired
    /// before `epochs`.
    saved_state: Mutex<Option<SavedState>>,
    /// This lock is never held during I/O.
    epochs: RwLock<EpochMap>,
}

impl InvalidationLog {
    /// Loads the log of `namespace` from `directory`. A missing or corrupt file starts a new generation.
    pub(crate) fn open(directory: &Path, namespace: &str) -> Result<Self, StateError> {
        let file_name = format!("epochs-{:016x}", xxh3_64(namespace.as_bytes()));
        let path = directory.join(&file_name);
        let epochs = match fs::read(&path) {
            Ok(bytes) => decode_file(&bytes)?.unwrap_or_else(|| {
                tracing::warn!(
                    "The epochs file {path:?} is corrupt, so all data cached before now is invalidated"
                );
                create_generation(Epoch(0))
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => create_generation(Epoch(0)),
            Err(error) => return Err(error.into()),
        };
        let log = Self {
            directory: directory.into(),
            file_name,
            saved_state: Mutex::default(),
            epochs: epochs.into(),
        };
        // Write the file now, so that an unwritable directory fails start-up instead of a later drop.
        log.save_file()?;
        Ok(log)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    /// Gives `key` an epoch that is later than all others, and returns it. The epoch is durable after
    /// [`Self::save_file`]. `ttl` is the time to live of cached entries.
    pub(crate) fn advance_epoch(&self, key: TableKey, cause: InvalidationCause, ttl: Duration) -> Epoch {
        let (mut epochs, now) = (self.epochs.write(), SystemTime::now());
        // An explicit invalidation is pinned until the entries that it invalidates have expired.
        let is_pinned =
            |epoch: &Epoch| epoch.0 % 2 == 1 && epoch.start_time().saturating_add(ttl) >= now.into();
        let latest_epoch = get_latest_epoch(&epochs);
        let replaces_pinned = epochs.shift_remove(&key).is_some_and(|previous| is_pinned(&previous));
        if epochs.len() >= MAX_RECORD_COUNT {
            let mut evicted_count = 0;
            epochs.retain(|key, epoch| {
                let is_evicted =
                    evicted_count < EVICTION_BATCH_SIZE && *key != TableKey::ALL_TABLES && !is_pinned(epoch);
                evicted_count += usize::from(is_evicted);
                !is_evicted
            });
            if evicted_count == 0 {
                *epochs = create_generation(latest_epoch);
            }
        }
        // Round up to an even value, and then mark an explicit invalidation in the lowest bit.
        let even_value = latest_epoch.max(get_latest_epoch(&epochs)).advance(now).0.saturating_add(1) & !1;
        let epoch = Epoch(even_value | u64::from(cause == InvalidationCause::Explicit || replaces_pinned));
        epochs.insert(key, epoch);
        epoch
    }

    /// Makes every epoch durable. Does no I/O if no epoch has advanced since the last successful write.
    pub(crate) fn save_file(&self) -> io::Result<()> {
        let mut saved_state = self.saved_state.lock();
        let latest_epoch = get_latest_epoch(&self.epochs.read());
        if saved_state.is_some_and(|saved| saved.latest_epoch == latest_epoch) {
            return Ok(());
        }
        self.write_file(&mut saved_state)
    }

    /// Rewrites the file if the last write failed, or if the file was deleted, corrupted or rolled back.
    pub(crate) fn restore_file(&self) -> io::Result<()> {
        let mut saved_state = self.saved_state.lock();
        if let Some(saved) = saved_state.as_mut()
            && let Ok(file_status) = FileStatus::from_path(&self.path())
            && (file_status == saved.file_status || self.is_file_current(saved.latest_epoch))
        {
            saved.file_status = file_status;
            return Ok(());
        }
        self.write_file(&mut saved_state)?;
        tracing::warn!("Restored the missing or outdated epochs file in {:?}", self.directory);
        Ok(())
    }

    /// Returns the latest records, up to the number that [`Retention`] can hold.
    pub(crate) fn list_latest_invalidations(&self) -> Vec<Invalidation> {
        let epochs = self.epochs.read();
        let latest = epochs.iter().rev().take(Retention::MAX_INVALIDATIONS);
        latest.map(|(&key, &epoch)| Invalidation { key, epoch }).collect()
    }

    pub(crate) fn get_epoch(&self, table: TableKey, partition: &str) -> Epoch {
        find_epoch(&self.epochs.read(), table, partition)
    }

    /// Returns the epoch of `partition` with a sample of the records. A record is omitted once it is older
    /// than `ttl`, because the entries that it invalidates have then expired.
    pub(crate) fn get_split_epochs(&self, table: TableKey, partition: &str, ttl: Duration) -> SplitEpochs {
        let (epochs, now) = (self.epochs.read(), Timestamp::now());
        let expired_count = epochs.partition_point(|_, epoch| epoch.start_time().saturating_add(ttl) < now);
        let earlier_start = expired_count.max(epochs.len().saturating_sub(Retention::MAX_INVALIDATIONS));
        let latest_start = earlier_start.max(epochs.len().saturating_sub(LATEST_RECORDS_PER_SPLIT));
        let earlier_count = latest_start - earlier_start;
        // The offset is random, because a fixed rotation could synchronize with the scheduler's rotation
        // over the workers, and some worker would then never receive some records.
        let offset = fastrand::usize(0..=earlier_count);
        let earlier_indexes = (0..EARLIER_RECORDS_PER_SPLIT.min(earlier_count))
            .map(|step| earlier_start + (offset + step) % earlier_count);
        let recent_invalidations = earlier_indexes
            .chain(latest_start..epochs.len())
            .filter_map(|index| epochs.get_index(index))
            .map(|(&key, &epoch)| Invalidation { key, epoch })
            .collect();
        SplitEpochs { epoch: find_epoch(&epochs, table, partition), recent_invalidations }
    }

    fn path(&self) -> PathBuf {
        self.directory.join(&self.file_name)
    }

    /// Returns whether the file has an epoch of at least `saved_epoch`, or an unknown format version. A newer
    /// file was written by another coordinator, and overwriting it would undo that one's invalidations.
    fn is_file_current(&self, saved_epoch: Epoch) -> bool {
        fs::read(self.path()).is_ok_and(|bytes| match decode_file(&bytes) {
            Ok(epochs) => epochs.is_some_and(|epochs| get_latest_epoch(&epochs) >= saved_epoch),
            Err(_) => true,
        })
    }

    fn write_file(&self, saved_state: &mut Option<SavedState>) -> io::Result<()> {
        *saved_state = None;
        let (bytes, latest_epoch) = {
            let epochs = self.epochs.read();
            (encode_file(&epochs), get_latest_epoch(&epochs))
        };
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
        replace_file_atomically(&self.directory, &self.file_name, 0o600, &bytes)?;
        *saved_state = Some(SavedState { latest_epoch, file_status: FileStatus::from_path(&self.path())? });
        Ok(())
    }
}

fn find_epoch(epochs: &EpochMap, table: TableKey, partition: &str) -> Epoch {
    let keys = [TableKey::ALL_TABLES, table, table.with_partition_name(partition)];
    keys.iter().filter_map(|key| epochs.get(key)).max().copied().unwrap_or_default()
}

fn get_latest_epoch(epochs: &EpochMap) -> Epoch {
    epochs.last().map_or(Epoch(0), |(_, epoch)| *epoch)
}

/// Returns a log that invalidates every table, with an epoch that is later than `previous_epoch`.
fn create_generation(previous_epoch: Epoch) -> EpochMap {
    EpochMap::from_iter([(TableKey::ALL_TABLES, previous_epoch.advance(SystemTime::now()))])
}

fn encode_file(epochs: &EpochMap) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    bytes.put_u32_le(FORMAT_VERSION);
    for (key, epoch) in epochs {
        bytes.put_u64_le(key.0);
        bytes.put_u64_le(epoch.0);
    }
    bytes.put_u64_le(xxh3_64(&bytes));
    bytes
}

/// Returns `None` if the checksum or the header is invalid.
fn decode_file(bytes: &[u8]) -> Result<Option<EpochMap>, StateError> {
    let verified =
        bytes.split_last_chunk().filter(|(body, checksum)| xxh3_64(body).to_le_bytes() == **checksum);
    let Some((version, records)) =
        verified.and_then(|(body, _)| body.strip_prefix(MAGIC)?.split_first_chunk())
    else {
        return Ok(None);
    };
    match u32::from_le_bytes(*version) {
        FORMAT_VERSION => Ok(Some(records.as_chunks().0.as_chunks().0.iter().map(decode_record).collect())),
        version => Err(StateError::UnknownFormat(version)),
    }
}

fn decode_record(&[key, epoch]: &[[u8; 8]; 2]) -> (TableKey, Epoch) {
    (TableKey(u64::from_le_bytes(key)), Epoch(u64::from_le_bytes(epoch)))
}

/// The fuzzing harness. Uses `input` as the body of an epochs file with a valid checksum, and panics only
/// on a bug.
#[cfg(any(test, fuzzing))]
#[cfg_attr(not(fuzzing), expect(unreachable_pub, reason = "it is exported only for the fuzzer"))]
pub fn fuzz(input: &[u8]) {
    let mut file = [MAGIC, input].concat();
    file.put_u64_le(xxh3_64(&file));
    let epochs = decode_file(&file).ok().flatten().unwrap_or_default();
    epochs.values().for_each(|epoch| _ = epoch.start_time());
    let log = InvalidationLog { epochs: epochs.into(), ..InvalidationLog::default() };
    let epoch = log.advance_epoch(TableKey(1), InvalidationCause::Explicit, Duration::MAX);
    assert_eq!(log.get_split_epochs(TableKey(1), "", Duration::MAX).epoch, epoch);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Deployed coordinators have files in this format. A change needs a new version and a migration.
    #[test]
    fn version_1_encoding_is_unchanged() {
        let file = encode_file(&EpochMap::from_iter([(TableKey::new("sales", "orders"), Epoch(9))]));
        let hex: String = file.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, "6e7365706f6368730100000085dfa925bf0f6b7a0900000000000000eeef700b79cdf012");
    }

    #[test]
    fn explicit_invalidation_survives_any_number_of_later_records() {
        let log =
            InvalidationLog { epochs: create_generation(Epoch(0)).into(), ..InvalidationLog::default() };
        let get_epoch = |key| log.get_epoch(TableKey(key), "");
        let advance_epoch = |key, cause| log.advance_epoch(TableKey(key), cause, Duration::from_hours(1));
        let (generation, other_keys) = (get_epoch(2), 3..MAX_RECORD_COUNT as u64 + 10);
        advance_epoch(1, InvalidationCause::Explicit);
        let invalidated_epoch = advance_epoch(1, InvalidationCause::Drop);

        other_keys.clone().for_each(|key| _ = advance_epoch(key, InvalidationCause::Drop));
        assert_eq!([get_epoch(1), get_epoch(2)], [invalidated_epoch, generation]);

        other_keys.rev().for_each(|key| _ = advance_epoch(key, InvalidationCause::Explicit));
        assert!(get_epoch(1) > invalidated_epoch);
        assert!(log.epochs.read().len() < MAX_RECORD_COUNT);
    }

    #[test]
    fn arbitrary_file_contents_cause_no_panic() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..400 {
            let records = (0..length).map(|_| random.choice([0, 1, 0xff, 0xff]).unwrap());
            fuzz(&FORMAT_VERSION.to_le_bytes().into_iter().chain(records).collect::<Vec<_>>());
        }
    }
}
