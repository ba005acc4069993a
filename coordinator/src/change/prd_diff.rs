//! How one text became another: what to show a model, and where the lines that requirements cite have gone.

use std::ops::RangeInclusive;

use diffy::{DiffOptions, Line};

pub struct PrdDiff {
    /// Removed lines, and added ones with their new numbers.
    pub shown: String,
    /// The new number of each old line. One that was removed has that of whatever took its place.
    moved_to: Vec<usize>,
}

impl PrdDiff {
    pub fn of(old: &str, new: &str) -> Self {
        let (mut shown, mut moved_to, mut next, last) = (String::new(), Vec::new(), 1, new.lines().count());
        let patch = DiffOptions::new().set_context_len(old.len() + new.len()).create_patch(old, new);
        for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
            match line {
                Line::Context(_) => moved_to.push(next),
                Line::Delete(text) => {
                    moved_to.push(next.min(last));
                    shown += &format!("- {}\n", text.trim_end());
                }
                Line::Insert(text) => shown += &format!("+ {next}| {}\n", text.trim_end()),
            }
            next += usize::from(!matches!(line, Line::Delete(_)));
        }
        Self { shown, moved_to }
    }

    /// A citation such as `12-14, 30`, in the new text's numbers.
    pub fn renumbered(&self, citation: &str) -> String {
        let moved = |number: &str| {
            let at = number.trim().parse::<usize>().ok().and_then(|line| self.moved_to.get(line.checked_sub(1)?));
            at.map_or_else(|| number.trim().to_owned(), usize::to_string)
        };
        let range = |range: &str| range.split('-').map(moved).collect::<Vec<_>>().join("-");
        citation.split(',').map(range).collect::<Vec<_>>().join(", ")
    }
}

/// The lines of `new` that are not as they were in `old`. A removal counts as the line after it.
pub fn changed_lines(old: &str, new: &str) -> Vec<RangeInclusive<usize>> {
    let patch = DiffOptions::new().set_context_len(0).create_patch(old, new);
    let ranges = patch.hunks().iter().map(|hunk| hunk.new_range());
    ranges.map(|range| range.start().max(1)..=range.start().max(1) + range.len().saturating_sub(1)).collect()
}
