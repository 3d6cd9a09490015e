//! Calls the engine's expression evaluator through the `evaluate` method of a Java object.

use jni::objects::{JByteArray, JObject};
use jni::{Env, JValue, jni_sig, jni_str};
use nearside_engine::protocol::EvaluationRequest;

use crate::errors::Error;
use crate::messages::encode_message;

/// Returns `None` if `evaluator` is null or throws an exception.
pub(crate) fn call_evaluator(
    env: &mut Env<'_>,
    evaluator: &JObject<'_>,
    request: &EvaluationRequest,
) -> Option<Vec<u8>> {
    if evaluator.is_null() {
        return None;
    }
    let result = env.with_local_frame(4, |env| {
        let request = encode_message(env, request)?;
        let response = env
            .call_method(evaluator, jni_str!("evaluate"), jni_sig!("([B)[B"), &[JValue::Object(&request)])?
            .l()?;
        let response = env.cast_local::<JByteArray>(response)?;
        Ok::<_, Error>(env.convert_byte_array(&response)?)
    });
    // The engine evaluates the conjunct again on undecided rows, and raises any error itself.
    result.inspect_err(|_| env.exception_clear()).ok()
}
