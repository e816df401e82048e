//! The columns of each kind of file.

use crate::text;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The machines.
    Devices,
    /// Their maintenance.
    WorkOrders,
    /// Their sensors' history.
    Readings,
}

#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub stored_as: &'static str,
    pub form: Form,
    /// Other headings, squeezed, with spaces between them.
    aliases: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Fit for a topic and a scope.
    DeviceId,
    /// Short, and never empty.
    Label,
    Text,
    Status,
    /// With the spellings of its unit, squeezed.
    Measure(&'static [&'static str]),
    /// A reading's time.
    Instant,
    /// A date, or a date and a time.
    Day,
}

const fn field(
    name: &'static str,
    stored_as: &'static str,
    form: Form,
    aliases: &'static str,
) -> Field {
    Field { name, stored_as, form, aliases }
}

/// Known so that a column in one of them is refused, and not passed over.
const OTHER_UNITS: [&str; 7] = ["f", "degf", "fahrenheit", "k", "g", "ips", "um"];

const DEVICE: &str = "device deviceno equipmentid machineid 设备 设备id 设备编号";

#[rustfmt::skip]
const DEVICES: [Field; 10] = [
    field("deviceId", "device", Form::DeviceId, DEVICE),
    field("model", "model", Form::Label, "devicemodel 型号 设备型号"),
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
const WORK_ORDERS: [Field; 8] = [
    field("deviceId", "device", Form::DeviceId, DEVICE),
    field("orderNo", "order_no", Form::Label, "order ordernumber workorder workorderno 工单号 工单编号"),
    field("status", "status", Form::Status, "state 状态"),
    field("handledAt", "handled_at", Form::Day, "handled handledon 处理时间"),
    field("handler", "handler", Form::Text, "handledby 处理人"),
    field("cost", "cost", Form::Text, "费用"),
    field("remarks", "remarks", Form::Text, "internalremarks 备注"),
    field("complaints", "complaints", Form::Text, "complaint 投诉"),
];

#[rustfmt::skip]
const READINGS: [Field; 6] = [
    field("deviceId", "device", Form::DeviceId, DEVICE),
    field("time", "at_ms", Form::Instant, "timestamp datetime 时间 采集时间"),
    field("temp", "temperature", Form::Measure(&["c", "degc", "celsius"]), "temperature 温度"),
    field("vibration", "vibration", Form::Measure(&["mms", "mmsrms"]), "vib 振动"),
    field("quality", "quality", Form::Text, "质量"),
    field("unit", "unit", Form::Text, "单位"),
];

impl Kind {
    pub(super) fn fields(self) -> &'static [Field] {
        match self {
            Self::Devices => &DEVICES,
            Self::WorkOrders => &WORK_ORDERS,
            Self::Readings => &READINGS,
        }
    }

    /// How many of the first fields tell one record from another.
    pub(crate) fn keys(self) -> usize {
        if self == Self::Devices { 1 } else { 2 }
    }
}

impl Field {
    pub(super) fn is_required(&self) -> bool {
        matches!(self.form, Form::DeviceId | Form::Label | Form::Status | Form::Instant)
    }

    /// If the heading names this field, what it adds, squeezed: the `c` of `Temp (°C)` or `temp_c`.
    pub(super) fn named_by(&self, heading: &str) -> Option<String> {
        let heading = text::plain(heading);
        let (name, remark) = heading.split_once(['(', '[']).unwrap_or((&heading, ""));
        let (name, own) = (text::squeeze(name), text::squeeze(self.name));
        let is_unit = |rest: &str| match self.form {
            Form::Measure(units) => units.contains(&rest) || OTHER_UNITS.contains(&rest),
            _ => false,
        };
        let mut rests =
            self.aliases.split(' ').chain([&*own]).filter_map(|it| name.strip_prefix(it));
        let rest = rests.find(|rest| rest.is_empty() || is_unit(rest))?;
        Some(rest.to_owned() + &text::squeeze(remark))
    }
}
