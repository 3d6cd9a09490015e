//! Converts between protobuf messages and Java's byte arrays.

use jni::Env;
use jni::objects::JByteArray;
use prost::Message;

use crate::array::create_array;
use crate::errors::Error;

pub(crate) fn decode_message<M: Message + Default>(
    env: &Env<'_>,
    array: &JByteArray<'_>,
) -> Result<M, Error> {
    Ok(M::decode(&env.convert_byte_array(array)?[..])?)
}

pub(crate) fn encode_message<'local>(
    env: &mut Env<'local>,
    message: &impl Message,
) -> Result<JByteArray<'local>, Error> {
    create_array(env, bytemuck::cast_slice(&message.encode_to_vec()))
}

/// Returns Java's null for `None`.
pub(crate) fn encode_optional_message<'local>(
    env: &mut Env<'local>,
    message: Option<impl Message>,
) -> Result<JByteArray<'local>, Error> {
    message.map_or_else(|| Ok(JByteArray::default()), |message| encode_message(env, &message))
}
