//! Answers that must be JSON. The `minidsh` command shares these, and they are no part of the API.

use serde_json::Value;

const CODE_FENCE: &str = "```";

/// The code in `answer`, if it is one fenced block. Models without structured output like those.
pub fn without_fence(answer: &str) -> &str {
    let block =
        answer.trim().strip_prefix(CODE_FENCE).and_then(|rest| rest.strip_suffix(CODE_FENCE));
    match block.and_then(|block| block.split_once('\n')) {
        Some((_language, code)) => code.trim(),
        None => answer,
    }
}

/// The words that send a wrong answer back.
pub fn correction(schema: &Value, why: &str) -> String {
    format!(
        "That answer does not fit: {why}. Answer with only JSON that follows this schema: {schema}"
    )
}
