//! Finds where a quoted or substituted part of a word ends, in one pass.
//!
//! The parser's own grammar of words is not used: it takes exponential time on nested
//! substitutions, and overlooks backquotes inside double quotes.

/// The length of the escape, quotation or substitution at the start of `text`, or else of its
/// first character. One that is never closed takes all the rest.
pub fn part_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut closers = Vec::new();
    let mut here_end = None;
    let mut at = 0;
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        let closer = closers.last().copied();
        let is_code = closer == Some(b')');
        let starts_word = bytes[..at].last().is_some_and(|last| b" \t\n;(".contains(last));
        at += 1;
        match rest {
            [b'\\', ..] => at += 1,
            [first, ..] if Some(*first) == closer => drop(closers.pop()),
            _ if matches!(closer, Some(b'`' | b'\'')) => {}
            [b'$', open @ (b'(' | b'{'), ..] => {
                closers.push(if *open == b'(' { b')' } else { b'}' });
                at += 1;
            }
            [quote @ (b'`' | b'"'), ..] => closers.push(*quote),
            _ if closer == Some(b'"') => {}
            [b'$', b'\'', ..] => {
                closers.push(b'\'');
                at += 1;
            }
            [b'\'', quoted @ ..] => at += length_before(b'\'', quoted) + 1,
            [b'(', ..] if is_code => closers.push(b')'),
            [b'#', comment @ ..] if is_code && starts_word => at += length_before(b'\n', comment),
            [b'<', b'<', b'<', ..] if is_code => at += 2,
            [b'<', b'<', word @ ..] if is_code => here_end = delimiter(word),
            [b'\n', body @ ..] if is_code => {
                at += here_end.take().map_or(0, |end| document_length(body, end));
            }
            _ => {}
        }
        if closers.is_empty() {
            break;
        }
    }
    text.ceil_char_boundary(at)
}

fn length_before(end: u8, bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| *byte == end).unwrap_or(bytes.len())
}

fn delimiter(after_operator: &[u8]) -> Option<&[u8]> {
    let start = after_operator.iter().position(|byte| !b"- \t'\"\\".contains(byte))?;
    let word = after_operator[start..].split(|byte| b" \t\n'\";|&<>()".contains(byte)).next()?;
    // `1 << 2` is a shift.
    word.first().is_some_and(|first| !first.is_ascii_digit()).then_some(word)
}

fn document_length(body: &[u8], end: &[u8]) -> usize {
    let mut length = 0;
    for line in body.split_inclusive(|byte| *byte == b'\n') {
        length += line.len();
        if line.trim_ascii() == end {
            break;
        }
    }
    length
}
