//! Reading text as editors save it.
//!
//! Text may be UTF-8, with or without a byte order mark, or UTF-16 with one. Its lines may end in
//! any of the three usual ways, and are given with line feeds.
//!
//! ```
//! use minidsh_instructions::text;
//!
//! let saved_on_windows = "\u{feff}one\r\ntwo\r\n".as_bytes();
//! assert_eq!(text::read(saved_on_windows, "the notes", 1 << 20)?, "one\ntwo\n");
//! # Ok::<(), text::TextError>(())
//! ```

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const MIB: u64 = 1 << 20;
const MAX_FILE_BYTES: u64 = MIB;

/// Why text could not be read. Each variant has the `name` of what was being read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// The system refused, or failed.
    #[error("cannot read {name}: {cause}")]
    #[non_exhaustive]
    Unreadable {
        /// What was being read.
        name: String,
        /// The system's error.
        cause: io::Error,
    },
    /// There are more bytes than the limit allows.
    #[error("{name} is larger than {} MiB", max_bytes / MIB)]
    #[non_exhaustive]
    TooLarge {
        /// What was being read.
        name: String,
        /// The limit.
        max_bytes: u64,
    },
    /// The bytes are in another encoding, or are no text at all.
    #[error("{name} is not UTF-8 text; save it with that encoding")]
    #[non_exhaustive]
    NotText {
        /// What was being read.
        name: String,
    },
}

impl TextError {
    pub(crate) fn unreadable(name: impl Display, cause: io::Error) -> Self {
        TextError::Unreadable { name: name.to_string(), cause }
    }
}

/// Reads all of `source` as text. `name` is what an error calls it.
///
/// # Errors
///
/// If reading fails, if there are more than `max_bytes`, or if they are not text. An endless source
/// is read only up to the limit.
pub fn read(source: impl Read, name: impl Display, max_bytes: u64) -> Result<String, TextError> {
    let mut bytes = Vec::new();
    // One byte more than the limit tells a source that is too large from one that just fits.
    if let Err(cause) = source.take(max_bytes.saturating_add(1)).read_to_end(&mut bytes) {
        return Err(TextError::unreadable(name, cause));
    }
    if bytes.len() as u64 > max_bytes {
        return Err(TextError::TooLarge { name: name.to_string(), max_bytes });
    }

    // A byte order mark overrules the encoding that is named here.
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    // UTF-16 without its mark passes for UTF-8 that is full of nulls.
    if is_malformed || text.contains('\0') {
        return Err(TextError::NotText { name: name.to_string() });
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Reads a text file of at most 1 MiB, or gives `None` if there is no such file.
///
/// # Errors
///
/// As for [`read`], and if the file exists and cannot be opened.
pub fn read_file(path: &Path) -> Result<Option<String>, TextError> {
    match File::open(path) {
        Ok(file) => read(file, path.display(), MAX_FILE_BYTES).map(Some),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(TextError::unreadable(path.display(), error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn text_is_the_same_however_it_was_saved() {
        let cases = [
            ("plain", Vec::from("é\nb\n")),
            ("with a mark and CRLF", Vec::from("\u{feff}é\r\nb\r\n")),
            ("with lone returns", Vec::from("é\rb\r")),
            ("UTF-16LE", utf16("\u{feff}é\nb\n", u16::to_le_bytes)),
            ("UTF-16BE", utf16("\u{feff}é\nb\n", u16::to_be_bytes)),
        ];
        for (name, bytes) in cases {
            assert_eq!(read(&bytes[..], name, MIB).unwrap(), "é\nb\n", "{name}");
        }
    }

    #[test]
    fn other_encodings_are_refused_by_name() {
        let cases =
            [("Latin-1", b"caf\xe9".to_vec()), ("unmarked UTF-16", utf16("ab", u16::to_le_bytes))];
        for (name, bytes) in cases {
            let error = read(&bytes[..], name, MIB).unwrap_err();
            let expected = format!("{name} is not UTF-8 text; save it with that encoding");
            assert_eq!(error.to_string(), expected);
        }
    }

    #[test]
    fn the_limit_itself_fits_and_an_endless_source_does_not() {
        let full = io::repeat(b'a').take(MIB);
        assert_eq!(read(full, "it", MIB).unwrap().len() as u64, MIB);

        let error = read(io::repeat(b'a'), "it", MIB).unwrap_err();
        assert_eq!(error.to_string(), "it is larger than 1 MiB");
    }

    #[test]
    fn a_missing_file_is_none_and_a_folder_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(read_file(&folder.path().join("missing")).unwrap(), None);

        let error = read_file(folder.path()).unwrap_err();
        assert!(matches!(error, TextError::Unreadable { .. }), "{error}");
    }
}
