//! Rungs 0 to 4: the loop is still ours, and hands over one job after another.

use crate::story::{QUESTION, look_up, script, weather};
use minidsh::llm::{LlmRouter, Retry, Scripted};
use minidsh::llm_api::{AsAdapter, ErrorKind, Header, ModelConfig, Request};
use minidsh::prelude::*;
use minidsh::{metrics::Metrics, permission::DenyIf, prompt::SectionPrompt, tools::ToolPipeline};
use minidsh_testkit::{ScriptedModel, call, fail, json};

pub(crate) async fn bare() -> Result<String, BoxError> {
    let model = ScriptedModel::new(script());
    let mut messages = vec![Message::system("You know the weather."), Message::user(QUESTION)];
    loop {
        let reply = model.complete(&messages, &[]).await?.message;
        if reply.tool_calls.is_empty() {
            return Ok(reply.content);
        }
        messages.push(reply.clone());
        for call in reply.tool_calls {
            let city = call.arguments["city"].as_str().ok_or("no city")?;
            messages.push(Message::tool(call.id, look_up(city).await));
        }
    }
}

pub(crate) async fn with_llm() -> Result<String, BoxError> {
    let model =
        ScriptedModel::new([fail(ErrorKind::Overloaded, "busy")].into_iter().chain(script()));
    let ctx = Scope::new();
    ctx.mount(LlmRouter)?;
    ctx.mount(Retry::default())?;
    ctx.add_adapter("scripted", AsAdapter::new(model.clone()));

    let header =
        Header::new(ModelConfig::new("scripted", "m"), "You know the weather.", Vec::new());
    let request = Request::new(header, [Message::user(QUESTION)].into_iter().collect());
    let reply = ctx.llm()?.call(&ctx, request).await?.message;
    Ok(format!(
        "After {} attempts the model asks for {} calls.",
        model.calls().len(),
        reply.tool_calls.len()
    ))
}

/// The first loop again, now asking the context for the model, the prompt and the tools.
async fn run(ctx: &Context) -> Result<Vec<Message>, BoxError> {
    let mut messages = vec![Message::user(QUESTION)];
    loop {
        let system =
            ctx.prompt().map_or("You know the weather.".into(), |prompt| prompt.render(ctx));
        let header =
            Header::new(ModelConfig::new("scripted", "m"), system, ctx.tools()?.specs(ctx));
        let request = Request::new(header, messages.iter().cloned().collect());
        let reply = ctx.llm()?.call(ctx, request).await?.message;
        messages.push(reply.clone());
        if reply.tool_calls.is_empty() {
            return Ok(messages);
        }
        let outputs = ctx.tools()?.call(ctx, &reply.tool_calls).await;
        messages.extend(
            reply
                .tool_calls
                .iter()
                .zip(outputs)
                .map(|(call, out)| Message::tool(&call.id, out.text)),
        );
    }
}

/// All that the rungs so far have mounted.
pub(crate) fn parts(
    lines: impl IntoIterator<Item = Scripted>,
) -> Result<(Scope, ScriptedModel), BoxError> {
    let (ctx, model) = (Scope::new(), ScriptedModel::new(lines));
    ctx.mount(LlmRouter)?;
    ctx.add_adapter("scripted", AsAdapter::new(model.clone()));
    ctx.mount(ToolPipeline::default())?;
    ctx.add_tool(weather());
    Ok((ctx, model))
}

pub(crate) async fn with_tools() -> Result<String, BoxError> {
    let (ctx, _) = parts([call("weather", json!({"town": "Oslo"}))].into_iter().chain(script()))?;
    let messages = run(&ctx).await?;
    Ok(format!(
        "The model is told {:?}, and goes on to answer {:?}",
        messages[2].content, messages[6].content
    ))
}

pub(crate) async fn with_prompt() -> Result<String, BoxError> {
    let (ctx, model) = parts(script())?;
    ctx.mount(SectionPrompt)?;
    ctx.add_section("units", Section::new("Use Celsius.").with_order(1));
    ctx.add_section("role", Section::new("You know the weather."));
    run(&ctx).await?;
    Ok(format!("The system prompt is {:?}", model.calls()[0].messages[0].content))
}

pub(crate) async fn with_waterfalls() -> Result<String, BoxError> {
    let ((ctx, _), metrics) = (parts(script())?, Metrics::new());
    ctx.mount(metrics.clone())?;
    ctx.mount(DenyIf::new(|call| call.args()["city"] == "Oslo"))?;
    ctx.around(ExecuteTool, |call, next| async move {
        let mut output = next.run(call).await;
        output.text += " (measured)";
        output
    });
    let (messages, tally) = (run(&ctx).await?, metrics.tools()["weather"]);
    Ok(format!(
        "{} calls, {} refused; the other gives {:?}",
        tally.calls, tally.failed, messages[3].content
    ))
}
