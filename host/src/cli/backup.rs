//! `creel backup` and `creel restore`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::terminal::{self, show};
use super::{CliError, Invocation, Outcome, log};
use crate::backup::{self, Unpacked};

#[derive(Args)]
pub struct Restore {
    /// An archive that `creel backup` made
    file: PathBuf,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

pub async fn back_up(invocation: &Invocation, file: &Path) -> Outcome {
    let made = backup::pack(&invocation.home, file)?;
    show(&format!(
        "Wrote {}, with {} files. It holds credentials, so keep it private.",
        file.display(),
        made.files
    ))?;
    if !matches!(invocation.shared().await, Ok(None)) {
        log::say("What the shared store holds is not in it. Back that up with pg_dump.");
    }
    made.damaged.iter().for_each(|error| log::say(&format!("{error} It was copied as it is.")));
    Ok(made.damaged.is_empty())
}

pub fn restore(Invocation { home, .. }: &Invocation, Restore { file, yes }: &Restore) -> Outcome {
    let unpacked = Unpacked::of(home, file)?;
    let what =
        format!("the {} files of {:.0}", unpacked.manifest.files.len(), unpacked.manifest.time);
    if unpacked.changes_keys(home) {
        show(
            "The backup has other keys. With them its tokens work again, and later ones do not. Run `creel connect openclaw` afterwards if you use OpenClaw.",
        )?;
    }
    if !yes && !terminal::is_attended() {
        let message = "Nothing was changed, as there is no terminal to ask at. Run this in one, or add --yes.";
        return Err(CliError::Refused(message.into()));
    }
    if !yes && !terminal::confirm(&format!("Put {what} in place of the present ones?"))? {
        show("Nothing was changed.")?;
        return Ok(false);
    }
    let now = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let before = home.backups().join(format!("before-restore-{now}.tar"));
    backup::pack(home, &before)?;
    show(&format!("What was there is now in {}", before.display()))?;
    unpacked.put_in_place(home)?;
    show(&format!("Restored {what}. Running hosts take them up by themselves."))?;
    Ok(true)
}
