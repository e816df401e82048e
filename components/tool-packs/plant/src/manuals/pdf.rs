//! The text of a PDF file's pages. hayro reads the file and its fonts, and this follows the pen.

use std::sync::Arc;

use hayro_font::hayro_cmap::BfString;
use hayro_font::hayro_syntax::content::TypedIter;
use hayro_font::hayro_syntax::content::ops::TypedInstruction as Op;
use hayro_font::hayro_syntax::object::{Dict, Name, Number, Object, Stream};
use hayro_font::hayro_syntax::page::Resources;
use hayro_font::hayro_syntax::{LoadPdfError, Pdf};
use hayro_font::kurbo::{Affine, Point, Vec2};
use hayro_font::{
    CMapResolverFn, Font, FontCache, FontGlyph, FontQuery, FontResolverFn, UNITS_PER_EM,
};

use crate::text;

/// Forms hold forms, and may hold themselves.
const MAX_DEPTH: usize = 8;
const MAX_FORMS_ON_A_PAGE: usize = 10_000;

/// In sizes of the font: the least gap between words, between lines, and between paragraphs.
const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.6;
const PARAGRAPH_GAP: f64 = 1.7;

/// A page with no text that can be read is empty. The error follows the file's name.
pub fn pages(bytes: Vec<u8>, max_size: usize) -> Result<Vec<String>, &'static str> {
    let pdf = Pdf::new(bytes).map_err(|error| match error {
        LoadPdfError::Decryption(_) => "needs a password. Save a copy without one",
        LoadPdfError::Invalid => "is not a sound PDF file. Save or download it again",
    })?;
    let fonts = Fonts {
        cache: FontCache::new(),
        substitutes: Arc::new(|query| match query {
            FontQuery::Standard(font) => Some(font.get_font_data()),
            FontQuery::Fallback(font) => Some(font.pick_standard_font().get_font_data()),
        }),
        encodings: Arc::new(|_| None),
    };
    let (mut pages, mut size, mut has_glyphs) = (Vec::new(), 0, false);
    for page in pdf.pages().iter() {
        let mut sheet =
            Sheet { fonts: &fonts, text: String::new(), end: None, unreadable: 0, forms: 0 };
        sheet.draw(page.typed_operations(), page.resources(), State::default(), 0);
        has_glyphs |= sheet.unreadable > 0;
        // What is left of a page in a font without meanings is only noise.
        let is_readable = sheet.unreadable * 2 < sheet.text.chars().count()
            && sheet.text.contains(char::is_alphanumeric);
        pages.push(if is_readable { sheet.text.trim().to_owned() } else { String::new() });
        size += sheet.text.len();
        if size > max_size {
            return Err("has over 4 MiB of text. Split it");
        }
    }
    match (pages.iter().all(String::is_empty), has_glyphs) {
        (false, _) => Ok(pages),
        (true, false) => Err("has no text, so it is probably a scan. Run it through OCR first"),
        (true, true) => {
            Err("has fonts that do not say which letters they show. Run it through OCR first")
        }
    }
}

struct Fonts<'a> {
    cache: FontCache<'a>,
    substitutes: FontResolverFn,
    encodings: CMapResolverFn,
}

/// The part of the graphics state that places text.
#[derive(Clone, Default)]
struct State<'a> {
    page: Affine,
    font: Option<Font<'a>>,
    size: f64,
    letter_spacing: f64,
    word_spacing: f64,
    /// What `Tz` adds to the width, as a fraction.
    stretch: f64,
    leading: f64,
    line: Affine,
    pen: Affine,
}

impl State<'_> {
    fn next_line(&mut self, right: f64, up: f64) {
        self.line *= Affine::translate((right, up));
        self.pen = self.line;
    }

    fn advance(&mut self, by: f64) {
        self.pen *= Affine::translate((by * (1.0 + self.stretch), 0.0));
    }
}

struct Sheet<'f, 'a> {
    fonts: &'f Fonts<'a>,
    text: String,
    /// Where the last glyph ended.
    end: Option<Point>,
    unreadable: usize,
    forms: usize,
}

fn matrix(numbers: [Number; 6]) -> Affine {
    Affine::new(numbers.map(|it| it.as_f64()))
}

impl<'a> Sheet<'_, 'a> {
    fn draw(
        &mut self,
        mut operations: TypedIter,
        resources: &Resources<'a>,
        mut state: State<'a>,
        depth: usize,
    ) {
        let mut saved = Vec::new();
        while let Some(operation) = operations.next() {
            match operation {
                Op::SaveState(_) => saved.push(state.clone()),
                Op::RestoreState(_) => state = saved.pop().unwrap_or(state),
                Op::Transform(it) => state.page *= matrix([it.0, it.1, it.2, it.3, it.4, it.5]),
                Op::BeginText(_) => (state.line, state.pen) = Default::default(),
                Op::SetTextMatrix(it) => {
                    state.line = matrix([it.0, it.1, it.2, it.3, it.4, it.5]);
                    state.pen = state.line;
                }
                Op::TextFont(it) => {
                    let Fonts { cache, substitutes, encodings } = self.fonts;
                    state.font = resources
                        .get_font(it.0)
                        .and_then(|font| cache.font(&font, substitutes, encodings));
                    state.size = it.1.as_f64();
                }
                Op::CharacterSpacing(it) => state.letter_spacing = it.0.as_f64(),
                Op::WordSpacing(it) => state.word_spacing = it.0.as_f64(),
                Op::HorizontalScaling(it) => state.stretch = it.0.as_f64() / 100.0 - 1.0,
                Op::TextLeading(it) => state.leading = it.0.as_f64(),
                Op::NextLine(it) => state.next_line(it.0.as_f64(), it.1.as_f64()),
                Op::NextLineAndSetLeading(it) => {
                    state.leading = -it.1.as_f64();
                    state.next_line(it.0.as_f64(), it.1.as_f64());
                }
                Op::NextLineUsingLeading(_) => state.next_line(0.0, -state.leading),
                Op::ShowText(it) => self.show(it.0.as_bytes(), &mut state),
                Op::NextLineAndShowText(it) => {
                    state.next_line(0.0, -state.leading);
                    self.show(it.0.as_bytes(), &mut state);
                }
                Op::ShowTextWithParameters(it) => {
                    (state.word_spacing, state.letter_spacing) = (it.0.as_f64(), it.1.as_f64());
                    state.next_line(0.0, -state.leading);
                    self.show(it.2.as_bytes(), &mut state);
                }
                Op::ShowTexts(it) => it.0.iter::<Object>().for_each(|part| match part {
                    Object::String(text) => self.show(text.as_bytes(), &mut state),
                    Object::Number(back) => {
                        state.advance(-back.as_f64() / f64::from(UNITS_PER_EM) * state.size)
                    }
                    _ => {}
                }),
                Op::XObject(it) if depth < MAX_DEPTH && self.forms < MAX_FORMS_ON_A_PAGE => {
                    if let Some(object) = resources.get_x_object(it.0) {
                        self.draw_form(&object, resources, state.clone(), depth);
                    }
                }
                _ => {}
            }
        }
    }

    fn draw_form(
        &mut self,
        form: &Stream<'a>,
        outer: &Resources<'a>,
        mut state: State<'a>,
        depth: usize,
    ) {
        let is_form = form.dict().get::<Name>("Subtype").is_some_and(|it| &*it == b"Form");
        if is_form && let Ok(content) = form.decoded() {
            self.forms += 1;
            let own = form.dict().get::<Dict>("Resources").map(Resources::new);
            state.page *=
                form.dict().get::<[f64; 6]>("Matrix").map(Affine::new).unwrap_or_default();
            self.draw(TypedIter::new(&content), own.as_ref().unwrap_or(outer), state, depth + 1);
        }
    }

    fn show(&mut self, bytes: &[u8], state: &mut State<'a>) {
        let Some(font) = state.font.clone() else { return self.unreadable += bytes.len() };
        let mut at = 0;
        while at < bytes.len() {
            let code = font.read_code(bytes, at);
            at += usize::from(code.len.max(1));
            let letters = match font.glyph(font.map_code(code), code) {
                FontGlyph::Outline(glyph) => glyph.as_unicode(),
                FontGlyph::Type3(glyph) => glyph.as_unicode(),
            };
            let place = state.page * state.pen;
            let start = place * Point::ZERO;
            self.part(start, place * Point::new(state.size, 0.0) - start);
            match letters {
                Some(BfString::Char(letter)) => self.push(letter),
                Some(BfString::String(letters)) => letters.chars().for_each(|it| self.push(it)),
                None => self.push(char::REPLACEMENT_CHARACTER),
            }
            let width = font.code_advance(code).x / f64::from(UNITS_PER_EM) * state.size;
            state.advance(width + state.letter_spacing);
            self.end = Some(state.page * state.pen * Point::ZERO);
            state.advance(if (code.value, code.len) == (32, 1) { state.word_spacing } else { 0.0 });
        }
    }

    /// A PDF file need not hold its spaces and line ends. `em` runs along the line, one size long.
    fn part(&mut self, start: Point, em: Vec2) {
        let Some(step) = self.end.map(|end| start - end) else { return };
        let (along, across) = (step.dot(em) / em.hypot2(), step.cross(em).abs() / em.hypot2());
        let gap = match across {
            PARAGRAPH_GAP.. => "\n\n",
            LINE_GAP.. => "\n",
            _ if !(-1.0..WORD_GAP).contains(&along) => " ",
            _ => return,
        };
        self.text.truncate(self.text.trim_end_matches(' ').len());
        let is_after_letter =
            self.text.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_lowercase));
        match gap {
            // A word that a line's end has broken could not be found.
            "\n" if is_after_letter => drop(self.text.pop()),
            "\n" if self.text.ends_with(text::is_chinese) => {}
            _ if self.text.ends_with('\n') => {}
            _ => self.text += gap,
        }
    }

    fn push(&mut self, letter: char) {
        match letter {
            // A ligature, or a radical that a font gives for the character that looks the same.
            '\u{fb00}'..='\u{fb06}' | '\u{2f00}'..='\u{2fd5}' => {
                self.text += &text::plain(&letter.to_string())
            }
            '\u{ad}' => self.text.push('-'),
            _ if letter.is_whitespace() => {
                self.text.extend((!self.text.ends_with([' ', '\n'])).then_some(' '))
            }
            // A sign that is left out could change a meaning, so it leaves a mark.
            _ if letter.is_control()
                || matches!(letter, '\u{e000}'..='\u{f8ff}' | char::REPLACEMENT_CHARACTER) =>
            {
                self.unreadable += 1;
                self.text.push(char::REPLACEMENT_CHARACTER);
            }
            _ => self.text.push(letter),
        }
    }
}
