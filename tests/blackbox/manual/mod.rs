//! The README and `docs/`, followed as a reader would.
//!
//! Each page gets a scratch home on the mock. Its `sh` blocks must succeed, and its `console` blocks
//! must print what they show, where `…` stands for anything. A `toml` block that begins with
//! `# NAME.toml` is saved under that name for the commands below it. Any other is a `creel.toml`.

mod commands;
mod links;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{Home, Ran, guest};

/// What the reader of a page has at hand, as commands. `$ECHO` is a pack.
const PROPS: &[(&str, &str)] = &[
    ("agents.md", "mkdir ~/.openclaw; echo {} > ~/.openclaw/openclaw.json"),
    ("capabilities.md", "mkdir $CREEL_HOME/notes"),
    ("plant.md", "mkdir ~/.openclaw; echo {} > ~/.openclaw/openclaw.json"),
    ("policy.md", "creel init plant --no-demo"),
    ("shipping.md", "cp $ECHO weather.wasm"),
    ("skills.md", "creel new skill $CREEL_HOME/skills/shift"),
];

#[derive(Default)]
struct Page {
    path: PathBuf,
    /// Each fenced block's language and text.
    blocks: Vec<(String, String)>,
    /// The code within sentences and tables.
    spans: Vec<String>,
    headings: Vec<String>,
    links: Vec<String>,
}

fn pages() -> Vec<Page> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let files =
        ["", "docs", "docs/reference"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).map(Page::read).collect()
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let markdown = fs::read_to_string(&path).unwrap();
        let (mut page, mut text) = (Self { path, ..Self::default() }, String::new());
        let mut language = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.into_string(), String::new());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Text(words) => text += &words,
                Event::Code(code) => {
                    text += &code;
                    page.spans.push(code.into_string());
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                _ => {}
            }
        }
        page
    }

    fn name(&self) -> &str {
        self.path.file_name().unwrap().to_str().unwrap()
    }

    fn home(&self) -> Home {
        let home = Home::new().env("OPENCLAW_MOCK", 1);
        if let Some((_, props)) = PROPS.iter().find(|(page, _)| *page == self.name()) {
            let ran = Ran::from(home.shell(props).env("ECHO", guest("echo")).output().unwrap());
            assert_eq!(ran.code, 0, "{ran:?}");
        }
        home
    }
}

/// The name that a `toml` block gives itself.
fn file_name(block: &str) -> Option<&str> {
    block.lines().next()?.strip_prefix("# ").filter(|name| name.ends_with(".toml"))
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults = Vec::from_iter(faults);
    assert!(faults.is_empty(), "\n{}", faults.join("\n\n"));
}

#[test]
fn each_page_with_rust_in_it_is_among_the_documentation_tests() {
    let compiled = include_str!("../../snippets/src/lib.rs");
    let has_rust = |page: &&Page| page.blocks.iter().any(|(language, _)| language == "rust");
    let pages = pages();
    let left_out = pages.iter().filter(has_rust).filter(|page| !compiled.contains(page.name()));
    assert_none(left_out.map(|page| format!("Add {} to tests/snippets.", page.name())));
}

/// A block in a misspelt language would escape every check.
#[test]
fn each_block_is_in_a_known_language() {
    let known = "sh console diff toml rust python js ts json markdown sql text yaml";
    assert_none(pages().iter().flat_map(|page| {
        let languages = page.blocks.iter().map(|(language, _)| language);
        let unknown = languages.filter(|language| !known.split(' ').any(|it| it == *language));
        unknown.map(|language| format!("{}: ```{language}", page.name()))
    }));
}
