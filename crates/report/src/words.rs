//! Figures and text as people read them.

use minidsh_llm_api::Usage;
use minidsh_message::Block;
use serde::Serialize;

/// Spells out the characters that would hide or reorder text, or command a terminal.
///
/// It is applied to a whole page, so that no field can be forgotten.
pub(crate) fn visible(page: &str) -> String {
    let mut shown = String::with_capacity(page.len());
    for c in page.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || c.is_control() && !matches!(c, '\n' | '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// The start of `text`, on one line.
pub(crate) fn gist(text: &str) -> String {
    let mut flat = text.trim().chars().map(|c| if c == '\n' { ' ' } else { c });
    let start: String = flat.by_ref().take(120).collect();
    if flat.next().is_some() { start + "…" } else { start }
}

/// Such as `12,345`.
pub(crate) fn number(n: u64) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", number(n / 1000), n % 1000) }
}

/// Such as `1 step` or `2 steps`.
pub(crate) fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(n as u64), if n == 1 { "" } else { "s" })
}

/// The time from one moment to another. A clock that was set back gives zero.
pub(crate) fn lapse(from: u64, to: u64) -> String {
    match to.saturating_sub(from) {
        ms @ ..1000 => format!("{ms} ms"),
        ms @ ..60_000 => format!("{}.{} s", ms / 1000, ms / 100 % 10),
        ms @ ..3_600_000 => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
        ms => format!("{} h {} min", ms / 3_600_000, ms / 60_000 % 60),
    }
}

pub(crate) fn date(ms: u64) -> String {
    let time = i64::try_from(ms).ok().and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok());
    time.map_or("an unknown time".into(), |time| time.strftime("%F %R UTC").to_string())
}

/// The share of the input that was read from a cache.
pub(crate) fn cached(usage: Usage) -> String {
    let share = usage.cache_read_tokens as f64 / usage.input_tokens.max(1) as f64;
    format!("{:.0}%", share.min(1.0) * 100.0)
}

pub(crate) fn tokens(usage: Usage) -> String {
    if usage.total() == 0 {
        return "no token count".into();
    }
    let (input, output) = (number(usage.input_tokens), number(usage.output_tokens));
    format!("{input} in, {} cached, {output} out", cached(usage))
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

/// A part of a message, as far as a page can show it.
pub(crate) enum Part<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    Image {
        media_type: &'a str,
        data: &'a str,
    },
    /// A block that only a provider reads, as JSON.
    Opaque(String),
}

/// A message's parts in order. Its calls are shown elsewhere.
pub(crate) fn parts<'a>(text: &'a str, blocks: &'a [Block]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for block in blocks {
        match block {
            Block::Text { text, .. } => parts.push(Part::Text(text)),
            Block::Image { media_type, data, .. } => parts.push(Part::Image { media_type, data }),
            Block::Reasoning { text, data, .. } => {
                parts.extend((!text.is_empty()).then_some(Part::Reasoning(text)));
                parts.extend((!data.is_null()).then(|| Part::Opaque(json(data))));
            }
            Block::Call { data, .. } if data.is_null() => {}
            other => parts.push(Part::Opaque(json(other))),
        }
    }
    if !text.is_empty() && !parts.iter().any(|part| matches!(part, Part::Text(_))) {
        parts.push(Part::Text(text));
    }
    parts
}
