//! The format of a history file.
//!
//! ```text
//! file    | "nsaccess" | version: u32 | frame... |
//! frame   | length of the records: u32 | XXH3 of the records: u64 | record... |
//! ```
//!
//! The integers above are little-endian, and the records use postcard's wire format. A frame is appended
//! every minute. Each record other than a scan or a cluster profile is a definition and receives the
//! file's next [`DefinitionId`], so that a repeated value is stored once. No file refers to another file.

use nearside_common::UnixMillis;
use nearside_policy::{ParsedTags, PartitionDate};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::ClusterProfile;
use crate::time::MILLIS_PER_HOUR;

const MAGIC: &[u8; 8] = b"nsaccess";
const VERSION: u32 = 1;

/// The zero-based position of a definition among the definitions of its file.
pub(super) type DefinitionId = u32;

/// Postcard encodes variants and fields by position, so their order must not change.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Record<'a> {
    /// The name of a schema, table or column.
    Name(&'a str),
    Table {
        schema: DefinitionId,
        name: DefinitionId,
        date_columns: Vec<DefinitionId>,
        tags: ParsedTags,
    },
    /// The columns that a scan reads from a table.
    Projection {
        table: DefinitionId,
        columns: Vec<DefinitionId>,
        table_column_count: u32,
    },
    /// The splits that a scan read from one partition. The partition name is stored only as a hash,
    /// because it can contain a literal from a query.
    PartitionRead {
        partition_hash: [u8; 8],
        date: StoredDate,
        bytes: u64,
        split_count: u32,
    },
    /// The ids of a scan's partition reads, sorted and delta-encoded.
    Selection(Vec<DefinitionId>),
    /// `user_id` numbers the users from zero, in the order of their first scan in the file.
    Scan {
        time: UnixMillis,
        projection: DefinitionId,
        selection: DefinitionId,
        user_id: u32,
    },
    ClusterProfile(ClusterProfile),
}

/// The stored form of [`PartitionDate`]. The order of the variants must not change.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) enum StoredDate {
    Unpartitioned,
    Undated,
    /// The end of the date, in hours since the Unix epoch.
    EndsAtHour(u32),
}

/// Each message is displayed after the path of the file.
#[derive(Debug, thiserror::Error)]
pub(super) enum FormatError {
    #[error("is not a history file")]
    InvalidHeader,
    #[error("has format version {0}, but this release reads only version {VERSION}")]
    UnsupportedVersion(u32),
    #[error("is damaged or cut short, so the scans after the last valid record are skipped")]
    CorruptFrame,
}

impl Record<'_> {
    pub(super) fn append_to(&self, buffer: &mut Vec<u8>) {
        postcard::to_extend(self, buffer).expect("serializing a record to a Vec cannot fail");
    }
}

impl From<PartitionDate> for StoredDate {
    fn from(date: PartitionDate) -> Self {
        match date {
            PartitionDate::Unpartitioned => Self::Unpartitioned,
            PartitionDate::Undated => Self::Undated,
            PartitionDate::EndsAt(end_time) => Self::EndsAtHour((end_time.0 / MILLIS_PER_HOUR) as u32),
        }
    }
}

impl From<StoredDate> for PartitionDate {
    #[inline]
    fn from(date: StoredDate) -> Self {
        match date {
            StoredDate::Unpartitioned => Self::Unpartitioned,
            StoredDate::Undated => Self::Undated,
            StoredDate::EndsAtHour(hour) => Self::EndsAt(UnixMillis(u64::from(hour) * MILLIS_PER_HOUR)),
        }
    }
}

pub(super) fn encode_header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

pub(super) fn encode_frame(records: &[u8]) -> Vec<u8> {
    [&(records.len() as u32).to_le_bytes()[..], &xxh3_64(records).to_le_bytes(), records].concat()
}

/// Passes each record of `file` to `visit_record`. Stops with an error at the first record that is
/// corrupt or for which `visit_record` returns `None`.
pub(super) fn decode_file<'a>(
    file: &'a [u8],
    mut visit_record: impl FnMut(Record<'a>) -> Option<()>,
) -> Result<(), FormatError> {
    let (version, mut frames) =
        file.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk).ok_or(FormatError::InvalidHeader)?;
    if *version != VERSION.to_le_bytes() {
        return Err(FormatError::UnsupportedVersion(u32::from_le_bytes(*version)));
    }
    while !frames.is_empty() {
        let mut records = take_frame(&mut frames).ok_or(FormatError::CorruptFrame)?;
        while !records.is_empty() {
            let record;
            (record, records) = postcard::take_from_bytes(records).map_err(|_| FormatError::CorruptFrame)?;
            visit_record(record).ok_or(FormatError::CorruptFrame)?;
        }
    }
    Ok(())
}

/// Advances `frames` by one frame and returns its records, or `None` if it is truncated or fails its checksum.
fn take_frame<'a>(frames: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = frames.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let records;
    (records, *frames) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    (xxh3_64(records).to_le_bytes() == *checksum).then_some(records)
}
