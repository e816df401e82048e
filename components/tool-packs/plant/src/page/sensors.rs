//! The page's charts and their figures: the report's window, and the weeks before it.

use maud::{Markup, html};

use super::Facts;
use super::chart::{Chart, Limit};
use super::text::{DAY_FORMAT, MINUTE_FORMAT, Text, figure, label};
use crate::reading::metrics::{TEMP, VIBRATION};
use crate::series::{self, Figures, Point};
use crate::store::readings::{Metric, Metrics};
use crate::time::{DAY, HOUR};
use crate::trend;

/// Of one section. The analyst's metrics and those with limits come first.
const MAX_CHARTS: usize = 8;

impl Facts<'_> {
    /// The operator's limits, unless they are in a unit that the readings are not.
    fn limits(&self, metric: &str, unit: &str) -> Vec<Limit> {
        let alarm =
            self.config.alarm(metric, &self.report.content.diagnosis.device_id, &self.device.model);
        let Some(own) = alarm.filter(|it| it.unit.as_ref().is_none_or(|own| own == unit)) else {
            return Vec::new();
        };
        let levels = [("Warning", own.warning), ("Alarm", own.alarm)].into_iter();
        levels
            .filter_map(|(name, level)| Some(Limit { name, level: level?, is_low: own.below }))
            .collect()
    }

    fn in_order<'m, T>(&self, all: &'m Metrics<T>) -> Vec<(&'m str, &'m Metric<T>)> {
        let all = all.iter().filter(|(_, it)| !it.items.is_empty() || it.bad > 0);
        let mut all: Vec<_> = all.map(|(name, metric)| (&**name, metric)).collect();
        all.sort_by_key(|(name, it)| {
            (*name != VIBRATION, *name != TEMP, self.limits(name, &it.unit).is_empty())
        });
        all
    }
}

fn rate(value: Option<f64>, per: &str) -> String {
    value.map_or("–".into(), |it| {
        format!("{}{} /{per}", if it > 0.0 { "+" } else { "" }, figure(it))
    })
}

pub fn window(facts: &Facts) -> Markup {
    let Facts { window, readings, clock, .. } = facts;
    let all = facts.in_order(readings);
    let points = |name| readings.get(name).map_or(&[][..], |it: &Metric<Point>| &it.items);
    let others = all.iter().map(|(_, it)| it.items.len()).max().unwrap_or(0);
    let count = series::items(points(TEMP), points(VIBRATION)).len().max(others);
    let is_one_day = clock.say(window.from, DAY_FORMAT) == clock.say(window.to, DAY_FORMAT);
    html! {
        section #sensors {
            h2 {
                "Sensors "
                small {
                    (clock.say(window.from, "%-d %b %Y, %H:%M")) " to "
                    (clock.say(window.to, if is_one_day { "%H:%M %Z" } else { MINUTE_FORMAT })) " · " (count) " readings"
                }
            }
            @if readings.values().any(|it| it.pruned > window.from.max(0)) {
                p.quiet { "Readings of this window are past their retention, and gone." }
            } @else if all.is_empty() {
                p.quiet { "No readings are stored for this window." }
            }
            @for (name, metric) in all.iter().take(MAX_CHARTS) {
                @let limits = facts.limits(name, &metric.unit);
                @let chart = Chart { window: *window, line: &metric.items, band: &[], limits: &limits, clock };
                (panel(name, &metric.unit, metric.bad, &window_figures(name, &metric.items), &chart))
            }
            (left_out(&all))
        }
    }
}

fn window_figures(metric: &str, points: &[Point]) -> Vec<(&'static str, String)> {
    let Some(Figures { min, max, mean, rms, slope }) = Figures::of(points) else {
        return Vec::new();
    };
    let (levels, trend) = match metric {
        TEMP => (vec![("Mean", mean), ("Maximum", max)], "Rise"),
        _ if metric.starts_with(VIBRATION) => {
            (vec![("RMS", rms), ("Peak", max.max(-min)), ("Peak to peak", max - min)], "Trend")
        }
        _ => (vec![("Mean", mean), ("Minimum", min), ("Maximum", max)], "Trend"),
    };
    levels
        .into_iter()
        .map(|(name, it)| (name, figure(it)))
        .chain([(trend, rate(slope, "h"))])
        .collect()
}

pub fn weeks(facts: &Facts) -> Markup {
    let Facts { trend: trend::Trend { window, step, metrics }, clock, .. } = facts;
    let all = facts.in_order(metrics);
    // It would only show the window again, and worse.
    if all.is_empty() || window.to - window.from < DAY {
        return html! {};
    }
    html! {
        section #trend {
            h2 {
                "The weeks before "
                small {
                    "Since " (clock.say(window.from + step / 2, DAY_FORMAT)) " · the mean and the range of each "
                    (if *step == HOUR { "hour" } else { "day (UTC)" })
                }
            }
            @for (name, Metric { unit, items, .. }) in all.iter().take(MAX_CHARTS) {
                @let (whole, limits) = (trend::whole(items), facts.limits(name, unit));
                @let line = Vec::from_iter(trend::means(items).into_iter().map(|(at, mean)| (at + step / 2, mean)));
                @let band = Vec::from_iter(items.iter().filter_map(|it| it.low.zip(it.high)));
                @let figures = [
                    ("Minimum", whole.low.map_or("–".into(), figure)),
                    ("Maximum", whole.high.map_or("–".into(), figure)),
                    ("Trend", rate(trend::per_day(items).map(|it| it * 7.0), "week")),
                ];
                @let chart = Chart { window: *window, line: &line, band: &band, limits: &limits, clock };
                (panel(name, unit, whole.bad as usize, &figures, &chart))
            }
            (left_out(&all))
        }
    }
}

fn panel(
    metric: &str,
    unit: &str,
    bad: usize,
    figures: &[(&str, String)],
    chart: &Chart,
) -> Markup {
    let class = match metric {
        TEMP => "temperature",
        _ if metric.starts_with(VIBRATION) => "vibration",
        _ => "other",
    };
    html! {
        figure class=(class) {
            figcaption {
                h3 {
                    (Text(&label(metric))) small { (Text(unit)) }
                    @if let Some(limit) = chart.limit_passed() {
                        span class={ "warning " (limit.name.to_lowercase()) "-passed" } {
                            (if limit.is_low { "Under" } else { "Over" }) " the " (limit.name.to_lowercase()) " limit"
                        } " "
                    }
                    @if bad > 0 { span.warning { (bad) " left out for bad quality" } }
                }
                dl.facts { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
            }
            (chart.draw(&label(metric)))
        }
    }
}

fn left_out<T>(all: &[(&str, T)]) -> Markup {
    let names: Vec<_> = all.iter().skip(MAX_CHARTS).map(|(name, _)| label(name)).collect();
    html! { @if !names.is_empty() { p.quiet { "Not shown: " (Text(&names.join(", "))) } } }
}
