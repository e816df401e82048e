//! The grants of gateway methods, of events, and of replies before redaction.

use wasmtime::component::{HasSelf, Linker};
use wildmatch::WildMatch;

use crate::capabilities::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, Switch, WasiSubset,
};
use crate::capabilities::{Sandbox, Use};
use crate::contract::{self, ConfigError, Effect};
use crate::gateway::MethodTraits;
use crate::text::matches_any;

#[derive(Clone, Debug, Default, PartialEq)]
struct Patterns {
    asked: Vec<WildMatch>,
    granted: Vec<WildMatch>,
}

impl Patterns {
    fn granted(patterns: &[String]) -> Self {
        Self { asked: Vec::new(), granted: patterns.iter().map(|it| WildMatch::new(it)).collect() }
    }

    /// `None` is any name at all.
    fn use_of<'a, C: Capability>(&self, name: Option<&'a str>) -> Use<'a> {
        let allow = |all: &[WildMatch]| name.map_or(!all.is_empty(), |name| matches_any(all, name));
        Use::of::<C>(name, allow(&self.asked), allow(&self.granted))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Methods(Patterns);

impl Capability for Methods {
    const KEY: &str = "gateway";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = Vec<String>;
    type Request = String;

    fn resolve(entry: &Self::Entry, _: &Site) -> Result<Self, ConfigError> {
        Ok(Self(Patterns::granted(entry)))
    }

    fn add_request(&mut self, pattern: &String) {
        self.0.asked.push(WildMatch::new(pattern));
    }

    fn describe(pattern: &String) -> Summary<'_> {
        // A gateway can send messages and run agents.
        let sends_out = MethodTraits::of(pattern).effect != Effect::Read;
        Summary {
            words: format!("call the gateway methods `{pattern}`"),
            form: Form::Item(pattern),
            sends_out,
        }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        let changes = entry.iter().any(|it| MethodTraits::any_changes(&WildMatch::new(it)));
        changes.then(|| {
            Risk::of_misuse("gateway-write", component, "may change the gateway", Self::KEY)
        })
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        contract::gateway::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
    }
}

impl Methods {
    pub(super) fn method<'a>(&self, name: &'a str) -> Use<'a> {
        self.0.use_of::<Self>(Some(name))
    }

    pub(in crate::capabilities) fn any(&self) -> Use<'static> {
        self.0.use_of::<Self>(None)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events(Patterns);

impl Capability for Events {
    const KEY: &str = "gateway-events";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = Vec<String>;
    type Request = String;

    fn resolve(entry: &Self::Entry, _: &Site) -> Result<Self, ConfigError> {
        Ok(Self(Patterns::granted(entry)))
    }

    fn add_request(&mut self, pattern: &String) {
        self.0.asked.push(WildMatch::new(pattern));
    }

    fn describe(pattern: &String) -> Summary<'_> {
        Summary {
            words: format!("hear the gateway events `{pattern}`"),
            form: Form::Item(pattern),
            sends_out: false,
        }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(_: &Self::Entry, _: &str) -> Option<Risk> {
        None
    }

    fn link<T: SandboxView>(_: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        // They come through the interface of `Methods`.
        Ok(())
    }
}

impl Events {
    /// `None` is any event at all.
    pub(super) fn event<'a>(&self, name: Option<&'a str>) -> Use<'a> {
        self.0.use_of::<Self>(name)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Raw(Switch);

impl Capability for Raw {
    const KEY: &str = "gateway-raw";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = bool;
    type Request = ();

    fn resolve(entry: &Self::Entry, _: &Site) -> Result<Self, ConfigError> {
        Ok(Self(Switch::granted(*entry)))
    }

    fn add_request(&mut self, _: &()) {
        self.0.asked = true;
    }

    fn describe(_: &()) -> Summary<'_> {
        Summary {
            words: "see the gateway's replies with their secrets".into(),
            form: Form::Switch,
            sends_out: false,
        }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        entry.then(|| {
            Risk::of_misuse("gateway-raw", component, "sees the gateway's secrets", Self::KEY)
        })
    }

    fn link<T: SandboxView>(_: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        // It only changes what the interface of `Methods` returns.
        Ok(())
    }
}

impl Raw {
    pub(super) fn any(&self) -> Use<'static> {
        self.0.use_of::<Self>()
    }
}
