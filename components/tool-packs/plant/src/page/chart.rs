//! One metric over a window, as SVG.

use std::fmt::Write;

use maud::{Markup, html};

use super::text::{Clock, figure};
use crate::series::{Figures, Point};
use crate::time::{DAY, HOUR, MINUTE, Window};

const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 190.0;
const LEFT: f64 = 44.0;
const RIGHT: f64 = WIDTH - 20.0;
const TOP: f64 = 20.0;
const BOTTOM: f64 = HEIGHT - 24.0;

/// The line is broken where readings are this many usual intervals apart.
const GAP: i64 = 8;

const TICK_STEPS: [i64; 13] = [
    1000,
    10_000,
    MINUTE,
    2 * MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];

pub struct Limit {
    pub name: &'static str,
    pub level: f64,
    /// The danger is below it.
    pub is_low: bool,
}

pub struct Chart<'a> {
    pub window: Window,
    pub line: &'a [Point],
    /// For a line of means: the lowest and the highest reading at each point.
    pub band: &'a [(f64, f64)],
    /// The graver comes last.
    pub limits: &'a [Limit],
    pub clock: &'a Clock,
}

impl Chart<'_> {
    fn range(&self) -> Option<(f64, f64)> {
        let Figures { min, max, .. } = Figures::of(self.line)?;
        Some(self.band.iter().fold((min, max), |all, own| (all.0.min(own.0), all.1.max(own.1))))
    }

    pub fn limit_passed(&self) -> Option<&Limit> {
        let (min, max) = self.range()?;
        self.limits.iter().rfind(|it| if it.is_low { min < it.level } else { max > it.level })
    }

    pub fn draw(&self, name: &str) -> Markup {
        let Self { window, line: points, band, limits, .. } = *self;
        let Some((min, max)) = self.range() else { return html! {} };
        let with_limits = |pick, start| limits.iter().map(|it| it.level).fold(start, pick);
        let (levels, decimals) =
            levels(with_limits(f64::min as fn(f64, f64) -> f64, min), with_limits(f64::max, max));
        let (low, high) = (levels[0], levels[levels.len() - 1]);
        let span = (window.to - window.from).max(1);
        let tenth = |value: f64| (value * 10.0).round() / 10.0;
        let x = |at: i64| tenth(LEFT + (at - window.from) as f64 / span as f64 * (RIGHT - LEFT));
        let y = |value: f64| tenth(BOTTOM - (value - low) / (high - low) * (BOTTOM - TOP));

        let mut intervals: Vec<_> = points.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        intervals.sort_unstable();
        let widest = (GAP * intervals.get(intervals.len() / 2).unwrap_or(&0)).max(span / 200);
        let (mut line, mut ranges) = (String::new(), String::new());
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
        for ((at, _), (low, high)) in points.iter().zip(band) {
            let _ = write!(ranges, "M{},{}V{}", x(*at), y(*low), y(*high));
        }
        let bar = tenth(
            (0.7 * (x(window.from + intervals.first().unwrap_or(&0)) - LEFT)).clamp(1.0, 14.0),
        );
        let highs: Vec<_> =
            points.iter().zip(band).map(|((at, _), (_, high))| (*at, *high)).collect();
        let (peak_at, peak) = lowest(if band.is_empty() { points } else { &highs }, -1.0);
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img"
                aria-label={ (name) " between " (figure(min)) " and " (figure(max)) } {
                @for level in &levels {
                    path.grid d={ "M" (LEFT) "," (y(*level)) "H" (RIGHT) } {}
                    text x=(LEFT - 8.0) y=(y(*level) + 4.0) text-anchor="end" { (format!("{level:.decimals$}")) }
                }
                @for (at, words) in self.ticks() {
                    path.grid d={ "M" (x(at)) "," (BOTTOM) "v5" } {}
                    text x=(x(at)) y=(HEIGHT - 5.0) text-anchor="middle" { (words) }
                }
                @if !ranges.is_empty() { path.range d=(ranges) stroke-width=(bar) {} }
                path.line d=(line) {}
                // Side by side, as two limits may be close.
                @for (Limit { name, level, .. }, indent) in limits.iter().zip([6.0, 150.0]) {
                    g class={ "limit " (name.to_lowercase()) "-limit" } {
                        path d={ "M" (LEFT) "," (y(*level)) "H" (RIGHT) } {}
                        text x=(LEFT + indent) y=(y(*level) - 5.0) { (name) " " (figure(*level)) }
                    }
                }
                circle cx=(x(peak_at)) cy=(y(peak)) r="3.5" {}
                text.peak x=(x(peak_at)) y=(y(peak) - 8.0) text-anchor="middle" { (figure(peak)) }
            }
        }
    }

    /// Round times of the plant's clock.
    fn ticks(&self) -> impl Iterator<Item = (i64, String)> {
        let Window { from, to } = self.window;
        let step = TICK_STEPS.into_iter().find(|step| (to - from) / step <= 8).unwrap_or(14 * DAY);
        let format = match step {
            ..MINUTE => "%H:%M:%S",
            DAY.. => "%-d %b",
            _ => "%H:%M",
        };
        let local = |at| (at + self.clock.offset(at)) / step;
        let ticks = (local(from)..=local(to))
            .map(move |it| it * step - self.clock.offset(it * step - self.clock.offset(it * step)));
        ticks
            .filter(move |at| (from..=to).contains(at))
            .map(move |at| (at, self.clock.say(at, format)))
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
