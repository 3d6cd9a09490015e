//! The disk format, version 1. All integers are little-endian.
//!
//! The data file is an array of segments of equal size. In each segment, the data grows from the start
//! and the index grows from the end, so a segment is written, recovered and evicted as a unit.
//!
//! ```text
//! segment  | extent | extent | ...free... | zero trailer | batch 2 | batch 1 |
//! extent   | chunk | chunk | ... | last, shorter chunk |
//! chunk    | data: up to 4096 bytes | checksum = CRC-32C(data) XOR hash(object, offset): u64 |
//! batch    | record | record | ... | trailer |
//! trailer  | sequence: u64 | length of the records: u32 | CRC-32C of the rest of the batch: u32 |
//! record   | 1 | kind: u8 | epoch: u64 | namespace, schema, table, partition: u16 + UTF-8 |
//!       or | 2 | object: u128 | offset: u64 | length: u32 | position: u32 | filled at: u32 |
//! format   | "nearside" | version: u32 | segment bytes: u32 | segment count: u32 | CRC-32C: u32 |
//! ```
//!
//! A record of type 1 has the metadata of the extent records (type 2) that follow it in its batch. The
//! sequence number orders the segments, and changes each time that a segment is reused. Segment writes
//! are never synced. A write that a crash tears is detected by its checksum.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use bytes::{Buf, BufMut};
use crc_fast::crc32_iscsi as crc32c;
use nearside_common::{Epoch, MAX_ENTRY_BYTES, ObjectId, Timestamp};

use super::crc::{LANE_COUNT, compute_crcs};
use crate::{EntryKind, EntryMetadata, Object};

const VERSION: u32 = 1;
const MAGIC: &[u8; 8] = b"nearside";

pub(super) const CHUNK_BYTES: usize = 4096;
const CHECKSUM_BYTES: usize = size_of::<u64>();
pub(super) const ENCODED_CHUNK_BYTES: usize = CHUNK_BYTES + CHECKSUM_BYTES;
pub(super) const TRAILER_BYTES: usize = 16;
const EXTENT_RECORD_BYTES: usize = 37;
/// The size of a metadata record without its names and their lengths.
const METADATA_HEADER_BYTES: usize = 10;
const METADATA_TAG: u8 = 1;
const EXTENT_TAG: u8 = 2;

/// The division of a data file into segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub(super) segment_bytes: u32,
    pub(super) segment_count: u32,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum FormatError {
    #[error("the format file is corrupt")]
    Corrupt,
    #[error("the directory has format version {0}, but this release supports only version {VERSION}")]
    UnknownVersion(u32),
}

impl Geometry {
    pub const MIN_CAPACITY: u64 = 16 << 20;
    /// The maximum file size of ext4.
    pub const MAX_CAPACITY: u64 = 16 << 40;
    const SEGMENT_BYTES_RANGE: RangeInclusive<u64> = 256 << 10..=32 << 20;
    const SEGMENT_COUNT_RANGE: RangeInclusive<u32> = 8..=1 << 19;
    const TARGET_SEGMENT_COUNT: u64 = 128;

    pub fn for_capacity(capacity_bytes: u64) -> Self {
        let ideal_bytes = (capacity_bytes / Self::TARGET_SEGMENT_COUNT).next_power_of_two();
        Self::with_segment_bytes(
            ideal_bytes.clamp(*Self::SEGMENT_BYTES_RANGE.start(), *Self::SEGMENT_BYTES_RANGE.end()) as u32,
            capacity_bytes,
        )
    }

    /// Returns a geometry for `capacity_bytes` with the same segment size, or `None` if the segment count
    /// would be outside [`Self::SEGMENT_COUNT_RANGE`].
    pub(super) fn resize(self, capacity_bytes: u64) -> Option<Self> {
        Some(Self::with_segment_bytes(self.segment_bytes, capacity_bytes))
            .filter(|resized_geometry| Self::SEGMENT_COUNT_RANGE.contains(&resized_geometry.segment_count))
    }

    fn with_segment_bytes(segment_bytes: u32, capacity_bytes: u64) -> Self {
        // The lock file, the format file and the file system's extent tree also use part of `capacity_bytes`.
        let usable_bytes = capacity_bytes.saturating_sub((64 << 10) + capacity_bytes / 256);
        Self { segment_bytes, segment_count: (usable_bytes / u64::from(segment_bytes)) as u32 }
    }

    pub fn file_bytes(self) -> u64 {
        self.file_position(self.segment_count, 0)
    }

    /// Converts `position` within a segment to a position in the data file.
    pub(super) fn file_position(self, segment_index: u32, position: u32) -> u64 {
        u64::from(segment_index) * u64::from(self.segment_bytes) + u64::from(position)
    }

    /// Returns the range of a segment in the data file.
    pub(super) fn segment_range(self, segment_index: u32) -> Range<u64> {
        self.file_position(segment_index, 0)..self.file_position(segment_index, self.segment_bytes)
    }

    pub(super) fn encode(self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        [VERSION, self.segment_bytes, self.segment_count]
            .into_iter()
            .for_each(|field| bytes.put_u32_le(field));
        append_crc(&mut bytes, 0);
        bytes
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut fields =
            strip_crc(bytes).and_then(|bytes| bytes.strip_prefix(MAGIC)).ok_or(FormatError::Corrupt)?;
        let mut read_field = || fields.try_get_u32_le().map_err(|_| FormatError::Corrupt);
        match read_field()? {
            VERSION => Some(Self { segment_bytes: read_field()?, segment_count: read_field()? })
                .filter(|geometry| Self::SEGMENT_BYTES_RANGE.contains(&geometry.segment_bytes.into()))
                .filter(|geometry| geometry.file_bytes() <= Self::MAX_CAPACITY)
                .ok_or(FormatError::Corrupt),
            version => Err(FormatError::UnknownVersion(version)),
        }
    }
}

/// Appends the CRC-32C of `bytes[start..]` to `bytes`.
pub(super) fn append_crc(bytes: &mut Vec<u8>, start: usize) {
    bytes.put_u32_le(crc32c(&bytes[start..]));
}

/// Returns `bytes` without their trailing CRC-32C, or `None` if it does not match.
fn strip_crc(bytes: &[u8]) -> Option<&[u8]> {
    let (body, crc) = bytes.split_last_chunk()?;
    (crc32c(body) == u32::from_le_bytes(*crc)).then_some(body)
}

/// Returns the size of `length` bytes of data including the checksums of their chunks.
pub(super) fn encoded_length(length: usize) -> usize {
    length + length.div_ceil(CHUNK_BYTES) * CHECKSUM_BYTES
}

/// The checksum includes `object_id` and `offset`, so an intact chunk at a wrong location fails too.
fn compute_checksum(object_id: ObjectId, offset: u64, chunk: &[u8]) -> [u8; CHECKSUM_BYTES] {
    mix_checksum(object_id, offset, crc32c(chunk))
}

fn mix_checksum(object_id: ObjectId, offset: u64, crc: u32) -> [u8; CHECKSUM_BYTES] {
    (object_id.hash_with_offset(offset) ^ u64::from(crc)).to_le_bytes()
}

pub(super) fn append_chunk(output: &mut Vec<u8>, object_id: ObjectId, offset: u64, chunk: &[u8]) {
    output.extend_from_slice(chunk);
    output.extend_from_slice(&compute_checksum(object_id, offset, chunk));
}

/// Returns the data of each chunk in `encoded`, without verifying the checksums.
pub(super) fn split_chunks(encoded: &[u8]) -> impl ExactSizeIterator<Item = &[u8]> {
    encoded.chunks(ENCODED_CHUNK_BYTES).map(|chunk| &chunk[..chunk.len() - CHECKSUM_BYTES])
}

/// Returns whether `encoded` consists of consecutive intact chunks of `object_id` that start at `offset`.
pub(super) fn verify_checksums(object_id: ObjectId, offset: u64, encoded: &[u8]) -> bool {
    let mut offsets = (offset..).step_by(CHUNK_BYTES);
    let groups = encoded.as_chunks::<ENCODED_CHUNK_BYTES>().0.as_chunks::<LANE_COUNT>().0;
    let are_groups_valid = groups.iter().all(|group| {
        let crcs = compute_crcs(group.each_ref().map(|chunk| &chunk.as_chunks().0[0]));
        (group.iter().zip(crcs).zip(&mut offsets))
            .all(|((chunk, crc), offset)| chunk[CHUNK_BYTES..] == mix_checksum(object_id, offset, crc))
    });
    are_groups_valid
        && encoded[size_of_val(groups)..].chunks(ENCODED_CHUNK_BYTES).zip(offsets).all(|(chunk, offset)| {
            chunk
                .split_last_chunk()
                .is_some_and(|(data, checksum)| compute_checksum(object_id, offset, data) == *checksum)
        })
}

/// The record of one extent in a segment's index.
#[derive(Clone, Debug)]
pub(super) struct ExtentRecord {
    pub(super) object: Object,
    pub(super) range: Range<u64>,
    /// The position of the extent's first chunk in the segment.
    pub(super) position: u32,
    pub(super) filled_at: Timestamp,
}

impl ExtentRecord {
    /// Returns the size of an extent record plus the record for `metadata`.
    pub(super) fn max_encoded_bytes(metadata: &EntryMetadata) -> usize {
        EXTENT_RECORD_BYTES
            + METADATA_HEADER_BYTES
            + size_of::<u16>() * metadata.names().len()
            + metadata.name_bytes()
    }

    pub(super) fn length(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Returns the position in the segment at which the extent's last chunk ends.
    pub(super) fn end_position(&self) -> u64 {
        u64::from(self.position) + encoded_length(self.length() as usize) as u64
    }

    /// Appends this record to the batch in `output`. A metadata record precedes it, unless `previous`, the
    /// last record of the batch, has equal metadata.
    pub(super) fn encode(&self, previous: Option<&Self>, output: &mut Vec<u8>) {
        let metadata = &self.object.metadata;
        if previous.is_none_or(|previous| previous.object.metadata != *metadata) {
            output.put_slice(&[METADATA_TAG, metadata.kind as u8]);
            output.put_u64_le(metadata.epoch.0);
            for name in metadata.names() {
                output.put_u16_le(name.len() as u16);
                output.put_slice(name.as_bytes());
            }
        }
        output.put_u8(EXTENT_TAG);
        output.put_u128_le(self.object.id.into());
        output.put_u64_le(self.range.start);
        output.put_u32_le(self.length() as u32);
        output.put_u32_le(self.position);
        output.put_u32_le(self.filled_at.0);
    }

    fn decode(bytes: &mut &[u8], metadata: &Arc<EntryMetadata>) -> Option<Self> {
        let object = Object { id: bytes.try_get_u128_le().ok()?.into(), metadata: Arc::clone(metadata) };
        let (offset, length) = (bytes.try_get_u64_le().ok()?, u64::from(bytes.try_get_u32_le().ok()?));
        let (position, filled_at) = (bytes.try_get_u32_le().ok()?, Timestamp(bytes.try_get_u32_le().ok()?));
        let range = offset..offset.checked_add(length).filter(|end| i64::try_from(*end).is_ok())?;
        let is_within_block = length > 0 && offset % MAX_ENTRY_BYTES + length <= MAX_ENTRY_BYTES;
        is_within_block.then_some(Self { object, range, position, filled_at })
    }
}

fn decode_metadata(bytes: &mut &[u8]) -> Option<EntryMetadata> {
    let (kind, epoch) =
        (EntryKind::from_repr(bytes.try_get_u8().ok()?)?, Epoch(bytes.try_get_u64_le().ok()?));
    let mut read_name = || {
        let length = bytes.try_get_u16_le().ok()?.into();
        str::from_utf8(bytes.split_off(..length)?).ok().map(Box::from)
    };
    Some(EntryMetadata {
        kind,
        epoch,
        namespace: read_name()?,
        schema: read_name()?,
        table: read_name()?,
        partition: read_name()?,
    })
}

/// Appends the trailer of the batch whose records are `output[records_start..]`.
pub(super) fn append_trailer(output: &mut Vec<u8>, records_start: usize, sequence: u64) {
    let length = output.len() - records_start;
    output.put_u64_le(sequence);
    output.put_u32_le(length as u32);
    append_crc(output, records_start);
}

/// The trailer of a batch. Its checksum has not been verified.
pub(super) struct Trailer {
    pub(super) sequence: u64,
    /// The size of the batch including the trailer.
    pub(super) batch_bytes: usize,
}

impl Trailer {
    /// Returns `None` for the all-zero trailer that terminates a segment's index.
    pub(super) fn decode(bytes: &[u8; TRAILER_BYTES]) -> Option<Self> {
        let mut fields = &bytes[..];
        let (sequence, length) = (fields.get_u64_le(), fields.get_u32_le() as usize);
        (*bytes != [0; TRAILER_BYTES]).then_some(Self { sequence, batch_bytes: length + TRAILER_BYTES })
    }
}

/// Decodes a batch including its trailer. Returns `None` if the batch is corrupt.
pub(super) fn decode_batch(batch: &[u8]) -> Option<Vec<ExtentRecord>> {
    strip_crc(batch)?;
    let mut bytes = &batch[..batch.len().checked_sub(TRAILER_BYTES)?];
    let (mut records, mut metadata) = (Vec::with_capacity(bytes.len() / EXTENT_RECORD_BYTES), None);
    while let Ok(tag) = bytes.try_get_u8() {
        match tag {
            METADATA_TAG => metadata = Some(Arc::new(decode_metadata(&mut bytes)?)),
            EXTENT_TAG => records.push(ExtentRecord::decode(&mut bytes, metadata.as_ref()?)?),
            _ => return None,
        }
    }
    Some(records)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_record() -> ExtentRecord {
        let metadata = EntryMetadata {
            kind: EntryKind::Column,
            namespace: "n".into(),
            schema: "s".into(),
            table: "t".into(),
            partition: "é".into(),
            epoch: Epoch(9),
        };
        let object = Object { id: 0x0f0e.into(), metadata: Arc::new(metadata) };
        ExtentRecord { object, range: 5..8, position: 6, filled_at: Timestamp(7) }
    }

    fn encode_batch() -> Vec<u8> {
        let mut bytes = Vec::new();
        create_record().encode(None, &mut bytes);
        assert_eq!(bytes.len(), ExtentRecord::max_encoded_bytes(&create_record().object.metadata));
        append_trailer(&mut bytes, 0, 4);
        bytes
    }

    fn to_hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Existing cache directories contain these bytes. Changing them requires a new version and a migration.
    #[test]
    fn version_1_encoding_is_stable() {
        let mut chunk = Vec::new();
        append_chunk(&mut chunk, 0x0f0e.into(), 5, b"abc");
        assert_eq!(
            [to_hex(&Geometry::for_capacity(1 << 30).encode()), to_hex(&chunk), to_hex(&encode_batch())],
            [
                "6e6561727369646501000000000080007f000000db314934",
                "6162635ef0d3fda49cda69",
                concat!(
                    "0102090000000000000001006e0100730100740200c3a9",
                    "020e0f00000000000000000000000000000500000000000000030000000600000007000000",
                    "04000000000000003c000000e9fcfbb7"
                )
            ]
        );
    }

    #[test]
    fn batch_round_trip_preserves_all_fields() {
        assert_eq!(
            format!("{:?}", decode_batch(&encode_batch()).unwrap()),
            format!("{:?}", [create_record()])
        );
    }

    #[test]
    fn any_flipped_bit_invalidates_a_batch() {
        for bit in 0..encode_batch().len() * 8 {
            let mut bytes = encode_batch();
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert!(decode_batch(&bytes).is_none());
        }
    }

    #[test]
    fn intact_chunk_fails_verification_with_another_object_or_offset() {
        let mut chunk = Vec::new();
        append_chunk(&mut chunk, 1.into(), 4096, b"abc");
        assert!(verify_checksums(1.into(), 4096, &chunk));
        assert!(!verify_checksums(2.into(), 4096, &chunk));
        assert!(!verify_checksums(1.into(), 0, &chunk));
    }
}
