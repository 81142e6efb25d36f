//! From a server's result to what the model sees.

use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_message::Block;
use minidsh_message::media::{self, IMAGE_TYPES, ImageScaler, MAX_DOCUMENT_BYTES, MAX_IMAGE_BYTES};
use minidsh_tools_api::{ToolOutcome, ToolOutput, meta};
use serde_json::Value;

const TOO_LARGE: &str = "it is too large for providers";

/// The output for `result`, which is the JSON of an answer to `tools/call`. It blocks.
pub(crate) fn tool_output(result: &Value, scaler: Option<&dyn ImageScaler>) -> ToolOutput {
    let outcome = if result["isError"] == true { ToolOutcome::Error } else { ToolOutcome::Ok };
    let mut output = ToolOutput::new(outcome, "");
    let mut texts = Vec::new();
    let mut left_out = Vec::new();
    for item in result["content"].as_array().into_iter().flatten() {
        match part(item, scaler) {
            Part::Text(text) => texts.push(text),
            Part::Media(block) => output.attachments.push(block),
            Part::LeftOut { note, why } => {
                left_out.push(format!("{note} was not sent: {why}"));
                texts.push(note);
            }
        }
    }
    if !left_out.is_empty() {
        output = output.with_meta(meta::NOTICE, left_out.join("; "));
    }

    let structured = &result["structuredContent"];
    if !structured.is_null() {
        // Servers usually repeat it as text, and the model needs it only once.
        if !texts.iter().any(|text| repeats(text, structured)) {
            texts.push(structured.to_string());
        }
        output = output.with_meta("structured", structured.clone());
    }
    output.text = texts.join("\n");
    output
}

/// Whether `text` says all that `structured` does. A server wraps what is no object as its one field.
fn repeats(text: &str, structured: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(text).ok();
    let is_in_text = |value: &Value| value == text || parsed.as_ref() == Some(value);
    if is_in_text(structured) {
        return true;
    }
    structured
        .as_object()
        .is_some_and(|fields| fields.len() == 1 && fields.values().all(is_in_text))
}

enum Part {
    Text(String),
    Media(Block),
    /// The model gets only the `note`, and the user is told `why`.
    LeftOut {
        note: String,
        why: &'static str,
    },
}

/// One item of a result's content. What a model cannot take is named in brackets.
fn part(item: &Value, scaler: Option<&dyn ImageScaler>) -> Part {
    // An embedded resource has its fields one level down.
    let field = |name: &str| item[name].as_str().or(item["resource"][name].as_str()).unwrap_or("");
    let kind = field("type");
    let text = field("text");
    let uri = field("uri");
    let data = if kind == "resource" { field("blob") } else { field("data") };
    let stated_type = field("mimeType");
    let note = format!("[{kind} {stated_type} {uri}]");
    match kind {
        "text" => return Part::Text(text.to_owned()),
        "resource" if !text.is_empty() => return Part::Text(format!("[{uri}]\n{text}")),
        _ if data.is_empty() => return Part::Text(note),
        _ => {}
    }

    // Servers often call any image a PNG, and providers refuse a wrong type.
    let bytes = BASE64_STANDARD.decode(data).unwrap_or_default();
    match media::type_of(&bytes).unwrap_or(stated_type) {
        media::PDF if bytes.len() > MAX_DOCUMENT_BYTES => Part::LeftOut { note, why: TOO_LARGE },
        media::PDF => {
            let name = uri.rsplit('/').find(|part| !part.is_empty()).unwrap_or("document.pdf");
            Part::Media(Block::pdf(name, data))
        }
        media_type if IMAGE_TYPES.contains(&media_type) => image(media_type, data, &bytes, scaler),
        _ => Part::LeftOut { note, why: "models take no such type" },
    }
}

fn image(media_type: &str, base64: &str, bytes: &[u8], scaler: Option<&dyn ImageScaler>) -> Part {
    if let Some((media_type, smaller)) = scaler.and_then(|scaler| scaler.shrink(bytes)) {
        return Part::Media(Block::image(media_type, BASE64_STANDARD.encode(smaller)));
    }
    if base64.len() / 4 * 3 > MAX_IMAGE_BYTES {
        let note = format!("[An image is left out: {TOO_LARGE}.]");
        return Part::LeftOut { note, why: TOO_LARGE };
    }
    Part::Media(Block::image(media_type, base64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn tool_output(result: &Value) -> ToolOutput {
        super::tool_output(result, None)
    }

    #[test]
    fn media_go_by_their_bytes_and_the_user_is_told_of_what_cannot_go() {
        let pdf = BASE64_STANDARD.encode("%PDF-1.4");
        let content = json!([
            {"type": "resource", "resource": {"uri": "file:///a.pdf", "mimeType": "text/plain", "blob": pdf}},
            {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        ]);
        let output = tool_output(&json!({"content": content}));
        assert_eq!(output.attachments, [Block::pdf("a.pdf", pdf)]);
        assert_eq!(
            output.meta["notice"],
            "[audio audio/wav ] was not sent: models take no such type"
        );
    }

    #[test]
    fn what_is_no_usable_image_becomes_text() {
        let too_large = "A".repeat(MAX_IMAGE_BYTES * 2);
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
    fn structured_content_is_shown_unless_a_text_repeats_it() {
        for (text, structured, expected) in [
            ("Found one.", json!({"n": 1}), "Found one.\n{\"n\":1}"),
            ("{ \"n\": 1 }", json!({"n": 1}), "{ \"n\": 1 }"),
            ("one", json!({"result": "one"}), "one"),
        ] {
            let content = json!([{"type": "text", "text": text}]);
            let output = tool_output(&json!({"content": content, "structuredContent": structured}));
            assert_eq!((&*output.text, &output.meta["structured"]), (expected, &structured));
        }
    }
}
