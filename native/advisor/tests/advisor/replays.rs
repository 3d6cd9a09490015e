//! Replays of a history, and hit rate curves.

use nearside_advisor::{BaselinePolicy, History, HitRateCurve, Replay, Timeline, Trace};
use nearside_common::UnixMillis;

use crate::fixture::{DAY, Fixture, MB, RecurringScan, create_planner, get_day_start};

/// Returns the trace of the full history, and a timeline that starts on day 7.
fn create_trace(history: &History, max_read_count: usize) -> (Trace<'_>, Timeline) {
    (
        Trace::new(history, UnixMillis(0)..history.end_time(), max_read_count),
        Timeline::new(history, get_day_start(7), DAY),
    )
}

#[test]
fn cyclic_scan_always_misses_with_lru_and_hits_partially_with_the_optimum() {
    let history =
        Fixture::new(&[RecurringScan { columns: "abcdefghij", ..RecurringScan::new("shops", 0, 100) }])
            .load_history();
    let (trace, timeline) = create_trace(&history, usize::MAX);
    let get_hit_rate = |policy: BaselinePolicy, megabytes| {
        policy.replay_trace(&trace, megabytes * MB, timeline.clone()).total().hit_rate().unwrap()
    };
    assert!(get_hit_rate(BaselinePolicy::Lru, 5) < 1e-6 && get_hit_rate(BaselinePolicy::Lru, 11) == 1.0);
    assert!((get_hit_rate(BaselinePolicy::Optimum, 5) - 0.5).abs() < 0.01);
}

#[test]
fn lrfu_retains_frequently_read_items_during_a_large_scan() {
    let history = Fixture::new(&[
        RecurringScan::new("shops", 0, 10),
        RecurringScan { ages: 100..120, ..RecurringScan::new("archive", 0, 1) },
    ])
    .load_history();
    let (trace, timeline) = create_trace(&history, usize::MAX);
    let get_daily_missed_megabytes = |policy: BaselinePolicy| {
        (policy.replay_trace(&trace, 3 * MB, timeline.clone()).total().remote_bytes / (7 * MB) as f64).round()
    };
    assert_eq!([BaselinePolicy::Lru, BaselinePolicy::Lrfu].map(get_daily_missed_megabytes), [21.0, 20.0]);
}

#[test]
fn preloads_count_as_remote_bytes_and_prevent_misses_inside_the_window() {
    let history = Fixture::new(&[RecurringScan::new("orders", 7, 10)]).load_history();
    let (trace, timeline) = create_trace(&history, usize::MAX);
    let run_replay = |preloads| {
        Replay { planner: &create_planner(100), is_advised: true, preloads }
            .run(&trace, timeline.clone(), |_, _| {})
            .total()
    };
    let (with_preloads, without_preloads) = (run_replay(true), run_replay(false));
    assert_eq!(
        [with_preloads.remote_bytes, with_preloads.preloaded_bytes, without_preloads.remote_bytes]
            .map(|bytes| (bytes / MB as f64).round()),
        [7.0; 3]
    );
    assert!(
        with_preloads.window_reads.hit_rate() == Some(1.0)
            && without_preloads.window_reads.hit_rate() < Some(0.99)
    );
}

#[test]
fn hit_rate_increases_with_capacity_and_a_sample_approximates_it() {
    let workload = [RecurringScan::new("hot", 600, 3), RecurringScan::new("warm", 2400, 1)];
    let history = Fixture::new(&workload).load_history();
    let compute_curve = |max_read_count| {
        HitRateCurve::at_multiples(
            &[0.25, 1.0, 4.0],
            &history,
            &create_planner(1300),
            get_day_start(14),
            max_read_count,
        )
        .points
    };
    let (full, sampled) = (compute_curve(usize::MAX), compute_curve(15_000));
    assert!(
        full.is_sorted_by(|smaller, larger| smaller.hit_rate < larger.hit_rate) && full[2].hit_rate > 0.99,
        "{full:?}"
    );
    assert!(create_trace(&history, 15_000).0.sampled_fraction() < 0.3);
    assert!(
        full.iter().zip(&sampled).all(|(full, sampled)| (full.hit_rate - sampled.hit_rate).abs() < 0.06),
        "{full:?} {sampled:?}"
    );
}

#[test]
fn curve_uses_only_scans_before_its_time() {
    let history =
        Fixture::new(&[RecurringScan { days: 0..1, ..RecurringScan::new("shops", 0, 1) }]).load_history();
    assert!(
        HitRateCurve::new(&history, &create_planner(100), get_day_start(0), usize::MAX).points.is_empty()
    );
}
