//! Finds the host in a URL, an `ssh` destination or a mail address.

use crate::facts::add_once;
use crate::state::{State, has_hole};

pub fn is_url(word: &str) -> bool {
    word.split_once("://").is_some_and(|(scheme, _)| {
        !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

/// Whether `scp`, `rsync` or `git` would take this for a file on another machine.
pub fn is_remote(word: &str) -> bool {
    is_url(word)
        || word.split_once(':').is_some_and(|(host, _)| !host.is_empty() && !host.contains('/'))
}

impl State<'_> {
    /// Records the host of `[scheme://][user@]host[:port][/path]`.
    pub fn connect(&mut self, word: &str) {
        let rest = word.split_once("://").filter(|_| is_url(word)).map_or(word, |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        // Programs disagree on where a backslash leaves the host.
        if authority.contains('\\') {
            return self.destination("?");
        }
        let address = authority.rsplit('@').next().unwrap_or_default();
        let host = match address.strip_prefix('[') {
            Some(bracketed) => bracketed.split(']').next(),
            None => address.split(':').next(),
        };
        self.destination(host.unwrap_or_default().trim_end_matches('.'));
    }

    /// Records each address of a list.
    pub fn mail(&mut self, word: &str) {
        let parts = word.split([',', ';', ' ', '<', '>']);
        let needs_at = word.contains('@');
        for part in parts.filter(|part| !needs_at || part.contains('@') || has_hole(part)) {
            self.destination(part);
        }
    }

    /// Records the host of `/dev/tcp/host/port`, if `file` is such a path.
    pub fn socket(&mut self, file: &str) -> bool {
        let address = file.strip_prefix("/dev/tcp/").or_else(|| file.strip_prefix("/dev/udp/"));
        address.inspect(|address| self.connect(address)).is_some()
    }

    /// Records the host of `TCP:host:port` and its kin, or returns the file of `FILE:path`.
    pub fn socat_address<'w>(&mut self, word: &'w str) -> &'w str {
        let address = word.split(',').next().unwrap_or_default();
        let (kind, rest) = address.split_once(':').unwrap_or(("file", address));
        let kind = kind.to_lowercase();
        let connects = ["tcp", "udp", "ssl", "openssl", "socks", "proxy"]
            .iter()
            .any(|start| kind.starts_with(start));
        if connects && !kind.contains("-l") {
            self.connect(rest);
        }
        if matches!(&*kind, "file" | "open" | "gopen") { rest } else { "" }
    }

    pub fn destination(&mut self, name: &str) {
        if !name.is_empty() && self.spend(self.found.hosts.len() * 4) {
            let is_open = has_hole(name) || name.contains(['{', '*']);
            add_once(&mut self.found.hosts, if is_open { "?".into() } else { name.to_lowercase() });
        }
    }
}
