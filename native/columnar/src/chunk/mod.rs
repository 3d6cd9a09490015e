//! The stored format of a chunk, and its readers. A chunk holds the vectors of one column.
//!
//! ```text
//! chunk       | vector | vector | ... | for each leaf: vector headers, dictionary, FSST symbol table |
//! vector      | validity: 128 bytes, if it has nulls | integers | inline strings, if it has them |
//! header      | integer encoding | offset: u32 | length without the inline strings: u32 |
//!             | scale: u8 | has nulls: u8 | string encoding: u8 |
//! strings     | minimum and maximum prefix: i64 | the concatenated strings |
//! dictionary  | each entry's end offset: u32 | the concatenated entries |
//! ```
//!
//! All fields are little-endian. The integers of a list leaf are the running total of the list
//! lengths. The integers of a string leaf are dictionary codes, or the stored lengths of the
//! vector's inline strings.
//!
//! A leaf that has dictionary entries but no dictionary bytes inherits the dictionary of the
//! previous chunk. A number leaf has a dictionary if the engine's reader had one. Its vectors still
//! hold values, and the dictionary is used only to produce codes for the engine.

mod affixes;
mod dictionary;
mod format;
mod parts;
mod reader;
mod strings;

pub use dictionary::Dictionary;
pub(crate) use dictionary::MAX_SERVED_DICTIONARY_BYTES;
pub use format::LeafMetadata;
pub(crate) use format::{
    LZ4_LENGTH_BYTES, PREFIX_BOUNDS_BYTES, StringEncoding, VectorHeader, get_dictionary_entry,
    get_string_prefix,
};
pub use parts::{CHUNK_PART_BYTES, ChunkBytes};
pub(crate) use reader::{LeafReader, Vector, compute_running_totals};
