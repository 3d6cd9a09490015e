//! `LIKE`, `starts_with` and `ends_with`.

use memchr::memmem::Finder;

use super::Test;
use super::search::{find_invalid_rows, find_substring_rows};
use crate::expression::values::Matches;
use crate::selection::RowMask;

pub(in crate::expression) struct LikePattern {
    /// The parts of the pattern between its `%` wildcards. There is at least one.
    segments: Vec<Vec<Piece>>,
}

/// A number of `_` wildcards, followed by a literal that may be empty.
struct Piece {
    wildcard_count: usize,
    literal: Finder<'static>,
}

impl LikePattern {
    /// Returns `None` if the engine rejects `pattern`, or does not match it by code points.
    pub(in crate::expression) fn parse(pattern: &str, escape: Option<char>) -> Option<Self> {
        let (mut segments, mut pieces) = (Vec::new(), vec![(0, String::new())]);
        let mut characters = pattern.chars();
        while let Some(character) = characters.next() {
            let (wildcard_count, literal) = pieces.last_mut()?;
            match character {
                _ if Some(character) == escape => {
                    literal.push(characters.next().filter(|next| ['%', '_', character].contains(next))?);
                }
                '%' => segments.push(std::mem::replace(&mut pieces, vec![(0, String::new())])),
                '_' if literal.is_empty() => *wildcard_count += 1,
                '_' => pieces.push((1, String::new())),
                _ => literal.push(character),
            }
        }
        segments.push(pieces);
        let create_piece =
            |(wildcard_count, literal): (usize, String)| Piece::new(wildcard_count, literal.as_bytes());
        let segments = segments.into_iter().map(|pieces| pieces.into_iter().map(create_piece).collect());
        let result = Self { segments: segments.collect() };
        // With `_`, Trino compares code points with the pattern's UTF-16 units. It rejects such an escape.
        let is_supplementary = |character: char| character.len_utf16() > 1;
        let is_ambiguous = result.has_wildcards() && pattern.chars().any(is_supplementary);
        (!is_ambiguous && !escape.is_some_and(is_supplementary)).then_some(result)
    }

    pub(in crate::expression) fn from_affixes(prefix: &[u8], suffix: &[u8]) -> Self {
        Self { segments: vec![vec![Piece::new(0, prefix)], vec![Piece::new(0, suffix)]] }
    }

    pub(in crate::expression) fn size_bytes(&self) -> usize {
        let get_size = |piece: &Piece| size_of::<(Vec<Piece>, Piece)>() + piece.literal.needle().len();
        self.segments.iter().flatten().map(get_size).sum()
    }

    /// Returns the longest literal, which every match contains.
    pub(in crate::expression) fn get_longest_literal(&self) -> &[u8] {
        find_longest_literal(&self.segments).map_or(&[], Finder::needle)
    }

    pub(in crate::expression) fn into_test(self) -> Test {
        let has_wildcards = self.has_wildcards();
        let is_substring_search = !has_wildcards
            && matches!(&self.segments[..], [first, _, last]
                if first[0].literal.needle().is_empty() && last[0].literal.needle().is_empty());
        let inner_segments = self.segments.get(1..self.segments.len() - 1).unwrap_or_default();
        let prefilter = find_longest_literal(inner_segments).cloned();
        Box::new(move |values, rows, workspace| {
            let arena = workspace.arena.as_slice();
            let undecided =
                if has_wildcards { find_invalid_rows(values, rows, arena) } else { RowMask::default() };
            let mut passed =
                prefilter.as_ref().map_or(rows, |finder| find_substring_rows(finder, values, rows, arena));
            if !is_substring_search {
                passed.retain(|row| self.match_string(values.get_string(row, arena)).is_some());
            }
            Matches { passed, undecided }
        })
    }

    fn has_wildcards(&self) -> bool {
        self.segments.iter().flatten().any(|piece| piece.wildcard_count > 0)
    }

    fn match_string(&self, string: &[u8]) -> Option<()> {
        let mut remainder = strip_prefix(&self.segments[0], string)?;
        let [_, inner_segments @ .., last] = &self.segments[..] else {
            return remainder.is_empty().then_some(());
        };
        for piece in last.iter().rev() {
            remainder = remainder.strip_suffix(piece.literal.needle())?;
            for _ in 0..piece.wildcard_count {
                remainder = &remainder[..remainder.iter().rposition(|byte| !is_continuation(*byte))?];
            }
        }
        // The earliest match of each segment leaves the most input for the later ones.
        for segment in inner_segments {
            let (first, mut haystack) =
                (&segment[0].literal, skip_characters(remainder, segment[0].wildcard_count)?);
            remainder = loop {
                haystack = &haystack[first.find(haystack)?..];
                match strip_prefix(&segment[1..], &haystack[first.needle().len()..]) {
                    Some(rest) => break rest,
                    None => haystack = haystack.get(1..)?,
                }
            };
        }
        Some(())
    }
}

impl Piece {
    fn new(wildcard_count: usize, literal: &[u8]) -> Self {
        Self { wildcard_count, literal: Finder::new(literal).into_owned() }
    }
}

fn find_longest_literal(segments: &[Vec<Piece>]) -> Option<&Finder<'static>> {
    segments.iter().flatten().map(|piece| &piece.literal).max_by_key(|literal| literal.needle().len())
}

/// Returns the rest of `string` if it starts with a match of `pieces`.
#[inline]
fn strip_prefix<'a>(pieces: &[Piece], string: &'a [u8]) -> Option<&'a [u8]> {
    pieces.iter().try_fold(string, |string, piece| {
        skip_characters(string, piece.wildcard_count)?.strip_prefix(piece.literal.needle())
    })
}

#[inline]
fn skip_characters(string: &[u8], count: usize) -> Option<&[u8]> {
    (0..count).try_fold(string, |string, _| {
        let rest = string.get(1..)?;
        Some(&rest[rest.iter().take_while(|byte| is_continuation(**byte)).count()..])
    })
}

#[inline]
fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
