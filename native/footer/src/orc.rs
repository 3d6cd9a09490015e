//! Locates the tail, stripe footers and row indexes of an ORC file.
//!
//! ```text
//! file   | stripe... | metadata | footer | postscript | postscript length: u8 |
//! stripe | indexes | data | stripe footer |
//! ```
//!
//! The `orc-rust` crate is not used: it overflows the stack on a type that contains itself, and it
//! does not limit the size of decompressed data. The protobuf messages below declare only the fields
//! that are needed to locate the metadata.

use std::io::Read;

use prost::Message;

use crate::MAX_TAIL_BYTES;
use crate::layout::GroupMetadata;

/// The header of a compression chunk stores its length in 23 bits.
const MAX_CHUNK_BYTES: u64 = 1 << 23;

// The supported values of ORC's `CompressionKind`. LZO and Brotli are not supported.
const NONE: u32 = 0;
const ZLIB: u32 = 1;
const SNAPPY: u32 = 2;
const LZ4: u32 = 4;
const ZSTD: u32 = 5;

#[derive(Message)]
pub(crate) struct PostScript {
    #[prost(uint64, tag = "1")]
    footer_length: u64,
    #[prost(uint32, tag = "2")]
    compression: u32,
    #[prost(uint64, tag = "3")]
    compression_block_size: u64,
    #[prost(uint64, tag = "5")]
    metadata_length: u64,
    #[prost(string, tag = "8000")]
    magic: String,
}

#[derive(Message)]
struct Footer {
    #[prost(message, repeated, tag = "3")]
    stripes: Vec<Stripe>,
}

#[derive(Message)]
struct Stripe {
    #[prost(uint64, tag = "1")]
    offset: u64,
    #[prost(uint64, tag = "2")]
    index_length: u64,
    #[prost(uint64, tag = "3")]
    data_length: u64,
    #[prost(uint64, tag = "4")]
    footer_length: u64,
}

impl PostScript {
    /// Parses the postscript at the end of `suffix`, and returns it with the length of the whole tail.
    pub(crate) fn parse(suffix: &[u8]) -> Option<(Self, u64)> {
        let (length, rest) = suffix.split_last()?;
        let postscript = Self::decode(&rest[rest.len().checked_sub((*length).into())?..]).ok()?;
        let tail_bytes = postscript
            .footer_length
            .checked_add(postscript.metadata_length)?
            .checked_add(u64::from(*length) + 1)?;
        (postscript.magic == "ORC").then_some((postscript, tail_bytes))
    }

    pub(crate) fn parse_stripes(&self, tail: &[u8]) -> Option<GroupMetadata> {
        let footer = &tail[self.metadata_length as usize..][..self.footer_length as usize];
        let footer = match self.compression {
            NONE => Footer::decode(footer),
            _ => Footer::decode(&self.decompress_footer(footer)?[..]),
        };
        let (mut index_ranges, mut group_offsets) = (Vec::new(), Vec::new());
        for stripe in footer.ok()?.stripes {
            let data_start = stripe.offset.checked_add(stripe.index_length)?;
            let footer_start = data_start.checked_add(stripe.data_length)?;
            let footer_end = footer_start.checked_add(stripe.footer_length)?;
            index_ranges.extend([stripe.offset..data_start, footer_start..footer_end]);
            group_offsets.push(stripe.offset);
        }
        Some(GroupMetadata { index_ranges, group_offsets })
    }

    fn decompress_footer(&self, mut chunks: &[u8]) -> Option<Vec<u8>> {
        let mut output = Vec::new();
        let mut block = vec![0; self.compression_block_size.min(MAX_CHUNK_BYTES) as usize];
        while let Some(&[low, middle, high]) = chunks.split_off(..3) {
            let header = u32::from_le_bytes([low, middle, high, 0]) as usize;
            let chunk = chunks.split_off(..header >> 1)?;
            let read_limit = MAX_TAIL_BYTES.checked_sub(output.len() as u64)? + 1;
            let is_uncompressed = header & 1 == 1;
            match self.compression {
                _ if is_uncompressed => output.extend_from_slice(chunk),
                ZLIB => {
                    let decoder = flate2::read::DeflateDecoder::new(chunk);
                    decoder.take(read_limit).read_to_end(&mut output).ok()?;
                }
                SNAPPY => {
                    let length = snap::raw::Decoder::new().decompress(chunk, &mut block).ok()?;
                    output.extend_from_slice(&block[..length]);
                }
                LZ4 => {
                    let length = lz4_flex::block::decompress_into(chunk, &mut block).ok()?;
                    output.extend_from_slice(&block[..length]);
                }
                ZSTD => {
                    let decoder = ruzstd::decoding::StreamingDecoder::new(chunk).ok()?;
                    decoder.take(read_limit).read_to_end(&mut output).ok()?;
                }
                _ => return None,
            }
        }
        (chunks.is_empty() && output.len() as u64 <= MAX_TAIL_BYTES).then_some(output)
    }
}
