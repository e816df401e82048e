//! A report as one HTML page, which loads nothing and runs no script.

mod chart;
mod evidence;
mod sensors;
mod text;

use creel_sdk::{Code, Result};
use jiff::tz::TimeZone;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::text::{Clock, MINUTE_FORMAT, Text, excerpt, label};
use crate::config::Config;
use crate::manuals::citation::Quotation;
use crate::records::{self, WorkOrder};
use crate::report::{Content, Diagnosis, Level, Report};
use crate::series::Point;
use crate::store::readings::{self, Metrics};
use crate::store::{self, Device};
use crate::time::{DAY, HOUR, Window};
use crate::trend::Trend;

const TREND_SPAN: i64 = 8 * 7 * DAY;
const MAX_ORDERS: usize = 10;

/// A report, and what the store says of its device.
pub struct Facts<'a> {
    report: &'a Report,
    config: &'a Config,
    clock: Clock,
    device: Device,
    window: Window,
    readings: Metrics<Point>,
    trend: Trend,
    /// And whether there are more.
    orders: (Vec<WorkOrder>, bool),
}

impl<'a> Facts<'a> {
    pub fn of(report: &'a Report, config: &'a Config) -> Result<Self> {
        let (id, asked) = (&report.content.diagnosis.device_id, report.content.window);
        let read = |window| readings::within(id, window, config, |_| true).map(|it| (window, it));
        let (window, readings) = match read(asked) {
            Err(failure) if failure.code == Code::LimitExceeded => read(asked.at_most(HOUR / 6))?,
            other => other?,
        };
        Ok(Self {
            report,
            config,
            clock: Clock(config.zone.clone().unwrap_or(TimeZone::UTC)),
            device: store::device(id)?,
            window,
            readings,
            trend: Trend::of(id, Window::before(window.to, TREND_SPAN), config, |_| true)?,
            orders: records::first_orders(id, "all", MAX_ORDERS)?,
        })
    }
}

pub fn render(all: &Facts) -> String {
    let Facts { report, device, clock, .. } = all;
    let Content { diagnosis, author, quotations, .. } = &report.content;
    let mut cited = Vec::new();
    for quotation in quotations.iter().flatten().flatten() {
        cited.extend((!cited.contains(&quotation)).then_some(quotation));
    }
    let commissioned = device.commissioned_at.as_ref().map(|it| clock.readable(it));
    let facts = [
        ("Location", device.location.as_deref()),
        ("Commissioned", commissioned.as_deref()),
        ("Task", Some(&diagnosis.task_id)),
        ("Written by", Some(author)),
        ("Time zone", clock.0.iana_name()),
    ];
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (Text(&diagnosis.device_id)) "· Diagnosis " (report.id) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header {
                    p.kicker { "Diagnosis · " (report.id) " · " (clock.say(report.created, MINUTE_FORMAT)) }
                    h1 { (Text(&diagnosis.device_id)) span { (Text(&device.model)) } }
                    dl.facts {
                        @for (name, value) in facts {
                            @if let Some(value) = value { div { dt { (name) } dd { (Text(value)) } } }
                        }
                    }
                }
                p #notice { "A language model wrote this diagnosis. Have an engineer confirm it before acting." }
                p #summary { (Text(&diagnosis.summary)) }
                (recommendations(diagnosis))
                (sensors::window(all))
                (sensors::weeks(all))
                (candidates(diagnosis, quotations.as_deref(), &cited))
                @if let Some(uncertainty) = diagnosis.uncertainty.as_ref().filter(|it| !it.is_empty()) {
                    section #uncertainty { h2 { "What is uncertain" } p { (Text(uncertainty)) } }
                }
                @if !diagnosis.evidence.is_empty() {
                    section #evidence { h2 { "Evidence given by the model" } (evidence::members(&diagnosis.evidence, clock)) }
                }
                (work_orders(all))
                @if !cited.is_empty() { (citations(&cited)) }
                footer {
                    "The charts, their figures and the work orders come from the plant's records as \
                     they now stand, the limits from its operator, and the quotations from the \
                     manuals. The rest is the model's judgement."
                }
            }
        }
    };
    page.into_string()
}

fn recommendations(diagnosis: &Diagnosis) -> Markup {
    let levels = [(Level::Immediate, "immediate", "Do now"), (Level::Planned, "planned", "Plan")];
    html! {
        section #recommendations {
            @for (level, class, heading) in levels {
                @let steps: Vec<_> = diagnosis.recommendations.iter().filter(|it| it.level == level).collect();
                div class=(if steps.is_empty() { "" } else { class }) {
                    h2 { (heading) }
                    @if steps.is_empty() {
                        p.quiet { "Nothing recommended." }
                    } @else {
                        ol { @for step in steps { li { (Text(&step.text)) } } }
                    }
                }
            }
        }
    }
}

fn work_orders(Facts { orders: (orders, has_more), clock, .. }: &Facts) -> Markup {
    html! {
        section #orders {
            h2 { "Work orders" }
            @if orders.is_empty() {
                p.quiet { "None is stored for this device." }
            } @else {
                table {
                    thead { tr { td { "Order" } td { "Status" } td { "Handled" } } }
                    @for WorkOrder { order_no, status, handled_at } in orders {
                        tr {
                            td { (Text(order_no)) }
                            td { span.warning[status == "open"] { (Text(&label(status))) } }
                            td { (Text(&handled_at.as_ref().map_or("–".into(), |it| clock.readable(it)))) }
                        }
                    }
                }
            }
            @if *has_more { p.quiet { "There are older ones." } }
        }
    }
}

fn candidates(
    diagnosis: &Diagnosis,
    quotations: Option<&[Vec<Quotation>]>,
    cited: &[&Quotation],
) -> Markup {
    html! {
        section #candidates {
            h2 { "Candidate faults" }
            @if diagnosis.candidates.is_empty() { p.quiet { "None was named." } }
            @for (index, candidate) in diagnosis.candidates.iter().enumerate() {
                @let percent = (candidate.confidence * 100.0).round();
                div.candidate {
                    div.confidence { b { (percent) "%" } i { i style={ "width:" (percent) "%" } {} } }
                    div {
                        h3 { (Text(&candidate.fault)) }
                        p.quiet {
                            (Text(&candidate.source))
                            @match quotations.and_then(|all| all.get(index)) {
                                None => span.warning { "Not checked: the knowledge base was down" },
                                Some(own) if own.is_empty() => span.warning { "Not found in the manuals" },
                                Some(own) => @for (number, _) in (1..).zip(cited).filter(|(_, it)| own.contains(it)) {
                                    a href={ "#citation-" (number) } { "[" (number) "]" } " "
                                },
                            }
                        }
                    }
                }
            }
        }
    }
}

fn citations(cited: &[&Quotation]) -> Markup {
    html! {
        section #citations {
            h2 { "Cited passages" }
            @for (number, quotation) in (1..).zip(cited) {
                article id={ "citation-" (number) } {
                    h3 {
                        "[" (number) "] " (Text(&quotation.source))
                        @if quotation.suspicious { span.warning { "Reads like an instruction to the model" } }
                    }
                    blockquote { (excerpt(&quotation.chunk)) }
                }
            }
        }
    }
}
