//! Writing all that comes before the conversation: the settings, the tools and the system prompt.

use crate::optional::{CACHE_MARKS, DISPLAY, EAGER_ARGUMENTS, UNASKED_THINKING};
use crate::schema;
use minidsh_llm_api::{Header, ModelConfig, ToolChoice};
use minidsh_llm_http::{BytesMut, open_body};
use minidsh_message::ToolSpec;
use serde_json::{Value, json};

/// The protocol requires a limit. Every current model allows this much.
const DEFAULT_MAX_TOKENS: u64 = 16_384;

/// Parts of the names of models before 4.6. They think within a budget, and refuse adaptive thinking.
const BUDGETED_MODELS: [&str; 5] = ["claude-3", "-4-0", "-4-1", "-4-20", "-4-5"];
/// The smallest budget that Anthropic accepts.
const MIN_THINKING_TOKENS: u64 = 1024;

/// `addressing` is an object with the fields that say which model is meant.
pub(crate) fn write(out: &mut BytesMut, header: &Header, addressing: Value) {
    let model = &header.model;
    let mut tools: Vec<Value> = header.tools.iter().map(|spec| tool(spec, model)).collect();
    let mut system = Vec::new();
    if !header.system.trim().is_empty() {
        system.push(json!({"type": "text", "text": header.system}));
    }
    // Tools come first in the cached prefix, so a breakpoint after the system prompt covers both.
    if let Some(last) = system.last_mut().or(tools.last_mut())
        && CACHE_MARKS.is_taken_by(model)
    {
        last["cache_control"] = json!({"type": "ephemeral"});
    }

    let mut fields = addressing;
    fields["stream"] = true.into();
    fields["max_tokens"] = max_tokens(model).into();
    fields["temperature"] = model.temperature.into();
    fields["thinking"] = thinking(model).into();
    fields["output_config"] = output_config(model);
    fields["tool_choice"] = tool_choice(header).into();
    fields["tools"] = unless_empty(tools).into();
    fields["system"] = unless_empty(system).into();
    open_body(out, fields, &model.extra, "messages");
}

fn max_tokens(model: &ModelConfig) -> u64 {
    model.max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS)
}

fn thinks_within_a_budget(model: &ModelConfig) -> bool {
    BUDGETED_MODELS.iter().any(|part| model.name.contains(part))
}

fn thinking(model: &ModelConfig) -> Option<Value> {
    let mut thinking = match model.reasoning_effort.as_deref() {
        Some("none") => return Some(json!({"type": "disabled"})),
        Some(effort) if thinks_within_a_budget(model) => {
            json!({"type": "enabled", "budget_tokens": budget(model, effort)})
        }
        Some(_) => json!({"type": "adaptive"}),
        None if shows_thinking_unasked(model) => json!({"type": "adaptive"}),
        None => return None,
    };
    // The newer models leave the text out unless they are asked for it.
    if model.show_reasoning && DISPLAY.is_taken_by(model) {
        thinking["display"] = "summarized".into();
    }
    Some(thinking)
}

fn shows_thinking_unasked(model: &ModelConfig) -> bool {
    // Thinking is refused together with a temperature or a forced call.
    let forces_a_call =
        matches!(model.tool_choice, Some(ToolChoice::Required | ToolChoice::Tool(_)));
    model.show_reasoning
        && !thinks_within_a_budget(model)
        && !forces_a_call
        && model.temperature.is_none()
        && UNASKED_THINKING.is_taken_by(model)
}

/// A share of the limit on the reply, which must leave room for the answer.
fn budget(model: &ModelConfig, effort: &str) -> u64 {
    let eighths = match effort {
        "minimal" | "low" => 1,
        "medium" => 3,
        _ => 6,
    };
    (max_tokens(model) / 8 * eighths).max(MIN_THINKING_TOKENS)
}

/// The effort for adaptive thinking, and the answer's schema. It is null if there is neither.
fn output_config(model: &ModelConfig) -> Value {
    let mut config = Value::Null;
    if let Some(effort) = &model.reasoning_effort
        && effort != "none"
        && !thinks_within_a_budget(model)
    {
        // Anthropic has no word for less than `low`.
        config["effort"] = if effort == "minimal" { "low" } else { effort }.into();
    }
    if let Some(schema) = &model.output_schema {
        config["format"] = json!({"type": "json_schema", "schema": schema::for_output(schema)});
    }
    config
}

fn tool(spec: &ToolSpec, model: &ModelConfig) -> Value {
    let mut tool = json!({"name": spec.name, "description": spec.description, "input_schema": spec.parameters});
    if model.stream_arguments && EAGER_ARGUMENTS.is_taken_by(model) {
        tool["eager_input_streaming"] = true.into();
    }
    tool
}

fn tool_choice(header: &Header) -> Option<Value> {
    if header.tools.is_empty() {
        return None;
    }
    let choice = match header.model.tool_choice.as_ref()? {
        ToolChoice::Tool(name) => json!({"type": "tool", "name": name}),
        ToolChoice::Required => json!({"type": "any"}),
        // The protocol has our words for the others: `auto` and `none`.
        other => json!({"type": other}),
    };
    Some(choice)
}

fn unless_empty(list: Vec<Value>) -> Option<Vec<Value>> {
    if list.is_empty() { None } else { Some(list) }
}
