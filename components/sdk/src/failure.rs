//! Constructors for the contract's error types.

use crate::gateway::RequestError;
use crate::{Code, ConfigError, Failure, Retry};

/// The result of a tool.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// A failure that a retry will not mend. Say the cause and the next step.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry: Retry::Never }
    }

    /// The arguments are wrong.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Code::ParamInvalid, message)
    }

    /// Something that the tool depends on is down, and may come back.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message).retry(Retry::Later)
    }

    /// Says whether a retry can help.
    #[must_use]
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        error.failure
    }
}

impl ConfigError {
    /// A mistake at `key`, a path such as `rules[0].action`.
    pub fn new(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self { key: key.into(), message: message.into() }
    }
}
