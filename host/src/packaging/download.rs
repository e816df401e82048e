//! HTTP requests that stay encrypted off loopback, and are bounded in size and time.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use bytesize::ByteSize;
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use url::Url;

use super::{PackagingError, Result};
use crate::{net, text};

const MAX_SILENCE: Duration = Duration::from_secs(30);
const MAX_TRANSFER: Duration = Duration::from_secs(600);
const MAX_REDIRECTS: usize = 5;

const ASTRAY: &str = "it leads to plain HTTP, or to this machine";

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(net::is_loopback)
}

/// Whether a transfer that has come to `from` may go on to `to`.
fn may_lead(from: &Url, to: &Url) -> bool {
    let encrypted = to.scheme() == "https";
    if is_loopback(to) {
        is_loopback(from) && (encrypted || (from.scheme(), to.scheme()) == ("http", "http"))
    } else {
        encrypted
    }
}

/// A client for a transfer that starts at `url`.
pub fn client(url: &Url) -> Result<Client> {
    if !may_lead(url, url) {
        return Err(PackagingError::Address("is not encrypted"));
    }
    build(url, MAX_SILENCE)
}

/// A client for an address that the server at `from` has named. It may be sent a whole file
/// before it says anything.
pub fn onward(from: &Url, to: &Url) -> Result<Client> {
    if !may_lead(from, to) {
        return Err(PackagingError::Transfer(ASTRAY.into()));
    }
    build(to, MAX_TRANSFER)
}

fn build(url: &Url, longest_silence: Duration) -> Result<Client> {
    let redirects = Policy::custom(|attempt| match attempt.previous() {
        before if before.len() > MAX_REDIRECTS => attempt.error("there are too many redirects"),
        [.., from] if may_lead(from, attempt.url()) => attempt.follow(),
        _ => attempt.error(ASTRAY),
    });
    let builder = net::http_client()
        .redirect(redirects)
        .referer(false)
        .connect_timeout(MAX_SILENCE)
        .read_timeout(longest_silence)
        .timeout(MAX_TRANSFER);
    Ok(if is_loopback(url) { builder.no_proxy() } else { builder }.build()?)
}

/// The body of a successful response.
pub async fn body(response: Response, most: ByteSize) -> Result<Bytes> {
    let mut response = response.error_for_status()?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() as u64 + response.content_length().unwrap_or(0) > most.0 {
            return Err(PackagingError::TooLarge(most));
        }
    }
    Ok(body.into())
}

/// Names every cause, as the outermost one alone says little.
pub fn failed(error: &(dyn Error + 'static)) -> PackagingError {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    let causes: Vec<_> = causes.map(|cause| text::shorten(cause.to_string(), 300)).collect();
    PackagingError::Transfer(causes.join(": "))
}

/// The URL is left out, as it may hold a token.
impl From<reqwest::Error> for PackagingError {
    fn from(error: reqwest::Error) -> Self {
        failed(&error.without_url())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transfer_is_plain_only_within_loopback_and_never_turns_back_to_it() {
        let may = |from: &str, to: &str| may_lead(&from.parse().unwrap(), &to.parse().unwrap());
        assert!(may("https://a.test", "https://b.test"));
        assert!(may("http://localhost", "http://[::1]:1"));
        assert!(may("http://127.0.0.1", "https://a.test"));
        assert!(!may("http://a.test", "http://a.test"));
        assert!(!may("http://localhost", "http://localhost.test"));
        assert!(!may("https://localhost", "http://localhost"));
        assert!(!may("https://a.test", "https://127.0.0.1"));
        assert!(!may("ftp://localhost", "ftp://localhost"));
    }
}
