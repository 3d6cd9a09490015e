//! The native methods of `io.nearside.bridge.jni.NativeRuntime`.

use std::time::Duration;

use jni::objects::JByteArray;
use jni::sys::{jint, jlong};
use nearside_engine::protocol::ProtocolVersion;

use crate::errors::Error;
use crate::messages::encode_optional_message;
use crate::{handles, log};

native_methods! { "jni_NativeRuntime":
    "initialize" fn initialize(_, bridge_version: jint) -> () {
        let library_version = ProtocolVersion::Current.into();
        if bridge_version != library_version {
            return Err(Error::ProtocolMismatch { library_version, bridge_version });
        }
        log::install_subscriber();
        Ok(())
    }

    "pollLogRecord" fn poll_log_record(env, timeout_millis: jlong) -> JByteArray<'local> {
        encode_optional_message(env, log::poll_record(Duration::from_millis(timeout_millis as u64)))
    }

    "releaseHandle" fn release_handle(_, handle: jlong) -> () {
        handles::release_handle(handle);
        Ok(())
    }
}
