//! The statistics of a window's readings, and their thinning.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::time::HOUR;

/// A time, and a good reading's value.
pub type Point = (i64, f64);

/// What the analyst sees of one time. A device may lack one of the two sensors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Item {
    pub at: i64,
    pub temp: Option<f64>,
    pub vibration: Option<f64>,
}

/// Joins the readings that share a time.
pub fn items(temp: &[Point], vibration: &[Point]) -> Vec<Item> {
    let (mut temp, mut vibration) = (temp.iter().peekable(), vibration.iter().peekable());
    let next = || {
        let at = temp.peek().into_iter().chain(vibration.peek()).map(|it| it.0).min()?;
        let [temp, vibration] =
            [&mut temp, &mut vibration].map(|all| all.next_if(|it| it.0 == at).map(|it| it.1));
        Some(Item { at, temp, vibration })
    };
    std::iter::from_fn(next).collect()
}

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
    pub fn of(temp: &[Point], vibration: &[Point]) -> Self {
        let vibration = Figures::of(vibration).map(|it| Vibration {
            rms: rounded(it.rms),
            peak: it.max.max(-it.min),
            peak_to_peak: rounded(it.max - it.min),
            trend_per_hour: it.slope.map(rounded),
        });
        let temp = Figures::of(temp).map(|it| Temperature {
            mean: rounded(it.mean),
            max: it.max,
            rise_per_hour: it.slope.map(rounded),
        });
        Self { vibration, temp }
    }
}

/// Of any metric.
pub struct Figures {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub rms: f64,
    /// Of the least-squares line, per hour. Readings of one instant have none.
    pub slope: Option<f64>,
}

impl Figures {
    pub fn of(points: &[Point]) -> Option<Self> {
        let points = || points.iter().copied();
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
pub fn rounded(value: f64) -> f64 {
    format!("{value:.5e}").parse::<f64>().unwrap_or(value) + 0.0
}

pub const ITEM_METRICS: [fn(&Item) -> Option<f64>; 2] = [|it| it.vibration, |it| it.temp];

/// At most `limit` readings in their order: both ends, each metric's extremes, and the rest evenly.
pub fn thin<T: Copy>(readings: &[T], metrics: &[fn(&T) -> Option<f64>], limit: usize) -> Vec<T> {
    if readings.len() <= limit {
        return readings.to_vec();
    }
    let extreme = |metric: &fn(&T) -> Option<f64>, sign: f64| {
        let values = readings.iter().enumerate().filter_map(|(at, it)| Some((at, metric(it)?)));
        values.max_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1))).map(|(at, _)| at)
    };
    let extremes = [1.0, -1.0].map(|sign| metrics.iter().filter_map(move |it| extreme(it, sign)));
    let extremes = extremes.into_iter().flatten();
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

    fn points(values: &[(i64, f64)]) -> Vec<Point> {
        values.iter().map(|(minute, value)| (1_800_000_000_000 + minute * MINUTE, *value)).collect()
    }

    #[test]
    fn the_statistics_of_unevenly_spaced_readings_follow_their_definitions() {
        let temps = points(&[(0, 60.0), (10, 61.0), (50, 68.0)]);
        let vibrations = points(&[(0, 1.0), (10, -7.0), (20, 1.0), (50, 5.0)]);
        let joined = items(&temps, &vibrations).into_iter().map(|it| it.temp);
        assert_eq!(Vec::from_iter(joined), [Some(60.0), Some(61.0), None, Some(68.0)]);
        // Vibration: 76 / 4 under the root, and 200 / 1400 a minute. Temperature: 230 / 1400.
        let vibration =
            Vibration { rms: 4.3589, peak: 7.0, peak_to_peak: 12.0, trend_per_hour: Some(8.57143) };
        let temp = Temperature { mean: 63.0, max: 68.0, rise_per_hour: Some(9.85714) };
        let expected = Statistics { vibration: Some(vibration), temp: Some(temp) };
        assert_eq!(Statistics::of(&temps, &vibrations), expected);
    }

    #[test]
    fn what_cannot_be_worked_out_is_absent_and_not_zero() {
        let Statistics { vibration, temp } = Statistics::of(&[], &[(0, 2.0)]);
        assert_eq!((vibration.unwrap().trend_per_hour, temp), (None, None));
        assert_eq!(Statistics::of(&[], &[]), Statistics { vibration: None, temp: None });
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn thinning_keeps_the_ends_and_the_extremes_and_leaves_no_wide_gap(
            values in prop::collection::vec((0.0..100.0, -9.0..9.0), 1..400),
            limit in 7..120usize,
        ) {
            let all: Vec<_> = (0..).zip(values).map(|(at, (a, b))| Item { at: at * MINUTE, temp: Some(a), vibration: Some(b) }).collect();
            let kept = thin(&all, &ITEM_METRICS, limit);
            prop_assert_eq!(kept.len(), limit.min(all.len()));
            prop_assert_eq!((kept.first(), kept.last()), (all.first(), all.last()));
            for metric in ITEM_METRICS {
                let range = |of: &[Item]| [f64::min, f64::max].map(|pick| of.iter().filter_map(metric).reduce(pick));
                prop_assert_eq!(range(&kept), range(&all));
            }
            let widest = 1..=(all.len() / (limit - 6) + 2) as i64;
            prop_assert!(kept.windows(2).all(|it| widest.contains(&((it[1].at - it[0].at) / MINUTE))));
        }
    }
}
