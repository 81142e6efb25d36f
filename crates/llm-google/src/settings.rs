//! Writing all that comes before the conversation: the settings, the tools and the system prompt.

use minidsh_llm_api::{Header, ModelConfig, ToolChoice};
use minidsh_llm_http::{BytesMut, OptionalField, open_body};
use minidsh_message::ToolSpec;
use serde_json::{Value, json};

/// Google writes a model's name with this or without it.
pub(crate) const MODELS_PREFIX: &str = "models/";

/// Asking for thoughts, which a model that does not think refuses.
pub(crate) const THOUGHTS: OptionalField =
    OptionalField::new("include_thoughts").or(&["includethoughts", "thinking"]);

/// Before Gemini 3, a model thinks within a budget, takes no images inside a result, and takes no
/// schema for its answer together with tools.
pub(crate) fn is_before_gemini_3(model: &ModelConfig) -> bool {
    let name = model.name.trim_start_matches(MODELS_PREFIX);
    name.starts_with("gemini-1.") || name.starts_with("gemini-2.")
}

pub(crate) fn write(out: &mut BytesMut, header: &Header) {
    let model = &header.model;
    let mut system = header.system.clone();
    let mut generation = generation_config(model);
    if let Some(schema) = &model.output_schema {
        if is_before_gemini_3(model) && !header.tools.is_empty() {
            system +=
                &format!("\n\nGive your final answer as JSON that follows this schema: {schema}");
        } else {
            generation["responseMimeType"] = "application/json".into();
            generation["responseJsonSchema"] = schema.clone();
        }
    }

    let mut fields = json!({"generationConfig": generation});
    if !header.tools.is_empty() {
        let declarations: Vec<Value> = header.tools.iter().map(|spec| declaration(spec)).collect();
        fields["tools"] = json!([{"functionDeclarations": declarations}]);
        fields["toolConfig"] = model.tool_choice.as_ref().map(tool_config).into();
    }
    if !system.trim().is_empty() {
        fields["systemInstruction"] = json!({"parts": [{"text": system}]});
    }
    open_body(out, fields, &model.extra, "contents");
}

/// It is null if there is nothing to set.
fn generation_config(model: &ModelConfig) -> Value {
    let mut config = Value::Null;
    if let Some(tokens) = model.max_output_tokens {
        config["maxOutputTokens"] = tokens.into();
    }
    if let Some(temperature) = model.temperature {
        config["temperature"] = temperature.into();
    }
    let effort = model.reasoning_effort.as_deref();
    if let Some(effort) = effort {
        config["thinkingConfig"] = thinking(model, effort);
    }
    if model.show_reasoning && effort != Some("none") && THOUGHTS.is_taken_by(model) {
        config["thinkingConfig"]["includeThoughts"] = true.into();
    }
    config
}

fn thinking(model: &ModelConfig, effort: &str) -> Value {
    if effort != "none" && !is_before_gemini_3(model) {
        return json!({"thinkingLevel": effort.to_uppercase()});
    }
    // The budgets that Google's own OpenAI-compatible endpoint gives these words.
    let budget = match effort {
        "none" => 0,
        "minimal" | "low" => 1024,
        "medium" => 8192,
        _ => 24_576,
    };
    json!({"thinkingBudget": budget})
}

fn declaration(spec: &ToolSpec) -> Value {
    // Not `parameters`, which takes only a small part of JSON Schema.
    json!({"name": spec.name, "description": spec.description, "parametersJsonSchema": spec.parameters})
}

fn tool_config(choice: &ToolChoice) -> Value {
    let calling = match choice {
        ToolChoice::None => json!({"mode": "NONE"}),
        ToolChoice::Required => json!({"mode": "ANY"}),
        ToolChoice::Tool(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
        _ => json!({"mode": "AUTO"}),
    };
    json!({"functionCallingConfig": calling})
}
