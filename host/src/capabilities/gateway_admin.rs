//! The list of gateways and the device's identity.

use super::{Sandbox, Use};
use crate::contract::gateway_admin::{Host, InstanceInfo, Setup};
use crate::contract::{Effect, Failure};
use crate::gateway::Gateways;
use crate::secrets;

impl Sandbox {
    fn gateways(&self, action: &str, effect: Effect) -> Result<&Gateways, Failure> {
        self.authorise(Use::Admin, action, effect)?;
        self.permissions.clear(effect).map(|()| &self.services.gateways)
    }
}

impl Host for Sandbox {
    fn instances(&mut self) -> Result<Vec<InstanceInfo>, Failure> {
        let mut instances = self.gateways("instances", Effect::Read)?.instances()?;
        for instance in &mut instances {
            secrets::mask_in_place(&mut instance.url);
        }
        Ok(instances)
    }

    fn save(&mut self, setup: Setup) -> Result<String, Failure> {
        Ok(self.gateways("save", Effect::Write)?.save(setup)?)
    }

    fn select_default(&mut self, instance: String) -> Result<(), Failure> {
        Ok(self.gateways("select-default", Effect::Write)?.select_default(&instance)?)
    }

    fn clear(&mut self, instance: Option<String>) -> Result<Vec<String>, Failure> {
        Ok(self.gateways("clear", Effect::Destructive)?.clear(instance.as_deref())?)
    }

    fn repair_device(&mut self) -> Result<String, Failure> {
        Ok(self.gateways("repair-device", Effect::Destructive)?.repair_device()?)
    }
}
