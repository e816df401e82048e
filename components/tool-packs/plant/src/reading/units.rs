//! Units, and the one that each quantity is stored in.

use std::borrow::Cow;

use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub name: Cow<'static, str>,
    /// The unit that it is converted to, which also tells its quantity.
    pub base: Cow<'static, str>,
    factor: f64,
    /// What it reads where its base reads 0.
    zero: f64,
}

/// The name, other spellings in lower case, the base, and how much of the base it is.
#[rustfmt::skip]
const UNITS: [(&str, &str, &str, f64); 53] = [
    ("°C", "c oc cel celsius celcius centigrade 摄氏度", "°C", 1.0),
    ("°F", "f of fahrenheit 华氏度", "°C", 5.0 / 9.0),
    ("K", "kelvin", "°C", 1.0),
    ("mm/s", "mms mmps mm/sec 毫米/秒", "mm/s", 1.0),
    ("in/s", "ips in/sec inch/s inch/sec", "mm/s", 25.4),
    ("cm/s", "", "mm/s", 10.0),
    ("m/s", "", "mm/s", 1000.0),
    ("μm/s", "um/s", "mm/s", 0.001),
    ("m/s²", "m/s2 m/s^2", "m/s²", 1.0),
    ("mm/s²", "mm/s2 mm/s^2", "m/s²", 0.001),
    ("g", "", "m/s²", 9.80665),
    ("mm", "", "mm", 1.0),
    ("μm", "um micron microns", "mm", 0.001),
    ("mil", "mils", "mm", 0.0254),
    ("cm", "", "mm", 10.0),
    ("m", "", "mm", 1000.0),
    ("bar", "barg", "bar", 1.0),
    ("mbar", "", "bar", 0.001),
    ("Pa", "", "bar", 1e-5),
    ("hPa", "", "bar", 0.001),
    ("kPa", "", "bar", 0.01),
    ("MPa", "", "bar", 10.0),
    ("psi", "psig", "bar", 0.068_947_572_9),
    ("atm", "", "bar", 1.01325),
    ("A", "amp amps ampere amperes", "A", 1.0),
    ("mA", "", "A", 0.001),
    ("kA", "", "A", 1000.0),
    ("V", "volt volts", "V", 1.0),
    ("mV", "", "V", 0.001),
    ("kV", "", "V", 1000.0),
    ("kW", "", "kW", 1.0),
    ("W", "watt watts", "kW", 0.001),
    ("MW", "", "kW", 1000.0),
    ("hp", "", "kW", 0.745_699_872),
    ("kWh", "", "kWh", 1.0),
    ("Wh", "", "kWh", 0.001),
    ("MWh", "", "kWh", 1000.0),
    ("rpm", "r/min 1/min", "rpm", 1.0),
    ("Hz", "", "Hz", 1.0),
    ("kHz", "", "Hz", 1000.0),
    ("m³/h", "m3/h m3/hr", "m³/h", 1.0),
    ("m³/s", "m3/s", "m³/h", 3600.0),
    ("l/s", "", "m³/h", 3.6),
    ("l/min", "lpm", "m³/h", 0.06),
    ("l/h", "", "m³/h", 0.001),
    ("gpm", "gal/min", "m³/h", 0.227_124_707),
    ("cfm", "", "m³/h", 1.699_010_8),
    ("N·m", "nm n.m n-m", "N·m", 1.0),
    ("%", "percent pct %rh", "%", 1.0),
    ("fraction", "", "%", 100.0),
    ("ppm", "", "ppm", 1.0),
    ("dB", "", "dB", 1.0),
    ("lx", "lux", "lx", 1.0),
];

/// Case does not count, but these would then be taken for another unit.
const LOOKALIKES: [&str; 5] = ["mW", "mw", "mWh", "mPa", "nm"];

impl Unit {
    pub fn known(text: &str) -> Option<Self> {
        let mut spelling = text::plain(text).to_lowercase();
        spelling.retain(|c| !c.is_whitespace() && !"°[]()".contains(c));
        let spelling = spelling.replace('_', "/");
        let spelling = ["degrees", "degree", "deg"]
            .iter()
            .find_map(|it| spelling.strip_prefix(it))
            .unwrap_or(&spelling);
        let spelling = spelling.strip_suffix("rms").unwrap_or(spelling).trim_matches('/');
        let (name, _, base, factor) = UNITS.into_iter().find(|(name, others, ..)| {
            name.eq_ignore_ascii_case(spelling)
                || others.split_whitespace().any(|it| it == spelling)
        })?;
        let zero = match name {
            "°F" => 32.0,
            "K" => 273.15,
            _ => 0.0,
        };
        let unit = Self { name: name.into(), base: base.into(), factor, zero };
        (!LOOKALIKES.contains(&text.trim())).then_some(unit)
    }

    /// One that the operator names. If it is not known, it is a quantity of its own.
    pub fn declared(name: &str) -> Self {
        let own = || Cow::from(name.trim().to_owned());
        Self::known(name).unwrap_or_else(|| Self {
            name: own(),
            base: own(),
            factor: 1.0,
            zero: 0.0,
        })
    }

    /// To its base, with seven significant digits if there is anything to work out.
    pub fn convert(&self, value: f64) -> f64 {
        if (self.factor, self.zero) == (1.0, 0.0) {
            return value;
        }
        let exact = (value - self.zero) * self.factor;
        format!("{exact:.6e}").parse().unwrap_or(exact)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_converted_under_their_usual_spellings() {
        for (spellings, value, expected, base) in [
            ("°F,degF,deg F,℉,ºF,Fahrenheit,[degF]", 160.2, 71.22222, "°C"),
            ("°C,℃,DEG_C,Cel", 71.123456789, 71.123456789, "°C"),
            ("K", 300.0, 26.85, "°C"),
            ("in/s,IPS,in/sec RMS", 0.45, 11.43, "mm/s"),
            ("psi,PSIG", 100.0, 6.894757, "bar"),
            ("µm,um", 50.0, 0.05, "mm"),
            ("m/s²", 2.0, 2.0, "m/s²"),
        ] {
            for spelling in spellings.split(',') {
                let unit = Unit::known(spelling).expect(spelling);
                assert_eq!((unit.convert(value), &*unit.base), (expected, base), "{spelling}");
            }
        }
    }

    #[test]
    fn what_only_looks_like_a_unit_is_unknown() {
        for text in ["", "deg", "mW", "in/s pk", "psia", "ms", "furlongs"] {
            assert_eq!(Unit::known(text), None, "{text}");
        }
    }
}
