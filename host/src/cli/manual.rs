//! `creel completions`, `creel man` and `creel schema`.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::Outcome;
use super::commands::Cli;

pub fn completions(shell: Shell) -> Outcome {
    // The library panics if it cannot write, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "creel", &mut script);
    io::stdout().write_all(&script)?;
    Ok(true)
}

pub fn schema() -> Outcome {
    io::stdout().write_all(crate::config::JSON_SCHEMA.as_bytes())?;
    Ok(true)
}

/// One page, with a section for each command.
pub fn page() -> Outcome {
    let (mut cli, mut out) = (Cli::command().disable_help_subcommand(true), io::stdout().lock());
    cli.build();
    let whole = Man::new(cli.clone());
    whole.render_title(&mut out)?;
    whole.render_name_section(&mut out)?;
    whole.render_synopsis_section(&mut out)?;
    whole.render_description_section(&mut out)?;
    whole.render_options_section(&mut out)?;
    writeln!(out, ".SH COMMANDS")?;
    describe_commands(&cli, &mut out)?;
    Ok(true)
}

fn describe_commands(parent: &clap::Command, out: &mut impl Write) -> io::Result<()> {
    for command in parent.get_subcommands() {
        let (man, mut sections) = (Man::new(command.clone()), Vec::new());
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        writeln!(out, ".SS {}", command.get_bin_name().unwrap_or_default())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
        describe_commands(command, out)?;
    }
    Ok(())
}
