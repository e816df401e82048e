//! Other people's text, numbers and times on the page.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, Render, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// Text between tags, never in an attribute. The policy redacts the finished page, so quotation
/// marks stay as they are for it to recognise, and a line's end keeps its masks off the next tag.
pub struct Text<'a>(pub &'a str);

impl Render for Text<'_> {
    fn render_to(&self, page: &mut String) {
        escape(self.0, "\n<br>", page);
        page.push('\n');
    }
}

fn escape(text: &str, line_end: &str, page: &mut String) {
    for character in text.chars() {
        match character {
            '&' => *page += "&amp;",
            '<' => *page += "&lt;",
            '>' => *page += "&gt;",
            '\n' => *page += line_end,
            other => page.push(if other.is_control() { ' ' } else { other }),
        }
    }
}

/// A manual's paragraphs, lists and tables. Links and pictures leave their words, and HTML is text.
pub fn excerpt(markdown: &str) -> Markup {
    let mut page = String::new();
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::List(Some(first))) => page += &format!("<ol start=\"{first}\">"),
            Event::Start(tag) => page.extend(element(tag.to_end()).map(|name| format!("<{name}>"))),
            Event::End(tag) => page.extend(element(tag).map(|name| format!("\n</{name}>"))),
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                escape(&text, "\n", &mut page);
            }
            _ => page.push('\n'),
        }
    }
    html! { (maud::PreEscaped(page)) }
}

fn element(tag: TagEnd) -> Option<&'static str> {
    Some(match tag {
        TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => "p",
        TagEnd::CodeBlock => "pre",
        TagEnd::List(true) => "ol",
        TagEnd::List(false) => "ul",
        TagEnd::Item => "li",
        TagEnd::Table => "table",
        TagEnd::TableHead => "thead",
        TagEnd::TableRow => "tr",
        TagEnd::TableCell => "td",
        _ => return None,
    })
}

/// To three significant digits, or all that are before the point.
pub fn figure(value: f64) -> String {
    let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
    format!("{value:.*}", decimals.clamp(0.0, 6.0) as usize)
}

/// `bearing_temp` and `peakToPeak` as words.
pub fn label(name: &str) -> String {
    let words = crate::reading::metrics::words(name);
    if words.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
        return name.into();
    }
    let word = |word: &str| match &*word.to_lowercase() {
        "temp" => "temperature".into(),
        "rms" | "x" | "y" | "z" => word.to_uppercase(),
        _ if word.chars().nth(1).is_some_and(char::is_uppercase) => word.into(),
        lower => lower.to_owned(),
    };
    let mut label = words.into_iter().map(word).collect::<Vec<_>>().join(" ");
    if let Some(first) = label.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    label
}

/// Tells the time in the plant's zone.
pub struct Clock(pub TimeZone);

impl Clock {
    pub fn say(&self, millis: i64, format: &str) -> String {
        let spell =
            |it: Timestamp| it.to_zoned_datetime(self.0.clone()).strftime(format).to_string();
        Timestamp::from_millisecond(millis).map(spell).unwrap_or_default()
    }

    /// How many milliseconds it is ahead of UTC.
    pub fn offset(&self, millis: i64) -> i64 {
        let offset = Timestamp::from_millisecond(millis).map(|it| self.0.to_offset(it).seconds());
        i64::from(offset.unwrap_or(0)) * 1000
    }

    /// A date or a time in RFC 3339 as people write it. Other text stays as it is.
    pub fn readable(&self, text: &str) -> String {
        match (crate::time::parse(text), text.parse::<jiff::civil::Date>()) {
            (Some(at), _) if at % 60_000 == 0 => self.say(at, MINUTE_FORMAT),
            (Some(at), _) => self.say(at, "%-d %b %Y, %H:%M:%S %Z"),
            (_, Ok(date)) if text.len() == "2026-03-01".len() => {
                date.strftime(DAY_FORMAT).to_string()
            }
            _ => text.into(),
        }
    }
}

pub const DAY_FORMAT: &str = "%-d %b %Y";
pub const MINUTE_FORMAT: &str = "%-d %b %Y, %H:%M %Z";
