//! An in-memory device that injects errors, stalls and power loss.

use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use nearside_store::{Device, Geometry};
use parking_lot::{Mutex, MutexGuard, RwLock, RwLockWriteGuard};

const SECTOR_BYTES: usize = 512;

#[derive(Clone)]
pub(crate) struct FakeDevice {
    geometry: Geometry,
    state: Arc<Mutex<DeviceState>>,
    /// Blocking calls wait while this lock is held for writing.
    stall_lock: Arc<RwLock<()>>,
}

#[derive(Default)]
pub(crate) struct DeviceState {
    /// The current contents, including unsynced writes.
    pub(crate) bytes: Vec<u8>,
    /// The position and the previous contents of each write since the last sync.
    undo_log: Vec<(usize, Vec<u8>)>,
    pub(crate) call_count: u64,
    /// The indexes of the calls that fail. A failing write stores the first half of its bytes.
    pub(crate) failing_calls: Range<u64>,
    /// If true, every write fails with `StorageFull`.
    pub(crate) is_full: bool,
    /// If set, nonblocking reads fail and blocking reads take this long.
    pub(crate) read_delay: Option<Duration>,
}

impl FakeDevice {
    pub(crate) fn new(capacity_bytes: u64) -> Self {
        let geometry = Geometry::for_capacity(capacity_bytes);
        let state = DeviceState { bytes: vec![0; geometry.file_bytes() as usize], ..DeviceState::default() };
        Self { geometry, state: Arc::new(Mutex::new(state)), stall_lock: Arc::default() }
    }

    pub(crate) fn create_handle(&self) -> (Box<dyn Device>, Geometry) {
        (Box::new(self.clone()), self.geometry)
    }

    pub(crate) fn lock_state(&self) -> MutexGuard<'_, DeviceState> {
        self.state.lock()
    }

    pub(crate) fn stall_calls(&self) -> RwLockWriteGuard<'_, ()> {
        self.stall_lock.write()
    }

    /// Waits for any stall to end, counts the call, and returns the state and the injected result.
    fn begin_call(&self) -> (MutexGuard<'_, DeviceState>, io::Result<()>) {
        drop(self.stall_lock.read());
        let mut state = self.lock_state();
        let result =
            if state.should_fail_next_call() { Err(io::Error::other("injected I/O error")) } else { Ok(()) };
        state.call_count += 1;
        (state, result)
    }
}

impl DeviceState {
    fn should_fail_next_call(&self) -> bool {
        self.failing_calls.contains(&self.call_count)
    }

    fn write_unsynced(&mut self, position: u64, bytes: &[u8]) {
        let target = &mut self.bytes[position as usize..][..bytes.len()];
        self.undo_log.push((position as usize, target.to_vec()));
        target.copy_from_slice(bytes);
    }

    pub(crate) fn sync(&mut self) {
        self.undo_log.clear();
    }

    /// Persists each unsynced write completely, partially or not at all, in any order.
    pub(crate) fn lose_power(&mut self, random: &mut fastrand::Rng) {
        let mut writes = std::mem::take(&mut self.undo_log);
        for (position, bytes) in writes.iter_mut().rev() {
            self.bytes[*position..][..bytes.len()].swap_with_slice(bytes);
        }
        if random.bool() {
            random.shuffle(&mut writes);
        }
        for (position, bytes) in writes {
            let persist_probability = random.choice([0.0, 0.5, 0.99, 1.0, 1.0, 1.0, 1.0, 1.0]).unwrap();
            let (first_sector, rest) =
                bytes.split_at(bytes.len().min(SECTOR_BYTES - position % SECTOR_BYTES));
            let mut sector_position = position;
            for sector in [first_sector].into_iter().chain(rest.chunks(SECTOR_BYTES)) {
                if random.f64() < persist_probability {
                    self.bytes[sector_position..][..sector.len()].copy_from_slice(sector);
                }
                sector_position += sector.len();
            }
        }
    }
}

impl Device for FakeDevice {
    fn try_read_nonblocking<'a>(&self, buffer: &'a mut [MaybeUninit<u8>], position: u64) -> Option<&'a [u8]> {
        let mut state = self.lock_state();
        if state.read_delay.is_some() || state.should_fail_next_call() {
            return None;
        }
        state.call_count += 1;
        Some(buffer.write_copy_of_slice(&state.bytes[position as usize..][..buffer.len()]))
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> io::Result<usize> {
        let read_delay = self.lock_state().read_delay;
        read_delay.inspect(|delay| std::thread::sleep(*delay));
        let (state, result) = self.begin_call();
        result?;
        buffer.copy_from_slice(&state.bytes[position as usize..][..buffer.len()]);
        Ok(buffer.len())
    }

    fn write_at(&self, bytes: &[u8], position: u64) -> io::Result<()> {
        let (mut state, result) = self.begin_call();
        if state.is_full {
            return Err(io::ErrorKind::StorageFull.into());
        }
        state.write_unsynced(position, if result.is_ok() { bytes } else { &bytes[..bytes.len() / 2] });
        result
    }

    fn discard(&self, range: Range<u64>) -> io::Result<()> {
        let (mut state, result) = self.begin_call();
        result.map(|()| state.write_unsynced(range.start, &vec![0; (range.end - range.start) as usize]))
    }

    fn flush(&self, _: Range<u64>) -> io::Result<()> {
        let (mut state, result) = self.begin_call();
        result.map(|()| state.sync())
    }

    fn release(&self) {}
}
