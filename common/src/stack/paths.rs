//! The placeholders in a pack's paths and globs.

use heck::{ToKebabCase, ToSnakeCase};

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
