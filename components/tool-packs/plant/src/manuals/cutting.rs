//! Packs a section's paragraphs into fragments, and cuts those that are too long for one.

/// In characters. The rest of a chunk's 2,000 is room for its section's heading.
pub const MAX_FRAGMENT_LEN: usize = 1700;
/// Short paragraphs are joined up to this length.
const USUAL_FRAGMENT: usize = 1000;

/// Where a long paragraph is cut, best first.
const JOINTS: [&[&str]; 3] = [&["\n"], &[". ", "。", "！", "？", "；"], &[" ", "，"]];

fn length(text: &str) -> usize {
    text.chars().count()
}

pub fn pack(paragraphs: &[&str]) -> Vec<String> {
    let mut fragments = Vec::<String>::new();
    for piece in paragraphs.iter().flat_map(|paragraph| cut(paragraph)) {
        match fragments.last_mut() {
            Some(last) if length(last) + length(&piece) < USUAL_FRAGMENT => {
                last.extend(["\n\n", &piece])
            }
            _ => fragments.push(piece),
        }
    }
    fragments
}

/// Each piece of a table gets its header, without which the cells mean nothing.
fn cut(paragraph: &str) -> Vec<String> {
    let header = table_header(paragraph);
    let (mut pieces, mut rest) = (Vec::new(), &paragraph[header.len()..]);
    let room = MAX_FRAGMENT_LEN - length(header);
    while let Some((limit, _)) = rest.char_indices().nth(room) {
        let after = |joint: &&str| rest[..limit].rfind(joint).map(|at| at + joint.len());
        let best =
            |joints: &&[&str]| joints.iter().filter_map(after).max().filter(|at| *at > limit / 3);
        let (piece, later) = rest.split_at(JOINTS.iter().find_map(best).unwrap_or(limit));
        pieces.push(format!("{header}{}", piece.trim()));
        rest = later;
    }
    pieces.push(format!("{header}{}", rest.trim()));
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

fn table_header(paragraph: &str) -> &str {
    let mut lines = paragraph.split_inclusive('\n');
    let (Some(names), Some(rule)) = (lines.next(), lines.next()) else { return "" };
    let is_rule = rule.contains('|') && rule.chars().all(|c| "|-: \n".contains(c));
    let header = &paragraph[..names.len() + rule.len()];
    if is_rule && length(header) < MAX_FRAGMENT_LEN / 3 { header } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_paragraph_is_cut_between_sentences_and_loses_nothing() {
        for sentence in ["The seal leaks. ", "密封泄漏。", "x"] {
            let text = sentence.repeat(2000);
            let pieces = pack(&[text.trim()]);
            assert!(
                pieces
                    .iter()
                    .all(|it| length(it) <= MAX_FRAGMENT_LEN && it.ends_with(sentence.trim()))
            );
            assert_eq!(pieces.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }

    #[test]
    fn every_piece_of_a_long_table_has_its_header() {
        let header = "| Sign | Cause |\n|---|---|\n";
        let pieces = pack(&[&format!("{header}{}", "| heat | no grease |\n".repeat(200))]);
        assert_eq!(pieces.len(), 3);
        assert!(pieces.iter().all(|it| it.starts_with(header) && it.ends_with("grease |")));
    }
}
