//! Stores what devices publish. A message that is not stored is counted and told to the host, and
//! never fails its batch.

pub mod counts;
mod message;
#[cfg(test)]
mod tests;

use std::time::Duration;

use creel_sdk::subscriber::{self, Message};
use creel_sdk::{Failure, Result};

use self::counts::{Counts, Outcome};
use self::message::{Messages, Unread};
use crate::config::Config;
use crate::reading::Reading;
use crate::store::writer::{Writer, Written};
use crate::store::{self, implausible, released};
use crate::text::quote;
use crate::time;

/// The operator's grant says which. The mapping says what they mean.
pub const TOPICS: &str = "#";

/// Well within a delivery's deadline.
const UPGRADE_TIME: Duration = Duration::from_secs(15);

/// What became of a message.
#[derive(Clone)]
struct Fate {
    outcome: Outcome,
    /// Why not all of it was stored.
    reason: Option<String>,
    /// Another mapping, or an import of its device, may let it be stored.
    is_mendable: bool,
}

impl Fate {
    const fn fine(outcome: Outcome) -> Self {
        Self { outcome, reason: None, is_mendable: false }
    }

    fn lost(outcome: Outcome, reason: String) -> Self {
        Self { outcome, reason: Some(reason), is_mendable: false }
    }

    fn unclear(reason: String) -> Self {
        Self { is_mendable: true, ..Self::lost(Outcome::Malformed, reason) }
    }

    fn of(reading: &Reading, written: &Written) -> Self {
        let outcome = match written {
            Written::Added | Written::Replaced => return Self::fine(Outcome::Stored),
            Written::Unchanged => return Self::fine(Outcome::Duplicate),
            Written::UnknownDevice => Outcome::UnknownDevice,
            Written::Differs => Outcome::Conflict,
            Written::Expired => Outcome::Expired,
            Written::OtherUnit(_) | Written::TooManyMetrics => Outcome::Malformed,
        };
        let mut reason =
            format!("{}.", written.problem(reading).unwrap_or_default().trim_end_matches('.'));
        reason[..1].make_ascii_uppercase();
        Self {
            is_mendable: matches!(outcome, Outcome::Malformed | Outcome::UnknownDevice),
            ..Self::lost(outcome, reason)
        }
    }

    fn worsen(&mut self, other: Self) {
        if other.outcome > self.outcome {
            *self = other;
        }
    }
}

pub fn store(messages: &[Message], config: &Config) -> Result<()> {
    if !released::upgrade(config, Some(UPGRADE_TIME))? {
        return Err(Failure::unavailable("The plant's earlier readings are being upgraded first."));
    }
    let (now, mut parsed) = (time::now(), Messages::new(config));
    let fate = |(origin, Message { topic, payload }): (usize, &Message)| match parsed
        .read(topic, payload, origin)
    {
        Ok(()) => Fate::fine(Outcome::Duplicate),
        Err(Unread::Useless(reason)) => Fate::lost(Outcome::Malformed, reason),
        Err(Unread::Unclear(reason)) => Fate::unclear(reason),
    };
    let mut fates: Vec<_> = messages.iter().enumerate().map(fate).collect();
    let mut readings = parsed.record.readings;
    let untimely: Vec<_> =
        readings.extract_if(.., |it| !time::plausible(now).contains(&it.at)).collect();

    store::change(|| {
        for (reading, written) in readings.iter().zip(Writer::for_telemetry().write(&readings)?) {
            fates[reading.origin].worsen(Fate::of(reading, &written));
        }
        let known = store::known_devices(untimely.iter().map(|it| &*it.device))?;
        implausible::add(untimely.iter().filter(|it| known.contains(&*it.device)), now)?;
        for reading in &untimely {
            let side = if reading.at > now { "in the future" } else { "before 2000" };
            let reason = format!(
                "Its time is {side}, so it is kept apart and no window holds it. Set the device's clock and zone."
            );
            fates[reading.origin].worsen(match known.contains(&*reading.device) {
                true => Fate::lost(Outcome::ImplausibleTime, reason),
                false => Fate::of(reading, &Written::UnknownDevice),
            });
        }
        let mut counts = Counts::default();
        for (Fate { outcome, reason, .. }, message) in fates.iter().zip(messages) {
            counts
                .add(*outcome, || Some(format!("{}: {}", quote(&message.topic), reason.as_ref()?)));
        }
        counts.store(now)
    })?;
    for (index, Fate { reason, is_mendable, .. }) in (0..).zip(fates) {
        match reason {
            Some(reason) if is_mendable => subscriber::set_aside(index, &reason),
            Some(reason) => subscriber::discard(index, &reason),
            None => {}
        }
    }
    Ok(())
}
