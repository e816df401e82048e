//! The ways in which a server fails.

use std::time::Duration;

use bytesize::ByteSize;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;

use crate::contract::{Code, Effect, Failure, Retry};
use crate::files::FileError;
use crate::{secrets, text};

const INVALID_PARAMS: i64 = -32602;
const RESOURCE_NOT_FOUND: i64 = -32002;

/// Each message follows the server's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ServerError {
    #[error("cannot be started: {0}")]
    Start(String),
    #[error(
        "cannot be confined here, as {0}. To run it with all of your rights, set its `sandbox = false` in creel.toml, or add it with `--config sandbox=false`"
    )]
    NoSandbox(String),
    #[error("cannot be reached: {0}. Check its `url` and the network")]
    Unreachable(String),
    /// With its `WWW-Authenticate` header.
    #[error("needs a login")]
    Unauthorized(String),
    #[error("did not let Creel log in: {0}")]
    Login(String),
    #[error("is busy with other callers")]
    Busy,
    #[error("has changed its tool `{0}` since it was pinned, so that is withheld")]
    Changed(String),
    /// With the end of its log.
    #[error("exited{}", last_words(.0))]
    Exited(String),
    #[error("lost the connection: {0}")]
    Lost(String),
    #[error(
        "did not answer within {0:?}. Give it less to do, or raise its `limits.timeout` in creel.toml"
    )]
    Timeout(Duration),
    #[error(
        "sent more than its {0} for one answer. Ask for less, or raise its `limits.output` in creel.toml"
    )]
    Flooded(ByteSize),
    #[error("broke the protocol: {0}. Report this to its author")]
    Nonsense(String),
    /// A JSON-RPC error, or with no code a result that is marked as an error.
    #[error("answered with an error: {message}")]
    Reported { code: Option<i64>, message: String },
}

fn last_words(log: &str) -> String {
    if log.is_empty() {
        " and logged nothing. Check that its command starts an MCP server".into()
    } else {
        format!(". Its log ends: {log}")
    }
}

impl From<FileError> for ServerError {
    fn from(error: FileError) -> Self {
        Self::Start(error.to_string())
    }
}

impl ServerError {
    /// `sent` is the effect of the call, if the server may have got it. `lack` names a grant that
    /// would have helped.
    pub(super) fn failure(
        &self,
        name: &str,
        sent: Option<Effect>,
        lack: Option<String>,
    ) -> Failure {
        let (code, retry) = match self {
            Self::NoSandbox(_) => (Code::CapabilityDenied, Retry::Never),
            Self::Changed(_) => (Code::ToolNotAllowed, Retry::Never),
            Self::Timeout(_) | Self::Flooded(_) => (Code::LimitExceeded, Retry::Never),
            Self::Nonsense(_) => (Code::ComponentFailed, Retry::Never),
            Self::Exited(_) if sent.is_some() => (Code::ComponentFailed, Retry::Later),
            Self::Reported { code: Some(INVALID_PARAMS | RESOURCE_NOT_FOUND), .. }
                if sent.is_some() =>
            {
                (Code::ParamInvalid, Retry::Never)
            }
            Self::Reported { .. } if sent.is_some() => (Code::ComponentFailed, Retry::CheckFirst),
            _ => (Code::Unavailable, Retry::Later),
        };
        let next = match self {
            Self::Unauthorized(_) => {
                format!("The user can log in with `creel add --server {name}`.")
            }
            Self::Changed(_) => {
                format!("The operator can see the difference with `creel add --server {name}`.")
            }
            _ => lack.clone().unwrap_or_default(),
        };
        let cause = text::sentence(&format!("The server `{name}` {self}"));
        let message = format!("{cause} {next}").trim_end().to_owned();
        let is_cut_off = matches!(
            self,
            Self::Exited(_)
                | Self::Lost(_)
                | Self::Timeout(_)
                | Self::Flooded(_)
                | Self::Nonsense(_)
        );
        if is_cut_off && sent.is_some_and(|effect| effect != Effect::Read) {
            let message = message + " It was cut off midway, and may have made its change.";
            return Failure::new(Code::OutcomeUnknown, message).retry(Retry::CheckFirst);
        }
        Failure::new(if lack.is_some() { Code::CapabilityDenied } else { code }, message)
            .retry(retry)
    }
}

/// The root cause, which tells most and holds no URL.
pub(super) fn innermost(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}

/// What a failed request means. One that was turned away has done nothing.
pub fn failure(error: &DynamicTransportError) -> ServerError {
    let refused = |cause: String| ServerError::Unreachable(text::shorten(cause, 300));
    let Some(error) = error.error.downcast_ref::<HttpError>() else {
        return ServerError::Lost(innermost(error));
    };
    match error {
        HttpError::Io(cause)
            if let Some(own) = cause.get_ref().and_then(|it| it.downcast_ref::<ServerError>()) =>
        {
            own.clone()
        }
        HttpError::Client(cause) if cause.is_connect() => refused(innermost(cause)),
        HttpError::Client(cause) => ServerError::Lost(innermost(cause)),
        HttpError::ResponseBodyTooLarge { max_size } => {
            ServerError::Flooded(ByteSize(*max_size as u64))
        }
        HttpError::HttpStatus(it) if it.status < 500 => {
            refused(format!("it answered HTTP {}", it.status))
        }
        HttpError::UnexpectedServerResponse(it)
            if it.starts_with("HTTP 3") || it.starts_with("HTTP 4") =>
        {
            refused(format!("it answered {}", secrets::mask(it.lines().next().unwrap_or_default())))
        }
        HttpError::UnexpectedContentType(_) => {
            ServerError::Nonsense("what it sent is not MCP".into())
        }
        HttpError::SessionExpired | HttpError::ReservedHeaderConflict(_) => {
            refused(error.to_string())
        }
        _ => ServerError::Lost(error.to_string()),
    }
}

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;
