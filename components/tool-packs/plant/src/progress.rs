//! Tells the operator how far a long call has come.

use std::io::{self, Read, Seek, SeekFrom};

use creel_sdk::context;

/// A file that is read twice, once to survey it and once to store it.
pub struct Progress<R> {
    file: R,
    total: u64,
    done: u64,
    told: u64,
}

impl<R> Progress<R> {
    pub fn new(file: R, size: u64) -> Self {
        Self { file, total: 2 * size.max(1), done: 0, told: 0 }
    }
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.done += count as u64;
        // The survey is about a fifth of the work.
        let (first, second) =
            (self.done.min(self.total / 2), self.done.saturating_sub(self.total / 2));
        let percent = ((40 * first + 160 * second) / self.total).min(99);
        if percent > self.told {
            self.told = percent;
            context::progress(
                percent as f64,
                Some(100.0),
                Some(if second == 0 { "checking the file" } else { "storing its rows" }),
            );
        }
        Ok(count)
    }
}

impl<R: Seek> Seek for Progress<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
