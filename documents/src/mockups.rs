//! Makes pictures fit to send: upright PNG files within every vendor's limits, with no metadata.

use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use sha2::{Digest, Sha256};

use crate::{MAX_MOCKUP_BYTES, MAX_MOCKUPS};

/// Anthropic scales anything larger down to this.
const MAX_EDGE: u32 = 1568;
const MIN_EDGE: u32 = 64;
const MAX_PIXELS: u64 = 50_000_000;

pub const EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
pub const UNREADABLE: &str = "pictures that are damaged, or not PNG, JPEG, GIF or WebP";

#[derive(Default)]
pub struct Mockups {
    pub by_name: BTreeMap<String, Vec<u8>>,
    /// By the digest of the original, so that a picture shown twice is sent once.
    seen: HashMap<String, Result<String, String>>,
}

impl Mockups {
    /// Gives the picture's name, or why it is left out. One with no title is named after its content, so
    /// that adding a picture renames no other.
    pub fn add(&mut self, title: Option<&str>, original: &[u8]) -> Result<String, String> {
        let digest = format!("{:x}", Sha256::digest(original));
        if let Some(earlier) = self.seen.get(&digest) {
            return earlier.clone();
        }
        let plain = title.filter(|title| !title.is_empty() && title.is_ascii()).map(|title| format!("{title:.60}.png"));
        let name = plain.filter(|name| !self.by_name.contains_key(name));
        let name = name.unwrap_or_else(|| format!("image-{digest:.8}.png"));
        let added = self.fit(original).map(|png| {
            self.by_name.insert(name.clone(), png);
            name
        });
        self.seen.insert(digest, added.clone());
        added
    }

    fn fit(&self, original: &[u8]) -> Result<Vec<u8>, String> {
        fn unreadable(_: impl std::error::Error) -> String {
            UNREADABLE.to_owned()
        }
        let reader = ImageReader::new(Cursor::new(original)).with_guessed_format().map_err(unreadable)?;
        let mut decoder = reader.into_decoder().map_err(unreadable)?;
        let (width, height) = decoder.dimensions();
        if width.min(height) <= MIN_EDGE {
            return Err(format!("icons, of {MIN_EDGE} pixels or less"));
        } else if u64::from(width) * u64::from(height) > MAX_PIXELS {
            return Err(format!("pictures over the limit of {} megapixels", MAX_PIXELS / 1_000_000));
        } else if self.by_name.len() == MAX_MOCKUPS {
            return Err(format!("pictures past the limit of {MAX_MOCKUPS}"));
        }
        let orientation = decoder.orientation().map_err(unreadable)?;
        let mut picture = DynamicImage::from_decoder(decoder).map_err(unreadable)?;
        let mut edge = width.max(height).min(MAX_EDGE);
        if edge < width.max(height) {
            picture = picture.thumbnail(edge, edge);
        }
        picture.apply_orientation(orientation);
        loop {
            let mut png = Vec::new();
            picture.write_to(Cursor::new(&mut png), ImageFormat::Png).map_err(unreadable)?;
            if png.len() <= MAX_MOCKUP_BYTES {
                return Ok(png);
            }
            edge = edge * 3 / 4;
            picture = picture.thumbnail(edge, edge);
        }
    }
}
