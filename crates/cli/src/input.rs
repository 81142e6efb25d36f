//! What the user gives for a turn: a prompt, piped text and files.

use crate::exit::usage_error;
use crate::text;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh::agent_api::Input;
use minidsh::message::Block;
use minidsh_chat::parts::{self, media_block};
use minidsh_coding::images::ScaleImages;
use minidsh_coding::{CodingError, instructions};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

pub(crate) const NO_PROMPT: &str = "there is no prompt; give one as an argument, or pipe it in";
const MAX_PIPED_BYTES: u64 = 16 << 20;

/// The input of `minidsh run`. Piped text follows the prompt.
pub(crate) fn gather(
    prompt: Option<String>,
    no_stdin: bool,
    images: &[PathBuf],
    files: &[PathBuf],
) -> Result<Input> {
    let mut parts = vec![prompt.unwrap_or_default()];
    if !no_stdin && !io::stdin().is_terminal() {
        warn_if_the_pipe_is_silent();
        parts.push(read_piped(MAX_PIPED_BYTES)?);
    }
    let parts: Vec<&str> =
        parts.iter().map(|part| part.trim_end()).filter(|part| !part.is_empty()).collect();
    if parts.is_empty() {
        return Err(usage_error(NO_PROMPT));
    }

    let mut input = Input::new(parts.join("\n\n"));
    for file in images {
        input = input.with_block(read_image(file)?);
    }
    for file in files {
        input = input.with_block(read_file(file)?);
    }
    Ok(input)
}

/// All of standard input, as text.
pub(crate) fn read_piped(max_bytes: u64) -> Result<String, CodingError> {
    Ok(instructions::text::read(io::stdin().lock(), "the piped input", max_bytes)?)
}

/// A script may leave standard input open and never write to it, which would look like a hang.
fn warn_if_the_pipe_is_silent() {
    #[cfg(unix)]
    {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};
        let patience = Timespec { tv_sec: 1, tv_nsec: 0 };
        let ready = poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], Some(&patience));
        if ready == Ok(0) {
            text::warn("waiting for piped input; --no-stdin skips it");
        }
    }
}

fn read_image(file: &Path) -> Result<Block> {
    let no_image =
        || usage_error(format!("{} is not a PNG, JPEG, GIF or WebP file", file.display()));
    let by_name = type_by_name(file);
    if by_name.is_none() && !file.exists() {
        return Err(no_image());
    }
    let bytes = read_bytes(file)?;
    match (media_block(file, &bytes, Some(&ScaleImages)), by_name) {
        (Some(image @ Block::Image { .. }), _) => Ok(image),
        (None, Some(media_type)) => Ok(Block::image(media_type, BASE64_STANDARD.encode(bytes))),
        _ => Err(no_image()),
    }
}

fn read_file(file: &Path) -> Result<Block> {
    let bytes = read_bytes(file)?;
    if let Some(block) = media_block(file, &bytes, Some(&ScaleImages)) {
        return Ok(block);
    }
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    match instructions::text::read(&bytes[..], &name, bytes.len() as u64) {
        // Blocks of text are joined with nothing between them.
        Ok(text) if !text.contains('\0') => Ok(Block::text(format!("\n\n{name}:\n{text}"))),
        _ => Err(usage_error(format!(
            "{} is not a PDF, an image, or text in UTF-8 or UTF-16",
            file.display()
        ))),
    }
}

fn read_bytes(file: &Path) -> Result<Vec<u8>> {
    parts::read_file(file).map_err(|error| match error.kind() {
        io::ErrorKind::FileTooLarge => usage_error(error.to_string()),
        _ => error.into(),
    })
}

/// For an `--image` whose bytes show no known type. The provider may yet know it.
fn type_by_name(file: &Path) -> Option<&'static str> {
    let extension = file.extension()?.to_string_lossy().to_lowercase();
    match extension.as_str() {
        "jpg" | "jpeg" => Some("image/jpeg"),
        "png" => Some("image/png"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}
