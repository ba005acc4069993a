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

/// Those of `lines` that none of the files holds.
pub fn lost<'a>(lines: &'a [String], files: &Tree) -> Vec<&'a str> {
    let text: String = files.texts().map(|(_, text)| text + "\n").collect();
    let (all, mut places) = (tokens(&text), HashMap::<&str, Vec<usize>>::new());
    all.iter().enumerate().for_each(|(at, token)| places.entry(token).or_default().push(at));
    let is_there = |line: &str| {
        let wanted = tokens(line);
        let Some(first) = wanted.first() else { return true };
        places.get(first).into_iter().flatten().any(|&start| {
            let mut window = all[start..].iter().take(2 * wanted.len() + SLACK);
            wanted.iter().all(|token| window.any(|other| other == token))
        })
    };
    lines.iter().map(String::as_str).filter(|line| !is_there(line)).collect()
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
        assert!(!survives("if (count <= limit) {", "if (count < limit) {"));
        assert!(!survives(
            "const limit = 50;",
            &format!("const limit = 20;\n{}const other = 50;", "a(b);\n".repeat(9))
        ));
    }
}
