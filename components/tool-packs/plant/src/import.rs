//! The three `plant_import_*` tools for tables.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use creel_sdk::dirs::Dir;
use creel_sdk::{Failure, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::progress::Progress;
use crate::reading::{Problem, Reading};
use crate::sheet::{self, Faults, Kind, Options, Readings, Records};
use crate::store::records::{self, Imported};
use crate::store::writer::{Writer, Written};
use crate::store::{self, released, retention};
use crate::time;

pub const FOLDER: Dir = Dir("import");

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Arguments {
    /// Its path in the `import` folder.
    file: String,
    /// Such as gbk or windows-1252. By default, UTF-8 or what a byte order mark says.
    encoding: Option<String>,
    /// For times that name none: UTC, +08:00, or a name such as Europe/Berlin. By default, the plant's.
    zone: Option<String>,
    /// For dates such as 01/02/2026.
    date_order: Option<sheet::DateOrder>,
    /// For numbers such as 1,234.
    decimal: Option<sheet::Decimal>,
    /// Which sheet of a workbook, if several suit.
    sheet: Option<String>,
    /// Values for fields that the file has no column for, such as {"deviceId": "DEV-003"}.
    fill: Option<BTreeMap<String, String>>,
    /// Imports the sound rows, and lists the others.
    skip_bad_rows: Option<bool>,
}

impl Arguments {
    fn open(self) -> Result<(impl Read + Seek, Options)> {
        let Self { file, encoding, zone, date_order, decimal, sheet, fill, skip_bad_rows } = self;
        let (fill, skip_bad_rows) = (fill.unwrap_or_default(), skip_bad_rows.unwrap_or(false));
        let options = Options { encoding, zone, date_order, decimal, sheet, fill, skip_bad_rows };
        Ok((Progress::new(FOLDER.open(&file)?, FOLDER.size(&file)?), options))
    }
}

impl From<sheet::Fault> for Failure {
    fn from(fault: sheet::Fault) -> Self {
        Self::invalid(format!("Nothing was imported: {fault}."))
    }
}

pub fn records(kind: Kind, arguments: Arguments, config: &Config) -> Result<Value> {
    let (file, options) = arguments.open()?;
    let records = Records::read(kind, file, &options, config)?;
    store::change(|| store_records(records))
}

pub fn readings(arguments: Arguments, config: &Config) -> Result<Value> {
    let (file, options) = arguments.open()?;
    released::upgrade(config, None)?;
    let readings = Readings::open(file, &options, config, time::now())?;
    let mut result = store::change(|| store_readings(readings))?;
    if let Err(failure) = retention::prune(config, None) {
        result["warning"] = format!("Old readings were not removed. {}", failure.message).into();
    }
    Ok(result)
}

/// For use in a [`store::change`].
pub fn store_records(mut records: Records) -> Result<Value> {
    records::require_devices(&mut records)?;
    let records = records.judge()?;
    let imported = records::store(&records)?;
    let remarks = [
        ("ignoredColumns", json!(records.ignored_columns)),
        ("ignoredSheets", json!(records.other_sheets)),
    ];
    Ok(result(&imported, &records.skipped, remarks))
}

/// For use in a [`store::change`].
pub fn store_readings(readings: Readings) -> Result<Value> {
    let (mut writer, mut imported) = (Writer::for_import(), Imported::default());
    let (mut bad_quality, mut expired) = (0, 0);
    let summary = readings.read(|batch, faults| {
        let outcomes: Vec<_> = batch.iter().zip(writer.write(batch)?).collect();
        for row in outcomes.chunk_by(|a, b| a.0.origin == b.0.origin) {
            let has = |wanted: Written| row.iter().any(|(_, written)| *written == wanted);
            let bad_rows = faults.bad_rows;
            row.iter()
                .filter_map(|(reading, written)| problem(reading, written))
                .for_each(|it| faults.add(row[0].0.origin, it));
            bad_quality += row.iter().filter(|(reading, _)| reading.quality.is_some()).count();
            *match () {
                () if faults.bad_rows > bad_rows => continue,
                () if has(Written::Replaced) => &mut imported.updated,
                () if has(Written::Added) => &mut imported.added,
                () if has(Written::Expired) => &mut expired,
                () => &mut imported.unchanged,
            } += 1;
        }
        Ok::<_, Failure>(())
    })?;
    writer.finish()?;
    let remarks = [
        ("expired", json!(expired)),
        ("emptyRows", json!(summary.empty_rows)),
        ("badQuality", json!(bad_quality)),
        ("metrics", json!(summary.metrics)),
        ("ignoredColumns", json!(summary.ignored_columns)),
        ("ignoredSheets", json!(summary.other_sheets)),
    ];
    Ok(result(&imported, &summary.skipped, remarks))
}

fn problem(reading: &Reading, written: &Written) -> Option<Problem> {
    match written {
        // A file is imported again long after, and that is no fault of its rows.
        Written::Expired => None,
        Written::UnknownDevice => Some(records::unknown_device(&reading.device)),
        _ => written.problem(reading).map(Problem::new),
    }
}

/// The counts, and those remarks that say something.
fn result(
    imported: &Imported,
    skipped: &Faults,
    remarks: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let skipped =
        [("skipped", json!(skipped.bad_rows)), ("skippedRows", json!(skipped.sentences()))];
    let mut result = json!(imported);
    for (name, remark) in skipped.into_iter().chain(remarks) {
        if ![json!(0), json!([]), json!({})].contains(&remark) {
            result[name] = remark;
        }
    }
    result
}
