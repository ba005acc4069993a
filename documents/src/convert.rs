//! Tells what a file is, and turns it into Markdown.

use std::collections::{BTreeMap, BTreeSet};

use crate::files::extension;
use crate::{Refusal, docx, html, pdf, table};

/// One file as Markdown.
#[derive(Default)]
pub struct Page {
    pub markdown: String,
    /// The file was Markdown or text, and this is it unchanged.
    pub is_verbatim: bool,
    /// The pictures inside the file, by the link that shows each.
    pub embedded: BTreeMap<String, Vec<u8>>,
    /// What it had that the Markdown lacks.
    pub left_out: BTreeSet<String>,
}

pub const COMMENTS: &str = "comments";
pub const DELETIONS: &str = "tracked deletions";
pub const HIDDEN: &str = "hidden text";

#[derive(Clone, Copy)]
pub enum Format {
    Text,
    Html,
    Csv,
    Docx,
    Pdf,
    Zip,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        Some(match extension(name).as_str() {
            "md" | "markdown" | "mdx" | "txt" | "text" | "rst" | "adoc" => Self::Text,
            "html" | "htm" | "xhtml" => Self::Html,
            "csv" | "tsv" => Self::Csv,
            "docx" => Self::Docx,
            "pdf" => Self::Pdf,
            "zip" => Self::Zip,
            _ => return None,
        })
    }

    /// A signature outranks the name, which standard input does not have.
    pub fn of(name: &str, bytes: &[u8]) -> Result<Self, Refusal> {
        use anydoc::Format as Signature;
        const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(64)]).to_lowercase();
        let start = start.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if bytes.starts_with(b"PK\x03\x04") {
            return match Signature::from_bytes(bytes) {
                Some(Signature::Docx) => Ok(Self::Docx),
                Some(_) => Err(Refusal::Unsupported),
                None if extension(name) == "docx" => Ok(Self::Docx),
                None => Ok(Self::Zip),
            };
        }
        if start.starts_with("%pdf-") {
            return Ok(Self::Pdf);
        }
        let is_unread = matches!(extension(name).as_str(), "doc" | "mht" | "mhtml" | "gdoc");
        if is_unread || bytes.starts_with(COMPOUND_FILE) || start.starts_with("{\\rtf") {
            return Err(Refusal::Unsupported);
        }
        let is_html = start.starts_with("<!doctype html") || start.starts_with("<html");
        Ok(Self::named(name).unwrap_or(if is_html { Self::Html } else { Self::Text }))
    }

    pub fn convert(self, bytes: &[u8]) -> Result<Page, Refusal> {
        match self {
            Self::Text => Ok(Page { markdown: decode(bytes)?, is_verbatim: true, ..Page::default() }),
            Self::Csv => Ok(Page { markdown: table::from_csv(&decode(bytes)?)?, ..Page::default() }),
            Self::Html => html::convert(&decode(bytes)?),
            Self::Docx => docx::convert(bytes),
            Self::Pdf => pdf::convert(bytes),
            // Zips that are named as such have been unpacked by now.
            Self::Zip => Err(Refusal::Binary),
        }
    }
}

/// UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, Refusal> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') { Err(Refusal::Binary) } else { Ok(text.into_owned()) }
}
