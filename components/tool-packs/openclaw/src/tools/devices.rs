//! The devices that are paired with the gateway.

use crate::argument::{Argument, text};
use crate::row::{Bound, Row, method};

pub const REQUEST: &[Argument] = &[text("requestId").required()];
const DEVICE: Argument = text("deviceId").required();
const TOKEN: &[Argument] = &[DEVICE, text("role").or("operator")];
const BY_DEVICE: Bound = Bound::By("deviceId");

pub const TOOLS: &[Row] = &[
    method("device.pair.list").bound(Bound::Listing("deviceId")),
    method("device.pair.approve").takes(REQUEST),
    method("device.pair.reject").takes(REQUEST),
    method("device.pair.remove").takes(&[DEVICE]).bound(BY_DEVICE),
    method("device.token.revoke").takes(TOKEN).bound(BY_DEVICE),
    method("device.token.rotate").takes(TOKEN).bound(BY_DEVICE),
];
