//! How many tokens a request has, without a tokenizer.

use minidsh_llm_api::Header;
use minidsh_message::{Block, Message};
use minidsh_session_api::State;

const DEFAULT_WINDOW: u64 = 128_000;
/// About what providers charge for a large image.
const IMAGE_TOKENS: u64 = 1600;

/// Four bytes a token, and a little for the framing.
pub(crate) fn of_text(text: &str) -> u64 {
    text.len() as u64 / 4 + 8
}

pub(crate) fn of_message(message: &Message) -> u64 {
    let calls = message
        .tool_calls
        .iter()
        .map(|call| of_text(&call.arguments.to_string()) + of_text(&call.name));
    let blocks = message.blocks.iter().map(|block| match block {
        Block::Image { .. } => IMAGE_TOKENS,
        Block::Reasoning { text, .. } => of_text(text),
        Block::Provider { data, .. } => of_text(&data.to_string()),
        _ => 0,
    });
    of_text(&message.content) + calls.chain(blocks).sum::<u64>()
}

pub(crate) fn of_header(header: &Header) -> u64 {
    let tools = header
        .tools
        .iter()
        .map(|tool| of_text(&tool.description) + of_text(&tool.parameters.to_string()));
    of_text(&header.system) + tools.sum::<u64>()
}

/// The estimate up to each message, the header alone first. It is kept with the history.
struct Sums(Header, Vec<u64>);

pub(crate) struct Size {
    /// The provider's last count, with an estimate for what came after it.
    pub(crate) tokens: u64,
    /// The estimate alone, which is never more.
    estimated: u64,
    pub(crate) window: u64,
    /// What a request may have: the window without the room for the reply, and a tenth to spare.
    pub(crate) budget: u64,
}

impl Size {
    pub(crate) fn of(state: &State, header: &Header) -> Size {
        let (messages, measured) = (state.surface().messages(), state.surface().measured());
        let fresh = || Sums(header.clone(), vec![of_header(header)]);
        let (estimated, tokens) = messages.fold_kept(
            |Sums(of, _)| of == header,
            fresh,
            |Sums(_, sums), seen| {
                let mut sum = sums[seen];
                for message in messages.iter_from(seen) {
                    sum += of_message(message);
                    sums.push(sum);
                }
                (
                    sum,
                    measured
                        .map_or(0, |(count, tokens)| tokens.saturating_add(sum - sums[count]))
                        .max(sum),
                )
            },
        );
        let window = state.config().context_window.unwrap_or(DEFAULT_WINDOW);
        let reply =
            header.model.max_output_tokens.unwrap_or((window / 4).min(16_384)).min(window / 2);
        Size { tokens, estimated, window, budget: (window - reply) / 10 * 9 }
    }

    /// A number of the provider's tokens, in estimated ones.
    pub(crate) fn scaled(&self, tokens: u64) -> u64 {
        (tokens as f64 * self.estimated as f64 / self.tokens as f64) as u64
    }
}

/// The two ends of `text`, if it is longer than `bytes`.
pub(crate) fn ends(text: &str, bytes: usize) -> Option<String> {
    let cut = (text.len() > bytes + 80).then(|| {
        text.floor_char_boundary(bytes * 3 / 4)..text.ceil_char_boundary(text.len() - bytes / 4)
    })?;
    Some(format!(
        "{}\n[… {} bytes left out to save room …]\n{}",
        &text[..cut.start],
        cut.len(),
        &text[cut.end..]
    ))
}
