//! Finds the name that a misspelt one was meant to be.

use crate::capabilities::NameError;
use crate::contract::catalog::UnknownName;

/// Names this long may have two mistakes and still be near. Shorter ones may have one.
const MIN_LEN_FOR_TWO_MISTAKES: usize = 6;

pub struct Nearest {
    pub name: String,
    /// So near that it is more likely a mistake than another name.
    pub is_near_miss: bool,
}

/// Case is ignored. A pattern is compared as far as its first wildcard.
pub fn nearest(written: &str, known: impl Iterator<Item = impl AsRef<str>>) -> Option<Nearest> {
    let lowered = written.to_lowercase();
    let start = lowered.split(['*', '?']).next().unwrap_or_default();
    let mistakes = |name: &str| {
        let name = name.to_lowercase();
        if start.len() == lowered.len() {
            return strsim::osa_distance(start, &name);
        }
        let lengths = start.len().saturating_sub(1)..=start.len() + 1;
        let starts = lengths.map(|length| &name[..name.floor_char_boundary(length)]);
        starts.map(|it| strsim::osa_distance(start, it)).min().unwrap_or(usize::MAX)
    };
    let (mistakes, name) =
        known.map(|name| (mistakes(name.as_ref()), name)).min_by_key(|it| it.0)?;
    let allowed = if start.len() >= MIN_LEN_FOR_TWO_MISTAKES { 2 } else { 1 };
    Some(Nearest {
        name: name.as_ref().into(),
        is_near_miss: mistakes <= allowed && start.len() > 1,
    })
}

/// The error for a name that matches nothing. Where the list of names `may_lack` it, only a near
/// miss is an error.
pub fn refuse(finding: &str, nearest: Option<Nearest>, may_lack: bool) -> Result<(), NameError> {
    if may_lack && !nearest.as_ref().is_some_and(|it| it.is_near_miss) {
        return Ok(());
    }
    let advice = nearest.map(|it| format!(" The nearest name is `{}`.", it.name));
    let message = format!("{finding}.{}", advice.unwrap_or_default());
    Err(NameError::Unknown(UnknownName { message, may_come_later: true }))
}

/// The error for something that can never be a name.
pub fn impossible(message: String) -> NameError {
    NameError::Unknown(UnknownName { message, may_come_later: false })
}
