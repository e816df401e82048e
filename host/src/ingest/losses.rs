//! Which of the messages that were not stored are worth a line in the log, and when all are lost.

use std::time::{Duration, Instant};

use crate::contract::subscriber::Message;

/// A cause is logged once in this time, and a message that was stored counts as recent for as long.
const PERIOD: Duration = Duration::from_secs(60);

/// In one period. A sender of nonsense must not fill the log.
const MAX_LINES: usize = 30;

/// A message that was not stored.
pub struct Loss<'a> {
    pub topic: &'a str,
    /// The message, if it is to be set aside.
    pub kept: Option<&'a Message>,
    /// Redacted.
    pub reason: String,
}

impl<'a> Loss<'a> {
    pub fn of(message: &'a Message, is_set_aside: bool, reason: String) -> Self {
        Self { topic: &message.topic, kept: is_set_aside.then_some(message), reason }
    }
}

#[derive(Default)]
pub struct Losses {
    /// The topic and the reason of each recent line.
    logged: Vec<(Instant, String, String)>,
    last_stored: Option<Instant>,
    is_total: bool,
}

impl Losses {
    /// Whether nothing at all is being stored, if a batch with these counts has news of that.
    pub fn is_total_after(&mut self, stored: usize, lost: usize) -> Option<bool> {
        if stored > 0 {
            self.last_stored = Some(Instant::now());
            return std::mem::take(&mut self.is_total).then_some(false);
        }
        let is_total = lost > 0 && self.last_stored.is_none_or(|at| at.elapsed() > PERIOD);
        self.is_total |= is_total;
        is_total.then_some(true)
    }

    /// One of each cause that has not been logged of late, and how many have that cause.
    pub fn news<'a, 'm>(&mut self, lost: &'a [Loss<'m>]) -> Vec<(&'a Loss<'m>, usize)> {
        self.logged.retain(|(at, ..)| at.elapsed() < PERIOD);
        let mut news = Vec::new();
        for loss @ Loss { topic, reason, .. } in lost {
            let is_known = self.logged.iter().any(|it| it.1 == *topic && it.2 == *reason);
            if !is_known && self.logged.len() < MAX_LINES {
                self.logged.push((Instant::now(), topic.to_string(), reason.clone()));
                let alike = lost.iter().filter(|it| it.topic == *topic && it.reason == *reason);
                news.push((loss, alike.count()));
            }
        }
        news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_logged_once_and_endless_causes_do_not_fill_the_log() {
        let loss = |cause: usize| Loss { topic: "a", kept: None, reason: cause.to_string() };
        let counts = |losses: &mut Losses, lost: &[Loss]| -> Vec<_> {
            losses.news(lost).iter().map(|(_, count)| *count).collect()
        };
        let mut losses = Losses::default();
        assert_eq!(counts(&mut losses, &[0, 1, 0].map(loss)), [2, 1]);
        assert_eq!(counts(&mut losses, &[0, 2].map(loss)), [1]);
        assert_eq!(counts(&mut losses, &Vec::from_iter((0..99).map(loss))).len(), MAX_LINES - 3);
    }

    #[test]
    fn a_loss_is_total_only_while_nothing_is_stored() {
        let mut losses = Losses::default();
        let batches = [(0, 0), (0, 5), (0, 0), (1, 5), (0, 5)];
        let verdicts = batches.map(|(stored, lost)| losses.is_total_after(stored, lost));
        assert_eq!(verdicts, [None, Some(true), None, Some(false), None]);
    }
}
