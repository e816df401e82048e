//! A report as one HTML page, which loads nothing and runs no script.

mod chart;
mod text;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use self::text::{Text, excerpt, figure, moment};
use crate::manuals::citation::Quotation;
use crate::report::{Content, Diagnosis, Level, Report};
use crate::series::{Reading, Statistics, TEMP, VIBRATION};
use crate::store::Device;
use crate::time::Window;

pub fn render(report: &Report, device: &Device, readings: &[Reading]) -> String {
    let Content { diagnosis, author, window, quotations } = &report.content;
    let mut cited = Vec::new();
    for quotation in quotations.iter().flatten().flatten() {
        cited.extend((!cited.contains(&quotation)).then_some(quotation));
    }
    let facts = [
        ("Location", device.location.as_deref()),
        ("Commissioned", device.commissioned_at.as_deref()),
        ("Task", Some(&diagnosis.task_id)),
        ("Written by", Some(author)),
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
                    p.kicker { "Diagnosis · " (report.id) " · " (moment(report.created, "%-d %b %Y, %H:%M UTC")) }
                    h1 { (Text(&diagnosis.device_id)) span { (Text(&device.model)) } }
                    dl.facts {
                        @for (name, value) in facts {
                            @if let Some(value) = value { div { dt { (name) } dd { (Text(value)) } } }
                        }
                    }
                }
                p #summary { (Text(&diagnosis.summary)) }
                (recommendations(diagnosis))
                (sensors(*window, readings))
                (candidates(diagnosis, quotations.as_deref(), &cited))
                @if let Some(uncertainty) = diagnosis.uncertainty.as_ref().filter(|it| !it.is_empty()) {
                    section #uncertainty { h2 { "What is uncertain" } p { (Text(uncertainty)) } }
                }
                @if !diagnosis.evidence.is_empty() {
                    section #evidence { h2 { "Evidence given by the author" } (members(&diagnosis.evidence)) }
                }
                @if !cited.is_empty() { (citations(&cited)) }
                footer {
                    "The charts and their figures are worked out from the stored readings, and the \
                     quotations are the manuals' own words. The rest is the author's judgement: \
                     have an engineer confirm it before acting."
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

fn sensors(window: Window, readings: &[Reading]) -> Markup {
    let Statistics { vibration, temp } = Statistics::of(readings);
    let level = |name, value| (name, figure(value));
    let rate = |name, value: Option<f64>| {
        let signed = |it| format!("{}{} /h", if it > 0.0 { "+" } else { "" }, figure(it));
        (name, value.map_or("–".into(), signed))
    };
    let vibration = vibration.map(|it| {
        let swing = level("Peak to peak", it.peak_to_peak);
        vec![level("RMS", it.rms), level("Peak", it.peak), swing, rate("Trend", it.trend_per_hour)]
    });
    let temp = temp.map(|it| {
        vec![level("Mean", it.mean), level("Maximum", it.max), rate("Rise", it.rise_per_hour)]
    });
    let panels = [("Vibration", "mm/s", VIBRATION, vibration), ("Temperature", "°C", TEMP, temp)];
    html! {
        section #sensors {
            h2 {
                "Sensors "
                small {
                    (moment(window.from, "%-d %b %Y, %H:%M")) " to " (moment(window.to, "%H:%M UTC"))
                    " · " (readings.len()) " readings"
                }
            }
            @if readings.is_empty() { p.quiet { "No readings are stored for this window." } }
            @for (name, unit, metric, figures) in panels {
                @if let Some(figures) = figures {
                    figure class=(name.to_lowercase()) {
                        figcaption {
                            h3 { (name) " " small { (unit) } }
                            dl.facts { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } }
                        }
                        (chart::draw(name, window, readings, metric))
                    }
                }
            }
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

/// A name stays beside its value as `name: value`, which is how redaction knows a secret.
fn members(object: &serde_json::Map<String, Value>) -> Markup {
    html! {
        ul {
            @for (name, value) in object {
                @match value {
                    Value::Object(inner) if !inner.is_empty() => li { b { (Text(name)) } (members(inner)) },
                    Value::String(text) => li { (Text(&format!("{name}: {text}"))) },
                    other => li { (Text(&format!("{name}: {other}"))) },
                }
            }
        }
    }
}
