//! Unpacks zips in memory, within the limits.

use std::io::{Cursor, Read};

use zip::ZipArchive;

use crate::files::{Content, Files, PRIVATE, canonical, extension, folder_of, is_litter, is_private, join};
use crate::{Ignored, Refusal};

pub const MAX_DEPTH: usize = 3;

/// Opens a zip whose entries, by the sizes that it declares, fit in what is left of the limits.
pub fn open<'a>(bytes: &'a [u8], files: &mut Files) -> Result<ZipArchive<Cursor<&'a [u8]>>, Refusal> {
    let mut zip = ZipArchive::new(Cursor::new(bytes)).map_err(Refusal::damaged)?;
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(Refusal::damaged)?;
        if entry.encrypted() {
            return Err(Refusal::Encrypted);
        }
        files.admit(1, entry.size())?;
    }
    Ok(zip)
}

/// An entry that holds more than it declared is cut off there and refused.
pub fn content(zip: &mut ZipArchive<Cursor<&[u8]>>, index: usize) -> Result<Vec<u8>, Refusal> {
    let (entry, mut bytes) = (zip.by_index(index).map_err(Refusal::damaged)?, Vec::new());
    let declared = entry.size();
    entry.take(declared + 1).read_to_end(&mut bytes).map_err(Refusal::damaged)?;
    if bytes.len() as u64 == declared { Ok(bytes) } else { Err(Refusal::damaged("an entry has the wrong size")) }
}

/// Adds a zip's files below `folder`.
pub fn unpack(bytes: &[u8], folder: &str, depth: usize, files: &mut Files) -> Result<(), Refusal> {
    if depth > MAX_DEPTH {
        return Err(Refusal::TooDeep);
    }
    let (mut zip, mut entries) = (open(bytes, files)?, Vec::new());
    for index in 0..zip.len() {
        let entry = zip.by_index_raw(index).map_err(Refusal::damaged)?;
        // Many programs write UTF-8 names and do not set the flag that says so.
        let name = canonical(str::from_utf8(entry.name_raw()).unwrap_or(entry.name()));
        if !entry.is_dir() && !name.split('/').any(is_litter) {
            entries.push((name, index, entry.is_symlink()));
        }
    }
    entries.sort();
    let wrapper = wrapper(entries.iter().map(|(name, ..)| name.as_str()));
    for (name, index, is_link) in &entries {
        let inner = join("", name.strip_prefix(&wrapper).unwrap_or(name));
        let readable = inner.filter(|inner| !is_link && !inner.split('/').any(is_private));
        match readable.and_then(|inner| join(folder, &inner)) {
            None => files.ignored.push(Ignored::new(name, PRIVATE)),
            Some(path) if extension(&path) == "zip" => {
                unpack_nested(&content(&mut zip, *index)?, &path, depth + 1, files)?;
            }
            Some(path) if files.contents.contains_key(&path) => {
                return Err(Refusal::Damaged(format!("it has two files called {path}")));
            }
            Some(path) => drop(files.contents.insert(path, Content::Bytes(content(&mut zip, *index)?))),
        }
    }
    Ok(())
}

/// A zip is a folder of its own name, but the parts of a split export make one folder together.
pub fn unpack_nested(bytes: &[u8], path: &str, depth: usize, files: &mut Files) -> Result<(), Refusal> {
    let folder = if path.contains("-Part-") { folder_of(path) } else { &path[..path.len() - ".zip".len()] };
    unpack(bytes, folder, depth, files).map_err(|cause| cause.inside(path))
}

/// The one folder around everything, whose name often differs from one export to the next.
fn wrapper<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let first = names.next().and_then(|name| name.split_once('/')).filter(|(top, _)| !is_private(top));
    let wrapper = first.map(|(top, _)| format!("{top}/"));
    wrapper.filter(|wrapper| names.all(|name| name.starts_with(wrapper))).unwrap_or_default()
}
