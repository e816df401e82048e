//! Numbers with either decimal mark.

use crate::series::MAX_VALUE_SIZE;

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}

/// The mark under which alone the text is a number.
pub fn evident_mark(text: &str) -> Option<Decimal> {
    match [Decimal::Point, Decimal::Comma].map(|mark| under(mark, text)) {
        [Some(_), None] => Some(Decimal::Point),
        [None, Some(_)] => Some(Decimal::Comma),
        _ => None,
    }
}

pub fn parse(text: &str, usual: Option<Decimal>) -> Result<f64, String> {
    let number = match ([Decimal::Point, Decimal::Comma].map(|mark| under(mark, text)), usual) {
        ([None, None], _) => {
            return Err("is not a number. Write digits alone, without a unit".into());
        }
        ([Some(point), Some(comma)], None) if point != comma => {
            return Err(format!(
                "may be {point} or {comma}. Give `decimal` as \"point\" or \"comma\""
            ));
        }
        ([_, Some(number)], Some(Decimal::Comma)) | ([Some(number), _] | [_, Some(number)], _) => {
            number
        }
    };
    if number.abs() > MAX_VALUE_SIZE { Err("is over a billion".into()) } else { Ok(number) }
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
