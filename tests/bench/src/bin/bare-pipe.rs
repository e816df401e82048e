//! The floor: sends each line back.

use std::io::{self, BufRead, Write};

fn main() -> io::Result<()> {
    let (mut stdin, mut stdout, mut line) = (io::stdin().lock(), io::stdout().lock(), Vec::new());
    while stdin.read_until(b'\n', &mut line)? > 0 {
        stdout.write_all(&line)?;
        line.clear();
    }
    Ok(())
}
