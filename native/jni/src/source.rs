//! Accesses a remote file through the private callback methods of Java's `CachedFile`.

use std::ops::Range;

use jni::errors::Error;
use jni::objects::{JByteArray, JObject, JString};
use jni::{Env, JValue, jni_sig, jni_str};
use nearside_cache::{FileVersion, ReadBuffer, Source};
use nearside_store::ReadSink;

use crate::array::ArrayRange;

pub(crate) struct JavaFile<'a, 'local> {
    pub(crate) env: &'a mut Env<'local>,
    /// The `CachedFile` object.
    pub(crate) callbacks: &'a JObject<'local>,
}

impl Source for JavaFile<'_, '_> {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        let result = self.env.with_local_frame(4, |env| {
            let signature = jni_sig!("()Lio/nearside/bridge/file/FileVersion;");
            let version = env.call_method(self.callbacks, jni_str!("fetchVersion"), signature, &[])?.l()?;
            if version.is_null() {
                return Ok(None);
            }
            let length = env.get_field(&version, jni_str!("length"), jni_sig!("J"))?.j()?;
            let modified_millis = env.get_field(&version, jni_str!("modifiedMillis"), jni_sig!("J"))?.j()?;
            Ok(Some(FileVersion { length: length as u64, modified_millis }))
        });
        // The engine would not make this call without the cache, so its exception must not propagate.
        result.map_err(|error: Error| take_pending_exception(self.env).unwrap_or_else(|| error.to_string()))
    }

    fn check_access(&mut self) -> bool {
        let result = self.env.call_method(self.callbacks, jni_str!("checkAccess"), jni_sig!("()V"), &[]);
        // After a failed check, the read goes to storage and fails there as it would without the cache.
        result.inspect_err(|_| self.env.exception_clear()).is_ok()
    }

    fn is_under_construction(&mut self) -> bool {
        let result =
            self.env.call_method(self.callbacks, jni_str!("isUnderConstruction"), jni_sig!("()Z"), &[]);
        // After an exception, the engine opens the file itself and gets any error directly from storage.
        result.and_then(|value| value.z()).inspect_err(|_| self.env.exception_clear()).unwrap_or(true)
    }
}

/// Clears the pending exception, and returns the result of its `toString` method.
fn take_pending_exception(env: &mut Env<'_>) -> Option<String> {
    let exception = env.exception_occurred()?;
    env.exception_clear();
    let text = env.call_method(&exception, jni_str!("toString"), jni_sig!("()Ljava/lang/String;"), &[]);
    let text = text.and_then(|text| env.cast_local::<JString>(text.l()?)?.try_to_string(env));
    env.exception_clear();
    text.ok()
}

/// The destination of one read, which is a range of a Java byte array.
pub(crate) struct JavaReadBuffer<'a, 'local> {
    pub(crate) file: JavaFile<'a, 'local>,
    /// The `RemoteReader` object that fetches misses.
    pub(crate) remote_reader: &'a JObject<'local>,
    pub(crate) array: &'a JByteArray<'local>,
    pub(crate) array_range: ArrayRange<'a>,
    /// The file offset that corresponds to the start of `array_range`.
    pub(crate) file_offset: u64,
}

impl JavaReadBuffer<'_, '_> {
    /// Returns the offset within `array_range`, and the length, of a range of the file.
    fn locate_range(&self, file_range: &Range<u64>) -> (usize, usize) {
        ((file_range.start - self.file_offset) as usize, (file_range.end - file_range.start) as usize)
    }
}

impl Source for JavaReadBuffer<'_, '_> {
    fn fetch_version(&mut self) -> Result<Option<FileVersion>, String> {
        self.file.fetch_version()
    }

    fn check_access(&mut self) -> bool {
        self.file.check_access()
    }

    fn is_under_construction(&mut self) -> bool {
        self.file.is_under_construction()
    }
}

impl ReadSink for JavaReadBuffer<'_, '_> {
    fn write_parts<'a>(&mut self, offset: u64, parts: impl ExactSizeIterator<Item = &'a [u8]>) {
        self.array_range.write_parts((offset - self.file_offset) as usize, parts);
    }
}

impl ReadBuffer for JavaReadBuffer<'_, '_> {
    type Error = Error;

    fn fetch_range(&mut self, range: Range<u64>) -> Result<u64, Error> {
        let (offset, length) = self.locate_range(&range);
        let arguments = [
            JValue::Object(self.remote_reader),
            JValue::Long(range.start as i64),
            JValue::Object(self.array),
            JValue::Int(self.array_range.to_array_index(offset, length)),
            JValue::Int(length as i32),
        ];
        let signature = jni_sig!("(Lio/nearside/bridge/file/RemoteReader;J[BII)I");
        let JavaFile { env, callbacks } = &mut self.file;
        Ok(env.call_method(*callbacks, jni_str!("fetchRange"), signature, &arguments)?.i()? as u64)
    }

    fn copy_range(&mut self, range: Range<u64>, output: &mut Vec<u8>) {
        let (offset, length) = self.locate_range(&range);
        self.array_range.append_to(offset, length, output);
    }
}
