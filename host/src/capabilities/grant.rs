//! What a component gets: the part of its request that the operator granted.

use std::fmt;

use wildmatch::WildMatch;

use crate::config::GrantEntry;
use crate::contract::component::Capability;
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
}

#[derive(Debug, Default)]
struct Both<T> {
    asked: T,
    granted: T,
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
    pub fn new(component: &str, asked: &[Capability], granted: &GrantEntry) -> Self {
        let patterns =
            |patterns: &[String]| patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        let mut grant = Self { component: component.into(), ..Self::default() };
        grant.gateway.granted = patterns(&granted.gateway);
        grant.gateway_events.granted = patterns(&granted.gateway_events);
        grant.gateway_raw.granted = granted.gateway_raw;
        grant.gateway_admin.granted = granted.gateway_admin;
        grant.counters.granted = granted.counters;
        for capability in asked {
            match capability {
                Capability::Gateway(pattern) => grant.gateway.asked.push(WildMatch::new(pattern)),
                Capability::GatewayEvents(pattern) => {
                    grant.gateway_events.asked.push(WildMatch::new(pattern))
                }
                Capability::GatewayRaw => grant.gateway_raw.asked = true,
                Capability::GatewayAdmin => grant.gateway_admin.asked = true,
                Capability::Counters => grant.counters.asked = true,
                Capability::Http(_)
                | Capability::Dir(_)
                | Capability::Env(_)
                | Capability::Sql(_)
                | Capability::Mqtt(_) => {}
            }
        }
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
        }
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
            Use::Method(name) | Use::Event(name) => format!("`{key}` for `{name}`"),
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
