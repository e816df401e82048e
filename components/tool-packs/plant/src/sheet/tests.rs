use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// In January 2027.
const NOW: i64 = 1_800_000_000_000;

const CLEAN: &str = "deviceId,time,temp,vibration
P-1,2026-03-25T13:00:00Z,71.5,1.234
P-1,2026-03-02T01:05:00Z,1070,-0.5
";

fn cells(kind: Kind, file: impl AsRef<[u8]>, options: &Options) -> Result<Vec<Vec<Cell>>, String> {
    let sheet = read(kind, file.as_ref(), options, NOW).map_err(|fault| fault.0)?;
    Ok(sheet.rows.into_iter().map(|row| row.cells).collect())
}

fn readings(file: impl AsRef<[u8]>) -> Result<Vec<Vec<Cell>>, String> {
    cells(Kind::Readings, file, &Options::default())
}

/// One reading's time and temperature.
fn one(time: &str, temp: &str, options: &Options) -> Result<(String, f64), String> {
    match cells(Kind::Readings, format!("device;time;temp\nP-1;{time};{temp}"), options)?.concat()[..]
    {
        [_, Cell::Time(at), Cell::Number(temp)] => Ok((crate::time::spell(at), temp)),
        ref other => panic!("{other:?}"),
    }
}

fn in_zone(zone: &str) -> Options {
    Options { zone: Some(zone.into()), ..Options::default() }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, part: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(part), "no {part:?} in {message:?}");
}

#[test]
fn a_clean_file_gives_its_values_in_the_order_of_time() {
    let row = |at, temp, vibration| {
        vec![Cell::Text("P-1".into()), Cell::Time(at), Cell::Number(temp), Cell::Number(vibration)]
    };
    let expected = vec![row(1_772_413_500_000, 1070.0, -0.5), row(1_774_443_600_000, 71.5, 1.234)];
    assert_eq!(readings(CLEAN), Ok(expected));
}

#[test]
fn a_file_as_spreadsheets_save_it_reads_like_the_clean_one() {
    for file in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " ,\u{a0}"),
        CLEAN.replace('\n', ",,\n,,,,,\n\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace('.', ",")),
        format!("\"Pump house, 5\" line\n\nDevice,P-1\n{CLEAN}"),
        format!("{CLEAN}{CLEAN}"),
        CLEAN.replace(
            "deviceId,time,temp,vibration",
            "DEVICE ID,Timestamp,Temperature (°C),vibration_mm_s",
        ),
        CLEAN.replace("deviceId,time,temp,vibration", "设备编号,时间,温度（℃）,振动"),
        CLEAN.replace("1070", "\"1,070.0\"").replace("-0.5", "−5E-1").replace("P-1", "=\"P-1\""),
        CLEAN
            .replace("2026-03-25T13:00:00", "3/25/2026 1:00 PM ")
            .replace("2026-03-02T01", "3/2/2026 1"),
        CLEAN.replace("2026-03-25T", "25.03.2026 ").replace("2026-03-02T", "02.03.2026 "),
    ] {
        assert_eq!(readings(&file), readings(CLEAN), "{file}");
    }
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(readings(utf16), readings(CLEAN));
}

#[test]
fn a_time_is_read_in_every_form_that_has_one_meaning() {
    for time in [
        "2026-03-02T09:05:00+08:00",
        "2026/3/2 9:05 UTC+8",
        "2026年3月2日 09:05:00.000 +0800",
        "2 Mar 2026 1:05 am GMT",
        "March 1, 2026, 8:05 PM -05:00",
        "20260302T010500Z",
        "1772413500",
        "1772413500000",
    ] {
        assert_eq!(
            one(time, "1", &Options::default()).unwrap().0,
            "2026-03-02T01:05:00Z",
            "{time}"
        );
    }
}

#[test]
fn what_could_mean_two_things_gets_a_message_and_an_option_settles_it() {
    let (none, berlin) = (Options::default(), in_zone("Europe/Berlin"));
    assert_refused(
        one("01/02/2026 10:00Z", "1", &none),
        "row 2, column B (`time`): `01/02/2026 10:00Z` may have the day or the month first",
    );
    let dmy = Options { date_order: Some(DateOrder::Dmy), ..none.clone() };
    assert_eq!(one("01/02/2026 10:00Z", "1", &dmy).unwrap().0, "2026-02-01T10:00:00Z");
    assert_refused(one("01/02/26 10:00Z", "1", &dmy), "year of two digits");

    assert_refused(one("2026-07-01 10:00", "1", &none), "has no time zone. Give `zone`");
    assert_refused(one("2026-07-01 10:00 CST", "1", &berlin), "has the zone `CST`");
    assert_eq!(one("2026-07-01 10:00", "1", &berlin).unwrap().0, "2026-07-01T08:00:00Z");
    assert_eq!(one("2026-01-01 10:00", "1", &berlin).unwrap().0, "2026-01-01T09:00:00Z");
    assert_refused(one("2026-10-25 02:30", "1", &berlin), "as the clocks changed");
    assert_refused(one("2026-07-01 10:00", "1", &in_zone("Mars")), "`Mars` is unknown");

    assert_refused(one("1772413500", "1,234", &none), "may be 1234 or 1.234");
    assert_refused(one("1772413500", "1.234", &none), "may be 1.234 or 1234");
    assert_refused(readings("device,time,temp\nP-1,1772413500,\"1,234\""), "Give `decimal`");
    let comma = Options { decimal: Some(Decimal::Comma), ..none };
    assert_eq!(one("1772413500", "1,234", &comma).unwrap().1, 1.234);
}

#[test]
fn an_option_that_the_file_contradicts_is_refused() {
    let file = "device;time;temp\nA;03/12/2026 1:00Z;1.234\nA;03/13/2026 1:00Z;71.5";
    let under = |date_order, decimal| {
        cells(Kind::Readings, file, &Options { date_order, decimal, ..Options::default() })
    };
    assert_refused(under(Some(DateOrder::Dmy), None), "contradict `dateOrder`");
    assert_refused(under(None, Some(Decimal::Comma)), "contradict `decimal`");
    assert_eq!(under(Some(DateOrder::Mdy), Some(Decimal::Point)).unwrap(), readings(file).unwrap());
}

#[test]
fn dates_that_disagree_on_their_order_settle_nothing() {
    let file = "device,time,temp\nA,25/03/2026 1:00Z,1\nA,03/26/2026 1:00Z,1\nA,01/02/2026 1:00Z,1";
    assert_refused(readings(file), "row 4, column B");
}

#[test]
fn a_fault_is_named_by_the_row_and_the_column_that_a_spreadsheet_shows() {
    let top = "Title\n\ndevice,time,temp,vibration,quality\nA,1772413500,1,2,\"two\nlines\"\n\n";
    for (row, fault) in [
        ("A,1772413501,hot,2", "row 6, column C (`temp`): `hot` is not a number"),
        ("A,1772413501,inf,2", "row 6, column C"),
        ("A,1772413501,1e99,2", "over a billion"),
        (",1772413501,1,2", "row 6, column A (`device`): it has no value"),
        ("A/B,1772413501,1,2", "is not an id"),
        ("A,2026-02-30T00:00Z,1,2", "is not a date"),
        ("A,46083.5,1,2", "count of days"),
        ("A,2026-03-02,1,2", "no time of day"),
        ("A,2062-03-02T00:00Z,1,2", "in the future"),
        ("A,1772413501,,n/a", "no measurement"),
        ("A,1772413501,1", "row 6, column D (`vibration`): the row ends"),
        ("A,1772413501,71,5,2,3", "row 6: column F has a value and no heading"),
        (
            "A,1772413501,1,2,\"good\nA,1772413502,1,2",
            "row 6: the quotation mark that opens column E",
        ),
        ("A,1772413500,1,3", "row 6, column B (`time`): row 4 has the same deviceId and time"),
    ] {
        assert_refused(readings(format!("{top}{row}")), fault);
    }
}

#[test]
fn a_header_that_cannot_be_trusted_is_refused() {
    for (header, fault) in [
        ("", "no header row names deviceId and time"),
        ("Title\ndevice,when,temp", "row 2: the header lacks time"),
        ("device,time,humidity", "lacks temp or vibration"),
        ("device,time,temp,Temperature", "column C is temp too"),
        ("device,time,Temp (°F)", "must be in °C"),
        ("device,time,vibration,temp_f", "must be in °C"),
    ] {
        assert_refused(readings(header), fault);
    }
}

#[test]
fn another_encoding_must_be_named() {
    let file = encoding_rs::GBK.encode("device,model\nA,离心泵").0;
    assert_refused(cells(Kind::Devices, &file, &Options::default()), "line 2 is not UTF-8");
    assert_refused(readings(b"PK\x03\x04\x14\0"), "line 1 holds a NUL character");
    let gbk = Options { encoding: Some("gbk".into()), ..Options::default() };
    assert_eq!(cells(Kind::Devices, &file, &gbk).unwrap()[0][1], Cell::Text("离心泵".into()));
}

#[test]
fn a_work_order_has_a_date_or_a_time_with_its_zone_and_one_of_two_states() {
    let order = |rest: &str| {
        let file = format!("Order No.,Device,Status,Handled at\n007,A,{rest}");
        cells(Kind::WorkOrders, file, &Options::default()).map(|rows| rows[0][1..].to_vec())
    };
    let text = |cells: [&str; 3]| Ok(cells.map(|it| Cell::Text(it.into())).to_vec());
    assert_eq!(order("Ｄｏｎｅ,2026-03-02\u{a0}00:00:00"), text(["007", "closed", "2026-03-02"]));
    assert_eq!(order("OPEN,2026-03-02 09:00+08"), text(["007", "open", "2026-03-02T01:00:00Z"]));
    assert_refused(order("open,2026-03-02 09:00"), "no time zone");
    assert_refused(order("maybe,"), "neither open nor closed");
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    assert_refused(readings(vec![0xff; MAX_FILE_SIZE + 1]), "over 48 MiB");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn no_damage_to_a_file_causes_a_panic(
        edits in prop::collection::vec((0..CLEAN.len(), prop::sample::select(Vec::from_iter("\"\n,;.:+-/ 09TZamé年\u{feff}".chars()))), 1..6),
    ) {
        let mut file: Vec<_> = CLEAN.chars().collect();
        edits.into_iter().for_each(|(at, character)| file[at] = character);
        let _ = cells(Kind::Readings, String::from_iter(file), &in_zone("Europe/Berlin"));
    }
}
