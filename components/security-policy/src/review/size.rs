//! Fits a whole result into `max-result`, and serves the part that `_view` selects.

use creel_sdk::{Body, Content, Document, Failure, Output, Result};
use serde::{Deserialize, Serialize};

use super::json;
use super::page::{Page, Place, Rest};
use crate::units::{brief, count, list};

/// The most room that is set aside for the note.
const NOTE_ROOM: usize = 1024;
/// With less room than this, a further block waits for the next page.
const MIN_PAGE: usize = 256;

/// The caller's `_view` argument.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct View {
    pub result: Option<String>,
    /// Counts the result's blocks from 0. The structured content comes after the last.
    #[serde(skip_serializing_if = "is_default")]
    block: usize,
    #[serde(skip_serializing_if = "is_default")]
    path: String,
    #[serde(skip_serializing_if = "is_default")]
    offset: usize,
    #[serde(skip_serializing_if = "is_default")]
    raw: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl View {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| {
            Failure::invalid(format!(
                "`_view` is wrong: {error}. `path` is a JSON Pointer and `offset` a whole number."
            ))
        })
    }

    fn narrows(&self) -> bool {
        !self.path.is_empty() || self.offset > 0 || self.raw
    }
}

/// What one answer shows of a result.
pub struct Excerpt {
    pub output: Output,
    /// How much each missing part holds, and the view that shows it.
    missing: Vec<(String, View)>,
}

impl Excerpt {
    /// `None` if the whole result is wanted, and fits.
    pub fn of(whole: &Output, view: &View, limit: usize) -> Result<Option<Self>> {
        let payload = whole.content.iter().position(|block| matches!(block, Content::Text(_)));
        // Structured content that repeats the payload is the same data, and counts once.
        let mirrored =
            payload.filter(|&at| text_of(&whole.content[at]) == whole.structured.as_deref());
        let apart = whole.structured.as_deref().filter(|_| mirrored.is_none());
        let size = whole.content.iter().map(size_of).sum::<usize>() + apart.map_or(0, str::len);
        if size <= limit && view.block == 0 && !view.narrows() {
            return Ok(None);
        }
        let mut room = limit - NOTE_ROOM.min(limit / 4);
        let output = Output { content: Vec::new(), structured: None };
        let mut excerpt = Self { output, missing: Vec::new() };
        let mut structured_rests = Vec::new();
        if let Some(structured) = apart {
            let page = select(structured, &View::default(), room / 2)?;
            room = room.saturating_sub(page.text.len());
            excerpt.output.structured = Some(page.unmarked());
            if view.block == 0 && !view.narrows() {
                structured_rests = page.rests;
            }
        }
        let count = whole.content.len();
        match apart {
            Some(structured) if view.block == count => {
                let page = select(structured, view, room)?;
                excerpt.output.content.push(Content::Text(page.text));
                excerpt.leave(count, page.rests);
                return Ok(Some(excerpt));
            }
            _ if view.block >= count => {
                let message = format!("`_view.block` must be less than {count}.");
                return Err(Failure::invalid(message));
            }
            _ => excerpt.add_blocks(whole, view, mirrored, room)?,
        }
        excerpt.leave(count, structured_rests);
        if let (None, Some(structured)) = (&excerpt.output.structured, &whole.structured) {
            let page = select(structured, &View::default(), room)?;
            excerpt.output.structured = Some(page.unmarked());
        }
        Ok(Some(excerpt))
    }

    fn add_blocks(
        &mut self,
        whole: &Output,
        view: &View,
        mirrored: Option<usize>,
        mut room: usize,
    ) -> Result<()> {
        let from_the_start = View::default();
        let blocks = whole.content.iter().enumerate().skip(view.block);
        // A view into a block leaves the others, which an earlier page has pointed to.
        let is_text = |(_, block): &(usize, &Content)| text_of(block).is_some();
        if view.narrows() {
            let (index, block) = blocks.clone().find(is_text).ok_or_else(|| {
                Failure::invalid("`_view` selects from text, and this result has none.")
            })?;
            return self.add_page(index, block, view, mirrored, room).map(drop);
        }
        for (index, block) in blocks {
            let size = size_of(block);
            if size <= room {
                self.output.content.push(block.clone());
                room -= size;
            } else if index == view.block || room >= MIN_PAGE && text_of(block).is_some() {
                room = room.saturating_sub(self.add_page(
                    index,
                    block,
                    &from_the_start,
                    mirrored,
                    room,
                )?);
            } else {
                let amount = count(whole.content.len() - index, "more block");
                self.missing.push((amount, View { block: index, ..View::default() }));
                break;
            }
        }
        Ok(())
    }

    /// Adds a page of one block, and gives its size.
    fn add_page(
        &mut self,
        index: usize,
        block: &Content,
        view: &View,
        mirrored: Option<usize>,
        room: usize,
    ) -> Result<usize> {
        let described;
        let text = match block {
            Content::Link(link) => {
                let description = link.description.as_deref().unwrap_or_default();
                described = format!("{}\n{}\n{description}", link.name, link.uri);
                &described
            }
            _ => text_of(block).unwrap_or_default(),
        };
        let page = select(text, view, room)?;
        if mirrored == Some(index) {
            self.output.structured = Some(in_context(text, &view.path, page.unmarked(), room));
        }
        let size = page.text.len();
        self.output.content.push(match block {
            Content::Document(Document { uri, mime_type, .. }) => {
                let (uri, mime_type) = (uri.clone(), mime_type.clone());
                Content::Document(Document { uri, mime_type, body: Body::Text(page.text) })
            }
            _ => Content::Text(page.text),
        });
        self.leave(index, page.rests);
        Ok(size)
    }

    fn leave(&mut self, block: usize, rests: Vec<Rest>) {
        self.missing.extend(rests.into_iter().map(|Rest { path, offset, raw, amount }| {
            (amount, View { result: None, block, path, offset, raw })
        }));
    }

    pub fn is_cut(&self) -> bool {
        !self.missing.is_empty()
    }

    /// Tells the model how to get the rest of the result that the host holds as `id`.
    pub fn note(&mut self, id: &str) -> String {
        if !self.is_cut() {
            return "This is the part that `_view` selects, to its end.".into();
        }
        let mut note = String::from(
            "The result was cut to fit. Repeat the call with `_view` added; the tool does not \
             run again.",
        );
        for (amount, view) in &mut self.missing {
            view.result = Some(id.into());
            let view = serde_json::to_string(view).unwrap_or_default();
            note += &format!(" For {amount}: \"_view\":{view}");
        }
        note
    }
}

fn select(text: &str, view: &View, room: usize) -> Result<Page> {
    let path = &*view.path;
    let Some(json) = json::checked(text) else {
        return match path {
            "" => Ok(Page::of_text(text, view.offset, room)),
            _ => Err(Failure::invalid("The result is not JSON, so `_view` can have no `path`.")),
        };
    };
    let value = &json[locate(json, path).ok_or_else(|| not_found(json, path))?];
    Ok(Page::of_json(value, Place { path, offset: view.offset, raw: view.raw }, room))
}

fn locate(json: &str, pointer: &str) -> Option<std::ops::Range<usize>> {
    let mut steps = pointer.split('/');
    steps.next().filter(|before_slash| before_slash.is_empty())?;
    json::locate(json, steps.map(|step| step.replace("~1", "/").replace("~0", "~")))
}

fn not_found(json: &str, path: &str) -> Failure {
    let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
    let (parent, range) = locate(json, parent).map_or(("", 0..json.len()), |at| (parent, at));
    let members = json::children(&json[range]).take_while(|child| !child.key.is_empty());
    let names: Vec<_> = members.take(1000).map(|member| member.name()).collect();
    Failure::invalid(format!(
        "The result has nothing at `{}`. `_view.path` is a JSON Pointer, such as `/items/0`. \
         The members of `{}/`: {}.",
        brief(path),
        brief(parent),
        list(&names)
    ))
}

/// Structured content is an object under the tool's schema, so a page of it goes back into its
/// place in the whole, where that is small enough.
fn in_context(whole: &str, path: &str, page: String, room: usize) -> String {
    let whole = whole.trim();
    let place = json::checked(whole).and_then(|json| locate(json, path));
    match place.filter(|place| !path.is_empty() && whole.len() - place.len() <= room) {
        Some(place) => [&whole[..place.start], &page, &whole[place.end..]].concat(),
        None if page.starts_with('{') => page,
        None => format!(r#"{{"value":{page}}}"#),
    }
}

fn text_of(block: &Content) -> Option<&str> {
    match block {
        Content::Text(text) | Content::Document(Document { body: Body::Text(text), .. }) => {
            Some(text)
        }
        _ => None,
    }
}

/// Pictures, sounds and blobs cannot be cut, and are left to the host's cap on output.
fn size_of(block: &Content) -> usize {
    match block {
        Content::Link(link) => {
            link.uri.len() + link.name.len() + link.description.as_ref().map_or(0, String::len)
        }
        _ => text_of(block).map_or(0, str::len),
    }
}
