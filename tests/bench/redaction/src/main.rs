//! Measures how many real source files redaction changes, and how many planted secrets it masks.
//!
//! `creel-bench-redaction [--tuning] [NODE_MODULES…]` measures the held-out half of the packages,
//! and fails if a goal is missed. `--tuning` takes the other half, and prints each mask and miss.

mod corpus;
mod planting;

use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use creel_security_policy::redact::settings::Redaction;
use creel_security_policy::redact::{self, Report};
use serde_json::{Value, json};

use crate::corpus::{Language, Source};

const MIN_FILES: usize = 3000;
/// At most one file in this many may change.
const FILES_PER_CHANGE: usize = 200;
const MIN_PERCENT_MASKED: usize = 98;
/// How much of a line is printed on each side of a mask.
const CONTEXT: usize = 60;

/// Counts of files. Each pair is without the file's name, and then with it.
#[derive(Clone, Copy, Default)]
struct Tally {
    files: usize,
    changed: [usize; 2],
    masked: [usize; 2],
    moved: usize,
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.files += other.files;
        self.moved += other.moved;
        for named in 0..2 {
            self.changed[named] += other.changed[named];
            self.masked[named] += other.masked[named];
        }
    }

    fn print(&self, label: &str) {
        let percent = |count: usize| 100.0 * count as f64 / self.files.max(1) as f64;
        let [bare, named] = self.changed.map(|count| format!("{count} ({:.2}%)", percent(count)));
        let [found_bare, found_named] = self.masked.map(|count| format!("{:.2}%", percent(count)));
        let Self { files, moved, .. } = self;
        println!(
            "| {label} | {files} | {bare} | {named} | {moved} | {found_bare} | {found_named} |"
        );
    }

    fn meets_goals(&self) -> bool {
        self.files >= MIN_FILES
            && self.moved == 0
            && self.changed.iter().all(|changed| changed * FILES_PER_CHANGE <= self.files)
            && self.masked.iter().all(|masked| masked * 100 >= self.files * MIN_PERCENT_MASKED)
    }
}

fn main() -> ExitCode {
    let (flags, modules): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|it| it == "--tuning");
    let is_tuning = !flags.is_empty();
    let sources = corpus::sources(&Vec::from_iter(modules.into_iter().map(PathBuf::from)));
    let languages = [
        (Language::Python, "Python"),
        (Language::Rust, "Rust"),
        (Language::JavaScript, "JavaScript"),
    ];
    let tallies = languages.map(|(language, label)| {
        let mut tally = Tally::default();
        for source in
            sources.iter().filter(|it| it.language == language && it.is_held_out != is_tuning)
        {
            if let Ok(text) = fs::read_to_string(&source.path) {
                tally.add(measure(source, &text, is_tuning));
            }
        }
        (label, tally)
    });
    println!(
        "|  | files | changed, no name | changed, named | lines moved | planted and masked, no name | named |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut all = Tally::default();
    for (label, tally) in tallies {
        tally.print(label);
        all.add(tally);
    }
    all.print("all");
    println!(
        "\nAt least {MIN_FILES} files, at most 1 in {FILES_PER_CHANGE} changed, no line moved, and \
         at least {MIN_PERCENT_MASKED}% masked: {}.",
        if all.meets_goals() { "met" } else { "missed" }
    );
    ExitCode::from(u8::from(!all.meets_goals()))
}

fn measure(source: &Source, text: &str, prints: bool) -> Tally {
    let (path, settings) = (source.path.to_string_lossy(), Redaction::default());
    let (planted, secret) = planting::plant(text, source.language);
    let mut tally = Tally { files: 1, ..Tally::default() };
    for (named, file) in [None, Some(&*path)].into_iter().enumerate() {
        let Report { masks, .. } = redact::report(text, file, &settings);
        let shown = through_read(text, file, &settings);
        tally.changed[named] = usize::from(!masks.is_empty() || shown != text);
        tally.moved |= usize::from(shown.lines().count() != text.lines().count());

        // Only the value is gone if the planted line has one mask, and that is the secret's.
        let line = line_around(&planted, &secret);
        let found = redact::report(&planted, file, &settings).masks;
        let on_line = found.iter().map(|mask| &mask.range).filter(|it| line.contains(&it.start));
        let is_masked = on_line.eq([&secret])
            && !through_read(&planted, file, &settings).contains(&planted[secret.clone()]);
        tally.masked[named] = usize::from(is_masked);

        let how = ["no name", "named"][named];
        if prints && !is_masked {
            println!("missed ({how}) {path}: {}", &planted[line]);
        }
        for mask in masks.iter().filter(|_| prints) {
            println!("{} ({how}) {path}:{}: {}", mask.rule, mask.line, excerpt(text, &mask.range));
        }
    }
    tally
}

/// What a model sees of a file that an agent's tool returns in JSON.
fn through_read(text: &str, file: Option<&str>, settings: &Redaction) -> String {
    let result = json!({ "type": "text", "file": { "filePath": file, "content": text } });
    let masked = redact::report(&result.to_string(), None, settings).text;
    let masked: Value = serde_json::from_str(&masked).expect("masked JSON is JSON");
    masked["file"]["content"].as_str().expect("the content is still a string").into()
}

fn line_around(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
    start..text[range.end..].find('\n').map_or(text.len(), |length| range.end + length)
}

fn excerpt(text: &str, range: &Range<usize>) -> String {
    let line = line_around(text, range);
    let near = |at: usize| text.floor_char_boundary(at.clamp(line.start, line.end));
    let before = text[near(range.start.saturating_sub(CONTEXT))..range.start].trim_start();
    let value = &text[range.start..near(range.end.min(range.start + CONTEXT))];
    format!("{before}«{value}»{}", &text[range.end..near(range.end + CONTEXT / 2)])
}
