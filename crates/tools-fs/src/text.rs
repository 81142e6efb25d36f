//! A file as text, and the same bytes again from that text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use std::borrow::Cow;

/// How much of a file that is not UTF-8 decides its encoding.
const SAMPLE_BYTES: usize = 256 << 10;

pub(crate) struct Text<'a> {
    /// Without the BOM, and with the file's own line ends.
    pub(crate) text: Cow<'a, str>,
    pub(crate) encoding: &'static Encoding,
    bom: &'a [u8],
}

impl<'a> Text<'a> {
    /// None for a binary file.
    pub(crate) fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (marked, bom) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (bom, body) = bytes.split_at(bom);
        let read = |encoding: &'static Encoding| {
            let text = Text {
                text: encoding.decode_without_bom_handling_and_without_replacement(body)?,
                encoding,
                bom,
            };
            let lossless =
                encoding == UTF_8 || text.encode(&text.text).is_ok_and(|again| again == bytes);
            lossless.then_some(text)
        };
        if marked != UTF_8 {
            // The BOM of UTF-32 begins like that of UTF-16.
            return read(marked).filter(|file| !file.text.contains('\0'));
        }
        let guess = || {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&body[..body.len().min(SAMPLE_BYTES)], false);
            detector.guess(None, Utf8Detection::Deny)
        };
        // Windows-1252 gives every byte back, so even a wrong guess loses nothing in an edit.
        (!body.contains(&0))
            .then(|| read(UTF_8).or_else(|| read(guess())).or_else(|| read(WINDOWS_1252)))?
    }

    /// The bytes of this file if its text were `text`.
    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u8>, String> {
        let mut bytes = self.bom.to_vec();
        if self.encoding == UTF_16LE || self.encoding == UTF_16BE {
            let order = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            bytes.extend(text.encode_utf16().flat_map(order));
            return Ok(bytes);
        }
        match self.encoding.encode(text) {
            (encoded, _, false) => bytes.extend(&*encoded),
            _ => {
                return Err(format!(
                    "it is saved as {}, which cannot hold all of the new text",
                    self.encoding.name()
                ));
            }
        }
        Ok(bytes)
    }

    /// The character that ends lines: CR only in a file that has no LF.
    pub(crate) fn line_end(&self) -> char {
        if !self.text.contains('\n') && self.text.contains('\r') { '\r' } else { '\n' }
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &str> {
        self.text
            .split_terminator(self.line_end())
            .map(|line| line.strip_suffix('\r').unwrap_or(line))
    }
}
