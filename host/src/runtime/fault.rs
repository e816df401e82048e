//! The ways in which a component fails to load or to run.

use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;

use crate::capabilities::NameError;
use crate::config::Publisher;
use crate::contract::{Code, ConfigError, Failure};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("there is no built-in `{0}`. Give the component a `source` file, or correct its name")]
    NoSuchBuiltIn(String),
    #[error("cannot read {0}: {1}. Correct `source`, which is relative to creel.toml")]
    Unreadable(PathBuf, std::io::Error),
    #[error("{0} is over {1}, the most that Creel loads")]
    TooLarge(PathBuf, ByteSize),
    #[error(
        "its file has the SHA-256 {found}, not the pinned one. If you meant to change it, update `sha256`"
    )]
    NotPinned { found: String },
    #[error("its file was changed after it was signed. Get it again from its publisher")]
    BadSignature,
    #[error("its file is not signed, and the publisher {pinned} is pinned. Get a signed one")]
    Unsigned { pinned: Publisher },
    #[error(
        "its file is signed by {found}, not by the pinned publisher {pinned}. If you trust the new key, update `publisher`"
    )]
    OtherPublisher { found: Publisher, pinned: Publisher },
    #[error("its file changed while it was in use. Try again once the change is complete")]
    Changed,
    #[error("its file is not WebAssembly. Use the .wasm that its build produced")]
    NotWasm,
    #[error(
        "its file is a core WebAssembly module, not a component. Build it for wasm32-wasip2, or link it with wasm-component-ld"
    )]
    CoreModule,
    #[error("its file is truncated or damaged ({0}). Copy or build it again")]
    Malformed(String),
    #[error(
        "it was made for another host, and does not fit Creel's WIT: it is {0}. Build its source as a pack, starting from `creel new`"
    )]
    OtherHost(String),
    #[error(
        "it was built for a newer WASI (it imports `{0}`), and Creel runs WASI 0.2. Build it for wasm32-wasip2, or upgrade Creel"
    )]
    NewerWasi(String),
    #[error(
        "it uses a newer feature of WebAssembly or WASI than Creel runs ({0}). Build it without that, or upgrade Creel"
    )]
    NewerFeature(String),
    #[error("it does not start: {}", .0.trim_end_matches('.'))]
    Broken(String),
    #[error(
        "it was built for creel:plugin@{found}, and this Creel has {known}. Rebuild it against that WIT, or upgrade Creel"
    )]
    OtherContract { found: String, known: &'static str },
    #[error(
        "it does not fit Creel's WIT ({0}). Build it against one of the worlds of creel:plugin"
    )]
    Mismatch(String),
    #[error("{}", .0.message)]
    Config(ConfigError),
    /// The key is under `grant`.
    #[error("{}", .0.message)]
    Grant(ConfigError),
    /// The key is within a server's entry.
    #[error("{}", .0.message)]
    Server(ConfigError),
    #[error("its tools are not pinned. To see and pin them, run `creel add --server {0}`")]
    Unreviewed(String),
    #[error("while it was being set up, it {0}")]
    Start(Box<Fault>),
}

/// Why a call into a component gave no answer. Each message follows the component's name.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error(
        "used its {0:?} of CPU time. Give it less to do, or raise its `limits.cpu` in creel.toml"
    )]
    Cpu(Duration),
    #[error(
        "did not finish within {0:?}. Give it less to do, or raise its `limits.timeout` in creel.toml"
    )]
    Deadline(Duration),
    #[error(
        "needed more than its {0} of memory. Give it less to do, or raise its `limits.memory` in creel.toml"
    )]
    Memory(ByteSize),
    #[error(
        "produced more than its {0} of output. Ask for less, or raise its `limits.output` in creel.toml"
    )]
    Output(ByteSize),
    #[error("ran out of stack. Give it less deeply nested input, or report this to its author")]
    Stack,
    #[error("was stopped. {}", .0.message.trim_end_matches('.'))]
    Stopped(Failure),
    #[error("crashed ({0}). Creel's log has what it printed; report this to its author")]
    Trap(String),
    #[error("broke the contract: {0}. Report this to its author")]
    Nonsense(String),
    #[error("refused its configuration at `{}`: {}", .0.key, .0.message)]
    Config(ConfigError),
    #[error("looked up a name before the packs had loaded")]
    PacksLoading,
    #[error("cannot be loaded: {0}")]
    Load(Box<LoadError>),
}

impl Fault {
    pub fn code(&self) -> Code {
        match self {
            Self::Cpu(_) | Self::Deadline(_) | Self::Memory(_) | Self::Output(_) | Self::Stack => {
                Code::LimitExceeded
            }
            Self::Stopped(failure) => failure.code,
            Self::Trap(_)
            | Self::Nonsense(_)
            | Self::Config(_)
            | Self::PacksLoading
            | Self::Load(_) => Code::ComponentFailed,
        }
    }

    pub(super) fn from_trap(error: wasmtime::Error, output_limit: ByteSize) -> Self {
        let error = match error.downcast::<Self>() {
            Ok(fault) => return fault,
            Err(error) => error,
        };
        if let Some(failure) = error.downcast_ref::<Failure>() {
            return Self::Stopped(failure.clone());
        }
        if error.is::<NameError>() {
            return Self::PacksLoading;
        }
        if error.downcast_ref() == Some(&wasmtime::Trap::StackOverflow) {
            return Self::Stack;
        }
        // Wasmtime keeps the type of this error private.
        match error.root_cause().to_string() {
            cause if cause.contains("too much data is being copied") => Self::Output(output_limit),
            cause => Self::Trap(cause),
        }
    }
}

impl From<Fault> for LoadError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Config(error) => Self::Config(error),
            Fault::Load(error) => *error,
            fault => Self::Start(Box::new(fault)),
        }
    }
}
