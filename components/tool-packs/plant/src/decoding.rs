//! A file as UTF-8 text with plain spaces and line ends, piece by piece.

use std::io::{self, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding};

use crate::text::quote;

const PIECE: usize = 64 << 10;

pub struct Decoded<R> {
    file: R,
    decoder: Decoder,
    text: io::Cursor<String>,
    /// How many have ended before `text`.
    lines: usize,
    is_after_return: bool,
    has_ended: bool,
}

/// The whole of a small file.
pub fn decode(bytes: &[u8], encoding: Option<&str>) -> Result<String, String> {
    io::read_to_string(Decoded::new(bytes, encoding)?).map_err(|error| error.to_string())
}

impl<R: Read> Decoded<R> {
    /// A byte order mark overrides `encoding`.
    pub fn new(file: R, encoding: Option<&str>) -> Result<Self, String> {
        let label = encoding.unwrap_or("utf-8");
        let encoding = Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            format!("the encoding {} is unknown. Try gbk or windows-1252", quote(label))
        })?;
        let (decoder, text) = (encoding.new_decoder(), io::Cursor::default());
        Ok(Self { file, decoder, text, lines: 0, is_after_return: false, has_ended: false })
    }

    fn refill(&mut self) -> io::Result<()> {
        let mut bytes = vec![0; PIECE];
        let count = self.file.read(&mut bytes)?;
        self.has_ended = count == 0;
        // No byte becomes more than three.
        let mut text = String::with_capacity(3 * count + 32);
        let (result, _) = self.decoder.decode_to_string_without_replacement(
            &bytes[..count],
            &mut text,
            count == 0,
        );
        if !text.is_empty() {
            let was_after_return =
                std::mem::replace(&mut self.is_after_return, text.ends_with('\r'));
            text.drain(..usize::from(was_after_return && text.starts_with('\n')));
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        if !text.is_ascii() {
            text = text.replace(['\u{a0}', '\u{202f}'], " ");
        }
        let nul = text.find('\0');
        self.lines += text[..nul.unwrap_or(text.len())].bytes().filter(|it| *it == b'\n').count();
        let line = self.lines + 1;
        self.text = io::Cursor::new(text);
        match (nul, result) {
            (None, DecoderResult::InputEmpty) => Ok(()),
            (Some(_), _) => Err(io::Error::other(format!(
                "line {line} holds a NUL character. Remove it, or save the file as UTF-8 text"
            ))),
            _ => Err(io::Error::other(format!(
                "line {line} is not {} text. Save the file as UTF-8 text, or give its `encoding`, such as gbk or windows-1252",
                self.decoder.encoding().name(),
            ))),
        }
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.text.read(buffer)? {
                0 if !self.has_ended && !buffer.is_empty() => self.refill()?,
                count => return Ok(count),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_end_or_a_character_may_straddle_two_pieces() {
        for before in PIECE - 3..=PIECE {
            let start = "a".repeat(before);
            let decoded = decode(format!("{start}\r\n温\rb").as_bytes(), None);
            assert_eq!(decoded, Ok(format!("{start}\n温\nb")));
        }
    }
}
