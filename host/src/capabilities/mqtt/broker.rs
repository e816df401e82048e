//! The operator's grant of a broker, checked and resolved.

use std::io;
use std::path::PathBuf;

use rustls::ClientConfig;
use url::{Host, Url};

use super::filter;
use crate::capabilities::capability::{Site, read_credential};
use crate::config::{BrokerEntry, Config};
use crate::contract::ConfigError;
use crate::net;
use crate::secrets::Secret;

const PLAIN_PORT: u16 = 1883;
const TLS_PORT: u16 = 8883;

/// Bounds a user name, a password and a client id, well within what a packet can carry.
const MAX_STRING_LEN: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Broker {
    /// Holds no credential.
    pub url: String,
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) tls: Option<Tls>,
    pub(super) username: Option<String>,
    pub(super) password: Option<Secret>,
    pub(super) client_id: Option<String>,
    topics: Vec<String>,
}

/// The files are read for each connection, so that a renewed certificate is taken up.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tls {
    authorities: Option<PathBuf>,
    certificate_and_key: Option<(PathBuf, PathBuf)>,
}

/// A broker, and the topics there that a component both asked for and was granted.
#[derive(Clone, Debug, PartialEq)]
pub struct Subscription {
    pub broker: Broker,
    pub filters: Vec<String>,
}

fn mistake(key: &str, message: impl Into<String>) -> ConfigError {
    ConfigError { key: format!("mqtt.{key}"), message: message.into() }
}

impl Broker {
    pub fn resolve(site: &Site, entry: &BrokerEntry) -> Result<Self, ConfigError> {
        let (host, port, is_tls) =
            parse_url(&entry.broker, entry.allow_plain).map_err(|why| mistake("broker", why))?;
        if entry.topics.is_empty() || !entry.topics.iter().all(|it| filter::is_valid(it)) {
            let message = "expected topic filters such as \"iot/+/telemetry\", with `+` only as a whole level, `#` only as the last, and no `$share/`";
            return Err(mistake("topics", message));
        }
        let password = match (&entry.password, &entry.password_env) {
            (None, None) => None,
            (value, variable) => Some(
                read_credential(site.home, "password", value.as_ref(), variable.as_deref())
                    .map_err(|why| mistake("password", why))?,
            ),
        };
        let strings = [
            ("username", entry.username.as_deref()),
            ("password", password.as_ref().map(Secret::expose)),
            ("client-id", entry.client_id.as_deref()),
        ];
        for (key, value) in strings {
            if value.is_some_and(|value| !(1..=MAX_STRING_LEN).contains(&value.len())) {
                return Err(mistake(key, format!("expected 1 to {MAX_STRING_LEN} bytes")));
            }
        }
        Ok(Self {
            url: entry.broker.clone(),
            host,
            port,
            tls: Tls::resolve(site.config, entry, is_tls)?,
            username: entry.username.clone(),
            password,
            client_id: entry.client_id.clone(),
            topics: entry.topics.clone(),
        })
    }
}

impl Subscription {
    pub(super) fn add(&mut self, asked: &str) {
        let granted = self.broker.topics.iter().filter(|_| filter::is_valid(asked));
        self.filters.extend(granted.filter_map(|it| filter::intersect(asked, it)));
        self.filters.sort();
        self.filters.dedup();
    }

    pub fn covers(&self, topic: &str) -> bool {
        self.filters.iter().any(|filter| filter::matches(filter, topic))
    }
}

/// The host, the port, and whether to use TLS.
fn parse_url(text: &str, allow_plain: bool) -> Result<(String, u16, bool), &'static str> {
    const EXPECTED: &str =
        "expected \"mqtts://HOST:PORT\" or \"mqtt://HOST:PORT\", with no path, user or password";
    let is_bare = |url: &Url| matches!(url.path(), "" | "/") && !text.contains(['@', '?', '#']);
    let url = Url::parse(text).ok().filter(is_bare).ok_or(EXPECTED)?;
    // `Url` leaves the host of an unfamiliar scheme as text.
    let host = url.host_str().and_then(|host| Host::parse(host).ok()).ok_or(EXPECTED)?;
    let name = host.to_string().trim_matches(['[', ']']).to_owned();
    let (usual_port, is_tls) = match url.scheme() {
        "mqtts" => (TLS_PORT, true),
        "mqtt" if allow_plain || net::is_loopback_or_tailscale(&name) => (PLAIN_PORT, false),
        "mqtt" => {
            return Err(
                "plain MQTT is allowed on loopback and Tailscale alone. Use mqtts://, or set `allow-plain = true` if you trust the network",
            );
        }
        _ => return Err(EXPECTED),
    };
    Ok((name, url.port().unwrap_or(usual_port), is_tls))
}

impl Tls {
    fn resolve(
        config: &Config,
        entry: &BrokerEntry,
        is_tls: bool,
    ) -> Result<Option<Self>, ConfigError> {
        let file = |key, path: &Option<String>| match path.as_ref().map(|it| config.resolve(it)) {
            Some(_) if !is_tls => Err(mistake(key, "this is for TLS. Use mqtts:// in `broker`")),
            Some(path) if !path.is_file() => Err(mistake(
                key,
                format!(
                    "there is no file {}. Correct the path, which is relative to creel.toml",
                    path.display()
                ),
            )),
            path => Ok(path),
        };
        let authorities = file("ca-file", &entry.ca_file)?;
        let (certificate, key) =
            (file("cert-file", &entry.cert_file)?, file("key-file", &entry.key_file)?);
        if certificate.is_some() != key.is_some() {
            return Err(mistake("cert-file", "`cert-file` and `key-file` go together"));
        }
        Ok(is_tls.then(|| Self { authorities, certificate_and_key: certificate.zip(key) }))
    }

    pub fn load(&self) -> io::Result<ClientConfig> {
        let builder = net::tls_client(net::authorities(self.authorities.as_deref())?);
        let Some((certificate, key)) = &self.certificate_and_key else {
            return Ok(builder.with_no_client_auth());
        };
        let (chain, key) = (net::certificates(certificate)?, net::private_key(key)?);
        builder.with_client_auth_cert(chain, key).map_err(io::Error::other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_a_scheme_a_host_and_perhaps_a_port() {
        assert_eq!(parse_url("mqtts://Broker.test", false), Ok(("broker.test".into(), 8883, true)));
        assert_eq!(parse_url("mqtt://[::1]:7/", false), Ok(("::1".into(), 7, false)));
        for text in ["a.test:1883", "tcp://a.test", "mqtts://u:p@a.test", "mqtts://a.test/x", ""] {
            assert!(parse_url(text, true).unwrap_err().starts_with("expected"), "{text}");
        }
    }

    #[test]
    fn plain_text_stays_on_loopback_and_tailscale_unless_allowed() {
        for text in ["mqtt://localhost", "mqtt://127.0.0.2", "mqtt://100.64.0.1"] {
            assert!(parse_url(text, false).is_ok(), "{text}");
        }
        for text in ["mqtt://a.test", "mqtt://127.0.0.1.test", "mqtt://192.0.2.1"] {
            assert!(parse_url(text, false).unwrap_err().contains("allow-plain"), "{text}");
            assert!(parse_url(text, true).is_ok(), "{text}");
        }
    }
}
