//! Secrets planted in real formats, as the tools of an agent show them.

use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::redact::settings::Redaction;
use crate::redact::{Report, report};

const WEAK: [&str; 8] =
    ["hunter2", "swordfish", "changeme", "Summer2024!", "letmein", "123456", "Tr0ub4dor", "admin"];
const ALPHABETS: [&str; 4] = [
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789",
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-",
    "abcdefghijklmnopqrstuvwxyz0123456789",
    "0123456789abcdef",
];

/// What a viewer puts before and after the line of a file that has this number.
type View = fn(&str, usize) -> (String, &'static str);

const VIEWS: [View; 7] = [
    |_, _| (String::new(), "\n"),
    |_, _| (String::new(), "\r\n"),
    |_, line| (format!("{line:6}\t"), "\n"),
    |_, line| (format!("{line:6}→"), "\n"),
    |_, line| (format!("{line}:"), "\n"),
    |file, line| (format!("etc/{file}:{line}:"), "\n"),
    |_, _| ("+".into(), "\n"),
];

/// A seeded source of made-up secrets.
pub struct Secrets(pub u64);

impl Secrets {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    pub fn drawn_from(&mut self, alphabet: &str, length: usize) -> String {
        (0..length).map(|_| char::from(alphabet.as_bytes()[self.below(alphabet.len())])).collect()
    }

    pub fn key(&mut self) -> String {
        let (alphabet, length) = (ALPHABETS[self.below(ALPHABETS.len())], 20 + self.below(30));
        self.drawn_from(ALPHABETS[3], 1) + &self.drawn_from(alphabet, length)
    }

    fn password(&mut self) -> String {
        match self.below(3) {
            0 => self.key(),
            1 => self.drawn_from(ALPHABETS[0], 4) + &self.drawn_from("aB3xY9!*^%+~", 10),
            _ => WEAK[self.below(WEAK.len())].into(),
        }
    }

    /// The template with a secret at each mark.
    fn fill(&mut self, template: &str) -> String {
        let part = |character| match character {
            '§' => self.password(),
            '¤' => self.key(),
            other => String::from(other),
        };
        template.chars().map(part).collect()
    }
}

/// The name and the text of each excerpt.
fn formats() -> Vec<(&'static str, &'static str)> {
    let excerpts = include_str!("formats.txt").split("\n== ").skip(1);
    excerpts.map(|excerpt| excerpt.split_once('\n').unwrap()).collect()
}

/// The masked text, with `§` for each mask.
pub fn shown(text: &str, file: Option<&str>) -> String {
    let Report { mut text, masks } = report(text, file, &Redaction::default());
    masks.into_iter().rev().for_each(|mask| text.replace_range(mask.masked_range, "§"));
    text
}

/// The same, of a file that a tool returns in JSON.
pub fn shown_by_read(text: &str, file: Option<&str>) -> String {
    let result = json!({ "type": "text", "file": { "filePath": file, "content": text } });
    let result: Value = serde_json::from_str(&shown(&result.to_string(), None)).unwrap();
    result["file"]["content"].as_str().unwrap().into()
}

#[test]
fn secrets_in_configuration_and_logs_are_masked_and_nothing_else_is() {
    let (mut secrets, mut planted, mut missed) = (Secrets(1), 0, Vec::new());
    assert!(formats().len() >= 30);
    for ((file, excerpt), view) in formats().into_iter().flat_map(|it| VIEWS.map(|view| (it, view)))
    {
        let viewed = excerpt.lines().enumerate().map(|(index, line)| {
            let (before, after) = view(file, index + 1);
            format!("{before}{line}{after}")
        });
        let template: String = viewed.collect();
        for (show, name) in
            [shown, shown_by_read].into_iter().flat_map(|it| [(it, None), (it, Some(file))])
        {
            let text = secrets.fill(&template);
            let masked = show(&text, name);
            assert_eq!(masked.lines().count(), text.lines().count(), "{text}");
            for ((wanted, got), line) in template.lines().zip(masked.lines()).zip(text.lines()) {
                let count = wanted.matches(['§', '¤']).count();
                assert!(count > 0 || got == wanted, "{got} in {file}, as {name:?}");
                planted += count;
                if got != wanted.replace('¤', "§") {
                    missed.extend(vec![format!("{name:?}: {line} -> {got}"); count]);
                }
            }
        }
    }
    println!("{} of {planted} missed in {} formats", missed.len(), formats().len());
    assert!(missed.len() * 100 <= planted, "{missed:#?}");
}

/// Lines that once hid, or could hide, what follows them.
fn lines_before() -> impl Strategy<Value = String> {
    let pieces = "\"~\"\"\"~'~`~\\~(~{~[~<~/*~#~|~:~=~ ~,~;~?~password~token: ~secret = ~Password: \")~def f(~\
        let a = b(c);~ = (~name: ~value: ~Bearer ~curl -u ~login ~-----~://~é~\u{1b}[~<key>~${";
    let pieces = select(pieces.split('~').collect::<Vec<_>>());
    let real: Vec<_> = formats().into_iter().flat_map(|(_, excerpt)| excerpt.lines()).collect();
    prop_oneof![
        3 => prop::collection::vec(pieces, 1..6).prop_map(|pieces| pieces.concat()),
        1 => select(real).prop_map(|line| Secrets(2).fill(line)),
    ]
}

proptest! {
    #![proptest_config(Config { cases: seeded().cases * 8, ..seeded() })]

    #[test]
    fn a_secret_that_is_masked_alone_is_masked_after_any_line(
        before in lines_before(),
        template in select(Vec::from_iter(
            include_str!("formats.txt").lines().skip(2).filter(|line| line.contains(['§', '¤']))
        )),
        seed: u64,
    ) {
        let line = Secrets(seed).fill(template);
        let ranges = |text: &str| {
            let masks = report(text, None, &Redaction::default()).masks;
            masks.into_iter().map(|mask| mask.range).collect::<Vec<_>>()
        };
        let (text, offset) = (format!("{before}\n{line}"), before.len() + 1);
        let together = ranges(&text);
        for alone in ranges(&line) {
            let covers = |it: &std::ops::Range<usize>| {
                it.start <= alone.start + offset && it.end >= alone.end + offset
            };
            prop_assert!(together.iter().any(covers), "{}", text);
        }
        prop_assert_eq!(shown_by_read(&text, None), shown(&text, None));
    }
}
