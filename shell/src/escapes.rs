//! Backslash escapes, and quoting.

/// Decodes the escapes of `$'…'`, `printf` and most languages' strings.
pub fn unescape(text: &str) -> String {
    let mut decoded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        decoded.push_str(before);
        let Some(first) = after.chars().next() else { return decoded + "\\" };
        rest = &after[first.len_utf8()..];
        let (digits, radix, most) = match first {
            'x' => (rest, 16, 2),
            'u' => (rest, 16, 4),
            'U' => (rest, 16, 8),
            '0'..='7' => (after, 8, 3),
            _ => ("", 8, 0),
        };
        let length = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        match u32::from_str_radix(&digits[..length], radix).ok().and_then(char::from_u32) {
            Some(character) => {
                decoded.push(character);
                rest = &digits[length..];
            }
            None if first == 'n' => decoded.push('\n'),
            None if first == 't' => decoded.push('\t'),
            None if "\\'\"`".contains(first) => decoded.push(first),
            None => decoded.extend(['\\', first]),
        }
    }
    decoded + rest
}

/// The words as a shell would read them back.
pub fn quote(words: &[String]) -> String {
    let quoted = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''")));
    quoted.collect::<Vec<_>>().join(" ")
}
