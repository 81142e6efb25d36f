//! A summary that does not help is not asked for at every step.

use super::{builder, events};
use minidsh::prelude::*;
use minidsh_llm_api::{ModelError, ModelResponse, async_trait};
use minidsh_message::{ToolCall, ToolSpec};
use minidsh_testkit::json;

/// It works for ever, and its summaries are empty.
struct Tireless;

#[async_trait]
impl Model for Tireless {
    async fn complete(
        &self,
        _: &[Message],
        tools: &[ToolSpec],
    ) -> Result<ModelResponse, ModelError> {
        if tools.is_empty() {
            return Ok(Message::assistant("").into());
        }
        let call = ToolCall::new("", "look", json!({}));
        Ok(Message::assistant("word ".repeat(60)).with_call(call).into())
    }
}

#[tokio::test]
async fn a_failed_summary_is_tried_again_only_when_the_window_is_full() {
    let look = tool("look", "", async |()| Ok("seen"));
    let agent = builder(Tireless, 8000).tool(look).build().await.unwrap();

    let error = agent.run("Go on.").await.unwrap_err().to_string();

    assert!(error.contains("summary"), "{error}");
    let events = events(&agent).await;
    assert_eq!(events.iter().filter(|event| event.kind() == "model/call").count(), 2);
}
