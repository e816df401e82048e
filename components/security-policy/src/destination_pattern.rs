//! Patterns of destinations, such as `*@example.com`.

use creel_sdk::facts::Destination;
use serde::Deserialize;
use wildmatch::WildMatch;

/// A link is matched by its host, and by its path too if the pattern has one. Case is ignored.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct DestinationPattern {
    whole: WildMatch,
    host: WildMatch,
    path: Option<WildMatch>,
}

/// What follows the scheme, in two at the end of the host.
fn split_link(link: &str) -> (&str, &str) {
    let rest = link.split_once("://").map_or(link, |(_, rest)| rest);
    rest.split_at(rest.find(['/', '?', '#', '\\']).unwrap_or(rest.len()))
}

/// Phone numbers are written with any spacing.
fn plain(text: &str) -> String {
    let is_spacing = |c: char| " -().".contains(c);
    let is_number = text.starts_with('+')
        && text[1..].chars().all(|c| c.is_ascii_digit() || c == '*' || is_spacing(c));
    if is_number { text.replace(is_spacing, "") } else { text.to_lowercase() }
}

impl From<String> for DestinationPattern {
    fn from(text: String) -> Self {
        let text = plain(text.trim());
        let (authority, path) = split_link(&text);
        let host = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        Self {
            whole: WildMatch::new(&text),
            host: WildMatch::new(host.map_or(authority, |(host, _)| host)),
            path: (path.len() > 1).then(|| WildMatch::new(path)),
        }
    }
}

impl DestinationPattern {
    /// For a setting that lets more through.
    pub fn covers(&self, destination: &Destination) -> bool {
        let text = plain(&destination.text);
        let Some(host) = &destination.host else {
            // Text that is no plain name or address could be delivered anywhere.
            let is_clear = text.matches('@').count() < 2 && !text.contains(['?', '/', '\\']);
            let is_spaced = text.contains('@') && text.contains([' ', '#']);
            return is_clear
                && !is_spaced
                && (self.whole.matches(&text) || self.path.is_none() && self.host.matches(&text));
        };
        let path = destination.path.as_deref().unwrap_or("/").to_lowercase();
        self.host.matches(host) && self.path.as_ref().is_none_or(|it| it.matches(&path))
    }

    /// For a setting that holds more back. A host alone may be reached at any path.
    pub fn matches(&self, destination: &Destination) -> bool {
        let text = plain(&destination.text);
        let account = text.split_once(':').map(|(_, account)| plain(account));
        match &destination.host {
            Some(host) => {
                let host = host.strip_prefix("www.").map(String::from);
                self.covers(destination)
                    || host.is_some() && self.covers(&Destination { host, ..destination.clone() })
            }
            None if destination.is_unknown() => false,
            None => {
                self.whole.matches(&text)
                    || self.host.matches(text.trim_start_matches("www."))
                    || self.host.matches(&text)
                    || account.is_some_and(|it| self.whole.matches(&it))
            }
        }
    }
}
