//! Requests to a PowerContext server, and what its failures mean.

use std::time::Duration;

use creel_sdk::http::{Request, Response};
use creel_sdk::{Code, Failure, Result, Retry};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::citation::{missing, stale};

pub struct Client {
    pub endpoint: String,
    pub timeout: Duration,
}

/// Whether harm can come of sending a request twice.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Harmless,
    Harmful,
}

impl Client {
    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, format!("{}/v1/{path}", self.endpoint)).timeout(self.timeout)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(&self.request("GET", path), Repeat::Harmless)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &Value, repeat: Repeat) -> Result<T> {
        self.send(&self.request("POST", path).json(body), repeat)
    }

    pub fn send<T: DeserializeOwned>(&self, request: &Request, repeat: Repeat) -> Result<T> {
        let response = request.send().map_err(|failure| match failure.code {
            Code::OutcomeUnknown if repeat == Repeat::Harmless => {
                self.unavailable("gave no answer")
            }
            _ => Failure { message: format!("{}: {}", self.name(), failure.message), ..failure },
        })?;
        match response.status {
            200..300 => response.json(),
            _ => Err(self.explain(&response)),
        }
    }

    pub fn name(&self) -> String {
        format!("PowerContext at {}", self.endpoint)
    }

    pub fn unavailable(&self, what: &str) -> Failure {
        Failure::unavailable(format!("{} {what}.", self.name()))
    }

    fn explain(&self, response: &Response) -> Failure {
        let body: Value = response.json().unwrap_or_default();
        let [code, message] =
            ["code", "message"].map(|it| body["error"][it].as_str().unwrap_or(""));
        match (response.status, code) {
            (404, "artifact_not_found") => missing(),
            (409 | 412, "revision_conflict" | "atomic_memory_changed") => stale(),
            (401 | 403, _) => self
                .unavailable("wants another token. Set it in `components.memory.grant.http`")
                .retry(Retry::Never),
            (422, _) => Failure::invalid(format!("{} refused the request: {message}", self.name())),
            (status, _) => self.unavailable(format!("answered {status} {code}").trim_end()),
        }
    }
}
