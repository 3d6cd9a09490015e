//! The concurrency primitives of the store. The feature `shuttle` replaces them with instrumented ones.

#[cfg(feature = "shuttle")]
mod shuttle_adapters;

#[cfg(feature = "shuttle")]
pub(crate) use shuttle_adapters::{AtomicU32, Condvar, DashMap, Mutex, MutexGuard, mpsc, thread};
#[cfg(not(feature = "shuttle"))]
pub(crate) use {
    dashmap::DashMap,
    parking_lot::{Condvar, Mutex, MutexGuard},
    std::sync::{atomic::AtomicU32, mpsc},
    std::thread,
};
