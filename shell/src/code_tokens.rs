//! Splits Python, JavaScript, Ruby, Perl and their kin into what they have in common.

use crate::escapes::unescape;
use crate::word::is_name_character;

#[derive(PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Text(String),
    Backquoted(String),
    Sign(char),
}

/// `has_quote_operators` is for the `qx(…)` of Perl and the `%x(…)` of Ruby.
pub fn tokens(mut code: &str, has_quote_operators: bool) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let starts_line = matches!(tokens.last(), None | Some(Token::Sign('\n')));
        let length =
            if code.starts_with("# ") || starts_line && (first == '#' || code.starts_with("//")) {
                code.find('\n').unwrap_or(code.len())
            } else if let Some((script, length)) =
                has_quote_operators.then(|| quoted_command(code)).flatten()
            {
                tokens.push(Token::Backquoted(script.into()));
                length
            } else if is_name_character(first) {
                let length = code.find(|next| !is_name_character(next)).unwrap_or(code.len());
                // `f"…"` and `r"…"`
                if length > 1 || !code[length..].starts_with(['"', '\'']) {
                    tokens.push(Token::Name(&code[..length]));
                }
                length
            } else if let Some(quote) =
                ["\"\"\"", "'''", "\"", "'", "`"].iter().find(|quote| code.starts_with(**quote))
            {
                let body = &code[quote.len()..];
                let end = closing(body.as_bytes(), quote.as_bytes());
                let text = unescape(&body[..end]);
                tokens.push(if first == '`' { Token::Backquoted(text) } else { Token::Text(text) });
                (end + 2 * quote.len()).min(code.len())
            } else {
                if !matches!(first, ' ' | '\t' | '\r' | '$') {
                    tokens.push(Token::Sign(first));
                }
                first.len_utf8()
            };
        code = &code[length..];
    }
    tokens
}

fn quoted_command(code: &str) -> Option<(&str, usize)> {
    let rest = code.strip_prefix("qx").or_else(|| code.strip_prefix("%x"))?;
    let closer = match rest.chars().next()? {
        '(' => ')',
        '{' => '}',
        '[' => ']',
        same @ ('/' | '!' | '|') => same,
        _ => return None,
    };
    let script = rest[1..].split(closer).next()?;
    Some((script, code.len().min(script.len() + 4)))
}

fn closing(body: &[u8], quote: &[u8]) -> usize {
    let mut at = 0;
    while let Some(rest) = body.get(at..).filter(|rest| !rest.starts_with(quote)) {
        at += if rest.starts_with(b"\\") { 2 } else { 1 };
    }
    at.min(body.len())
}

/// The arguments of the call whose name comes before `tokens`. A list's items count as arguments.
pub fn call_arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
    let has_parentheses = tokens.first() == Some(&Token::Sign('('));
    let tokens = &tokens[usize::from(has_parentheses)..];
    let (mut arguments, mut depth, mut start, mut end) = (Vec::new(), 0, 0, tokens.len());
    for (at, token) in tokens.iter().enumerate() {
        match token {
            Token::Sign('(' | '{') => depth += 1,
            Token::Sign(')' | '}') if depth > 0 => depth -= 1,
            Token::Sign(',') if depth == 0 => {
                arguments.push(&tokens[start..at]);
                start = at + 1;
            }
            Token::Sign('\n') if has_parentheses || depth > 0 => {}
            Token::Sign(')' | '}' | ';' | '\n') => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    arguments.push(&tokens[start..end]);
    arguments.retain(|argument| !argument.is_empty());
    // `rmtree(path="a")`
    if let Some(first) = arguments.first_mut()
        && let [Token::Name(_), Token::Sign('='), value @ ..] = *first
    {
        *first = value;
    }
    arguments
}
