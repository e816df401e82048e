//! From a manual's text to its title, the models that it covers, and its fragments.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::cutting;
use crate::text;

const MAX_HEADING_LEN: usize = 120;
/// Lines that say which machines a manual is for are looked for this far down.
const PREAMBLE_LINES: usize = 20;
#[rustfmt::skip]
const MODEL_KEYS: [&str; 10] = [
    "model", "models", "modelno", "modelnumber", "devicemodel", "devicemodels", "applicablemodels",
    "型号", "适用型号", "设备型号",
];

const ANY_MODEL: [&str; 7] = ["", "all", "any", "allmodels", "全部", "所有", "通用"];

#[derive(Debug, PartialEq)]
pub struct Manual {
    pub title: String,
    /// With none, it is for every model.
    pub models: Vec<String>,
    pub fragments: Vec<Fragment>,
}

#[derive(Debug, PartialEq)]
pub struct Fragment {
    /// Empty before the first chapter.
    pub chapter: String,
    /// The headings between the chapter's and the text.
    pub section: String,
    /// In a PDF file, counted from 1.
    pub page: Option<u32>,
    pub text: String,
}

enum Block<'a> {
    Heading(usize, String),
    Body(&'a str),
}

impl Manual {
    /// The file's name gives the format, and the title if the text has none.
    pub fn parse(file: &str, text: &str) -> Self {
        let name = file.rsplit('/').next().unwrap_or(file);
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let text = text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        let (front, body) = split_front_matter(text.trim_start_matches('\n'));
        let mut blocks = if extension.eq_ignore_ascii_case("txt") {
            plain_blocks(body)
        } else {
            markdown_blocks(body)
        };
        let heading = take_title(&mut blocks);
        let title = setting(front, &["title"]).map(|it| one_line(it.trim_matches(['"', '\''])));
        let title = title.or(heading).filter(|title| !title.is_empty());

        let fragments = fragments(&blocks);
        Self {
            title: title.unwrap_or_else(|| one_line(stem)),
            models: setting(front, &MODEL_KEYS)
                .map_or_else(|| models_of(&fragments), |it| split_models(&it)),
            fragments,
        }
    }

    /// From the text of a PDF file's pages, whose paragraphs have blank lines between them.
    pub fn of_pages(file: &str, pages: &[String]) -> Self {
        let name = file.rsplit('/').next().unwrap_or(file);
        let of_page = |(page, text): (u32, &String)| {
            let texts = cutting::pack(&text.split("\n\n").collect::<Vec<_>>()).into_iter();
            texts.map(move |text| Fragment {
                chapter: String::new(),
                section: String::new(),
                page: Some(page),
                text,
            })
        };
        let fragments: Vec<_> = (1..).zip(pages).flat_map(of_page).collect();
        let title = one_line(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
        Self { title, models: models_of(&fragments), fragments }
    }
}

/// The models that a manual names at its top. If it names them only in its first section, as a book
/// of cases may, other sections can name more.
pub fn models_of(fragments: &[Fragment]) -> Vec<String> {
    let named = |fragment: &Fragment| {
        let top = fragment.text.lines().take(PREAMBLE_LINES).collect::<Vec<_>>().join("\n");
        setting(&top, &MODEL_KEYS)
    };
    let is_preamble = |it: &Fragment| it.chapter.is_empty() && it.page.is_none();
    let first_section = fragments.iter().position(|it| !is_preamble(it)).unwrap_or(fragments.len());
    let (preamble, rest) = fragments.split_at(first_section);
    let lists: Vec<_> = match preamble.first().and_then(named) {
        Some(list) => vec![list],
        None if rest.first().and_then(named).is_some() => rest.iter().filter_map(named).collect(),
        None => Vec::new(),
    };
    let mut models = Vec::new();
    for own in lists.iter().map(|list| split_models(list)) {
        if own.is_empty() {
            return own;
        }
        models.extend(own.into_iter().filter(|it| !models.contains(it)).collect::<Vec<_>>());
    }
    models
}

fn split_models(list: &str) -> Vec<String> {
    let list = list.replace(" and ", ",").replace(" / ", ",");
    let models =
        list.split([',', ';', '、']).map(|it| it.trim_matches(|c| " []\"'*_`.|".contains(c)));
    models.filter(|model| !ANY_MODEL.contains(&&*text::squeeze(model))).map(Into::into).collect()
}

fn split_front_matter(text: &str) -> (&str, &str) {
    let fenced = text.strip_prefix("---").map(|rest| rest.trim_start_matches([' ', '\t']));
    let parts = fenced.filter(|rest| rest.starts_with('\n')).and_then(|it| it.split_once("\n---"));
    // A rule at the top of the page is followed by a blank line or a heading.
    parts
        .filter(|(front, _)| front[1.min(front.len())..].starts_with(char::is_alphanumeric))
        .unwrap_or(("", text))
}

/// The value on a line `key: value`, or the items of the list below `key:` with commas between.
fn setting(lines: &str, keys: &[&str]) -> Option<String> {
    let lines = text::plain(lines);
    let mut lines = lines.lines();
    let value = lines.find_map(|line| {
        // In a table, the row `| Model | Limit |` is a header.
        let cells =
            line.trim().strip_prefix('|').and_then(|row| row.trim_end_matches('|').split_once('|'));
        let cells = cells.filter(|(_, value)| {
            value.contains(|c: char| c.is_ascii_digit()) && !value.contains('|')
        });
        let (key, value) = cells.or_else(|| line.split_once(':'))?;
        keys.contains(&&*text::squeeze(key)).then(|| value.trim_matches([' ', '*', '_']))
    })?;
    let items = lines.map_while(|line| line.trim_start().strip_prefix("- "));
    Some(if value.is_empty() { items.collect::<Vec<_>>().join(",") } else { value.into() })
}

/// The first heading is the title if it is unnumbered, and no other such heading is as high.
fn take_title(blocks: &mut Vec<Block>) -> Option<String> {
    let mut headings = blocks.iter().enumerate().filter_map(|(at, block)| match block {
        Block::Heading(level, text) => Some((at, *level, text.clone())),
        Block::Body(_) => None,
    });
    let (at, level, title) = headings.next()?;
    let is_title = numbered_level(&title).is_none() && {
        let mut peers = headings.filter(|(_, other, _)| *other <= level);
        peers.all(|(.., text)| numbered_level(&text).is_some())
    };
    is_title.then(|| (blocks.remove(at), title).1)
}

fn markdown_blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut depth) = (Vec::new(), 0);
    for (event, Range { start, end }) in
        Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter()
    {
        match (&event, blocks.last_mut()) {
            (Event::Start(Tag::Heading { level, .. }), _) if depth == 0 => {
                blocks.push(Block::Heading(*level as usize, String::new()));
            }
            (Event::Start(_), _) if depth == 0 => blocks.push(Block::Body(text[start..end].trim())),
            (Event::Text(words) | Event::Code(words), Some(Block::Heading(_, heading))) => {
                *heading += words
            }
            (Event::SoftBreak, Some(Block::Heading(_, heading))) => heading.push(' '),
            (Event::End(_), Some(Block::Heading(_, heading))) if depth == 1 => {
                *heading = one_line(heading)
            }
            _ => {}
        }
        depth +=
            i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
    }
    blocks
}

/// In plain text a heading is a short line that is first, numbered or underlined.
fn plain_blocks(text: &str) -> Vec<Block<'_>> {
    let is_rule = |line: &str| line.len() >= 3 && line.bytes().all(|byte| b"=-".contains(&byte));
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let trimmed = |at: usize| lines.get(at).map_or("", |line| line.trim());
    let (mut blocks, mut paragraph) = (Vec::new(), 0..0);
    for at in 0..=lines.len() {
        let (line, next) = (trimmed(at), trimmed(at + 1));
        let is_short = line.chars().count() <= MAX_HEADING_LEN
            && !line.ends_with(['.', ',', ';', ':', '。', '，', '；', '：']);
        let opens = text[paragraph.clone()].is_empty();
        let level = match numbered_level(line) {
            _ if line.is_empty() || is_rule(line) || !is_short => None,
            // A list's items are numbered too, but follow one another.
            Some(level) if !line.starts_with(|c: char| c.is_ascii_digit()) => Some(level),
            Some(level) if opens && numbered_level(next).is_none_or(|it| it > level) => Some(level),
            _ if blocks.is_empty() && opens && !line.contains([':', '：']) => Some(0),
            _ if opens && is_rule(next) => Some(1 + usize::from(next.starts_with('-'))),
            _ => None,
        };
        let end = paragraph.end + lines.get(at).map_or(0, |line| line.len());
        if level.is_some() || line.is_empty() || opens && is_rule(line) {
            blocks.extend((!opens).then(|| Block::Body(text[paragraph].trim())));
            blocks.extend(level.map(|level| Block::Heading(level, one_line(line))));
            paragraph = end..end;
        } else {
            paragraph.end = end;
        }
    }
    blocks
}

/// 1 for `Chapter 3`, `第三章` and `3 Bearings`; 2 for `第二节` and `3.1 Wear`.
fn numbered_level(heading: &str) -> Option<usize> {
    let is_numeral = |c: char| c.is_numeric() || " 一二三四五六七八九十百零".contains(c);
    if let Some(rest) = heading.strip_prefix('第') {
        return ['章', '节']
            .iter()
            .position(|&it| rest.trim_start_matches(is_numeral).starts_with(it))
            .map(|at| at + 1);
    }
    let (first, rest) = heading.split_once(char::is_whitespace)?;
    if first.eq_ignore_ascii_case("chapter") {
        return rest.starts_with(|c: char| c.is_ascii_digit() || "IVX".contains(c)).then_some(1);
    }
    let mut numbers = first.trim_end_matches('.').split('.');
    let is_named = rest.trim_start().starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
    (is_named && numbers.clone().all(|it| it.parse::<u8>().is_ok()))
        .then(|| numbers.by_ref().count())
}

fn one_line(heading: &str) -> String {
    let words = heading.split_whitespace().collect::<Vec<_>>().join(" ");
    words.chars().filter(|&c| !text::is_invisible(c)).take(MAX_HEADING_LEN).collect()
}

/// No fragment crosses a heading.
fn fragments(blocks: &[Block]) -> Vec<Fragment> {
    let (mut fragments, mut path) = (Vec::new(), Vec::<(usize, &str)>::new());
    for section in blocks.chunk_by(|_, next| matches!(next, Block::Body(_))) {
        let mut paragraphs = Vec::new();
        for block in section {
            match block {
                Block::Heading(level, text) => {
                    path.retain(|(above, _)| above < level);
                    path.push((*level, text));
                }
                Block::Body(text) => paragraphs.push(*text),
            }
        }
        let mut headings = path.iter().map(|(_, text)| *text);
        let chapter = headings.next().unwrap_or_default();
        let section = headings.collect::<Vec<_>>().join(" › ");
        for text in cutting::pack(&paragraphs) {
            fragments.push(Fragment {
                chapter: chapter.into(),
                section: section.clone(),
                page: None,
                text,
            });
        }
    }
    fragments
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(file: &str, text: &str) -> (String, Vec<String>, Vec<String>) {
        let Manual { title, models, fragments } = Manual::parse(file, text);
        let fragments =
            fragments.iter().map(|it| format!("{}|{}|{}", it.chapter, it.section, it.text));
        (title, models, fragments.collect())
    }

    #[test]
    fn markdown_has_its_title_and_models_in_front_matter_or_in_its_text() {
        let body = "## 1 Seals\n\nThey leak.\n\n### The `lip`\n\n```\n# not a heading\n```\n";
        let fragments = ["1 Seals||They leak.", "1 Seals|The lip|```\n# not a heading\n```"];
        for front in
            ["title: \"Pumps\"\nmodels: [P-1, P-2]", "models:\n  - P-1\n  - P-2\ntitle: Pumps"]
        {
            let (title, models, found) = outline("a.md", &format!("---\n{front}\n---\n{body}"));
            assert_eq!(
                (&*title, models, found),
                ("Pumps", vec!["P-1".into(), "P-2".into()], fragments.map(Into::into).into())
            );
        }
        let (title, models, found) = outline("a.md", &format!("# Pumps\n**Models:** P-1\n{body}"));
        assert_eq!((&*title, &*models[0], &*found[1]), ("Pumps", "P-1", fragments[0]));
    }

    #[test]
    fn models_in_the_first_section_count_and_so_do_those_of_later_cases() {
        let models =
            |sections: &str| outline("a.md", &format!("# Pumps\n\n## Overview\n\n{sections}")).1;
        for line in [
            "**Model:** PA-30",
            "- **Model**: PA-30\n- **Maker**: X",
            "| A | B |\n|-|-|\n| Model | PA-30 |",
        ] {
            assert_eq!(models(&format!("{line}\n\n## Seals\n\nThey leak.")), ["PA-30"], "{line}");
        }
        assert_eq!(models("Model: A-1 and A-2\n\n## Case 2\n\nModel: B-1"), ["A-1", "A-2", "B-1"]);
        for general in
            ["Any pump.\n\n## Case 1\n\nModel: A-1", "| Model | Limit |\n|-|-|\n| A-1 | 7 |"]
        {
            assert_eq!(models(general), [""; 0], "{general}");
        }
    }

    #[test]
    fn a_manual_as_it_is_pasted_from_a_page_reads_like_a_clean_one() {
        let clean = "# Fans\nModels: all\n## Belts\nThey slip\nand squeal.\n";
        let pasted = clean.replace(' ', "\u{a0}").replace('\n', " \r\n");
        let pasted = crate::decoding::decode(pasted.as_bytes(), None).unwrap();
        assert_eq!(outline("a.md", &pasted), outline("a.md", clean));
        assert_eq!(outline("a.md", clean).1, [""; 0]);
    }

    #[test]
    fn a_first_heading_among_equals_is_a_chapter_and_the_file_gives_the_title() {
        let (title, _, found) = outline("old/fans.md", "# Belts\nThey slip.\n# Blades\nThey foul.");
        assert_eq!((&*title, &*found[0]), ("fans", "Belts||They slip."));
    }

    #[test]
    fn plain_text_has_numbered_or_underlined_headings_and_a_list_is_not_one() {
        let text = "Fans\n====\n\n1 Belts\n\n1. Stop it\n2. Look\n\n1.1 Wear\nCracks.\n\nBlades\n======\nDust.\n第三章 轴承\n温升。";
        let (title, _, found) = outline("a.TXT", text);
        assert_eq!(title, "Fans");
        let expected = [
            "1 Belts||1. Stop it\n2. Look",
            "1 Belts|1.1 Wear|Cracks.",
            "Blades||Dust.",
            "第三章 轴承||温升。",
        ];
        assert_eq!(found, expected);
    }
}
