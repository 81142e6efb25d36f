//! `read_file`.

use crate::clip::clip;
use crate::loaded::Loaded;
use crate::spec::{object_spec, translate};
use crate::target::Target;
use crate::text::Text;
use crate::{guidance, notebook, seen};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh_message::media::{self, ImageScaler, MAX_DOCUMENT_BYTES, MAX_IMAGE_BYTES};
use minidsh_message::{Block, Release, ToolSpec};
use minidsh_tools_api::{
    Alias, BoxError, Call, CallDescription, CallKind, Effect, ExecutionMode, Intent, Tool,
    ToolOutput,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::fmt::Write;
use std::io::ErrorKind;
use std::sync::{Arc, LazyLock};

const DEFAULT_PAGE_LINES: usize = 2000;
/// A page ends with the line that reaches this size, so it stays below the pipeline's cap.
const PAGE_BYTES: usize = 48 << 10;
const MAX_LINE_BYTES: usize = 2000;
/// Room for a short file's line numbers and the remarks after them.
const PAGE_SLACK_BYTES: usize = 512;

static SPEC: LazyLock<Arc<ToolSpec>> = LazyLock::new(|| {
    let description = "Reads a text file, with line numbers, or an image or a PDF.";
    let properties = json!({
        "path": {"type": "string"},
        "offset": {"type": "integer", "minimum": 0, "description": "The first line, counting from 1"},
        "limit": {"type": "integer", "minimum": 1, "description": "The most lines"},
    });
    object_spec("read_file", description, properties, &["path"])
});

const ALIASES: [Alias; 1] = [Alias::new("start_line", "offset")];

/// `args` with `limit` in place of `end_line`. None if they have no such line, or an unclear one.
fn with_limit_for_last_line(args: &Value) -> Option<Value> {
    let first = args["start_line"].as_u64().or(args["offset"].as_u64()).unwrap_or(1).max(1);
    let lines_after_first = args["end_line"].as_u64()?.checked_sub(first)?;
    let mut args = args.as_object().filter(|args| !args.contains_key("limit"))?.clone();
    args.remove("end_line");
    args.insert("limit".into(), json!(lines_after_first + 1));
    Some(args.into())
}

#[derive(Deserialize)]
struct Args {
    offset: Option<usize>,
    limit: Option<usize>,
    #[serde(skip)]
    as_notebook: bool,
}

/// `read_file {path, offset?, limit?}`: a page of numbered lines, a PDF, or a PNG, JPEG, GIF or WebP
/// image. A large image is scaled down if the context has an [`ImageScaler`].
#[derive(Debug, Clone, Copy)]
pub struct ReadFileTool;

#[async_trait]
impl Tool for ReadFileTool {
    fn spec(&self) -> Arc<ToolSpec> {
        SPEC.clone()
    }

    fn translate_args(&self, args: &Value) -> Result<Option<Value>, String> {
        match with_limit_for_last_line(args) {
            Some(args) => Ok(translate(&args, &SPEC, &ALIASES)?.or(Some(args))),
            None => translate(args, &SPEC, &ALIASES),
        }
    }

    fn execution_mode(&self) -> ExecutionMode {
        ExecutionMode::Parallel
    }

    fn effect(&self) -> Effect {
        Effect::Read
    }

    fn built_in_since(&self) -> Option<Release> {
        Some(Release::FIRST)
    }

    fn describe(&self, args: &Value) -> CallDescription {
        CallDescription::guess(args).with_kind(CallKind::Read).with_subject(args["path"].as_str())
    }

    async fn intent(&self, call: &Call) -> Result<Intent, BoxError> {
        let target = Target::to_read(call).await?;
        Ok(Intent::Read(target.path))
    }

    async fn call(&self, call: Call) -> Result<ToolOutput, BoxError> {
        let mut args: Args = call.parse()?;
        let target = Target::to_read(&call).await?;
        let file = match Loaded::read(&*target.fs, &target.path).await {
            Ok(file) => file,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(target.cannot_find(&call, "read").await);
            }
            Err(error) => return Err(target.cannot("read", &error)),
        };
        args.as_notebook = guidance::is_wanted(&call)
            && target.path.extension().is_some_and(|extension| extension == "ipynb");
        let scaler = call.context().get::<dyn ImageScaler>().ok();
        // A small file may hold a large image, so scaling is never quick work.
        let extra_work = if scaler.is_some() && file.is_media() { MAX_IMAGE_BYTES } else { 0 };
        file.work(extra_work, move |bytes| show(&target, bytes, &args, scaler.as_deref())).await?
    }
}

fn show(
    target: &Target,
    bytes: &[u8],
    args: &Args,
    scaler: Option<&dyn ImageScaler>,
) -> Result<ToolOutput, BoxError> {
    // A PDF may be all text, which is of use only to a model that asks for lines of it.
    let wants_lines = args.offset.is_some() || args.limit.is_some();
    let is_pdf = media::type_of(bytes) == Some(media::PDF);
    // Text comes before images, since a text may happen to begin as an image does.
    let text = if is_pdf && !wants_lines { None } else { Text::decode_to_show(bytes) };
    let output = match text {
        Some(file)
            if args.as_notebook
                && !wants_lines
                && let Some(cells) = notebook::cells(&file.text, PAGE_BYTES) =>
        {
            ToolOutput::ok(cells)
        }
        Some(file) => ToolOutput::ok(page(&file, args)?),
        None if is_pdf => document(&target.name(), bytes)?,
        None => image(&target.name(), bytes, scaler)?,
    };
    Ok(seen::mark(output, &target.path, seen::hash(bytes)))
}

fn page(file: &Text, args: &Args) -> Result<String, BoxError> {
    // Models send 0 for the top too.
    let first = args.offset.unwrap_or(1).max(1);
    let max_lines = args.limit.unwrap_or(DEFAULT_PAGE_LINES);
    let is_alone = max_lines == 1 || file.lines().nth(1).is_none();
    let max_line_bytes = if is_alone { PAGE_BYTES } else { MAX_LINE_BYTES };
    let mut first_clipped = None;

    let mut page = String::with_capacity(file.text.len().min(PAGE_BYTES) + PAGE_SLACK_BYTES);
    let mut lines = (1..).zip(file.lines()).skip(first - 1);
    while let Some((number, line)) = lines.next() {
        if number - first >= max_lines || page.len() >= PAGE_BYTES {
            let remaining = 1 + lines.count();
            write!(page, "[{remaining} more lines; go on with offset={number}]")?;
            break;
        }
        writeln!(page, "{number}\t{}", clip(line, max_line_bytes))?;
        if line.len() > max_line_bytes && !is_alone {
            first_clipped.get_or_insert(number);
        }
    }
    if let Some(number) = first_clipped {
        write!(page, "[To see a long line whole, ask for it alone: offset={number}, limit=1.]")?;
    }

    if file.text.is_empty() {
        page.push_str("[The file is empty.]");
    } else if page.is_empty() {
        let count = file.lines().count();
        return Err(
            format!("The offset {first} is past the end: the file has {count} lines.").into()
        );
    }
    if file.encoding != encoding_rs::UTF_8 {
        write!(page, "[Read as {}, which edits keep.]", file.encoding.name())?;
    }
    Ok(page)
}

fn document(name: &str, bytes: &[u8]) -> Result<ToolOutput, String> {
    let size = bytes.len();
    if size > MAX_DOCUMENT_BYTES {
        return Err(format!(
            "{name} is a PDF of {size} bytes; split it below {MAX_DOCUMENT_BYTES}."
        ));
    }
    let file_name = name.rsplit('/').next().unwrap_or(name);
    let pdf = Block::pdf(file_name, BASE64_STANDARD.encode(bytes));
    Ok(ToolOutput::ok(format!("{name} is a PDF of {size} bytes.")).with_attachment(pdf))
}

/// The output for a file that is neither text nor a PDF.
fn image(name: &str, bytes: &[u8], scaler: Option<&dyn ImageScaler>) -> Result<ToolOutput, String> {
    let size = bytes.len();
    let Some(media_type) = media::type_of(bytes) else {
        return Err(format!("{name} is a binary file of {size} bytes, not text."));
    };
    if let Some((media_type, smaller)) = scaler.and_then(|scaler| scaler.shrink(bytes)) {
        let image = Block::image(media_type, BASE64_STANDARD.encode(smaller));
        let text = format!("{name} is an image of {size} bytes, shown scaled down.");
        return Ok(ToolOutput::ok(text).with_attachment(image));
    }
    if size > MAX_IMAGE_BYTES {
        return Err(format!(
            "{name} is an image of {size} bytes; shrink it below {MAX_IMAGE_BYTES}."
        ));
    }
    let image = Block::image(media_type, BASE64_STANDARD.encode(bytes));
    Ok(ToolOutput::ok(format!("{name} is an image of {size} bytes.")).with_attachment(image))
}
