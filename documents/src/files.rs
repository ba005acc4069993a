//! The files of a folder or a zip, and the rules on their names that both share.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::{Ignored, MAX_FILE_BYTES, MAX_FILES, MAX_UNPACKED_BYTES, Refusal};

pub const PRIVATE: &str = "dotfiles, dependencies, symlinks and what git ignores";

pub enum Content {
    Bytes(Vec<u8>),
    /// Opened only if it is needed.
    OnDisk(PathBuf),
}

impl Content {
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>, Refusal> {
        match self {
            Self::Bytes(bytes) if bytes.len() as u64 > MAX_FILE_BYTES => Err(Refusal::TooLarge),
            Self::Bytes(bytes) => Ok(bytes.into()),
            Self::OnDisk(path) => Ok(read_all(File::open(path)?)?.into()),
        }
    }
}

#[derive(Default)]
pub struct Files {
    /// By path from the PRD's root, as [`canonical`] writes it.
    pub contents: BTreeMap<String, Content>,
    pub ignored: Vec<Ignored>,
    entries: usize,
    unpacked: u64,
}

impl Files {
    /// Counts entries towards the limits before they are read.
    pub fn admit(&mut self, entries: usize, bytes: u64) -> Result<(), Refusal> {
        (self.entries, self.unpacked) = (self.entries + entries, self.unpacked.saturating_add(bytes));
        if self.entries > MAX_FILES {
            Err(Refusal::TooManyFiles)
        } else if self.unpacked > MAX_UNPACKED_BYTES {
            Err(Refusal::TooLargeUnpacked)
        } else {
            Ok(())
        }
    }
}

pub fn read_all(source: impl Read) -> Result<Vec<u8>, Refusal> {
    let mut bytes = Vec::new();
    source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(Refusal::TooLarge) } else { Ok(bytes) }
}

/// Windows writes backslashes into zips, and macOS splits accents from their letters.
pub fn canonical(path: &str) -> String {
    path.replace('\\', "/").nfc().collect()
}

/// What systems and editors leave behind, which is not worth a mention.
pub fn is_litter(name: &str) -> bool {
    matches!(name, "__MACOSX" | ".DS_Store" | "Thumbs.db" | "desktop.ini" | ".git" | ".gitignore")
        || ["._", "~$", ".~lock."].iter().any(|start| name.starts_with(start))
}

pub fn is_private(name: &str) -> bool {
    name.starts_with('.') || name.ends_with(".env") || name == "node_modules"
}

pub fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Where `relative` leads from `folder`, unless that is outside the root.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!relative.starts_with('/')).then(|| parts.join("/"))
}
