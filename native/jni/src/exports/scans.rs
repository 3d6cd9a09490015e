//! The native methods of `io.nearside.bridge.scan.NativeScan`.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use jni::Env;
use jni::objects::{JByteArray, JIntArray, JLongArray, JObject, JObjectArray};
use jni::sys::{jboolean, jint, jlong};
use nearside_engine::protocol::{FillKind, LeafArray};
use nearside_engine::{MessageEvaluator, split_scan};
use nearside_scan::{Cursor, Dictionary, LeafId, PageReport, SplitScan};
use parking_lot::Mutex;

use crate::array::{ArrayRange, create_array, read_longs, read_widened_ints};
use crate::errors::Error;
use crate::evaluator::call_evaluator;
use crate::handles::{CATALOGS, FILES, NO_HANDLE, SPLIT_SCANS};
use crate::leaf_arrays::{decode_dictionary, decode_leaf_array, decode_row_strings};
use crate::messages::{decode_message, encode_message};
use crate::source::JavaFile;

native_methods! { "scan_NativeScan":
    "openScan" fn open_scan(env, catalog: jlong, file: jlong, request: JByteArray<'local>) -> jlong {
        let scan = split_scan::open_scan(&*CATALOGS.get(catalog)?, &FILES.get(file)?, decode_message(env, &request)?)?;
        Ok(scan.map_or(NO_HANDLE, |scan| SPLIT_SCANS.insert(Arc::new(Mutex::new(scan)))))
    }
}

/// Exports methods whose first Java argument is the handle of a scan, each wrapped in [`with_locked_scan`].
macro_rules! scan_methods {
    ($($java_name:literal fn $name:ident($env:pat, $scan:pat $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {
        native_methods! { "scan_NativeScan": $(
            $java_name fn $name(env, handle: jlong $(, $argument: $type)*) -> $result {
                with_locked_scan(env, handle, |$env, $scan| $body)
            }
        )* }
    };
}

/// Runs `body` with exclusive access to the scan. A panic is recorded as an internal error of the scan,
/// and then continues to unwind.
fn with_locked_scan<'local, T>(
    env: &mut Env<'local>,
    handle: jlong,
    body: impl FnOnce(&mut Env<'local>, &mut SplitScan) -> Result<T, Error>,
) -> Result<T, Error> {
    let scan = SPLIT_SCANS.get(handle)?;
    let mut scan = scan.lock();
    catch_unwind(AssertUnwindSafe(|| body(env, &mut scan))).unwrap_or_else(|panic| {
        scan.record_internal_error();
        resume_unwind(panic)
    })
}

scan_methods! {
    "nextStep" fn next_step(env, scan, callbacks: JObject<'local>) -> JByteArray<'local> {
        let step = split_scan::begin_next_step(scan, &mut JavaFile { env, callbacks: &callbacks });
        encode_message(env, &step)
    }

    "updateScan" fn update_scan(env, scan, callbacks: JObject<'local>, update: JByteArray<'local>) -> () {
        let update = decode_message(env, &update)?;
        Ok(split_scan::apply_update(scan, update, &mut JavaFile { env, callbacks: &callbacks })?)
    }

    "abortServing" fn abort_serving(env, scan, is_internal_error: jboolean) -> JByteArray<'local> {
        encode_message(env, &split_scan::abort_serving(scan, is_internal_error))
    }

    "recordPage" fn record_page(env, scan, row_count: jint, column_bytes: JLongArray<'local>, other_bytes: jlong) -> () {
        let column_bytes: Vec<_> = read_longs(env, &column_bytes)?.into_iter().map(|bytes| bytes.try_into().ok()).collect();
        let (row_count, other_bytes) = (row_count as u64, other_bytes as u64);
        scan.record_page(&PageReport { row_count, column_bytes: &column_bytes, other_bytes });
        Ok(())
    }

    "getPhysicalInputBytes" fn get_physical_input_bytes(_, scan) -> jlong {
        Ok(scan.physical_input_bytes() as jlong)
    }

    "advancePage" fn advance_page(env, scan, callbacks: JObject<'local>) -> jint {
        let mut evaluator = MessageEvaluator(|request: &_| call_evaluator(env, &callbacks, request));
        Ok(scan.advance_page(&mut evaluator)?.map_or(-1, |row_count| row_count as jint))
    }

    "selectPageRows" fn select_page_rows(env, scan, positions: JIntArray<'local>, offset: jint, count: jint) -> () {
        let mut copied_positions = vec![0; (count as usize).min(positions.len(env)?)];
        positions.get_region(env, offset, &mut copied_positions)?;
        get_cursor(scan).select_page_rows(&copied_positions);
        Ok(())
    }

    "getScanReport" fn get_scan_report(env, scan) -> JByteArray<'local> {
        encode_message(env, &split_scan::create_report(scan))
    }

    "getScannedRowCount" fn get_scanned_row_count(_, scan) -> jint {
        Ok(get_cursor(scan).scanned_row_count() as jint)
    }

    "decodeArray" fn decode_array(env, scan, column: jint, leaf: jint, kind: jint) -> JObject<'local> {
        decode_leaf_array(env, get_cursor(scan), to_leaf_id(column, leaf), LeafArray::try_from(kind)?)
    }

    "chooseDictionary" fn choose_dictionary(_, scan, column: jint, leaf: jint) -> jlong {
        Ok(get_cursor(scan).choose_dictionary(to_leaf_id(column, leaf))?.map_or(0, Dictionary::version) as jlong)
    }

    "decodeStrings" fn decode_strings(
        env, scan, column: jint, leaf: jint, is_dictionary: jboolean, output: JObjectArray<'local>
    ) -> jboolean {
        let (cursor, leaf) = (get_cursor(scan), to_leaf_id(column, leaf));
        match is_dictionary {
            true => decode_dictionary(env, cursor, leaf, &output),
            false => decode_row_strings(env, cursor, leaf, &output).map(|()| false),
        }
    }

    "putLongs" fn put_longs(
        env, scan, column: jint, leaf: jint, values: JLongArray<'local>, offset: jint, count: jint
    ) -> () {
        let mut input = scan.get_input_writer(to_leaf_id(column, leaf));
        Ok(values.get_region(env, offset, input.resize_values(count as usize)?)?)
    }

    "putInts" fn put_ints(
        env, scan, column: jint, leaf: jint, values: JIntArray<'local>, offset: jint, count: jint
    ) -> () {
        let mut input = scan.get_input_writer(to_leaf_id(column, leaf));
        read_widened_ints(env, &values, offset, input.resize_values(count as usize)?)
    }

    "putValidity" fn put_validity(env, scan, column: jint, leaf: jint, bitmap: JLongArray<'local>) -> () {
        let mut input = scan.get_input_writer(to_leaf_id(column, leaf));
        Ok(bitmap.get_region(env, 0, bytemuck::cast_slice_mut(input.resize_validity(bitmap.len(env)?)?))?)
    }

    "putStrings" fn put_strings(
        env, scan, column: jint, leaf: jint, bytes: JByteArray<'local>, base_offset: jint,
        offsets: JIntArray<'local>, first_index: jint, count: jint, is_dictionary: jboolean
    ) -> () {
        let mut input = scan.get_input_writer(to_leaf_id(column, leaf));
        let copied_offsets = input.begin_strings(count as usize, is_dictionary)?;
        offsets.get_region(env, first_index, copied_offsets)?;
        let (start, length) = (base_offset + copied_offsets[0], copied_offsets[count as usize] - copied_offsets[0]);
        let source = ArrayRange::new(env, &bytes, start, length);
        source.append_to(0, length as usize, input.reset_string_bytes(length as usize)?);
        Ok(())
    }

    "selectRows" fn select_rows(env, scan, row_count: jint) -> JIntArray<'local> {
        create_array(env, &scan.select_rows(row_count as usize))
    }

    "selectFragmentRows" fn select_fragment_rows(env, scan, row_count: jint) -> JIntArray<'local> {
        create_array(env, &scan.select_fragment_rows(row_count as usize))
    }

    "appendToFill" fn append_to_fill(_, scan, kind: jint, row_count: jint) -> jboolean {
        Ok(scan.append_to_fill(FillKind::try_from(kind)?.into(), row_count as usize))
    }
}

fn get_cursor(scan: &mut SplitScan) -> &mut Cursor {
    scan.cursor_mut().expect("the current step must be a SERVE step")
}

fn to_leaf_id(column_index: jint, leaf_index: jint) -> LeafId {
    LeafId { column_index: column_index as usize, leaf_index: leaf_index as usize }
}
