//! The statistics of a window's readings, and their thinning.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::time::HOUR;

/// A device may lack one of the two sensors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub at: i64,
    pub temp: Option<f64>,
    pub vibration: Option<f64>,
}

/// No sensor reads more, and sums of squares stay finite below it.
pub const MAX_VALUE_SIZE: f64 = 1e9;

pub type Metric = fn(&Reading) -> Option<f64>;
pub const TEMP: Metric = |reading| reading.temp;
pub const VIBRATION: Metric = |reading| reading.vibration;

#[derive(Debug, PartialEq, Serialize)]
pub struct Statistics {
    pub vibration: Option<Vibration>,
    pub temp: Option<Temperature>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Vibration {
    pub rms: f64,
    pub peak: f64,
    pub peak_to_peak: f64,
    pub trend_per_hour: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Temperature {
    pub mean: f64,
    pub max: f64,
    pub rise_per_hour: Option<f64>,
}

impl Statistics {
    pub fn of(readings: &[Reading]) -> Self {
        let vibration = Summary::of(readings, VIBRATION).map(|it| Vibration {
            rms: rounded(it.rms),
            peak: it.max.max(-it.min),
            peak_to_peak: rounded(it.max - it.min),
            trend_per_hour: it.slope.map(rounded),
        });
        let temp = Summary::of(readings, TEMP).map(|it| Temperature {
            mean: rounded(it.mean),
            max: it.max,
            rise_per_hour: it.slope.map(rounded),
        });
        Self { vibration, temp }
    }
}

pub struct Summary {
    pub min: f64,
    pub max: f64,
    mean: f64,
    rms: f64,
    /// Of the least-squares line, per hour. Readings of one instant have none.
    slope: Option<f64>,
}

impl Summary {
    pub fn of(readings: &[Reading], metric: Metric) -> Option<Self> {
        let points = || readings.iter().filter_map(|it| Some((it.at, metric(it)?)));
        let ((start, first), count) = (points().next()?, points().count() as f64);
        // Measured from the first point, so that a flat line's slope is exactly 0.
        let offsets = || points().map(|(at, value)| ((at - start) as f64, value - first));
        let middle = offsets().map(|(time, _)| time).sum::<f64>() / count;
        let spread: f64 = offsets().map(|(time, _)| (time - middle).powi(2)).sum();
        let together: f64 = offsets().map(|(time, rise)| (time - middle) * rise).sum();
        let values = || points().map(|(_, value)| value);
        Some(Self {
            min: values().fold(first, f64::min),
            max: values().fold(first, f64::max),
            mean: values().sum::<f64>() / count,
            rms: (values().map(|value| value * value).sum::<f64>() / count).sqrt(),
            slope: (spread > 0.0).then(|| together / spread * HOUR as f64),
        })
    }
}

/// To six significant digits, which is more than a sensor has.
fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse::<f64>().unwrap_or(value) + 0.0
}

/// At most `limit` readings in their order: both ends, each metric's extremes, and the rest evenly.
pub fn thin(readings: &[Reading], limit: usize) -> Vec<Reading> {
    if readings.len() <= limit {
        return readings.to_vec();
    }
    let extreme = |metric: Metric, sign: f64| {
        let values = readings.iter().enumerate().filter_map(|(at, it)| Some((at, metric(it)?)));
        values.max_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1))).map(|(at, _)| at)
    };
    let extremes = [(VIBRATION, 1.0), (TEMP, 1.0), (VIBRATION, -1.0), (TEMP, -1.0)];
    let extremes = extremes.into_iter().filter_map(|(metric, sign)| extreme(metric, sign));
    let mut kept = BTreeSet::new();
    for at in [readings.len() - 1, 0].into_iter().chain(extremes) {
        kept.extend((kept.len() < limit).then_some(at));
    }
    let others: Vec<_> = (0..readings.len()).filter(|at| !kept.contains(at)).collect();
    let (room, among) = ((limit - kept.len()) as u64, others.len() as u64);
    kept.extend((0..room).map(|step| others[((2 * step + 1) * among / (2 * room)) as usize]));
    kept.into_iter().map(|at| readings[at]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::time::MINUTE;

    fn reading(minute: i64, temp: impl Into<Option<f64>>, vibration: f64) -> Reading {
        Reading {
            at: 1_800_000_000_000 + minute * MINUTE,
            temp: temp.into(),
            vibration: Some(vibration),
        }
    }

    #[test]
    fn the_statistics_of_unevenly_spaced_readings_follow_their_definitions() {
        let readings = [
            reading(0, 60.0, 1.0),
            reading(10, 61.0, -7.0),
            reading(20, None, 1.0),
            reading(50, 68.0, 5.0),
        ];
        // Vibration: 76 / 4 under the root, and 200 / 1400 a minute. Temperature: 230 / 1400.
        let vibration =
            Vibration { rms: 4.3589, peak: 7.0, peak_to_peak: 12.0, trend_per_hour: Some(8.57143) };
        let temp = Temperature { mean: 63.0, max: 68.0, rise_per_hour: Some(9.85714) };
        let expected = Statistics { vibration: Some(vibration), temp: Some(temp) };
        assert_eq!(Statistics::of(&readings), expected);
    }

    #[test]
    fn what_cannot_be_worked_out_is_absent_and_not_zero() {
        let Statistics { vibration, temp } = Statistics::of(&[reading(0, None, 2.0)]);
        assert_eq!((vibration.unwrap().trend_per_hour, temp), (None, None));
        assert_eq!(Statistics::of(&[]), Statistics { vibration: None, temp: None });
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn thinning_keeps_the_ends_and_the_extremes_and_leaves_no_wide_gap(
            values in prop::collection::vec((0.0..100.0, -9.0..9.0), 1..400),
            limit in 7..120usize,
        ) {
            let all: Vec<_> = (0..).zip(values).map(|(at, (a, b))| reading(at, a, b)).collect();
            let kept = thin(&all, limit);
            prop_assert_eq!(kept.len(), limit.min(all.len()));
            prop_assert_eq!((kept.first(), kept.last()), (all.first(), all.last()));
            for metric in [TEMP, VIBRATION] {
                let range = |of| Summary::of(of, metric).map(|it| (it.min, it.max));
                prop_assert_eq!(range(&kept), range(&all));
            }
            let widest = 1..=(all.len() / (limit - 6) + 2) as i64;
            prop_assert!(kept.windows(2).all(|it| widest.contains(&((it[1].at - it[0].at) / MINUTE))));
        }
    }
}
