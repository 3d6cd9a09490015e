//! Kills a child process while it fills and evicts a real directory.

use std::io::{BufRead, BufReader, Write, stdin};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use nearside_common::Fault;

use crate::fixture::{Fixture, MB, NO_EXPIRY, create_object, get_test_name, select_iteration_count};

/// These environment variables are set only in the child process.
const DIRECTORY_VARIABLE: &str = "NEARSIDE_TEST_DIRECTORY";
const FIRST_OBJECT_VARIABLE: &str = "NEARSIDE_TEST_FIRST_OBJECT";

const DISK_BYTES: u64 = 512 * MB;
/// These objects exceed [`DISK_BYTES`], so every fill of a child process causes eviction.
const INITIAL_OBJECT_COUNT: u64 = 9000;
/// Each child process fills this many objects over five seconds, and then a burst without throttling.
const THROTTLED_OBJECT_COUNT: u64 = 50;
const BURST_OBJECT_COUNT: u64 = 100;
const OBJECT_COUNT_PER_CHILD: u64 = THROTTLED_OBJECT_COUNT + BURST_OBJECT_COUNT;

fn get_object_length(object_index: u64) -> u64 {
    object_index * 7919 % 128_000 + 1
}

fn open_store(path: &Path) -> Fixture {
    Fixture::on_disk(path, 16 * MB, DISK_BYTES)
}

/// Prints the indexes of the cached objects, and then fills new objects until the parent kills it.
fn run_child_process(path: &Path, first_index: u64) {
    let fixture = open_store(path);
    let is_cached = |index: &u64| {
        fixture.store.find_gaps(create_object(*index).id, 0..get_object_length(*index), NO_EXPIRY).is_empty()
    };
    let publish_object = |index| fixture.publish_range(index, 0..get_object_length(index));
    let cached_indexes: Vec<_> = (0..first_index).filter(is_cached).map(|index| index.to_string()).collect();
    println!("\ncached {}", cached_indexes.join(" "));
    for index in first_index..first_index + THROTTLED_OBJECT_COUNT {
        publish_object(index);
        thread::sleep(Duration::from_secs(5) / THROTTLED_OBJECT_COUNT as u32);
    }
    println!("ready");
    stdin().lines().next();
    (first_index + THROTTLED_OBJECT_COUNT..first_index + OBJECT_COUNT_PER_CHILD).for_each(publish_object);
    fixture.wait_for_writes();
    println!("finished");
    stdin().lines().next();
}

/// The child process runs this same test, with [`DIRECTORY_VARIABLE`] set.
#[test]
fn killed_process_retains_the_data_that_it_had_five_seconds_earlier() {
    if let Some(path) = env::var_os(DIRECTORY_VARIABLE) {
        return run_child_process(path.as_ref(), env::var(FIRST_OBJECT_VARIABLE).unwrap().parse().unwrap());
    }
    let directory = tempfile::tempdir().unwrap();
    let fixture = open_store(directory.path());
    (0..INITIAL_OBJECT_COUNT)
        .for_each(|index| fixture.fill_objects(index..index + 1, get_object_length(index)));
    drop(fixture);

    let (mut random, kill_count) = (fastrand::Rng::with_seed(1), select_iteration_count(1, 50));
    let (mut min_retained_fraction, mut interrupted_count) = (1.0, 0);
    for kill_index in 0..kill_count {
        let first_index = INITIAL_OBJECT_COUNT + kill_index * OBJECT_COUNT_PER_CHILD;
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--nocapture", "--exact", &get_test_name()])
            .env(DIRECTORY_VARIABLE, directory.path())
            .env(FIRST_OBJECT_VARIABLE, first_index.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let cached_line = lines.find_map(|line| line.strip_prefix("cached ").map(String::from)).unwrap();
        assert_eq!(lines.next().unwrap(), "ready");
        writeln!(child.stdin.as_ref().unwrap()).unwrap();
        thread::sleep(Duration::from_micros(random.u64(500..5000)));
        child.kill().unwrap();
        child.wait().unwrap();
        interrupted_count += u32::from(lines.next().is_none());

        let fixture = open_store(directory.path());
        let served_bytes: Vec<_> = (0..first_index + OBJECT_COUNT_PER_CHILD)
            .map(|index| fixture.read_range(index, 0..get_object_length(index)).total_bytes())
            .collect();
        let cached_indexes = cached_line.split(' ').map(|index| index.parse::<u64>().unwrap());
        let retained_bytes: u64 = cached_indexes.clone().map(|index| served_bytes[index as usize]).sum();
        let retained_fraction =
            retained_bytes as f64 / cached_indexes.map(get_object_length).sum::<u64>() as f64;
        assert!(
            retained_fraction >= 0.95,
            "kill {kill_index} retained only {retained_fraction} of the bytes"
        );
        assert_eq!(fixture.count_faults(Fault::Corruption), 0);
        min_retained_fraction = retained_fraction.min(min_retained_fraction);
    }
    println!(
        "{kill_count} kills, {interrupted_count} during writes: at least {:.1}% of the bytes retained",
        min_retained_fraction * 100.0
    );
}
