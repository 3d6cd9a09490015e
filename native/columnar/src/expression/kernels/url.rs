//! The `url_extract_*` functions, which follow RFC 2396 as `java.net.URI` implements it.

use std::borrow::Cow;

use memchr::{memchr, memchr3};
use percent_encoding::percent_decode;

use super::{Function, decode_utf8, map_string, map_string_to_number};
use crate::expression::values::NoValue;

// The bits of `BYTE_CLASSES`. A component allows the bytes that have its bit.
const AUTHORITY: u8 = 1;
const PATH: u8 = 2;
const QUERY: u8 = 4;
/// The byte needs no further validation: it is ASCII and not `%`.
const PLAIN: u8 = 8;

const BYTE_CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => AUTHORITY | PATH | QUERY | PLAIN,
            b'_' | b'-' | b'!' | b'.' | b'~' | b'\'' | b'(' | b')' | b'*' => AUTHORITY | PATH | QUERY | PLAIN,
            b'$' | b',' | b';' | b':' | b'@' | b'&' | b'=' | b'+' => AUTHORITY | PATH | QUERY | PLAIN,
            b'%' | 0x80.. => AUTHORITY | PATH | QUERY,
            b'/' => PATH | QUERY | PLAIN,
            b'?' | b'[' | b']' => QUERY | PLAIN,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// The components of a valid URL, with their percent escapes. An absent one is empty, except `query`.
#[derive(Default)]
struct Url<'a> {
    scheme: &'a [u8],
    authority: &'a [u8],
    path: &'a [u8],
    query: Option<&'a [u8]>,
    fragment: &'a [u8],
}

/// Returns the function `url_extract_{component}` of one argument, or `None` if there is none.
pub(in crate::expression) fn create_extraction(component: &str) -> Option<Function> {
    Some(match component {
        "protocol" => map_string(|url| Ok(parse_url(url)?.scheme.into())),
        "host" => map_string(|url| Ok(parse_server(parse_url(url)?.authority)?.0.into())),
        "port" => map_string_to_number(|url| parse_server(parse_url(url)?.authority)?.1.ok_or(NoValue::Null)),
        "path" => map_string(|url| decode_escapes(parse_url(url)?.path)),
        "query" => map_string(|url| decode_escapes(parse_url(url)?.query.unwrap_or_default())),
        "fragment" => map_string(|url| decode_escapes(parse_url(url)?.fragment)),
        _ => return None,
    })
}

/// Returns `url_extract_parameter`. `name` must be valid UTF-8.
pub(in crate::expression) fn create_parameter_extraction(name: Vec<u8>) -> Function {
    map_string(move |url| {
        let mut parameters = parse_url(url)?.query.ok_or(NoValue::Null)?.split(|byte| *byte == b'&');
        let find_value = |parameter| Some(split_at_byte(parameter, b'=')).filter(|(key, _)| *key == name);
        let value = parameters.find_map(find_value).ok_or(NoValue::Null)?.1.unwrap_or_default();
        if !value.contains(&b'+') {
            return decode_escapes(value);
        }
        let value: Vec<_> = value.iter().map(|byte| if *byte == b'+' { b' ' } else { *byte }).collect();
        Ok(decode_escapes(&value)?.into_owned().into())
    })
}

/// An invalid URL results in [`NoValue::Null`].
fn parse_url(text: &[u8]) -> Result<Url<'_>, NoValue> {
    let (mut remaining, fragment) = split_at_byte(text, b'#');
    let mut url = Url { fragment: fragment.unwrap_or_default(), ..Url::default() };
    validate_component(url.fragment, QUERY)?;
    if let Some(length) = memchr3(b':', b'/', b'?', remaining).filter(|offset| remaining[*offset] == b':') {
        (url.scheme, remaining) = (&remaining[..length], &remaining[length + 1..]);
        let is_scheme_byte = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        if !url.scheme.first().is_some_and(u8::is_ascii_alphabetic)
            || !url.scheme.iter().all(is_scheme_byte)
            || remaining.is_empty()
        {
            return Err(NoValue::Null);
        }
        if remaining[0] != b'/' {
            // An opaque URL, such as `mailto:a@b`, has no other components.
            return validate_component(remaining, QUERY).map(|()| url);
        }
    }
    (url.path, url.query) = split_at_byte(remaining, b'?');
    if let Some(rest) = url.path.strip_prefix(b"//") {
        if rest.is_empty() && url.query.is_none() && fragment.is_none() {
            return Err(NoValue::Null);
        }
        (url.authority, url.path) = rest.split_at(memchr(b'/', rest).unwrap_or(rest.len()));
        // An authority with brackets may be an IPv6 address.
        validate_component(url.authority, AUTHORITY)
            .map_err(|no_value| if url.authority.contains(&b'[') { NoValue::Undecided } else { no_value })?;
    }
    validate_component(url.path, PATH)?;
    validate_component(url.query.unwrap_or_default(), QUERY)?;
    Ok(url)
}

/// Returns the host and the port of a valid `authority`. Both are absent unless it names a server.
fn parse_server(authority: &[u8]) -> Result<(&[u8], Option<i64>), NoValue> {
    let (host, port) = split_at_byte(split_at_byte(authority, b'@').1.unwrap_or(authority), b':');
    let port = match port.filter(|digits| !digits.is_empty()).map(parse_digits) {
        Some(None) => return Ok((&[], None)),
        port => port.flatten(),
    };
    let split_labels = |name| <[u8]>::split(name, |byte| *byte == b'.');
    let is_label = |label: &[u8]| {
        label.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
            && [label.first(), label.last()].iter().all(|byte| byte.is_some_and(|byte| *byte != b'-'))
    };
    let name = host.strip_suffix(b".").unwrap_or(host);
    let last_label_offset = name.iter().rposition(|byte| *byte == b'.');
    if !split_labels(name).all(is_label) {
        return Ok((&[], None));
    }
    if last_label_offset.is_none_or(|offset| name[offset + 1].is_ascii_alphabetic()) {
        return Ok((host, port));
    }
    // Only an IPv4 address can end with a label that starts with a digit.
    if split_labels(host).any(|label| label.len() > 3) {
        return Err(NoValue::Undecided);
    }
    let is_address = split_labels(host).count() == 4
        && split_labels(host).all(|label| parse_digits(label).is_some_and(|value| value <= 255));
    Ok(if is_address { (host, port) } else { (&[], None) })
}

/// Parses unsigned decimal digits whose value fits in an `i32`.
fn parse_digits(digits: &[u8]) -> Option<i64> {
    let text = str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_digit))?;
    text.parse::<i32>().ok().map(i64::from)
}

#[inline]
fn validate_component(text: &[u8], class: u8) -> Result<(), NoValue> {
    let common_classes =
        text.iter().fold(u8::MAX, |classes, byte| classes & BYTE_CLASSES[usize::from(*byte)]);
    if common_classes & class == 0 {
        return Err(NoValue::Null);
    }
    if common_classes & PLAIN != 0 {
        return Ok(());
    }
    let is_escape = |offset: usize| {
        text.get(offset + 1..offset + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    let is_invalid = |character: char| character.is_control() || character.is_whitespace();
    let is_valid = (0..text.len()).all(|offset| text[offset] != b'%' || is_escape(offset))
        && (text.is_ascii() || !decode_utf8(text)?.contains(is_invalid));
    if is_valid { Ok(()) } else { Err(NoValue::Null) }
}

fn decode_escapes(text: &[u8]) -> Result<Cow<'_, [u8]>, NoValue> {
    if memchr(b'%', text).is_none() {
        return Ok(text.into());
    }
    let decoded = Cow::from(percent_decode(text));
    decode_utf8(&decoded)?;
    Ok(decoded)
}

/// Returns the parts of `text` before and after the first `delimiter`.
#[inline]
fn split_at_byte(text: &[u8], delimiter: u8) -> (&[u8], Option<&[u8]>) {
    memchr(delimiter, text).map_or((text, None), |offset| (&text[..offset], Some(&text[offset + 1..])))
}
