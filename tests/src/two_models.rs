//! One function that knows only `Model`, and two models behind it.

use minidsh::llm::{EchoModel, ScriptedModel};
use minidsh::llm_api::{Model, ModelError, ModelResponse, StopReason, Usage};
use minidsh::message::{Message, ToolCall};
use serde_json::json;

async fn introduce(model: &dyn Model) -> Result<ModelResponse, ModelError> {
    model.complete(&[Message::system("你是助手"), Message::user("你好，介绍一下你自己")], &[]).await
}

/// A row for each reply, and how many calls the scripted model recorded.
pub async fn table() -> Result<(Vec<String>, usize), ModelError> {
    let look_up = Message::assistant("我先查一下").with_call(ToolCall::new(
        "t1",
        "get_time",
        json!({"tz": "UTC"}),
    ));
    let scripted = ScriptedModel::new([
        ModelResponse::new(look_up, StopReason::ToolUse, Usage::new(30, 12)),
        ModelResponse::new(
            Message::assistant("现在是 10:00"),
            StopReason::EndTurn,
            Usage::new(48, 9),
        ),
    ]);
    let mut rows = Vec::new();
    for (name, model) in [
        ("EchoModel", &EchoModel::new() as &dyn Model),
        ("ScriptedModel", &scripted),
        ("ScriptedModel", &scripted),
    ] {
        let ModelResponse { message, stop_reason, usage, .. } = introduce(model).await?;
        let calls = String::from_iter(
            message.tool_calls.iter().map(|c| format!(" + {} {} {}", c.id, c.name, c.arguments)),
        );
        let stop = json!(stop_reason).to_string().replace('"', "");
        rows.push(format!(
            "{name} | {}{calls} | {stop} | {}, {}",
            message.content, usage.input_tokens, usage.output_tokens
        ));
    }
    Ok((rows, scripted.calls().len()))
}
