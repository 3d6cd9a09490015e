//! The native methods of `io.nearside.bridge.stats.NativeStats`.

use jni::objects::JByteArray;
use jni::sys::jlong;

use crate::handles::CATALOGS;
use crate::messages::{decode_message, encode_message};

native_methods! { "stats_NativeStats":
    "getStatistics" fn get_statistics(env, catalog: jlong) -> JByteArray<'local> {
        encode_message(env, &CATALOGS.get(catalog)?.get_statistics())
    }

    "readSystemTable" fn read_system_table(env, catalog: jlong, request: JByteArray<'local>) -> JByteArray<'local> {
        let rows = CATALOGS.get(catalog)?.read_system_table(&decode_message(env, &request)?)?;
        encode_message(env, &rows)
    }
}
