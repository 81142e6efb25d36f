//! From a server's result to what the model sees.

use minidsh_message::Block;
use minidsh_tools_api::{ToolOutcome, ToolOutput};
use serde_json::Value;

/// In base64. It is the lowest limit among the providers.
const MAX_IMAGE_BYTES: usize = 5 << 20;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// The output for `result`, which is the JSON of an answer to `tools/call`.
pub(crate) fn tool_output(result: &Value) -> ToolOutput {
    let outcome = if result["isError"] == true { ToolOutcome::Error } else { ToolOutcome::Ok };
    let mut output = ToolOutput::new(outcome, "");
    let mut texts = Vec::new();
    if let Some(content) = result["content"].as_array() {
        for item in content {
            match part(item) {
                Part::Text(text) => texts.push(text),
                Part::Image(image) => output.attachments.push(image),
            }
        }
    }

    let structured = &result["structuredContent"];
    if !structured.is_null() {
        // Servers usually repeat it as text, and the model needs it only once.
        if texts.is_empty() {
            texts.push(structured.to_string());
        }
        output = output.with_meta("structured", structured.clone());
    }
    output.text = texts.join("\n");
    output
}

enum Part {
    Text(String),
    Image(Block),
}

/// One item of a result's content. What a model cannot take is named in brackets.
fn part(item: &Value) -> Part {
    // An embedded resource has its fields one level down.
    let field = |name: &str| item[name].as_str().or(item["resource"][name].as_str()).unwrap_or("");
    let media_type = field("mimeType");
    let data = field("data");
    let text = field("text");
    let uri = field("uri");
    match field("type") {
        "image" if data.len() > MAX_IMAGE_BYTES => {
            Part::Text("[An image is left out: it is too large for providers.]".into())
        }
        "image" if IMAGE_TYPES.contains(&media_type) => Part::Image(Block::image(media_type, data)),
        "text" => Part::Text(text.to_owned()),
        "resource" if !text.is_empty() => Part::Text(format!("[{uri}]\n{text}")),
        kind => Part::Text(format!("[{kind} {media_type} {uri}]")),
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_IMAGE_BYTES, tool_output};
    use serde_json::json;

    #[test]
    fn what_is_no_usable_image_becomes_text() {
        let too_large = "A".repeat(MAX_IMAGE_BYTES + 1);
        let cases = [
            (json!([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]), "a\nb"),
            (json!([{"type": "resource", "resource": {"uri": "a:b", "text": "c"}}]), "[a:b]\nc"),
            (
                json!([{"type": "resource", "resource": {"uri": "a:b", "mimeType": "font/ttf"}}]),
                "[resource font/ttf a:b]",
            ),
            (json!([{"type": "image", "mimeType": "image/bmp"}]), "[image image/bmp ]"),
            (
                json!([{"type": "image", "mimeType": "image/png", "data": too_large}]),
                "[An image is left out: it is too large for providers.]",
            ),
        ];
        for (content, expected) in cases {
            let output = tool_output(&json!({"content": content}));
            assert_eq!(output.text, expected);
            assert_eq!(output.attachments.len(), 0, "{expected}");
        }
    }

    #[test]
    fn structured_content_is_kept_but_not_shown_beside_a_text() {
        let content = json!([{"type": "text", "text": "one"}]);
        let output = tool_output(&json!({"content": content, "structuredContent": {"n": 1}}));
        assert_eq!(output.text, "one");
        assert_eq!(output.meta["structured"], json!({"n": 1}));
    }
}
