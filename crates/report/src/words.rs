//! Figures and text as people read them.

use jiff::Timestamp;
use minidsh_llm_api::Usage;
use serde::Serialize;

const EXCERPT_CHARS: usize = 120;

// In milliseconds, as the log's times are.
const SECOND: u64 = 1000;
pub(crate) const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// A text under a label.
///
/// The label is always in our own words. Only the text may come from the log, and need escaping.
pub(crate) struct Labelled {
    pub(crate) label: String,
    pub(crate) text: String,
}

impl Labelled {
    pub(crate) fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Labelled { label: label.into(), text: text.into() }
    }
}

/// The start of `text`, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let text = text.trim();
    let start = match text.char_indices().nth(EXCERPT_CHARS) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    };
    start.replace('\n', " ")
}

/// Such as `12,345`.
pub(crate) fn number(n: u64) -> String {
    if n < 1000 {
        return n.to_string();
    }
    format!("{},{:03}", number(n / 1000), n % 1000)
}

/// Such as `0.0310`. A log does not name its currency.
pub(crate) fn money(amount: f64) -> String {
    format!("{amount:.4}")
}

/// Such as `1 step` or `2 steps`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    let plural = if n == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(n as u64))
}

/// The time from one moment to another. A clock that was set back gives zero.
pub(crate) fn elapsed(from: u64, to: u64) -> String {
    let ms = to.saturating_sub(from);
    if ms < SECOND {
        format!("{ms} ms")
    } else if ms < MINUTE {
        let tenths = ms % SECOND / 100;
        format!("{}.{tenths} s", ms / SECOND)
    } else if ms < HOUR {
        format!("{} min {} s", ms / MINUTE, ms % MINUTE / SECOND)
    } else {
        format!("{} h {} min", ms / HOUR, ms % HOUR / MINUTE)
    }
}

/// Such as `2026-09-21 14:13 UTC`, for milliseconds since 1970.
pub(crate) fn date(ms: u64) -> String {
    match timestamp(ms) {
        Some(time) => time.strftime("%F %R UTC").to_string(),
        None => "an unknown time".into(),
    }
}

pub(crate) fn timestamp(ms: u64) -> Option<Timestamp> {
    Timestamp::from_millisecond(ms.try_into().ok()?).ok()
}

/// The share of the input that was read from a cache, such as `68%`.
pub(crate) fn cached_share(usage: Usage) -> String {
    let share = usage.cache_read_tokens as f64 / usage.input_tokens.max(1) as f64;
    format!("{:.0}%", share.min(1.0) * 100.0)
}

/// Such as `4,310 in, 42% cached, 184 out`.
pub(crate) fn tokens(usage: Usage) -> String {
    if usage.total() == 0 {
        return "no token count".into();
    }
    let input = number(usage.input_tokens);
    let output = number(usage.output_tokens);
    format!("{input} in, {} cached, {output} out", cached_share(usage))
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::{elapsed, excerpt, number};

    #[test]
    fn a_number_has_its_thousands_marked() {
        for (n, expected) in [(0, "0"), (999, "999"), (1000, "1,000"), (1_002_030, "1,002,030")] {
            assert_eq!(number(n), expected);
        }
    }

    #[test]
    fn a_time_is_told_in_the_units_that_fit_it() {
        let cases = [
            (999, "999 ms"),
            (1000, "1.0 s"),
            (59_999, "59.9 s"),
            (60_000, "1 min 0 s"),
            (3_599_999, "59 min 59 s"),
            (3_600_000, "1 h 0 min"),
            (93_780_000, "26 h 3 min"),
        ];
        for (ms, expected) in cases {
            assert_eq!(elapsed(5, 5 + ms), expected);
        }
    }

    #[test]
    fn an_excerpt_is_one_line_of_at_most_120_characters() {
        assert_eq!(excerpt(" two\nlines\n"), "two lines");

        let longest = "é".repeat(120);
        assert_eq!(excerpt(&longest), longest);
        assert_eq!(excerpt(&format!("{longest}x")), format!("{longest}…"));
    }
}
