//! Writing all that comes before the conversation: the settings, the tools and the system prompt.

use crate::conventions::cache_key;
use crate::presets::Preset;
use minidsh_llm_api::{Header, ToolChoice};
use minidsh_llm_http::{BytesMut, open_body};
use serde_json::{Value, json};

/// How the answer is held to the model's output schema.
#[derive(Default)]
struct AnswerFormat {
    response_format: Option<Value>,
    /// What to add to the system prompt.
    instruction: String,
}

pub(super) fn write(out: &mut BytesMut, header: &Header, preset: Preset) {
    let model = &header.model;
    let format = answer_format(header, preset);
    // Without this, OpenAI leaves the token counts out of a stream.
    let stream_options =
        if preset.stream_options { json!({"include_usage": true}) } else { Value::Null };
    let fields = json!({
        "model": model.name,
        "stream": true,
        "stream_options": stream_options,
        preset.max_tokens_field: model.max_output_tokens,
        "temperature": model.temperature,
        "reasoning_effort": model.reasoning_effort,
        "prompt_cache_key": cache_key(model).filter(|_| preset.cache_key),
        "response_format": format.response_format,
        "tool_choice": tool_choice(header),
        "tools": tools(header),
    });
    open_body(out, fields, &model.extra, "messages");
}

pub(super) fn system_prompt(header: &Header, preset: Preset) -> String {
    format!("{}{}", header.system, answer_format(header, preset).instruction)
}

fn tools(header: &Header) -> Option<Vec<Value>> {
    if header.tools.is_empty() {
        return None;
    }
    Some(header.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect())
}

fn tool_choice(header: &Header) -> Option<Value> {
    if header.tools.is_empty() {
        return None;
    }
    let choice = match header.model.tool_choice.as_ref()? {
        ToolChoice::Tool(name) => json!({"type": "function", "function": {"name": name}}),
        // The protocol has our words for the others: `auto`, `none` and `required`.
        other => json!(other),
    };
    Some(choice)
}

/// The service enforces as much of the schema as it can, and the prompt asks for the rest.
fn answer_format(header: &Header, preset: Preset) -> AnswerFormat {
    let mut format = AnswerFormat::default();
    let Some(schema) = &header.model.output_schema else {
        return format;
    };
    let takes_format = header.tools.is_empty() || preset.format_with_tools;
    if takes_format && preset.json_schema {
        let named = json!({"name": "answer", "schema": schema});
        format.response_format = Some(json!({"type": "json_schema", "json_schema": named}));
        return format;
    }
    if takes_format {
        format.response_format = Some(json!({"type": "json_object"}));
    }
    format.instruction =
        format!("\n\nGive your final answer as JSON that follows this schema: {schema}");
    format
}
