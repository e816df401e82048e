//! Cuts one text or JSON value down to a page, and says where the rest is.

use std::ops::Range;

use super::json::{self, Child, children};
use crate::redact::MASK_START;
use crate::units::count;

const MARK_START: &str = "[CUT: ";
/// Room for one cut mark and the punctuation around it.
const MARK_ROOM: usize = 48;
/// How many levels one page opens. Each costs a pass over the value.
const MAX_DEPTH: usize = 4;
/// A longer member name is not put into a path.
const MAX_NAME: usize = 128;

/// Whether the text holds a mark that [`Page`] left.
pub fn holds_cut_mark(text: &str) -> bool {
    text.split(MARK_START).skip(1).any(|rest| {
        let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        after_number.len() < rest.len() && after_number.starts_with(" more ")
    })
}

/// A place in a payload.
#[derive(Clone, Copy, Default)]
pub struct Place<'a> {
    pub path: &'a str,
    pub offset: usize,
    /// The value is paged as its JSON text, for what no path can reach.
    pub raw: bool,
}

/// Something that a page left out, and where it starts.
pub struct Rest {
    pub path: String,
    pub offset: usize,
    pub raw: bool,
    pub amount: String,
}

#[derive(Default)]
pub struct Page {
    pub text: String,
    /// In the order in which they follow the page.
    pub rests: Vec<Rest>,
    /// The marks that were added to arrays and objects.
    added: Vec<Range<usize>>,
}

impl Page {
    pub fn of_text(text: &str, offset: usize, room: usize) -> Self {
        let mut page = Self::default();
        page.text = page.slice(text, Place { offset, ..Place::default() }, room, |_| 1);
        page
    }

    pub fn of_json(json: &str, place: Place, room: usize) -> Self {
        let mut page = Self::default();
        page.write(json, place, room, MAX_DEPTH);
        page
    }

    /// The page without the items and members that are marks, which a schema would refuse.
    pub fn unmarked(&self) -> String {
        let mut text = self.text.clone();
        self.added.iter().rev().for_each(|mark| text.replace_range(mark.clone(), ""));
        text
    }

    fn write(&mut self, json: &str, place: Place, room: usize, depth: usize) {
        if !place.raw && place.offset == 0 && json.len() <= room {
            return self.text.push_str(json);
        }
        if !place.raw && json.starts_with(['[', '{']) {
            return self.write_children(json, place, room, depth);
        }
        let text = json::text_of(json).filter(|_| !place.raw);
        let place = Place { raw: text.is_none(), ..place };
        let slice = self.slice(text.as_deref().unwrap_or(json), place, room, |byte| match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        });
        self.text.push_str(&json::quoted(&slice));
    }

    fn write_children(&mut self, json: &str, place: Place, room: usize, depth: usize) {
        let is_object = json.starts_with('{');
        let limit = self.text.len() + room.saturating_sub(MARK_ROOM);
        self.text.push_str(&json[..1]);
        let mut rest = children(json);
        rest.by_ref().take(place.offset).for_each(drop);
        let mut index = place.offset;
        while let Some(child) = rest.next() {
            let left = limit.saturating_sub(self.text.len());
            if child.size() <= left {
                child.write(&mut self.text);
                index += 1;
                continue;
            }
            let is_first = index == place.offset;
            if is_first && child.key.len() > MAX_NAME {
                let amount = count(json.len() - child.start, "more byte");
                self.add_mark(is_object, Place { offset: child.start, raw: true, ..place }, amount);
                break;
            }
            // An item is opened only if no page could hold it. A member is opened more readily,
            // as it is often the list that the result is about.
            let opens = depth > 0
                && child.key.len() <= MAX_NAME
                && left >= child.key.len() + 4 * MARK_ROOM
                && (is_first || is_object && left >= room / 2);
            let (mut missing, size) =
                rest.clone().fold((0, 0), |(n, sum), c| (n + 1, sum + c.size()));
            if opens {
                // Small members after a long list, such as a total or a cursor, stay with it.
                let tail = if is_object && size <= left / 4 { size } else { 0 };
                self.open(child, index, place.path, left - tail, depth - 1);
                if tail > 0 {
                    rest.for_each(|member| member.write(&mut self.text));
                    missing = 0;
                }
                index += 1;
            } else {
                missing += 1;
            }
            if missing > 0 {
                let amount = count(missing, if is_object { "more member" } else { "more item" });
                self.add_mark(is_object, Place { offset: index, ..place }, amount);
            }
            break;
        }
        self.text.push_str(&json[json.len() - 1..]);
    }

    fn open(&mut self, child: Child, index: usize, parent: &str, room: usize, depth: usize) {
        let path = match child.key {
            "" => format!("{parent}/{index}"),
            _ => format!("{parent}/{}", child.name().replace('~', "~0").replace('/', "~1")),
        };
        child.begin(&mut self.text);
        let room = room.saturating_sub(child.key.len() + 2);
        self.write(child.value, Place { path: &path, ..Place::default() }, room, depth);
    }

    fn add_mark(&mut self, is_member: bool, place: Place, amount: String) {
        let start = self.text.len();
        let mark = json::quoted(&self.leave(place, amount));
        let (key, value) = if is_member { (&*mark, "null") } else { ("", &*mark) };
        Child { key, value, start }.write(&mut self.text);
        self.added.push(start..self.text.len());
    }

    /// Records what is left out, and gives its mark.
    fn leave(&mut self, place: Place, amount: String) -> String {
        let mark = format!("{MARK_START}{amount}]");
        let Place { path, offset, raw } = place;
        self.rests.push(Rest { path: path.into(), offset, raw, amount });
        mark
    }

    /// As much of the text as fits, where each byte takes `cost` of the room.
    fn slice(&mut self, text: &str, place: Place, room: usize, cost: fn(u8) -> usize) -> String {
        let start = text.floor_char_boundary(place.offset);
        let rest = &text[start..];
        let fitting = |room: usize| {
            let mut used = 0;
            let within = |byte: &u8| {
                used += cost(*byte);
                used <= room
            };
            rest.floor_char_boundary(rest.bytes().take_while(within).count())
        };
        if fitting(room.saturating_sub(2)) == rest.len() {
            return rest.into();
        }
        let shown = whole_lines(&rest[..fitting(room.saturating_sub(MARK_ROOM))], rest);
        let amount = count(rest.len() - shown.len(), "more byte");
        shown.to_owned() + &self.leave(Place { offset: start + shown.len(), ..place }, amount)
    }
}

/// Ends a page of `text` after a line if that loses little, and never inside a mask.
fn whole_lines<'a>(page: &'a str, text: &str) -> &'a str {
    let line_end = page.rfind('\n').map(|at| at + 1);
    let open_mask = page
        .rfind('[')
        .filter(|&at| text[at..].starts_with(MASK_START) && !page[at..].contains(']'));
    let end = [line_end, open_mask].into_iter().flatten().find(|&end| end > page.len() / 2);
    &page[..end.unwrap_or(page.len())]
}
