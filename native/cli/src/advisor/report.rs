//! `nearside report`, which writes a self-contained HTML page without scripts.

use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use maud::{DOCTYPE, Html, html};
use nearside_advisor::{History, HitRateCurve, Plan, Planner, Replay, TableAdvice, Timeline, Trace};
use nearside_common::UnixMillis;
use nearside_policy::Window;
use rayon::prelude::*;

use super::arguments::HistoryArgs;
use super::chart::{Chart, DataPoint, Series, get_x_position};
use super::{DAY, format_percent, format_size};
use crate::output::Result;

const MAX_SAMPLED_READS: usize = 2_000_000;
const MAX_HEAT_MAP_TABLES: usize = 25;
const MAX_PLAN_TABLES: usize = 200;

/// The exclusive upper bound of the partition age in each dated column of the heat map.
const AGE_BOUNDS_DAYS: [u32; 9] = [1, 2, 3, 7, 14, 30, 90, 365, u32::MAX];

#[derive(clap::Args)]
pub(crate) struct ReportArgs {
    #[command(flatten)]
    history_args: HistoryArgs,
    /// The HTML file to write.
    #[arg(long, short, value_name = "FILE", default_value = "nearside-report.html")]
    pub(crate) output: PathBuf,
}

/// The daily reads of one table in one range of partition ages.
#[derive(Clone, Copy, Default)]
struct HeatMapCell {
    read_bytes: f64,
    /// The part of `read_bytes` that is inside the table's window.
    window_bytes: f64,
}

impl ReportArgs {
    pub(crate) fn render_report(&self) -> Result<String> {
        let (history, planner) = self.history_args.load_inputs()?;
        let plan = planner.create_plan(&history, history.end_time(), None);
        let (curve, hit_rates) = rayon::join(
            || render_miss_ratio_curve(&history, &planner),
            || render_hit_rates(&history, &planner),
        );
        let [start_time, end_time] =
            [history.start_time(), history.end_time()].map(|time| format_time(time, 0..16));
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy"
                        content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "Nearside report" }
                    style { (Html::from_already_escaped(include_str!("report.css").into())) }
                }
                body {
                    h1 { "Nearside report" }
                    p {
                        (history.scan_count()) " scans of " (history.table_count()) " tables, from "
                        (start_time) " to " (end_time) " UTC, with a cache capacity of "
                        (format_size(planner.cluster.capacity_bytes as f64))
                        ". Hit and miss rates are fractions of the bytes read, estimated by a replay."
                    }
                    @for warning in history.warnings() { p.warning { (warning) } }
                    div.charts {
                        section #curve { (curve) }
                        section #hits { (hit_rates) }
                    }
                    section #heat { (render_heat_map(&plan)) }
                    section #plan { (render_plan(&plan, &planner)) }
                }
            }
        };
        Ok(document.into_string())
    }
}

fn render_miss_ratio_curve(history: &History, planner: &Planner) -> Html {
    let compute_point =
        HitRateCurve::create_evaluator(history, planner, history.end_time(), MAX_SAMPLED_READS);
    let points: Vec<_> = HitRateCurve::MULTIPLES.into_par_iter().filter_map(compute_point).collect();
    let format_miss_rate = |multiple| {
        format_percent(
            points.iter().find(|point| point.multiple == multiple).map(|point| 1.0 - point.hit_rate),
        )
    };
    let data_points = points.iter().enumerate().map(|(index, point)| DataPoint {
        x: get_x_position(index, points.len()),
        y: 1.0 - point.hit_rate,
        tooltip: format!(
            "{}: {}",
            format_size(point.capacity_bytes as f64),
            format_miss_rate(point.multiple)
        ),
    });
    let ticks = (points.iter().enumerate())
        .map(|(index, point)| (get_x_position(index, points.len()), format!("×{}", point.multiple)));
    let chart = Chart {
        title: "Miss rate by cache capacity",
        ticks: ticks.collect(),
        series: vec![Series { name: "Without advice", points: data_points.collect() }],
    };
    html! {
        h2 { (chart.title) }
        p {
            "The miss rate is " (format_miss_rate(1.0)) " at this capacity, and "
            (format_miss_rate(2.0)) " at twice this capacity."
        }
        (chart.render_html())
    }
}

fn render_hit_rates(history: &History, planner: &Planner) -> Html {
    let (start_time, end_time) = (history.start_time(), history.end_time());
    // Each interval length has the range of a formatted time that distinguishes its intervals.
    let scales = [(DAY, 5..10), (Duration::from_hours(1), 5..16), (Duration::from_mins(1), 11..16)];
    let (interval, label_range) = scales
        .iter()
        .find(|(interval, _)| end_time.duration_since(start_time) >= *interval * 4)
        .unwrap_or(&scales[2]);
    let aligned_start_time = UnixMillis(start_time.0 - start_time.0 % interval.as_millis() as u64);
    let trace = Trace::new(history, start_time..end_time, MAX_SAMPLED_READS);
    let timeline = Timeline::new(history, aligned_start_time, *interval);
    let interval_count = timeline.iter_intervals().count();
    let compute_series = |(name, is_advised)| {
        let result = Replay { planner, is_advised, preloads: false }.run(&trace, timeline.clone(), |_, _| {});
        let points = result.iter_intervals().enumerate().filter_map(|(index, (time, stats))| {
            let tooltip =
                format!("{}: {}", format_time(time, label_range.clone()), format_percent(stats.hit_rate()));
            Some(DataPoint { x: get_x_position(index, interval_count), y: stats.hit_rate()?, tooltip })
        });
        Series { name, points: points.collect() }
    };
    let ticks = (timeline.iter_intervals().enumerate().step_by(interval_count.div_ceil(5))).map(
        |(index, (time, _))| (get_x_position(index, interval_count), format_time(time, label_range.clone())),
    );
    let chart = Chart {
        title: "Hit rate over time",
        ticks: ticks.collect(),
        series: [("Without advice", false), ("With daily advice", true)]
            .into_par_iter()
            .map(compute_series)
            .collect(),
    };
    html! {
        h2 { (chart.title) }
        p { "The cache starts empty." }
        (chart.render_html())
    }
}

fn render_heat_map(plan: &Plan) -> Html {
    let mut tables: Vec<_> = plan.advice().iter().collect();
    tables.sort_by(|left, right| right.read_bytes.total_cmp(&left.read_bytes));
    tables.truncate(MAX_HEAT_MAP_TABLES);
    let bounds: Vec<_> = AGE_BOUNDS_DAYS.map(Window::from_days).into_iter().chain([Window::All]).collect();
    let compute_cells = |advice: &TableAdvice| {
        let mut cells = vec![HeatMapCell::default(); bounds.len()];
        for (age, bytes) in &advice.read_bytes_by_age {
            let cell = &mut cells[bounds.partition_point(|bound| bound < age)];
            cell.read_bytes += bytes;
            if *age <= advice.window {
                cell.window_bytes += bytes;
            }
        }
        cells
    };
    let max_bytes = tables
        .iter()
        .flat_map(|advice| compute_cells(advice))
        .map(|cell| cell.read_bytes)
        .fold(1.0, f64::max);
    html! {
        h2 { "Reads by table and age" }
        p {
            "The bytes read on an average day from the most-read tables, by partition age in days. "
            "A cell is underlined if most of its bytes are inside the table's window."
        }
        div.scroll { table {
            thead { tr {
                th.name { "Table" }
                @for (start, end) in [0].into_iter().chain(AGE_BOUNDS_DAYS).zip(AGE_BOUNDS_DAYS) {
                    th { (start) @if end == u32::MAX { "+" } @else if end > start + 1 { "–" (end - 1) } }
                }
                th { "No date" }
            } }
            tbody { @for advice in &tables { tr {
                th.name { (advice.schema) "." (advice.table) }
                @for cell in compute_cells(advice) {
                    @let opacity = 0.7 * (cell.read_bytes / max_bytes).sqrt();
                    td.inside[cell.window_bytes * 2.0 > cell.read_bytes]
                        style=(format!("--heat: {opacity:.2}")) {
                        @if cell.read_bytes >= 1.0 { (format_size(cell.read_bytes)) }
                    }
                }
            } } }
        } }
    }
}

fn render_plan(plan: &Plan, planner: &Planner) -> Html {
    let table_count = plan.advice().len();
    html! {
        h2 { "Plan" }
        p {
            "The tables are ranked by the " (planner.scorer) " scorer. The windows use "
            (format_size(plan.size_bytes())) ", and are expected to serve "
            (format_percent(Some(plan.hit_rate()))) " of the bytes read."
            @if table_count > MAX_PLAN_TABLES {
                " The first " (MAX_PLAN_TABLES) " of " (table_count) " tables are shown."
            }
        }
        div.scroll { table {
            thead { tr {
                th.name { "Table" } th { "Window" } th { "Size" } th { "Hit rate" }
                th { "Hits a day" } th { "Reads a day" } th.text { "Reason" }
            } }
            tbody { @for advice in plan.advice().iter().take(MAX_PLAN_TABLES) { tr {
                th.name { (advice.schema) "." (advice.table) }
                td { (advice.window) }
                td { (format_size(advice.window_stats.size_bytes)) }
                td { (format_percent(advice.window_stats.hit_rate())) }
                td { (format_size(advice.window_stats.hit_bytes)) }
                td { (format_size(advice.read_bytes)) }
                td.text { (advice.reason) }
            } } }
        } }
    }
}

/// Formats `time` as `2027-01-03 05:00:00` in UTC, and returns the characters in `range`.
fn format_time(time: UnixMillis, range: Range<usize>) -> String {
    humantime::format_rfc3339_seconds(SystemTime::from(time)).to_string()[range].replace('T', " ")
}
