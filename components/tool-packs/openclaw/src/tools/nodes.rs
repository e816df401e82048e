//! Nodes: the phones and computers that run commands for the gateway.

use creel_sdk::{Output, Result};

use super::devices::REQUEST;
use super::{KEY, OLD};
use crate::argument::{Argument, any, choice, count, text};
use crate::call::Call;
use crate::row::{Bound, Row, method};

pub const NODES_ONLY: &str = "Gateways accept it only from a node, so it fails here.";
const NODE: Argument = text("nodeId").required();
const BY_NODE: Bound = Bound::By("nodeId");

pub const TOOLS: &[Row] = &[
    method("node.list").bound(Bound::Listing("nodeId")).run(list),
    method("node.describe").takes(&[NODE]).bound(BY_NODE),
    method("node.invoke").run(invoke).waits().bound(BY_NODE).takes(&[
        NODE,
        text("command").required().about("One that openclaw_node_describe lists."),
        text("method").alias("command"),
        any("params").about("The command's own."),
        count("timeoutMs"),
        KEY,
    ]),
    method("node.rename").bound(BY_NODE).takes(&[
        NODE,
        text("displayName").required(),
        text("newName").alias("displayName"),
        text("name").alias("displayName"),
    ]),
    method("node.pending.enqueue").bound(BY_NODE).takes(&[
        NODE,
        choice("type", &["status.request", "location.request"]).or("status.request"),
    ]),
    method("node.pair.list").bound(Bound::Listing("nodeId")),
    method("node.pair.approve").takes(REQUEST),
    method("node.pair.reject").takes(REQUEST),
    method("node.pair.request").note(OLD).takes(&[
        text("nodeId"),
        text("displayName"),
        text("platform"),
    ]),
    method("node.pair.verify").note(OLD).takes(&[text("nodeId"), text("token")]),
    method("node.invoke.result").note(NODES_ONLY).takes(&[text("invocationId")]),
    method("node.event").note(NODES_ONLY).takes(&[text("event"), text("nodeId")]),
    method("node.pending.pull").note(NODES_ONLY).takes(&[text("nodeId")]),
    method("node.pending.drain").note(NODES_ONLY).takes(&[text("nodeId")]),
    method("node.pending.ack").note(NODES_ONLY).takes(&[text("nodeId"), text("itemId")]),
    method("node.canvas.capability.refresh").note(NODES_ONLY),
];

fn invoke(mut call: Call) -> Result<Output> {
    call.read_spelt_freely("params")?;
    call.send()
}

fn list(mut call: Call) -> Result<Output> {
    let mut payload = call.fetch()?;
    // It could name a node outside the caller's scope, and that node's own entry says `active`.
    payload.as_object_mut().and_then(|fields| fields.shift_remove("activeNodeId"));
    call.reply(payload)
}
