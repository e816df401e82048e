//! Other people's text, numbers and times on the page.

use jiff::Timestamp;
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

pub fn moment(millis: i64, format: &str) -> String {
    Timestamp::from_millisecond(millis)
        .map(|it| it.strftime(format).to_string())
        .unwrap_or_default()
}
