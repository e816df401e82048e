//! What a component asks for, in an operator's words and as keys under `grant`.

use std::fmt;

use super::{PackagingError, Result};
use crate::capabilities::{Description, Form, describe, granted_keys};
use crate::config::GrantEntry;
use crate::contract::component::Capability;
use crate::runtime::Manifest;

/// Requests are shown whole, as a cut could hide the part that matters. So they are bounded.
const MAX_REQUESTS: usize = 100;
const MAX_REQUEST_LEN: usize = 400;

/// Roles that are handed private data without asking for it.
const PRIVILEGED_ROLES: [(&str, &str); 2] = [
    ("policy", "As a policy it sees every call and result, and can change them."),
    ("memory-hooks", "As a memory it sees what users say to agents, and adds to their prompts."),
];

#[derive(Clone, PartialEq)]
pub struct Request(Capability);

impl Request {
    pub fn all(manifest: &Manifest) -> Vec<Self> {
        manifest.description.capabilities.iter().cloned().map(Self).collect()
    }

    /// Those that the operator has met. A gateway's methods are the granted ones, which may be fewer.
    pub fn granted(manifest: &Manifest, entry: &GrantEntry) -> Vec<Self> {
        let (asked, keys) = (Self::all(manifest), granted_keys(entry));
        let narrow = |request: Self| match request.0 {
            Capability::Gateway(_) => {
                entry.gateway.iter().map(|it| Self(Capability::Gateway(it.clone()))).collect()
            }
            _ => Vec::from_iter(keys.contains(&request.grant().0).then_some(request)),
        };
        asked.into_iter().flat_map(narrow).collect()
    }

    pub(super) fn grant(&self) -> (&'static str, Form<'_>) {
        let Description { key, summary, .. } = describe(&self.0);
        (key, summary.form)
    }

    /// The key that the operator has to fill in, and what with.
    pub fn blank(&self) -> Option<(String, &'static str)> {
        match self.grant() {
            (key, Form::AnyOrigin) => Some((key.into(), "ORIGIN")),
            (key, Form::Store(store)) => Some((format!("{key}.{}", store.name), "PATH")),
            (key, Form::Topic(_)) => Some((format!("{key}.broker"), "URL")),
            _ => None,
        }
    }

    fn reads_private_data(&self) -> bool {
        describe(&self.0).reads_private_data
    }

    fn sends_out(&self) -> bool {
        describe(&self.0).summary.sends_out
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { key, summary, .. } = describe(&self.0);
        write!(f, "{key}: {}", summary.words)
    }
}

pub fn require_reviewable(manifest: &Manifest) -> Result<()> {
    let requests = Request::all(manifest);
    let fits = requests.len() <= MAX_REQUESTS
        && requests.iter().all(|request| request.to_string().len() <= MAX_REQUEST_LEN);
    fits.then_some(()).ok_or(PackagingError::Unreviewable)?;
    super::credentials::check(manifest)
}

/// What the requests allow together, which none of them shows alone.
pub fn warnings(requests: &[Request], roles: &[&str]) -> Vec<String> {
    let privileged = PRIVILEGED_ROLES.into_iter().filter(|(role, _)| roles.contains(role));
    let mut warnings = Vec::from_iter(privileged.map(|(_, warning)| warning.into()));
    if roles.contains(&"skills") {
        warnings.push("Its skills instruct every agent that holds the tools they name.".into());
    }
    warnings.extend(leak(requests, roles).map(|(reads, sends)| {
        format!("It could read private data ({reads}) and send it out ({sends}).")
    }));
    warnings
}

/// By what it could read private data, and by what it could send that out, if it can do both.
pub fn leak(requests: &[Request], roles: &[&str]) -> Option<(String, String)> {
    let keys = |test: fn(&Request) -> bool| {
        let mut keys: Vec<_> =
            requests.iter().filter(|it| test(it)).map(|it| it.grant().0).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    };
    let (mut reads, sends) = (keys(Request::reads_private_data), keys(Request::sends_out));
    reads
        .extend(PRIVILEGED_ROLES.map(|(role, _)| role).into_iter().filter(|it| roles.contains(it)));
    (!reads.is_empty() && !sends.is_empty()).then(|| (reads.join(", "), sends.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn could_leak(capabilities: &[Capability], role: &str) -> bool {
        let requests: Vec<_> = capabilities.iter().cloned().map(Request).collect();
        warnings(&requests, &[role]).iter().any(|warning| warning.contains("send it out"))
    }

    #[test]
    fn a_leak_takes_both_something_to_read_and_a_way_out() {
        let http = || Capability::Http("https://a.test".into());
        let env = || Capability::Env("KEY".into());
        let gateway = |pattern: &str| Capability::Gateway(pattern.into());
        assert!(!could_leak(&[http()], "tools"));
        assert!(!could_leak(&[env(), gateway("cron.list")], "tools"));
        assert!(!could_leak(&[Capability::Counters], "policy"));
        assert!(could_leak(&[env(), http()], "tools"));
        assert!(could_leak(&[gateway("cron.list"), http()], "tools"));
        assert!(could_leak(&[gateway("cron.*")], "tools"));
        assert!(could_leak(&[http()], "policy"));
        assert!(could_leak(&[http()], "memory-hooks"));
    }
}
