//! Where a PostgreSQL database is and how to log in, checked before anything is sent.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::config::{self, Home, ServerEntry};
use crate::{net, secrets};

const DEFAULT_PORT: u16 = 5432;

const EXPECTED: &str = "expected a URL such as \"postgres://USER@HOST:5432/DATABASE\", with one host, and with any `@`, `/`, `?` or `%` in the password percent-encoded";

/// It does not print its password.
#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub(super) login: Config,
    pub(super) host: Host,
    pub(super) port: u16,
    /// The certificates to trust, in place of the system's.
    pub(super) roots: Option<PathBuf>,
}

impl Address {
    /// Has the password masked from here on. `locate` resolves a path that the URL names.
    pub fn resolve(
        entry: &ServerEntry,
        home: &Home,
        locate: impl Fn(&str) -> PathBuf,
    ) -> Result<Self, String> {
        let url = entry.url.expose().trim();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        // libpq's words for TLS are read here, as the client library knows only some of them.
        let (mut mode, mut roots, mut rest) = (None, None, Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", "system")) => mode = mode.or(Some("require")),
                Some(("sslrootcert", path)) => {
                    roots = Some(locate(&percent_decode_str(path).decode_utf8_lossy()));
                }
                _ => rest.push(pair),
            }
        }
        // The library's own message could quote part of a password.
        let parsed = format!("{base}?{}", rest.join("&")).parse::<Config>();
        let mut login = parsed.ok().filter(|_| config::is_postgres_url(url)).ok_or(EXPECTED)?;
        let ([host], [], Some(_)) = (login.get_hosts(), login.get_hostaddrs(), login.get_user())
        else {
            return Err(EXPECTED.into());
        };
        let host = host.clone();
        let is_local = match &host {
            Host::Tcp(name) if name.contains('@') => return Err(EXPECTED.into()),
            Host::Tcp(name) => net::is_loopback(name),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        let uses_tls = match mode {
            None | Some("allow" | "prefer") => !is_local || roots.is_some(),
            Some("require" | "verify-ca" | "verify-full") => true,
            Some("disable") if is_local => false,
            Some("disable") => return Err("a connection without TLS is allowed on loopback alone. Remove `sslmode`, and name a private authority with `sslrootcert`".into()),
            Some(_) => return Err("`sslmode` is `verify-full` or, on loopback, `disable`".into()),
        };
        login.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        if login.get_application_name().is_none() {
            login.application_name("creel");
        }
        let given = entry.password.iter().map(|value| value.read(home));
        for password in given.chain(entry.password_env.as_deref().map(config::credential_from)) {
            if login.get_password().is_some() {
                return Err("it has a password already. Keep one of the URL's, `password` and `password-env`".into());
            }
            login.password(password?.expose());
        }
        let port = login.get_ports().first().copied().unwrap_or(DEFAULT_PORT);
        let address = Self { login, host, port, roots };
        if let Some(password) = address.login.get_password().map(String::from_utf8_lossy) {
            secrets::require_maskable(&password)?;
            secrets::hold_for_good(&password);
        }
        Ok(address)
    }
}

/// For the operator. It names no password.
impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.host {
            Host::Tcp(name) => write!(f, "{name}:{}", self.port)?,
            #[cfg(unix)]
            Host::Unix(directory) => write!(f, "{}:{}", directory.display(), self.port)?,
        }
        write!(f, "/{}", self.login.get_dbname().or(self.login.get_user()).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(url: &str) -> Result<Address, String> {
        let entry = ServerEntry { url: url.into(), password: None, password_env: None };
        let home = Home { config: "".into(), data: "".into(), cache: "".into() };
        Address::resolve(&entry, &home, |path| path.into())
    }

    #[test]
    fn tls_is_required_off_loopback() {
        let mode = |url| resolve(url).unwrap().login.get_ssl_mode();
        for url in [
            "postgres://u@db.test/d",
            "postgresql://u@localhost.test/d?sslmode=prefer",
            "postgres://u@192.0.2.1/d?sslmode=allow",
            "postgres://u@localhost/d?sslmode=verify-full&application_name=a",
            "postgres://u@localhost/d?sslrootcert=ca.pem",
        ] {
            assert_eq!(mode(url), SslMode::Require, "{url}");
        }
        for url in ["postgres://u@localhost/d", "postgres://u@[::1]:1/d?sslmode=disable"] {
            assert_eq!(mode(url), SslMode::Disable, "{url}");
        }
        assert!(
            resolve("postgres://u@db.test/d?sslmode=disable").unwrap_err().contains("loopback")
        );
    }

    #[test]
    fn a_url_that_could_lead_elsewhere_is_refused_without_being_quoted() {
        for url in [
            "postgres://u:periwinkle@localhost,db.test/d",
            "postgres://u:periwinkle@localhost/d?host=db.test",
            "postgres://u:periwinkle@localhost/d?hostaddr=192.0.2.1",
            "postgres://u:peri@winkle@localhost/d",
            "postgres://localhost/d",
            "mysql://u:periwinkle@localhost/d",
            "host=localhost user=u password=periwinkle",
        ] {
            assert_eq!(resolve(url).unwrap_err(), EXPECTED, "{url}");
        }
    }

    #[test]
    fn the_password_is_masked_and_never_printed() {
        let address = resolve("postgres://u:whelk%2Fshell@localhost/d").unwrap();
        assert_eq!(address.to_string(), "localhost:5432/d");
        assert!(!format!("{address:?}").contains("whelk"));
        assert!(!secrets::mask("whelk/shell whelk%2Fshell").contains("whelk"));
    }
}
