//! Adapts shuttle's primitives to the APIs of `dashmap` and `parking_lot`.

use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::time::Duration;

pub(crate) use shuttle::sync::atomic::AtomicU32;
pub(crate) use shuttle::sync::mpsc;
pub(crate) use shuttle::thread;

/// Each operation is atomic, and is preceded by a scheduling point.
pub(crate) struct DashMap<K, V, S>(dashmap::DashMap<K, V, S>);

impl<K: Eq + Hash, V, S: BuildHasher + Clone + Default> Default for DashMap<K, V, S> {
    fn default() -> Self {
        Self(dashmap::DashMap::default())
    }
}

impl<K, V, S> Deref for DashMap<K, V, S> {
    type Target = dashmap::DashMap<K, V, S>;

    fn deref(&self) -> &Self::Target {
        thread::sleep(Duration::ZERO);
        &self.0
    }
}

#[derive(Default)]
pub(crate) struct Mutex<T>(shuttle::sync::Mutex<T>);

pub(crate) struct MutexGuard<'a, T> {
    mutex: &'a Mutex<T>,
    inner: Option<shuttle::sync::MutexGuard<'a, T>>,
}

impl<T> Mutex<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(shuttle::sync::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { mutex: self, inner: self.0.lock().ok() }
    }
}

impl<T> MutexGuard<'_, T> {
    pub(crate) fn unlocked(guard: &mut Self, action: impl FnOnce()) {
        guard.inner = None;
        action();
        *guard = guard.mutex.lock();
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.inner.as_ref().expect("the lock is poisoned")
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.inner.as_mut().expect("the lock is poisoned")
    }
}

#[derive(Default)]
pub(crate) struct Condvar(shuttle::sync::Condvar);

impl Condvar {
    /// Shuttle has no clock. A `timeout` below 100 ms expires immediately. A longer `timeout` never
    /// expires, so a lost notification is reported as a deadlock.
    pub(crate) fn wait_for<T>(&self, guard: &mut MutexGuard<'_, T>, timeout: Duration) {
        if timeout < Duration::from_millis(100) {
            MutexGuard::unlocked(guard, thread::yield_now);
        } else {
            guard.inner = guard.inner.take().and_then(|inner| self.0.wait(inner).ok());
        }
    }

    pub(crate) fn notify_one(&self) {
        self.0.notify_one();
    }

    pub(crate) fn notify_all(&self) {
        self.0.notify_all();
    }
}
