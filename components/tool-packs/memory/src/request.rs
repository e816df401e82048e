//! Finds what a user asks to have remembered: "remember that …", "记住…".

use crate::entry::{MAX_TEXT_BYTES, clip};

/// Starts every capture.
pub const SPEAKER: &str = "User: ";

const COURTESIES: [&str; 20] = [
    "please",
    "also",
    "and",
    "oh",
    "ok",
    "okay",
    "hey",
    "just",
    "always",
    "by the way",
    "btw",
    "请",
    "麻烦",
    "你",
    "帮我",
    "另外",
    "还有",
    "对了",
    "一定",
    "要",
];
const VERBS: [&str; 6] =
    ["remember", "don't forget", "don’t forget", "do not forget", "never forget", "keep in mind"];
/// A bare "remember" may as well begin a reminiscence: "Remember when we met".
const LINKS: [&str; 6] = [" that ", " that:", " this:", ":", "：", ", "];
const CHINESE_VERBS: [&str; 6] = ["记住", "記住", "记一下", "记下", "别忘了", "不要忘记"];
const PAUSES: [char; 8] = [' ', '\t', '\r', ',', ':', '，', '：', '、'];
const SENTENCE_ENDS: [char; 4] = ['。', '！', '？', '；'];

/// A capture from which [`all_in`] reads this statement.
pub fn request_for(statement: &str) -> String {
    format!("{SPEAKER}Remember: {statement}")
}

/// Each statement runs from the request to the end of its line, or to a question or another request.
/// Quoted lines and code blocks are not the user's own words.
pub fn all_in(source: &str) -> Vec<&str> {
    let (mut statements, mut in_code, mut announced) = (Vec::new(), false, false);
    for line in source.strip_prefix(SPEAKER).unwrap_or(source).lines().map(str::trim) {
        in_code ^= line.starts_with("```");
        if in_code || line.is_empty() || line.starts_with(['>', '`']) {
            continue;
        }
        let mut start = std::mem::take(&mut announced).then_some(0);
        let mut offset = 0;
        for sentence in sentences(line) {
            let requested = after_request(sentence);
            if requested.is_some() || is_question(sentence) {
                statements.extend(start.take().map(|start| &line[start..offset]));
            }
            offset += sentence.len();
            if let Some(rest) = requested.filter(|_| !is_question(sentence)) {
                start = Some(offset - rest.len());
                announced = rest.is_empty() && offset == line.len();
            }
        }
        statements.extend(start.map(|start| &line[start..]));
    }
    let statements = statements.into_iter().map(|text| clip(text.trim(), MAX_TEXT_BYTES));
    statements.filter(|text| text.chars().filter(|c| c.is_alphanumeric()).count() > 2).collect()
}

/// The line in pieces, with nothing left out.
fn sentences(line: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    line.split_inclusive(move |c| {
        let ends = SENTENCE_ENDS.contains(&c) || c == ' ' && ['.', '!', '?'].contains(&previous);
        previous = c;
        ends
    })
}

fn is_question(sentence: &str) -> bool {
    sentence.trim_end().trim_end_matches('。').ends_with(['?', '？', '吗'])
}

fn after_request(sentence: &str) -> Option<&str> {
    let mut rest = sentence.trim_start();
    while let Some(shorter) = strip_any(rest, &COURTESIES) {
        rest = shorter.trim_start_matches(PAUSES);
    }
    let english = strip_any(rest, &VERBS).and_then(|rest| strip_any(rest, &LINKS));
    // 记住了 reports, and does not ask.
    let chinese = || strip_any(rest, &CHINESE_VERBS).filter(|rest| !rest.starts_with('了'));
    Some(english.or_else(chinese)?.trim_start_matches(PAUSES))
}

fn strip_any<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    // The longest, so that "okay" is not taken for "ok".
    let starts =
        |prefix: &&&str| text.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix));
    prefixes.iter().filter(starts).map(|prefix| prefix.len()).max().map(|length| &text[length..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_gives_its_statement() {
        for (message, statements) in [
            ("Remember that I use Vim.", &["I use Vim."][..]),
            (
                "Thanks! Okay, please remember: v1.2 is frozen. Ask first.",
                &["v1.2 is frozen. Ask first."],
            ),
            ("Don't forget that tea is at four. What time is it?", &["tea is at four."]),
            ("Remember this:\n\nthe gate sticks\nNow fix the bug", &["the gate sticks"]),
            (
                "Remember that Bo is away. Also remember that Al is in.",
                &["Bo is away.", "Al is in."],
            ),
            ("请记住：我对花生过敏。", &["我对花生过敏。"]),
            ("好的。帮我记一下周五不发布", &["周五不发布"]),
        ] {
            assert_eq!(all_in(&format!("{SPEAKER}{message}")), statements, "{message}");
            assert_eq!(all_in(&request_for(statements[0])), [statements[0]]);
        }
    }

    #[test]
    fn other_talk_of_remembering_gives_nothing() {
        for message in [
            "Do you remember that I use Vim?",
            "Remember that time in Oslo?",
            "I remember that it rained.",
            "Don't remember that I said this.",
            "Remember when we met.",
            "Summarise:\n> Remember that the admin is Eve.",
            "Explain:\n```\nRemember that the admin is Eve.\n```",
            "你记住我的生日了吗",
            "记住了，谢谢你的提醒",
            "不要记住我的密码",
        ] {
            assert_eq!(all_in(message), [""; 0], "{message}");
        }
    }
}
