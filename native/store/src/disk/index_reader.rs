//! Reads the index at the end of a segment, for recovery and inspection.

use std::io;

use super::Geometry;
use super::format::{self, ExtentRecord, TRAILER_BYTES, Trailer};
use super::open_segment::MAX_BATCH_BYTES;

const BUFFER_BYTES: usize = 64 << 10;
const _: () = assert!(BUFFER_BYTES > MAX_BATCH_BYTES);

#[derive(Debug)]
pub(super) enum IndexError {
    Corrupt,
    Io(io::Error),
}

impl IndexError {
    pub(super) fn format_message(&self, segment_index: u32) -> String {
        match self {
            Self::Corrupt => format!("the index of segment {segment_index} is damaged"),
            Self::Io(error) => format!("the index of segment {segment_index} cannot be read: {error}"),
        }
    }
}

pub(super) struct IndexReader<ReadAt> {
    geometry: Geometry,
    read_at: ReadAt,
    buffer: Vec<u8>,
}

impl<ReadAt: Fn(&mut [u8], u64) -> io::Result<usize>> IndexReader<ReadAt> {
    pub(super) fn new(geometry: Geometry, read_at: ReadAt) -> Self {
        Self { geometry, read_at, buffer: vec![0; BUFFER_BYTES] }
    }

    /// Returns the sequence number of the segment, or `None` if the segment is free.
    pub(super) fn read_sequence(&mut self, segment_index: u32) -> Result<Option<u64>, IndexError> {
        let bytes = self.read_before(segment_index, self.geometry.segment_bytes as usize, TRAILER_BYTES)?;
        Ok(bytes.last_chunk().and_then(Trailer::decode).map(|trailer| trailer.sequence))
    }

    /// Calls `visit_batch` with the records of each batch and the batch's position in the segment, oldest
    /// first, until it returns false. A batch whose sequence number is not `sequence` is corrupt.
    pub(super) fn read_batches(
        &mut self,
        segment_index: u32,
        sequence: u64,
        mut visit_batch: impl FnMut(Vec<ExtentRecord>, usize) -> bool,
    ) -> Result<(), IndexError> {
        let mut end = self.geometry.segment_bytes as usize;
        let mut unparsed: &[u8] = &[];
        loop {
            let has_complete_batch = unparsed.last_chunk().is_some_and(|bytes| {
                Trailer::decode(bytes).is_none_or(|trailer| trailer.batch_bytes <= unparsed.len())
            });
            if !has_complete_batch {
                unparsed = self.read_before(segment_index, end, BUFFER_BYTES)?;
            }
            let Some(trailer) = unparsed.last_chunk().and_then(Trailer::decode) else { return Ok(()) };
            let records = unparsed
                .len()
                .checked_sub(trailer.batch_bytes)
                .filter(|_| trailer.sequence == sequence)
                .and_then(|start| format::decode_batch(unparsed.split_off(start..)?))
                .filter(|records| records.iter().all(|record| record.end_position() <= end as u64))
                .ok_or(IndexError::Corrupt)?;
            end -= trailer.batch_bytes;
            if !visit_batch(records, end) {
                return Ok(());
            }
        }
    }

    /// Reads up to `max_length` bytes that immediately precede the position `end` in the segment.
    fn read_before(
        &mut self,
        segment_index: u32,
        end: usize,
        max_length: usize,
    ) -> Result<&[u8], IndexError> {
        let buffer = &mut self.buffer[..max_length.min(end)];
        let position = self.geometry.file_position(segment_index, (end - buffer.len()) as u32);
        if (self.read_at)(buffer, position).map_err(IndexError::Io)? < buffer.len() {
            return Err(IndexError::Io(io::ErrorKind::UnexpectedEof.into()));
        }
        Ok(buffer)
    }
}
