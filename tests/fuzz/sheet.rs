//! A CSV file gives sound rows or names its fault, and the same however its lines end.
#![no_main]

use creel_plant::sheet::{self, Cell, DateOrder, Kind, Options};

const NOW: i64 = 1_800_000_000_000;

// The first byte chooses the kind and the options.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [choice, file @ ..] = bytes else { return };
    let kind = [Kind::Readings, Kind::Devices, Kind::WorkOrders, Kind::Readings];
    let kind = kind[usize::from(choice % 4)];
    let options = Options {
        zone: (choice & 4 != 0).then(|| "Europe/Berlin".into()),
        date_order: (choice & 8 != 0).then_some(DateOrder::Dmy),
        encoding: (choice & 128 != 0).then(|| "gbk".into()),
        decimal: None,
    };
    let read = |file: &[u8]| -> Result<Vec<_>, _> {
        let sheet = sheet::read(kind, file, &options, NOW);
        sheet.map(|sheet| sheet.rows.into_iter().map(|row| (row.number, row.cells)).collect())
    };

    let outcome = read(file);
    match &outcome {
        Ok(rows) => {
            assert!(rows.is_sorted_by(|(_, a), (_, b)| a < b && a.len() == b.len()));
            for (_, cells) in rows {
                assert!(matches!(&cells[0], Cell::Text(device) if !device.is_empty()));
                assert!(!cells.iter().any(|it| matches!(it, Cell::Number(n) if !n.is_finite())));
            }
        }
        Err(fault) => assert!(!fault.to_string().contains(char::is_control), "{fault:?}"),
    }
    if let Ok(text) = str::from_utf8(file)
        && options.encoding.is_none()
        && !text.contains(['\r', '\u{feff}'])
    {
        assert_eq!(read(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes()), outcome);
    }
});
