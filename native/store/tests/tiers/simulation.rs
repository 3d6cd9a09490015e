//! A deterministic simulation: the store runs on fake devices without threads or a real clock, and its
//! results are checked against a model.
//!
//! The seed determines every step and fault, so the seed is sufficient to reproduce a failure.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use nearside_common::{Fault, Timestamp};
use nearside_store::{DiskState, DiskWriter, MAX_ENTRY_BYTES, StoreContext};

use crate::fake_device::FakeDevice;
use crate::fixture::{Fixture, MB, create_object, get_expected_bytes, is_stress_run, select_iteration_count};

const OBJECT_COUNT: u64 = 24;
const OBJECT_BYTES: u64 = 3 * MB / 2;
const MEMORY_BYTES: u64 = 3 * MB;
const TTL_SECONDS: u32 = 1000;
const ENCODED_CHUNK_BYTES: usize = 4104;

/// The published ranges of each object with their fill times. Contents are immutable and not recorded.
#[derive(Default)]
struct Model(HashMap<u64, Vec<(Range<u64>, Timestamp)>>);

impl Model {
    /// Returns whether published, unexpired ranges cover all of `range`.
    fn covers_range(&self, object_index: u64, range: &Range<u64>, expiry_cutoff: Timestamp) -> bool {
        let list_unexpired =
            || self.0.get(&object_index).into_iter().flatten().filter(|(_, time)| *time > expiry_cutoff);
        let mut offset = range.start;
        while offset < range.end {
            let Some((published, _)) = list_unexpired().find(|(published, _)| published.contains(&offset))
            else {
                return false;
            };
            offset = published.end;
        }
        true
    }
}

/// The statistics of one run, which depend only on its seed.
#[derive(Debug, Default, PartialEq, Eq)]
struct RunStats {
    call_count: u64,
    disk_bytes: u64,
    corruption_count: u64,
    error_count: u64,
}

struct Simulation {
    random: Rng,
    devices: Vec<FakeDevice>,
    fixture: Fixture,
    writers: Vec<DiskWriter>,
    model: Model,
    now: Timestamp,
    stats: RunStats,
}

impl Simulation {
    /// The first device fails the calls whose indexes are in `failing_calls`.
    fn new(seed: u64, failing_calls: Range<u64>) -> Self {
        let mut random = Rng::with_seed(seed);
        let devices: Vec<_> =
            (0..random.u32(1..=2)).map(|_| FakeDevice::new(random.u64(2 * MB..3 * MB))).collect();
        devices[0].lock_state().failing_calls = failing_calls;
        let (fixture, writers) = start_store(&devices);
        let now = Timestamp(10 * TTL_SECONDS);
        Self { random, devices, fixture, writers, model: Model::default(), now, stats: RunStats::default() }
    }

    fn run(mut self, step_count: u32, injects_faults: bool) -> RunStats {
        for _ in 0..step_count {
            match self.random.u32(0..if injects_faults { 100 } else { 90 }) {
                0..35 => self.publish_random_range(),
                35..55 => {
                    self.writers.iter_mut().for_each(|writer| _ = writer.write_next_batch(Duration::ZERO));
                }
                55..82 => self.read_random_range(),
                82..87 => self.advance_clock(TTL_SECONDS / 10),
                87..90 => self.restart_store(),
                _ => self.inject_fault(),
            }
            assert!(self.fixture.store.budget().used_bytes() <= MEMORY_BYTES);
        }
        self.restart_store();
        (0..50).for_each(|_| self.read_random_range());
        self.stats.call_count = self.devices[0].lock_state().call_count;
        self.assert_recovery_and_expiry();
        self.stats
    }

    fn expiry_cutoff(&self) -> Timestamp {
        Timestamp(self.now.0 - TTL_SECONDS)
    }

    /// Returns a random range. It often starts at a chunk boundary, where a misplaced chunk is aligned.
    fn generate_range(&mut self) -> Range<u64> {
        let start = self.random.u64(0..OBJECT_BYTES) & self.random.choice([!0, !4095, 0]).unwrap();
        let max_length_log2 = self.random.choice([6, 13, 17, 19]).unwrap();
        start..OBJECT_BYTES.min(start + self.random.u64(1..1 << max_length_log2))
    }

    fn publish_random_range(&mut self) {
        let (object_index, range) = (self.random.u64(0..OBJECT_COUNT), self.generate_range());
        let gaps = self.fixture.store.find_gaps(create_object(object_index).id, range, self.expiry_cutoff());
        for gap in gaps {
            self.fixture.publish_object_range(&create_object(object_index), gap.clone(), self.now);
            self.model.0.entry(object_index).or_default().push((gap, self.now));
        }
    }

    fn read_random_range(&mut self) {
        let (object_index, expiry_cutoff) = (self.random.u64(0..OBJECT_COUNT), self.expiry_cutoff());
        let published = self.model.0.get(&object_index).and_then(|ranges| self.random.choice(ranges));
        let range = match published.filter(|_| self.random.u32(0..4) > 0) {
            Some((range, _)) => range.clone(),
            None => self.generate_range(),
        };
        let mut bytes = Vec::new();
        let fits_an_entry = range.start % MAX_ENTRY_BYTES + range.end - range.start <= MAX_ENTRY_BYTES;
        if fits_an_entry && self.random.u32(0..4) == 0 {
            bytes.extend(
                self.fixture
                    .store
                    .load_entry(&create_object(object_index), range.clone(), expiry_cutoff)
                    .iter()
                    .flat_map(|entry| entry.bytes()),
            );
        } else {
            self.stats.disk_bytes += self
                .fixture
                .store
                .read_range(&create_object(object_index), range.clone(), expiry_cutoff, &mut bytes)
                .disk_bytes;
        }
        let served = range.start..range.start + bytes.len() as u64;
        assert!(
            served.end <= range.end && self.model.covers_range(object_index, &served, expiry_cutoff),
            "object {object_index} served {served:?}, which was not requested, not published or expired"
        );
        assert!(
            bytes == get_expected_bytes(object_index, served),
            "object {object_index} has incorrect bytes"
        );
    }

    fn advance_clock(&mut self, seconds: u32) {
        self.now.0 += seconds;
        for writer in &mut self.writers {
            writer.tick(self.now);
            while writer.purge_next_segment() {}
        }
    }

    /// Simulates `kill -9`: queued fills are lost, and completed writes persist.
    fn restart_store(&mut self) {
        self.stats.corruption_count += self.fixture.count_faults(Fault::Corruption);
        self.stats.error_count += self.fixture.count_faults(Fault::DiskError);
        (self.fixture, self.writers) = start_store(&self.devices);
    }

    fn inject_fault(&mut self) {
        let (device, random) =
            (self.devices[self.random.usize(..self.devices.len())].clone(), &mut self.random);
        let mut state = device.lock_state();
        let device_bytes = state.bytes.len();
        // Each segment has 256 KiB. It starts with its first chunk and ends with its index.
        let mut pick_position =
            |length| (random.usize(..device_bytes >> 18) << 18) + random.usize(..8) * length;
        let (source, target) = (pick_position(ENCODED_CHUNK_BYTES), pick_position(ENCODED_CHUNK_BYTES));
        match random.u32(0..8) {
            0 => state.sync(),
            1 => (0..8).for_each(|_| state.bytes[random.usize(..device_bytes)] ^= 1 << random.u32(..8)),
            2 => state.bytes[(source | 0x3ffff) - random.usize(..200)] ^= 1 << random.u32(..8),
            3 => state.bytes.copy_within(source..source + ENCODED_CHUNK_BYTES, target),
            4 => state.bytes.copy_within(source & !0x3ffff..=source | 0x3ffff, target & !0x3ffff),
            5 => state.failing_calls = state.call_count..state.call_count + random.u64(1..12),
            6 => state.is_full = random.u32(0..3) == 0,
            _ => {
                drop(state);
                self.devices.iter().for_each(|device| device.lock_state().lose_power(&mut self.random));
                self.restart_store();
            }
        }
    }

    /// Clears all faults, and asserts that every disk resumes, accepts a fill, and purges all data at expiry.
    fn assert_recovery_and_expiry(&mut self) {
        for device in &self.devices {
            (device.lock_state().failing_calls, device.lock_state().is_full) = (0..0, false);
        }
        (0..64).for_each(|_| self.advance_clock(0));
        assert!(self.fixture.store.disks().iter().all(|disk| disk.state() == DiskState::Healthy));
        self.fixture.publish_object_range(&create_object(OBJECT_COUNT), 0..10_000, self.now);
        self.writers.iter_mut().for_each(|writer| _ = writer.write_next_batch(Duration::ZERO));
        self.restart_store();
        assert_eq!(self.fixture.read_range(OBJECT_COUNT, 0..10_000).disk_bytes, 10_000);

        self.advance_clock(TTL_SECONDS);
        for device in &self.devices {
            let state = device.lock_state();
            assert!(state.bytes == vec![0; state.bytes.len()], "expired bytes are still on the disk");
        }
    }
}

fn start_store(devices: &[FakeDevice]) -> (Fixture, Vec<DiskWriter>) {
    let device_handles = devices.iter().map(FakeDevice::create_handle).collect();
    let (fixture, mut writers) =
        Fixture::without_threads(device_handles, Arc::new(StoreContext::new(MEMORY_BYTES)));
    fixture.retention.set_ttl("hive", Duration::from_secs(TTL_SECONDS.into()));
    writers.iter_mut().for_each(DiskWriter::recover);
    (fixture, writers)
}

/// Runs one simulation, and adds its parameters to the panic message if it fails.
fn run_simulation(seed: u64, failing_calls: &Range<u64>, step_count: u32, injects_faults: bool) -> RunStats {
    std::panic::catch_unwind(|| Simulation::new(seed, failing_calls.clone()).run(step_count, injects_faults))
        .unwrap_or_else(|_| panic!("simulation failed with seed {seed} and failing calls {failing_calls:?}"))
}

#[test]
fn no_combination_of_faults_returns_incorrect_bytes() {
    let seed_count = select_iteration_count(40, 10_000);
    let all_stats: Vec<_> = (0..seed_count).map(|seed| run_simulation(seed, &(0..0), 300, true)).collect();
    let sum_field = |get_field: fn(&RunStats) -> u64| all_stats.iter().map(get_field).sum::<u64>();
    let (disk_bytes, corruption_count, error_count) = (
        sum_field(|run| run.disk_bytes),
        sum_field(|run| run.corruption_count),
        sum_field(|run| run.error_count),
    );
    println!(
        "{seed_count} seeds: {} MB read from disk, {corruption_count} corruptions, {error_count} errors",
        disk_bytes / MB
    );
    assert!(disk_bytes > seed_count * MB / 4 && corruption_count > seed_count && error_count > seed_count);
}

#[test]
fn simulation_is_deterministic() {
    (0..10).for_each(|seed| {
        assert_eq!(run_simulation(seed, &(0..0), 300, true), run_simulation(seed, &(0..0), 300, true));
    });
}

#[test]
fn any_device_call_may_fail_once_or_permanently() {
    const STEP_COUNT: u32 = 150;
    // By default only every fifth call is made to fail.
    let call_step = if is_stress_run() { 1 } else { 5 };
    let mut run_count = 0;
    for seed in 0..select_iteration_count(1, 20) {
        let baseline = run_simulation(seed, &(0..0), STEP_COUNT, false);
        assert_eq!((baseline.corruption_count, baseline.error_count), (0, 0));
        for call_index in (0..baseline.call_count).step_by(call_step) {
            assert_eq!(
                run_simulation(seed, &(call_index..call_index + 1), STEP_COUNT, false).error_count,
                1,
                "seed {seed}, call {call_index}"
            );
            run_simulation(seed, &(call_index..u64::MAX), STEP_COUNT, false);
            run_count += 2;
        }
    }
    println!("{run_count} runs with a failing call");
}
