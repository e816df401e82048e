//! What a component gets: the part of its request that the operator granted.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;
use wildmatch::WildMatch;

use super::mqtt::Subscription;
use super::own_files::is_within;
use super::resolved::{Origin, Place, ResolvedGrants};
use super::sql::Engine;
use crate::config::GrantEntry;
use crate::contract::component::{Capability, Store};
use crate::gateway::MethodTraits;
use crate::text::matches_any;

#[derive(Debug, Default)]
pub struct Grant {
    pub(super) component: String,
    gateway: Both<Vec<WildMatch>>,
    gateway_events: Both<Vec<WildMatch>>,
    gateway_raw: Both<bool>,
    gateway_admin: Both<bool>,
    counters: Both<bool>,
    http: Both<Vec<String>, Vec<Origin>>,
    dirs: Stores,
    dir_links: Vec<PathBuf>,
    env: Both<Vec<String>>,
    sql: Stores<Engine>,
    /// There if a broker is granted, though none of the topics may have been asked for.
    pub mqtt: Option<Subscription>,
}

#[derive(Debug, Default)]
struct Both<A, G = A> {
    asked: A,
    granted: G,
}

type Stores<At = PathBuf> = Both<Vec<Store>, Vec<Place<At>>>;

impl<At> Stores<At> {
    /// `None` is any of them.
    fn look_up(&self, name: Option<&str>, writing: bool) -> Both<bool> {
        let fits = |its_name: &str, writable| {
            name.is_none_or(|name| name == its_name || its_name == "*") && (writable || !writing)
        };
        Both {
            asked: self.asked.iter().any(|store| fits(&store.name, store.writable)),
            granted: self.granted.iter().any(|place| fits(&place.name, place.writable)),
        }
    }
}

impl<T> Both<T> {
    fn map<U>(&self, view: impl Fn(&T) -> U) -> Both<U> {
        Both { asked: view(&self.asked), granted: view(&self.granted) }
    }
}

/// One use of a capability.
#[derive(Clone, Copy)]
pub enum Use<'a> {
    Method(&'a str),
    /// The state of a connection, which any gateway grant includes.
    Status,
    /// Any event at all.
    Events,
    Event(&'a str),
    Raw,
    Admin,
    Counters,
    /// An origin, in its usual spelling.
    Http(&'a str),
    /// One directory, or any.
    Dir {
        name: Option<&'a str>,
        writing: bool,
    },
    Env(&'a str),
    Sql {
        name: &'a str,
        writing: bool,
    },
}

impl Use<'_> {
    /// The key under `grant` that governs it.
    fn key(self) -> &'static str {
        match self {
            Self::Method(_) | Self::Status => "gateway",
            Self::Events | Self::Event(_) => "gateway-events",
            Self::Raw => "gateway-raw",
            Self::Admin => "gateway-admin",
            Self::Counters => "counters",
            Self::Http(_) => "http",
            Self::Dir { .. } => "dirs",
            Self::Env(_) => "env",
            Self::Sql { .. } => "sql",
        }
    }
}

/// Fit for the audit log: it quotes a method only if the reviewed table has it.
impl fmt::Display for Use<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Method(method) if MethodTraits::of(method).known => {
                write!(f, "gateway method {method}")
            }
            other => f.write_str(other.key()),
        }
    }
}

impl Grant {
    pub fn new(
        component: &str,
        asked: &[Capability],
        granted: &GrantEntry,
        resolved: ResolvedGrants,
    ) -> Self {
        let patterns =
            |patterns: &[String]| patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let mut grant = Self { component: component.into(), ..Self::default() };
        grant.gateway.granted = patterns(&granted.gateway);
        grant.gateway_events.granted = patterns(&granted.gateway_events);
        grant.gateway_raw.granted = granted.gateway_raw;
        grant.gateway_admin.granted = granted.gateway_admin;
        grant.counters.granted = granted.counters;
        grant.http.granted = resolved.origins;
        grant.dirs.granted = resolved.dirs;
        grant.dir_links = resolved.dir_links;
        grant.env.granted.clone_from(&granted.env);
        grant.sql.granted = resolved.databases;
        let mut topics = Vec::new();
        for capability in asked {
            match capability {
                Capability::Gateway(pattern) => grant.gateway.asked.push(WildMatch::new(pattern)),
                Capability::GatewayEvents(pattern) => {
                    grant.gateway_events.asked.push(WildMatch::new(pattern))
                }
                Capability::GatewayRaw => grant.gateway_raw.asked = true,
                Capability::GatewayAdmin => grant.gateway_admin.asked = true,
                Capability::Counters => grant.counters.asked = true,
                Capability::Http(origin) => grant.http.asked.push(
                    Url::parse(origin)
                        .map_or(origin.clone(), |url| url.origin().ascii_serialization()),
                ),
                Capability::Dir(store) => grant.dirs.asked.push(store.clone()),
                Capability::Env(name) => grant.env.asked.push(name.clone()),
                Capability::Sql(store) => grant.sql.asked.push(store.clone()),
                Capability::Mqtt(filter) => topics.push(filter.clone()),
            }
        }
        grant.mqtt = resolved.broker.map(|broker| broker.subscription(&topics));
        grant
    }

    fn look_up(&self, wanted: Use) -> Both<bool> {
        match wanted {
            Use::Method(method) => self.gateway.map(|patterns| matches_any(patterns, method)),
            Use::Status => self.gateway.map(|patterns| !patterns.is_empty()),
            Use::Events => self.gateway_events.map(|patterns| !patterns.is_empty()),
            Use::Event(event) => self.gateway_events.map(|patterns| matches_any(patterns, event)),
            Use::Raw => self.gateway_raw.map(bool::clone),
            Use::Admin => self.gateway_admin.map(bool::clone),
            Use::Counters => self.counters.map(bool::clone),
            Use::Http(origin) => Both {
                asked: self.http.asked.iter().any(|asked| asked == "*" || asked == origin),
                granted: self.origin(origin).is_some(),
            },
            Use::Dir { name, writing } => self.dirs.look_up(name, writing),
            Use::Env(name) => self.env.map(|names| names.iter().any(|listed| listed == name)),
            Use::Sql { name, writing } => self.sql.look_up(Some(name), writing),
        }
    }

    /// What the operator says of an origin. It does not follow that the component may use it.
    pub(super) fn origin(&self, origin: &str) -> Option<&Origin> {
        self.http.granted.iter().find(|granted| granted.origin == origin)
    }

    /// Where a database is. It does not follow that the component may use it.
    pub(super) fn database(&self, name: &str) -> Option<&Engine> {
        self.sql.granted.iter().find(|place| place.name == name).map(|place| &place.at)
    }

    /// The directories that the component gets, and whether it may write to each.
    pub(super) fn dirs(&self) -> impl Iterator<Item = (&Place, bool)> {
        self.dirs.granted.iter().filter_map(|place| {
            let allows = |writing| self.allows(Use::Dir { name: Some(&place.name), writing });
            allows(false).then(|| (place, allows(true)))
        })
    }

    /// The names and the paths of those directories.
    pub fn directories(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.dirs().map(|(place, _)| (&*place.name, &*place.at))
    }

    /// A place through which this component could change what the other's directories hold.
    pub fn could_change(&self, other: &Self) -> Option<&Path> {
        let dirs = self.dirs().filter_map(|(place, writable)| writable.then_some(&*place.at));
        let databases = self.sql.granted.iter().filter_map(|place| match &place.at {
            Engine::Sqlite(file) if place.writable => Some(&**file),
            _ => None,
        });
        dirs.chain(databases).find(|path| {
            other.directories().any(|(_, theirs)| is_within(path, theirs))
                || other.dir_links.iter().any(|theirs| is_within(theirs, path))
        })
    }

    pub fn has_writable_dir(&self) -> bool {
        self.dirs().any(|(_, writable)| writable)
    }

    /// The environment variables that the component gets.
    pub(super) fn variables(&self) -> impl Iterator<Item = &String> {
        self.env.granted.iter().filter(|name| self.allows(Use::Env(name)))
    }

    pub fn allows(&self, wanted: Use) -> bool {
        let Both { asked, granted } = self.look_up(wanted);
        asked && granted
    }

    /// The error says who must change what.
    pub fn require(&self, wanted: Use) -> Result<(), String> {
        let component = &self.component;
        let (key, Both { asked, granted }) = (wanted.key(), self.look_up(wanted));
        let what = || match wanted {
            Use::Dir { name: Some(name), writing: true } | Use::Sql { name, writing: true } => {
                format!("`{key}` for `{name}` as `writable`")
            }
            Use::Method(name)
            | Use::Event(name)
            | Use::Http(name)
            | Use::Env(name)
            | Use::Dir { name: Some(name), .. }
            | Use::Sql { name, .. } => format!("`{key}` for `{name}`"),
            _ => format!("`{key}`"),
        };
        match (asked, granted) {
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
