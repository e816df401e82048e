//! Talking to the person who ran a command.

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::CliError;
use crate::config::MAX_SECRET_LEN;
use crate::secrets::Secret;
use crate::text::printable;

/// Whether a person can see a question and answer it.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Prints one line, in which a component's words stay text.
pub fn show(line: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(line.trim_end()))
}

pub fn ask(question: &str) -> io::Result<String> {
    write!(io::stdout(), "{} ", printable(question))?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().into())
}

pub fn confirm(question: &str) -> io::Result<bool> {
    Ok(matches!(ask(&format!("{question} [y/N]"))?.to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// From a terminal without showing it, or else all of standard input.
pub fn read_secret(question: &str) -> io::Result<Secret> {
    if !io::stdin().is_terminal() {
        let text = io::read_to_string(io::stdin().take(2 * MAX_SECRET_LEN as u64))?;
        return Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).into());
    }
    ask_hidden(question)
}

pub fn ask_hidden(question: &str) -> io::Result<Secret> {
    let screen = [console::Term::stderr(), console::Term::stdout()]
        .into_iter()
        .find(console::Term::is_term)
        .ok_or_else(|| io::Error::other("there is no terminal to ask at; pipe the secret in"))?;
    screen.write_str(&format!("{} ", printable(question)))?;
    Ok(screen.read_secure_line()?.as_str().into())
}

/// Shows a moving bar on a terminal while `work` runs. The compiler does not say how far it is,
/// so the bar gives the time and no fraction.
pub async fn with_bar<T>(label: &'static str, work: impl Future<Output = T>) -> T {
    const FRAMES: [&str; 7] = ["==    ", " ==   ", "  ==  ", "   == ", "    ==", "=    =", ""];
    let style = ProgressStyle::with_template("{msg} [{spinner}] {elapsed}");
    let style = style.expect("the template is well formed").tick_strings(&FRAMES);
    let bar = ProgressBar::new_spinner().with_style(style).with_message(label);
    bar.enable_steady_tick(Duration::from_millis(120));
    let result = work.await;
    bar.finish_and_clear();
    result
}

pub fn require_terminal() -> Result<(), CliError> {
    if is_attended() {
        return Ok(());
    }
    Err(CliError::Refused(
        "Nothing was changed, as there is no terminal to ask at. Run this in one, or accept with --yes what `creel inspect` shows.".into(),
    ))
}

pub fn section(label: &str, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut lines = lines.into_iter().filter(|line| !line.is_empty());
    show(&format!("{label:9} {}", lines.next().as_deref().unwrap_or("none")))?;
    lines.try_for_each(|line| show(&format!("{:9} {line}", "")))
}
