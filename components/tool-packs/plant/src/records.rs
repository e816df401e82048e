//! `db_query_device` and `db_query_workorder`. What is withheld is never selected.

use creel_sdk::{Json, Result, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::listing::Listing;
use crate::store::{self, DATABASE};

pub fn device_tool() -> Tool {
    Tool::read(
        "db_query_device",
        "Gives a device's model, location and date of commissioning.",
        |Device { device_id }| store::device(&device_id).map(Json),
    )
}

pub fn work_order_tool() -> Tool {
    Tool::read(
        "db_query_workorder",
        "Lists a device's work orders: those not yet handled, then the latest.",
        work_orders,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Device {
    /// Such as DEV-003.
    device_id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct WorkOrders {
    /// Such as DEV-003.
    device_id: String,
    /// By default, all.
    status: Option<Status>,
    /// 10 by default, at most 30.
    #[schemars(range(min = 1), extend("default" = 10))]
    limit: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Open,
    Closed,
    All,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct WorkOrder {
    pub order_no: String,
    pub status: String,
    pub handled_at: Option<String>,
}

/// A cancelled order is not open, and will never be handled.
const READ: &str = "
    SELECT order_no, status, handled_at FROM work_orders
    WHERE device = $1 AND ($2 = 'all' OR (status = 'open') = ($2 = 'open'))
    ORDER BY handled_at IS NOT NULL OR status = 'cancelled', handled_at IS NULL, handled_at DESC, order_no DESC
    LIMIT $3";

/// The first of a device's orders, and whether there are more. `status` is open, closed or all.
pub fn first_orders(device: &str, status: &str, limit: usize) -> Result<(Vec<WorkOrder>, bool)> {
    let params = [device.into(), status.into(), (limit as i64 + 1).into()];
    let mut orders: Vec<WorkOrder> = DATABASE.query(READ, &params)?;
    let has_more = orders.len() > limit;
    orders.truncate(limit);
    Ok((orders, has_more))
}

fn work_orders(WorkOrders { device_id, status, limit }: WorkOrders) -> Result<Listing> {
    let mut listing = Listing::default();
    let limit = listing.bound("limit", limit.unwrap_or(10), 30);
    let status = match status.unwrap_or(Status::All) {
        Status::Open => "open",
        Status::Closed => "closed",
        Status::All => "all",
    };
    store::device(&device_id)?;
    let (orders, has_more) = first_orders(&device_id, status, limit)?;
    if has_more {
        listing.note("There are older work orders than these.");
    }
    Ok(listing.with("items", orders))
}
