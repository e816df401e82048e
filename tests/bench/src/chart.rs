//! The comparisons with ACT, as one bar chart.

use std::sync::Mutex;

const FILE: &str = "target/performance.svg";

const LEFT: f64 = 250.0;
const WIDTH: f64 = 440.0;
const ROW: f64 = 30.0;
const TOP: f64 = 62.0;

/// A name, how many times better Creel is, and how many times it should be.
static BARS: Mutex<Vec<(String, f64, f64)>> = Mutex::new(Vec::new());

pub fn add(name: &str, better_by: f64, target: f64) {
    BARS.lock().unwrap().push((name.into(), better_by, target));
}

pub fn save() {
    let bars = BARS.lock().unwrap();
    if bars.is_empty() {
        return;
    }
    let most = bars.iter().map(|(_, found, target)| found.max(*target)).fold(1.0, f64::max);
    let x = |times: f64| LEFT + WIDTH * times / most;
    let bottom = TOP + ROW * bars.len() as f64;
    let (height, level) = (bottom + 30.0, x(1.0));
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%" height="100%" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">How many times better than ACT</text>
<text x="16" y="46" fill="#555">With policy, redaction and audit on. A black mark is the target.</text>
"##
    );
    for (n, (name, found, target)) in bars.iter().enumerate() {
        let (y, end, mark) = (TOP + ROW * n as f64, x(*found), x(*target));
        let colour = if found >= target { "#3b82b8" } else { "#d9822b" };
        svg += &format!(
            r##"<text x="{}" y="{}" text-anchor="end">{name}</text><rect x="{LEFT}" y="{}" width="{:.0}" height="18" fill="{colour}"/><rect x="{mark:.0}" y="{y}" width="2" height="26"/><text x="{:.0}" y="{1}">{found:.2}×</text>
"##,
            LEFT - 10.0,
            y + 18.0,
            y + 4.0,
            end - LEFT,
            end.max(mark) + 8.0,
        );
    }
    svg += &format!(
        r##"<path d="M{level:.0} {TOP}V{bottom}" stroke="#888" stroke-dasharray="3"/><text x="{level:.0}" y="{}" text-anchor="middle" fill="#555">level with ACT</text>
</svg>
"##,
        bottom + 16.0
    );
    std::fs::write(FILE, svg).unwrap();
    eprintln!("The chart is {FILE}.");
}
