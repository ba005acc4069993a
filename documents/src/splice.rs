//! Replaces parts of a text.

use std::ops::Range;

pub type Edits = Vec<(Range<usize>, String)>;

/// An edit inside an earlier one has no effect.
pub fn splice(text: &str, mut edits: Edits) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if range.start >= done {
            edited.extend([&text[done..range.start], &replacement]);
            done = range.end;
        }
    }
    edited + &text[done..]
}
