//! The identity of a file version. Two reads share cached bytes only if their identities are equal.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use nearside_common::{Epoch, hash_fields};
use nearside_store::{EntryKind, EntryMetadata, Object};

use crate::Admission;

/// Object stores record modification times in whole seconds, so a younger file could be replaced without
/// a change to its modification time.
const MIN_FILE_AGE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileVersion {
    pub length: u64,
    /// The modification time in Unix milliseconds, or zero if storage does not record one.
    pub modified_millis: i64,
}

impl FileVersion {
    /// Returns whether the file is old enough at `now` that any later change gives it a different
    /// modification time. Returns false for a file without a modification time.
    pub fn has_min_age(self, now: SystemTime) -> bool {
        let modified_at = Duration::from_millis(self.modified_millis as u64);
        let age = now.duration_since(UNIX_EPOCH).ok().and_then(|now| now.checked_sub(modified_at));
        self.modified_millis > 0 && age.is_some_and(|age| age >= MIN_FILE_AGE)
    }

    /// Returns whether `status`, the result of a status call, describes this listed version. An S3 server
    /// may list times in milliseconds, but its status has an HTTP date, which is in whole seconds.
    pub(crate) fn matches_status(self, status: Self) -> bool {
        let truncated_millis = self.modified_millis - self.modified_millis % 1000;
        self.length == status.length
            && [self.modified_millis, truncated_millis].contains(&status.modified_millis)
    }
}

/// The information that the engine has about a file when it opens the file.
#[derive(Clone, Debug, Default)]
pub struct FileContext {
    /// The full URI, including the scheme and the authority.
    pub uri: String,
    /// The version in the directory listing or the table's manifest.
    pub version: FileVersion,
    /// For immutable content, an id that distinguishes it from other files that have had the same URI:
    /// for example, a table UUID with a sequence number, block ids, or an ETag. Such a file needs no
    /// modification time and no status call. Empty for all other files.
    pub content_id: String,
    pub schema: String,
    pub table: String,
    pub partition: String,
    pub epoch: Epoch,
    pub admission: Admission,
    /// Readers with the same id share the result of an access check.
    pub query_id: String,
    /// Whether storage authorizes the read by the user's identity instead of the catalog's.
    pub reads_as_user: bool,
}

/// A scope of storage in which each URI names one file.
pub(crate) struct Namespace {
    name: Box<str>,
    hash: u128,
    is_shared: bool,
}

impl Namespace {
    /// Returns the private namespace of a catalog that does not set `nearside.namespace`.
    pub(crate) fn for_catalog(catalog: &str, endpoints: &str) -> Self {
        let hash = hash_fields(&[catalog.as_bytes(), endpoints.as_bytes()]);
        Self { name: catalog.into(), hash, is_shared: false }
    }

    /// Returns the namespace of the catalogs that set `nearside.namespace` to `name`. The operator thereby
    /// declares that they use the same storage, so their endpoints are not part of the hash.
    pub(crate) fn from_shared_name(name: &str) -> Self {
        Self { name: format!("@{name}").into(), hash: hash_fields(&[name.as_bytes()]), is_shared: true }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Returns whether the entries of `file` may have been fetched with other credentials than its reader's.
    pub(crate) fn requires_access_check(&self, file: &FileContext) -> bool {
        self.is_shared || file.reads_as_user
    }

    /// Returns the store object that holds the bytes of `file`.
    pub(crate) fn create_file_object(&self, file: &FileContext) -> Object {
        let requires_access_check = self.requires_access_check(file);
        let mut id = hash_fields(&[
            &[EntryKind::FileRange as u8],
            &self.hash.to_le_bytes(),
            file.uri.as_bytes(),
            &file.version.length.to_le_bytes(),
            &file.version.modified_millis.to_le_bytes(),
            &file.epoch.0.to_le_bytes(),
        ]);
        // A reader that makes no access check must not find bytes that a user's credentials fetched.
        if requires_access_check || !file.content_id.is_empty() {
            id = hash_fields(&[
                &id.to_le_bytes(),
                &[requires_access_check.into()],
                file.content_id.as_bytes(),
            ]);
        }
        let metadata = EntryMetadata {
            kind: EntryKind::FileRange,
            namespace: self.name.clone(),
            schema: file.schema.as_str().into(),
            table: file.table.as_str().into(),
            partition: file.partition.as_str().into(),
            epoch: file.epoch,
        };
        Object { id: id.into(), metadata: Arc::new(metadata) }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    const VERSION: FileVersion = FileVersion { length: 10, modified_millis: 5_250 };

    fn create_file() -> FileContext {
        FileContext {
            uri: "s3://bucket/key".into(),
            version: VERSION,
            schema: "sales".into(),
            table: "orders".into(),
            ..FileContext::default()
        }
    }

    /// Entries on deployed disks are keyed by this hash. A different hash would make every cache cold.
    #[test]
    fn identity_is_the_same_in_every_release() {
        assert_eq!(
            u128::from(Namespace::for_catalog("hive", "e").create_file_object(&create_file()).id),
            0xcef5cab850190f33c0596514176d61e0
        );
    }

    #[test]
    fn every_part_of_a_version_changes_the_identity() {
        let mutations: [fn(&mut FileContext); 7] = [
            |_| {},
            |file| file.uri = "s3://other/key".into(),
            |file| file.version.length += 1,
            |file| file.version.modified_millis += 1,
            |file| file.epoch = Epoch(1),
            |file| file.content_id = "table 1".into(),
            |file| file.reads_as_user = true,
        ];
        let mut ids = HashSet::new();
        for (catalog, endpoints) in [("hive", "e"), ("hiv", "ee"), ("hive", "f")] {
            for mutate in mutations {
                let mut file = create_file();
                mutate(&mut file);
                assert!(ids.insert(Namespace::for_catalog(catalog, endpoints).create_file_object(&file).id));
            }
        }
    }

    #[test]
    fn status_may_differ_from_the_listing_only_by_truncated_milliseconds() {
        let is_match =
            |length, modified_millis| VERSION.matches_status(FileVersion { length, modified_millis });
        assert!(is_match(10, 5_250) && is_match(10, 5_000));
        assert!(!is_match(10, 5_251) && !is_match(10, 6_000) && !is_match(11, 5_250));
    }

    #[test]
    fn file_has_the_minimum_age_after_two_seconds_and_never_without_a_modification_time() {
        let to_time = |millis| UNIX_EPOCH + Duration::from_millis(millis);
        assert_eq!(
            [1_000, 7_249, 7_250].map(|millis| VERSION.has_min_age(to_time(millis))),
            [false, false, true]
        );
        assert!(!FileVersion { length: 1, modified_millis: 0 }.has_min_age(to_time(9_000)));
    }
}
