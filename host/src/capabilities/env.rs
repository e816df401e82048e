//! Environment variables, through `wasi:cli/environment`.

use wasmtime::component::Linker;
use wasmtime_wasi::WasiCtxBuilder;

use super::Use;
use super::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, WasiSubset,
};
use crate::contract::ConfigError;
use crate::{config, text};

const SECRET_WORDS: [&str; 4] = ["KEY", "PASSWORD", "SECRET", "TOKEN"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables {
    asked: Vec<String>,
    granted: Vec<String>,
}

impl Capability for Variables {
    const KEY: &str = "env";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = Vec<String>;
    type Request = String;

    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError> {
        let checked = entry.iter().try_for_each(|name| check(name, site));
        checked.map_err(|message| ConfigError { key: Self::KEY.into(), message })?;
        Ok(Self { asked: Vec::new(), granted: entry.clone() })
    }

    fn add_request(&mut self, name: &String) {
        self.asked.push(name.clone());
    }

    fn describe(name: &String) -> Summary<'_> {
        Summary {
            words: format!("read the variable `{name}`"),
            form: Form::Item(name),
            sends_out: false,
        }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        let is_secret =
            |name: &String| SECRET_WORDS.iter().any(|it| name.to_uppercase().contains(it));
        let text = format!(
            "`{component}` reads a variable that is named like a secret. If it is for HTTP, have Creel add it with the origin's `value-env`."
        );
        entry.iter().any(is_secret).then_some(Risk {
            id: "secret-variable",
            text,
            needs_distrust: true,
        })
    }

    fn link<T: SandboxView>(_: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        // WASI shows an instance the variables that `open` gave it.
        Ok(())
    }
}

impl Variables {
    pub(super) fn variable<'a>(&self, name: &'a str) -> Use<'a> {
        let lists = |names: &[String]| names.iter().any(|listed| listed == name);
        Use::of::<Self>(Some(name), lists(&self.asked), lists(&self.granted))
    }

    /// Gives a new instance its variables.
    pub(super) fn open(&self, builder: &mut WasiCtxBuilder) {
        for name in self.granted.iter().filter(|name| self.variable(name).is_allowed()) {
            if let Ok(value) = std::env::var(name) {
                builder.env(name, value);
            }
        }
    }
}

fn check(name: &str, site: &Site) -> Result<(), String> {
    if !text::is_name(name, 256, true) {
        return Err("expected the exact names of variables".into());
    }
    config::refuse_own_variable(name)?;
    let of_store = site.config.store.iter().filter_map(|store| store.password_env.as_deref());
    let of_grants = site.credentials.iter().filter_map(|credential| match credential {
        Credential::Variable(name) => Some(*name),
        _ => None,
    });
    if of_grants.chain(of_store).any(|it| it.eq_ignore_ascii_case(name)) {
        return Err(format!(
            "{name} holds a credential that Creel adds to requests, and no component sees it. Remove it here"
        ));
    }
    Ok(())
}
