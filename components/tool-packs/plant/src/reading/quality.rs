//! Whether a source vouches for a value.

use super::Problem;
use crate::mapping::Mapping;
use crate::text;

const GOOD: &str = "ok true valid normal synthetic gut 好 良好 正常";

/// Also what historians and spreadsheets write in place of a value.
const BAD: &str = "false invalid error err fault failed failure stale suspect questionable \
    substituted timeout iotimeout commfail commfailure commerror sensorfailure sensorfault scanoff \
    shutdown ptcreated nodata nosample noresult calcfailed configure notconnect notconnected \
    offline outofservice overrange underrange intfshut div0 value ref num schlecht 坏 坏点 无效 异常";

/// How OPC's words start, as in `Bad_NotConnected`.
const OPC_BAD: [&str; 2] = ["bad", "uncertain"];

/// Whether a word says that there is no good value.
pub fn is_bad_word(word: &str) -> bool {
    let word = text::squeeze(word);
    OPC_BAD.iter().any(|it| word.starts_with(it)) || BAD.split_whitespace().any(|it| it == word)
}

/// A `status` may be the machine's. Its `fault` is no reason to doubt the sensor.
pub fn is_bad_status(status: &str) -> bool {
    let starts =
        |word: &&str| status.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    OPC_BAD.iter().any(starts) || ["questionable", "invalid"].iter().any(starts)
}

pub fn is_good(mark: &str, mapping: &Mapping) -> Result<bool, Problem> {
    let meaning = mapping.value("quality", mark).unwrap_or(mark);
    let code = match meaning.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => meaning.strip_suffix(".0").unwrap_or(meaning).parse().ok(),
    };
    let word = text::squeeze(meaning);
    match code {
        // The codes of OPC DA, and then those of OPC UA.
        Some(192..=219) => Ok(true),
        Some(0 | 4..=35 | 64..=91 | 0x4000_0000..) => Ok(false),
        None if word.starts_with("good") || GOOD.split(' ').any(|it| it == word) => Ok(true),
        None if is_bad_word(meaning) => Ok(false),
        _ => Err(Problem::about(mark, "is not a known quality. Map it to good or bad").mend(
            "values.quality",
            mark,
            "\"?\"",
        )),
    }
}
