//! The placeholders in a pack's paths and globs.

use globset::GlobSet;
use heck::{ToKebabCase, ToSnakeCase};

use super::manifest::Tests;
use super::{Manifest, globs};
use crate::plan::Slice;

pub fn for_slice(pattern: &str, slice: &str) -> String {
    pattern.replace("{slice}", slice).replace("{slice_snake}", &slice.to_snake_case())
}

pub(super) fn is_per_page(pattern: &str) -> bool {
    pattern.contains("{page}") || pattern.contains("{route}")
}

pub(super) fn for_page(pattern: &str, id: &str, route: &str) -> String {
    pattern.replace("{page}", &id.to_kebab_case()).replace("{route}", route)
}

/// What a slice's coder may write, and which of that starts as a stub. Neither, if the pack has no place for it.
pub fn code_globs(pack: &Manifest, slice: &Slice) -> Result<(GlobSet, GlobSet), globset::Error> {
    let Some(layout) = pack.layout(slice.side()) else { return Ok(Default::default()) };
    Ok((globs(&expand(&layout.code, slice))?, globs(&expand(&layout.stubs, slice))?))
}

impl Tests {
    /// What stands for `{slice}` in a test file's path.
    pub fn part_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        let (before, after) = self.file.split_once("{slice}")?;
        path.strip_prefix(before)?.strip_suffix(after).filter(|part| !part.contains('/'))
    }
}

pub(super) fn is_per_migration(pattern: &str) -> bool {
    pattern.contains("{number}")
}

/// Padded, so that files sort in the order in which they apply.
pub(super) fn serial(number: usize) -> String {
    format!("{number:04}")
}

pub(super) fn for_migration(pattern: &str, serial: &str, name: &str) -> String {
    pattern.replace("{number}", serial).replace("{migration}", &name.to_kebab_case())
}

/// Every path that these patterns stand for in one slice.
pub fn expand(patterns: &[String], slice: &Slice) -> Vec<String> {
    let each = patterns.iter().map(|pattern| for_slice(pattern, &slice.name)).flat_map(|pattern| {
        match is_per_page(&pattern) {
            true => slice.pages.iter().map(|(id, page)| for_page(&pattern, id, page.route())).collect(),
            false => vec![pattern],
        }
    });
    each.collect()
}
