//! `json_extract_scalar`.
//!
//! Trino streams a document through Jackson and stops at the first match, so the first duplicate key
//! wins and later syntax errors do not count. [`sonic_rs::get`] likewise validates only the text up to
//! the end of the match.

use std::borrow::Cow;

use memchr::memmem::Finder;
use sonic_rs::PointerNode;

use super::{Function, map_string};
use crate::expression::values::NoValue;

/// Jackson raises an error for a key with more characters, so a document up to this size never fails.
pub(in crate::expression) const MAX_INFALLIBLE_BYTES: usize = 50_000;

/// A step of a path, which selects a key in an object and an index in an array.
struct PathStep {
    key: PointerNode,
    index: Option<PointerNode>,
}

/// Returns `None` if `path` is invalid, or has characters that the engine may interpret differently.
pub(in crate::expression) fn create_extraction(path: &str) -> Option<Function> {
    let steps = parse_path(path)?;
    let last_key =
        steps.iter().rfind(|step| step.index.is_none()).and_then(|step| sonic_rs::Index::as_key(&step.key));
    let key_finder = Finder::new(last_key.unwrap_or_default()).into_owned();
    Some(map_string(move |document| {
        if document.len() > MAX_INFALLIBLE_BYTES {
            return Err(NoValue::MayFail);
        }
        // The parser formats an error message for a missing key, which takes longer than this search.
        if key_finder.find(document).is_none() && memchr::memchr(b'\\', document).is_none() {
            return Err(NoValue::Null);
        }
        extract_scalar(document, &steps)
    }))
}

/// Returns the text that a document must contain if an extracted scalar contains `needle` but the
/// document does not.
pub(in crate::expression) fn get_escape_marker(needle: &[u8]) -> &'static [u8] {
    let has_short_escape = needle.iter().any(|byte| matches!(byte, b'"' | b'\\' | b'/' | ..b' '));
    if has_short_escape { br"\" } else { br"\u" }
}

fn parse_path(path: &str) -> Option<Vec<PathStep>> {
    let (mut remaining, mut steps) = (path.strip_prefix('$')?, Vec::new());
    let is_name = |character: char| character.is_ascii_alphanumeric() || character == '_';
    while !remaining.is_empty() {
        let key;
        if let Some(rest) = remaining.strip_prefix("[\"") {
            (key, remaining) = rest.split_once("\"]").filter(|(key, _)| !key.contains(['"', '\\']))?;
        } else if let Some(rest) = remaining.strip_prefix('[') {
            (key, remaining) =
                rest.split_once(']').filter(|(key, _)| !key.is_empty() && key.chars().all(is_name))?;
        } else {
            let rest = remaining.strip_prefix('.')?;
            let length = rest.find(|character| !is_name(character) && character != ':').unwrap_or(rest.len());
            (key, remaining) = (length > 0).then_some(rest.split_at(length))?;
        }
        // Java parses the digits of any script as an index, and decodes invalid UTF-8 to U+FFFD.
        if key.contains(|character: char| {
            character == '\u{fffd}' || !character.is_ascii() && character.is_numeric()
        }) {
            return None;
        }
        let index = key.parse::<i32>().ok().and_then(|index| usize::try_from(index).ok());
        steps.push(PathStep {
            key: PointerNode::Key(key.to_owned().into()),
            index: index.map(PointerNode::Index),
        });
    }
    Some(steps)
}

fn extract_scalar<'a>(document: &'a [u8], steps: &[PathStep]) -> Result<Cow<'a, [u8]>, NoValue> {
    let value = match steps {
        [] => find_value(document, &[])?,
        _ => steps.chunk_by(|_, next| next.index.is_none()).try_fold(document, find_value)?,
    };
    let value_end = document.subslice_range(value).expect("The value should be part of the document").end;
    match (value, &document[value_end..]) {
        ([b'{' | b'[', ..] | b"null", _) => Err(NoValue::Null),
        ([b'"', text @ .., b'"'], _) if !text.contains(&b'\\') => Ok(Cow::Borrowed(text)),
        ([b'"', ..], _) => sonic_rs::from_slice::<String>(value)
            .map(|text| Cow::Owned(text.into()))
            .or(Err(NoValue::Undecided)),
        // Jackson checks the character that follows a number or a Boolean.
        (_, []) => Ok(Cow::Borrowed(value)),
        (_, [b',' | b'}' | b']' | b' ' | b'\t' | b'\n' | b'\r', ..]) if !steps.is_empty() => {
            Ok(Cow::Borrowed(value))
        }
        _ => Err(NoValue::Undecided),
    }
}

/// Returns the text of the value at `steps` in `json`. Only the first of `steps` may have an index.
fn find_value<'a>(json: &'a [u8], steps: &[PathStep]) -> Result<&'a [u8], NoValue> {
    let is_array = match json.trim_ascii_start().first() {
        Some(b'[') => true,
        // Both a scalar and a syntax error result in null.
        first_byte if first_byte != Some(&b'{') && !steps.is_empty() => return Err(NoValue::Null),
        _ => false,
    };
    let path = steps.iter().map(|step| step.index.as_ref().filter(|_| is_array).unwrap_or(&step.key));
    match sonic_rs::get(json, path).map(|value| value.as_raw_cow()) {
        Ok(Cow::Borrowed(text)) => Ok(text.as_bytes()),
        Err(error) if error.is_not_found() || error.is_unmatched_type() => Err(NoValue::Null),
        _ => Err(NoValue::Undecided),
    }
}
