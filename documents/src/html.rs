//! Web pages: what a reader would not see or take for the document is pruned, and the rest converted.

use std::sync::LazyLock;

use htmd::HtmlToMarkdown;
use htmd::element_handler::{Context, Element, HandlerResult, Handlers};
use htmd::node::Node;
use htmd::options::{BulletListMarker, NestingDepthLimit, Options};
use regex::Regex;
use scraper::{ElementRef, Html, Selector};

use crate::convert::{COMMENTS, DELETIONS, HIDDEN, Page};
use crate::stylesheet::{Look, Stylesheet};
use crate::{Refusal, pattern, table};

/// An underscore after a letter opens no emphasis, and names such as `due_at` must stay searchable.
static NEEDLESS_ESCAPE: LazyLock<Regex> = pattern!(r"([[:alnum:]])\\_");
const MAX_DEPTH: usize = 256;
const MAX_SPAN: usize = 100;

/// Each with the name that it is listed under, if it is worth listing.
const PRUNED: [(&str, Option<&str>); 6] = [
    ("script", Some("scripts")),
    ("del", Some(DELETIONS)),
    ("iframe, object, embed, video, audio, canvas, svg", Some("frames, media and drawings")),
    // Google Docs, then Confluence.
    (r##"a[href^="#cmnt"], div:has(> p > a[href^="#cmnt_ref"]), .pageSection:has(#comments)"##, Some(COMMENTS)),
    ("head, style, template, noscript, nav, a:empty", None),
    // Confluence's, which change with each export.
    ("#breadcrumb-section, .page-metadata, #footer > .footer-body", None),
];

pub fn convert(source: &str) -> Result<Page, Refusal> {
    let (mut html, mut page) = (Html::parse_document(source), Page::default());
    prune(&mut html, &mut page)?;
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        bare_pre_as_code_block: true,
        nesting_depth_limit: NestingDepthLimit::Error(MAX_DEPTH),
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder()
        .options(options)
        .add_handler(vec!["table"], any_table)
        .add_handler(vec!["ol"], lettered_list)
        .add_handler(vec!["s", "strike"], struck);
    let markdown = converter.build().convert(html.html()).map_err(Refusal::damaged)?;
    page.markdown = NEEDLESS_ESCAPE.replace_all(&markdown, "${1}_").into_owned() + "\n";
    Ok(page)
}

fn prune(html: &mut Html, page: &mut Page) -> Result<(), Refusal> {
    let selector = |text| Selector::parse(text).map_err(Refusal::damaged);
    let css: String = html.select(&selector("style")?).flat_map(|style| style.text()).collect();
    let (sheet, mut gone, mut struck) = (Stylesheet::parse(&css), Vec::new(), Vec::new());
    for (pruned, name) in PRUNED {
        for element in html.select(&selector(pruned)?) {
            page.left_out.extend(name.map(str::to_owned));
            gone.push(element.id());
        }
    }
    for element in html.select(&selector("body *:not(script, style)")?) {
        match sheet.look(element) {
            Look::Hidden => {
                page.left_out.extend(has_text(element).then(|| HIDDEN.to_owned()));
                gone.push(element.id());
            }
            Look::Struck if element.value().name() == "span" => struck.push(element.id()),
            _ => {}
        }
    }
    for id in struck {
        if let Some(scraper::Node::Element(span)) = html.tree.get_mut(id).as_mut().map(|node| node.value()) {
            span.name.local = "s".into();
        }
    }
    for id in gone {
        html.tree.get_mut(id).into_iter().for_each(|mut node| node.detach());
    }
    // Editors put a sub-list beside its item, and not in it.
    let item_before = |list: ElementRef<'_>| {
        let item = list.prev_siblings().find_map(ElementRef::wrap).filter(|item| item.value().name() == "li")?;
        Some((item.id(), list.id()))
    };
    for (item, list) in html.select(&selector("ol, ul")?).filter_map(item_before).collect::<Vec<_>>() {
        if let Some(mut item) = html.tree.get_mut(item) {
            item.append_id(list);
        }
    }
    Ok(())
}

fn has_text(element: ElementRef<'_>) -> bool {
    element.text().any(|text| !text.trim().is_empty())
}

fn struck(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = handlers.walk_children_content(element.node, element.context);
    let words = Some(content.trim()).filter(|words| !words.is_empty());
    Some(words.map_or(content.clone(), |words| content.replacen(words, &format!("~~{words}~~"), 1)).into())
}

/// The converter would number these 1, 2, 3, and the text around them says "see b".
fn lettered_list(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let first = match element.node.attr("type").as_deref() {
        Some("a") => 'a',
        Some("A") => 'A',
        _ => return handlers.fallback(element),
    };
    let (children, mut list) = (element.node.children(), String::from("\n"));
    let mut letters = (first..).take(26).cycle().skip(number(element.node, "start") - 1);
    for child in children.iter() {
        if child.tag_name() == Some("li") {
            let content = handlers.walk_children_content(&child, Context::BLOCK);
            list += &format!("\n- {}. {}", letters.next()?, content.trim().replace('\n', "\n  "));
        } else {
            list.extend(handlers.handle(&child, Context::BLOCK).map(|other| other.content.trim_end().to_owned()));
        }
    }
    Some((list + "\n\n").into())
}

/// The converter's own needs a header row, which exports seldom mark, and shifts the cells after a merged one.
fn any_table(handlers: &dyn Handlers, element: &Element<'_>) -> Option<HandlerResult> {
    let content = |node: &Node<'_>| handlers.walk_children_content(node, Context::BLOCK);
    let (mut caption, mut rows) = (String::new(), Vec::<Vec<String>>::new());
    // For each column, how many more rows a cell above covers.
    let mut covered: Vec<usize> = Vec::new();
    for section in element.node.children().iter() {
        if section.tag_name() == Some("caption") {
            caption = content(&section);
        }
        for row in section.children().iter().filter(|row| row.tag_name() == Some("tr")) {
            let mut cells = Vec::new();
            for cell in row.children().iter().filter(|cell| matches!(cell.tag_name(), Some("td" | "th"))) {
                while covered.get(cells.len()).is_some_and(|rows| *rows > 0) {
                    cells.push(String::new());
                }
                let columns = cells.len()..cells.len() + number(&cell, "colspan");
                cells.push(content(&cell));
                cells.resize(columns.end, String::new());
                covered.resize(covered.len().max(columns.end), 0);
                covered[columns].fill(number(&cell, "rowspan"));
            }
            covered.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
            rows.push(cells);
        }
    }
    // One cell is a box around a note or code.
    let body = if rows.len() == 1 && rows[0].len() == 1 { rows.concat().concat() } else { table::markdown(&rows) };
    Some(format!("\n\n{}\n\n", [caption.trim(), body.trim()].join("\n\n").trim()).into())
}

fn number(node: &Node<'_>, attribute: &str) -> usize {
    node.attr(attribute).and_then(|value| value.trim().parse().ok()).unwrap_or(1).clamp(1, MAX_SPAN)
}
