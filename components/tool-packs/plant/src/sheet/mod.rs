//! From a CSV file or a workbook, as people save them, to checked rows. It uses no capability.
//!
//! ```
//! use std::io::Cursor;
//!
//! use creel_plant::sheet::{Config, Options, Readings};
//!
//! let file = Cursor::new("Pump house\n\nDevice;Time;Temp (°F)\nP-1;2026-03-01 09:00Z;160,7\n");
//! let (config, now) = (Config::default(), 1_800_000_000_000);
//! let readings = Readings::open(file, &Options::default(), &config, now)?.all()?;
//! assert_eq!((readings[0].value, &*readings[0].unit), (Some(71.5), "°C"));
//! # Ok::<(), creel_plant::sheet::Fault>(())
//! ```

mod delimited;
mod faults;
mod folds;
mod header;
mod line;
mod readings;
mod records;
mod survey;
mod table;
#[cfg(test)]
mod tests;
#[cfg(target_family = "wasm")]
mod workbook;

use std::collections::BTreeMap;

pub use self::faults::Fault;
pub(crate) use self::faults::Faults;
pub use self::readings::Readings;
pub use self::records::{Kind, Records};
pub use crate::config::Config;
pub use crate::reading::Reading;
pub use crate::reading::dates::DateOrder;
pub use crate::reading::numbers::Decimal;

/// What the operator says of a file that does not say it itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A label such as `gbk`.
    pub encoding: Option<String>,
    /// An offset, or a name in the time zone database.
    pub zone: Option<String>,
    /// Whether the day or the month comes first.
    pub date_order: Option<DateOrder>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// Which sheet of a workbook.
    pub sheet: Option<String>,
    /// Values for fields that the file has no column for.
    pub fill: BTreeMap<String, String>,
    /// A bad row is left out, and does not keep the others out.
    pub skip_bad_rows: bool,
}
