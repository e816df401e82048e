//! Messages from an MQTT broker, for a `subscriber`. Nothing here can publish.

mod broker;
mod connection;
mod filter;
mod packets;
mod rejection;
mod session;

use broker::Broker;
pub use broker::Subscription;
pub use connection::{BrokerConnection, BrokerError, batches};
pub use rejection::Rejection;
pub use session::{Notice, Session, SetAside};
use wasmtime::component::{HasSelf, Linker};

use super::Sandbox;
use super::capability::{
    Capability, Credential, Form, Risk, SandboxView, Site, Summary, WasiSubset,
};
use crate::config::BrokerEntry;
use crate::contract::{ConfigError, delivery};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Topics(pub(super) Option<Subscription>);

impl Capability for Topics {
    const KEY: &str = "mqtt";
    const READS_PRIVATE_DATA: bool = true;
    type Entry = Option<BrokerEntry>;
    type Request = String;

    fn resolve(entry: &Self::Entry, site: &Site) -> Result<Self, ConfigError> {
        let broker = entry.as_ref().map(|it| Broker::resolve(site, it)).transpose()?;
        Ok(Self(broker.map(|broker| Subscription { broker, filters: Vec::new() })))
    }

    fn add_request(&mut self, filter: &String) {
        self.0.iter_mut().for_each(|subscription| subscription.add(filter));
    }

    fn describe(filter: &String) -> Summary<'_> {
        let words = format!("hear `{filter}` from a broker that you choose");
        Summary { words, form: Form::Topic(filter), sends_out: false }
    }

    fn credentials(entry: &Self::Entry) -> Vec<Credential<'_>> {
        let Some(broker) = entry else { return Vec::new() };
        let mut all = Credential::either(&broker.password, &broker.password_env);
        all.extend(broker.key_file.as_deref().map(Credential::File));
        all
    }

    fn risk(entry: &Self::Entry, component: &str) -> Option<Risk> {
        entry.as_ref().filter(|it| it.allow_plain && it.broker.starts_with("mqtt:"))?;
        let text = format!(
            "The messages and the password of `{component}` may travel in clear. Use mqtts://, and remove `components.{component}.grant.mqtt.allow-plain`."
        );
        Some(Risk { id: "plain-broker", text, needs_distrust: false })
    }

    fn link<T: SandboxView>(linker: &mut Linker<T>, _: WasiSubset) -> wasmtime::Result<()> {
        // The messages themselves come through an export.
        delivery::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
    }
}
