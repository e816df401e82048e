//! The hour that comes twice when the clocks are put back. In an ordered log, the place where the
//! time jumps tells its two passes apart.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::reading::Reading;
use crate::time::DAY;

/// Each waits in memory for the end of the file.
const MAX_WAITING: usize = 1_000_000;

#[derive(Default)]
pub struct Folds {
    logs: BTreeMap<(Rc<str>, Rc<str>), Log>,
    waiting: usize,
}

/// One metric of one device.
#[derive(Default)]
struct Log {
    last: Option<i64>,
    /// Whether its unambiguous times ever rise, and ever fall.
    rises: bool,
    falls: bool,
    /// Readings at their first meaning, with their second.
    waiting: Vec<(Reading, i64)>,
}

impl Folds {
    fn log(&mut self, Reading { device, metric, .. }: &Reading) -> &mut Log {
        self.logs.entry((Rc::clone(device), Rc::clone(metric))).or_default()
    }

    /// Notes the order of a reading whose time has one meaning.
    pub fn pass(&mut self, reading: &Reading) {
        let log = self.log(reading);
        if let Some(last) = log.last.replace(reading.at) {
            log.rises |= reading.at > last;
            log.falls |= reading.at < last;
        }
    }

    /// Says whether there was room.
    pub fn hold(&mut self, reading: Reading, second: i64) -> bool {
        self.waiting += 1;
        (self.waiting <= MAX_WAITING)
            .then(|| self.log(&reading).waiting.push((reading, second)))
            .is_some()
    }

    /// The readings whose times are now known, and those whose times are not.
    pub fn settle(self) -> (Vec<Reading>, Vec<Reading>) {
        let (mut settled, mut unsettled) = (Vec::new(), Vec::new());
        for Log { rises, falls, mut waiting, .. } in self.logs.into_values() {
            for night in waiting.chunk_by_mut(|a, b| (a.0.at - b.0.at).abs() < DAY) {
                let forward = jump(night, 1).filter(|_| !falls).map(|at| at..night.len());
                let backward = jump(night, -1).filter(|_| !rises).map(|at| 0..at);
                let Some(second_pass) = forward.xor(backward) else {
                    unsettled.extend(night.iter().map(|it| it.0.clone()));
                    continue;
                };
                night[second_pass].iter_mut().for_each(|(reading, second)| reading.at = *second);
                settled.extend(night.iter().map(|it| it.0.clone()));
            }
        }
        (settled, unsettled)
    }
}

/// The one place where the time does not move on in this direction.
fn jump(night: &[(Reading, i64)], direction: i64) -> Option<usize> {
    let mut jumps =
        (1..night.len()).filter(|&at| (night[at].0.at - night[at - 1].0.at) * direction <= 0);
    jumps.next().filter(|_| jumps.next().is_none())
}
