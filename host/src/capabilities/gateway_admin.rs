//! The list of gateways and the device's identity.

use wasmtime::component::{HasSelf, Linker};

use super::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, Switch, WasiSubset,
};
use super::{Sandbox, Use};
use crate::contract::gateway_admin::{self, Host, InstanceInfo, Setup};
use crate::contract::{ConfigError, Effect, Failure};
use crate::gateway::Gateways;
use crate::secrets;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Admin(Switch);

impl Capability for Admin {
    const KEY: &str = "gateway-admin";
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
        Summary { words: "set up and clear gateways".into(), form: Form::Switch, sends_out: true }
    }

    fn credentials(_: &Self::Entry) -> Vec<Credential<'_>> {
        Vec::new()
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        let harm = "may point Creel at another gateway";
        entry.then(|| Risk::of_misuse("gateway-admin", component, harm, Self::KEY))
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        gateway_admin::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
    }
}

impl Admin {
    pub(super) fn any(&self) -> Use<'static> {
        self.0.use_of::<Self>()
    }
}

impl Sandbox {
    fn gateways(&self, action: &str, effect: Effect) -> Result<&Gateways, Failure> {
        self.authorise(self.grant.gateway_admin.any(), action, effect)?;
        self.permissions.note_change(effect).map(|()| &self.services.gateways)
    }
}

impl Host for Sandbox {
    #[tracing::instrument(name = "gateway-admin.instances", level = "debug", skip_all)]
    fn instances(&mut self) -> Result<Vec<InstanceInfo>, Failure> {
        let mut instances = self.gateways("instances", Effect::Read)?.instances()?;
        for instance in &mut instances {
            secrets::mask_in_place(&mut instance.url);
        }
        Ok(instances)
    }

    #[tracing::instrument(name = "gateway-admin.save", level = "debug", skip_all)]
    fn save(&mut self, setup: Setup) -> Result<String, Failure> {
        Ok(self.gateways("save", Effect::Write)?.save(setup)?)
    }

    #[tracing::instrument(name = "gateway-admin.select-default", level = "debug", skip_all)]
    fn select_default(&mut self, instance: String) -> Result<(), Failure> {
        Ok(self.gateways("select-default", Effect::Write)?.select_default(&instance)?)
    }

    #[tracing::instrument(name = "gateway-admin.clear", level = "debug", skip_all)]
    fn clear(&mut self, instance: Option<String>) -> Result<Vec<String>, Failure> {
        Ok(self.gateways("clear", Effect::Destructive)?.clear(instance.as_deref())?)
    }

    #[tracing::instrument(name = "gateway-admin.repair-device", level = "debug", skip_all)]
    fn repair_device(&mut self) -> Result<String, Failure> {
        Ok(self.gateways("repair-device", Effect::Destructive)?.repair_device()?)
    }
}
