//! Read-only inspection of a cache directory. It takes no lock, so it works while a node is running.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;

use nearside_common::Timestamp;

use super::Geometry;
use super::directory::{DATA_FILE, FORMAT_FILE, STORE_DIRECTORY};
use super::format::{self, ExtentRecord, FormatError};
use super::index_reader::IndexReader;
use crate::EntryMetadata;

/// A running node can reuse a segment while it is being read, which appears as transient corruption.
const MAX_READ_ATTEMPTS: usize = 3;

/// The unit of `st_blocks`.
const STAT_BLOCK_BYTES: u64 = 512;

#[derive(Debug, thiserror::Error)]
pub enum InspectError {
    #[error("the directory contains no Nearside cache")]
    NoCache,
    /// The value is the role of the file: `format` or `data`.
    #[error("the {0} file is damaged or missing, so a node would start with an empty cache")]
    Corrupt(&'static str),
    #[error("{}", FormatError::UnknownVersion(*.0))]
    UnknownFormat(u32),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InspectionDepth {
    /// Reads only the segment indexes.
    Index,
    /// Also reads every extent and verifies its checksums.
    Data,
}

#[derive(Default)]
pub struct SegmentReport {
    pub extents: Vec<StoredExtent>,
    /// The error that ended the reading of the index. `extents` has only the batches before the error.
    pub index_error: Option<String>,
}

impl SegmentReport {
    fn is_intact(&self) -> bool {
        self.index_error.is_none() && !self.extents.iter().any(|extent| extent.is_corrupt)
    }
}

pub struct StoredExtent {
    pub metadata: Arc<EntryMetadata>,
    pub bytes: u64,
    pub filled_at: Timestamp,
    /// It is always false at [`InspectionDepth::Index`].
    pub is_corrupt: bool,
}

pub struct Inspector {
    data_file: File,
    geometry: Geometry,
}

impl Inspector {
    /// Opens `path`, which is a configured cache directory or its `nearside` subdirectory.
    pub fn open(path: &Path) -> Result<Self, InspectError> {
        let subdirectory = path.join(STORE_DIRECTORY);
        let store_path = if subdirectory.is_dir() { &subdirectory } else { path };
        let map_not_found = |replacement| {
            move |error: io::Error| {
                if error.kind() == io::ErrorKind::NotFound { replacement } else { error.into() }
            }
        };
        let format_bytes =
            fs::read(store_path.join(FORMAT_FILE)).map_err(map_not_found(InspectError::NoCache))?;
        let geometry = Geometry::decode(&format_bytes).map_err(|error| match error {
            FormatError::Corrupt => InspectError::Corrupt("format"),
            FormatError::UnknownVersion(version) => InspectError::UnknownFormat(version),
        })?;
        let data_file =
            File::open(store_path.join(DATA_FILE)).map_err(map_not_found(InspectError::Corrupt("data")))?;
        Ok(Self { data_file, geometry })
    }

    /// Returns the maximum size of the data file.
    pub fn capacity_bytes(&self) -> u64 {
        self.geometry.file_bytes()
    }

    /// Returns the size of the blocks that the file system has allocated to the sparse data file.
    pub fn allocated_bytes(&self) -> io::Result<u64> {
        Ok(self.data_file.metadata()?.blocks() * STAT_BLOCK_BYTES)
    }

    /// Returns a report for every segment, including free segments. The segments are read lazily.
    pub fn inspect_segments(&self, depth: InspectionDepth) -> impl Iterator<Item = SegmentReport> {
        let mut reader =
            IndexReader::new(self.geometry, |buffer, position| self.data_file.read_at(buffer, position));
        let mut buffer = Vec::new();
        let mut inspect_segment = move |segment_index| {
            let mut extents = Vec::new();
            let add_extents = |records: Vec<ExtentRecord>, _| {
                extents.extend(records.into_iter().map(|record| StoredExtent {
                    is_corrupt: depth == InspectionDepth::Data
                        && !self.verify_extent(segment_index, &record, &mut buffer),
                    bytes: record.length(),
                    filled_at: record.filled_at,
                    metadata: record.object.metadata,
                }));
                true
            };
            let result = reader.read_sequence(segment_index).and_then(|sequence| {
                sequence.map_or(Ok(()), |sequence| reader.read_batches(segment_index, sequence, add_extents))
            });
            SegmentReport {
                extents,
                index_error: result.err().map(|error| error.format_message(segment_index)),
            }
        };
        (0..self.geometry.segment_count).map(move |segment_index| {
            (1..MAX_READ_ATTEMPTS)
                .map(|_| inspect_segment(segment_index))
                .find(SegmentReport::is_intact)
                .unwrap_or_else(|| inspect_segment(segment_index))
        })
    }

    /// Reads the extent of `record` into `buffer`, and returns whether its checksums match.
    fn verify_extent(&self, segment_index: u32, record: &ExtentRecord, buffer: &mut Vec<u8>) -> bool {
        buffer.resize(format::encoded_length(record.length() as usize), 0);
        self.data_file
            .read_exact_at(buffer, self.geometry.file_position(segment_index, record.position))
            .is_ok()
            && format::verify_checksums(record.object.id, record.range.start, buffer)
    }
}
