//! How many tokens a request has, without a tokenizer.

use minidsh_llm_api::Header;
use minidsh_message::{Block, History, Message};
use minidsh_session_api::{SessionConfig, State};

/// The most that is set aside for a reply when the settings give no limit for one.
const DEFAULT_REPLY_TOKENS: u64 = 16_384;

const BYTES_PER_TOKEN: u64 = 4;
/// What a protocol puts around each text, such as a role and separators.
const FRAMING_TOKENS: u64 = 8;
/// About what providers charge for a large image.
const IMAGE_TOKENS: u64 = 1600;
const DOCUMENT_BYTES_PER_TOKEN: u64 = 1000;

/// The size of a request, and the limits that it is held against.
pub(crate) struct Size {
    /// The best guess: the provider's last count, with an estimate for what came after it.
    pub(crate) tokens: u64,
    /// The estimate alone, which is never more than `tokens`.
    estimated: u64,
    pub(crate) window: u64,
    /// What a request may have before it is compacted.
    pub(crate) budget: u64,
}

impl Size {
    /// Measures the request that `header` and the surface would make.
    pub(crate) fn of(state: &State, header: &Header) -> Size {
        let surface = state.surface();
        let messages = surface.messages();
        let window = state.config().context_window.unwrap_or(SessionConfig::ASSUMED_WINDOW);
        let budget = budget(window, header.model.max_output_tokens);

        // This runs before every step, so the totals are kept and only new messages are estimated.
        messages.fold_kept(
            |totals: &RunningTotals| totals.header == *header,
            || RunningTotals::new(header),
            |totals, seen| {
                let estimated = totals.catch_up(messages, seen);
                let mut tokens = estimated;
                if let Some((counted_messages, counted_tokens)) = surface.measured() {
                    let uncounted = estimated - totals.up_to[counted_messages];
                    tokens = tokens.max(counted_tokens.saturating_add(uncounted));
                }
                Size { tokens, estimated, window, budget }
            },
        )
    }

    /// Converts a number of the provider's tokens, at the rate that this request has shown.
    pub(crate) fn in_estimated_tokens(&self, tokens: u64) -> u64 {
        (tokens as f64 * self.estimated as f64 / self.tokens as f64) as u64
    }
}

/// The window without the room for the reply, and with a tenth to spare for a wrong estimate.
fn budget(window: u64, max_output_tokens: Option<u64>) -> u64 {
    let default_reply = DEFAULT_REPLY_TOKENS.min(window / 4);
    let reply = max_output_tokens.unwrap_or(default_reply).min(window / 2);
    (window - reply) / 10 * 9
}

/// The estimates for every beginning of a history.
struct RunningTotals {
    header: Header,
    /// At index `n`, the estimate for the header and the first `n` messages.
    up_to: Vec<u64>,
}

impl RunningTotals {
    fn new(header: &Header) -> Self {
        RunningTotals { header: header.clone(), up_to: vec![of_header(header)] }
    }

    /// Adds the messages after the first `seen`, and returns the estimate for the whole request.
    fn catch_up(&mut self, messages: &History, seen: usize) -> u64 {
        let mut total = self.up_to[seen];
        for message in messages.iter_from(seen) {
            total += of_message(message);
            self.up_to.push(total);
        }
        total
    }
}

pub(crate) fn of_header(header: &Header) -> u64 {
    let mut tokens = of_text(&header.system);
    for tool in &header.tools {
        tokens += of_text(&tool.description) + of_text(&tool.parameters.to_string());
    }
    tokens
}

pub(crate) fn of_message(message: &Message) -> u64 {
    let mut tokens = of_text(&message.content);
    for call in &message.tool_calls {
        tokens += of_text(&call.name) + of_text(&call.arguments.to_string());
    }
    for block in &message.blocks {
        tokens += match block {
            Block::Image { .. } => IMAGE_TOKENS,
            Block::Document { data, .. } => of_document(data),
            Block::Reasoning { text, .. } => of_text(text),
            Block::Provider { data, .. } => of_text(&data.to_string()),
            // Text and calls are counted above, and an unknown block is sent to no model.
            _ => 0,
        };
    }
    tokens
}

/// A provider charges by the page, and the bytes tell little about those. So this guesses low, lest a
/// request that would fit is never sent. The provider's own count follows with its reply.
fn of_document(base64: &str) -> u64 {
    (base64.len() as u64 / DOCUMENT_BYTES_PER_TOKEN).max(IMAGE_TOKENS)
}

pub(crate) fn of_text(text: &str) -> u64 {
    text.len() as u64 / BYTES_PER_TOKEN + FRAMING_TOKENS
}

#[cfg(test)]
mod tests {
    use super::*;
    use minidsh_llm_api::ModelConfig;
    use minidsh_message::{ToolCall, ToolSpec};
    use minidsh_testkit::json;

    #[test]
    fn the_budget_leaves_room_for_the_reply_and_a_tenth_more() {
        assert_eq!(budget(4000, None), 2700, "a quarter of a small window");
        assert_eq!(budget(116_384, None), 90_000, "the default reply in a large one");
        assert_eq!(budget(4000, Some(500)), 3150, "the limit that is set");
        assert_eq!(budget(4000, Some(9000)), 1800, "at most half of the window");
    }

    #[test]
    fn every_part_of_a_message_counts_once() {
        let forty = "x".repeat(40);
        let text = Block::text(&forty);
        let with = |block| of_message(&Message::assistant(vec![text.clone(), block]));
        assert_eq!(of_message(&Message::user(&forty)), 18);
        assert_eq!(with(Block::image("image/png", "AAAA")), 18 + 1600);
        assert_eq!(with(Block::reasoning(&forty, json!(null))), 18 + 18);
        assert_eq!(with(Block::provider(json!(forty))), 18 + 18);

        let call = ToolCall::new("c", "look", json!({"at": 1}));
        assert_eq!(of_message(&Message::assistant(&forty).with_call(call)), 18 + 9 + 10);
    }

    #[test]
    fn a_header_counts_its_prompt_and_its_tools() {
        let tool = ToolSpec::new("look", "x".repeat(80), json!({"a": 10}));
        let header = Header::new(ModelConfig::default(), "x".repeat(40), vec![tool.into()]);
        assert_eq!(of_header(&header), 18 + 28 + 10);
    }

    #[test]
    fn a_target_shrinks_when_the_provider_counts_more_than_the_estimate() {
        let size = Size { tokens: 3000, estimated: 1000, window: 4000, budget: 2700 };
        assert_eq!(size.in_estimated_tokens(600), 200);
    }
}
