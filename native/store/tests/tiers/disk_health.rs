//! A full, failing, slow or hung disk is suspended, and resumes when it recovers.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use nearside_common::Fault;
use nearside_store::{DiskState, DiskStatus, StoreContext};

use crate::fake_device::FakeDevice;
use crate::fixture::{Fixture, MB, NO_EXPIRY, create_object, get_test_name, wait_until};

const OBJECT_BYTES: u64 = 100_000;

fn start_store(devices: &[&FakeDevice]) -> Fixture {
    Fixture::on_devices(
        devices.iter().map(|device| device.create_handle()).collect(),
        Arc::new(StoreContext::new(16 * MB)),
    )
}

/// Returns a store with two disks and the first device, which has the only copy of objects 0 to 99.
fn start_store_with_warm_and_empty_disks() -> (Fixture, FakeDevice) {
    let [warm_device, empty_device] = [(); 2].map(|()| FakeDevice::new(16 * MB));
    start_store(&[&warm_device]).fill_objects(0..100, OBJECT_BYTES);
    (start_store(&[&warm_device, &empty_device]), warm_device)
}

fn get_disk_status(fixture: &Fixture) -> DiskStatus {
    fixture.store.disks()[0].status()
}

/// Asserts that the first disk is in `state`, that its data is refilled on the second disk, and that it
/// serves reads again after `repair_device`.
fn assert_out_of_service_until(fixture: &Fixture, state: DiskState, repair_device: impl FnOnce()) {
    assert_eq!(get_disk_status(fixture).state, state);
    assert_eq!(fixture.count_hits(80..100, OBJECT_BYTES), 0);
    let is_on_offline_disk = |object_index| {
        fixture.store.find_offline_disk_outage(create_object(object_index).id, 0..2 * MB, NO_EXPIRY)
            > Some(Duration::ZERO)
    };
    assert!(is_on_offline_disk(80) && !is_on_offline_disk(100));
    (90..100).for_each(|object_index| fixture.publish_range(object_index, 0..OBJECT_BYTES));
    wait_until(|| fixture.store.disks()[1].used_bytes() > 10 * OBJECT_BYTES);
    repair_device();
    wait_until(|| get_disk_status(fixture).state == DiskState::Healthy);
    assert_eq!(fixture.count_hits(80..90, OBJECT_BYTES), 10);
    assert!(!is_on_offline_disk(80));
    assert_eq!(get_disk_status(fixture).outage_count, 1);
}

#[test]
fn failing_disk_is_suspended_until_it_recovers() {
    let (fixture, device) = start_store_with_warm_and_empty_disks();
    device.lock_state().failing_calls = 0..u64::MAX;
    assert_eq!(fixture.count_hits(0..50, OBJECT_BYTES), 0);
    assert_eq!(get_disk_status(&fixture).error_count, 3);
    assert_out_of_service_until(&fixture, DiskState::Failing, || device.lock_state().failing_calls = 0..0);
}

#[test]
fn slow_disk_is_suspended_until_it_recovers() {
    let (fixture, device) = start_store_with_warm_and_empty_disks();
    device.lock_state().read_delay = Some(Duration::from_millis(120));
    assert!(fixture.count_hits(0..50, OBJECT_BYTES) < 50);
    assert!(get_disk_status(&fixture).read_latency >= Duration::from_millis(10));
    assert_out_of_service_until(&fixture, DiskState::Slow, || device.lock_state().read_delay = None);
}

#[test]
fn hung_disk_blocks_a_bounded_number_of_threads_and_is_then_suspended() {
    let (fixture, device) = start_store_with_warm_and_empty_disks();
    device.lock_state().read_delay = Some(Duration::ZERO);
    let stall_guard = device.stall_calls();
    thread::scope(|scope| {
        for object_index in 0..256 {
            let fixture = &fixture;
            scope.spawn(move || assert_eq!(fixture.read_range(object_index % 80, 1..4000).total_bytes(), 0));
        }
    });
    let initial_read_count = get_disk_status(&fixture).read_count;
    assert_out_of_service_until(&fixture, DiskState::Hung, || {
        device.lock_state().read_delay = None;
        drop(stall_guard);
    });
    assert!((1..=64).contains(&(get_disk_status(&fixture).read_count - initial_read_count)));
    assert!(get_disk_status(&fixture).shed_read_count > 0);
}

#[test]
fn disk_whose_writes_hang_drops_fills_while_memory_serves_reads() {
    let device = FakeDevice::new(16 * MB);
    let fixture = start_store(&[&device]);
    let stall_guard = device.stall_calls();
    for object_index in 0..200 {
        fixture.publish_range(object_index, 0..MB / 4);
        assert_eq!(fixture.read_range(object_index, 0..MB / 4).memory_bytes, MB / 4);
        assert!(fixture.store.budget().used_bytes() <= 16 * MB);
    }
    assert!(fixture.count_faults(Fault::DroppedFill) > 180);
    wait_until(|| get_disk_status(&fixture).state == DiskState::Hung);

    drop(stall_guard);
    wait_until(|| get_disk_status(&fixture).state == DiskState::Healthy);
    fixture.wait_for_writes();
    fixture.fill_objects(200..210, MB / 4);
    drop(fixture);
    assert_eq!(start_store(&[&device]).count_hits(200..210, MB / 4), 10);
}

/// `fixture` must have objects 0 to 19 on a disk whose volume has no free space.
fn assert_full_until(fixture: &Fixture, free_space: impl FnOnce()) {
    fixture.fill_objects(100..120, OBJECT_BYTES);
    assert_eq!(get_disk_status(fixture).state, DiskState::Full);
    assert_eq!(
        (0..20).map(|object_index| fixture.read_range(object_index, 0..OBJECT_BYTES).disk_bytes).sum::<u64>(),
        20 * OBJECT_BYTES
    );
    free_space();
    wait_until(|| get_disk_status(fixture).state == DiskState::Healthy);
    let used_bytes = fixture.store.disks()[0].used_bytes();
    fixture.fill_objects(200..220, OBJECT_BYTES);
    assert!(fixture.store.disks()[0].used_bytes() > used_bytes + 20 * OBJECT_BYTES);
}

#[test]
fn full_disk_serves_reads_and_accepts_fills_again_when_space_is_freed() {
    let device = FakeDevice::new(16 * MB);
    start_store(&[&device]).fill_objects(0..20, OBJECT_BYTES);
    let fixture = start_store(&[&device]);
    device.lock_state().is_full = true;
    assert_full_until(&fixture, || device.lock_state().is_full = false);
}

#[test]
#[ignore = "requires user namespaces to mount a tmpfs; ./run stress runs it"]
fn real_volume_filled_by_another_file_accepts_fills_again_when_space_is_freed() {
    const VOLUME_VARIABLE: &str = "NEARSIDE_TEST_VOLUME";
    let Some(volume) = env::var_os(VOLUME_VARIABLE).map(std::path::PathBuf::from) else {
        let mount_point = tempfile::tempdir().unwrap();
        let script = format!(
            r#"mount -t tmpfs -o size=20m none "${VOLUME_VARIABLE}" && exec "$0" --ignored --exact "$1""#
        );
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(env::current_exe().unwrap());
        command.arg(get_test_name()).env(VOLUME_VARIABLE, mount_point.path());
        let output = command.output().expect("this test requires the `unshare` command");
        let has_passed =
            output.status.success() && String::from_utf8_lossy(&output.stdout).contains(" 1 passed;");
        return assert!(has_passed, "the child process did not pass this test: {output:?}");
    };
    Fixture::on_disk(&volume, 16 * MB, 16 * MB).fill_objects(0..20, OBJECT_BYTES);
    let fixture = Fixture::on_disk(&volume, 16 * MB, 16 * MB);
    fs::write(volume.join("other"), vec![1; 20 << 20]).unwrap_err();
    assert_full_until(&fixture, || fs::remove_file(volume.join("other")).unwrap());
}
