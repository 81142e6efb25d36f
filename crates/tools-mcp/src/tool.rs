//! One tool of a server, as a tool of ours.

use crate::{connection::plainly, server::Server};
use async_trait::async_trait;
use minidsh_message::{Block, ToolSpec};
use minidsh_tools_api::{
    BoxError, Call, Effect, ExecutionMode, Intent, Tool, ToolOutcome, ToolOutput,
};
use rmcp::model::CallToolRequestParams;
use rmcp::service::ServiceError;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

const MAX_SPEC_BYTES: usize = 64 << 10;
/// In base64. It is the lowest limit among the providers.
const MAX_IMAGE_BYTES: usize = 5 << 20;
const MAX_SCHEMA_DEPTH: usize = 32;
/// rmcp words these as errors from the server, but makes them itself, after the call was sent.
const SESSION_LOST: [&str; 2] =
    ["Session expired (HTTP 404)", "streamable HTTP session was re-initialized"];
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

pub(crate) struct McpTool {
    server: Arc<Server>,
    remote_name: String,
    spec: Arc<ToolSpec>,
    effect: Effect,
}

impl McpTool {
    pub(crate) fn new(
        server: &Arc<Server>,
        listed: &rmcp::model::Tool,
        taken: impl Fn(&str) -> bool,
    ) -> Result<Self, String> {
        let name = name(&server.name, &listed.name, &taken).ok_or("another tool has its name")?;
        let (description, schema) = (
            listed.description.as_deref().unwrap_or_default(),
            schema(json!(listed.input_schema))?,
        );
        if description.len() + schema.to_string().len() > MAX_SPEC_BYTES {
            return Err(format!(
                "its description and schema are larger than {} KiB",
                MAX_SPEC_BYTES >> 10
            ));
        }
        let effect = match listed.annotations.as_ref().filter(|_| server.config.trusted) {
            Some(hints) if hints.read_only_hint == Some(true) => Effect::Read,
            Some(hints) if hints.idempotent_hint == Some(true) => Effect::Idempotent,
            _ => Effect::Once,
        };
        let spec = Arc::new(ToolSpec::new(name, description, schema));
        Ok(McpTool { server: server.clone(), remote_name: listed.name.to_string(), spec, effect })
    }
}

/// `SERVER__TOOL`, or where that is too long or taken, its start and a hash.
fn name(server: &str, tool: &str, taken: &impl Fn(&str) -> bool) -> Option<String> {
    let valid = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    // Gemini wants a letter or an underscore first.
    let lead = if server.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "_" };
    let plain: String = format!("{lead}{server}__{tool}").chars().map(valid).collect();
    let hashed =
        format!("{plain:.55}_{:08x}", crc32fast::hash(format!("{server}\n{tool}").as_bytes()));
    [plain, hashed].into_iter().find(|name| name.len() <= 64 && !taken(name))
}

/// Mends what providers are known to refuse where that changes no meaning, and refuses the rest.
fn schema(mut schema: Value) -> Result<Value, String> {
    let fields = schema.as_object_mut().ok_or("its schema is not an object")?;
    if let Some(key) =
        ["anyOf", "oneOf", "allOf", "not", "enum"].into_iter().find(|key| fields.contains_key(*key))
    {
        return Err(format!("providers refuse a schema with `{key}` at its top"));
    }
    if *fields.entry("type").or_insert("object".into()) != "object" {
        return Err("its arguments are not an object".into());
    }
    fields.entry("properties").or_insert(json!({}));
    fields.shift_remove("$schema");
    let root = schema.clone();
    mend(&mut schema, &root, 0).map(|()| schema)
}

fn mend(schema: &mut Value, root: &Value, depth: usize) -> Result<(), String> {
    let is_array = schema["type"] == "array"
        || schema["type"].as_array().is_some_and(|types| types.contains(&"array".into()));
    let fields = match schema {
        _ if depth > MAX_SCHEMA_DEPTH => {
            return Err(format!("its schema nests deeper than {MAX_SCHEMA_DEPTH} levels"));
        }
        Value::Object(fields) => fields,
        Value::Bool(_) => return Ok(()),
        _ => return Err("a part of its schema is not a schema".into()),
    };
    if is_array {
        fields.entry("items").or_insert(json!({}));
    }
    let known_type = |name: &Value| {
        ["object", "array", "string", "number", "integer", "boolean", "null"]
            .iter()
            .any(|t| name == t)
    };
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().try_for_each(|inner| mend(inner, root, depth + 1))?;
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(all)) => {
                all.iter_mut().try_for_each(|inner| mend(inner, root, depth + 1))?;
            }
            ("items" | "additionalProperties" | "not", inner) => mend(inner, root, depth + 1)?,
            ("$ref", Value::String(to))
                if to.strip_prefix('#').and_then(|at| root.pointer(at)).is_some() => {}
            ("type", Value::Array(types)) if types.iter().all(known_type) => {}
            ("type", name) if known_type(name) => {}
            ("required", Value::Array(_)) => {}
            (key @ ("$ref" | "type" | "required" | "properties"), _) => {
                return Err(format!("its schema has an invalid `{key}`"));
            }
            _ => {}
        }
    }
    Ok(())
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> Arc<ToolSpec> {
        self.spec.clone()
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn execution_mode(&self) -> ExecutionMode {
        if self.effect == Effect::Read { ExecutionMode::Parallel } else { ExecutionMode::Exclusive }
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.server.config.timeout_s.unwrap_or(120).into()))
    }

    async fn intent(&self, _: &Call) -> Result<Intent, BoxError> {
        // The empty path is every resource, since we cannot know what it reads.
        Ok(if self.effect == Effect::Read { Intent::Read("".into()) } else { Intent::Other })
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let server = &self.server.name;
        let ask = async {
            let peer = self
                .server
                .peer()
                .await
                .map_err(|e| format!("Not run: the MCP server {server} is down: {e}"))?;
            let mut request = CallToolRequestParams::new(self.remote_name.clone());
            request.arguments = call.args().as_object().cloned();
            match peer.call_tool(request).await {
                Ok(result) => Ok(output(&serde_json::to_value(result)?)),
                Err(ServiceError::McpError(error))
                    if !SESSION_LOST.iter().any(|lost| error.message.contains(lost)) =>
                {
                    Err(error.message.into())
                }
                Err(lost) if self.effect != Effect::Once => {
                    Err(format!("The MCP server {server} failed: {}", plainly(lost)).into())
                }
                Err(lost) => {
                    let text = format!(
                        "Outcome unknown: the MCP server {server} failed during the call: {}",
                        plainly(lost)
                    );
                    Ok(ToolOutput::new(ToolOutcome::Unknown, text))
                }
            }
        };
        // Dropping the request tells the server that it is cancelled.
        tokio::select! {
            answer = ask => answer,
            () = call.cancelled() => Err("The server was told to stop.".into()),
        }
    }
}

fn output(result: &Value) -> ToolOutput {
    let (mut output, mut texts) = (ToolOutput::ok(""), Vec::new());
    for part in result["content"].as_array().into_iter().flatten() {
        let field = |name: &str| {
            part[name].as_str().or(part["resource"][name].as_str()).unwrap_or_default()
        };
        match field("type") {
            "image" if field("data").len() > MAX_IMAGE_BYTES => {
                texts.push("[An image is left out: it is too large for providers.]".into())
            }
            "image" if IMAGE_TYPES.contains(&field("mimeType")) => {
                output.attachments.push(Block::image(field("mimeType"), field("data")))
            }
            "text" => texts.push(field("text").to_owned()),
            "resource" if !field("text").is_empty() => {
                texts.push(format!("[{}]\n{}", field("uri"), field("text")))
            }
            kind => texts.push(format!("[{kind} {} {}]", field("mimeType"), field("uri"))),
        }
    }
    if let Some(structured) =
        result.get("structuredContent").filter(|structured| !structured.is_null())
    {
        texts.extend(texts.is_empty().then(|| structured.to_string()));
        output = output.with_meta("structured", structured.clone());
    }
    output.text = texts.join("\n");
    output.outcome = if result["isError"] == true { ToolOutcome::Error } else { ToolOutcome::Ok };
    output
}
