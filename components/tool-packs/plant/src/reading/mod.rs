//! From a row of a file or a device's message to readings. Both take this one way in.

pub mod dates;
mod layout;
pub mod metrics;
pub mod numbers;
mod problem;
pub mod quality;
mod reader;
pub mod units;

use std::borrow::Cow;
use std::rc::Rc;

use jiff::tz::TimeZone;

pub use self::layout::Layout;
pub use self::problem::{Problem, TABLE};
pub use self::reader::{Given, Reader, Record, is_impossible, stated_units};

/// One value of one metric. Its device, metric and time are its identity.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Its id.
    pub device: Rc<str>,
    /// Such as `temp` or `vibration_x`.
    pub metric: Rc<str>,
    /// Milliseconds since 1970.
    pub at: i64,
    /// A bad reading may have none.
    pub value: Option<f64>,
    /// What `value` is in, after any conversion. Empty if nothing says.
    pub unit: Cow<'static, str>,
    /// Why it is not to be trusted, in its source's words. A good reading has none.
    pub quality: Option<Box<str>>,
    /// The row or the message that it came from.
    pub origin: usize,
}

/// The parts of a record besides its named metrics.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Device,
    Time,
    Date,
    Zone,
    Metric,
    Value,
    Quality,
    Unit,
}

impl Part {
    /// Those that change what a record's numbers mean.
    pub const QUALIFIERS: [Self; 3] = [Self::Value, Self::Quality, Self::Unit];

    pub const ALL: [Self; 8] = {
        use Part::*;
        [Device, Time, Date, Zone, Metric, Value, Quality, Unit]
    };
}

/// A cell of a file, or a member of a message.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell<'a> {
    pub text: &'a str,
    /// A workbook or JSON holds it as a number, so its point is a decimal point.
    pub is_number: bool,
}

impl<'a> Cell<'a> {
    pub fn text(text: &'a str) -> Self {
        Self { text, is_number: false }
    }

    /// Whether it is empty, or what people and programs write for that.
    pub fn is_missing(self) -> bool {
        const NOTHING: [&str; 10] = ["", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "null"];
        !self.is_number
            && self.text.len() <= 4
            && NOTHING.iter().any(|it| it.eq_ignore_ascii_case(self.text))
    }
}

/// How a source writes what could be read in two ways.
#[derive(Clone, Default)]
pub struct Conventions {
    pub decimal: Option<numbers::Decimal>,
    /// Only the format speaks for `decimal`, which is enough for 1.234 and not for "1,234".
    pub is_decimal_assumed: bool,
    pub date_order: Option<dates::DateOrder>,
    /// The operator has given the order, so even `01/02/26` has one meaning.
    pub is_order_given: bool,
    pub zone: Option<TimeZone>,
    /// The zone was given for this very file, and is not just the plant's.
    pub is_zone_given: bool,
}
