//! A message's content, as far as a page can show it.

use crate::words::json;
use minidsh_message::Block;

pub(crate) enum Part<'a> {
    Text(&'a str),
    Reasoning(&'a str),
    Image {
        media_type: &'a str,
        data: &'a str,
    },
    /// Data that only a provider reads, as JSON.
    Opaque(String),
}

/// The parts of a message that has this `text` and these `blocks`, in order, without its calls.
pub(crate) fn parts<'a>(text: &'a str, blocks: &'a [Block]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for block in blocks {
        match block {
            Block::Text { text, .. } => parts.push(Part::Text(text)),
            Block::Image { media_type, data, .. } => parts.push(Part::Image { media_type, data }),
            // Its bytes would say nothing to a reader.
            Block::Document { name, media_type, data, .. } => {
                let bytes = data.len() / 4 * 3;
                parts.push(Part::Opaque(format!("{name} ({media_type}, about {bytes} bytes)")));
            }
            Block::Reasoning { text, data, .. } => {
                if !text.is_empty() {
                    parts.push(Part::Reasoning(text));
                }
                if !data.is_null() {
                    parts.push(Part::Opaque(json(data)));
                }
            }
            // This only marks the place of a call, which is shown by itself.
            Block::Call { data, .. } if data.is_null() => {}
            other => parts.push(Part::Opaque(json(other))),
        }
    }
    // Where there are text blocks, `text` only repeats them.
    let has_text_block = parts.iter().any(|part| matches!(part, Part::Text(_)));
    if !has_text_block && !text.is_empty() {
        parts.push(Part::Text(text));
    }
    parts
}
