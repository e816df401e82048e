//! What a component gets: the part of its request that the operator granted.

use std::fmt;
use std::path::{Path, PathBuf};

use wasmtime::component::Linker;

use super::capability::{Capability, Credential, Risk, SandboxView, Site, Summary, WasiSubset};
use super::own_files::is_within;
use super::{counters, dirs, env, gateway, gateway_admin, http, mqtt, sql};
use crate::config::{Config, GrantEntry, Home};
use crate::contract::ConfigError;
use crate::contract::component::Capability as Requested;

/// Joins each key of `GrantEntry` and each case of the contract's `capability` to its module. A
/// key or a case that is missing here does not compile.
macro_rules! capabilities {
    ($($field:ident: $kind:ty = $case:pat => $request:expr,)*) => {
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct Grant {
            pub(super) component: String,
            /// Changes with the component's code, its configuration and its grant.
            pub(super) version: String,
            $(pub(super) $field: $kind,)*
        }

        impl Grant {
            /// The operator's side. A mistake's key is under the component's `grant`.
            pub fn resolve(component: &str, entry: &GrantEntry, site: &Site) -> Result<Self, ConfigError> {
                credentials(entry).iter().for_each(|credential| credential.mask(site.home));
                let GrantEntry { $($field),* } = entry;
                Ok(Self { component: component.into(), version: String::new(), $($field: <$kind>::resolve($field, site)?,)* })
            }

            /// The component's side.
            pub fn add_request(&mut self, requested: &Requested) {
                match requested {
                    $($case => self.$field.add_request($request),)*
                }
            }
        }

        pub fn describe(requested: &Requested) -> Description<'_> {
            match requested {
                $($case => Description {
                    key: <$kind>::KEY,
                    reads_private_data: <$kind>::READS_PRIVATE_DATA,
                    summary: <$kind>::describe($request),
                },)*
            }
        }

        pub(super) fn credentials(entry: &GrantEntry) -> Vec<Credential<'_>> {
            [$(<$kind>::credentials(&entry.$field)),*].into_iter().flatten().collect()
        }

        pub fn risks(component: &str, entry: &GrantEntry) -> Vec<Risk> {
            [$(<$kind>::risk(&entry.$field, component)),*].into_iter().flatten().collect()
        }

        /// The keys under which anything is granted.
        pub fn granted_keys(entry: &GrantEntry) -> Vec<&'static str> {
            let nothing = GrantEntry::default();
            [$((entry.$field != nothing.$field).then_some(<$kind>::KEY)),*].into_iter().flatten().collect()
        }

        pub(super) fn link<T: SandboxView>(linker: &mut Linker<T>, subset: WasiSubset) -> wasmtime::Result<()> {
            $(<$kind>::link(linker, subset)?;)*
            Ok(())
        }
    };
}

capabilities! {
    gateway: gateway::Methods = Requested::Gateway(pattern) => pattern,
    gateway_events: gateway::Events = Requested::GatewayEvents(pattern) => pattern,
    gateway_raw: gateway::Raw = Requested::GatewayRaw => &(),
    gateway_admin: gateway_admin::Admin = Requested::GatewayAdmin => &(),
    counters: counters::Counters = Requested::Counters => &(),
    http: http::Origins = Requested::Http(origin) => origin,
    mqtt: mqtt::Topics = Requested::Mqtt(filter) => filter,
    env: env::Variables = Requested::Env(name) => name,
    dirs: dirs::Dirs = Requested::Dir(store) => store,
    sql: sql::Databases = Requested::Sql(store) => store,
}

impl<'a> Site<'a> {
    pub fn new(
        config: &'a Config,
        home: &'a Home,
        component_files: &'a dyn Fn() -> Vec<PathBuf>,
    ) -> Self {
        let credentials =
            config.components.values().flat_map(|it| credentials(&it.grant)).collect();
        Self { config, home, credentials, component_files, own_files: Default::default() }
    }
}

/// A component's request, in an operator's terms.
pub struct Description<'a> {
    pub key: &'static str,
    pub reads_private_data: bool,
    pub summary: Summary<'a>,
}

/// One use of a capability, and whether each side allows it.
#[derive(Clone, Copy)]
pub(super) struct Use<'a> {
    key: &'static str,
    /// The method, origin, variable or store.
    name: Option<&'a str>,
    /// Whether the grant must say `writable`.
    pub writing: bool,
    asked: bool,
    granted: bool,
}

impl<'a> Use<'a> {
    pub fn of<C: Capability>(name: Option<&'a str>, asked: bool, granted: bool) -> Self {
        Self { key: C::KEY, name, writing: false, asked, granted }
    }

    pub fn is_allowed(self) -> bool {
        self.asked && self.granted
    }

    /// The error says who must change what.
    pub fn require(self, component: &str) -> Result<(), String> {
        let key = self.key;
        let what = || match (self.name, self.writing) {
            (Some(name), true) => format!("`{key}` for `{name}` as `writable`"),
            (Some(name), false) => format!("`{key}` for `{name}`"),
            (None, _) => format!("`{key}`"),
        };
        match (self.asked, self.granted) {
            (true, true) => Ok(()),
            (true, false) => Err(format!(
                "The component `{component}` was not granted {}. The operator can add it to `components.{component}.grant.{key}` in creel.toml.",
                what()
            )),
            (false, _) => Err(format!(
                "The component `{component}` did not ask for {}. Its author must list it among its capabilities, and the operator in `components.{component}.grant.{key}`.",
                what()
            )),
        }
    }
}

/// Fit for the audit log, so without the name, which the component chose.
impl fmt::Display for Use<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.key)
    }
}

impl Grant {
    /// Says what the grant is for, so that nothing cached under another version is found.
    pub fn bind_to(&mut self, code_and_config: &str) {
        let parts = (code_and_config, format!("{self:?}"), self.http.credential_values());
        self.version = crate::text::digest(crate::text::json(&parts));
    }

    /// What to do about each origin whose key has not been stored.
    pub fn missing_keys(&self) -> impl Iterator<Item = String> {
        self.http.missing_keys()
    }

    /// The names and the paths of the directories that the component gets.
    pub fn directories(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.dirs.usable().map(|(place, _)| (&*place.name, &*place.at))
    }

    /// The same directories, and whether each may be changed.
    pub fn directory_rights(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.dirs.usable().map(|(place, writable)| (&*place.at, writable))
    }

    pub fn has_writable_dir(&self) -> bool {
        self.dirs.usable().any(|(_, writable)| writable)
    }

    /// A place through which this component could change what the other's directories hold.
    pub fn could_change(&self, other: &Self) -> Option<&Path> {
        let dirs =
            self.dirs.usable().filter_map(|(place, writable)| writable.then_some(&*place.at));
        dirs.chain(self.sql.writable_files()).find(|path| {
            other.directories().any(|(_, theirs)| is_within(path, theirs))
                || other.dirs.links.iter().any(|theirs| is_within(theirs, path))
        })
    }

    pub fn reaches_gateways(&self) -> bool {
        self.gateway.any().is_allowed()
    }

    /// There if a broker is granted, though none of the topics may have been asked for.
    pub fn subscription(&self) -> Option<&mqtt::Subscription> {
        self.mqtt.0.as_ref()
    }
}
