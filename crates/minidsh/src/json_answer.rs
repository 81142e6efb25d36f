//! Answers that must be JSON. The coding agent and the command share these, and they are no part of the API.

use crate::context::{Context, Mounted};
use serde_json::Value;
use std::sync::Arc;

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

/// Whether someone waits for the agent of `ctx` who checks its answer, so that no plugin has to.
pub fn is_checked_by_caller(ctx: &Context) -> bool {
    !ctx.all::<Caller>().is_empty()
}

struct Caller;

/// While it lives, [`is_checked_by_caller`] holds.
pub(crate) struct CallerChecks(Mounted);

impl CallerChecks {
    pub(crate) fn new(ctx: &Context) -> Self {
        let group = ctx.group();
        group.context().add(Arc::new(Caller));
        CallerChecks(group)
    }
}

impl Drop for CallerChecks {
    fn drop(&mut self) {
        self.0.unmount();
    }
}
