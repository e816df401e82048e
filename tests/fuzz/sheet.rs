//! A CSV file gives sound rows or names its fault, and the same however its lines end.
#![no_main]

use std::io::Cursor;

use creel_plant::sheet::{Config, DateOrder, Fault, Kind, Options, Readings, Records};

const NOW: i64 = 1_800_000_000_000;

/// Checks the rows, and gives them as text.
fn read(kind: Option<Kind>, file: &[u8], options: &Options) -> Result<String, Fault> {
    let (file, config) = (Cursor::new(file), Config::default());
    let Some(kind) = kind else {
        let all = Readings::open(file, options, &config, NOW)?.all()?;
        for it in &all {
            assert!(!it.device.is_empty() && !it.metric.is_empty());
            assert!(it.value.map_or(it.quality.is_some(), f64::is_finite));
        }
        return Ok(format!("{all:?}"));
    };
    let rows = Records::read(kind, file, options, &config)?.judge()?.rows;
    assert!(rows.is_sorted_by(|(_, a), (_, b)| a < b && a.len() == b.len()));
    assert!(rows.iter().all(|(_, values)| values[0].as_ref().is_some_and(|id| !id.is_empty())));
    Ok(format!("{rows:?}"))
}

// The first byte chooses the kind and the options.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, file @ ..] = bytes else { return };
    let kind = [None, Some(Kind::Devices), Some(Kind::WorkOrders), None][usize::from(choice % 4)];
    let options = Options {
        zone: (choice & 4 != 0).then(|| "Europe/Berlin".into()),
        date_order: (choice & 8 != 0).then_some(DateOrder::Dmy),
        skip_bad_rows: choice & 64 != 0,
        encoding: (choice & 128 != 0).then(|| "gbk".into()),
        ..Options::default()
    };

    let outcome = read(kind, file, &options);
    if let Err(fault) = &outcome {
        assert!(!fault.to_string().contains(|c: char| c.is_control() && c != '\n'), "{fault:?}");
    }
    if let Ok(text) = str::from_utf8(file)
        && options.encoding.is_none()
        && !text.contains(['\r', '\u{feff}'])
    {
        let as_windows_saves = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(read(kind, as_windows_saves.as_bytes(), &options), outcome);
    }
});
