//! Takes what `println!`, `eprintln!`, `dbg!` and panics say to Creel's log.

use crate::context::{self, Level};

#[cfg(catches_prints)]
thread_local!(static PRINTED: std::sync::Arc<std::sync::Mutex<Vec<u8>>> = Default::default());

pub fn catch() {
    #[cfg(catches_prints)]
    std::io::set_output_capture(Some(PRINTED.with(Clone::clone)));
    std::panic::set_hook(Box::new(|panic| {
        flush();
        context::log(Level::Error, &panic.to_string());
    }));
}

pub fn flush() {
    #[cfg(catches_prints)]
    PRINTED.with(|printed| {
        // A panic in the middle of a print finds it locked.
        let bytes = printed.try_lock().map(|mut it| std::mem::take(&mut *it)).unwrap_or_default();
        if !bytes.is_empty() {
            context::log(Level::Info, String::from_utf8_lossy(&bytes).trim_end());
        }
    });
}

/// Logs what `work` prints.
pub fn logging<T>(work: impl FnOnce() -> T) -> T {
    let outcome = work();
    flush();
    outcome
}
