//! The native methods of `io.nearside.bridge.split.NativeSplit`.

use std::sync::Arc;
use std::time::Duration;

use jni::objects::JByteArray;
use jni::sys::jlong;
use nearside_engine::protocol::BeginScanResponse;
use nearside_engine::{CoordinatorScan, WorkerSplit};

use crate::handles::{CATALOGS, COORDINATOR_SCANS, FILES, SPLITS};
use crate::messages::{decode_message, encode_message};

native_methods! { "split_NativeSplit":
    "updateWorkers" fn update_workers(env, catalog: jlong, request: JByteArray<'local>) -> JByteArray<'local> {
        let response = CATALOGS.get(catalog)?.update_workers(&decode_message(env, &request)?)?;
        encode_message(env, &response)
    }

    "beginScan" fn begin_scan(env, catalog: jlong, request: JByteArray<'local>) -> JByteArray<'local> {
        let scan = CoordinatorScan::begin(CATALOGS.get(catalog)?, &decode_message(env, &request)?);
        let is_cacheable = scan.is_cacheable();
        encode_message(env, &BeginScanResponse { handle: COORDINATOR_SCANS.insert(Arc::new(scan)), is_cacheable })
    }

    "assignSplits" fn assign_splits(env, scan: jlong, request: JByteArray<'local>) -> JByteArray<'local> {
        let response = COORDINATOR_SCANS.get(scan)?.assign_splits(&decode_message(env, &request)?)?;
        encode_message(env, &response)
    }

    "recordSchedulingDelay" fn record_scheduling_delay(
        _, catalog: jlong, scan: jlong, ticket: jlong, delay_nanos: jlong
    ) -> () {
        if let Ok(catalog) = CATALOGS.get(catalog) {
            catalog.record_scheduling_delay(scan as u64, ticket as u64, Duration::from_nanos(delay_nanos as u64));
        }
        Ok(())
    }

    "openSplit" fn open_split(env, catalog: jlong, request: JByteArray<'local>) -> jlong {
        let split = WorkerSplit::open(&*CATALOGS.get(catalog)?, decode_message(env, &request)?)?;
        Ok(SPLITS.insert(Arc::new(split)))
    }

    "recordCompletion" fn record_completion(_, split: jlong, file: jlong, split_bytes: jlong) -> () {
        SPLITS.get(split)?.record_completion(&*FILES.get(file)?, split_bytes as u64);
        Ok(())
    }
}
