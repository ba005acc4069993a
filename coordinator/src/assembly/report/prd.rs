//! The PRD line by line: which requirements come from each, and what none comes from.

use factory_common::plan::{Outline, line_ranges};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

use crate::plan_file::is_comment;

/// So that the report grows with the PRD, and not with the PRD times its requirements.
const MAX_CITERS_OF_LINE: usize = 12;

/// Empty if nothing cites lines: for a brief, or a run that has no plan.
#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Prd<'a>(Vec<Line<'a>>);

#[derive(Serialize)]
struct Line<'a> {
    text: &'a str,
    kind: Kind,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    requirements: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Heading,
    /// It asks for nothing: a blank, a rule, a fence, a comment or the head of a table.
    Layout,
    Covered,
    Uncovered,
}

/// Uncovered lines with nothing but layout between them.
pub struct Passage<'a> {
    pub first: usize,
    pub last: usize,
    pub heading: Option<&'a str>,
    pub lines: Vec<&'a str>,
}

impl<'a> Prd<'a> {
    pub fn of(prd: &'a str, outline: Option<&'a Outline>) -> Self {
        let Some(outline) = outline else { return Self::default() };
        let line = |(text, kind)| Line { text, kind, requirements: Vec::new() };
        let mut lines = Vec::from_iter(prd.lines().zip(kinds(prd)).map(line));
        for requirement in outline.requirements() {
            for range in line_ranges(&requirement.lines) {
                let cited = lines.iter_mut().take(*range.end()).skip(range.start().saturating_sub(1));
                for line in cited.filter(|line| matches!(line.kind, Kind::Covered | Kind::Uncovered)) {
                    line.kind = Kind::Covered;
                    if line.requirements.len() < MAX_CITERS_OF_LINE && !line.requirements.contains(&&*requirement.id) {
                        line.requirements.push(&requirement.id);
                    }
                }
            }
        }
        Self(lines)
    }

    pub fn uncovered(&self) -> Vec<Passage<'a>> {
        let (mut passages, mut open, mut heading) = (Vec::new(), None, None);
        for (number, line) in (1..).zip(&self.0) {
            match line.kind {
                Kind::Layout => {}
                Kind::Covered => passages.extend(open.take()),
                Kind::Heading => {
                    passages.extend(open.take());
                    heading = Some(line.text.trim_matches(['#', ' ']));
                }
                Kind::Uncovered => {
                    let passage = open.get_or_insert(Passage { first: number, last: 0, heading, lines: Vec::new() });
                    passage.last = number;
                    passage.lines.push(line.text.trim());
                }
            }
        }
        passages.extend(open);
        passages
    }
}

/// Each line's kind before anything has cited it.
fn kinds(prd: &str) -> Vec<Kind> {
    let has_words = |line: &str| line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("```");
    let mut kinds =
        Vec::from_iter(prd.lines().map(|line| if has_words(line) { Kind::Uncovered } else { Kind::Layout }));
    let ends = Vec::from_iter(prd.match_indices('\n').map(|(at, _)| at));
    let line_at = |offset: usize| ends.partition_point(|end| *end < offset);
    for (event, range) in Parser::new_ext(prd, Options::ENABLE_TABLES).into_offset_iter() {
        let (first, last) = (line_at(range.start), line_at(range.end.saturating_sub(1)));
        let kind = match event {
            // A paragraph with a rule straight under it parses as a heading, and still says something.
            Event::Start(Tag::Heading { .. }) if last <= first + 1 => Kind::Heading,
            Event::Start(Tag::TableHead) => Kind::Layout,
            Event::Start(Tag::HtmlBlock) if is_comment(&prd[range]) => Kind::Layout,
            _ => continue,
        };
        let spanned = kinds.iter_mut().take(last + 1).skip(first);
        spanned.filter(|old| **old == Kind::Uncovered).for_each(|old| *old = kind);
    }
    kinds
}
