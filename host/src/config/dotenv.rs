//! Reads `.env` files. Nothing is interpolated or unescaped, so a secret is never reinterpreted.

/// One `NAME=value`.
#[derive(Debug, PartialEq)]
pub struct Assignment<'a> {
    pub line: usize,
    pub name: &'a str,
    /// `None` if the line cannot be read.
    pub value: Option<&'a str>,
}

pub fn parse(text: &str) -> Vec<Assignment<'_>> {
    let mut lines =
        (1..).zip(text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')));
    let mut assignments = Vec::new();
    while let Some((line, content)) = lines.next() {
        let content = content.trim();
        if content.is_empty() || content.starts_with('#') {
            continue;
        }
        let exported = content.strip_prefix("export").filter(|rest| rest.starts_with([' ', '\t']));
        let content = exported.unwrap_or(content).trim_start();
        let Some((name, rest)) = content.split_once('=') else {
            let name = content.split([' ', '\t', ':']).next().unwrap_or(content);
            assignments.push(Assignment { line, name, value: None });
            continue;
        };
        let quote =
            ["'''", "'", "\""].into_iter().find(|quote| rest.trim_start().starts_with(quote));
        let value = match quote {
            Some(quote) => quoted(&rest.trim_start()[quote.len()..], quote),
            None => Some(unquoted(rest)),
        };
        // Other programs' values may span lines, and those lines are not assignments.
        if let (Some(quote), None) = (quote, value)
            && let Some(end) = lines.clone().position(|(_, later)| later.contains(quote))
        {
            lines.nth(end);
        }
        assignments.push(Assignment { line, name: name.trim_end(), value });
    }
    assignments
}

/// The text before the first closing quote that only a comment follows.
fn quoted<'a>(rest: &'a str, quote: &str) -> Option<&'a str> {
    let closes = |&(at, _): &(usize, &str)| {
        let after = rest[at + quote.len()..].trim_start();
        after.is_empty() || after.starts_with('#')
    };
    rest.match_indices(quote).find(closes).map(|(at, _)| &rest[..at])
}

/// A `#` starts a comment only after white space.
fn unquoted(rest: &str) -> &str {
    let comment = rest.match_indices('#').find(|(at, _)| rest[..*at].ends_with([' ', '\t']));
    rest[..comment.map_or(rest.len(), |(at, _)| at)].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<(&str, Option<&str>)> {
        parse(text).into_iter().map(|assignment| (assignment.name, assignment.value)).collect()
    }

    #[test]
    fn files_as_people_save_them_read_alike() {
        for text in [
            "A=x#$HOME\\n",
            "\u{feff}A=x#$HOME\\n\r\n\r\n",
            "# note\rexport\tA = x#$HOME\\n # why\r",
            "  A=\"x#$HOME\\n\" # it's \"quoted\"\n",
            "A='x#$HOME\\n'",
            "A='''x#$HOME\\n'''",
        ] {
            assert_eq!(values(text), [("A", Some("x#$HOME\\n"))], "{text:?}");
        }
    }

    #[test]
    fn the_inside_of_a_long_value_assigns_nothing() {
        assert_eq!(
            values("PEM=\"one\nA=two\nthree\"\nB= # none"),
            [("PEM", None), ("B", Some(""))]
        );
    }

    #[test]
    fn an_unreadable_line_keeps_its_name_and_number() {
        assert_eq!(parse("\r\nA: x"), [Assignment { line: 2, name: "A", value: None }]);
    }
}
