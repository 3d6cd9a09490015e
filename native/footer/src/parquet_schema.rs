//! Checks the depth and size of a Parquet schema before the `parquet` crate decodes it. That crate
//! recurses through a schema without a depth limit, and a stack overflow would terminate the JVM.
//!
//! A footer uses Thrift's compact protocol and starts with the version and the schema. The schema is a
//! list of elements in depth-first order, and each element has a child count.

const MAX_SCHEMA_DEPTH: usize = 64;
const MAX_ELEMENTS: u64 = 100_000;

/// The Thrift header of `FileMetaData.version`: field 1, of type i32.
const VERSION_HEADER: u8 = 0x15;
/// The Thrift header of `FileMetaData.schema`: the next field, of type list.
const SCHEMA_HEADER: u8 = 0x19;
/// The field id of `SchemaElement.num_children`.
const CHILD_COUNT_FIELD_ID: u8 = 5;
/// The maximum nesting of structs in one element. For example, an element contains a logical type,
/// which contains a time unit.
const MAX_STRUCT_DEPTH: usize = 8;

/// Returns `None` if the schema is too deep or too large, or if the footer does not start with the
/// version and the schema.
pub(crate) fn check_limits(mut footer: &[u8]) -> Option<()> {
    let input = &mut footer;
    (read_byte(input)? == VERSION_HEADER).then(|| read_varint(input))??;
    let element_count = match (read_byte(input)? == SCHEMA_HEADER).then(|| read_byte(input))?? >> 4 {
        0xf => read_varint(input)?,
        short_count => short_count.into(),
    };
    (element_count <= MAX_ELEMENTS).then_some(())?;
    // The number of unread children of each ancestor of the next element.
    let mut remaining_children: Vec<u64> = Vec::new();
    for _ in 0..element_count {
        while remaining_children.pop_if(|count| *count == 0).is_some() {}
        if let Some(count) = remaining_children.last_mut() {
            *count -= 1;
        }
        remaining_children.push(read_struct(input, MAX_STRUCT_DEPTH)?);
        (remaining_children.len() <= MAX_SCHEMA_DEPTH).then_some(())?;
    }
    Some(())
}

/// Consumes one struct and returns the value of its field [`CHILD_COUNT_FIELD_ID`], or zero if that is absent.
/// The value is a child count only if the struct is a schema element.
fn read_struct(input: &mut &[u8], remaining_depth: usize) -> Option<u64> {
    let (mut field_id, mut child_count) = (0u8, 0);
    loop {
        let header = read_byte(input)?;
        field_id = match header >> 4 {
            0 if header == 0 => return Some(child_count),
            0 => (read_varint(input)? / 2).try_into().ok()?,
            delta => field_id.checked_add(delta)?,
        };
        match header & 0xf {
            5 if field_id == CHILD_COUNT_FIELD_ID => child_count = read_varint(input)? / 2,
            // The Thrift types are bool (1, 2), i8 (3), i16 to i64 (4 to 6), binary (8) and struct (12).
            1 | 2 => {}
            3 => _ = read_byte(input)?,
            4..=6 => _ = read_varint(input)?,
            8 => _ = read_varint(input).and_then(|length| input.split_off(..length as usize))?,
            12 => _ = read_struct(input, remaining_depth.checked_sub(1)?)?,
            _ => return None,
        }
    }
}

fn read_byte(input: &mut &[u8]) -> Option<u8> {
    input.split_off_first().copied()
}

/// Reads a varint of at most 32 bits, which is the maximum for any number in a schema.
fn read_varint(input: &mut &[u8]) -> Option<u64> {
    u32::try_from(prost::decode_length_delimiter(input).ok()?).ok().map(u64::from)
}
