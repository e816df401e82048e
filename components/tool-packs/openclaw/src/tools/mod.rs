//! The tools, a table for each part of the gateway.

mod agents;
mod approvals;
mod config;
mod cron;
mod devices;
mod events;
mod last_read;
mod logs;
mod methods;
mod nodes;
mod sessions;
mod setup;
mod skills;
mod system;
mod turns;
mod usage;
mod voice;

use crate::argument::{Argument, count_to, text};
use crate::call::MAX_WAIT_MS;
use crate::row::Row;

const TABLES: &[&[Row]] = &[
    setup::TOOLS,
    methods::TOOLS,
    system::TOOLS,
    cron::TOOLS,
    turns::TOOLS,
    sessions::TOOLS,
    events::TOOLS,
    logs::TOOLS,
    agents::TOOLS,
    config::TOOLS,
    skills::TOOLS,
    approvals::TOOLS,
    devices::TOOLS,
    nodes::TOOLS,
    voice::TOOLS,
];

/// How long a tool waits unless told. Most clients give up on a call after a minute.
const DEFAULT_WAIT_MS: u64 = 30_000;

const OLD: &str = "Older gateways only.";
const AGENT: Argument = text("agentId");
const KEY: Argument = text("idempotencyKey").about("Made for you. Repeat one only to retry.");
const TIMEOUT: Argument = count_to("timeoutMs", MAX_WAIT_MS).usually(DEFAULT_WAIT_MS);

pub fn all<'a>() -> impl Iterator<Item = &'a Row> {
    TABLES.iter().copied().flatten()
}

#[cfg(test)]
mod tests;
