//! The native methods, with one module for each Java class that declares and documents them.

#![expect(unsafe_code, reason = "the JVM finds native methods by their unmangled names")]

/// Exports the static native methods of a class, each wrapped in [`run_native_method`]. The class name is
/// relative to `io.nearside.bridge`, with `_` for each dot.
///
/// [`run_native_method`]: crate::errors::run_native_method
macro_rules! native_methods {
    ($class:literal: $($java_name:literal fn $name:ident($env:pat $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        #[unsafe(export_name = concat!("Java_io_nearside_bridge_", $class, "_", $java_name))]
        extern "system" fn $name<'local>(
            env: jni::EnvUnowned<'local>,
            _: jni::objects::JClass<'local>,
            $($argument: $type),*
        ) -> $result {
            crate::errors::run_native_method(env, |$env| $body)
        }
    )*};
}

mod catalogs;
mod files;
mod metadata;
mod runtime;
mod scans;
mod splits;
mod stats;
