//! The files that models take besides text, and how large they may be.
//!
//! ```
//! use minidsh_message::media;
//!
//! assert_eq!(media::type_of(b"%PDF-1.7\n"), Some(media::PDF));
//! assert_eq!(media::type_of(b"plain words"), None);
//! ```

/// The media type of a PDF.
pub const PDF: &str = "application/pdf";

/// The types of image that providers take.
pub const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Just under 5 MiB in base64, the lowest limit on an image among the providers.
pub const MAX_IMAGE_BYTES: usize = 3_900_000;

/// In base64 it still fits Anthropic's limit of 32 MB on a whole request.
pub const MAX_DOCUMENT_BYTES: usize = 20 << 20;

/// The media type that `bytes` show by how they begin, if it is [`PDF`] or one of [`IMAGE_TYPES`].
pub fn type_of(bytes: &[u8]) -> Option<&'static str> {
    // Only whole signatures at the start count. Source code may well mention one.
    match bytes {
        [b'%', b'P', b'D', b'F', b'-', ..] => Some(PDF),
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The service that shrinks an image to what providers take. `minidsh-images` provides it, and tools
/// that give images use it if it is there.
pub trait ImageScaler: Send + Sync + 'static {
    /// The media type and the bytes of a smaller form of `image`. None if it is small enough
    /// already, or cannot be decoded. It blocks.
    fn shrink(&self, image: &[u8]) -> Option<(&'static str, Vec<u8>)>;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_is_known_by_its_signature() {
        assert_eq!(type_of(b"%PDF-2.0\n"), Some(PDF));
        assert_eq!(type_of(b"\x89PNG\r\n\x1a\n"), Some("image/png"));
        assert_eq!(type_of(b"\xff\xd8\xff\xe0"), Some("image/jpeg"));
        assert_eq!(type_of(b"GIF87a"), Some("image/gif"));
        assert_eq!(type_of(b"RIFF\0\0\0\0WEBP"), Some("image/webp"));
    }

    #[test]
    fn a_text_that_speaks_of_a_type_is_none() {
        for text in
            ["assert data.startswith(b'%PDF-')", "GIF support", "Supports WEBP", "#define WEBP"]
        {
            assert_eq!(type_of(text.as_bytes()), None, "{text}");
        }
    }
}
