//! All that it takes to run a program, and what it may reach.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// All that it takes to run a program.
#[derive(Deserialize, Serialize)]
pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub directory: Option<PathBuf>,
    pub confinement: Option<Confinement>,
    /// Deleted when it has ended.
    pub temporary: Option<PathBuf>,
}

/// All that a process and its children can reach.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub struct Confinement {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// What it can read without a grant.
    pub ordinary: Vec<PathBuf>,
    /// Left out of any ordinary folder that holds them.
    pub hidden: Vec<PathBuf>,
    pub network: bool,
}

pub fn inherited(names: &[&str]) -> impl Iterator<Item = (String, String)> {
    names.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)))
}

/// These name the certificates to trust, and go with the network.
pub(super) const TRUST_VARIABLES: [&str; 4] =
    ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE"];

impl Launch {
    pub fn allow_network(&mut self) {
        let Some(confinement) = &mut self.confinement else { return };
        confinement.network = true;
        for (name, value) in inherited(&TRUST_VARIABLES) {
            confinement.ordinary.extend(Path::new(&value).canonicalize());
            self.variables.insert(name, value);
        }
    }

    pub fn command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.arguments).env_clear().envs(&self.variables);
        self.directory.iter().for_each(|directory| _ = command.current_dir(directory));
        command
    }
}
