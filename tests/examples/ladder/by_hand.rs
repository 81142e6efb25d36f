//! Rungs 0 to 4: the loop is still ours, and hands over one job after another.

use crate::story::{
    QUESTION, SYSTEM_PROMPT, answer, ask_for_both_cities, look_up, script, weather,
};
use minidsh::llm::{LlmRouter, Retry};
use minidsh::llm_api::{AsAdapter, ErrorKind, Header, ModelConfig, Request};
use minidsh::message::History;
use minidsh::metrics::Metrics;
use minidsh::permission::DenyIf;
use minidsh::prelude::*;
use minidsh::prompt::SectionPrompt;
use minidsh::tools::ToolPipeline;
use minidsh_testkit::{ScriptedModel, call, fail, json};

pub(crate) async fn bare() -> Result<String, BoxError> {
    let model = ScriptedModel::new(script());
    let mut messages = vec![Message::system(SYSTEM_PROMPT), Message::user(QUESTION)];
    loop {
        let reply = model.complete(&messages, &[]).await?.message;
        if reply.tool_calls.is_empty() {
            return Ok(reply.content);
        }
        messages.push(reply.clone());
        for call in reply.tool_calls {
            let city = call.arguments["city"].as_str().ok_or("no city")?;
            let temperature = look_up(city).await;
            messages.push(Message::tool(call.id, temperature));
        }
    }
}

pub(crate) async fn with_llm() -> Result<String, BoxError> {
    let model = ScriptedModel::new([fail(ErrorKind::Overloaded, "busy"), ask_for_both_cities()]);

    let ctx = Scope::new();
    ctx.mount(LlmRouter)?;
    ctx.mount(Retry::default())?;
    ctx.add_adapter("scripted", AsAdapter::new(model.clone()));

    let header = Header::new(ModelConfig::new("scripted", "m"), SYSTEM_PROMPT, Vec::new());
    let request = Request::new(header, History::from_iter([Message::user(QUESTION)]));
    let reply = ctx.llm()?.call(&ctx, request).await?.message;

    let attempts = model.calls().len();
    let calls = reply.tool_calls.len();
    Ok(format!("After {attempts} attempts the model asks for {calls} calls."))
}

/// A scope with a model and the weather tool, from which all later rungs start.
pub(crate) fn scope_with_tools(model: ScriptedModel) -> Result<Scope, BoxError> {
    let ctx = Scope::new();
    ctx.mount(LlmRouter)?;
    ctx.add_adapter("scripted", AsAdapter::new(model));
    ctx.mount(ToolPipeline::default())?;
    ctx.add_tool(weather());
    Ok(ctx)
}

/// The first loop again, now asking the context for the model, the prompt and the tools.
async fn run(ctx: &Context) -> Result<History, BoxError> {
    let llm = ctx.llm()?;
    let tools = ctx.tools()?;
    let mut messages = History::from_iter([Message::user(QUESTION)]);
    loop {
        // The context has no prompt service until rung 3.
        let system = match ctx.prompt() {
            Ok(prompt) => prompt.render(ctx),
            Err(_) => SYSTEM_PROMPT.to_owned(),
        };
        let header = Header::new(ModelConfig::new("scripted", "m"), system, tools.specs(ctx));
        let reply = llm.call(ctx, Request::new(header, messages.clone())).await?.message;
        messages.push(reply.clone());
        if reply.tool_calls.is_empty() {
            return Ok(messages);
        }

        let outputs = tools.call(ctx, &reply.tool_calls).await;
        for (call, output) in reply.tool_calls.iter().zip(outputs) {
            messages.push(Message::tool(&call.id, output.text));
        }
    }
}

pub(crate) async fn with_tools() -> Result<String, BoxError> {
    let wrong_call = call("weather", json!({"town": "Oslo"}));
    let model = ScriptedModel::new([wrong_call, ask_for_both_cities(), answer()]);
    let ctx = scope_with_tools(model)?;

    let messages = run(&ctx).await?;

    let first_result = &messages[2].content;
    let last_reply = &messages[messages.len() - 1].content;
    Ok(format!("The model is told {first_result:?}, and goes on to answer {last_reply:?}"))
}

pub(crate) async fn with_prompt() -> Result<String, BoxError> {
    let model = ScriptedModel::new(script());
    let ctx = scope_with_tools(model.clone())?;
    ctx.mount(SectionPrompt)?;
    ctx.add_section("units", Section::new("Use Celsius.").with_order(1));
    ctx.add_section("role", Section::new(SYSTEM_PROMPT));

    run(&ctx).await?;

    let first_request = &model.calls()[0];
    Ok(format!("The system prompt is {:?}", first_request.messages[0].content))
}

pub(crate) async fn with_waterfalls() -> Result<String, BoxError> {
    let ctx = scope_with_tools(ScriptedModel::new(script()))?;
    let metrics = Metrics::new();
    ctx.mount(metrics.clone())?;
    ctx.mount(DenyIf::new(|call| call.args()["city"] == "Oslo"))?;
    ctx.around(ExecuteTool, |call, next| async move {
        let mut output = next.run(call).await;
        output.text += " (measured)";
        output
    });

    let messages = run(&ctx).await?;

    let tally = metrics.tools()["weather"];
    let lima = &messages[3].content;
    Ok(format!("{} calls, {} refused; the other gives {lima:?}", tally.calls, tally.failed))
}
