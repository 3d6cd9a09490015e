//! The wrapper around every native method, which converts errors and panics to Java exceptions.

use std::any::Any;

use jni::errors::ErrorPolicy;
use jni::strings::{JNIStr, JNIString};
use jni::{Env, EnvUnowned, jni_str};
use nearside_cache::ReadError;
use nearside_engine::EngineError;
use nearside_scan::{CursorError, OutOfMemory};

use crate::handles::HandleKind;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    /// Usually a callback has thrown a Java exception, which is still pending.
    #[error(transparent)]
    Jni(#[from] jni::errors::Error),
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Read(#[from] ReadError<jni::errors::Error>),
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
    #[error(transparent)]
    Cursor(#[from] CursorError),
    #[error("The {0} is closed")]
    Closed(HandleKind),
    #[error("The Java bridge passed a malformed message: {0}")]
    MalformedMessage(#[from] prost::DecodeError),
    #[error("The Java bridge passed an invalid argument: {0}")]
    UnknownEnumValue(#[from] prost::UnknownEnumValue),
    #[error(
        "the library has protocol version {library_version}, but the classes have version {bridge_version}"
    )]
    ProtocolMismatch { library_version: i32, bridge_version: i32 },
}

const ILLEGAL_STATE_EXCEPTION: &JNIStr = jni_str!("java/lang/IllegalStateException");

impl Error {
    fn exception_class(&self) -> &'static JNIStr {
        use EngineError::{
            InvalidArgument, InvalidField, InvalidScanRequest, Io, MissingComponent, Rules, Settings,
        };
        match self {
            Self::Engine(Settings(_) | Rules(_) | InvalidArgument { .. }) | Self::ProtocolMismatch { .. } => {
                jni_str!("java/lang/IllegalArgumentException")
            }
            // The native methods of a split scan declare no checked exception.
            Self::Closed(HandleKind::SplitScan)
            | Self::Engine(MissingComponent(_) | InvalidField(_) | InvalidScanRequest(_))
            | Self::Jni(_)
            | Self::MalformedMessage(_)
            | Self::UnknownEnumValue(_) => ILLEGAL_STATE_EXCEPTION,
            Self::Read(_) | Self::Engine(Io(_)) | Self::Closed(_) => jni_str!("java/io/IOException"),
            // A chunk that cannot be loaded is no internal error either: the engine's reader resumes.
            Self::OutOfMemory(_) | Self::Cursor(_) => {
                jni_str!("io/nearside/bridge/scan/MemoryBudgetException")
            }
        }
    }
}

/// Runs the body of a native method. After an error or a panic, it throws an exception and returns the
/// default value, which the JVM ignores.
pub(crate) fn run_native_method<'local, T: Default>(
    mut env: EnvUnowned<'local>,
    body: impl FnOnce(&mut Env<'local>) -> Result<T, Error>,
) -> T {
    env.with_env(body).resolve::<ThrowException>()
}

struct ThrowException;

impl<T: Default> ErrorPolicy<T, Error> for ThrowException {
    type Captures<'env: 'method, 'method> = ();

    fn on_error<'env: 'method, 'method>(
        env: &mut Env<'env>,
        (): &mut (),
        error: Error,
    ) -> jni::errors::Result<T> {
        throw_exception(env, error.exception_class(), &error.to_string())
    }

    fn on_panic<'env: 'method, 'method>(
        env: &mut Env<'env>,
        (): &mut (),
        _: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        let message = "Nearside's native library panicked. The logger io.nearside has the cause";
        throw_exception(env, ILLEGAL_STATE_EXCEPTION, message)
    }
}

/// Does not replace a pending exception, because that exception is the cause of the failure.
fn throw_exception<T: Default>(env: &mut Env<'_>, class: &JNIStr, message: &str) -> jni::errors::Result<T> {
    if !env.exception_check() {
        // `throw_new` returns an error even when it succeeds.
        _ = env.throw_new(class, JNIString::from(message));
    }
    Ok(T::default())
}
