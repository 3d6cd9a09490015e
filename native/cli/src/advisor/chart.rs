//! Renders line charts as inline SVG.

use maud::{Html, html};

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 250.0;
const LEFT_MARGIN: f64 = 44.0;
const RIGHT_MARGIN: f64 = 28.0;
const TOP_MARGIN: f64 = 12.0;
const BOTTOM_MARGIN: f64 = 28.0;

/// A line chart whose x and y values are between 0 and 1. The y axis is labeled in percent.
pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    /// The position and the label of each tick on the x axis.
    pub(super) ticks: Vec<(f64, String)>,
    pub(super) series: Vec<Series<'a>>,
}

pub(super) struct Series<'a> {
    pub(super) name: &'a str,
    pub(super) points: Vec<DataPoint>,
}

pub(super) struct DataPoint {
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) tooltip: String,
}

/// Returns the x value of element `index` among `count` evenly spaced elements.
pub(super) fn get_x_position(index: usize, count: usize) -> f64 {
    index as f64 / count.saturating_sub(1).max(1) as f64
}

impl Chart<'_> {
    pub(super) fn render_html(&self) -> Html {
        let scale_x = |x: f64| format!("{:.1}", LEFT_MARGIN + x * (WIDTH - LEFT_MARGIN - RIGHT_MARGIN));
        let scale_y =
            |y: f64| format!("{:.1}", TOP_MARGIN + (1.0 - y) * (HEIGHT - TOP_MARGIN - BOTTOM_MARGIN));
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.title) {
                @for percent in [0, 25, 50, 75, 100] {
                    @let y = scale_y(f64::from(percent) / 100.0);
                    line.grid x1=(scale_x(0.0)) x2=(scale_x(1.0)) y1=(y) y2=(y) {}
                    text x=(LEFT_MARGIN - 8.0) y=(y) text-anchor="end" dominant-baseline="middle" {
                        (percent) "%"
                    }
                }
                @for (x, label) in &self.ticks {
                    text x=(scale_x(*x)) y=(HEIGHT - 8.0) text-anchor="middle" { (label) }
                }
                @for (index, series) in self.series.iter().enumerate() {
                    g class={ "series-" (index) } {
                        polyline points={
                            @for point in &series.points { (scale_x(point.x)) "," (scale_y(point.y)) " " }
                        } {}
                        @for point in &series.points {
                            circle cx=(scale_x(point.x)) cy=(scale_y(point.y)) r="3" {
                                title { (series.name) ", " (point.tooltip) }
                            }
                        }
                    }
                }
            }
            p.legend {
                @for (index, series) in self.series.iter().enumerate() {
                    span class={ "series-" (index) } { (series.name) }
                }
            }
        }
    }
}
