use std::io::Cursor;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::time;

/// In January 2027.
const NOW: i64 = 1_800_000_000_000;

const CLEAN: &str = "deviceId,time,temp,vibration
P-1,2026-03-25T13:00:00Z,71.5,1.234
P-1,2026-03-02T01:05:00Z,1070,-0.5
";

type Outcome = Result<Vec<String>, String>;

fn configured(settings: Value) -> Config {
    Config::new(serde_json::from_value(settings).unwrap()).unwrap()
}

/// Each as `device metric time value unit`, and what marks it as bad.
fn under(file: impl AsRef<[u8]>, options: &Options, config: &Config) -> Outcome {
    let all = Readings::open(Cursor::new(file), options, config, NOW).and_then(Readings::all);
    let spell = |Reading { device, metric, at, value, unit, quality, .. }| {
        let (value, mark) =
            (json!(value), quality.map(|it| format!(" ({it})")).unwrap_or_default());
        format!("{device} {metric} {} {value} {unit}{mark}", time::spell(at))
    };
    Ok(all.map_err(|fault| fault.0)?.into_iter().map(spell).collect())
}

fn with(file: impl AsRef<[u8]>, options: &Options) -> Outcome {
    under(file, options, &Config::default())
}

fn readings(file: impl AsRef<[u8]>) -> Outcome {
    with(file, &Options::default())
}

/// The readings of one row, without their device and time.
fn row(headings: &str, cells: &str) -> Result<String, String> {
    let all = readings(format!("device,time,{headings}\nA,1772413500,{cells}"))?;
    Ok(all.join("; ").replace("A ", "").replace(" 2026-03-02T01:05:00Z", ""))
}

/// One reading's time and temperature.
fn one(time: &str, temp: &str, options: &Options) -> Result<(String, f64), String> {
    let all = with(format!("device;time;temp\nP-1;{time};{temp}"), options)?;
    let words: Vec<_> = all[0].split(' ').collect();
    Ok((words[2].into(), words[3].parse().unwrap()))
}

fn records(kind: Kind, file: impl AsRef<[u8]>, options: &Options) -> Outcome {
    let all = Records::read(kind, Cursor::new(file), options, &Config::default());
    let rows = all.and_then(Records::judge).map_err(|fault| fault.0)?.rows;
    Ok(rows
        .into_iter()
        .map(|(_, values)| Vec::from_iter(values.into_iter().flatten()).join("|"))
        .collect())
}

fn in_zone(zone: &str) -> Options {
    Options { zone: Some(zone.into()), ..Options::default() }
}

fn filled(fields: &[(&str, &str)]) -> Options {
    let fill = fields.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Options { fill, ..Options::default() }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, part: &str) {
    let message = result.unwrap_err();
    assert!(message.contains(part), "no {part:?} in {message:?}");
}

#[test]
fn a_clean_file_gives_a_reading_for_each_value() {
    let expected = [
        "P-1 temp 2026-03-25T13:00:00Z 71.5 °C",
        "P-1 vibration 2026-03-25T13:00:00Z 1.234 mm/s",
        "P-1 temp 2026-03-02T01:05:00Z 1070.0 °C",
        "P-1 vibration 2026-03-02T01:05:00Z -0.5 mm/s",
    ];
    assert_eq!(readings(CLEAN).unwrap(), expected);
}

#[test]
fn a_file_as_spreadsheets_save_it_reads_like_the_clean_one() {
    let headed = |header| CLEAN.replace("deviceId,time,temp,vibration", header);
    for file in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " ,\u{a0}"),
        CLEAN.replace('\n', ",,\n,,,,,\n\n"),
        format!("sep=;\n{}", CLEAN.replace(',', ";").replace('.', ",")),
        format!("\"Pump house, 5\" line\n\nDevice,P-1\nDate,2026-04-01,Device,P-1\n{CLEAN}"),
        CLEAN.replacen("\nP-1,2026-03-02", "\ndeviceId,time,temp,vibration\nP-1,2026-03-02", 1),
        headed("DEVICE ID,Timestamp,Temperature (°C),vibration_mm_s"),
        headed("设备编号,时间,温度（℃）,振动"),
        headed("Asset ID,Time (UTC),Temp,Vib").replace('Z', ""),
        headed("device,date,time,temp,vibration").replace('T', ","),
        CLEAN.replace("1070", "\"1,070.0\"").replace("-0.5", "−5E-1").replace("P-1", "=\"P-1\""),
        CLEAN.replace("71.5", "71.5 °C").replace("-0.5", "-0.5mm/s"),
        CLEAN
            .replace("2026-03-25T13:00:00", "3/25/26 1:00 PM ")
            .replace("2026-03-02T01", "3/2/26 1"),
        CLEAN.replace("2026-03-25T", "25.03.2026 ").replace("2026-03-02T", "02.03.2026 "),
    ] {
        assert_eq!(readings(&file), readings(CLEAN), "{file}");
    }
    let utf16 =
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(readings(utf16), readings(CLEAN));
}

#[test]
fn a_unit_is_heeded_wherever_a_file_states_it() {
    let both = "temp 71.22222 °C; vibration 11.43 mm/s";
    for (headings, cells, expected) in [
        ("Temp (°F),Vibration [in/s]", "160.2,0.45", both),
        ("temp,vibration", "160.2 °F,0.45 ips", both),
        ("temp,vibration,unit", "160.2,0.45,°F; in/s", both),
        ("temp,Unit,vibration,Unit", "160.2,degF,0.45,in/s", both),
        (
            "temp_unit,vibration,temp,Vibration unit",
            "F,0.45,160.2,in/s",
            "vibration 11.43 mm/s; temp 71.22222 °C",
        ),
        ("temp,vibration,unit", "160.2,4.1,°F", "temp 71.22222 °C; vibration 4.1 mm/s"),
        ("tag,value,unit", "Pressure,100,psi", "pressure 6.894757 bar"),
        ("Oil level,seq,note,Current (mA)", "3,7,fine,500", "oil_level 3.0 ; current 0.5 A"),
    ] {
        assert_eq!(row(headings, cells).unwrap(), expected, "{headings}");
    }
    let logger = "Time,Temp,Device\n,°F,\n1772413500,160.2,A";
    assert_eq!(readings(logger).unwrap(), ["A temp 2026-03-02T01:05:00Z 71.22222 °C"]);
    for (headings, cells, fault) in [
        ("temp,unit", "70,Ré", "`Ré` is not a known unit"),
        ("temp,vibration,unit", "70,0.4,g", "`g` cannot be converted"),
        ("Temp (°C),unit", "70,°F", "in both `°C` and `°F`"),
        ("Vibration (g)", "0.4", "`g` cannot be converted to mm/s"),
    ] {
        assert_refused(row(headings, cells), fault);
    }
}

#[test]
fn a_bad_reading_is_marked_whatever_says_so() {
    for (headings, cells, expected) in [
        ("vibration,quality", "-9999,Bad", "vibration -9999.0 mm/s (Bad)"),
        ("vibration,quality", "4,192", "vibration 4.0 mm/s"),
        ("vibration,quality", "4,64", "vibration 4.0 mm/s (64)"),
        ("vibration,Status", "4,Bad_NotConnected", "vibration 4.0 mm/s (Bad_NotConnected)"),
        ("vibration,Status", "14,Fault", "vibration 14.0 mm/s"),
        ("vibration", "I/O Timeout", "vibration null mm/s (I/O Timeout)"),
        ("vibration", "-9999", "vibration -9999.0 mm/s (impossible)"),
        ("temp", "-999", "temp -999.0 °C (impossible)"),
        ("temp,temp_quality,vibration", "1,bad,2", "temp 1.0 °C (bad); vibration 2.0 mm/s"),
    ] {
        assert_eq!(row(headings, cells).as_deref(), Ok(expected), "{cells}");
    }
    assert_refused(
        row("temp,quality", "1,Q7"),
        "[components.plant.config.values.quality]\n\"Q7\" = \"?\"",
    );
}

#[test]
fn a_historians_tags_need_a_mapping_and_are_offered_one() {
    let file =
        "tag,timestamp,value\nTT-101,1772413500,160.2\nP-2.Vib,1772413500,-1\nXV-1,1772413500,OPEN";
    let message = readings(file).unwrap_err();
    for tag in ["TT-101", "P-2.Vib", "XV-1"] {
        assert!(
            message.contains(&format!("\"{tag}\" = {{ device = \"?\", metric = \"?\" }}")),
            "{message}"
        );
    }
    let config = configured(json!({
        "tags": ["{device}.{metric}"],
        "names": { "tt-101": { "device": "P-1", "metric": "temp", "unit": "°F" }, "XV-1": "ignore" },
        "values": { "deviceId": { "P-2": "DEV-002" }, "value": { "-1.0": "bad" } },
    }));
    let expected = [
        "P-1 temp 2026-03-02T01:05:00Z 71.22222 °C",
        "DEV-002 vibration 2026-03-02T01:05:00Z null mm/s (-1)",
    ];
    assert_eq!(under(file, &Options::default(), &config).unwrap(), expected);
    let wide = "Time,TT-101,P-2.Vib\n1772413500,160.2,-1";
    assert_eq!(under(wide, &Options::default(), &config).unwrap(), expected);
}

#[test]
fn what_a_file_has_no_column_for_is_asked_for_and_can_be_filled_in() {
    let file = "timestamp,value\n1772413500,160.2";
    assert_refused(readings(file), "row 1: the header lacks deviceId and metric");
    let options = filled(&[("deviceId", "A"), ("metric", "temp"), ("unit", "°F")]);
    assert_eq!(with(file, &options).unwrap(), ["A temp 2026-03-02T01:05:00Z 71.22222 °C"]);
    assert_refused(with(CLEAN, &filled(&[("deviceId", "A")])), "has a column for deviceId");
    assert_refused(with(CLEAN, &filled(&[("devce", "A")])), "`fill` takes deviceId");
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
        "20260302010500",
        "1772413500",
        "1772413500.000",
        "1772413500000",
        "1772413500000000000",
    ] {
        assert_eq!(one(time, "1", &in_zone("UTC")).unwrap().0, "2026-03-02T01:05:00Z", "{time}");
    }
}

#[test]
fn a_zone_in_a_heading_or_a_column_comes_before_the_plants() {
    let berlin = configured(json!({ "zone": "Europe/Berlin" }));
    let time = |heading: &str, more: &str| {
        let file = format!("device,temp,{heading}\nA,1,2026-07-01 10:00{more}");
        under(file, &Options::default(), &berlin).map(|all| all[0][18..23].to_owned())
    };
    for (heading, more, expected) in [
        ("Time", "", "08:00"),
        ("Time (UTC)", "", "10:00"),
        ("\"Date Time, GMT-05:00\"", "", "15:00"),
        ("Time,Time zone", ",Asia/Shanghai", "02:00"),
    ] {
        assert_eq!(time(heading, more).as_deref(), Ok(expected), "{heading}");
    }
    assert_refused(time("Time (CST)", ""), "Give `zone`");
}

#[test]
fn the_repeated_autumn_hour_is_told_apart_in_an_ordered_log_and_in_no_other() {
    let times = |local: &[&str]| -> Result<String, String> {
        let rows = local
            .iter()
            .flat_map(|it| ["A", "B"].map(|device| format!("{device},2026-10-25 {it},1\n")));
        let all = with(
            format!("device,time,temp\n{}", String::from_iter(rows)),
            &in_zone("Europe/Berlin"),
        )?;
        Ok(Vec::from_iter(all.iter().filter(|it| it.starts_with('B')).map(|it| &it[18..23]))
            .join(" "))
    };
    let mut log = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"];
    assert_eq!(times(&log).as_deref(), Ok("23:30 02:00 00:00 00:30 01:00 01:30"));
    log.reverse();
    assert_eq!(times(&log).as_deref(), Ok("02:00 23:30 01:30 01:00 00:30 00:00"));
    assert_eq!(
        times(&["01:00", "02:00", "02:00", "03:00"]).as_deref(),
        Ok("23:00 02:00 00:00 01:00")
    );
    for unclear in [
        &["01:30", "02:00", "02:30", "03:00"][..],
        &["02:00", "02:00", "02:30", "02:30"],
        &["01:30", "02:30", "03:00", "02:00", "01:00"],
    ] {
        assert_refused(times(unclear), "came twice");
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
    assert_refused(one("25/02/26 10:00Z", "1", &none), "year of two digits");
    assert_eq!(one("25/02/26 10:00Z", "1", &dmy).unwrap().0, "2026-02-25T10:00:00Z");

    assert_refused(one("2026-07-01 10:00", "1", &none), "has no time zone. Give `zone`");
    assert_refused(one("2026-07-01 10:00 CST", "1", &berlin), "has the zone `CST`");
    assert_eq!(one("2026-07-01 10:00", "1", &berlin).unwrap().0, "2026-07-01T08:00:00Z");
    assert_eq!(one("2026-01-01 10:00", "1", &berlin).unwrap().0, "2026-01-01T09:00:00Z");
    assert_refused(one("2026-03-29 02:30", "1", &berlin), "never came");
    assert_refused(one("2026-07-01 10:00", "1", &in_zone("Mars")), "`Mars` is unknown");

    assert_refused(
        one("1772413500", "1,234", &none),
        "`1,234` may have a decimal mark or a thousands",
    );
    assert_refused(one("1772413500", "1.234", &none), "Give `decimal`");
    assert_refused(readings("device,time,temp\nP-1,1772413500,\"1,234\""), "Give `decimal`");
    let comma = Options { decimal: Some(Decimal::Comma), ..none };
    assert_eq!(one("1772413500", "1,234", &comma).unwrap().1, 1.234);
}

#[test]
fn an_option_that_the_file_contradicts_is_refused() {
    let file = "device;time;temp\nA;03/12/2026 1:00Z;1.234\nA;03/13/2026 1:00Z;71.5";
    let under =
        |date_order, decimal| with(file, &Options { date_order, decimal, ..Options::default() });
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
    let top = "Title\n\ndevice,time,temp,vibration,note\nA,1772413500,1,2,\"two\nlines\"\n\n";
    for (row, fault) in [
        ("A,1772413501,hot,2", "row 6, column C (`temp`): `hot` is not a number"),
        ("A,1772413501,inf,2", "row 6, column C"),
        ("A,1772413501,1e99,2", "more than any sensor reads"),
        (",1772413501,1,2", "row 6, column A (`device`): it names no device"),
        ("A/B,1772413501,1,2", "is not an id"),
        ("A,2026-02-30T00:00Z,1,2", "is not a date"),
        ("A,46083.5,1,2", "count of days"),
        ("A,1.77241E+12,1,2", "is not a date"),
        ("A,2026-03-02,1,2", "no time of day"),
        ("A,2062-03-02T00:00Z,1,2", "in the future"),
        ("A,1772413501,1", "row 6, column D (`vibration`): the row ends"),
        ("A,1772413501,71,5,2,3", "row 6: column F has a value and no heading"),
        ("A,1772413501,71,5,2,", "row 6: it has more cells than other rows"),
        ("time,device,vibration,temp", "row 6 is another header"),
        (
            "A,1772413501,1,2,\"good\nA,1772413502,1,2",
            "row 6: the quotation mark that opens column E",
        ),
    ] {
        assert_refused(readings(format!("{top}{row}")), fault);
    }
}

#[test]
fn all_bad_rows_are_told_at_once_and_skipped_only_on_request() {
    let file = "device,time,temp\nA,1772413500,hot\nA,soon,warm\nA,1772413502,3\nA,1772413503,hot";
    let message = readings(file).unwrap_err();
    for part in [
        "row 2, column C (`temp`): `hot` is not a number. The same in rows 3 (`warm`), 5.",
        "row 3, column B (`time`): `soon` is not a date",
        "3 of 4, or give `skipBadRows`",
    ] {
        assert!(message.contains(part), "{message}");
    }
    let skipping = Options { skip_bad_rows: true, ..Options::default() };
    assert_eq!(with(file, &skipping).unwrap(), ["A temp 2026-03-02T01:05:02Z 3.0 °C"]);
    assert_refused(with("device,time,temp\nA,soon,1", &skipping), "No row is sound");
}

#[test]
fn a_header_that_cannot_be_trusted_is_refused() {
    for (file, fault) in [
        ("", "no header row names time"),
        ("Title\ndevice,when,temp", "row 2: the header lacks time"),
        ("Title\ndevice,when,temp", "\"when\" = \"?\""),
        ("device,time,remark\nA,1772413500,fine", "lacks value"),
        ("device,time,temp,Temperature", "column D (`Temperature`): it is not the only one"),
        ("device,time,temp", "no rows of values"),
    ] {
        assert_refused(readings(file), fault);
    }
}

#[test]
fn another_encoding_must_be_named() {
    let file = encoding_rs::GBK.encode("device,model\nA,离心泵").0;
    assert_refused(records(Kind::Devices, &file, &Options::default()), "line 2 is not UTF-8");
    assert_refused(readings(b"a,b\x14\0"), "line 1 holds a NUL character");
    assert_refused(readings(b"\xd0\xcf\x11\xe0"), "an .xls workbook");
    let gbk = Options { encoding: Some("gbk".into()), ..Options::default() };
    assert_eq!(records(Kind::Devices, &file, &gbk).unwrap(), ["A|离心泵"]);
}

#[test]
fn a_work_order_has_a_date_or_a_time_with_its_zone_and_a_known_status() {
    let order = |rest: &str| {
        let file = format!("WONUM,Asset ID,Status,Handled at\n007,A,{rest}");
        records(Kind::WorkOrders, file, &Options::default()).map(|rows| rows.concat())
    };
    for (rest, expected) in [
        ("Ｄｏｎｅ,2026-03-02\u{a0}00:00:00", "closed|2026-03-02"),
        ("OPEN,2026-03-02 09:00+08", "open|2026-03-02T01:00:00Z"),
        ("Waiting,", "open"),
        ("COMP,n/a", "closed"),
        ("Cancelled,", "cancelled"),
    ] {
        assert_eq!(order(rest), Ok(format!("A|007|{expected}")));
    }
    assert_refused(order("open,2026-03-02 09:00"), "no time zone");
    assert_refused(order("open,46083"), "count of days");
    assert_refused(order("Parked,"), "[components.plant.config.values.status]\n\"Parked\" = \"?\"");
    assert_refused(order("open,\n007,A,closed,"), "row 3, column A (`WONUM`): row 2 has the same");
}

#[test]
fn a_mistake_in_the_configuration_names_its_key() {
    for (settings, key) in [
        (json!({ "zone": "Mars" }), "zone"),
        (json!({ "retention": "3m" }), "retention"),
        (json!({ "topics": ["a/{devce}"] }), "topics[0]"),
        (json!({ "names": { "A": "devceId" } }), "names"),
        (json!({ "names": { "A": { "device": "?", "metric": "temp" } } }), "names"),
        (json!({ "names": { "A": { "metric": "temp", "unit": "psi" } } }), "names"),
        (json!({ "values": { "status": { "A": "gone" } } }), "values.status"),
        (json!({ "values": { "unit": { "A": "?" } } }), "values.unit"),
        (json!({ "alarms": [{ "metric": "temp", "warning": 80, "alarm": 60 }] }), "alarms[0]"),
    ] {
        let mistake = Config::new(serde_json::from_value(settings).unwrap()).err();
        assert_eq!(mistake.map(|it| it.key).as_deref(), Some(key));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 500, ..ProptestConfig::default() })]

    #[test]
    fn the_shortcut_for_plain_rows_changes_no_reading(
        cells in prop::collection::vec(prop::sample::select(vec!["1", "-0.5", "-300", "-9999", "2e9", "", "Bad", "3 psi"]), 3),
    ) {
        // A column for the quality, though it is empty, takes every row the long way.
        let (headings, cells) = ("temp,Pressure (psi),level", cells.join(","));
        prop_assert_eq!(row(headings, &cells), row(&format!("{headings},quality"), &format!("{cells},")));
    }

    #[test]
    fn no_damage_to_a_file_causes_a_panic(
        edits in prop::collection::vec((0..CLEAN.len(), prop::sample::select(Vec::from_iter("\"\n,;.:+-/ ([09TZamé年\u{feff}".chars()))), 1..6),
    ) {
        let mut file: Vec<_> = CLEAN.chars().collect();
        edits.into_iter().for_each(|(at, character)| file[at] = character);
        let _ = with(String::from_iter(file), &in_zone("Europe/Berlin"));
    }
}
