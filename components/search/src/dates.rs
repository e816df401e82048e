//! The days that a text speaks of, in English or Chinese: "8 May 2023", "last Tuesday", "上周".

use std::ops::{Range, RangeInclusive};

use jiff::civil::Date;

const EPOCH: Date = Date::constant(1970, 1, 1);
/// How far "before" and "after" a date reach.
const NEARBY_DAYS: i32 = 10;

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const NUMBERS: [&str; 10] =
    ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
const NUMERALS: [&str; 10] = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十"];

/// Days since 1970, both ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub first: i32,
    pub last: i32,
}

impl Period {
    fn of(first: i32, days: i32) -> Self {
        Self { first, last: first + days - 1 }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

/// Words that name a time. One that names no year stands for a period in each.
pub struct Mention {
    pub words: Range<usize>,
    pub periods: Vec<Period>,
}

pub fn year_of(day: i32) -> i32 {
    date_of(day).year().into()
}

fn date_of(day: i32) -> Date {
    EPOCH.saturating_add(jiff::SignedDuration::from_hours(24 * i64::from(day)))
}

/// A month past 12 runs into the next year.
fn day_of(year: i32, month: i32, day: i32) -> Option<i32> {
    let (year, month) = (year + (month - 1).div_euclid(12), (month - 1).rem_euclid(12) + 1);
    let date = Date::new(year.try_into().ok()?, month as i8, day.try_into().ok()?).ok()?;
    Some((date.duration_since(EPOCH).as_hours() / 24) as i32)
}

fn months(year: i32, month: i32, count: i32) -> Option<Period> {
    Some(Period { first: day_of(year, month, 1)?, last: day_of(year, month + count, 1)? - 1 })
}

/// `years` are those that a date without one may be in.
pub fn mentions(text: &str, today: i32, years: RangeInclusive<i32>) -> Vec<Mention> {
    let text = text.to_ascii_lowercase();
    let spans = tokens(&text);
    let words: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
    let (reader, mut found, mut at) = (Reader { today, years }, Vec::<Mention>::new(), 0);
    while at < words.len() {
        let (rest, before) = (&words[at..], at.checked_sub(1).map_or("", |it| words[it]));
        let relative = || reader.relative(rest).map(|(length, period)| (length, vec![period]));
        let Some((length, mut periods)) = reader.absolute(rest, before).or_else(relative) else {
            at += 1;
            continue;
        };
        let ranges = words[..at].iter().rev().take(8).any(|it| matches!(*it, "between" | "from"));
        for (place, period) in periods.iter_mut().enumerate() {
            match (before, found.last().and_then(|it| it.periods.get(place))) {
                ("before", _) => period.first -= NEARBY_DAYS,
                ("after", _) => period.last += NEARBY_DAYS,
                ("and" | "to", Some(start)) if ranges => {
                    period.first = period.first.min(start.first)
                }
                _ => {}
            }
        }
        found.push(Mention { words: spans[at].start..spans[at + length - 1].end, periods });
        at += length;
    }
    found
}

/// Runs of letters, runs of digits with any "th", and single characters of other scripts.
fn tokens(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (at, c) in text.char_indices().filter(|(_, c)| c.is_alphanumeric()) {
        match spans.last_mut() {
            Some(last) if last.end == at && c.is_ascii() && text.as_bytes()[at - 1].is_ascii() => {
                last.end += 1;
            }
            _ => spans.push(at..at + c.len_utf8()),
        }
    }
    spans
}

fn place_in(names: &[&str], word: &str) -> Option<i32> {
    names.iter().position(|name| *name == word).map(|place| place as i32)
}

fn number(word: &str, range: RangeInclusive<i32>) -> Option<i32> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|it| word.strip_suffix(it));
    digits.unwrap_or(word).parse().ok().filter(|number| range.contains(number))
}

fn year(word: &str) -> Option<i32> {
    number(word, 1970..=2200)
}

fn month(word: &str) -> Option<i32> {
    let is_it = |name: &&str| {
        *name == word || word == &name[..3] || word == "sept" && name.starts_with(word)
    };
    MONTHS.iter().position(is_it).map(|place| place as i32 + 1)
}

fn count(word: &str) -> Option<i32> {
    match word {
        "a" => Some(1),
        "couple" | "两" => Some(2),
        "few" | "several" | "几" => Some(3),
        _ => (place_in(&NUMBERS, word).or(place_in(&NUMERALS, word)).map(|it| it + 1))
            .or(number(word, 1..=999)),
    }
}

/// Its first month, in the northern hemisphere.
fn season(word: &str) -> Option<i32> {
    let word = if word == "fall" { "autumn" } else { word };
    place_in(&["spring", "summer", "autumn", "winter"], word).map(|place| 3 + 3 * place)
}

struct Reader {
    today: i32,
    years: RangeInclusive<i32>,
}

impl Reader {
    /// How many of the words make a calendar date, and its periods.
    fn absolute(&self, words: &[&str], before: &str) -> Option<(usize, Vec<Period>)> {
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let day = |at| number(word(at), 1..=31);
        let skip_of = |at| at + usize::from(word(at) == "of");
        // "May" and "2023" alone are as likely something else.
        let is_led = matches!(
            before,
            "in" | "during"
                | "of"
                | "since"
                | "early"
                | "late"
                | "mid"
                | "before"
                | "after"
                | "between"
                | "from"
        );
        let (mut in_year, mut on_day, mut span) = (year(word(0)), None, 1);
        let start = if in_year.is_some() && word(1) == "年" { 2 } else { 0 };
        let (mut length, in_month);
        if let Some(found) = number(word(start), 1..=12).filter(|_| word(start + 1) == "月") {
            on_day = day(start + 2).filter(|_| matches!(word(start + 3), "日" | "号"));
            (length, in_month) = (start + 2 + 2 * usize::from(on_day.is_some()), found);
        } else if in_year.is_some() {
            (length, in_month, on_day, span) = match (number(word(1), 1..=12), day(2)) {
                (Some(found), Some(day)) => (3, found, Some(day), 1),
                _ if is_led || start > 0 => (start.max(1), 1, None, 12),
                _ => return None,
            };
        } else {
            if let Some((day, found)) = day(0).and_then(|it| Some((it, month(word(skip_of(1)))?))) {
                (length, in_month, on_day) = (skip_of(1) + 1, found, Some(day));
            } else if let Some(found) = month(word(0)) {
                on_day = day(1);
                (length, in_month) = (1 + usize::from(on_day.is_some()), found);
            } else {
                (length, in_month, span) = (1, season(word(0))?, 3);
            }
            in_year = year(word(skip_of(length)));
            match in_year {
                Some(_) => length = skip_of(length) + 1,
                None if on_day.is_none() && !is_led => return None,
                None => {}
            }
        }
        let period = |year| match on_day {
            Some(day) => Some(Period::of(day_of(year, in_month, day)?, 1)),
            None => months(year, in_month, span),
        };
        let years = in_year.map_or(self.years.clone(), |year| year..=year);
        Some((length, years.filter_map(period).collect()))
    }

    /// How many of the words name a time by its distance from today, and its period.
    fn relative(&self, words: &[&str]) -> Option<(usize, Period)> {
        let day = |length, ahead| Some((length, Period::of(self.today + ahead, 1)));
        let lately = |length| Some((length, Period { first: self.today - 7, last: self.today }));
        match *words {
            ["day", "before", "yesterday", ..] => day(3, -2),
            ["yesterday", ..] => day(1, -1),
            ["today" | "tonight", ..] => day(1, 0),
            ["tomorrow", ..] => day(1, 1),
            ["last", "night", ..] | ["昨", "天" | "晚" | "日", ..] => day(2, -1),
            ["this", "morning" | "afternoon" | "evening", ..] | ["今", "天" | "晚" | "早", ..] => {
                day(2, 0)
            }
            ["前", "天", ..] => day(2, -2),
            ["明", "天", ..] => day(2, 1),
            ["后", "天", ..] => day(2, 2),
            ["recently" | "lately", ..] => lately(1),
            ["other", "day", ..] | ["最", "近", ..] => lately(2),
            [many, unit, "ago" | "back" | "前", ..] => self.ago(many, unit).map(|it| (3, it)),
            [many, "of" | "个", unit, "ago" | "back" | "前", ..] => {
                self.ago(many, unit).map(|it| (4, it))
            }
            _ => None,
        }
        .or_else(|| self.shifted(words))
    }

    fn ago(&self, many: &str, unit: &str) -> Option<Period> {
        let is_vague = matches!(many, "couple" | "few" | "several" | "几");
        let (count, unit) = (count(many)?, unit.trim_end_matches('s'));
        let slack = i32::from(is_vague);
        Some(Period {
            first: self.unit(unit, -count - slack)?.first,
            last: self.unit(unit, slack - count)?.last,
        })
    }

    /// "Last week", "next Friday", "Tuesday", "上周二".
    fn shifted(&self, words: &[&str]) -> Option<(usize, Period)> {
        let (shift, rest) = match words {
            ["last" | "past" | "上" | "去", rest @ ..] => (Some(-1), rest),
            ["this" | "这" | "本" | "今", rest @ ..] => (Some(0), rest),
            ["next" | "下" | "明", rest @ ..] => (Some(1), rest),
            all => (None, all),
        };
        let rest = rest.strip_prefix(&["个"]).filter(|_| shift.is_some()).unwrap_or(rest);
        let (unit, rest) = match rest {
            ["周", "末", rest @ ..] => ("weekend", rest),
            ["星", "期", rest @ ..] | ["礼", "拜", rest @ ..] => ("周", rest),
            [unit, rest @ ..] => (*unit, rest),
            [] => return None,
        };
        let length = words.len() - rest.len();
        let chinese_weekday = rest.first().filter(|_| unit == "周").and_then(|it| match *it {
            "日" | "天" => Some(6),
            numeral => place_in(&NUMERALS[..6], numeral),
        });
        let since = |weekday: i32| (self.today + 3 - weekday).rem_euclid(7);
        match (chinese_weekday, place_in(&WEEKDAYS, unit), shift) {
            (Some(weekday), _, Some(shift)) => {
                Some((length + 1, Period::of(self.today - since(0) + 7 * shift + weekday, 1)))
            }
            (Some(weekday), _, None) => {
                Some((length + 1, Period::of(self.today - since(weekday), 1)))
            }
            (None, Some(weekday), _) => {
                let ahead = match (shift, since(weekday)) {
                    (Some(-1), 0) => -7,
                    (Some(1), since) => 7 - since,
                    (Some(0), _) => weekday - since(0),
                    (_, since) => -since,
                };
                Some((length, Period::of(self.today + ahead, 1)))
            }
            (None, None, Some(shift)) if !matches!(unit, "day" | "天") => {
                Some((length, self.unit(unit, shift)?))
            }
            _ => None,
        }
    }

    /// The day, week, month, season or year that is `shift` of them from the present one.
    fn unit(&self, unit: &str, shift: i32) -> Option<Period> {
        let monday = self.today - (self.today + 3).rem_euclid(7);
        let now = || (year_of(self.today), i32::from(date_of(self.today).month()));
        match unit {
            "day" | "天" => Some(Period::of(self.today + shift, 1)),
            "week" | "周" => Some(Period::of(monday + 7 * shift, 7)),
            "weekend" => Some(Period::of(monday + 7 * shift + 5, 2)),
            "month" | "月" => months(now().0, now().1 + shift, 1),
            "year" | "年" => months(now().0 + shift, 1, 12),
            _ => {
                let (first, length) =
                    season(unit).map(|it| (it, 3)).or(month(unit).map(|it| (it, 1)))?;
                let in_year = |year| months(year, first, length);
                let mut near = (now().0 - 2..=now().0 + 1).filter_map(in_year);
                match shift {
                    ..0 => near.rfind(|it| it.last < self.today),
                    0 => in_year(now().0),
                    _ => near.find(|it| it.first > self.today),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// As said on Thursday 14 March 2024.
    fn read(text: &str) -> String {
        let found = mentions(text, day_of(2024, 3, 14).unwrap(), 2023..=2024).pop();
        let periods = found.iter().flat_map(|it| &it.periods).map(|it| match it.first == it.last {
            true => date_of(it.first).to_string(),
            false => format!("{}/{}", date_of(it.first), date_of(it.last)),
        });
        periods.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn words_name_their_days() {
        for (texts, days) in [
            (
                &[
                    "on 8 May, 2023",
                    "the 8th of May 2023",
                    "May 8th, 2023",
                    "2023-05-08",
                    "2023年5月8日",
                ][..],
                "2023-05-08",
            ),
            (&["on May 8", "5月8号"], "2023-05-08 2024-05-08"),
            (
                &["Feb 2024", "last month", "上个月", "a month ago", "last February"],
                "2024-02-01/2024-02-29",
            ),
            (&["in 2023", "last year", "去年"], "2023-01-01/2023-12-31"),
            (&["summer of 2023", "last summer"], "2023-06-01/2023-08-31"),
            (&["Yesterday!", "last night", "昨天说的"], "2024-03-13"),
            (
                &["on Tuesday", "last Tuesday", "two days ago", "前天", "周二", "这周二"],
                "2024-03-12",
            ),
            (&["last Thursday", "上周四", "上个星期四"], "2024-03-07"),
            (&["last week", "上周"], "2024-03-04/2024-03-10"),
            (&["last weekend", "上周末"], "2024-03-09/2024-03-10"),
            (&["next Friday", "tomorrow"], "2024-03-15"),
            (
                &["the week before 11 June 2023", "between 1 June 2023 and 11 June 2023"],
                "2023-06-01/2023-06-11",
            ),
            (&["I may go", "port 2023", "31 February 2023", "the last one", "a spring washer"], ""),
        ] {
            texts.iter().for_each(|text| assert_eq!(read(text), days, "{text}"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_mention_lies_within_its_text(
            text in "(\\PC|last |999 |years |ago |May |31 |2023|年|月|上|周|of | ){0,24}",
            today in -800_000..3_000_000,
        ) {
            for mention in mentions(&text, today, 2023..=2024) {
                prop_assert!(text.get(mention.words).is_some_and(|it| !it.is_empty()));
            }
        }
    }
}
