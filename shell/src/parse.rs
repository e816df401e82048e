//! Parses a script, once it is known to be within what the parser handles quickly.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token};

use crate::here_documents::restore_expansions;
use crate::word::is_name_character;

/// Room for a large here-document.
pub const MAX_SCRIPT_BYTES: usize = 256 << 10;
const MAX_TOKENS: usize = 20_000;
/// The tokenizer and the parser recurse on these. They are counted whatever their nesting, so
/// that no trick of quoting can hide their depth.
const MAX_OPENERS: usize = 1_000;
/// The parser backtracks over each `(` and `case`, which can double its work.
const MAX_BACKTRACKING_DEPTH: usize = 8;
/// Tokens, each weighed by how often the parser may read it.
const MAX_TOKEN_VISITS: usize = 100_000;

pub enum Refusal {
    TooLarge,
    Syntax,
}

pub fn parse(script: &str) -> Result<Program, Refusal> {
    let is_opener = |pair: &&[u8]| matches!(pair, [b'$', b'(' | b'{' | b'['] | [b'<', b'<']);
    if script.len() > MAX_SCRIPT_BYTES
        || script.as_bytes().windows(2).filter(is_opener).count() > MAX_OPENERS
    {
        return Err(Refusal::TooLarge);
    }
    let options = ParserOptions::default();
    // A here-document's last line needs its line break. After one, the tokenizer may take a
    // character for each bracket, and panics if there is none.
    let has_document = script.contains("<<");
    let padding = if has_document { script.matches(['(', '{', '[']).count() } else { 0 };
    let script = format!("{script}\n{}", " ".repeat(padding));
    let mut tokens = brush_parser::uncached_tokenize_str(&script, &options.tokenizer_options())
        .map_err(|_| Refusal::Syntax)?;
    if has_document {
        tokens = restore_expansions(&script, tokens).ok_or(Refusal::Syntax)?;
    }
    if !is_quick_to_parse(&tokens) {
        return Err(Refusal::TooLarge);
    }
    // The parser unwraps the number of a redirection.
    let overflows = |pair: &[Token]| match pair {
        [Token::Word(number, end), Token::Operator(operator, start)] => {
            operator.starts_with(['<', '>'])
                && end.end.index == start.start.index
                && number.bytes().all(|byte| byte.is_ascii_digit())
                && number.parse::<i32>().is_err()
        }
        _ => false,
    };
    if tokens.windows(2).any(overflows) {
        return Err(Refusal::Syntax);
    }
    brush_parser::parse_tokens(&keep_parentheses_apart(tokens), &options)
        .map_err(|_| Refusal::Syntax)
}

/// The parser would take the subshells of `( (a b) )` for arithmetic.
fn keep_parentheses_apart(tokens: Vec<Token>) -> Vec<Token> {
    let mut spaced = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let (Some(Token::Operator(last, before)), Token::Operator(next, after)) =
            (spaced.last(), &token)
            && last == next
            && matches!(&**next, "(" | ")")
            && before.end.index != after.start.index
        {
            spaced.push(Token::Operator("\n".into(), after.clone()));
        }
        spaced.push(token);
    }
    spaced
}

/// The parser tries each `name[…` as an assignment, in time exponential in the subscript's nesting.
fn weight(word: &str) -> usize {
    let Some(rest) = word.trim_start_matches(is_name_character).strip_prefix('[') else { return 1 };
    let subscript = rest.split(']').next().unwrap_or_default();
    let subscript = between("${", between("\"", subscript, "\""), "}");
    let is_plain = subscript.chars().all(|c| is_name_character(c) || "$+-.,*@#^!".contains(c));
    if is_plain || word.starts_with('[') {
        return 1;
    }
    let openers = word.matches(['$', '(', '[', '{']).count().try_into().unwrap_or(u32::MAX);
    5_usize.saturating_pow(openers).saturating_mul(word.len()) / 16
}

fn between<'a>(start: &str, text: &'a str, end: &str) -> &'a str {
    text.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).unwrap_or(text)
}

fn is_quick_to_parse(tokens: &[Token]) -> bool {
    let (mut open, mut openers, mut visits) = (Vec::new(), 0, 0);
    let mut previous = "\n";
    for token in tokens {
        let text = token.to_str();
        let ends_command = matches!(previous, "\n" | ";" | ";;" | ";&" | ";;&");
        match text {
            "(" | "case" => open.push(text),
            ")" if open.last() == Some(&"(") => drop(open.pop()),
            "esac" if ends_command && open.last() == Some(&"case") => drop(open.pop()),
            "{" | "if" | "while" | "until" | "for" | "coproc" | "!" | "&&" | "||" => openers += 1,
            _ => {}
        }
        if open.len() > MAX_BACKTRACKING_DEPTH {
            return false;
        }
        visits = weight(text).saturating_mul(1 << open.len()).saturating_add(visits);
        previous = text;
    }
    tokens.len() <= MAX_TOKENS && openers <= MAX_OPENERS && visits <= MAX_TOKEN_VISITS
}
