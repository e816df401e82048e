//! What the host keeps for one subscriber, in `mqtt/NAME` of its data directory.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::contract::subscriber::Message;
use crate::files::{self, FileError, Format, PrivateDir};
use crate::text;

const LOCK: &str = "lock";
const RECORD: &str = "session.json";
const ASIDE: &str = "aside.jsonl";

/// Holds what was set aside while it is being delivered again.
const RETRYING: &str = "retrying.jsonl";

/// One sender's nonsense must not fill the disk.
const MAX_ASIDE_BYTES: u64 = 64 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Made once, as the broker keeps the session under it.
    pub client_id: String,
    /// The filters that the broker has accepted for the session.
    pub filters: Vec<String>,
    /// Why messages are not being stored, if they are not.
    pub problem: Option<String>,
    /// How many messages were neither stored nor set aside.
    pub discarded: u64,
    pub last_discarded: Option<Notice>,
    pub last_set_aside: Option<Notice>,
    /// The last time that the session was lost, to the broker's forgetting or to another client.
    pub last_interruption: Option<Notice>,
    /// Why the broker will lose messages during an outage, if it has said that it will.
    pub warning: Option<String>,
}

/// When something went wrong, and why.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub time: Timestamp,
    pub reason: String,
}

impl Notice {
    pub fn now(reason: String) -> Option<Self> {
        Some(Self { time: Timestamp::now(), reason })
    }
}

impl Format for Record {
    const VERSION: u32 = 1;
}

/// A message that its subscriber could not store.
#[derive(Serialize, Deserialize)]
pub struct SetAside {
    version: u32,
    time: Timestamp,
    pub topic: String,
    pub reason: String,
    /// In base64.
    payload: String,
}

impl SetAside {
    pub fn new(message: &Message, reason: String) -> Self {
        let (topic, payload) = (message.topic.clone(), STANDARD.encode(&message.payload));
        Self { version: 1, time: Timestamp::now(), topic, reason, payload }
    }
}

/// The right to use a session, which one process has at a time, and for no longer than it lives.
pub struct Session {
    directory: PrivateDir,
    record: Mutex<Record>,
    _lock: File,
}

impl Session {
    pub fn path(data: &Path, component: &str) -> PathBuf {
        data.join("mqtt").join(component)
    }

    /// `None` while another process has it.
    pub fn claim(path: &Path) -> Result<Option<Self>, FileError> {
        let directory = PrivateDir::create(path)?;
        let lock = directory.append(LOCK)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(FileError::at(path)(error)),
        }
        let mut record: Record = files::load(&directory.path(RECORD))?.unwrap_or_default();
        if record.client_id.is_empty() {
            // Every broker must accept up to 23 letters and digits.
            record.client_id = format!("creel{}", hex::encode(text::random::<8>()));
            directory.save(RECORD, &record)?;
        }
        Ok(Some(Self { directory, record: record.into(), _lock: lock }))
    }

    /// For a process that does not have the session: whether one does, its record, and how many
    /// messages are set aside.
    pub fn inspect(path: &Path) -> Result<(bool, Record, usize), FileError> {
        let is_held = |lock: File| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        let record = files::load(&path.join(RECORD))?.unwrap_or_default();
        let aside = count(&path.join(ASIDE))? + count(&path.join(RETRYING))?;
        Ok((File::open(path.join(LOCK)).is_ok_and(is_held), record, aside))
    }

    pub fn record(&self) -> Record {
        self.record.lock().clone()
    }

    /// Says whether anything changed. A full disk does not stop ingest here.
    pub fn update(&self, change: impl FnOnce(&mut Record)) -> bool {
        let mut record = self.record.lock();
        let before = record.clone();
        change(&mut record);
        let changed = *record != before;
        if let Some(Err(error)) = changed.then(|| self.directory.save(RECORD, &*record)) {
            tracing::warn!("The state of an MQTT session was not saved. {error}");
        }
        changed
    }

    pub fn aside_file(&self) -> PathBuf {
        self.directory.path(ASIDE)
    }

    /// Puts messages on the disk, and says how many there was room for.
    pub fn set_aside(&self, messages: &[SetAside]) -> Result<usize, FileError> {
        let mut size = self.aside_file().metadata().map_or(0, |file| file.len());
        let lines = messages.iter().map(|message| text::json(&serde_json::json!(message)));
        let fitting: Vec<_> = lines
            .take_while(|line| {
                size += line.len() as u64 + 1;
                size <= MAX_ASIDE_BYTES
            })
            .collect();
        if !fitting.is_empty() {
            self.append(ASIDE, fitting.join("\n").as_bytes())?;
        }
        Ok(fitting.len())
    }

    /// The messages that were set aside. They stay on the disk until [`Self::end_retry`].
    pub fn begin_retry(&self) -> Result<Vec<Message>, FileError> {
        if let Some(lines) = files::read_optional(&self.aside_file())? {
            self.append(RETRYING, &lines)?;
            self.remove(ASIDE)?;
        }
        let mut messages = read(&self.directory.path(RETRYING))?;
        // A retry that was cut short has set some aside a second time.
        let mut seen = std::collections::HashSet::new();
        messages.retain(|it| {
            seen.insert(text::digest([it.topic.as_bytes(), &[0], &it.payload].concat()))
        });
        Ok(messages)
    }

    pub fn end_retry(&self) -> Result<(), FileError> {
        self.remove(RETRYING)
    }

    /// Starts on a new line, as a crash may have left half of one.
    fn append(&self, name: &str, lines: &[u8]) -> Result<(), FileError> {
        let mut file = self.directory.append(name)?;
        let written = file.write_all(&[b"\n", lines].concat()).and_then(|()| file.sync_data());
        written.map_err(FileError::at(self.directory.path(name)))?;
        self.directory.sync()
    }

    fn remove(&self, name: &str) -> Result<(), FileError> {
        let path = self.directory.path(name);
        std::fs::remove_file(&path).map_err(FileError::at(path))
    }
}

/// Half a line is left out: its message was never acknowledged.
fn read(path: &Path) -> Result<Vec<Message>, FileError> {
    let message = |line: &[u8]| {
        let SetAside { topic, payload, .. } = serde_json::from_slice(line).ok()?;
        Some(Message { topic, payload: STANDARD.decode(payload).ok()? })
    };
    let lines = files::read_optional(path)?.unwrap_or_default();
    Ok(lines.split(|&byte| byte == b'\n').filter_map(message).collect())
}

/// Without parsing, as each scrape of the metrics asks.
fn count(path: &Path) -> Result<usize, FileError> {
    let lines = files::read_optional(path)?.unwrap_or_default();
    Ok(memchr::memmem::find_iter(&lines, b"}\n").count() + usize::from(lines.ends_with(b"}")))
}
