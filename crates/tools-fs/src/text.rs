//! A file as text, and the same bytes again from that text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::borrow::Cow;

/// How much of a file that is not UTF-8 decides its encoding.
const SAMPLE_BYTES: usize = 256 << 10;

/// Logs have it, for their colours.
const ESCAPE: u8 = 0x1b;

/// The text of a file, with what it takes to save other text in the same form.
pub(crate) struct Text<'a> {
    /// Without the byte order mark, and with the file's own line ends.
    pub(crate) text: Cow<'a, str>,
    pub(crate) encoding: &'static Encoding,
    /// The byte order mark, or nothing.
    bom: &'a [u8],
}

impl<'a> Text<'a> {
    /// None for a binary file.
    pub(crate) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (marked_encoding, bom_len) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let decode_as = |encoding| Self::decode_losslessly(bytes, bom_len, encoding);
        if marked_encoding != UTF_8 {
            // The mark of UTF-32 begins like that of UTF-16, and read as that it is full of NULs.
            return decode_as(marked_encoding).filter(|file| !file.text.contains('\0'));
        }
        let body = &bytes[bom_len..];
        if body.contains(&0) {
            return None;
        }
        // Windows-1252 gives every byte back, so even a wrong guess loses nothing in an edit.
        decode_as(UTF_8)
            .or_else(|| decode_as(guess_encoding(body)))
            .or_else(|| decode_as(WINDOWS_1252))
    }

    /// Like [`decode`](Self::decode), and also none for a binary format that happens to have no NUL.
    pub(crate) fn decode_to_show(bytes: &'a [u8]) -> Option<Self> {
        let file = Text::decode(bytes)?;
        if file.encoding == UTF_8 {
            return Some(file);
        }
        let sample = &file.text.as_bytes()[..file.text.len().min(SAMPLE_BYTES)];
        let is_odd =
            |byte: &&u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && **byte != ESCAPE;
        let odd_count = sample.iter().filter(is_odd).count();
        // Compressed data has about one in twenty.
        if odd_count > 2 && odd_count * 50 > sample.len() { None } else { Some(file) }
    }

    /// None unless the bytes are valid in `encoding`, and saving the text would give them back.
    fn decode_losslessly(
        bytes: &'a [u8],
        bom_len: usize,
        encoding: &'static Encoding,
    ) -> Option<Self> {
        let (bom, body) = bytes.split_at(bom_len);
        let text = encoding.decode_without_bom_handling_and_without_replacement(body)?;
        let file = Text { text, encoding, bom };
        // Some older encodings have two ways to write one character.
        if encoding != UTF_8 && file.encode_borrowed(&file.text).as_deref() != Ok(bytes) {
            return None;
        }
        Some(file)
    }

    /// The bytes of this file if its text were `text`.
    pub(crate) fn encode(&self, text: String) -> Result<Vec<u8>, String> {
        if self.encoding == UTF_8 && self.bom.is_empty() {
            return Ok(text.into_bytes());
        }
        self.encode_borrowed(&text)
    }

    fn encode_borrowed(&self, text: &str) -> Result<Vec<u8>, String> {
        let mut bytes = self.bom.to_vec();
        // `encoding_rs` reads UTF-16, but would write it as UTF-8.
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (encoded, _, lost_characters) = self.encoding.encode(text);
            if lost_characters {
                let name = self.encoding.name();
                return Err(format!(
                    "it is saved as {name}, which cannot hold all of the new text"
                ));
            }
            bytes.extend_from_slice(&encoded);
        }
        Ok(bytes)
    }

    /// The character that ends lines: CR only in a file that has no LF.
    pub(crate) fn line_end(&self) -> char {
        if !self.text.contains('\n') && self.text.contains('\r') { '\r' } else { '\n' }
    }

    /// The lines, without their ends.
    pub(crate) fn lines(&self) -> impl Iterator<Item = &str> {
        self.text
            .split_terminator(self.line_end())
            .map(|line| line.strip_suffix('\r').unwrap_or(line))
    }

    /// `content` with the line ends of this file, if all of those are alike.
    pub(crate) fn with_own_line_ends(&self, content: &str) -> String {
        // A model that writes a CR has chosen the line ends itself.
        if content.contains('\r') {
            return content.into();
        }
        if self.line_end() == '\r' {
            return content.replace('\n', "\r");
        }
        let line_feeds = self.text.matches('\n').count();
        let crlf_pairs = self.text.matches("\r\n").count();
        if line_feeds > 0 && line_feeds == crlf_pairs {
            return content.replace('\n', "\r\n");
        }
        content.into()
    }
}

fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}
