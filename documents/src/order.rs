//! Titles and order for the pages of a folder or an export.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::files::folder_of;
use crate::pattern;

/// The ids that Notion and Confluence add to a name, and the extension.
static SUFFIX: LazyLock<Regex> = pattern!(r"(?: [0-9a-f]{32}(?:_all)?|_[0-9]{5,})?(?:\.[A-Za-z]{2,8})?$");
static NUMBER: LazyLock<Regex> = pattern!("[0-9]+");
const FIRST: [&str; 4] = ["index", "readme", "prd", "overview"];

pub fn title(path: &str) -> String {
    SUFFIX.replace(path.rsplit('/').next().unwrap_or(path), "").into_owned()
}

pub fn has_id(path: &str) -> bool {
    SUFFIX.find(path).is_some_and(|suffix| suffix.as_str().starts_with(' '))
}

pub fn slug(path: &str) -> String {
    let title = title(path).to_lowercase();
    title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

fn rank(name: &str) -> usize {
    FIRST.iter().position(|first| title(name).eq_ignore_ascii_case(first)).unwrap_or(FIRST.len())
}

/// By name, with 2 before 10, an index first and a page before the folder of its sub-pages.
pub fn by_name<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let padded = |name: &str| {
        NUMBER
            .replace_all(&title(name).to_lowercase(), |digits: &regex::Captures<'_>| format!("{:0>20}", &digits[0]))
            .into_owned()
    };
    let mut paths: Vec<&str> = paths.collect();
    paths
        .sort_by_cached_key(|path| (path.split('/').map(|name| (rank(name), padded(name))).collect::<Vec<_>>(), *path));
    paths
}

/// `links` gives each page with the paths that it links to. The pages that an index links to follow it in
/// that order, as do a page's sub-pages. Other links are cross-references, which move nothing.
pub fn of_pages<'a>(links: &BTreeMap<&'a str, Vec<String>>) -> Vec<&'a str> {
    let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
    let mut pending: Vec<&str> = by_name(links.keys().copied()).into_iter().rev().collect();
    while let Some(page) = pending.pop() {
        if !seen.insert(page) {
            continue;
        }
        order.push(page);
        let is_index = rank(page) < FIRST.len();
        let follows = |other: &&str| {
            let below = folder_of(other).strip_prefix(folder_of(page));
            below.is_some_and(|below| is_index || title(below) == title(page))
        };
        let linked = links[page].iter().filter_map(|path| Some(*links.get_key_value(path.as_str())?.0));
        pending.extend(linked.filter(follows).rev());
    }
    order
}
