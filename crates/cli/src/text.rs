//! Text on its way in from files, and out to a terminal.

use crate::Usage;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::io::{self, Read, Write};
use std::{fmt::Display, path::Path};
use unicode_width::UnicodeWidthChar;

/// The largest configuration, MCP or instruction file.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads text as editors save it: UTF-8, or UTF-16 with its BOM, and any line ends.
pub(crate) fn read(from: impl Read, name: impl Display, most: u64) -> Result<String> {
    let mut bytes = Vec::new();
    from.take(most + 1).read_to_end(&mut bytes).with_context(|| format!("cannot read {name}"))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() as u64 > most => {
            Err(Usage(format!("{name} is larger than {} MiB", most >> 20)))?
        }
        (text, _, false) if !text.contains('\0') => {
            Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
        }
        _ => Err(Usage(format!("{name} is not UTF-8 text; save it with that encoding")))?,
    }
}

/// Like [`read`], for a file that may be missing.
pub(crate) fn read_file(file: &Path) -> Result<Option<String>> {
    match std::fs::File::open(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        opened => read(
            opened.with_context(|| format!("cannot read {}", file.display()))?,
            file.display(),
            MAX_FILE_BYTES,
        )
        .map(Some),
    }
}

/// Whether a terminal would act on `c`, or show the text around it in another order.
pub(crate) fn is_control(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with its control characters spelt out.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_control(c) { plain.extend(c.escape_default()) } else { plain.push(c) }
    }
    plain
}

/// How many bytes of `text` fit in `columns`.
pub(crate) fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let too_wide = text.char_indices().find(|(at, c)| {
        used += c.width().unwrap_or(1);
        // The second test ends a run of characters that have no width.
        used > columns || *at > columns * 16
    });
    too_wide.map_or(text.len(), |(at, _)| at)
}

/// The start of `text`, plain and on one line of at most `columns`.
pub(crate) fn brief(text: &str, columns: usize) -> String {
    let line = plain(&text[..text.floor_char_boundary(columns * 8)]).replace(['\n', '\t'], " ");
    match fitting(&line, columns) {
        end if end == line.len() => line,
        _ => format!("{}…", &line[..fitting(&line, columns.saturating_sub(1))]),
    }
}

pub(crate) fn print(text: impl AsRef<str>) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_ref().as_bytes()).and_then(|()| out.flush())
}

pub(crate) fn warn(message: impl Display) {
    _ = io::stderr().write_all(plain(&format!("minidsh: {message}\n")).as_bytes());
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
