//! Which gateway addresses are safe to send a token to.

use url::Url;

use super::GatewayError;
use crate::net;

/// Parses a gateway's URL, and refuses plain text that would cross an open network.
pub fn check(text: &str, plain_hosts: &[String]) -> Result<Url, GatewayError> {
    let url = Url::parse(text).map_err(|_| GatewayError::BadUrl("cannot be parsed"))?;
    let (Some(host), "ws" | "wss") = (url.host(), url.scheme()) else {
        return Err(GatewayError::BadUrl("must start with ws:// or wss://"));
    };
    if !url.username().is_empty() || url.password().is_some() {
        return Err(GatewayError::BadUrl("must not hold a user name or a password"));
    }
    let name = host.to_string();
    let listed = plain_hosts.iter().any(|listed| listed.eq_ignore_ascii_case(&name));
    if url.scheme() == "ws" && !listed && !net::is_loopback_or_tailscale(&name) {
        return Err(GatewayError::PlainText(name));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_stays_on_loopback_tailscale_and_listed_hosts() {
        let listed = ["Gateway.test".to_owned()];
        for url in [
            "ws://localhost:1",
            "ws://[::1]",
            "ws://100.64.0.1",
            "ws://gateway.test",
            "wss://a.test",
        ] {
            assert!(check(url, &listed).is_ok(), "{url}");
        }
        for url in
            ["ws://100.128.0.1", "ws://localhost.test", "ws://127.0.0.1.test", "ws://192.0.2.1"]
        {
            assert!(matches!(check(url, &listed), Err(GatewayError::PlainText(_))), "{url}");
        }
        for url in ["http://localhost", "localhost:18789", "wss://user:word@a.test", ""] {
            assert!(matches!(check(url, &listed), Err(GatewayError::BadUrl(_))), "{url}");
        }
    }
}
