//! Mends the tokens of a line that opens a here-document. The tokenizer moves what stands inside
//! each expansion there before its word, so that `>${A}/b` reads as `>A ${}/b`.

use brush_parser::Token;

/// The tokens as a shell would read them, or `None` if they cannot be put back.
pub fn restore_expansions(script: &str, tokens: Vec<Token>) -> Option<Vec<Token>> {
    // Tokens are located by character.
    let offsets: Vec<_> = script.char_indices().map(|(at, _)| at).chain([script.len()]).collect();
    let mut restored: Vec<Token> = Vec::with_capacity(tokens.len());
    for mut token in tokens {
        if let Token::Word(word, span) = &mut token {
            let (start, end) = (span.start.index, span.end.index);
            let source = script.get(*offsets.get(start)?..*offsets.get(end)?)?;
            if empty_expansions(word) > empty_expansions(source) {
                let is_inside =
                    |moved: &mut Token| (start + 1..end).contains(&moved.location().start.index);
                restored.pop_if(is_inside)?;
                while restored.pop_if(is_inside).is_some() {}
                *word = source.trim_start().replace("\\\n", "");
            }
        }
        restored.push(token);
    }
    Some(restored)
}

fn empty_expansions(text: &str) -> usize {
    let is_empty = |after: &&str| {
        after.starts_with(['(', '{', '['])
            && after[1..].trim_start_matches(['(', ' ']).starts_with([')', '}', ']'])
    };
    text.split('$').skip(1).filter(is_empty).count()
}
