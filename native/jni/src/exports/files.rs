//! The native methods of `io.nearside.bridge.file.NativeFile`.

use std::sync::Arc;

use jni::objects::{JByteArray, JLongArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use nearside_cache::FileVersion;
use nearside_engine::PathFile;
use nearside_engine::protocol::FileRestriction;

use crate::array::{ArrayRange, create_array};
use crate::handles::{CATALOGS, FILES, NO_HANDLE, SPLITS};
use crate::source::{JavaFile, JavaReadBuffer};

native_methods! { "file_NativeFile":
    "openFile" fn open_file(
        env, split: jlong, uri: JString<'local>, length: jlong, modified_millis: jlong, content_id: JString<'local>
    ) -> jlong {
        let version = FileVersion { length: length as u64, modified_millis };
        let file = SPLITS.get(split)?.open_file(uri.try_to_string(env)?, version, content_id.try_to_string(env)?);
        Ok(FILES.insert(Arc::new(file)))
    }

    "openPath" fn open_path(
        env, catalog: jlong, replaced_file: jlong, uri: JString<'local>, length: jlong,
        content_id: JString<'local>, access_check_scope: JString<'local>, is_memory_only: jboolean
    ) -> jlong {
        let file = Arc::new(CATALOGS.get(catalog)?.open_path(PathFile {
            uri: uri.try_to_string(env)?,
            length: length as u64,
            content_id: content_id.try_to_string(env)?,
            access_check_scope: access_check_scope.try_to_string(env)?,
            is_memory_only,
        }));
        if replaced_file == NO_HANDLE {
            return Ok(FILES.insert(file));
        }
        file.take_counters_from(&*FILES.replace(replaced_file, Arc::clone(&file))?);
        Ok(replaced_file)
    }

    "read" fn read(
        env, file: jlong, callbacks: JObject<'local>, remote_reader: JObject<'local>, position: jlong,
        array: JByteArray<'local>, offset: jint, length: jint
    ) -> jint {
        let (array_range, file_offset) = (ArrayRange::new(env, &array, offset, length), position as u64);
        let source = JavaFile { env, callbacks: &callbacks };
        let mut buffer =
            JavaReadBuffer { file: source, remote_reader: &remote_reader, array: &array, array_range, file_offset };
        Ok(FILES.get(file)?.read(file_offset..file_offset + length as u64, &mut buffer)? as jint)
    }

    "planTailRead" fn plan_tail_read(_, file: jlong, requested_bytes: jint) -> jint {
        Ok(FILES.get(file)?.plan_tail_read(requested_bytes as u64) as jint)
    }

    "canDeferOpen" fn can_defer_open(env, file: jlong, callbacks: JObject<'local>, reads_to_eof: jboolean) -> jboolean {
        Ok(FILES.get(file)?.can_defer_open(reads_to_eof, &mut JavaFile { env, callbacks: &callbacks }))
    }

    "restrictCaching" fn restrict_caching(_, file: jlong, restriction: jint) -> () {
        let file = FILES.get(file)?;
        match FileRestriction::try_from(restriction)? {
            FileRestriction::NoAdmission => file.disable_admission(),
            FileRestriction::MemoryOnly => file.set_memory_only(),
            FileRestriction::UnderConstruction => file.mark_under_construction(),
        }
        Ok(())
    }

    "requestValidation" fn request_validation(_, file: jlong) -> jlong {
        Ok(FILES.get(file).ok().filter(|file| file.request_validation()).map_or(NO_HANDLE, |file| FILES.insert(file)))
    }

    "runValidation" fn run_validation(env, request: jlong, callbacks: JObject<'local>) -> () {
        if let Some(file) = FILES.remove(request) {
            file.run_requested_validation(&mut JavaFile { env, callbacks: &callbacks });
        }
        Ok(())
    }

    "getCounters" fn get_counters(env, file: jlong) -> JLongArray<'local> {
        create_array(env, bytemuck::cast_slice(FILES.get(file)?.counters().as_slice()))
    }
}
