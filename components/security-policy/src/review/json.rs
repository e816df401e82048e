//! Walks JSON text in place. A tree of a large result would take many times its size.
//!
//! Everything here expects text that [`checked`] has accepted.

use std::borrow::Cow;

use serde_json::value::RawValue;

/// The text without surrounding space, if it is JSON.
pub fn checked(text: &str) -> Option<&str> {
    serde_json::from_str::<&RawValue>(text).ok().map(RawValue::get)
}

/// An item of an array, or a member of an object.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// The member's name with its quotes. Empty for an item.
    pub key: &'a str,
    pub value: &'a str,
    /// Where it starts in its parent.
    pub start: usize,
}

impl<'a> Child<'a> {
    pub fn name(&self) -> Cow<'a, str> {
        text_of(self.key).unwrap_or(Cow::Borrowed(self.key))
    }

    /// The bytes that it takes in its parent, with punctuation.
    pub fn size(&self) -> usize {
        self.key.len() + self.value.len() + 2
    }

    /// Writes what precedes its value in a parent that is being written.
    pub fn begin(&self, out: &mut String) {
        if !out.ends_with(['[', '{']) {
            out.push(',');
        }
        if !self.key.is_empty() {
            out.push_str(self.key);
            out.push(':');
        }
    }

    pub fn write(&self, out: &mut String) {
        self.begin(out);
        out.push_str(self.value);
    }
}

#[derive(Clone)]
pub struct Children<'a> {
    json: &'a str,
    at: usize,
}

/// The children of the value that `json` starts with. A scalar has none.
pub fn children(json: &str) -> Children<'_> {
    Children { json, at: if json.starts_with(['[', '{']) { 1 } else { json.len() } }
}

impl<'a> Children<'a> {
    /// Moves to the start of the next child's value, and gives the child without it.
    fn enter(&mut self) -> Option<Child<'a>> {
        self.skip_punctuation();
        let mut child = Child { key: "", value: "", start: self.at };
        if matches!(self.json.as_bytes().get(self.at)?, b']' | b'}') {
            return None;
        }
        if self.json.starts_with('{') {
            child.key = self.take_value();
            self.skip_punctuation();
        }
        Some(child)
    }

    fn take_value(&mut self) -> &'a str {
        let value = first_value(&self.json[self.at..]);
        self.at += value.len();
        value
    }

    fn skip_punctuation(&mut self) {
        let rest = self.json[self.at..].bytes();
        self.at += rest.take_while(|&byte| matches!(byte, b',' | b':' | 0..=b' ')).count();
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Child<'a>;

    fn next(&mut self) -> Option<Child<'a>> {
        let child = self.enter()?;
        Some(Child { value: self.take_value(), ..child })
    }
}

/// Where the value that these names and indexes lead to lies, found in one pass.
pub fn locate<T: AsRef<str>>(
    json: &str,
    steps: impl Iterator<Item = T>,
) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    for step in steps {
        let mut rest = children(&json[start..]);
        let wanted: Option<usize> = step.as_ref().parse().ok();
        for index in 0.. {
            let child = rest.enter()?;
            if if child.key.is_empty() {
                wanted == Some(index)
            } else {
                child.name() == step.as_ref()
            } {
                break;
            }
            rest.take_value();
        }
        start += rest.at;
    }
    Some(start..start + first_value(&json[start..]).len())
}

/// What a JSON string says.
pub fn text_of(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') {
        serde_json::from_str(json).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn first_value(json: &str) -> &str {
    let bytes = json.as_bytes();
    if !json.starts_with(['"', '[', '{']) {
        let end = bytes.iter().position(|byte| matches!(byte, b',' | b']' | b'}' | 0..=b' '));
        return &json[..end.unwrap_or(json.len())];
    }
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at = string_end(bytes, at),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
        if depth == 0 {
            break;
        }
    }
    &json[..at]
}

fn string_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = bytes.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            return at;
        }
    }
    bytes.len()
}
