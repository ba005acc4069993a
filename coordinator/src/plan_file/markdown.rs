//! Markdown as a list of blocks, and text written so that it comes back from one unchanged.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Parser, Tag, TagEnd};
use regex::Regex;

/// Code that a formatter leaves alone: single spaces between printable words.
static PLAIN_CODE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^`[!-_a-~]+(?: [!-_a-~]+)*`(?:[^`]|$)").expect("the pattern is valid"));

pub struct Block {
    pub line: usize,
    pub kind: Kind,
    pub text: String,
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    Heading(usize),
    /// With the text of everything that is nested in it.
    Item(String),
    /// Its line is that of its first line of content.
    Code,
    Other,
}

/// Comments and rules are no blocks. Wrapping, the kind of bullet and needless escapes make no difference.
pub fn blocks(source: &str) -> Vec<Block> {
    let starts: Vec<usize> = [0].into_iter().chain(source.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let (mut blocks, mut events) = (Vec::new(), Parser::new(source).into_offset_iter());
    while let Some((event, range)) = events.next() {
        let mut line = starts.partition_point(|start| *start <= range.start);
        let mut kind = match event {
            Event::Start(Tag::List(_)) => continue,
            Event::Start(Tag::Heading { level, .. }) => Kind::Heading(level as usize),
            Event::Start(Tag::Item) => Kind::Item(String::new()),
            Event::Start(Tag::CodeBlock(style)) => {
                line += usize::from(matches!(style, CodeBlockKind::Fenced(_)));
                Kind::Code
            }
            Event::Start(_) => Kind::Other,
            _ => continue,
        };
        let (mut texts, mut depth, mut is_nested) = ([Words::default(), Words::default()], 1, false);
        let mut addresses = Vec::new();
        while let Some((event, range)) = events.next() {
            is_nested |= matches!((&kind, &event), (Kind::Item(_), Event::Start(Tag::List(_))));
            depth += i32::from(matches!(event, Event::Start(_))) - i32::from(matches!(event, Event::End(_)));
            let words = &mut texts[usize::from(is_nested)];
            match event {
                Event::Text(text) if kind == Kind::Code => words.text.push_str(&text),
                Event::Text(text) if source[range.start..].starts_with("&#") => words.push(&text),
                Event::Code(code) => words.flow(&format!("`{code}`")),
                Event::Start(Tag::HtmlBlock) if is_comment(&source[range]) => {
                    events.find(|(event, _)| matches!(event, Event::End(TagEnd::HtmlBlock)));
                    depth -= 1;
                }
                Event::InlineHtml(html) | Event::Html(html) if is_comment(&html) => {}
                Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => words.flow(&text),
                Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) => words.push("*"),
                Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) => words.push("**"),
                Event::Start(Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }) => addresses.push(None),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    addresses.push(Some(dest_url))
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    addresses.pop().flatten().iter().for_each(|address| words.flow(&format!(" ({address})")));
                }
                _ => words.flow(" "),
            }
            if depth == 0 {
                break;
            }
        }
        let [own, nested] = texts.map(|words| words.text);
        if let Kind::Item(text) = &mut kind {
            *text = nested;
        }
        if kind != Kind::Other || !(own.is_empty() || is_comment(&source[range])) {
            blocks.push(Block { line, kind, text: own });
        }
    }
    blocks
}

pub fn is_comment(html: &str) -> bool {
    html.trim().strip_prefix("<!--").and_then(|rest| rest.split_once("-->")).is_some_and(|(_, after)| after.is_empty())
}

#[derive(Default)]
struct Words {
    text: String,
    owes_space: bool,
}

impl Words {
    fn push(&mut self, exact: &str) {
        self.text.extend((std::mem::take(&mut self.owes_space) && !self.text.is_empty()).then_some(' '));
        self.text.push_str(exact);
    }

    /// Any run of white space is one space, and there is none at either end.
    fn flow(&mut self, text: &str) {
        for (index, word) in text.split(char::is_whitespace).enumerate() {
            self.owes_space |= index > 0;
            if !word.is_empty() {
                self.push(word);
            }
        }
    }
}

/// One line of Markdown that reads as exactly this text.
pub fn inline(text: &str) -> String {
    let (mut written, mut rest, mut before) = (String::new(), text, None::<char>);
    while let Some(c) = rest.chars().next() {
        if let Some(code) = PLAIN_CODE.find(rest).filter(|_| c == '`' && before != Some('`')) {
            let length = code.as_str().rfind('`').unwrap_or_default() + 1;
            written.push_str(&rest[..length]);
            (rest, before) = (&rest[length..], Some('`'));
            continue;
        }
        rest = &rest[c.len_utf8()..];
        let after = rest.chars().next();
        let both = |holds: fn(char) -> bool| before.is_some_and(holds) && after.is_some_and(holds);
        let starts_block = match c {
            '+' | '-' | '=' => before.is_none(),
            '.' | ')' => before.is_some() && written.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        match c {
            ' ' if both(|c| !c.is_whitespace()) => written.push(c),
            '_' if both(|c| c.is_ascii_alphanumeric()) => written.push(c),
            _ if c.is_whitespace() || c.is_control() || c == '\u{feff}' => written += &format!("&#{};", c as u32),
            '&' if after != Some(' ') => written += "&#38;",
            _ if starts_block || "\\`*_[]<>|~#".contains(c) => written.extend(['\\', c]),
            _ => written.push(c),
        }
        before = Some(c);
    }
    written
}

/// The fence is longer than any run of backticks inside it.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}
