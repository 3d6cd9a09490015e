//! Encodes up to 1,024 integers in one of three layouts.
//!
//! ```text
//! bit-packed  | each value minus the minimum, bit-packed; a second plane holds bits 32 and above |
//! run-length  | each run's value: i64 | each run's end row: u16 |
//! dictionary  | each distinct value: i64 | each row's code, bit-packed |
//! ```
//!
//! A constant vector is bit-packed with a width of zero, so it takes no bytes.

use bitpacking::{BitPacker, BitPacker8x};
use bytes::{Buf, BufMut};
use indexmap::IndexSet;

use crate::selection::{VECTOR_ROWS, VectorRows};
use crate::simd::multiversioned;

/// The number of values that are packed or unpacked together.
pub(crate) const BLOCK_ROWS: usize = BitPacker8x::BLOCK_LEN;

/// The stored size of one run: its value and its end row.
const RUN_BYTES: usize = size_of::<i64>() + size_of::<u16>();

/// The encoder tries the dictionary layout only for a vector with a larger bit width than this.
const MAX_WIDTH_WITHOUT_DICTIONARY: u32 = 16;
const MAX_DICTIONARY_ENTRIES: usize = 256;
/// After a vector has too many distinct values, the encoder skips this many attempts at a dictionary.
const DICTIONARY_BACKOFF_VECTORS: u8 = 15;

/// The discriminants are part of the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum IntegerLayout {
    BitPacked = 0,
    RunLength = 1,
    Dictionary = 2,
}

/// The parameters that are needed to decode the integers of a vector.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IntegerEncoding {
    pub(crate) min: i64,
    pub(crate) max: i64,
    pub(crate) layout: IntegerLayout,
    /// The number of runs or of distinct values. Zero for the bit-packed layout.
    entry_count: u16,
}

impl IntegerEncoding {
    pub(crate) const SIZE_BYTES: usize = 19;

    pub(crate) fn write_to(self, output: &mut Vec<u8>) {
        output.put_i64_le(self.min);
        output.put_i64_le(self.max);
        output.put_u8(self.layout as u8);
        output.put_u16_le(self.entry_count);
    }

    /// Reads an encoding from the start of `bytes`, and advances `bytes` past it.
    #[inline]
    pub(crate) fn read_from(bytes: &mut &[u8]) -> Self {
        use IntegerLayout::{BitPacked, Dictionary, RunLength};
        let (min, max) = (bytes.get_i64_le(), bytes.get_i64_le());
        let layout = [BitPacked, RunLength, Dictionary][usize::from(bytes.get_u8())];
        Self { min, max, layout, entry_count: bytes.get_u16_le() }
    }

    /// Returns the number of bits in `max - min`.
    #[inline]
    pub(crate) fn bit_width(self) -> u32 {
        get_bit_width(self.max.abs_diff(self.min))
    }
}

#[inline]
fn get_bit_width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

#[inline]
fn get_packed_bytes(row_count: usize, bit_width: u32) -> usize {
    row_count.next_multiple_of(BLOCK_ROWS) * bit_width as usize / 8
}

/// Encodes the consecutive vectors of one leaf.
#[derive(Default)]
pub(crate) struct IntegerEncoder {
    /// The number of attempts at a dictionary that remain to be skipped.
    backoff_count: u8,
    distinct_values: IndexSet<i64, foldhash::fast::RandomState>,
}

impl IntegerEncoder {
    /// Appends the encoded `values` to `output`. There must be 1 to [`VECTOR_ROWS`] values.
    pub(crate) fn encode_vector(&mut self, values: &[i64], output: &mut Vec<u8>) -> IntegerEncoding {
        let (min, max, run_count) = compute_statistics(values);
        let bit_packed = IntegerEncoding { min, max, layout: IntegerLayout::BitPacked, entry_count: 0 };
        let (bit_width, mut lanes) = (bit_packed.bit_width(), [0; VECTOR_ROWS]);
        // The other layouts are slower to scan, so they are used only if they halve the size.
        let threshold_bytes = get_packed_bytes(values.len(), bit_width) / 2;
        if run_count * RUN_BYTES < threshold_bytes {
            let iterate_runs = || values.chunk_by(|left, right| left == right);
            iterate_runs().for_each(|run| output.put_i64_le(run[0]));
            iterate_runs().fold(0, |start, run| {
                output.put_u16_le(start + run.len() as u16);
                start + run.len() as u16
            });
            return IntegerEncoding {
                layout: IntegerLayout::RunLength,
                entry_count: run_count as u16,
                ..bit_packed
            };
        }
        if bit_width > MAX_WIDTH_WITHOUT_DICTIONARY && self.try_build_dictionary(values, &mut lanes) {
            let entry_count = self.distinct_values.len();
            let code_width = get_bit_width(entry_count as u64 - 1);
            if entry_count * size_of::<i64>() + get_packed_bytes(values.len(), code_width) < threshold_bytes {
                self.distinct_values.iter().for_each(|value| output.put_i64_le(*value));
                pack_plane(&lanes, values.len(), code_width, output);
                return IntegerEncoding {
                    layout: IntegerLayout::Dictionary,
                    entry_count: entry_count as u16,
                    ..bit_packed
                };
            }
        }
        for shift in (0..bit_width).step_by(32) {
            narrow_values(values, min, shift, &mut lanes);
            pack_plane(&lanes, values.len(), (bit_width - shift).min(32), output);
        }
        bit_packed
    }

    /// Collects the distinct `values` and writes the code of each to `codes`. Returns false if there
    /// are more than [`MAX_DICTIONARY_ENTRIES`], or if the encoder is backing off.
    fn try_build_dictionary(&mut self, values: &[i64], codes: &mut [u32]) -> bool {
        if self.backoff_count > 0 {
            self.backoff_count -= 1;
            return false;
        }
        self.distinct_values.clear();
        let fits = values.iter().zip(codes).all(|(value, code)| {
            *code = self.distinct_values.insert_full(*value).0 as u32;
            self.distinct_values.len() <= MAX_DICTIONARY_ENTRIES
        });
        self.backoff_count = if fits { 0 } else { DICTIONARY_BACKOFF_VECTORS };
        fits
    }
}

multiversioned! {
    /// Returns the minimum, the maximum and the number of runs of `values`.
    fn compute_statistics(values: &[i64]) -> (i64, i64, usize) {
        let (min, max) =
            values.iter().fold((i64::MAX, i64::MIN), |(min, max), value| (min.min(*value), max.max(*value)));
        let change_count: usize =
            values.iter().zip(&values[1..]).map(|(left, right)| usize::from(left != right)).sum();
        (min, max, 1 + change_count)
    }
}

multiversioned! {
    /// Sets each of `lanes` to the 32 bits of `value - min` that start at bit `shift`.
    fn narrow_values(values: &[i64], min: i64, shift: u32, lanes: &mut [u32]) {
        for (lane, value) in lanes.iter_mut().zip(values) {
            *lane = (value.wrapping_sub(min) as u64 >> shift) as u32;
        }
    }
}

multiversioned! {
    /// Sets each value of `output` to `min + lane`.
    fn widen_lanes(lanes: &[u32], min: i64, output: &mut [i64]) {
        for (value, lane) in output.iter_mut().zip(lanes) {
            *value = min.wrapping_add(i64::from(*lane));
        }
    }
}

fn pack_plane(lanes: &[u32; VECTOR_ROWS], row_count: usize, bit_width: u32, output: &mut Vec<u8>) {
    let packer = BitPacker8x::new();
    for block in lanes[..row_count.next_multiple_of(BLOCK_ROWS)].chunks(BLOCK_ROWS) {
        let start = output.len();
        output.resize(start + get_packed_bytes(BLOCK_ROWS, bit_width), 0);
        packer.compress(block, &mut output[start..], bit_width as u8);
    }
}

/// Bit-packed values of at most 32 bits each.
#[derive(Clone, Copy)]
pub(crate) struct PackedPlane<'a> {
    bytes: &'a [u8],
    bit_width: u32,
}

impl PackedPlane<'_> {
    pub(crate) fn unpack_block(self, block_index: usize, output: &mut [u32; BLOCK_ROWS]) {
        let bytes = &self.bytes[block_index * get_packed_bytes(BLOCK_ROWS, self.bit_width)..];
        BitPacker8x::new().decompress(bytes, output, self.bit_width as u8);
    }

    /// Sets `output[n]` to `combine(output[n], value)`, where `value` is that of the `n`th of `rows`.
    /// Blocks without a selected row are not unpacked.
    fn gather_rows(self, rows: VectorRows<'_>, output: &mut [i64], combine: impl Fn(i64, u32) -> i64) {
        let (mut lanes, mut unpacked_block, mut slots) = ([0; BLOCK_ROWS], usize::MAX, output.iter_mut());
        rows.for_each(|row| {
            if row / BLOCK_ROWS != unpacked_block {
                unpacked_block = row / BLOCK_ROWS;
                self.unpack_block(unpacked_block, &mut lanes);
            }
            if let Some(slot) = slots.next() {
                *slot = combine(*slot, lanes[row % BLOCK_ROWS]);
            }
        });
    }
}

/// The encoded integers of one vector.
#[derive(Clone, Copy)]
pub(crate) struct EncodedIntegers<'a> {
    pub(crate) encoding: IntegerEncoding,
    pub(crate) row_count: usize,
    pub(crate) bytes: &'a [u8],
}

impl<'a> EncodedIntegers<'a> {
    /// Returns the value of the run or of the dictionary entry at `index`.
    pub(crate) fn get_entry(self, index: usize) -> i64 {
        i64::from_le_bytes(self.bytes.as_chunks().0[index])
    }

    /// Returns the number of runs or of dictionary entries.
    pub(crate) fn entry_count(self) -> usize {
        self.encoding.entry_count.into()
    }

    /// Returns the exclusive end row of the run at `run_index`.
    pub(crate) fn get_run_end(self, run_index: usize) -> usize {
        u16::from_le_bytes(self.bytes_after_entries().as_chunks().0[run_index]).into()
    }

    /// Returns the codes of the dictionary layout, or the low 32 bits of the bit-packed layout.
    pub(crate) fn low_plane(self) -> PackedPlane<'a> {
        match self.encoding.layout {
            IntegerLayout::Dictionary => PackedPlane {
                bytes: self.bytes_after_entries(),
                bit_width: get_bit_width(self.entry_count() as u64 - 1),
            },
            _ => PackedPlane { bytes: self.bytes, bit_width: self.encoding.bit_width().min(32) },
        }
    }

    /// Decodes every row into the start of `buffer`, and returns that part of `buffer`.
    pub(crate) fn decode_all_rows(self, buffer: &mut [i64; VECTOR_ROWS]) -> &mut [i64] {
        self.decode_rows(VectorRows::First(self.row_count), buffer)
    }

    /// Decodes `rows` into the start of `buffer`, and returns that part of `buffer`.
    pub(crate) fn decode_rows<'b>(
        self,
        rows: VectorRows<'_>,
        buffer: &'b mut [i64; VECTOR_ROWS],
    ) -> &'b mut [i64] {
        let (output, min, bit_width) =
            (&mut buffer[..rows.len()], self.encoding.min, self.encoding.bit_width());
        match (self.encoding.layout, rows) {
            (IntegerLayout::BitPacked, _) if bit_width == 0 => output.fill(min),
            (IntegerLayout::BitPacked, VectorRows::First(_)) => {
                let mut lanes = [0; BLOCK_ROWS];
                for (block_index, block) in output.chunks_mut(BLOCK_ROWS).enumerate() {
                    self.low_plane().unpack_block(block_index, &mut lanes);
                    widen_lanes(&lanes, min, block);
                }
            }
            (IntegerLayout::BitPacked, _) => {
                self.low_plane().gather_rows(rows, output, |_, low| min.wrapping_add(low.into()));
            }
            (IntegerLayout::Dictionary, _) => {
                self.low_plane().gather_rows(rows, output, |_, code| self.get_entry(code as usize));
            }
            (IntegerLayout::RunLength, _) => {
                let (mut run_index, mut output_index) = (0, 0);
                rows.for_each(|row| {
                    while self.get_run_end(run_index) <= row {
                        run_index += 1;
                    }
                    output[output_index] = self.get_entry(run_index);
                    output_index += 1;
                });
            }
        }
        if self.encoding.layout == IntegerLayout::BitPacked && bit_width > 32 {
            let bytes = &self.bytes[get_packed_bytes(self.row_count, 32)..];
            let high_plane = PackedPlane { bytes, bit_width: bit_width - 32 };
            high_plane.gather_rows(rows, output, |low, high| low.wrapping_add(i64::from(high) << 32));
        }
        output
    }

    fn bytes_after_entries(self) -> &'a [u8] {
        &self.bytes[self.entry_count() * size_of::<i64>()..]
    }
}
