//! The grant of origins, with their credentials.

use http::{HeaderName, HeaderValue, Method};
use url::Url;
use wasmtime::component::Linker;

use crate::capabilities::Use;
use crate::capabilities::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, WasiSubset, read_credential,
};
use crate::config::{Home, OriginEntry, SecretStore, SecretValue};
use crate::contract::ConfigError;
use crate::net;
use crate::secrets::Secret;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origins {
    asked: Vec<String>,
    granted: Vec<Origin>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Origin {
    /// In its usual spelling.
    pub origin: String,
    pub read_methods: Vec<Method>,
    pub credential: Option<Key>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Key {
    Header(HeaderName, HeaderValue),
    Query(String, Secret),
    /// A stored secret of this name, once there is one. The component loads meanwhile, so that its
    /// caller hears what to do.
    Missing(String),
}

impl Origin {
    pub fn missing_key(&self) -> Option<String> {
        let Some(Key::Missing(name)) = &self.credential else { return None };
        Some(format!("{} needs a key: run `creel secret set {name}`", self.origin))
    }
}

impl Capability for Origins {
    const KEY: &str = "http";
    const READS_PRIVATE_DATA: bool = false;
    type Entry = Vec<OriginEntry>;
    type Request = String;

    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError> {
        let mut origins = Self::default();
        for (index, one) in entry.iter().enumerate() {
            let mistake = |message| ConfigError { key: format!("http[{index}]"), message };
            origins.granted.push(origins.resolve_origin(one, site.home).map_err(mistake)?);
        }
        Ok(origins)
    }

    fn add_request(&mut self, origin: &String) {
        let usual = Url::parse(origin).map(|url| url.origin().ascii_serialization());
        self.asked.push(usual.unwrap_or_else(|_| origin.clone()));
    }

    fn describe(origin: &String) -> Summary<'_> {
        let (words, form) = match &**origin {
            "*" => ("reach origins that you choose".into(), Form::AnyOrigin),
            origin => (format!("reach `{origin}`"), Form::Item(origin)),
        };
        Summary { words, form, sends_out: true }
    }

    fn credentials(entry: &Self::Entry) -> Vec<Credential<'_>> {
        entry.iter().flat_map(|it| Credential::either(&it.value, &it.value_env)).collect()
    }

    fn risk(_: &Self::Entry, _: &str) -> Option<Risk> {
        None
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, subset: WasiSubset) -> wasmtime::Result<()> {
        match subset {
            WasiSubset::Basic => Ok(()),
            WasiSubset::Whole => wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker),
        }
    }
}

impl Origins {
    /// `origin` is in its usual spelling.
    pub(super) fn origin<'a>(&self, origin: &'a str) -> Use<'a> {
        let asked = self.asked.iter().any(|asked| asked == "*" || asked == origin);
        Use::of::<Self>(Some(origin), asked, self.settings_of(origin).is_some())
    }

    pub fn missing_keys(&self) -> impl Iterator<Item = String> {
        self.granted.iter().filter_map(Origin::missing_key)
    }

    pub fn credential_values(&self) -> Vec<&[u8]> {
        let keys = self.granted.iter().filter_map(|origin| origin.credential.as_ref());
        let values = keys.map(|key| match key {
            Key::Header(_, value) => value.as_bytes(),
            Key::Query(_, value) => value.expose().as_bytes(),
            Key::Missing(_) => &[],
        });
        values.collect()
    }

    /// What the operator says of an origin. It does not follow that the component may use it.
    pub(super) fn settings_of(&self, origin: &str) -> Option<&Origin> {
        self.granted.iter().find(|granted| granted.origin == origin)
    }

    fn resolve_origin(&self, entry: &OriginEntry, home: &Home) -> Result<Origin, String> {
        let origin = parse_origin(&entry.origin)?;
        if self.settings_of(&origin).is_some() {
            return Err(format!("{origin} is listed twice. Keep one entry"));
        }
        let method = |name: &String| name.to_ascii_uppercase().parse::<Method>();
        let read_methods = entry.read_methods.iter().map(method).collect::<Result<_, _>>();
        let read_methods =
            read_methods.map_err(|_| "`read-methods` lists methods, such as POST")?;
        Ok(Origin { origin, read_methods, credential: key_of(entry, home)? })
    }
}

fn parse_origin(text: &str) -> Result<String, String> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())
            && !text.contains('*')
    };
    let url = Url::parse(text).ok().filter(is_origin).ok_or(
        "expected an origin such as \"https://api.example.com\", with no path, wildcard or password",
    )?;
    if url.scheme() == "http" && !url.host_str().is_some_and(net::is_loopback) {
        return Err("plain HTTP is allowed on loopback alone. Use https://".into());
    }
    Ok(url.origin().ascii_serialization())
}

fn key_of(entry: &OriginEntry, home: &Home) -> Result<Option<Key>, String> {
    let is_for_header = entry.header.is_some() || entry.prefix.is_some();
    let header = entry.header.as_deref().unwrap_or("authorization");
    let header = header.parse().map_err(|_| "`header` is not the name of a header")?;
    if is_for_header && entry.query.is_some() {
        return Err("a credential goes in a `header` or in the `query`. Keep one".into());
    }
    let secret = match (&entry.value, &entry.value_env) {
        (None, None) if !is_for_header && entry.query.is_none() => return Ok(None),
        (Some(SecretValue::Stored { secret }), None)
            if SecretStore::check_name(secret).is_ok()
                && matches!(SecretStore::new(home).get(secret), Ok(None)) =>
        {
            return Ok(Some(Key::Missing(secret.clone())));
        }
        (value, variable) => read_credential(home, "value", value.as_ref(), variable.as_deref())?,
    };
    if let Some(parameter) = &entry.query {
        return Ok(Some(Key::Query(parameter.clone(), secret)));
    }
    let value = [entry.prefix.as_deref().unwrap_or(""), secret.expose()].concat();
    let mut value = HeaderValue::try_from(value)
        .map_err(|_| "the credential or its `prefix` holds a character that no header can")?;
    value.set_sensitive(true);
    Ok(Some(Key::Header(header, value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        assert_eq!(parse_origin("HTTPS://Api.test:443/").unwrap(), "https://api.test");
        for text in ["*", "https://*.test", "https://a.test/v1", "https://u:p@a.test", "ftp://a"] {
            assert!(parse_origin(text).unwrap_err().contains("expected an origin"), "{text}");
        }
    }

    #[test]
    fn plain_http_stays_on_loopback() {
        for text in ["http://localhost:1", "http://127.0.0.2", "http://[::1]:1"] {
            assert_eq!(parse_origin(text).unwrap(), text);
        }
        for text in ["http://a.test", "http://localhost.test", "http://192.0.2.1"] {
            assert!(parse_origin(text).unwrap_err().contains("loopback"), "{text}");
        }
    }
}
