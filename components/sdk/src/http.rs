//! HTTP requests to the origins that the operator grants. Ask for each with
//! [`Capability::Http`](crate::Capability::Http). The host adds any credential, and follows no
//! redirect.
//!
//! ```no_run
//! use creel_sdk::http::Request;
//!
//! let request = Request::get("https://api.example.com/search").query("q", "crab pots");
//! let found: serde_json::Value = request.send()?.success()?.json()?;
//! # Ok::<(), creel_sdk::Failure>(())
//! ```

use std::fmt::Write as _;
use std::time::Duration;

use serde::de::DeserializeOwned;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};

use crate::bindings::creel::plugin::grants;
use crate::{Code, Failure, Result, Retry, or_fake, streams};

/// A request that has not been sent.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    /// In capitals.
    pub method: String,
    /// With its query.
    pub url: String,
    /// In the order in which they were added.
    pub headers: Vec<(String, Vec<u8>)>,
    /// At most 16 MiB.
    pub body: Vec<u8>,
    timeout: Option<Duration>,
}

/// A whole response, whatever its status.
#[derive(Clone, Debug)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// The names are in lower case.
    pub headers: Vec<(String, String)>,
    /// At most 16 MiB.
    pub body: Vec<u8>,
}

/// Escapes text to stand as one segment of a path, or in a query.
pub fn escape(text: &str) -> String {
    text.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            escaped.push(byte.into());
        } else {
            let _ = write!(escaped, "%{byte:02X}");
        }
        escaped
    })
}

impl Request {
    /// A request with any method. A read tool may send `GET`, `HEAD` and `OPTIONS`.
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        let mut url = url.into();
        url.truncate(url.find('#').unwrap_or(url.len()));
        Self {
            method: method.to_ascii_uppercase(),
            url,
            headers: Vec::new(),
            body: Vec::new(),
            timeout: None,
        }
    }

    /// A `GET` request.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A `POST` request.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds a parameter to the URL's query, escaped.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let joint = if self.url.contains('?') { '&' } else { '?' };
        let _ = write!(self.url, "{joint}{}={}", escape(name), escape(value));
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets the body to JSON, and says so in a header.
    pub fn json(self, value: &serde_json::Value) -> Self {
        self.header("content-type", "application/json").body(value.to_string())
    }

    /// Gives up if the whole response takes longer. The call's own deadline holds in any case.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sends the request, and waits for the whole response. Unless the method is one that only
    /// reads, a failure after the request may have left is `OUTCOME_UNKNOWN`.
    pub fn send(&self) -> Result<Response> {
        or_fake!(send(self));
        grants::check_http(&self.method, &self.url)?;
        let request = self.build().ok_or_else(|| {
            Failure::invalid("The request's URL or one of its headers is not allowed in HTTP.")
        })?;
        self.exchange(request).map_err(|error| self.explain(&error))
    }

    fn build(&self) -> Option<OutgoingRequest> {
        let (scheme, rest) = self.url.split_once("://")?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        let request = OutgoingRequest::new(Fields::from_list(&self.headers).ok()?);
        request.set_method(&Method::Other(self.method.clone())).ok()?;
        request.set_scheme(Some(&Scheme::Other(scheme.into()))).ok()?;
        request.set_authority(Some(authority)).ok()?;
        request.set_path_with_query(Some(&path)).ok()?;
        Some(request)
    }

    fn exchange(&self, request: OutgoingRequest) -> Result<Response, ErrorCode> {
        let broken = || ErrorCode::HttpProtocolError;
        let body = request.body().map_err(|()| broken())?;
        let options = RequestOptions::new();
        let nanos = self.timeout.map(|it| it.as_nanos().try_into().unwrap_or(u64::MAX));
        options.set_first_byte_timeout(nanos).map_err(|()| broken())?;
        let pending = outgoing_handler::handle(request, Some(options))?;
        // If the host stops taking the body, the response says why.
        if streams::write_all(&body.write().map_err(|()| broken())?, &self.body).is_ok() {
            OutgoingBody::finish(body, None)?;
        }
        pending.subscribe().block();
        let response = pending.get().and_then(Result::ok).ok_or_else(broken)??;
        let text =
            |(name, value): (String, Vec<u8>)| (name, String::from_utf8_lossy(&value).into());
        let headers = response.headers().entries().into_iter().map(text).collect();
        let incoming = response.consume().map_err(|()| broken())?;
        let body = streams::read_all(&incoming.stream().map_err(|()| broken())?);
        Ok(Response { status: response.status(), headers, body: body.map_err(|_| broken())? })
    }

    fn explain(&self, error: &ErrorCode) -> Failure {
        let reads = matches!(&*self.method, "GET" | "HEAD" | "OPTIONS");
        let too_large = |what| Failure::new(Code::LimitExceeded, format!("{what} is over 16 MiB."));
        let failure = match error {
            ErrorCode::HttpRequestDenied => {
                return Failure::new(Code::CapabilityDenied, "The host refused the request.");
            }
            ErrorCode::DestinationUnavailable => {
                return Failure::unavailable("The server cannot be reached. Creel's log says why.");
            }
            ErrorCode::HttpRequestBodySize(_) => return too_large("The request"),
            ErrorCode::HttpResponseBodySize(_) => too_large("The response"),
            other => Failure::unavailable(format!("No whole response came ({other}).")),
        };
        if reads {
            return failure;
        }
        let message = format!("{} The server may have acted on the request.", failure.message);
        Failure::new(Code::OutcomeUnknown, message).retry(Retry::CheckFirst)
    }
}

impl Response {
    /// One with no headers, for a test's fake to answer with.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    /// Fails unless the status is 2xx.
    pub fn success(self) -> Result<Self> {
        let message = format!("The server answered with the status {}.", self.status);
        match self.status {
            200..300 => Ok(self),
            408 | 429 | 500.. => Err(Failure::unavailable(message)),
            _ => Err(Failure::new(Code::Unavailable, message)),
        }
    }

    /// The first header of this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(it, _)| it.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    /// The body as UTF-8, with anything else replaced.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The body, read as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            Failure::new(Code::Unavailable, format!("The server's answer was unexpected: {error}."))
        })
    }
}
