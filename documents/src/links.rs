//! Finds the links and pictures in Markdown, and where each leads.

use std::ops::Range;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use regex::Regex;

use crate::files::{canonical, folder_of, join};
use crate::pattern;

static IMG: LazyLock<Regex> = pattern!(r#"(?i)<img\s(?:[^>]*?\s)?src\s*=\s*["']([^"']+)"#);
static SCHEME: LazyLock<Regex> = pattern!(r"^(?:[a-zA-Z][a-zA-Z0-9+.-]*:|//)");
static REDIRECT: LazyLock<Regex> = pattern!(r"^https://www\.google\.com/url\?q=([^&]*)");

pub struct Link {
    pub target: String,
    /// Where the target is written, if it can be replaced.
    pub place: Option<Range<usize>>,
    pub is_picture: bool,
}

impl Link {
    pub fn is_remote(&self) -> bool {
        SCHEME.is_match(&self.target)
    }

    /// The path from the PRD's root, for a link in the file at `from` that stays inside that root.
    pub fn path(&self, from: &str) -> Option<String> {
        let path = self.target.split(['?', '#']).next().filter(|path| !path.is_empty() && !self.is_remote())?;
        join(folder_of(from), &canonical(&percent_decode_str(path).decode_utf8_lossy()))
    }

    /// Google Docs wraps each link in a redirect that is signed anew for each export.
    pub fn unwrapped(&self) -> Option<String> {
        let wrapped = REDIRECT.captures(&self.target)?;
        Some(percent_decode_str(&wrapped[1]).decode_utf8_lossy().replace(char::is_whitespace, "%20"))
    }
}

/// In the order of the text. Code is not searched.
pub fn find(markdown: &str) -> Vec<Link> {
    let (mut events, mut links) = (Parser::new_ext(markdown, Options::ENABLE_FOOTNOTES).into_offset_iter(), Vec::new());
    while let Some((event, span)) = events.next() {
        let is_picture = matches!(event, Event::Start(Tag::Image { .. }));
        match event {
            Event::Start(Tag::Image { link_type, dest_url, id, .. } | Tag::Link { link_type, dest_url, id, .. }) => {
                let definition = events.reference_definitions().get(&id).filter(|_| link_type != LinkType::Inline);
                let span = definition.map_or(span, |definition| definition.span.clone());
                let written = &markdown[span.clone()];
                let start = ["](", "](<", ": ", ": <", ":"].iter().find_map(|before| {
                    written.rfind(&format!("{before}{dest_url}")).map(|at| span.start + at + before.len())
                });
                let with_escapes = || {
                    let opening = written.rfind("](").filter(|_| link_type == LinkType::Inline)?;
                    Some(span.start + opening + 2..span.end - 1)
                };
                let place = start.map(|start| start..start + dest_url.len()).or_else(with_escapes);
                links.push(Link { target: dest_url.into_string(), place, is_picture });
            }
            Event::Html(_) | Event::InlineHtml(_) => {
                for source in IMG.captures_iter(&markdown[span.clone()]).filter_map(|found| found.get(1)) {
                    let place = Some(span.start + source.start()..span.start + source.end());
                    links.push(Link { target: source.as_str().to_owned(), place, is_picture: true });
                }
            }
            _ => {}
        }
    }
    links
}
