//! Decodes the leaves of a served page directly into new Java arrays.

use jni::Env;
use jni::objects::{JIntArray, JObject, JObjectArray, JPrimitiveArray, TypeArray};
use nearside_engine::protocol::LeafArray;
use nearside_scan::{Cursor, LeafId};

use crate::array::{ArrayWriter, create_array};
use crate::errors::Error;

/// Returns an array of the type that `kind` documents, or null.
pub(crate) fn decode_leaf_array<'local>(
    env: &mut Env<'local>,
    cursor: &mut Cursor,
    leaf: LeafId,
    kind: LeafArray,
) -> Result<JObject<'local>, Error> {
    Ok(match kind {
        LeafArray::Longs => {
            let mut array = ArrayWriter::new(env, cursor.count_values(leaf)?)?;
            cursor.decode_numbers(leaf, |values| array.write_values(values))?;
            array.finish()?.into()
        }
        LeafArray::Ints => decode_narrowed(env, cursor, leaf, |value| value as i32)?.into(),
        LeafArray::Shorts => decode_narrowed(env, cursor, leaf, |value| value as i16)?.into(),
        LeafArray::Bytes => decode_narrowed(env, cursor, leaf, |value| value as i8)?.into(),
        LeafArray::Validity => match cursor.decode_validity(leaf)? {
            Some(bitmap) => create_array::<i64>(env, bytemuck::cast_slice(bitmap.as_ref()))?.into(),
            None => JObject::null(),
        },
        LeafArray::ListOffsets => {
            let mut array = ArrayWriter::new(env, cursor.count_rows(leaf)? + 1)?;
            cursor.decode_list_offsets(leaf, |offsets| {
                array.write_converted(offsets, |offset| offset as i32);
            })?;
            array.finish()?.into()
        }
        LeafArray::DictionaryCodes => {
            let mut array = ArrayWriter::new(env, cursor.count_values(leaf)?)?;
            let has_all_codes =
                cursor.decode_codes(leaf, |codes| array.write_converted(codes, |code| code as i32))?;
            if has_all_codes { array.finish()?.into() } else { JObject::null() }
        }
    })
}

/// Stores the bytes and the offsets of the leaf's strings in `output`.
pub(crate) fn decode_row_strings(
    env: &mut Env<'_>,
    cursor: &mut Cursor,
    leaf: LeafId,
    output: &JObjectArray<'_>,
) -> Result<(), Error> {
    let strings = cursor.decode_strings(leaf)?;
    let offsets = create_array(env, strings.offsets())?;
    store_strings(env, strings.bytes(), &offsets, output)
}

/// Stores the bytes and the offsets of the leaf's dictionary in `output`. If the leaf has nulls, appends
/// an empty entry that stands for null, and returns true.
pub(crate) fn decode_dictionary(
    env: &mut Env<'_>,
    cursor: &mut Cursor,
    leaf: LeafId,
    output: &JObjectArray<'_>,
) -> Result<bool, Error> {
    let dictionary = cursor.get_dictionary(leaf).expect("chooseDictionary must have selected a dictionary");
    let (end_offsets, entry_bytes) = dictionary.stored_parts();
    let mut offsets = ArrayWriter::new(env, end_offsets.len() + 1 + usize::from(dictionary.has_nulls()))?;
    offsets.write_values(&[0]);
    offsets.write_converted(end_offsets, i32::from_le_bytes);
    if dictionary.has_nulls() {
        offsets.write_values(&[entry_bytes.len() as i32]);
    }
    let offsets = offsets.finish()?;
    store_strings(env, entry_bytes, &offsets, output)?;
    Ok(dictionary.has_nulls())
}

fn decode_narrowed<'local, T: TypeArray + Default>(
    env: &mut Env<'local>,
    cursor: &mut Cursor,
    leaf: LeafId,
    narrow: impl Fn(i64) -> T,
) -> Result<JPrimitiveArray<'local, T>, Error> {
    let mut array = ArrayWriter::new(env, cursor.count_values(leaf)?)?;
    cursor.decode_numbers(leaf, |values| array.write_converted(values, &narrow))?;
    array.finish()
}

fn store_strings(
    env: &mut Env<'_>,
    bytes: &[u8],
    offsets: &JIntArray<'_>,
    output: &JObjectArray<'_>,
) -> Result<(), Error> {
    let bytes = create_array::<i8>(env, bytemuck::cast_slice(bytes))?;
    output.set_element(env, 0, bytes)?;
    Ok(output.set_element(env, 1, offsets)?)
}
