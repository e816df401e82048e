//! Finds addresses and links in text.

use linkify::{LinkFinder, LinkKind};
use percent_encoding::percent_decode_str;
use serde::Serialize;
use url::Url;

/// In text, a name with no scheme is a link if it ends in one of these, as `main.rs` is none.
const WEB_ENDINGS: [&str; 3] = ["com", "net", "org"];

/// Or in one of these with a path after it, as `java.io` is none.
const RARER_ENDINGS: &str = "ai app biz br cc ch cn co de dev eu fr gg gl in info io it jp link ly me nl online ru sh site to top tv uk us xyz";

/// Where something goes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Destination {
    pub text: String,
    /// Present for a link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

impl Destination {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), host: None, path: None }
    }

    /// `is_meant` says that the text stands where a destination belongs.
    fn link(text: &str, is_meant: bool) -> Option<Self> {
        let has_scheme = text.contains("://");
        let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("http://{text}")) }
            .ok()?;
        let host = url.host_str()?.trim_end_matches('.').to_lowercase();
        let is_bare_link = || {
            let (name, ending) = host.rsplit_once('.')?;
            let is_rarer = is_meant || RARER_ENDINGS.split(' ').any(|it| it == ending);
            let is_common = WEB_ENDINGS.contains(&ending) && !["self", "this"].contains(&name);
            Some(host.starts_with("www.") || is_common || is_rarer && text.contains('/'))
        };
        let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
        (has_scheme || is_bare_link()?).then(|| Self {
            text: text.into(),
            host: Some(host),
            path: Some(path),
        })
    }

    /// The destinations in an argument that is labelled as one. It may be a list, as mail has.
    pub fn all_of(value: &str) -> Vec<Self> {
        let value = value.trim();
        let is_link = value.contains("://")
            || !value.split('/').next().unwrap_or(value).contains(['@', ',', ';', ' ']);
        if let Some(link) = Self::link(value, true).filter(|_| is_link) {
            return vec![link];
        }
        let mut all = Vec::new();
        for part in value.split([',', ';', '\n']).map(str::trim).filter(|it| !it.is_empty()) {
            let found = Self::in_text(part);
            // Whatever else stands there could be delivered to as well, but for a name before `<`.
            let rest = part
                .split_once('<')
                .filter(|(name, _)| !name.contains('@'))
                .map_or(part, |it| it.1);
            let is_found =
                |word: &str| found.iter().any(|it| it.text == word.trim_matches(['<', '>']));
            let is_all = !found.is_empty() && rest.split_whitespace().all(is_found);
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
                _ => Self::link(link.as_str(), false),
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
            ("ann@example.com +15550199", "ann@example.com +15550199"),
            ("example.info/?a@example.com", "host example.info"),
            ("notes.md", "notes.md"),
        ] {
            assert_eq!(shown(Destination::all_of(value)), expected);
        }
    }

    #[test]
    fn a_files_name_is_no_link() {
        let text =
            "See main.rs, os.path, java.io, self.net and example.com/a (or http://localhost:80).";
        assert_eq!(shown(Destination::in_text(text)), "host example.com | host localhost");
    }
}
