//! One metric over a window, as SVG.

use std::fmt::Write;

use maud::{Markup, html};

use super::text::{figure, moment};
use crate::series::{Metric, Reading, Summary};
use crate::time::{MINUTE, Window};

const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 190.0;
const LEFT: f64 = 44.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 20.0;
const BOTTOM: f64 = HEIGHT - 24.0;

/// The line is broken where readings are this many usual intervals apart.
const GAP: i64 = 8;

pub fn draw(name: &str, window: Window, readings: &[Reading], metric: Metric) -> Markup {
    let Some(Summary { min, max, .. }) = Summary::of(readings, metric) else { return html! {} };
    let points: Vec<_> = readings.iter().filter_map(|it| Some((it.at, metric(it)?))).collect();
    let (levels, decimals) = levels(min, max);
    let (low, high) = (levels[0], levels[levels.len() - 1]);
    let span = (window.to - window.from).max(1);
    let tenth = |value: f64| (value * 10.0).round() / 10.0;
    let x = |at: i64| tenth(LEFT + (at - window.from) as f64 / span as f64 * (RIGHT - LEFT));
    let y = |value: f64| tenth(BOTTOM - (value - low) / (high - low) * (BOTTOM - TOP));

    let mut intervals: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
    intervals.sort_unstable();
    let widest = (GAP * intervals.get(intervals.len() / 2).unwrap_or(&0)).max(span / 200);
    let mut line = String::new();
    for run in points.chunk_by(|a, b| b.0 - a.0 <= widest) {
        let _ = write!(line, "M{},{}", x(run[0].0), y(run[0].1));
        // The lowest and highest of each column draw what all of its readings would.
        for column in run.chunk_by(|a, b| x(a.0) as i32 == x(b.0) as i32) {
            let mut ends = [lowest(column, 1.0), lowest(column, -1.0)];
            ends.sort_by_key(|(at, _)| *at);
            for (at, value) in &ends[..column.len().min(2)] {
                let _ = write!(line, "L{},{}", x(*at), y(*value));
            }
        }
    }

    let steps = [1000, 10_000, MINUTE, 2 * MINUTE, 5 * MINUTE];
    let step = steps.into_iter().find(|step| span / step <= 8).unwrap_or(10 * MINUTE);
    let clock = if step < MINUTE { "%H:%M:%S" } else { "%H:%M" };
    let ticks =
        (window.from / step..=window.to / step).map(|it| it * step).filter(|at| *at >= window.from);
    let (peak_at, peak) = lowest(&points, -1.0);
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img"
            aria-label={ (name) " between " (figure(min)) " and " (figure(max)) } {
            @for level in &levels {
                path.grid d={ "M" (LEFT) "," (y(*level)) "H" (RIGHT) } {}
                text x=(LEFT - 8.0) y=(y(*level) + 4.0) text-anchor="end" { (format!("{level:.decimals$}")) }
            }
            @for at in ticks {
                path.grid d={ "M" (x(at)) "," (BOTTOM) "v5" } {}
                text x=(x(at)) y=(HEIGHT - 5.0) text-anchor="middle" { (moment(at, clock)) }
            }
            path.line d=(line) {}
            circle cx=(x(peak_at)) cy=(y(peak)) r="3.5" {}
            text.peak x=(x(peak_at)) y=(y(peak) - 8.0) text-anchor="middle" { (figure(peak)) }
        }
    }
}

/// With a `sign` of -1, the highest.
fn lowest(points: &[(i64, f64)], sign: f64) -> (i64, f64) {
    points.iter().copied().min_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1))).unwrap_or_default()
}

/// Round values that enclose the readings, and how many decimals they have.
fn levels(min: f64, max: f64) -> (Vec<f64>, usize) {
    // A steady reading's noise must not fill the chart.
    let range = (max - min).max(max.abs() / 10.0).max(1e-4);
    let magnitude = 10f64.powf((range / 5.0).log10().floor());
    let steps = [1.0, 2.0, 5.0].into_iter().map(|it| it * magnitude);
    let step = steps.into_iter().find(|step| range / step <= 5.0).unwrap_or(10.0 * magnitude);
    let margin = (range - (max - min)) / 2.0;
    let (first, last) = (((min - margin) / step).floor(), ((max + margin) / step).ceil());
    let levels = (first as i64..=last as i64).map(|level| level as f64 * step);
    (levels.collect(), (-step.log10().floor()).max(0.0) as usize)
}
