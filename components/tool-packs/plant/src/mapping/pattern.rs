//! A topic or a tag with holes, such as `site/+/{device}/{metric}` or `{device}.{metric}`.

#[derive(Clone, Copy, PartialEq)]
enum Hole {
    Device,
    Metric,
    Anything,
}

const HOLES: [(&str, Hole); 3] =
    [("{device}", Hole::Device), ("{metric}", Hole::Metric), ("+", Hole::Anything)];

pub struct Pattern {
    start: String,
    /// Each hole, and the text after it.
    rest: Vec<(Hole, String)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Parts<'a> {
    pub device: Option<&'a str>,
    pub metric: Option<&'a str>,
}

impl Pattern {
    pub fn new(mut text: &str) -> Result<Self, &'static str> {
        let mut pattern = Self { start: String::new(), rest: Vec::new() };
        while let Some(character) = text.chars().next() {
            let literal = pattern.rest.last_mut().map_or(&mut pattern.start, |(_, after)| after);
            if let Some((spelling, hole)) = HOLES.iter().find(|(it, _)| text.starts_with(it)) {
                if literal.is_empty() && !pattern.rest.is_empty() {
                    return Err("expected some text between two holes");
                }
                pattern.rest.push((*hole, String::new()));
                text = &text[spelling.len()..];
            } else if "{}#".contains(character) {
                return Err("expected text with the holes {device}, {metric} and +");
            } else {
                literal.push(character);
                text = &text[character.len_utf8()..];
            }
        }
        Ok(pattern)
    }

    /// A hole ends where the text after it first comes, and never spans a `/`.
    pub fn read<'a>(&self, text: &'a str) -> Option<Parts<'a>> {
        let (mut text, mut parts) = (text.strip_prefix(&self.start)?, Parts::default());
        for (index, (hole, after)) in self.rest.iter().enumerate() {
            let filling;
            (filling, text) = match index + 1 == self.rest.len() {
                true => (text.strip_suffix(after)?, ""),
                false => text.split_once(after)?,
            };
            match hole {
                _ if filling.is_empty() || filling.contains('/') => return None,
                Hole::Device => parts.device = Some(filling),
                Hole::Metric => parts.metric = Some(filling),
                Hole::Anything => {}
            }
        }
        text.is_empty().then_some(parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holes_are_filled_by_whole_levels_or_by_what_lies_between_two_marks() {
        let read = |pattern, text| Pattern::new(pattern).unwrap().read(text);
        let both = Some(Parts { device: Some("P-1"), metric: Some("temp.de") });
        assert_eq!(read("site/+/{device}/{metric}", "site/龙/P-1/temp.de"), both);
        assert_eq!(read("{device}.{metric}.PV", "P-1.temp.de.PV"), both);
        assert_eq!(read("all", "all"), Some(Parts::default()));
        for text in ["iot//data", "iot/a/b/data", "iot/a/data/more", "a/data"] {
            assert_eq!(read("iot/{device}/data", text), None, "{text}");
        }
        assert!(["{devce}", "{device}{metric}", "a/#"].iter().all(|it| Pattern::new(it).is_err()));
    }
}
