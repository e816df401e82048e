//! The keys that a component says its origins need, and where each is kept.

use url::Url;

use super::{ConfigFile, PackagingError, Result};
use crate::config::{Config, SecretValue};
use crate::contract::component::Capability;
use crate::contract::credentials::Credential;
use crate::runtime::Manifest;
use crate::text;

const MAX_TEXT_LEN: usize = 200;

/// A key that an installed component is to have.
pub struct Key {
    /// Its name among the stored secrets.
    pub secret: String,
    pub origin: String,
    pub description: String,
    /// Whether `creel.toml` did not name it before.
    pub is_fresh: bool,
}

fn usual(origin: &str) -> String {
    Url::parse(origin).map_or_else(|_| origin.into(), |url| url.origin().ascii_serialization())
}

fn asked_origins(manifest: &Manifest) -> Vec<String> {
    let requests = manifest.description.capabilities.iter();
    requests
        .filter_map(|it| if let Capability::Http(at) = it { Some(usual(at)) } else { None })
        .collect()
}

pub(super) fn check(manifest: &Manifest) -> Result<()> {
    let mut left = asked_origins(manifest);
    for Credential { origin, description, header, prefix, query } in &manifest.credentials {
        let before = left.len();
        left.retain(|asked| *asked != usual(origin));
        let mut texts = [header, prefix, query].into_iter().flatten().chain([description]);
        let flaw = if left.len() == before {
            "is the second for that origin, or is for one that it does not ask for"
        } else if texts.any(|text| text.len() > MAX_TEXT_LEN) {
            "has a text of over 200 bytes"
        } else if query.is_some() && (header.is_some() || prefix.is_some()) {
            "goes both in a header and in the query"
        } else if header.as_ref().is_some_and(|name| name.parse::<http::HeaderName>().is_err()) {
            "has a `header` that is not the name of one"
        } else {
            continue;
        };
        return Err(PackagingError::Credential(text::shorten(origin.clone(), 100), flaw));
    }
    Ok(())
}

/// For the operator who reviews the component.
pub fn describe(credential: &Credential) -> String {
    let place = match (&credential.query, &credential.header) {
        (Some(parameter), _) => format!("the parameter `{parameter}`"),
        (None, header) => format!("the header `{}`", header.as_deref().unwrap_or("Authorization")),
    };
    let origin =
        if credential.origin == "*" { "the origin that you choose" } else { &credential.origin };
    format!("for {origin}, in {place}: {}", credential.description)
}

/// The component chooses no part of the name but the origin, so it cannot name a secret that is
/// meant for another origin.
fn secret_name(component: &str, origin: &str) -> String {
    let place = origin.split_once("://").map_or(origin, |(_, place)| place);
    format!("{component}.{}", place.replace([':', '[', ']'], "_"))
}

/// Has each granted origin that needs a key, and has none, refer to a stored secret.
pub(super) fn refer(file: &mut ConfigFile, name: &str, manifest: &Manifest) -> Result<Vec<Key>> {
    let (edited, asked): (Config, _) = (file.edited()?, asked_origins(manifest));
    let mut keys = Vec::new();
    for (index, entry) in edited.components[name].grant.http.iter().enumerate() {
        let origin = usual(&entry.origin);
        let wanted = if asked.contains(&origin) { &origin } else { "*" };
        let Some(credential) = manifest.credentials.iter().find(|it| usual(&it.origin) == wanted)
        else {
            continue;
        };
        let Credential { description, header, prefix, query, .. } = credential.clone();
        let (secret, is_fresh) = match (&entry.value, &entry.value_env) {
            (None, None) => (secret_name(name, &origin), true),
            (Some(SecretValue::Stored { secret }), _) => (secret.clone(), false),
            _ => continue,
        };
        if is_fresh {
            let is_bearer = header.is_none() && query.is_none();
            let prefix = prefix.or(is_bearer.then(|| "Bearer ".into()));
            let texts = [("header", header), ("prefix", prefix), ("query", query)];
            let members = texts.into_iter().filter_map(|(key, text)| Some((key, text?.into())));
            let value = toml_edit::InlineTable::from_iter([("secret", &secret)]);
            let path = ["components", name, "grant", "http"];
            file.extend_origin(&path, index, members.chain([("value", value.into())]));
        }
        keys.push(Key { secret, origin, description, is_fresh });
    }
    Ok(keys)
}
