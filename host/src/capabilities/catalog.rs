//! The names that the host knows, which a policy may look up while it loads. It needs no grant.

use wasmtime::Result;

use super::{Sandbox, denied};
use crate::contract::catalog::{Host, Spelling, UnknownName};

/// Lookups run on the host's thread, where no epoch can interrupt.
const MAX_NAME_LEN: usize = 256;
const MAX_PATTERNS: usize = 1024;

/// The functions of the `catalog` interface.
pub trait Names: Send + Sync {
    fn find_tools(&self, pattern: &str) -> Result<Vec<String>, NameError>;
    fn check_methods(&self, pattern: &str) -> Result<(), NameError>;
    fn use_scope(&self, kind: &str) -> Result<(), NameError>;
    fn find_argument(
        &self,
        tools: &[String],
        methods: &[String],
        path: &str,
    ) -> Result<Vec<Spelling>, NameError>;
}

#[derive(Debug, thiserror::Error)]
pub enum NameError {
    #[error("{}", .0.message)]
    Unknown(UnknownName),
    /// Stops the policy, which is loaded again once the packs are.
    #[error("the packs are still loading")]
    PacksLoading,
}

impl Sandbox {
    fn look_up<'a, T>(
        &self,
        asked: impl IntoIterator<Item = &'a String>,
        find: impl FnOnce(&dyn Names) -> Result<T, NameError>,
    ) -> Result<Result<T, UnknownName>> {
        let names = self.permissions.names.as_deref();
        let names =
            names.ok_or_else(|| denied("`catalog` can be used only in a policy's `load`."))?;
        if asked
            .into_iter()
            .enumerate()
            .any(|(at, it)| at > MAX_PATTERNS || it.len() > MAX_NAME_LEN)
        {
            let message =
                format!("give at most {MAX_PATTERNS} names, of at most {MAX_NAME_LEN} bytes each");
            return Ok(Err(UnknownName { message, may_come_later: false }));
        }
        match find(names) {
            Err(NameError::Unknown(unknown)) => Ok(Err(unknown)),
            found => Ok(Ok(found?)),
        }
    }
}

impl Host for Sandbox {
    fn find_tools(&mut self, pattern: String) -> Result<Result<Vec<String>, UnknownName>> {
        self.look_up([&pattern], |names| names.find_tools(&pattern))
    }

    fn check_methods(&mut self, pattern: String) -> Result<Result<(), UnknownName>> {
        self.look_up([&pattern], |names| names.check_methods(&pattern))
    }

    fn use_scope(&mut self, kind: String) -> Result<Result<(), UnknownName>> {
        self.look_up([&kind], |names| names.use_scope(&kind))
    }

    fn find_argument(
        &mut self,
        tools: Vec<String>,
        methods: Vec<String>,
        path: String,
    ) -> Result<Result<Vec<Spelling>, UnknownName>> {
        let asked = tools.iter().chain(&methods).chain([&path]);
        self.look_up(asked, |names| names.find_argument(&tools, &methods, &path))
    }
}
