//! Locates the metadata of an ORC or Parquet file by parsing the end of the file.
//!
//! The input is untrusted and is parsed inside the query engine's process. Every size and nesting depth
//! is therefore limited, and any invalid or unsupported input yields `None`.

#![forbid(unsafe_code)]

mod layout;
mod orc;
mod parquet;
mod parquet_schema;

use layout::GroupMetadata;
pub use layout::Layout;

/// The number of bytes at the end of a file that suffices to determine the length of its tail.
pub const TRAILER_BYTES: u64 = 256;

/// The maximum length of a tail, which exceeds Trino's default limit of 15MB. For ORC, it also limits
/// the length of the decompressed footer.
pub const MAX_TAIL_BYTES: u64 = 16 << 20;

/// The format of a file and the length of its tail. The tail is the footer and all bytes after it.
pub struct Trailer {
    format: Format,
    tail_bytes: u64,
    file_bytes: u64,
}

enum Format {
    Orc(orc::PostScript),
    Parquet,
}

impl Trailer {
    /// Detects the format of a file of length `file_bytes`. `suffix` must contain at least the last
    /// [`TRAILER_BYTES`] of the file, or the whole file if that is shorter.
    pub fn detect(suffix: &[u8], file_bytes: u64) -> Option<Self> {
        let (format, tail_bytes) = match parquet::parse_tail_bytes(suffix) {
            Some(bytes) => (Format::Parquet, bytes),
            None => {
                orc::PostScript::parse(suffix).map(|(postscript, bytes)| (Format::Orc(postscript), bytes))?
            }
        };
        (tail_bytes <= MAX_TAIL_BYTES.min(file_bytes)).then_some(Self { format, tail_bytes, file_bytes })
    }

    pub fn tail_bytes(&self) -> u64 {
        self.tail_bytes
    }

    /// Parses the tail. Returns `None` if `suffix` does not contain the whole tail or the tail is invalid.
    pub fn parse(&self, suffix: &[u8]) -> Option<Layout> {
        let tail = &suffix[suffix.len().checked_sub(self.tail_bytes as usize)?..];
        let GroupMetadata { index_ranges, group_offsets } = match &self.format {
            Format::Orc(postscript) => postscript.parse_stripes(tail)?,
            Format::Parquet => parquet::parse_row_groups(tail)?,
        };
        Layout::new(self.file_bytes - self.tail_bytes..self.file_bytes, index_ranges, group_offsets)
    }
}

/// Parses `input` as a whole file. It must not panic for any input.
pub fn parse_file(input: &[u8]) -> Option<Layout> {
    Trailer::detect(input, input.len() as u64)?.parse(input)
}
