//! Numbers with either decimal mark.

use super::units::Unit;
use super::{Cell, Conventions, Problem};
use crate::text;

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// What a text is under a decimal point, and under a decimal comma.
pub fn meanings(text: &str) -> [Option<f64>; 2] {
    // Most cells are plain, and a large file has millions.
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    if digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        && let Ok(number) = text.parse()
    {
        match digits.iter().position(|byte| *byte == b'.') {
            None => return [Some(number); 2],
            Some(point) if digits.len() - point != 4 || digits[0] == b'0' => {
                return [Some(number), None];
            }
            Some(_) => {}
        }
    }
    let text = text::plain(text);
    [Decimal::Point, Decimal::Comma].map(|mark| under(mark, &text))
}

pub fn read(Cell { text, is_number }: Cell, conventions: &Conventions) -> Result<f64, Problem> {
    let meanings = if is_number { [text.parse().ok(); 2] } else { meanings(text) };
    let is_in_doubt = conventions.is_decimal_assumed && text.contains(',');
    match (meanings, conventions.decimal.filter(|_| !is_in_doubt)) {
        ([None, None], _) => {
            Err(Problem::about(text, "is not a number").mend("values.value", text, "\"bad\""))
        }
        ([Some(point), Some(comma)], None) if point != comma => Err(Problem::about(
            text,
            "may have a decimal mark or a thousands mark. Give `decimal` as \"point\" or \"comma\"",
        )),
        ([_, Some(number)], Some(Decimal::Comma)) | ([Some(number), _] | [_, Some(number)], _) => {
            Ok(number)
        }
    }
}

/// The digits and the unit of `71.2 °C`.
pub fn split_unit(text: &str) -> Option<(&str, Unit)> {
    let end = text.find(|c: char| !c.is_ascii_digit() && !"+-−., '".contains(c))?;
    let digits = text[..end].trim_end();
    digits.ends_with(|c: char| c.is_ascii_digit()).then_some(())?;
    Some((digits, Unit::known(&text[end..])?))
}

fn under(mark: Decimal, text: &str) -> Option<f64> {
    let (mark, group) = if mark == Decimal::Point { ('.', ',') } else { (',', '.') };
    let is_negative = text.starts_with(['-', '−']);
    let text = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<_> = whole.split([group, ' ', '\'', '’']).collect();
    let is_grouped = matches!(groups[0].len(), 1..=3)
        && !whole.starts_with('0')
        && digits == text
        && groups[1..].iter().all(|group| group.len() == 3);
    let is_digits = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit());
    if !(groups.len() == 1 || is_grouped) || !groups.iter().chain([&fraction]).all(is_digits) {
        return None;
    }
    let number: f64 = format!("{}.{fraction}e{exponent}", groups.concat()).parse().ok()?;
    Some(if is_negative { -number } else { number })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, cases: 3000, ..ProptestConfig::default() })]

        #[test]
        fn the_shortcut_for_plain_numbers_changes_no_meaning(
            characters in prop::collection::vec(prop::sample::select(vec!['0', '1', '7', '9', '.', '-']), 0..9),
        ) {
            let text = String::from_iter(characters);
            prop_assert_eq!(meanings(&text), [Decimal::Point, Decimal::Comma].map(|it| under(it, &text)));
        }
    }
}
