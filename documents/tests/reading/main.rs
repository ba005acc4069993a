//! Documents in, text out. The files in `tests/files` were made from `loans.md` by the programs that name them.

#![allow(clippy::unwrap_used, reason = "tests")]

mod bundles;
mod formats;
mod refusals;

use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use factory_documents::{Document, read_stream};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

const SHOT: &[u8] = include_bytes!("../files/shot.png");

fn file(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)).unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn folder(entries: &[(&str, &[u8])]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in entries {
        fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
        fs::write(root.path().join(name), content).unwrap();
    }
    root
}

fn piped(bytes: impl AsRef<[u8]>) -> Document {
    read_stream(bytes.as_ref()).unwrap()
}

fn ignored(document: &Document) -> Vec<&str> {
    document.ignored.iter().map(|ignored| ignored.what.as_str()).collect()
}

fn reasons(document: &Document) -> Vec<&str> {
    document.ignored.iter().map(|ignored| ignored.why.as_str()).collect()
}

fn lines(document: &Document) -> Vec<&str> {
    document.text.lines().filter(|line| !line.trim().is_empty()).collect()
}
