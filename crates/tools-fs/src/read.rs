//! `read_file`.

use crate::{Target, clipped, seen, spec, text::Text};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_message::{Block, ToolSpec};
use minidsh_tools_api::{
    BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool, ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::fmt::Write;
use std::sync::{Arc, LazyLock};

const PAGE_LINES: usize = 2000;
const PAGE_BYTES: usize = 48 << 10;
const LINE_BYTES: usize = 2000;
/// Just under 5 MiB in base64, the lowest limit among the providers.
const IMAGE_BYTES: usize = 3_900_000;

#[derive(Deserialize)]
struct Args {
    offset: Option<usize>,
    limit: Option<usize>,
}

/// `read_file {path, offset?, limit?}`: a page of numbered lines, or an image.
#[derive(Debug, Clone, Copy)]
pub struct ReadFileTool;

#[async_trait]
impl Tool for ReadFileTool {
    fn spec(&self) -> Arc<ToolSpec> {
        static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
            let properties = json!({
                "path": {"type": "string"},
                "offset": {"type": "integer", "minimum": 0, "description": "The first line, counting from 1"},
                "limit": {"type": "integer", "minimum": 1, "description": "The most lines"},
            });
            spec(
                "read_file",
                "Reads a text file, with line numbers, or an image.",
                properties,
                &["path"],
            )
        });
        SPEC.clone()
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args).with_kind(CallKind::Read).with_subject(args["path"].as_str())
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        Ok(Intent::Read(Target::of(call).await?.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let (args, target) = (call.parse::<Args>()?, Target::of(&call).await?);
        let bytes = target.fs.read(&target.path).await.map_err(|e| target.failed("read", &e))?;
        let (name, size) = (target.name(), bytes.len());
        let output = match (image_type(&bytes), Text::decode(&bytes)) {
            (Some(_), None) if size > IMAGE_BYTES => {
                return Err(format!(
                    "{name} is an image of {size} bytes; shrink it below {IMAGE_BYTES}."
                )
                .into());
            }
            (Some(kind), None) => {
                let image = Block::image(kind, BASE64_STANDARD.encode(&bytes));
                ToolOutput::ok(format!("{name} is an image of {size} bytes."))
                    .with_attachment(image)
            }
            (_, Some(text)) => ToolOutput::ok(page(&text, &args)?),
            (None, None) => {
                return Err(format!("{name} is a binary file of {size} bytes, not text.").into());
            }
        };
        Ok(seen::mark(output, &target.path, &bytes))
    }
}

fn page(text: &Text, args: &Args) -> Result<String, BoxError> {
    let (first, most) = (args.offset.unwrap_or(1).max(1), args.limit.unwrap_or(PAGE_LINES));
    let mut page = String::with_capacity(text.text.len().min(PAGE_BYTES) + 512);
    let mut lines = (1..).zip(text.lines()).skip(first - 1);
    while let Some((number, line)) = lines.next() {
        if number - first >= most || page.len() >= PAGE_BYTES {
            write!(page, "[{} more lines; go on with offset={number}]", 1 + lines.count())?;
            break;
        }
        writeln!(page, "{number}\t{}", clipped(line, LINE_BYTES))?;
    }
    match text.lines() {
        _ if !page.is_empty() => {}
        _ if text.text.is_empty() => page += "[The file is empty.]",
        lines => {
            return Err(format!(
                "The offset {first} is past the end: the file has {} lines.",
                lines.count()
            )
            .into());
        }
    }
    if text.encoding != encoding_rs::UTF_8 {
        write!(page, "[Read as {}, which edits keep.]", text.encoding.name())?;
    }
    Ok(page)
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
