//! FSST (Fast Static Symbol Table) compression, which lets each string be decompressed on its own.
//!
//! ```text
//! symbol table | 255 symbols: 8 bytes each | 255 symbol lengths: u8 |
//! ```

#![expect(unsafe_code, reason = "the decoder writes into the spare capacity of a Vec")]

use std::hint::select_unpredictable;
use std::mem::replace;
use std::ops::{Range, RangeInclusive};

use fsst::{Compressor, Decompressor, Symbol};

use crate::simd::multiversioned;

const SYMBOL_COUNT: usize = 255;
pub(crate) const MAX_SYMBOL_BYTES: usize = 8;
pub(crate) const SYMBOL_TABLE_BYTES: usize = SYMBOL_COUNT * (MAX_SYMBOL_BYTES + 1);

/// The maximum number of codes that [`FsstDecoder::decompress_window`] accepts.
pub(crate) const WINDOW_CODES: usize = 1024;
/// The decoder records its output offset once for this many codes.
const GROUP_CODES: usize = 4;
const TABLE_ENTRY_COUNT: usize = 2 << 8;
const ESCAPE_INDEX: u16 = fsst::ESCAPE_CODE as u16;

/// The number of slots in the hash table of symbols that have three or more bytes.
const LONG_SYMBOL_SLOTS: usize = 1 << 12;
/// The number of strings whose compression is interleaved, which hides the latency of table lookups.
const LANE_COUNT: usize = 4;

/// Compresses strings with a symbol table that the `fsst` crate has trained.
///
/// The compressor of that crate branches on every symbol and is less than half as fast, which would
/// double the time of a scan that fills the cache.
pub(crate) struct FsstEncoder {
    symbol_table: Vec<u8>,
    /// The longest match for each byte.
    one_byte_matches: [Match; 1 << 8],
    /// The longest match for each pair of bytes.
    two_byte_matches: Box<[Match; 1 << 16]>,
    /// Longer symbols, indexed by a hash of their first three bytes. A collision leaves one of the
    /// symbols unused, which affects only the compression ratio.
    long_symbols: Box<[LongSymbol; LONG_SYMBOL_SLOTS]>,
}

/// Bits 0 to 7 hold the code, bits 8 to 11 the number of input bytes that the match consumes, and
/// bits 12 to 15 the number of output bytes that it writes.
#[derive(Clone, Copy)]
struct Match(u16);

impl Match {
    /// Consumes and writes nothing. An empty string has this match.
    const EMPTY: Self = Self(0);
    /// Consumes one byte, and writes the escape code followed by that byte.
    const ESCAPE: Self = Self(0x2100 | fsst::ESCAPE_CODE as u16);

    fn for_symbol(code: usize, symbol_length: u8) -> Self {
        Self(0x1000 | u16::from(symbol_length) << 8 | code as u16)
    }

    fn input_bytes(self) -> usize {
        usize::from(self.0 >> 8 & 0xf)
    }

    fn output_bytes(self) -> usize {
        usize::from(self.0 >> 12)
    }
}

#[derive(Clone, Copy)]
struct LongSymbol {
    bytes: u64,
    /// The number of high bits of `bytes` that are not part of the symbol.
    unused_bits: u8,
    symbol_match: Match,
}

/// Hashes the low three bytes of `word` to an index into [`FsstEncoder::long_symbols`].
fn get_slot_index(word: u64) -> usize {
    (((word as u32) << 8).wrapping_mul(0x9e37_79b1) >> (32 - LONG_SYMBOL_SLOTS.ilog2())) as usize
}

/// The progress of compressing one sequence of consecutive strings.
struct Lane {
    /// The indexes of the strings that are not finished.
    remaining_strings: Range<usize>,
    /// The offset of the next input byte.
    input_offset: usize,
    /// The part of the code buffer that this lane has written.
    codes: Range<usize>,
}

impl FsstEncoder {
    /// The size of the encoder's lookup tables.
    pub(crate) const SIZE_BYTES: usize =
        size_of::<[Match; 1 << 16]>() + size_of::<[LongSymbol; LONG_SYMBOL_SLOTS]>();

    /// The memory that the `fsst` crate allocates for training, mostly a counter for each pair of codes.
    pub(crate) const TRAINING_BYTES: usize = 7 << 19;

    /// Returns the memory that [`Self::compress_strings`] allocates for `string_count` strings with
    /// `total_bytes` bytes.
    pub(crate) fn get_scratch_bytes(total_bytes: usize, string_count: usize) -> usize {
        3 * total_bytes + 8 * string_count + 64
    }

    /// Trains a symbol table on the strings in `sample`.
    pub(crate) fn from_sample(sample: &Vec<&[u8]>) -> Self {
        let trained = Compressor::train(sample);
        let symbols = trained.symbol_table().iter().map(|symbol| symbol.to_u64());
        let symbols: Vec<_> =
            symbols.zip(trained.symbol_lengths().iter().copied()).take(trained.n_symbols()).collect();
        let find_symbols = |lengths: RangeInclusive<u8>| {
            let found = symbols.iter().enumerate().filter(move |(_, (_, length))| lengths.contains(length));
            found.map(|(code, (bytes, length))| (*bytes, Match::for_symbol(code, *length)))
        };

        let mut one_byte_matches = [Match::ESCAPE; 1 << 8];
        for (byte, symbol_match) in find_symbols(1..=1) {
            one_byte_matches[byte as usize] = symbol_match;
        }
        let mut two_byte_matches = into_boxed_array(one_byte_matches.repeat(1 << 8));
        for (bytes, symbol_match) in find_symbols(2..=2) {
            two_byte_matches[bytes as usize] = symbol_match;
        }
        // An empty slot matches eight zero bytes, so it holds the match for a single zero byte.
        let empty_slot = LongSymbol { bytes: 0, unused_bits: 0, symbol_match: one_byte_matches[0] };
        let mut long_symbols = into_boxed_array(vec![empty_slot; LONG_SYMBOL_SLOTS]);
        for (bytes, symbol_match) in find_symbols(3..=8) {
            let unused_bits = 64 - 8 * symbol_match.input_bytes() as u8;
            long_symbols[get_slot_index(bytes)] = LongSymbol { bytes, unused_bits, symbol_match };
        }

        let mut symbol_table: Vec<_> = symbols.iter().flat_map(|(bytes, _)| bytes.to_le_bytes()).collect();
        symbol_table.resize(SYMBOL_COUNT * MAX_SYMBOL_BYTES, 0);
        symbol_table.extend(symbols.iter().map(|(_, length)| length));
        symbol_table.resize(SYMBOL_TABLE_BYTES, 0);
        Self { symbol_table, one_byte_matches, two_byte_matches, long_symbols }
    }

    /// Returns the symbol table in its stored format.
    pub(crate) fn symbol_table(&self) -> &[u8] {
        &self.symbol_table
    }

    /// Compresses the concatenated strings in `bytes` and appends their codes to `output`. `lengths`
    /// holds the length of each string, and receives its compressed length.
    pub(crate) fn compress_strings(&self, bytes: &[u8], lengths: &mut [i64], output: &mut Vec<u8>) {
        // The padding allows an 8-byte load at any offset. `codes` is large enough to escape every byte.
        let (padded, mut codes) = ([bytes, &[0; 8]].concat(), vec![0; 2 * (bytes.len() + LANE_COUNT)]);
        let starts = lengths.iter().scan(0, |end, length| Some(replace(end, *end + *length as usize)));
        let starts: Vec<_> = starts.chain([bytes.len()]).collect();
        let lane_strings: [_; LANE_COUNT] = std::array::from_fn(|lane_index| {
            lane_index * lengths.len() / LANE_COUNT..(lane_index + 1) * lengths.len() / LANE_COUNT
        });
        let mut lanes: [_; LANE_COUNT] = std::array::from_fn(|lane_index| {
            let input_offset = starts[lane_strings[lane_index].start];
            let code_offset = 2 * (input_offset + lane_index);
            Lane {
                remaining_strings: lane_strings[lane_index].clone(),
                input_offset,
                codes: code_offset..code_offset,
            }
        });

        while lanes.iter().all(|lane| !lane.remaining_strings.is_empty()) {
            for lane in &mut lanes {
                self.encode_symbol(lane, &padded, &starts, &mut codes, lengths);
            }
        }
        for (mut lane, strings) in lanes.into_iter().zip(lane_strings) {
            while !lane.remaining_strings.is_empty() {
                self.encode_symbol(&mut lane, &padded, &starts, &mut codes, lengths);
            }
            // Convert the end offsets to lengths.
            lengths[strings]
                .iter_mut()
                .fold(lane.codes.start as i64, |start, end| replace(end, *end - start));
            output.extend_from_slice(&codes[lane.codes]);
        }
    }

    /// Encodes the next symbol of `lane`, and stores the end offset of the current string's codes in `ends`.
    #[inline(always)]
    fn encode_symbol(
        &self,
        lane: &mut Lane,
        bytes: &[u8],
        starts: &[usize],
        codes: &mut [u8],
        ends: &mut [i64],
    ) {
        let remaining_bytes = starts[lane.remaining_strings.start + 1] - lane.input_offset;
        let word = u64::from_le_bytes(bytes[lane.input_offset..lane.input_offset + 8].as_chunks().0[0]);
        let long_symbol = self.long_symbols[get_slot_index(word)];
        let one_byte_match = select_unpredictable(
            remaining_bytes > 0,
            self.one_byte_matches[usize::from(word as u8)],
            Match::EMPTY,
        );
        let short_match = select_unpredictable(
            remaining_bytes > 1,
            self.two_byte_matches[usize::from(word as u16)],
            one_byte_match,
        );
        let is_long_match = ((word ^ long_symbol.bytes) << long_symbol.unused_bits == 0)
            & (long_symbol.symbol_match.input_bytes() <= remaining_bytes);
        let best_match = select_unpredictable(is_long_match, long_symbol.symbol_match, short_match);

        codes[lane.codes.end..lane.codes.end + 2].copy_from_slice(&[best_match.0 as u8, word as u8]);
        lane.codes.end += best_match.output_bytes();
        lane.input_offset += best_match.input_bytes();
        ends[lane.remaining_strings.start] = lane.codes.end as i64;
        lane.remaining_strings.start += usize::from(best_match.input_bytes() == remaining_bytes);
    }
}

/// Converts `values` without a temporary array, which could overflow the stack of an engine thread.
fn into_boxed_array<T, const N: usize>(values: Vec<T>) -> Box<[T; N]> {
    values.try_into().unwrap_or_else(|values: Vec<T>| panic!("Expected {N} values, found {}", values.len()))
}

/// Decompresses codes. Its tables have an entry for each code, and then one for each escaped byte.
/// The entry of the escape code is empty, so a window of codes is decoded without a branch.
pub(crate) struct FsstDecoder {
    symbols: [Symbol; TABLE_ENTRY_COUNT],
    symbol_lengths: [u8; TABLE_ENTRY_COUNT],
}

/// The scratch memory of [`FsstDecoder::decompress_window`], which describes the last window.
pub(crate) struct FsstWindow {
    /// The table index of each code, padded with [`ESCAPE_INDEX`] to a whole group.
    indexes: [u16; WINDOW_CODES + GROUP_CODES],
    /// The decompressed length of the codes before each group.
    group_offsets: [u16; WINDOW_CODES / GROUP_CODES + 1],
    ends_with_escape: bool,
}

impl Default for FsstWindow {
    fn default() -> Self {
        Self { indexes: [0; _], group_offsets: [0; _], ends_with_escape: false }
    }
}

multiversioned! {
    /// Sets `indexes` to the table index of each of `codes`, which must not be empty.
    fn compute_table_indexes(codes: &[u8], follows_escape: bool, indexes: &mut [u16]) {
        let get_index = |code: u8, is_escaped: bool| u16::from(code) | u16::from(is_escaped) << 8;
        indexes[0] = get_index(codes[0], follows_escape);
        let mut max_index = indexes[0];
        for ((index, code), previous) in indexes[1..].iter_mut().zip(&codes[1..]).zip(codes) {
            *index = get_index(*code, *previous == fsst::ESCAPE_CODE);
            max_index = max_index.max(*index);
        }
        // The vectorized loop mistakes an escaped byte 0xFF, which is not UTF-8, for an escape code.
        if max_index == get_index(fsst::ESCAPE_CODE, true) {
            for position in 1..codes.len() {
                indexes[position] = get_index(codes[position], indexes[position - 1] == ESCAPE_INDEX);
            }
        }
    }
}

impl FsstDecoder {
    pub(crate) fn new(symbol_table: &[u8]) -> Self {
        let (symbols, lengths) = symbol_table.split_at(SYMBOL_COUNT * MAX_SYMBOL_BYTES);
        Self {
            symbols: std::array::from_fn(|index| match index {
                ..SYMBOL_COUNT => Symbol::from_slice(&symbols.as_chunks().0[index]),
                _ => Symbol::from_u8(index as u8),
            }),
            // Raw pointers advance by these lengths, so a corrupt one must be clamped.
            symbol_lengths: std::array::from_fn(|index| match index {
                ..SYMBOL_COUNT => lengths[index].min(MAX_SYMBOL_BYTES as u8),
                _ => u8::from(index != usize::from(ESCAPE_INDEX)),
            }),
        }
    }

    /// Returns the spare capacity in bytes that is needed to decompress `code_count` codes.
    #[inline]
    pub(crate) fn get_required_capacity(code_count: usize) -> usize {
        // The fast path of the `fsst` crate needs capacity for eight more symbols.
        code_count.saturating_add(9).saturating_mul(MAX_SYMBOL_BYTES)
    }

    /// Decompresses between 1 and [`WINDOW_CODES`] `codes`, and appends the result to `output`. The
    /// codes continue those of the previous call with `window`, and can belong to many strings.
    pub(crate) fn decompress_window(&self, codes: &[u8], window: &mut FsstWindow, output: &mut Vec<u8>) {
        let indexes = &mut window.indexes[..(codes.len() / GROUP_CODES + 1) * GROUP_CODES];
        compute_table_indexes(codes, window.ends_with_escape, indexes);
        window.ends_with_escape = indexes[codes.len() - 1] == ESCAPE_INDEX;
        indexes[codes.len()..].fill(ESCAPE_INDEX);

        output.reserve(indexes.len() * MAX_SYMBOL_BYTES);
        let (destination, mut length) = (output.spare_capacity_mut().as_mut_ptr(), 0);
        for (group, offset) in indexes.as_chunks::<GROUP_CODES>().0.iter().zip(&mut window.group_offsets) {
            *offset = length as u16;
            for index in group {
                // SAFETY: An index has at most nine bits, so it is within the tables. Each index writes
                // eight bytes and advances by at most eight, and that capacity has been reserved.
                unsafe {
                    let symbol = self.symbols.get_unchecked(usize::from(*index)).to_u64();
                    destination.add(length).cast::<u64>().write_unaligned(symbol.to_le());
                    length += usize::from(*self.symbol_lengths.get_unchecked(usize::from(*index)));
                }
            }
        }
        // SAFETY: The loop has initialized the first `length` bytes of the spare capacity.
        unsafe { output.set_len(output.len() + length) }
    }

    /// Returns the decompressed length of the first `code_count` codes of the last window.
    #[inline]
    pub(crate) fn get_decoded_length(&self, window: &FsstWindow, code_count: usize) -> usize {
        let (group_index, remainder) = (code_count / GROUP_CODES, code_count % GROUP_CODES);
        let group = &window.indexes.as_chunks::<GROUP_CODES>().0[group_index];
        let get_length = |position: usize| {
            let length = self.symbol_lengths[usize::from(group[position]) % TABLE_ENTRY_COUNT];
            select_unpredictable(position < remainder, usize::from(length), 0)
        };
        usize::from(window.group_offsets[group_index]) + (0..GROUP_CODES - 1).map(get_length).sum::<usize>()
    }

    /// Returns the first and the last symbol of the string with `codes`, each in little-endian order and
    /// padded with zeros. Returns `None` if the string is empty, or starts or may end with an escaped byte.
    #[inline]
    pub(crate) fn get_boundary_symbols(&self, codes: &[u8]) -> Option<(u64, u64)> {
        if let [.., fsst::ESCAPE_CODE, _] = codes {
            return None;
        }
        let get_symbol = |code: &u8| Some(self.symbols[..SYMBOL_COUNT].get(usize::from(*code))?.to_u64());
        get_symbol(codes.first()?).zip(get_symbol(codes.last()?))
    }

    /// Decompresses `codes` and appends the result to `output`.
    #[inline]
    pub(crate) fn decompress_into(&self, codes: &[u8], output: &mut Vec<u8>) {
        output.reserve(Self::get_required_capacity(codes.len()));
        let length = Decompressor::new(&self.symbols.as_chunks().0[0], &self.symbol_lengths.as_chunks().0[0])
            .decompress_into(codes, output.spare_capacity_mut());
        // SAFETY: `decompress_into` has initialized the first `length` bytes of the spare capacity.
        unsafe { output.set_len(output.len() + length) }
    }
}
