//! The author's evidence, which is any JSON, for a person to read.

use maud::{Markup, html};
use serde_json::{Map, Value};

use super::text::{Clock, Text, label};

/// A name stays beside its value as `name: value`, which is how redaction knows a secret.
pub fn members(object: &Map<String, Value>, clock: &Clock) -> Markup {
    html! { ul { @for (name, value) in object { (member(&label(name), value, clock)) } } }
}

fn member(name: &str, value: &Value, clock: &Clock) -> Markup {
    let list = value.as_array().map_or(&[][..], Vec::as_slice);
    html! {
        @match value {
            Value::Object(inner) if !inner.is_empty() => li { b { (Text(name)) } (members(inner, clock)) },
            _ if list.iter().any(Value::is_object) => li {
                b { (Text(name)) }
                ol { @for item in list { li { (Text(&plain(item, clock))) } } }
            },
            _ if list.iter().any(Value::is_string) => @for item in list { (member(name, item, clock)) },
            _ => li { (Text(&format!("{name}: {}", plain(value, clock)))) },
        }
    }
}

/// On one line.
fn plain(value: &Value, clock: &Clock) -> String {
    let joined =
        |parts: Vec<String>| if parts.is_empty() { "none".into() } else { parts.join(", ") };
    match value {
        Value::Null => "not known".into(),
        Value::Bool(truth) => if *truth { "yes" } else { "no" }.into(),
        Value::Number(number) => match number.as_f64() {
            // Four digits are more than a reader wants, and a whole number stays whole.
            Some(it) if it.fract() != 0.0 && it.abs() < 1000.0 => {
                format!("{it:.3e}").parse::<f64>().unwrap_or(it).to_string()
            }
            Some(it) if number.is_f64() => format!("{it:.0}"),
            _ => number.to_string(),
        },
        Value::String(text) => clock.readable(text),
        Value::Array(items) => joined(items.iter().map(|it| plain(it, clock)).collect()),
        Value::Object(members) => joined(
            members
                .iter()
                .map(|(name, it)| format!("{}: {}", label(name), plain(it, clock)))
                .collect(),
        ),
    }
}
