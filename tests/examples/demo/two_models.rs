//! One function that knows only `Model`, and two models behind it.

use crate::layout::{self, Table};
use minidsh::llm::{EchoModel, ScriptedModel};
use minidsh::llm_api::{Model, ModelError, ModelResponse, StopReason, Usage};
use minidsh::message::{Message, ToolCall};
use serde_json::json;

async fn introduce(model: &dyn Model) -> Result<ModelResponse, ModelError> {
    let messages = [Message::system("你是助手"), Message::user("你好，介绍一下你自己")];
    model.complete(&messages, &[]).await
}

fn scripted_model() -> ScriptedModel {
    let get_time = ToolCall::new("t1", "get_time", json!({"tz": "UTC"}));
    let look_up = Message::assistant("我先查一下").with_call(get_time);
    let answer = Message::assistant("现在是 10:00");
    ScriptedModel::new([
        ModelResponse::new(look_up, StopReason::ToolUse, Usage::new(30, 12)),
        ModelResponse::new(answer, StopReason::EndTurn, Usage::new(48, 9)),
    ])
}

pub(crate) async fn show() -> Result<(), ModelError> {
    let echo = EchoModel::new();
    let scripted = scripted_model();

    let mut table = Table::new(["model", "reply", "stop", "tokens in", "out"]);
    table.add(row("EchoModel", introduce(&echo).await?));
    table.add(row("ScriptedModel", introduce(&scripted).await?));
    table.add(row("ScriptedModel", introduce(&scripted).await?));
    table.print();
    layout::text(&format!("\nThe scripted model recorded {} calls.", scripted.calls().len()));
    Ok(())
}

fn row(model: &str, response: ModelResponse) -> [String; 5] {
    let mut reply = response.message.content;
    for call in &response.message.tool_calls {
        reply.push_str(&format!(" + {} {} {}", call.id, call.name, call.arguments));
    }
    let stop = json!(response.stop_reason).as_str().unwrap_or_default().to_owned();
    let usage = response.usage;
    [model.into(), reply, stop, usage.input_tokens.to_string(), usage.output_tokens.to_string()]
}
