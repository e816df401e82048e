//! The grant of databases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wasmtime::component::{HasSelf, Linker};

use super::postgres::Remote;
use crate::capabilities::capability::{
    Capability, Credential, Risk, SandboxView, Site, Summary, WasiSubset,
};
use crate::capabilities::stores::{self, Stores};
use crate::capabilities::{Sandbox, Use};
use crate::config::DatabaseEntry;
use crate::contract::component::Store;
use crate::contract::{self, ConfigError};
use crate::postgres::Address;

#[derive(Clone, Debug, PartialEq)]
pub enum Engine {
    Sqlite(PathBuf),
    Postgres(Remote),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Databases(Stores<Engine>);

impl Capability for Databases {
    const KEY: &str = "sql";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = BTreeMap<String, DatabaseEntry>;
    type Request = Store;

    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError> {
        Stores::resolve(Self::KEY, entry, |it| Ok((engine(it, site)?, it.writable))).map(Self)
    }

    fn add_request(&mut self, store: &Store) {
        self.0.asked.push(store.clone());
    }

    fn describe(store: &Store) -> Summary<'_> {
        stores::describe(store, "database")
    }

    fn credentials(entry: &Self::Entry) -> Vec<Credential<'_>> {
        // A password in a URL is masked as the URL is read.
        entry.values().flat_map(|it| Credential::either(&it.password, &it.password_env)).collect()
    }

    fn risk(_: &Self::Entry, _: &str) -> Option<Risk> {
        None
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        contract::sql::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
    }
}

impl Databases {
    pub(super) fn database<'a>(&self, name: &'a str, writing: bool) -> Use<'a> {
        self.0.use_of::<Self>(Some(name), writing)
    }

    /// Where a database is. It does not follow that the component may use it.
    pub(super) fn engine(&self, name: &str) -> Option<&Engine> {
        self.0.granted.iter().find(|place| place.name == name).map(|place| &place.at)
    }

    pub fn writable_files(&self) -> impl Iterator<Item = &Path> {
        self.0.granted.iter().filter_map(|place| match &place.at {
            Engine::Sqlite(file) if place.writable => Some(&**file),
            _ => None,
        })
    }
}

fn engine(entry: &DatabaseEntry, site: &Site) -> Result<Engine, String> {
    if let Some(server) = entry.server() {
        let address = Address::resolve(&server, site.home, |file| site.config.resolve(file))?;
        return Ok(Engine::Postgres(Remote::new(address)));
    }
    let has_password = entry.password.is_some() || entry.password_env.is_some();
    let path = entry.path.as_deref().filter(|it| !it.contains("://") && !has_password);
    let path = path.ok_or("expected the `path` of a SQLite file, or a postgres:// `url`")?;
    let path = stores::locate(site, path, entry.writable)?;
    site.own_files().check_database(&path, entry.writable).map(|()| Engine::Sqlite(path))
}
