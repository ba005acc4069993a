//! Whether lines of source are still there. A line may be moved, wrapped or added to, since formatters
//! and honest edits do that; it may not lose or change a word or an operator.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::Tree;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[<>=!+*/%&|?-]+").expect("the pattern is valid"));

/// How many tokens may be added within a line, beyond as many again as it has.
const SLACK: usize = 8;

fn tokens(text: &str) -> Vec<&str> {
    TOKEN.find_iter(text).map(|found| found.as_str()).collect()
}

/// The lines that say something, trimmed.
pub fn meaningful(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| line.contains(char::is_alphanumeric))
}

fn is_comment(line: &str) -> bool {
    ["//", "/*", "{/*", "#", "-- ", "<!--"].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// A text's tokens, and where each one is.
struct Index<'a> {
    all: Vec<&'a str>,
    places: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Index<'a> {
    fn of(lines: impl Iterator<Item = &'a str>) -> Self {
        let (all, mut places) = (Vec::from_iter(lines.flat_map(tokens)), HashMap::<_, Vec<_>>::new());
        all.iter().enumerate().for_each(|(at, token)| places.entry(*token).or_default().push(at));
        Self { all, places }
    }

    fn holds(&self, line: &str) -> bool {
        let wanted = tokens(line);
        let Some(first) = wanted.first() else { return true };
        self.places.get(first).into_iter().flatten().any(|&start| {
            let mut window = self.all[start..].iter().take(2 * wanted.len() + SLACK);
            wanted.iter().all(|token| window.any(|other| other == token))
        })
    }
}

/// Those of `lines` that none of the files holds. Code that has been commented out is lost.
pub fn lost<'a>(lines: &'a [String], files: &Tree) -> Vec<&'a str> {
    if lines.is_empty() {
        return Vec::new();
    }
    let text: String = files.texts().map(|(_, text)| text + "\n").collect();
    let (whole, code) = (Index::of(text.lines()), Index::of(text.lines().filter(|line| !is_comment(line))));
    lines.iter().map(String::as_str).filter(|line| !if is_comment(line) { &whole } else { &code }.holds(line)).collect()
}

pub fn surviving(lines: &[String], files: &Tree) -> Vec<String> {
    let lost: HashSet<&str> = lost(lines, files).into_iter().collect();
    lines.iter().filter(|line| !lost.contains(line.as_str())).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survives(line: &str, source: &str) -> bool {
        let mut files = Tree::default();
        files.add("a.ts", source).unwrap();
        lost(&[line.to_owned()], &files).is_empty()
    }

    #[test]
    fn a_line_may_be_wrapped_or_added_to() {
        assert!(survives("return { id, title: title.trim() };", "return {\n  id,\n  due,\n  title: title.trim(),\n};"));
    }

    #[test]
    fn a_line_may_not_lose_a_word_or_an_operator() {
        assert!(!survives("return { id, title: title.trim() };", "return { id, title };"));
        assert!(!survives("if (!admin) throw refusal;", "  // if (!admin) throw refusal;"));
        assert!(!survives("if (count <= limit) {", "if (count < limit) {"));
        assert!(!survives(
            "const limit = 50;",
            &format!("const limit = 20;\n{}const other = 50;", "a(b);\n".repeat(9))
        ));
    }
}
