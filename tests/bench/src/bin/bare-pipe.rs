//! The floor: sends each line back or, if `RELAY_TO` names a program, to that program and its
//! lines back. It ignores its arguments, so that it can stand in for any command.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

fn main() -> io::Result<()> {
    let Some(program) = std::env::var_os("RELAY_TO") else {
        return copy_lines(io::stdin().lock(), io::stdout().lock());
    };
    let mut server = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = (server.stdin.take().unwrap(), server.stdout.take().unwrap());
    std::thread::spawn(|| copy_lines(output, io::stdout().lock()));
    copy_lines(io::stdin().lock(), input)?;
    server.wait().map(drop)
}

fn copy_lines(from: impl Read, mut to: impl Write) -> io::Result<()> {
    let (mut from, mut line) = (BufReader::new(from), Vec::new());
    while from.read_until(b'\n', &mut line)? > 0 {
        to.write_all(&line)?;
        line.clear();
    }
    Ok(())
}
