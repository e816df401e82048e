//! Finds addresses and links in text.

use linkify::{LinkFinder, LinkKind};
use serde::Serialize;
use url::Url;

/// A name with no scheme is a link only if it ends in one of these, as `main.rs` is none.
const WEB_ENDINGS: [&str; 8] = ["com", "net", "org", "io", "co", "xyz", "ru", "cn"];

/// Where something goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Destination {
    pub text: String,
    /// Present for a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Destination {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), host: None }
    }

    fn link(text: &str) -> Option<Self> {
        let has_scheme = text.contains("://");
        let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
        let host = url.ok()?.host_str()?.trim_end_matches('.').to_lowercase();
        let ending = host.rsplit_once('.').map(|(_, ending)| ending);
        (has_scheme || host.starts_with("www.") || WEB_ENDINGS.contains(&ending?))
            .then(|| Self { text: text.into(), host: Some(host) })
    }

    /// The destinations in an argument that is labelled as one. It may be a list, as mail has.
    pub fn all_of(value: &str) -> Vec<Self> {
        let value = value.trim();
        let is_link = value.contains("://") || !value.contains(['@', ',', ';', ' ']);
        if let Some(link) = Self::link(value).filter(|_| is_link) {
            return vec![link];
        }
        let mut all = Vec::new();
        for part in value.split([',', ';', '\n']).map(str::trim).filter(|it| !it.is_empty()) {
            let found = Self::in_text(part);
            // Whatever else has an `@` could be delivered to as well.
            let is_all = !found.is_empty() && found.len() >= part.matches('@').count();
            all.extend(if is_all { found } else { vec![Self::plain(part)] });
        }
        all
    }

    /// The mail addresses and the links in any text.
    pub fn in_text(text: &str) -> Vec<Self> {
        let mut finder = LinkFinder::new();
        let found = finder.url_must_have_scheme(false).links(text);
        found
            .filter_map(|link| match link.kind() {
                LinkKind::Email => Some(Self::plain(link.as_str())),
                _ => Self::link(link.as_str()),
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(found: Vec<Destination>) -> String {
        let show = |it: Destination| it.host.map_or(it.text, |host| format!("host {host}"));
        found.into_iter().map(show).collect::<Vec<_>>().join(" | ")
    }

    #[test]
    fn each_recipient_of_a_list_is_a_destination() {
        for (value, expected) in [
            ("Ann <ann@example.com>; bob@example.org", "ann@example.com | bob@example.org"),
            ("ann@example.com bob@example.org", "ann@example.com | bob@example.org"),
            ("ann@example.com@example.org", "ann@example.com@example.org"),
            ("https://example.com@example.org/a,b", "host example.org"),
            ("www.Example.com/a", "host www.example.com"),
            ("+1 555 0100", "+1 555 0100"),
            ("notes.md", "notes.md"),
        ] {
            assert_eq!(shown(Destination::all_of(value)), expected);
        }
    }

    #[test]
    fn a_files_name_is_no_link() {
        let text = "See main.rs, os.path and example.com/a (or http://localhost:80).";
        assert_eq!(shown(Destination::in_text(text)), "host example.com | host localhost");
    }
}
