//! Scales images down to what every provider takes.
//!
//! A photo or a large screenshot is over providers' limits, and a model is shown a smaller one anyway.
//! The plugin [`ScaleImages`] provides the [`ImageScaler`] that `read_file` and MCP tools use. For an
//! image of your own, call it yourself:
//!
//! ```
//! use minidsh_images::{ScaleImages, message::media::ImageScaler};
//!
//! # let mut png = std::io::Cursor::new(Vec::new());
//! # image::GrayImage::new(4000, 10).write_to(&mut png, image::ImageFormat::Png)?;
//! # let png_4000_pixels_wide = png.into_inner();
//! let (media_type, smaller) = ScaleImages.shrink(&png_4000_pixels_wide).expect("it is too wide");
//! assert_eq!(media_type, "image/png");
//! assert_eq!(ScaleImages.shrink(&smaller), None);
//! # Ok::<(), image::ImageError>(())
//! ```
//!
//! # What the model sees
//!
//! An image of at most 2,000 pixels a side and 3.9 MB, turned upright. One within those limits is not
//! touched.
//!
//! # What it cannot do
//!
//! It reads PNG, JPEG, GIF and WebP, and of an animation only the first frame. It leaves alone an image
//! that it cannot decode, or that would take more than 512 MiB to.

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits};
use minidsh_context::{Context, Plugin};
use minidsh_message::media::{ImageScaler, MAX_IMAGE_BYTES};
use std::io::Cursor;
use std::sync::{Arc, Mutex, PoisonError};

pub use minidsh_context as context;
pub use minidsh_message as message;

/// Anthropic's limit in a request with more than 20 images, and the lowest among the providers.
const MAX_SIDE: u32 = 2000;
const JPEG_QUALITY: u8 = 80;

/// A decoded image is many times the size of its file, so there is only one at a time.
static DECODING: Mutex<()> = Mutex::new(());

/// The plugin that provides the [`ImageScaler`].
#[derive(Debug, Clone, Copy)]
pub struct ScaleImages;

impl Plugin for ScaleImages {
    fn mount(self, ctx: &Context) {
        ctx.provide::<dyn ImageScaler>(Arc::new(self));
    }
}

impl ImageScaler for ScaleImages {
    fn shrink(&self, image: &[u8]) -> Option<(&'static str, Vec<u8>)> {
        shrink(image).ok()?
    }
}

fn shrink(bytes: &[u8]) -> ImageResult<Option<(&'static str, Vec<u8>)>> {
    let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let is_photo = reader.format() == Some(ImageFormat::Jpeg);
    let mut decoder = reader.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let has_too_many_pixels = width.max(height) > MAX_SIDE;
    if !has_too_many_pixels && bytes.len() <= MAX_IMAGE_BYTES {
        return Ok(None);
    }

    Limits::default().reserve(decoder.total_bytes())?;
    let _turn = DECODING.lock().unwrap_or_else(PoisonError::into_inner);
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if has_too_many_pixels {
        image = image.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    // The new file has no note of how the camera was held.
    image.apply_orientation(orientation);

    // Text in a screenshot stays sharp only in a PNG.
    if !is_photo {
        let mut png = Vec::new();
        image.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
        if png.len() <= MAX_IMAGE_BYTES {
            return Ok(Some(("image/png", png)));
        }
    }
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&image.into_rgb8())?;
    Ok(Some(("image/jpeg", jpeg)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use image::{GenericImageView, RgbImage};

    fn file(image: &RgbImage, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Vec::new();
        image.write_to(&mut Cursor::new(&mut bytes), format).unwrap();
        bytes
    }

    #[test]
    fn a_wide_image_keeps_its_proportions_and_its_kind() {
        for (format, expected) in
            [(ImageFormat::Png, "image/png"), (ImageFormat::Jpeg, "image/jpeg")]
        {
            let (media_type, bytes) =
                ScaleImages.shrink(&file(&RgbImage::new(4000, 20), format)).unwrap();
            assert_eq!(media_type, expected);
            assert_eq!(image::load_from_memory(&bytes).unwrap().dimensions(), (2000, 10));
        }
    }

    #[test]
    fn a_png_that_is_too_heavy_becomes_a_jpeg() {
        let mut noise = RgbImage::new(1200, 1200);
        fastrand::Rng::with_seed(1).fill(&mut noise);
        let (media_type, bytes) = ScaleImages.shrink(&file(&noise, ImageFormat::Png)).unwrap();
        assert_eq!(media_type, "image/jpeg");
        assert!(bytes.len() <= MAX_IMAGE_BYTES, "{} bytes", bytes.len());
    }

    #[test]
    fn what_fits_or_cannot_be_decoded_is_left_alone() {
        let wide = file(&RgbImage::new(4000, 20), ImageFormat::Png);
        assert_eq!(ScaleImages.shrink(&wide[..wide.len() / 2]), None);
        assert_eq!(ScaleImages.shrink(&file(&RgbImage::new(2000, 20), ImageFormat::Png)), None);
    }
}
