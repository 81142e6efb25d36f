//! Reasoning that a server has left in the reply's text.

use minidsh_context::{Context, Plugin};
use minidsh_eventbus::EventBus;
use minidsh_llm_api::{CallModel, Delta};
use minidsh_message::{Block, Content, Message};
use serde_json::Value;
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
/// Some chat templates write the opening tag themselves, so that the reply has only this.
const CLOSE_ON_ITS_OWN_LINE: &str = "\n</think>\n";

/// The plugin that makes reasoning of a reply's `<think>` text, so that it is not taken for the answer.
///
/// That is the text after a `<think>` with which the reply begins, or before a `</think>` that stands
/// alone on a line. Tags elsewhere, as in code, are left alone. Thoughts with no opening tag cannot be
/// told from an answer while they stream, so they are shown as text and then discarded.
#[derive(Debug, Clone, Copy)]
pub struct ThinkTags;

impl Plugin for ThinkTags {
    fn mount(self, ctx: &Context) {
        ctx.around(CallModel, |request, next| async move {
            let sorter = Arc::new(Mutex::new(Sorter::default()));
            let original = request.clone();
            let sort_and_pass_on = {
                let sorter = sorter.clone();
                let original = original.clone();
                move |delta| {
                    for sorted in lock(&sorter).sort(delta) {
                        original.notify(sorted);
                    }
                }
            };
            let mut reply = next.run(request.on_delta(sort_and_pass_on)).await?;
            if let Some(held_back) = lock(&sorter).finish() {
                original.notify(held_back);
            }
            separate(&mut reply.message);
            Ok(reply)
        });
    }
}

fn lock(sorter: &Mutex<Sorter>) -> MutexGuard<'_, Sorter> {
    sorter.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The thoughts and the answer in `text`, if it has thoughts.
fn split(text: &str) -> Option<(&str, &str)> {
    if let Some(rest) = text.trim_start().strip_prefix(OPEN) {
        return Some(rest.split_once(CLOSE).unwrap_or((rest, "")));
    }
    let (thoughts, answer) = match text.split_once(CLOSE_ON_ITS_OWN_LINE) {
        Some(parts) => parts,
        None => (text.strip_suffix(CLOSE_ON_ITS_OWN_LINE.trim_end())?, ""),
    };
    if quotes_the_tag(thoughts) { None } else { Some((thoughts, answer)) }
}

/// Whether a closing tag after `text` is one that the text writes about.
fn quotes_the_tag(text: &str) -> bool {
    let is_in_code = text.matches("```").count() % 2 == 1;
    is_in_code || text.contains(OPEN)
}

fn separate(message: &mut Message) {
    // A server that has parted the reasoning itself means the rest as it stands.
    if !message.blocks.is_empty() {
        return;
    }
    let Some((thoughts, answer)) = split(&message.content) else { return };
    let reasoning = Block::reasoning(thoughts.trim(), Value::Null);
    let content = Content::from(vec![reasoning, Block::text(answer.trim_start())]);
    message.content = content.text;
    message.blocks = content.blocks;
}

/// Sorts streamed text into reasoning and answer, as far as it can before the rest has come.
#[derive(Default)]
struct Sorter {
    place: Place,
    /// Text that is held back, or in [`Place::Untagged`] all the text so far.
    held: String,
}

#[derive(Default, Clone, Copy)]
enum Place {
    /// What has come may be the start of an opening tag.
    #[default]
    Start,
    Thoughts,
    /// The blank lines after the thoughts.
    Gap,
    /// There was no opening tag, but a closing one may come.
    Untagged,
    Answer,
}

impl Sorter {
    /// The deltas to pass on in place of `delta`.
    fn sort(&mut self, delta: Delta) -> Vec<Delta> {
        match delta {
            Delta::Text(more) => self.sort_text(more),
            Delta::Discard => {
                *self = Sorter::default();
                vec![Delta::Discard]
            }
            reasoning @ Delta::Reasoning(_) if self.held.is_empty() => {
                self.place = Place::Answer;
                vec![reasoning]
            }
            other => vec![other],
        }
    }

    /// At the end of the reply, what was held back for a tag that never came whole.
    fn finish(&mut self) -> Option<Delta> {
        if self.held.is_empty() {
            return None;
        }
        match self.place {
            Place::Start => Some(Delta::Text(take(&mut self.held))),
            Place::Thoughts => Some(Delta::Reasoning(take(&mut self.held))),
            Place::Gap | Place::Untagged | Place::Answer => None,
        }
    }

    fn sort_text(&mut self, more: String) -> Vec<Delta> {
        match self.place {
            Place::Start => self.at_start(more),
            Place::Thoughts => self.in_thoughts(&more),
            Place::Gap if more.trim_start().is_empty() => Vec::new(),
            Place::Gap => self.go_on(Place::Answer, more.trim_start()),
            Place::Untagged => self.in_untagged_text(more),
            Place::Answer => vec![Delta::Text(more)],
        }
    }

    fn go_on(&mut self, place: Place, text: &str) -> Vec<Delta> {
        self.place = place;
        self.sort_text(text.to_owned())
    }

    fn at_start(&mut self, more: String) -> Vec<Delta> {
        let text = take(&mut self.held) + &more;
        if let Some(thoughts) = text.trim_start().strip_prefix(OPEN) {
            return self.go_on(Place::Thoughts, thoughts);
        }
        // A reply that begins with more blanks than a tag has bytes is held back no longer.
        if OPEN.starts_with(text.trim_start()) && text.len() < 2 * OPEN.len() {
            self.held = text;
            return Vec::new();
        }
        self.go_on(Place::Untagged, &text)
    }

    fn in_thoughts(&mut self, more: &str) -> Vec<Delta> {
        let mut text = take(&mut self.held) + more;
        if let Some((thoughts, answer)) = text.split_once(CLOSE) {
            let mut deltas = vec![Delta::Reasoning(thoughts.to_owned())];
            deltas.extend(self.go_on(Place::Gap, answer));
            return deltas;
        }
        // The text may end in the first part of the closing tag.
        if let Some(tag_start) = text.rfind('<')
            && CLOSE.starts_with(&text[tag_start..])
        {
            self.held = text.split_off(tag_start);
        }
        vec![Delta::Reasoning(text)]
    }

    fn in_untagged_text(&mut self, more: String) -> Vec<Delta> {
        // Only the end is searched, so that a long reply costs no more than its length.
        let searched = self.held.len().saturating_sub(CLOSE_ON_ITS_OWN_LINE.len());
        let searched = self.held.floor_char_boundary(searched);
        self.held.push_str(&more);
        if !self.held[searched..].contains(CLOSE_ON_ITS_OWN_LINE) {
            return vec![Delta::Text(more)];
        }
        let text = take(&mut self.held);
        let Some((thoughts, answer)) = split(&text) else {
            return self.go_on(Place::Answer, &more);
        };
        let mut deltas = vec![Delta::Discard, Delta::Reasoning(thoughts.to_owned())];
        deltas.extend(self.go_on(Place::Gap, answer));
        deltas
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text that a listener is left with, when `reply` comes in pieces of `size` characters.
    fn streamed_answer(reply: &str, size: usize) -> String {
        let chars: Vec<char> = reply.chars().collect();
        let mut sorter = Sorter::default();
        let mut deltas = Vec::new();
        for piece in chars.chunks(size) {
            deltas.extend(sorter.sort(Delta::Text(piece.iter().collect())));
        }
        deltas.extend(sorter.finish());

        let mut shown = String::new();
        for delta in deltas {
            match delta {
                Delta::Text(more) => shown += &more,
                Delta::Discard => shown.clear(),
                _ => {}
            }
        }
        shown
    }

    #[test]
    fn the_answer_is_the_same_whole_and_in_pieces_of_any_size() {
        let code = "Like so:\n```\nhmm\n</think>\n```";
        let cases = [
            ("<think>\nA < b, né?\n</think>\n\nSeven.", "Seven."),
            ("\n<think></think>Seven.", "Seven."),
            ("Hmm, né?\n</think>\n\nSeven.", "Seven."),
            ("<think>It never ends", ""),
            ("<thin", "<thin"),
            ("Close it with </think>.", "Close it with </think>."),
            (code, code),
        ];
        for (reply, answer) in cases {
            let mut message = Message::assistant(reply);
            separate(&mut message);
            assert_eq!(message.content, answer, "{reply:?}");
            for size in 1..=reply.len() {
                assert_eq!(streamed_answer(reply, size), answer, "{reply:?} in pieces of {size}");
            }
        }
    }
}
