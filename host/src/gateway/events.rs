//! A gateway's recent events, read from a cursor.

use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::contract::gateway::{Batch, Event};
use crate::text;

/// The oldest events are dropped past either bound, and readers are told that they missed some.
const MAX_EVENTS: usize = 2048;
const MAX_BYTES: usize = 4 << 20;

pub struct EventLog {
    /// Tells this log's cursors from those of another process or gateway.
    id: String,
    entries: Mutex<Entries>,
    pub grown: Notify,
}

#[derive(Default)]
struct Entries {
    /// `None` stands where events were lost.
    recent: VecDeque<Option<Event>>,
    dropped: usize,
    bytes: usize,
}

fn size(entry: Option<&Event>) -> usize {
    entry.map_or(0, |event| event.name.len() + event.payload.len())
}

impl EventLog {
    pub fn new() -> Self {
        Self {
            id: hex::encode(text::random::<4>()),
            entries: Mutex::default(),
            grown: Notify::new(),
        }
    }

    pub fn push(&self, name: &str, payload: &str) {
        self.append(Some(Event { name: name.into(), payload: payload.into() }));
    }

    pub fn mark_gap(&self) {
        self.append(None);
    }

    fn append(&self, entry: Option<Event>) {
        let mut entries = self.entries.lock();
        entries.bytes += size(entry.as_ref());
        entries.recent.push_back(entry);
        while entries.recent.len() > MAX_EVENTS || entries.bytes > MAX_BYTES {
            let oldest = entries.recent.pop_front().flatten();
            entries.bytes -= size(oldest.as_ref());
            entries.dropped += 1;
        }
        self.grown.notify_waiters();
    }

    /// Up to `limit` wanted events after `cursor`. No cursor means now.
    pub fn after(
        &self,
        cursor: Option<&str>,
        limit: usize,
        wanted: impl Fn(&str) -> bool,
    ) -> Batch {
        let entries = self.entries.lock();
        let end = entries.dropped + entries.recent.len();
        let asked = match cursor {
            Some(cursor) => {
                cursor.strip_prefix(&self.id).and_then(|rest| rest.strip_prefix('-')?.parse().ok())
            }
            None => Some(end),
        };
        let start = asked.filter(|asked| (entries.dropped..=end).contains(asked));
        let mut position = start.unwrap_or(entries.dropped);
        let mut batch =
            Batch { events: Vec::new(), cursor: String::new(), missed: start.is_none() };
        for entry in entries.recent.range(position - entries.dropped..) {
            if batch.events.len() == limit {
                break;
            }
            position += 1;
            batch.missed |= entry.is_none();
            batch.events.extend(entry.as_ref().filter(|event| wanted(&event.name)).cloned());
        }
        batch.cursor = format!("{}-{position}", self.id);
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_is_told_of_every_kind_of_loss_and_of_no_other() {
        let log = EventLog::new();
        let read = |cursor: &str| log.after(Some(cursor), 1, |name| name == "cron");
        let start = log.after(None, 1, |_| true).cursor;
        [("chat", "0"), ("cron", "1"), ("cron", "2")]
            .into_iter()
            .for_each(|(name, payload)| log.push(name, payload));
        log.mark_gap();

        let first = read(&start);
        let second = read(&first.cursor);
        let gap = read(&second.cursor);
        assert_eq!([&first.events[0].payload, &second.events[0].payload], ["1", "2"]);
        assert_eq!(
            [first.missed, second.missed, gap.missed, read(&gap.cursor).missed],
            [false, false, true, false]
        );
        assert!(read("from-another-process").missed);

        log.push("cron", &"x".repeat(MAX_BYTES));
        assert!(read(&gap.cursor).missed);
    }
}
