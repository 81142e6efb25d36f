//! What the user gives for a turn: a prompt, piped text and images.

use crate::exit::usage_error;
use crate::text;
use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use minidsh::agent_api::Input;
use minidsh::message::Block;
use minidsh_coding::{CodingError, instructions};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

pub(crate) const NO_PROMPT: &str = "there is no prompt; give one as an argument, or pipe it in";
const MAX_PIPED_BYTES: u64 = 16 << 20;
const MAX_IMAGE_MIB: u64 = 20;

/// The input of `minidsh run`. Piped text follows the prompt.
pub(crate) fn gather(prompt: Option<String>, no_stdin: bool, images: &[PathBuf]) -> Result<Input> {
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
    let name = file.display();
    let Some(media_type) = media_type(file) else {
        return Err(usage_error(format!("{name} is not a PNG, JPEG, GIF or WebP file")));
    };
    let unreadable = || format!("cannot read {name}");
    let size = file.metadata().with_context(unreadable)?.len();
    if size > MAX_IMAGE_MIB << 20 {
        return Err(usage_error(format!("{name} is larger than {MAX_IMAGE_MIB} MiB")));
    }
    let bytes = std::fs::read(file).with_context(unreadable)?;
    Ok(Block::image(media_type, BASE64_STANDARD.encode(bytes)))
}

fn media_type(file: &Path) -> Option<&'static str> {
    let extension = file.extension()?.to_string_lossy().to_lowercase();
    match extension.as_str() {
        "jpg" | "jpeg" => Some("image/jpeg"),
        "png" => Some("image/png"),
        "gif" => Some("image/gif"),
        "webp" => Some("image/webp"),
        _ => None,
    }
}
