//! Writes Mermaid. Every id is a letter and a number, and every label is escaped, so no name can be a keyword.

mod data_model;
mod flowchart;
mod sequence;

pub use data_model::data_model;
pub use flowchart::{flowchart, task_graph};
pub use sequence::sequence;

use crate::program::printable;

/// Mermaid's `maxTextSize`, with room for the line ends that an editor may add.
const MAX_BYTES: usize = 49_000;
/// Its `maxEdges` up to version 11. No line has more than one edge.
const MAX_LINES: usize = 500;
/// The characters in one line of a label.
const LINE_WIDTH: usize = 42;

/// Draws `items` in as few even pieces as keep to `most` items each, and to Mermaid's limits.
fn in_pieces<T>(items: &[T], most: usize, draw: &impl Fn(&[T]) -> Vec<String>) -> Vec<String> {
    let piece = |items: &[T]| {
        let lines = draw(items);
        let source = lines.join("\n");
        match items.len() > 1 && (lines.len() > MAX_LINES || source.len() > MAX_BYTES) {
            true => in_pieces(items, items.len().div_ceil(2), draw),
            false => vec![source],
        }
    };
    let pieces = items.len().div_ceil(most).max(1);
    items.chunks(items.len().div_ceil(pieces).max(1)).flat_map(piece).collect()
}

/// One line of at most `most` characters, cut between words if it can be.
fn clipped(text: &str, most: usize) -> String {
    let line = Vec::from_iter(printable(text).split_whitespace()).join(" ");
    let Some((end, _)) = line.char_indices().nth(most) else { return line };
    let kept = line[..end].rsplit_once(' ').map(|(words, _)| words).filter(|words| words.len() > end / 2);
    format!("{}…", kept.unwrap_or(&line[..end]).trim_end_matches([',', ';', ':', '.']))
}

/// Text that stays text, whether it is read as Mermaid, Markdown or HTML.
fn escaped(line: &str) -> String {
    // Either would begin a list.
    let bullet = line.find(|c: char| !c.is_ascii_digit()).filter(|at| line[*at..].starts_with(['-', '.', ')']));
    let mut safe = String::new();
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let is_plain = match c {
            // A line that has `direction TB` anywhere in it is read as that statement.
            ' ' => !before.to_ascii_lowercase().ends_with("direction"),
            // `wrap:` and `fa:fa-user` are commands.
            ':' => after.starts_with(' ') && !before.to_ascii_lowercase().ends_with("wrap"),
            // Inside a word, it is not emphasis.
            '_' => before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric),
            // Mermaid's own stand-ins for entities are made of these.
            '°' | '¶' => false,
            _ => !c.is_ascii() || c.is_ascii_alphanumeric() || ("/{}(),.-'?".contains(c) && bullet != Some(at)),
        };
        safe += &if is_plain { c.to_string() } else { format!("#{};", u32::from(c)) };
    }
    // An empty label is a syntax error.
    if safe.is_empty() { "…".to_owned() } else { safe }
}

fn label(text: &str, most: usize) -> String {
    escaped(&clipped(text, most))
}

/// For the places where Mermaid would not break a long line itself.
fn wrapped(text: &str, most: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in clipped(text, most).split(' ') {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < LINE_WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    Vec::from_iter(lines.iter().map(|line| escaped(line))).join("<br/>")
}
