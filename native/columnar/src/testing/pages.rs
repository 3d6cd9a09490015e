//! Writes plain values to leaf inputs, and decodes them from a cursor, as an engine does.

use indexmap::IndexSet;

use super::values::{Column, Value};
use crate::buffer::OutOfMemory;
use crate::cursor::Cursor;
use crate::input::InputWriter;
use crate::schema::{LeafId, LeafKind};

/// The content of a null row's slot. A reader may leave arbitrary data there.
const NULL_SLOT_NUMBER: i64 = 0x7654_3210;
const NULL_SLOT_STRING: &[u8] = b"junk";

/// One page of strings in this many is written without the dictionary.
const PLAIN_PAGE_INTERVAL: usize = 5;

/// A page can be a region of a larger block, so its first string offset need not be zero.
const FIRST_STRING_OFFSET: i32 = 7;

/// Writes the consecutive pages of one column.
pub struct PageWriter<'a> {
    kinds: &'a [LeafKind],
    /// The distinct values of the column's last leaf, if it is written with a dictionary.
    dictionary: Option<IndexSet<&'a Value>>,
    /// Whether the input's strings are currently `dictionary`.
    is_dictionary_written: bool,
    page_count: usize,
}

impl<'a> PageWriter<'a> {
    /// If `uses_dictionary` is true, the last leaf of `column` is written with a dictionary of all its values.
    pub fn new(column: &'a Column, uses_dictionary: bool) -> Self {
        let dictionary = uses_dictionary.then(|| {
            let rows: Vec<_> = column.values.iter().collect();
            IndexSet::from_iter(column.kinds[1..].iter().fold(rows, |lists, _| flatten_lists(&lists)))
        });
        Self { kinds: &column.kinds, dictionary, is_dictionary_written: false, page_count: 0 }
    }

    /// Writes a page of `values` to `target`. `get_writer` returns the writer for a given leaf index.
    pub fn write_page<T>(
        &mut self,
        mut values: Vec<&Value>,
        target: &mut T,
        get_writer: impl Fn(&mut T, usize) -> InputWriter<'_>,
    ) -> Result<(), OutOfMemory> {
        self.page_count += 1;
        for (leaf_index, kind) in self.kinds.iter().enumerate() {
            let mut writer = get_writer(target, leaf_index);
            if *kind == LeafKind::Bytes {
                return self.write_string_leaf(&mut writer, &values);
            }
            let get_number = |value: &&Value| match value {
                Value::Number(number) => *number,
                _ if *kind == LeafKind::List => value.elements().len() as i64,
                _ => NULL_SLOT_NUMBER,
            };
            if let Some(dictionary) = &self.dictionary
                && self.page_count == 1
                && *kind == LeafKind::Integer
            {
                let numbers = dictionary.iter().filter(|value| ***value != Value::Null).map(get_number);
                let entries: Vec<_> =
                    numbers.map(|number| Value::from_bytes((number as i32).to_le_bytes())).collect();
                write_strings(&mut writer, &Vec::from_iter(&entries), true)?;
            }
            write_values(&mut writer, values.iter().map(get_number))?;
            write_validity(&mut writer, &values)?;
            values = flatten_lists(&values);
        }
        Ok(())
    }

    fn write_string_leaf(
        &mut self,
        writer: &mut InputWriter<'_>,
        values: &[&Value],
    ) -> Result<(), OutOfMemory> {
        let dictionary =
            self.dictionary.as_ref().filter(|_| !self.page_count.is_multiple_of(PLAIN_PAGE_INTERVAL));
        let was_written = std::mem::replace(&mut self.is_dictionary_written, dictionary.is_some());
        let Some(dictionary) = dictionary else {
            write_strings(writer, values, false)?;
            return write_values(writer, (0..values.len()).map(|index| index as i64));
        };
        if !was_written {
            write_strings(writer, &Vec::from_iter(dictionary.iter().copied()), true)?;
        }
        write_values(writer, values.iter().map(|value| dictionary.get_index_of(value).unwrap() as i64))
    }
}

fn flatten_lists<'a>(lists: &[&'a Value]) -> Vec<&'a Value> {
    lists.iter().flat_map(|list| list.elements()).collect()
}

fn write_values(
    writer: &mut InputWriter<'_>,
    values: impl ExactSizeIterator<Item = i64>,
) -> Result<(), OutOfMemory> {
    writer.resize_values(values.len())?.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    Ok(())
}

fn write_validity(writer: &mut InputWriter<'_>, values: &[&Value]) -> Result<(), OutOfMemory> {
    let encode_word = |values: &[&Value]| {
        values.iter().rfold(0, |word, value| word << 1 | u64::from(**value != Value::Null))
    };
    let words: Vec<_> = if values.contains(&&Value::Null) {
        values.chunks(64).map(encode_word).collect()
    } else {
        Vec::new()
    };
    writer.resize_validity(words.len())?.copy_from_slice(&words);
    Ok(())
}

fn write_strings(
    writer: &mut InputWriter<'_>,
    strings: &[&Value],
    is_dictionary: bool,
) -> Result<(), OutOfMemory> {
    write_validity(writer, strings)?;
    let (mut bytes, offsets) = (Vec::new(), writer.begin_strings(strings.len(), is_dictionary)?);
    offsets[0] = FIRST_STRING_OFFSET;
    for (string, end) in strings.iter().zip(&mut offsets[1..]) {
        bytes.extend_from_slice(if let Value::Bytes(string) = string { string } else { NULL_SLOT_STRING });
        *end = FIRST_STRING_OFFSET + bytes.len() as i32;
    }
    writer.reset_string_bytes(bytes.len())?.extend(bytes);
    Ok(())
}

/// Decodes the `row_count` values of leaf `id` in the cursor's current page, including list elements.
/// `kinds` has the types of the column's leaves.
///
/// If the cursor offers a dictionary, this also checks the codes and appends the dictionary's version to
/// `dictionary_versions`. For strings without a dictionary, it appends zero.
pub fn decode_leaf(
    cursor: &mut Cursor,
    kinds: &[LeafKind],
    id: LeafId,
    row_count: usize,
    dictionary_versions: &mut Vec<u64>,
) -> Vec<Value> {
    let kind = kinds[id.leaf_index];
    let mut values = match kind {
        LeafKind::List => {
            let mut offsets = Vec::new();
            cursor
                .decode_list_offsets(id, |batch| offsets.extend(batch.iter().map(|offset| *offset as i32)))
                .unwrap();
            let child = LeafId { leaf_index: id.leaf_index + 1, ..id };
            let elements =
                decode_leaf(cursor, kinds, child, offsets[row_count] as usize, dictionary_versions);
            split_at_offsets(&elements, &offsets).map(|list| Value::List(list.into())).collect()
        }
        LeafKind::Bytes => {
            let strings = cursor.decode_strings(id).unwrap();
            split_at_offsets(strings.bytes(), strings.offsets()).map(Value::from_bytes).collect()
        }
        _ => {
            let mut numbers = Vec::new();
            cursor
                .decode_numbers(id, |batch| numbers.extend(batch.iter().copied().map(Value::Number)))
                .unwrap();
            assert_eq!(Ok(numbers.len()), cursor.count_values(id));
            expand_constant(numbers, row_count)
        }
    };
    assert_eq!(values.len(), row_count);
    if let Some(words) = cursor.decode_validity(id).unwrap() {
        let null_rows = (0..row_count).filter(|row| words.as_ref()[row / 64] >> (row % 64) & 1 == 0);
        null_rows.for_each(|row| values[row] = Value::Null);
        assert!(values.contains(&Value::Null), "{id:?} has a validity bitmap in a page without nulls");
    }
    if let Some((version, coded_values)) = decode_with_dictionary(cursor, kind, id) {
        assert!(
            expand_constant(coded_values, row_count) == values,
            "The codes of {id:?} differ from its values"
        );
        dictionary_versions.push(version);
    } else if kind == LeafKind::Bytes {
        dictionary_versions.push(0);
    }
    values
}

/// Returns the dictionary's version and the values of the codes, if the cursor serves leaf `id` as codes.
fn decode_with_dictionary(cursor: &mut Cursor, kind: LeafKind, id: LeafId) -> Option<(u64, Vec<Value>)> {
    cursor.choose_dictionary(id).unwrap()?;
    let mut codes = Vec::new();
    cursor.decode_codes(id, |batch| codes.extend_from_slice(batch)).unwrap().then_some(())?;
    let dictionary = cursor.get_dictionary(id).unwrap();
    let (end_offsets, entries) = dictionary.stored_parts();
    let decode_code = |code: usize| {
        let Some(end) = end_offsets.get(code) else {
            assert!(
                code == end_offsets.len() && dictionary.has_nulls(),
                "Code {code} of {id:?} is out of range"
            );
            return Value::Null;
        };
        let start = code.checked_sub(1).map_or(0, |previous| u32::from_le_bytes(end_offsets[previous]));
        let entry = &entries[start as usize..u32::from_le_bytes(*end) as usize];
        match kind {
            LeafKind::Bytes => Value::from_bytes(entry),
            _ => Value::Number(i32::from_le_bytes(entry.try_into().unwrap()).into()),
        }
    };
    Some((dictionary.version(), codes.iter().map(|code| decode_code(*code as usize)).collect()))
}

/// Repeats a single value `row_count` times, and returns any other `values` unchanged.
fn expand_constant(values: Vec<Value>, row_count: usize) -> Vec<Value> {
    if let [constant] = &values[..] { vec![constant.clone(); row_count] } else { values }
}

fn split_at_offsets<'a, T>(items: &'a [T], offsets: &[i32]) -> impl Iterator<Item = &'a [T]> {
    offsets.windows(2).map(|bounds| &items[bounds[0] as usize..bounds[1] as usize])
}
