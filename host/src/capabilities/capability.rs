//! What every capability provides, and the parts that several share.

use std::cell::OnceCell;
use std::path::PathBuf;

use wasmtime::component::Linker;
use wasmtime_wasi::WasiView;
use wasmtime_wasi_http::WasiHttpView;

use super::own_files::OwnFiles;
use super::{Sandbox, Use};
use crate::config::{self, Config, Home, SecretValue};
use crate::contract::ConfigError;
use crate::contract::component::Store;
use crate::secrets::{self, Secret};

/// Something that a component asks for and an operator grants. A value holds both sides, for one
/// component. No method has a default, so that none can be forgotten.
pub(super) trait Capability: Sized {
    /// Its key under `grant` in `creel.toml`.
    const KEY: &str;
    /// Whether it shows a component anything private.
    const READS_PRIVATE_DATA: bool;

    /// What the operator writes under that key.
    type Entry;
    /// What a component says to ask for it.
    type Request;

    /// Checks the operator's entry. A mistake's key is under `grant`.
    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError>;

    fn add_request(&mut self, request: &Self::Request);

    /// For the operator who decides whether to grant it.
    fn describe(request: &Self::Request) -> Summary<'_>;

    /// The secrets that the entry names. They are masked, and kept from every component.
    fn credentials(entry: &Self::Entry) -> Vec<Credential<'_>>;

    /// For `creel doctor`.
    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk>;

    /// Links its interfaces. They are linked whatever is granted, and refuse when called.
    fn link<T: SandboxView>(linker: &mut Linker<T>, subset: WasiSubset) -> wasmtime::Result<()>;
}

/// The data of a store that holds a sandbox.
pub trait SandboxView: AsMut<Sandbox> + WasiView + WasiHttpView {}

impl<T: AsMut<Sandbox> + WasiView + WasiHttpView> SandboxView for T {}

/// How much of WASI is linked.
#[derive(Clone, Copy, PartialEq)]
pub enum WasiSubset {
    /// Clocks, random numbers and streams: all that most components import, and quick to link.
    Basic,
    Whole,
}

/// The configuration in which an entry stands.
pub struct Site<'a> {
    pub config: &'a Config,
    pub home: &'a Home,
    /// Those of every component's grant.
    pub(super) credentials: Vec<Credential<'a>>,
    pub(super) component_files: &'a dyn Fn() -> Vec<PathBuf>,
    pub(super) own_files: OnceCell<OwnFiles>,
}

impl Site<'_> {
    pub fn own_files(&self) -> &OwnFiles {
        let client_keys = self.credentials.iter().filter_map(|credential| match credential {
            Credential::File(path) => Some(self.config.resolve(path)),
            _ => None,
        });
        self.own_files.get_or_init(|| {
            OwnFiles::locate(self.config, self.home, client_keys, (self.component_files)())
        })
    }
}

/// A request, as an operator is shown it.
pub struct Summary<'a> {
    /// What it lets the component do.
    pub words: String,
    pub form: Form<'a>,
    /// Whether data can leave through it.
    pub sends_out: bool,
}

/// How a request is written under its key.
pub enum Form<'a> {
    /// `key = true`.
    Switch,
    /// `key = ["item"]`.
    Item(&'a str),
    /// `key = ["origin"]`, for an origin that the operator chooses.
    AnyOrigin,
    /// `key = { name = "path" }`, for a path that the operator chooses.
    Store(&'a Store),
    /// `key = { broker = "url", topics = ["filter"] }`, for a broker that the operator chooses.
    Topic(&'a str),
    /// Any number of stores, which the operator names in `creel.toml`.
    AnyStores,
}

/// Where an entry keeps a secret.
pub(super) enum Credential<'a> {
    Value(&'a SecretValue),
    Variable(&'a str),
    /// Relative to `creel.toml`.
    File(&'a str),
}

impl<'a> Credential<'a> {
    /// A secret that is given as a value, or kept in a variable.
    pub fn either(value: &'a Option<SecretValue>, variable: &'a Option<String>) -> Vec<Self> {
        value.iter().map(Self::Value).chain(variable.as_deref().map(Self::Variable)).collect()
    }

    /// Has it masked for as long as the process runs, since a call that began under an earlier
    /// configuration, or one whose edit is refused, may still send it.
    pub fn mask(&self, home: &Home) {
        let secret = match *self {
            Self::Value(value) => value.read(home).ok(),
            Self::Variable(name) => config::credential_from(name).ok(),
            Self::File(_) => None,
        };
        secret.iter().for_each(|secret| secrets::hold_with_token(secret.expose()));
    }
}

/// A credential that is given under `key`, or in the variable that is named under `key-env`.
pub(super) fn read_credential(
    home: &Home,
    key: &str,
    value: Option<&SecretValue>,
    variable: Option<&str>,
) -> Result<Secret, String> {
    let secret = match (value, variable) {
        (Some(value), None) => value.read(home)?,
        (None, Some(name)) => config::credential_from(name)?,
        _ => return Err(format!("a credential needs either `{key}` or `{key}-env`")),
    };
    secrets::require_maskable(secret.expose())?;
    Ok(secret)
}

/// A grant that works as written, and deserves a second look.
pub struct Risk {
    /// It never changes, so that scripts can look for it.
    pub id: &'static str,
    /// What can happen, and how to stop it.
    pub text: String,
    /// Whether it is no risk in a built-in, whose code is Creel's own.
    pub needs_distrust: bool,
}

impl Risk {
    /// Something that the component could misuse.
    pub fn of_misuse(id: &'static str, component: &str, harm: &str, key: &str) -> Self {
        let text = format!(
            "`{component}` {harm}. If it has no need to, narrow `components.{component}.grant.{key}`."
        );
        Self { id, text, needs_distrust: true }
    }
}

/// Both sides of a capability that is on or off.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Switch {
    pub asked: bool,
    pub granted: bool,
}

impl Switch {
    pub fn granted(granted: bool) -> Self {
        Self { asked: false, granted }
    }

    pub fn use_of<C: Capability>(&self) -> Use<'static> {
        Use::of::<C>(None, self.asked, self.granted)
    }
}
