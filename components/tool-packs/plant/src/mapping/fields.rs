//! The fields of devices, work orders and readings, and the names that they go by unmapped.

use super::{Mapping, Target};
use crate::text;

pub struct Field {
    pub name: &'static str,
    /// Its column in the store. A reading's fields have none.
    pub stored_as: &'static str,
    pub form: Form,
    /// Other names, squeezed, with spaces between them. Those after a `|` are guesses, which count
    /// only where nothing names the field better.
    aliases: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Fit for a topic and a scope.
    DeviceId,
    /// Short, and never empty.
    Label,
    Text,
    Status,
    /// A date, or a date and a time.
    Day,
    /// It is part of a reading, and read with the other parts.
    Reading,
}

/// How surely a name stands for a field, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Mapped,
    Own,
    Alias,
    Guess,
}

const fn field(
    name: &'static str,
    stored_as: &'static str,
    form: Form,
    aliases: &'static str,
) -> Field {
    Field { name, stored_as, form, aliases }
}

macro_rules! device_or {
    ($more:literal) => {
        concat!(
            "device deviceno equipmentid machineid 设备 设备id 设备编号 | assetid asset assetno assetnum \
             assetnumber assettag equipment equipmentno equipmentnumber machine machineno devicename ",
            $more
        )
    };
}

#[rustfmt::skip]
pub static DEVICES: [Field; 10] = [
    field("deviceId", "device", Form::DeviceId, device_or!("id tag")),
    field("model", "model", Form::Label, "devicemodel 型号 设备型号 | modelno modelnumber type"),
    field("location", "location", Form::Text, "位置 安装位置"),
    field("commissionedAt", "commissioned_at", Form::Day, "commissioned commissionedon commissioningdate 投运日期"),
    field("serialNo", "serial_no", Form::Text, "serial serialnumber 序列号"),
    field("assetNo", "asset_no", Form::Text, "asset assetnumber 资产编号"),
    field("calibration", "calibration", Form::Text, "校准"),
    field("department", "department", Form::Text, "部门"),
    field("price", "price", Form::Text, "purchaseprice 价格"),
    field("supplierContact", "supplier_contact", Form::Text, "supplier 供应商联系方式"),
];

#[rustfmt::skip]
pub static WORK_ORDERS: [Field; 8] = [
    field("deviceId", "device", Form::DeviceId, device_or!("")),
    field("orderNo", "order_no", Form::Label, "order ordernumber workorder workorderno 工单号 工单编号 | wo woid wono wonum wonumber orderid workorderid workordernumber"),
    field("status", "status", Form::Status, "state 状态 | wostatus orderstatus"),
    field("handledAt", "handled_at", Form::Day, "handled handledon 处理时间 | actfinish actualfinish completed completedat completedon completeddate completiondate datecompleted closedat closedon closeddate dateclosed"),
    field("handler", "handler", Form::Text, "handledby 处理人"),
    field("cost", "cost", Form::Text, "费用"),
    field("remarks", "remarks", Form::Text, "internalremarks 备注"),
    field("complaints", "complaints", Form::Text, "complaint 投诉"),
];

/// In the order of [`Part`](crate::reading::Part).
#[rustfmt::skip]
pub static READINGS: [Field; 8] = [
    field("deviceId", "", Form::Reading, device_or!("")),
    field("time", "", Form::Reading, "timestamp datetime 时间 采集时间 ts | t timeutc timestamputc datetimeutc utc utctime localtime timems timestampms epoch unixtime measuredat recordedat uhrzeit zeit zeitstempel"),
    field("date", "", Form::Reading, "日期 | datum"),
    field("zone", "", Form::Reading, "timezone tz utcoffset"),
    field("metric", "", Form::Reading, "tag tagname 测点 位号 | point pointname signal parameter variable measurement channel sensor name id type key"),
    field("value", "", Form::Reading, "数值 值 | val v reading pv wert"),
    field("quality", "", Form::Reading, "质量 | q qual qualitycode dataquality"),
    field("unit", "", Form::Reading, "units 单位 | uom engunits unitofmeasure einheit"),
];

/// Members of JSON that only hold others, and are no part of their names.
const WRAPPERS: &str =
    "d data values payload metrics measurements readings sensors fields telemetry tags meta header";

pub fn all() -> impl Iterator<Item = &'static Field> {
    DEVICES.iter().chain(&WORK_ORDERS).chain(&READINGS)
}

/// `temp` for `data.temp`.
pub fn unwrapped(mut name: &str) -> &str {
    while let Some((first, rest)) = name.split_once('.')
        && WRAPPERS.split(' ').any(|it| it.eq_ignore_ascii_case(first))
    {
        name = rest;
    }
    name
}

impl Field {
    pub fn is_required(&self) -> bool {
        matches!(self.form, Form::DeviceId | Form::Label | Form::Status)
    }

    /// Whether a name is this field's, whatever remark follows it.
    fn rank(&self, bare: &str) -> Option<Rank> {
        let (aliases, guesses) = self.aliases.split_once('|').unwrap_or((self.aliases, ""));
        let is_among = |words: &str| words.split_whitespace().any(|word| word == bare);
        let ranks = [
            (self.name.eq_ignore_ascii_case(bare), Rank::Own),
            (is_among(aliases), Rank::Alias),
            (is_among(guesses), Rank::Guess),
        ];
        // `zone` by itself is more often a part of the plant.
        let is_other_zone = self.name == "zone" && bare == "zone";
        ranks.into_iter().find(|(is_it, _)| *is_it && !is_other_zone).map(|(_, rank)| rank)
    }
}

/// For each field, the places of the names that stand for it best, and how surely they do.
pub fn assign(fields: &[Field], names: &[&str], mapping: &Mapping) -> Vec<(Rank, Vec<usize>)> {
    let mut assigned = vec![(Rank::Guess, Vec::new()); fields.len()];
    for (place, name) in names.iter().enumerate() {
        let plain = text::plain(unwrapped(name));
        let bare = text::squeeze(plain.split(['(', '[', ',']).next().unwrap_or_default());
        for (field, best) in fields.iter().zip(&mut assigned) {
            let rank = match mapping.name(name) {
                Some(Target::Field(own)) if fields.iter().any(|it| it.name == *own) => {
                    (field.name == *own).then_some(Rank::Mapped)
                }
                // One mapping serves every kind of file, and this kind cannot do without the column.
                Some(Target::Ignore | Target::Metric(_)) => {
                    field.rank(&bare).filter(|_| field.is_required()).map(|_| Rank::Guess)
                }
                _ => field.rank(&bare),
            };
            match rank {
                Some(rank) if rank < best.0 => *best = (rank, vec![place]),
                Some(rank) if rank == best.0 => best.1.push(place),
                _ => {}
            }
        }
    }
    assigned
}
