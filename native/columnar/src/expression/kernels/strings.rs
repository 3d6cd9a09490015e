//! String functions that count, select or convert characters.

use std::borrow::Cow;

use memchr::memmem::Finder;

use super::search::{find_dense_span, find_non_ascii_rows, find_substring_rows};
use super::{Function, decode_utf8, map_string, map_string_to_number};
use crate::expression::values::{NoValue, to_range, to_slot};
use crate::simd::multiversioned;

/// Case mappings are applied only below this character: Latin, Greek and Cyrillic. Those are the same
/// in the Unicode versions of Rust and Java.
const STABLE_CASE_LIMIT: char = '\u{530}';

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::expression) enum Case {
    Lower,
    Upper,
}

pub(in crate::expression) fn create_length() -> Function {
    map_string_to_number(count_characters)
}

pub(in crate::expression) fn create_strpos(needle: &[u8]) -> Function {
    let finder = Finder::new(needle).into_owned();
    Box::new(move |values, rows, workspace| {
        let matching_rows = find_substring_rows(&finder, values, rows, workspace.arena);
        (rows - matching_rows).for_each(|row| values.slots[row] = 0);
        values.map_slots(matching_rows, |_, slot| {
            let string = &workspace.arena[to_range(slot)];
            finder.find(string).map_or(Ok(0), |offset| Ok(count_characters(&string[..offset])? + 1))
        });
        Ok(())
    })
}

/// Returns `substr`. `start` counts from 1 at the first character, or from -1 at the last.
pub(in crate::expression) fn create_substring(start: i64, length: i64) -> Function {
    let (start, length) =
        (start.clamp(i32::MIN.into(), i32::MAX.into()), length.clamp(0, i32::MAX.into()) as usize);
    map_string(move |string| {
        let first_index = if start < 0 { start + count_characters(string)? } else { start - 1 };
        let Ok(first_index) = usize::try_from(first_index) else { return Ok(Cow::Borrowed(&[])) };
        let prefix = &string[..string.len().min(first_index + length)];
        // A continuation byte after the prefix would belong to its last character.
        if string[..string.len().min(prefix.len() + 1)].is_ascii() {
            return Ok(prefix.get(first_index..).unwrap_or_default().into());
        }
        let find_offset =
            |text: &str, index| text.char_indices().nth(index).map_or(text.len(), |(offset, _)| offset);
        let text = decode_utf8(string)?;
        let text = &text[find_offset(text, first_index)..];
        Ok(text.as_bytes()[..find_offset(text, length)].into())
    })
}

/// Returns a function that removes `characters`, or Java's white space, from the selected ends.
pub(in crate::expression) fn create_trim(
    trims_start: bool,
    trims_end: bool,
    characters: Option<String>,
) -> Function {
    map_string(move |string| {
        let is_trimmed = |character| match &characters {
            Some(characters) => characters.contains(character),
            None => is_java_whitespace(character),
        };
        let text = decode_utf8(string)?;
        let text = if trims_start { text.trim_start_matches(is_trimmed) } else { text };
        Ok(if trims_end { text.trim_end_matches(is_trimmed) } else { text }.as_bytes().into())
    })
}

/// Returns `split_part`. `delimiter` must not be empty, and `part_index` counts from 0.
pub(in crate::expression) fn create_split_part(
    delimiter: &[u8],
    part_index: usize,
    missing: NoValue,
) -> Function {
    let finder = Finder::new(delimiter).into_owned();
    map_string(move |mut string| {
        for _ in 0..part_index {
            string = &string[finder.find(string).ok_or(missing)? + finder.needle().len()..];
        }
        Ok(string[..finder.find(string).unwrap_or(string.len())].into())
    })
}

/// Returns `lower` or `upper`. It converts the ASCII letters of all rows in one pass, and keeps the
/// results in one buffer for a following search.
pub(in crate::expression) fn create_case_conversion(case: Case) -> Function {
    Box::new(move |values, rows, workspace| {
        let output_start = workspace.arena.len();
        if let Some(span) = find_dense_span(values, rows) {
            workspace.reserve_bytes(span.len())?;
            let shift = output_start - span.start;
            workspace.arena.extend_from_within(span);
            rows.for_each(|row| values.slots[row] += to_slot(shift..shift));
        } else {
            for row in rows.iterate_rows() {
                let (range, start) = (to_range(values.slots[row]), workspace.arena.len());
                workspace.reserve_bytes(range.len())?;
                workspace.arena.extend_from_within(range);
                values.slots[row] = to_slot(start..workspace.arena.len());
            }
        }
        convert_ascii_case(&mut workspace.arena[output_start..], case);
        values.map_slots(find_non_ascii_rows(values, rows, workspace.arena), |_, slot| {
            convert_non_ascii_case(&mut workspace.arena[to_range(slot)], case).map(|()| slot)
        });
        Ok(())
    })
}

multiversioned! {
    fn convert_ascii_case(bytes: &mut [u8], case: Case) {
        let first_letter = if case == Case::Lower { b'A' } else { b'a' };
        bytes.iter_mut().for_each(|byte| *byte ^= u8::from(byte.wrapping_sub(first_letter) < 26) << 5);
    }
}

/// Converts `string` in place. A mapping that changes the encoded length makes it undecided.
fn convert_non_ascii_case(string: &mut [u8], case: Case) -> Result<(), NoValue> {
    fn get_single(mut characters: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if characters.len() == 1 { characters.next() } else { None }
    }
    let original = decode_utf8(string)?.to_owned();
    for (offset, character) in original.char_indices().filter(|(_, character)| !character.is_ascii()) {
        let converted = match case {
            Case::Lower => get_single(character.to_lowercase()),
            Case::Upper => get_single(character.to_uppercase()),
        };
        let is_stable = |converted: &char| {
            *converted == character
                || character.max(*converted) < STABLE_CASE_LIMIT
                    && converted.len_utf8() == character.len_utf8()
        };
        converted.filter(is_stable).ok_or(NoValue::Undecided)?.encode_utf8(&mut string[offset..]);
    }
    Ok(())
}

#[inline]
fn count_characters(string: &[u8]) -> Result<i64, NoValue> {
    Ok(if string.is_ascii() { string.len() } else { decode_utf8(string)?.chars().count() } as i64)
}

/// Java excludes the non-breaking spaces and U+0085, and includes the ASCII separators.
fn is_java_whitespace(character: char) -> bool {
    match character {
        '\u{1c}'..='\u{1f}' => true,
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        _ => character.is_whitespace(),
    }
}
