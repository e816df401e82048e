//! Replaces several files at once, some of which other programs write too.

use std::io;
use std::path::{Path, PathBuf};

use super::{FileError, PrivateDir, read_optional};

/// New text for a file, which need not exist.
pub struct Replacement {
    pub path: PathBuf,
    pub text: String,
    /// The text that this is an edit of. The file must still hold it, and a copy is left beside it.
    pub based_on: Option<String>,
}

/// Replaces all of the files, or puts back those that it had replaced. Returns the backups.
pub fn replace_all(replacements: &[Replacement]) -> Result<Vec<PathBuf>, FileError> {
    let (mut backups, mut undo) = (Vec::new(), Vec::new());
    let stamp = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let replaced = replacements.iter().try_for_each(|Replacement { path, text, based_on }| {
        // A symbolic link stays one.
        let path = path.canonicalize().unwrap_or_else(|_| path.clone());
        let old = read_optional(&path)?;
        if let Some(old) = old.as_ref().filter(|_| based_on.is_some()) {
            let backup = path.with_added_extension(format!("{stamp}.bak"));
            write_whole(&backup, old, None)?;
            undo.push((backup.clone(), None));
            backups.push(backup);
        }
        write_whole(&path, text.as_bytes(), based_on.as_deref())?;
        undo.push((path, old));
        Ok(())
    });
    replaced.map(|()| backups).inspect_err(|_| {
        for (path, old) in undo.iter().rev() {
            let undone = match old {
                Some(old) => write_whole(path, old, None),
                None => std::fs::remove_file(path).map_err(FileError::at(path)),
            };
            if let Err(error) = undone {
                tracing::error!("A file was not put back. {error}");
            }
        }
    })
}

fn write_whole(path: &Path, mut bytes: &[u8], based_on: Option<&str>) -> Result<(), FileError> {
    let name = path.file_name().and_then(|name| name.to_str());
    let unnamed = || FileError::at(path)(io::ErrorKind::InvalidFilename.into());
    let (directory, name) = path.parent().zip(name).ok_or_else(unnamed)?;
    PrivateDir::create(directory)?.write_from(name, &mut bytes, || match based_on {
        Some(text) if read_optional(path)?.unwrap_or_default() != text.as_bytes() => {
            Err(FileError::Changed(path.into()))
        }
        _ => Ok(()),
    })
}
