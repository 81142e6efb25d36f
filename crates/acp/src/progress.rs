//! The output of calls that are still running.
//!
//! An update replaces all of a call's content, so sending each piece as it came would send the same
//! text again and again. Output is therefore sent at intervals, and only its end.

use crate::calls;
use crate::editor::Editor;
use agent_client_protocol::v1::schema::ToolCallUpdateFields;
use minidsh_context::Context;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

const SEND_INTERVAL: Duration = Duration::from_millis(100);
const MAX_TAIL_BYTES: usize = 8 << 10;

#[derive(Default)]
struct Output {
    tail: String,
    /// Whether a task is already waiting to send it.
    is_scheduled: bool,
}

pub(crate) struct RunningCalls {
    editor: Editor,
    /// By the id that the editor knows the call by.
    outputs: Mutex<HashMap<String, Output>>,
}

impl RunningCalls {
    pub(crate) fn new(editor: Editor) -> Self {
        RunningCalls { editor, outputs: Mutex::default() }
    }

    pub(crate) fn start(&self, id: String) {
        self.outputs().insert(id, Output::default());
    }

    /// Once this returns, no more of the call's output is sent.
    pub(crate) fn finish(&self, id: &str) {
        self.outputs().remove(id);
    }

    /// Adds to a call's output, and has a task in `ctx` send it soon.
    pub(crate) fn append(self: &Arc<Self>, ctx: &Context, id: String, text: &str) {
        let mut outputs = self.outputs();
        let Some(output) = outputs.get_mut(&id) else { return };
        output.tail.push_str(text);
        let excess = output.tail.len().saturating_sub(MAX_TAIL_BYTES);
        let cut = output.tail.ceil_char_boundary(excess);
        output.tail.drain(..cut);

        if output.is_scheduled {
            return;
        }
        output.is_scheduled = true;
        let running = self.clone();
        ctx.spawn(async move {
            tokio::time::sleep(SEND_INTERVAL).await;
            running.send(id);
        });
    }

    fn send(&self, id: String) {
        // The lock is held while sending, so that output can never follow the result and replace it.
        let mut outputs = self.outputs();
        let Some(output) = outputs.get_mut(&id) else { return };
        output.is_scheduled = false;
        let content = vec![calls::plain_text(&output.tail)];
        self.editor.update_call(id, ToolCallUpdateFields::new().content(content));
    }

    fn outputs(&self) -> MutexGuard<'_, HashMap<String, Output>> {
        self.outputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
