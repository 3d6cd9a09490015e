//! Functions of the values of one vector. A kernel receives only the rows that have a value.

pub(super) mod casts;
pub(super) mod comparison;
pub(super) mod datetime;
pub(super) mod json;
pub(super) mod like;
pub(super) mod numbers;
pub(super) mod regex;
mod regex_dialect;
pub(super) mod search;
pub(super) mod strings;
pub(super) mod url;

use std::borrow::Cow;

use super::values::{Matches, NoValue, Values, Workspace, to_range};
use crate::buffer::OutOfMemory;
use crate::selection::RowMask;

/// Replaces the values of the given rows with its results.
pub(super) type Function =
    Box<dyn Fn(&mut Values, RowMask, &mut Workspace<'_>) -> Result<(), OutOfMemory> + Send + Sync>;
/// Replaces the first numbers of the given rows with its results.
pub(super) type BinaryFunction = Box<dyn Fn(&mut Values, &Values, RowMask) + Send + Sync>;
pub(super) type Test = Box<dyn Fn(&Values, RowMask, &mut Workspace<'_>) -> Matches + Send + Sync>;

fn map_number(function: impl Fn(i64) -> Result<i64, NoValue> + Send + Sync + 'static) -> Function {
    Box::new(move |values, rows, _| {
        values.map_slots(rows, |_, value| function(value));
        Ok(())
    })
}

fn map_number_pair(
    function: impl Fn(i64, i64) -> Result<i64, NoValue> + Send + Sync + 'static,
) -> BinaryFunction {
    Box::new(move |left, right, rows| left.map_slots(rows, |row, value| function(value, right.slots[row])))
}

/// See [`Values::map_strings`].
fn map_string(
    function: impl Fn(&[u8]) -> Result<Cow<'_, [u8]>, NoValue> + Send + Sync + 'static,
) -> Function {
    Box::new(move |values, rows, workspace| values.map_strings(rows, workspace, &function))
}

fn map_string_to_number(
    function: impl Fn(&[u8]) -> Result<i64, NoValue> + Send + Sync + 'static,
) -> Function {
    Box::new(move |values, rows, workspace| {
        values.map_slots(rows, |_, slot| function(&workspace.arena[to_range(slot)]));
        Ok(())
    })
}

/// The engine's functions treat invalid UTF-8 in unspecified ways, so such a string is undecided.
#[inline]
fn decode_utf8(string: &[u8]) -> Result<&str, NoValue> {
    simdutf8::basic::from_utf8(string).map_err(|_| NoValue::Undecided)
}
