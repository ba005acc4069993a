//! Reads a PRD as people have it into one Markdown text, its mock-ups and a list of what was left out.
//! The result depends on the document alone, and nothing is fetched.

mod archive;
mod convert;
mod docx;
mod files;
mod folder;
mod html;
mod links;
mod mockups;
mod order;
mod pages;
mod pdf;
mod splice;
mod stylesheet;
mod table;
mod watch;
mod word;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use convert::Format;
use files::Files;

/// The folder that the text's links to mock-ups point into.
pub const MOCKUP_FOLDER: &str = "mockups";
pub const MAX_MOCKUPS: usize = 10;
/// Ten of these in base64 stay under Anthropic's 32 MB for a request, and one under its 5 MB for an image.
pub const MAX_MOCKUP_BYTES: usize = 2 << 20;
pub const MAX_TEXT_BYTES: usize = 2 << 20;
const MAX_FILE_BYTES: u64 = 50 << 20;
const MAX_UNPACKED_BYTES: u64 = 200 << 20;
const MAX_FILES: usize = 2_000;
const MAX_TIME: Duration = Duration::from_secs(60);

macro_rules! pattern {
    ($text:expr) => {
        std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is valid"))
    };
}
use pattern;

#[derive(Debug, Default, PartialEq)]
pub struct Document {
    pub text: String,
    /// PNG files by name.
    pub mockups: BTreeMap<String, Vec<u8>>,
    pub ignored: Vec<Ignored>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ignored {
    /// A file, by its path inside the PRD, or a link.
    pub what: String,
    pub why: String,
}

impl Ignored {
    fn new(what: impl Into<String>, why: impl Into<String>) -> Self {
        Self { what: what.into(), why: why.into() }
    }
}

/// Each message follows the document's name.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is binary, or text in an old encoding; save it as UTF-8 text, .docx or PDF")]
    Binary,
    #[error("is in a format that is not read, or is a .docx with a password; save it as a plain .docx or PDF")]
    Unsupported,
    #[error("needs a password; save a copy without one")]
    Encrypted,
    #[error("is damaged ({0}); save or export it again")]
    Damaged(String),
    #[error("has no text that can be read ({0})")]
    NoText(String),
    #[error("is over the limit of {} MB of text", MAX_TEXT_BYTES >> 20)]
    TooMuchText,
    #[error("is over the limit of {} MB for a file", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("is over the limit of {} MB when unpacked", MAX_UNPACKED_BYTES >> 20)]
    TooLargeUnpacked,
    #[error("is over the limit of {MAX_FILES} files and folders; name one that holds only the PRD")]
    TooManyFiles,
    #[error("is over the limit of {} zips inside one another", archive::MAX_DEPTH)]
    TooDeep,
    #[error("was not read within {} seconds; split it, or save it in another format", .0.as_secs())]
    TooSlow(Duration),
    #[error("holds {0}, which {1}")]
    Inside(String, Box<Refusal>),
}

impl Refusal {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    fn inside(self, path: &str) -> Self {
        Self::Inside(path.to_owned(), Box::new(self))
    }
}

/// Reads a file or a folder.
pub fn read(path: &Path) -> Result<Document, Refusal> {
    let path = path.to_owned();
    if path.is_dir() {
        return watch::within(MAX_TIME, move || pages::of_many(folder::everything(&path)?));
    }
    let bytes = files::read_all(File::open(&path)?)?;
    watch::within(MAX_TIME, move || {
        let path = std::path::absolute(path)?;
        read_one(&path.file_name().unwrap_or_default().to_string_lossy(), bytes, path.parent())
    })
}

/// Reads a document that has no name or folder, such as standard input.
pub fn read_stream(stream: impl Read) -> Result<Document, Refusal> {
    let bytes = files::read_all(stream)?;
    watch::within(MAX_TIME, move || read_one("standard input", bytes, None))
}

fn read_one(name: &str, bytes: Vec<u8>, folder: Option<&Path>) -> Result<Document, Refusal> {
    match Format::of(name, &bytes)? {
        Format::Zip => {
            let mut files = Files::default();
            archive::unpack(&bytes, "", 1, &mut files)?;
            pages::of_many(files)
        }
        format => pages::of_one(name, format.convert(&bytes)?, folder),
    }
}
