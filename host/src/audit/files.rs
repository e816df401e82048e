//! The audit log in files. A server has a series of its own; commands and hooks, which come and go
//! by the thousand, share one file a day. Each file begins with a checkpoint of those before it.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ed25519_dalek::SigningKey;
use jiff::Timestamp;
use parking_lot::Mutex;

use super::chain::{Chain, Hash};
use super::directory::{self, BEGUN, DAILY};
use super::{Event, MAX_DISORDER, Record, keys};
use crate::config::Home;
use crate::files::{self, FileError, Opened, PrivateDir};

/// A server leaves a file for the next of its series at this size.
const ROTATE_AT: u64 = 16 << 20;

/// A command that cannot have the day's file within this time begins one of its own.
const SHARING_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Files {
    pub directory: PathBuf,
    key_directory: PathBuf,
    retention: Option<Duration>,
    series: String,
    writer: Mutex<Writer>,
}

#[derive(Default)]
struct Writer {
    is_server: bool,
    key: Option<SigningKey>,
    own: Option<OwnFile>,
    files_begun: u32,
    /// Whether the name of the file that was written last is known to be on disk.
    entry_synced: bool,
    lines: Vec<u8>,
}

struct OwnFile {
    name: String,
    file: Arc<File>,
    opened: Opened,
    size: u64,
    chain: Chain,
    last_time: Timestamp,
    /// A write has failed, and may have left half a line.
    is_torn: bool,
}

impl Files {
    pub fn new(home: &Home, series: String, retention: Option<Duration>) -> Self {
        let (directory, key_directory) = (home.audit(), home.audit_keys());
        Self { directory, key_directory, retention, series, writer: Mutex::default() }
    }

    pub fn begin_series(&self) {
        self.writer.lock().is_server = true;
    }

    /// Hands a record to the operating system, where it survives this process.
    pub fn write(&self, record: &Record) -> Result<(), FileError> {
        self.append(&mut self.writer.lock(), record, false).map(drop)
    }

    /// The same, and gives the file, which once synced has the record whatever befalls the machine.
    pub fn write_for_sync(&self, record: &Record) -> Result<Arc<File>, FileError> {
        let mut writer = self.writer.lock();
        let file = self.append(&mut writer, record, true)?;
        if !writer.entry_synced {
            PrivateDir::create(&self.directory)?.sync()?;
            writer.entry_synced = true;
        }
        Ok(file)
    }

    /// Adds a checkpoint if the last record is not signed: once that is due, or else `at_once`.
    pub fn sign_tail(&self, at_once: bool) -> Result<(), FileError> {
        let (mut writer, checkpoint) = (self.writer.lock(), Record::new(Event::Checkpoint));
        let chain = writer.own.as_mut().filter(|own| !own.is_torn).map(|own| &mut own.chain);
        match chain.filter(|chain| chain.ends_unsigned) {
            Some(chain) if at_once || chain.needs_signature(checkpoint.time) => chain.sign_next(),
            _ => return Ok(()),
        }
        self.append(&mut writer, &checkpoint, false).map(drop)
    }

    fn append(
        &self,
        writer: &mut Writer,
        record: &Record,
        is_intent: bool,
    ) -> Result<Arc<File>, FileError> {
        if !writer.is_server
            && writer.own.is_none()
            && let Some(file) = self.append_among_others(writer, record)?
        {
            return Ok(file);
        }
        let Writer { own: Some(own), key: Some(key), lines, is_server, .. } = writer else {
            return self.begin_own_file(writer, record);
        };
        let (size, opened) = (own.size, &mut own.opened);
        let is_in_place = match is_intent {
            true => opened.is_in_place_now(|now| now == size),
            false => opened.is_in_place(|now| now == size),
        };
        // Readers find a time by halving a file, which a clock that was set back would mislead.
        let is_in_order = record.time.duration_until(own.last_time) < MAX_DISORDER;
        if !is_in_place || !is_in_order || own.is_torn || size >= ROTATE_AT {
            return self.begin_own_file(writer, record);
        }
        if !*is_server {
            own.chain.sign_next();
        }
        let before = own.chain.head;
        lines.clear();
        own.chain.write(lines, record, key);
        if let Err(error) = (&*own.file).write_all(lines) {
            (own.chain.head, own.is_torn) = (before, true);
            return Err(FileError::at(self.directory.join(&own.name))(error));
        }
        (own.size, own.last_time) = (size + lines.len() as u64, record.time.max(own.last_time));
        Ok(Arc::clone(&own.file))
    }

    fn begin_own_file(&self, writer: &mut Writer, record: &Record) -> Result<Arc<File>, FileError> {
        let day = record.time.strftime("%Y-%m-%d");
        let name = format!("{day}-{}-{:04}.jsonl", self.series, writer.files_begun + 1);
        let dir = PrivateDir::create(&self.directory)?;
        let key = writer.key.insert(keys::any_or_create(&self.key_directory)?);
        let file = Arc::new(dir.append(&name)?);
        // Tells `creel doctor` that this process lives. Elsewhere, a lock would keep readers out.
        if cfg!(unix) {
            let _ = file.try_lock();
        }
        let mut lines = Vec::new();
        let mut chain = self.open_log(&name, writer.own.as_ref(), record.time, key, &mut lines);
        chain.write(&mut lines, record, key);
        if let Err(error) = (&*file).write_all(&lines) {
            // A full disk must not breed empty files.
            let _ = std::fs::remove_file(dir.path(&name));
            return Err(FileError::at(dir.path(&name))(error));
        }
        note_begun(&dir, &name);
        (writer.files_begun, writer.entry_synced) = (writer.files_begun + 1, false);
        let (opened, size) = (Opened::at(dir.path(&name)), lines.len() as u64);
        let own =
            OwnFile { name, file, opened, size, chain, last_time: record.time, is_torn: false };
        Ok(Arc::clone(&writer.own.insert(own).file))
    }

    /// `None` if another process holds the day's file for too long.
    fn append_among_others(
        &self,
        writer: &mut Writer,
        record: &Record,
    ) -> Result<Option<Arc<File>>, FileError> {
        let name = format!("{}{DAILY}", record.time.strftime("%Y-%m-%d"));
        let dir = PrivateDir::create(&self.directory)?;
        let key = match &writer.key {
            Some(key) => key,
            None => writer.key.insert(keys::any_or_create(&self.key_directory)?),
        };
        let (file, mut lines) = (dir.append(&name)?, Vec::new());
        let mut append = || {
            if !files::lock_within(&file, SHARING_TIMEOUT)? {
                return Ok(false);
            }
            // Another process may have died in the middle of a line, which must not swallow this one.
            lines.extend(directory::tail(&file, 1)?.pop().filter(|it| *it != b'\n').map(|_| b'\n'));
            let head = directory::last_hash(&file)?;
            let begin = || self.open_log(&name, None, record.time, key, &mut lines);
            head.map_or_else(begin, Chain::after).write(&mut lines, record, key);
            (&file).write_all(&lines)?;
            if head.is_none() {
                note_begun(&dir, &name);
                writer.entry_synced = false;
            }
            // The record is written, and closing the file unlocks it too.
            let _ = file.unlock();
            io::Result::Ok(true)
        };
        Ok(append().map_err(FileError::at(dir.path(&name)))?.then(|| file.into()))
    }

    /// Adds a new file's first record to `lines`. The record after it will be signed too.
    fn open_log(
        &self,
        name: &str,
        previous: Option<&OwnFile>,
        time: Timestamp,
        key: &SigningKey,
        lines: &mut Vec<u8>,
    ) -> Chain {
        let mut heads = directory::heads(&directory::recently_begun(&self.directory));
        heads.extend(previous.map(|own| (own.name.clone(), own.chain.head.text())));
        if let Some(retention) = self.retention {
            directory::prune(&self.directory, retention);
        }
        let mut chain = Chain::after(Hash::start_of(name));
        chain.write(
            lines,
            &Record { time, heads: Some(&heads), ..Record::new(Event::Checkpoint) },
            key,
        );
        Chain::after(chain.head)
    }
}

fn note_begun(dir: &PrivateDir, name: &str) {
    let _ = dir.append(BEGUN).map(|mut list| list.write_all(format!("{name}\n").as_bytes()));
}
