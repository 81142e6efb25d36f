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
    let media_type = infer::get(bytes)?.mime_type();
    if media_type == PDF || IMAGE_TYPES.contains(&media_type) { Some(media_type) } else { None }
}

/// The service that shrinks an image to what providers take. `minidsh-images` provides it, and tools
/// that give images use it if it is there.
pub trait ImageScaler: Send + Sync + 'static {
    /// The media type and the bytes of a smaller form of `image`. None if it is small enough
    /// already, or cannot be decoded. It blocks.
    fn shrink(&self, image: &[u8]) -> Option<(&'static str, Vec<u8>)>;
}
