//! Copies between native memory and Java arrays.
//!
//! [`ArrayRange`] makes raw JNI calls, because one such call is most of the cost of a cache hit, and the
//! wrappers of the `jni` crate check for exceptions before and after each call.

#![expect(unsafe_code, reason = "raw JNI calls")]

use std::ops::Range;
use std::ptr;

use jni::Env;
use jni::objects::{JByteArray, JIntArray, JLongArray, JPrimitiveArray, TypeArray};
use jni::sys::{JNIEnv, JNINativeInterface__1_2, jbyteArray, jsize};

use crate::errors::Error;

/// Each region call enters the JVM, so pinning the array once is cheaper than more calls than this.
const MAX_REGION_CALLS: usize = 2;

/// The number of values that are converted in a stack buffer between two JNI calls.
const CONVERSION_BATCH_LENGTH: usize = 2048;

/// A range of a Java byte array whose bounds have been checked. Offsets are relative to its start.
pub(crate) struct ArrayRange<'a> {
    env: *mut JNIEnv,
    functions: &'a JNINativeInterface__1_2,
    array: jbyteArray,
    bounds: Range<usize>,
}

impl<'a> ArrayRange<'a> {
    /// Panics unless `array` has `length` bytes starting at `offset`.
    pub(crate) fn new(env: &Env<'_>, array: &'a JByteArray<'_>, offset: jsize, length: jsize) -> Self {
        let (env, array) = (env.get_raw(), array.as_raw());
        assert!(!array.is_null(), "the array is null");
        // SAFETY: `env` belongs to this thread, every JVM has the JNI 1.2 functions, and `array` is a live
        // reference. The raw pointers confine `Self` to this thread, and `'a` to the native call.
        let (functions, array_length) = unsafe { (&(**env).v1_2, ((**env).v1_2.GetArrayLength)(env, array)) };
        assert!(
            offset >= 0 && length >= 0 && length <= array_length - offset,
            "{length} bytes at offset {offset} are outside an array of {array_length} bytes"
        );
        Self { env, functions, array, bounds: offset as usize..(offset + length) as usize }
    }

    /// Returns the array index of `offset`. Panics unless the range has `length` bytes starting there.
    pub(crate) fn to_array_index(&self, offset: usize, length: usize) -> jsize {
        assert!(offset <= self.bounds.len() && length <= self.bounds.len() - offset);
        (self.bounds.start + offset) as jsize
    }

    /// Writes `parts` consecutively, starting at `offset`. The iterator must neither block nor call the JVM.
    pub(crate) fn write_parts<'p>(
        &mut self,
        mut offset: usize,
        parts: impl ExactSizeIterator<Item = &'p [u8]>,
    ) {
        let pinned = if parts.len() > MAX_REGION_CALLS { PinnedArray::new(self) } else { None };
        for part in parts {
            let index = self.to_array_index(offset, part.len());
            // SAFETY: `to_array_index` has checked the bounds, so the JVM throws no exception and the copy
            // stays within the pinned array. Native memory cannot overlap the Java heap.
            unsafe {
                match &pinned {
                    Some(pinned) => {
                        ptr::copy_nonoverlapping(part.as_ptr(), pinned.bytes.add(index as usize), part.len());
                    }
                    None => (self.functions.SetByteArrayRegion)(
                        self.env,
                        self.array,
                        index,
                        part.len() as jsize,
                        part.as_ptr().cast(),
                    ),
                }
            }
            offset += part.len();
        }
    }

    /// Appends the `length` bytes at `offset` to `output`.
    pub(crate) fn append_to(&self, offset: usize, length: usize, output: &mut Vec<u8>) {
        let index = self.to_array_index(offset, length);
        output.reserve(length);
        let destination = output.spare_capacity_mut().as_mut_ptr();
        // SAFETY: the bounds have been checked, so the JVM initializes all `length` reserved bytes.
        unsafe {
            (self.functions.GetByteArrayRegion)(
                self.env,
                self.array,
                index,
                length as jsize,
                destination.cast(),
            );
            output.set_len(output.len() + length);
        }
    }
}

/// A JNI critical region. It can block garbage collection, so it must cover one copy and no I/O.
struct PinnedArray<'a> {
    range: &'a ArrayRange<'a>,
    bytes: *mut u8,
}

impl<'a> PinnedArray<'a> {
    fn new(range: &'a ArrayRange<'a>) -> Option<Self> {
        // SAFETY: the array is live, and no JNI call is made until `drop` releases it.
        let bytes =
            unsafe { (range.functions.GetPrimitiveArrayCritical)(range.env, range.array, ptr::null_mut()) };
        (!bytes.is_null()).then(|| Self { range, bytes: bytes.cast() })
    }
}

impl Drop for PinnedArray<'_> {
    fn drop(&mut self) {
        let ArrayRange { env, functions, array, .. } = self.range;
        // SAFETY: this releases the pointer that `new` acquired, exactly once.
        unsafe { (functions.ReleasePrimitiveArrayCritical)(*env, *array, self.bytes.cast(), 0) }
    }
}

pub(crate) fn create_array<'local, T: TypeArray>(
    env: &mut Env<'local>,
    values: &[T],
) -> Result<JPrimitiveArray<'local, T>, Error> {
    let array = JPrimitiveArray::<T>::new(env, values.len())?;
    array.set_region(env, 0, values)?;
    Ok(array)
}

/// Fills a new Java array sequentially, without a native copy of the whole array.
pub(crate) struct ArrayWriter<'a, 'local, T: TypeArray> {
    env: &'a Env<'local>,
    array: JPrimitiveArray<'local, T>,
    position: usize,
    /// The first failure, after which writes are ignored. [`Self::finish`] returns it.
    result: jni::errors::Result<()>,
}

impl<'a, 'local, T: TypeArray + Default> ArrayWriter<'a, 'local, T> {
    pub(crate) fn new(env: &'a mut Env<'local>, length: usize) -> Result<Self, Error> {
        Ok(Self { array: JPrimitiveArray::<T>::new(env, length)?, env, position: 0, result: Ok(()) })
    }

    pub(crate) fn write_values(&mut self, values: &[T]) {
        if self.result.is_ok() {
            self.result = self.array.set_region(self.env, self.position as jsize, values);
            self.position += values.len();
        }
    }

    pub(crate) fn write_converted<S: Copy>(&mut self, values: &[S], convert: impl Fn(S) -> T) {
        let mut batch = [T::default(); CONVERSION_BATCH_LENGTH];
        for values in values.chunks(CONVERSION_BATCH_LENGTH) {
            batch.iter_mut().zip(values).for_each(|(slot, value)| *slot = convert(*value));
            self.write_values(&batch[..values.len()]);
        }
    }

    pub(crate) fn finish(self) -> Result<JPrimitiveArray<'local, T>, Error> {
        Ok(self.result.map(|()| self.array)?)
    }
}

/// Fills `output` with the values of `array` that start at `offset`.
pub(crate) fn read_widened_ints(
    env: &Env<'_>,
    array: &JIntArray<'_>,
    offset: jsize,
    output: &mut [i64],
) -> Result<(), Error> {
    let mut batch = [0; CONVERSION_BATCH_LENGTH];
    let batch_starts = (offset..).step_by(CONVERSION_BATCH_LENGTH);
    for (start, output) in batch_starts.zip(output.chunks_mut(CONVERSION_BATCH_LENGTH)) {
        array.get_region(env, start, &mut batch[..output.len()])?;
        output.iter_mut().zip(batch).for_each(|(slot, value)| *slot = value.into());
    }
    Ok(())
}

pub(crate) fn read_longs(env: &Env<'_>, array: &JLongArray<'_>) -> Result<Vec<i64>, Error> {
    let mut values = vec![0; array.len(env)?];
    array.get_region(env, 0, &mut values)?;
    Ok(values)
}
