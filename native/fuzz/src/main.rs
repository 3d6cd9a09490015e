//! Runs the parsers' fuzzing harnesses under libFuzzer. The first byte of an input selects the harness.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(
    // libFuzzer's panic hook aborts on every panic, including those that the code under test catches.
    init: std::panic::set_hook(Box::new(|_| {})),
    |input: &[u8]| match input.split_first() {
        Some((harness, input)) if harness % 5 == 0 => nearside_store::fuzz::fuzz_disk(input),
        Some((harness, input)) if harness % 5 == 1 => nearside_cache::fuzz(input),
        Some((harness, input)) if harness % 5 == 2 => _ = nearside_footer::parse_file(input),
        Some((harness, input)) if harness % 5 == 3 => nearside_advisor::fuzz_history(input),
        Some((_, input)) => _ = nearside_scan::fuzz::scan_corrupt_column(input),
        None => {}
    }
);

#[cfg(not(fuzzing))]
fn main() {
    eprintln!("The fuzzer requires an instrumented build. Run ./run stress fuzz.");
}
