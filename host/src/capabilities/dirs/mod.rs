//! Directories, each at `/name` in the component's file system.

mod files;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use wasmtime::component::Linker;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use super::capability::{Capability, Credential, Risk, SandboxView, Site, Summary, WasiSubset};
use super::stores::{self, Place, Stores};
use super::{Use, own_files};
use crate::config::StoreEntry;
use crate::contract::component::Store;
use crate::contract::{ConfigError, Effect};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dirs {
    stores: Stores<PathBuf>,
    /// The directories, and each link on the way to one.
    pub(super) links: Vec<PathBuf>,
}

impl Capability for Dirs {
    const KEY: &str = "dirs";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = BTreeMap<String, StoreEntry>;
    type Request = Store;

    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError> {
        let stores = Stores::resolve(Self::KEY, entry, |&StoreEntry { ref path, writable }| {
            let path = stores::locate(site, path, writable)?;
            site.own_files().check_dir(&path, writable).map(|()| (path, writable))
        })?;
        let written = entry.values().map(|dir| stores::as_written(site, &dir.path));
        Ok(Self { stores, links: own_files::with_links(written) })
    }

    fn add_request(&mut self, store: &Store) {
        self.stores.asked.push(store.clone());
    }

    fn describe(store: &Store) -> Summary<'_> {
        stores::describe(store, "directory")
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        let writes = entry.values().any(|dir| dir.writable);
        writes.then(|| Risk::of_misuse("writable-dir", component, "may change files", Self::KEY))
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, subset: WasiSubset) -> wasmtime::Result<()> {
        if subset == WasiSubset::Whole { files::link(linker) } else { Ok(()) }
    }
}

impl Dirs {
    /// `None` is any of them.
    pub(super) fn dir<'a>(&self, name: Option<&'a str>, writing: bool) -> Use<'a> {
        self.stores.use_of::<Self>(name, writing)
    }

    /// The directories that the component gets, and whether it may write to each.
    pub(super) fn usable(&self) -> impl Iterator<Item = (&Place<PathBuf>, bool)> {
        self.stores.granted.iter().filter_map(|place| {
            let allows = |writing| self.dir(Some(&place.name), writing).is_allowed();
            allows(false).then(|| (place, allows(true)))
        })
    }

    /// Gives a new instance its directories, each at `/name`.
    pub(super) fn open(
        &self,
        builder: &mut WasiCtxBuilder,
        effect: Effect,
    ) -> Result<(), ConfigError> {
        for (Place { name, at: path, .. }, writable) in self.usable() {
            let mut open = || {
                if !own_files::is_real(path) {
                    return Err(
                        io::Error::other("it has become a link since it was granted").into()
                    );
                }
                if writable {
                    std::fs::create_dir_all(path)?;
                }
                let writes = writable && effect != Effect::Read;
                let rights = if writes { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
                builder.preopened_dir(path, format!("/{name}"), rights).map(drop)
            };
            open().map_err(|error: wasmtime::Error| ConfigError {
                key: format!("dirs.{name}"),
                message: format!("its directory `{name}` cannot be opened: {error}"),
            })?;
        }
        Ok(())
    }
}
