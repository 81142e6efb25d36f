//! Writing all that comes before the conversation: the settings, the tools and the system prompt.

use crate::conventions::cache_key;
use crate::optional::{ENCRYPTED_REASONING, SUMMARY};
use minidsh_llm_api::{Header, ModelConfig, ToolChoice};
use minidsh_llm_http::{BytesMut, open_body};
use minidsh_message::ToolSpec;
use serde_json::{Value, json};

/// How the names of OpenAI's models that do not reason begin.
const NON_REASONING_MODELS: [&str; 3] = ["gpt-3", "gpt-4", "chatgpt-4"];

pub(super) fn write(out: &mut BytesMut, header: &Header) {
    let model = &header.model;
    let instructions = if header.system.trim().is_empty() { None } else { Some(&header.system) };
    let fields = json!({
        "model": model.name,
        "stream": true,
        "store": false,
        "include": include(model),
        "instructions": instructions,
        "max_output_tokens": model.max_output_tokens,
        "temperature": model.temperature,
        "reasoning": reasoning(model),
        "prompt_cache_key": cache_key(model),
        "text": model.output_schema.as_ref().map(answer_format),
        "tool_choice": tool_choice(header),
        "tools": tools(header),
    });
    open_body(out, fields, &model.extra, "input");
}

/// Asks for the encrypted reasoning, except of the models that have none, which refuse that.
fn include(model: &ModelConfig) -> Option<Value> {
    // A fine-tuned model's name is that of its base, after this prefix.
    let base = model.name.trim_start_matches("ft:");
    let never_reasons = NON_REASONING_MODELS.iter().any(|prefix| base.starts_with(prefix));
    if never_reasons || !ENCRYPTED_REASONING.is_taken_by(model) {
        return None;
    }
    Some(json!(["reasoning.encrypted_content"]))
}

/// It is null if there is nothing to ask for.
fn reasoning(model: &ModelConfig) -> Value {
    let mut reasoning = Value::Null;
    let effort = model.reasoning_effort.as_deref();
    if let Some(effort) = effort {
        reasoning["effort"] = effort.into();
    }
    if model.show_reasoning && effort != Some("none") && SUMMARY.is_taken_by(model) {
        reasoning["summary"] = "auto".into();
    }
    reasoning
}

fn answer_format(schema: &Value) -> Value {
    json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": false}})
}

fn tools(header: &Header) -> Option<Vec<Value>> {
    if header.tools.is_empty() {
        return None;
    }
    Some(header.tools.iter().map(|spec| tool(spec)).collect())
}

fn tool(spec: &ToolSpec) -> Value {
    json!({
        "type": "function",
        "name": spec.name,
        "description": spec.description,
        "parameters": spec.parameters,
        // Strict is the default here, and refuses most schemas that have an optional field.
        "strict": false,
    })
}

fn tool_choice(header: &Header) -> Option<Value> {
    if header.tools.is_empty() {
        return None;
    }
    let choice = match header.model.tool_choice.as_ref()? {
        ToolChoice::Tool(name) => json!({"type": "function", "name": name}),
        // The protocol has our words for the others: `auto`, `none` and `required`.
        other => json!(other),
    };
    Some(choice)
}
