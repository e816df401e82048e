//! Reads `creel.toml` only as it was saved. Half of a file is often valid TOML without its deny
//! rules, and an empty or missing one would mean the defaults, which allow everything.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{ConfigError, Home, read_text};
use crate::files::{self, Fingerprint, Format, PrivateDir};
use crate::text;

pub const LAST_READ_FILE: &str = "config-state.json";

/// How long a file that was changed in place must stand still.
const STILL_TIME: Duration = Duration::from_millis(1500);

/// The same for a new file, which was usually renamed into place.
const NEW_FILE_STILL_TIME: Duration = Duration::from_millis(700);

const WAIT_TIMEOUT: Duration = Duration::from_millis(2500);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// What a home remembers of the last `creel.toml` that it read whole.
#[derive(Serialize, Deserialize)]
pub struct LastRead {
    digest: String,
    inode: Option<u64>,
    /// The state may be kept outside the home, so nothing can be done without the file.
    pub names_database: bool,
}

impl Format for LastRead {
    const VERSION: u32 = 1;
}

impl LastRead {
    /// A record that is damaged still shows that there was a file.
    pub fn load(home: &Home) -> Option<Self> {
        let damaged = Self { digest: String::new(), inode: None, names_database: true };
        files::load(&home.data.join(LAST_READ_FILE)).unwrap_or(Some(damaged))
    }

    /// Spares later readers the wait for `text`, which is known to be whole.
    pub fn save(home: &Home, text: &str) {
        let record = Self {
            digest: text::digest(text),
            inode: Fingerprint::of(&home.config_file()).and_then(|it| it.inode()),
            names_database: text.contains("postgres"),
        };
        let saved = PrivateDir::create(&home.data).and_then(|it| it.save(LAST_READ_FILE, &record));
        if let Err(error) = saved {
            tracing::debug!("The configuration was not remembered. {error}");
        }
    }
}

/// The file's text, and how the file stood. The text is empty if the home has never had any.
pub fn read(home: &Home) -> Result<(String, Option<Fingerprint>), ConfigError> {
    let (path, began) = (home.config_file(), Instant::now());
    let (last, mut seen) = (LastRead::load(home), (Fingerprint::of(&path), began));
    while began.elapsed() < WAIT_TIMEOUT {
        let (text, now) = (read_text(&path), Fingerprint::of(&path));
        if now != seen.0 {
            seen = (now, Instant::now());
            sleep(POLL_INTERVAL);
            continue;
        }
        let is_finished = || is_finished(&path, now.as_ref(), last.as_ref(), seen.1.elapsed());
        match (text, &last) {
            (Ok(Some(text)), Some(last)) if text::digest(&text) == last.digest => {
                if now.as_ref().and_then(Fingerprint::inode) != last.inode {
                    LastRead::save(home, &text);
                }
                return Ok((text, now));
            }
            (Ok(None), None) if !is_broken_link(&path) => return Ok((String::new(), None)),
            _ if !is_finished() => sleep(POLL_INTERVAL),
            // A writer may have finished between the reading and the look for one.
            _ if Fingerprint::of(&path) != now => {}
            (Ok(Some(text)), _) if !text.trim().is_empty() => {
                LastRead::save(home, &text);
                return Ok((text, now));
            }
            (Ok(Some(text)), None) => return Ok((text, now)),
            (Ok(_), _) => return Err(ConfigError::Lost(path)),
            (Err(error), _) => return Err(error),
        }
    }
    Err(ConfigError::BeingWritten(path))
}

fn is_broken_link(path: &Path) -> bool {
    path.ancestors().any(|step| step.is_symlink() && !step.exists())
}

/// Whether the writer is done. `watched` is how long this process has seen the file unchanged.
fn is_finished(
    path: &Path,
    file: Option<&Fingerprint>,
    last: Option<&LastRead>,
    watched: Duration,
) -> bool {
    let Some(file) = file else {
        let directory = path.parent().and_then(Fingerprint::of);
        return directory.map_or(watched, |it| watched.max(it.age())) >= NEW_FILE_STILL_TIME;
    };
    let is_new = last.is_none_or(|last| last.inode.zip(file.inode()).is_some_and(|(a, b)| a != b));
    let needed = if is_new { NEW_FILE_STILL_TIME } else { STILL_TIME };
    watched.max(file.age()) >= needed && !has_writer(path)
}

/// Linux refuses a read lease on a file that any process has open for writing.
#[cfg(target_os = "linux")]
fn has_writer(path: &Path) -> bool {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;

    let Ok(file) = std::fs::File::open(path) else { return false };
    // SAFETY: both take an integer, and act on a descriptor that `file` keeps open.
    let leased = unsafe {
        // A writer that comes before the file is closed raises a signal, which must be harmless.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG) == 0
            && libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    !leased
        && std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock
        && is_local(&file)
}

/// Network file systems refuse a lease in the same words, whether or not there is a writer.
#[cfg(target_os = "linux")]
fn is_local(file: &std::fs::File) -> bool {
    const NFS_AND_SMB: [u32; 3] = [0x6969, 0xff53_4d42, 0xfe53_4d42];
    rustix::fs::fstatfs(file).is_ok_and(|system| !NFS_AND_SMB.contains(&(system.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
fn has_writer(_: &Path) -> bool {
    false
}
