//! Word files. The converter would keep hidden text and deleted rows, and would drop pictures, so it gets
//! a copy in which those are settled.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Write};

use roxmltree::{Document, Node};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::convert::{COMMENTS, DELETIONS, HIDDEN, Page, decode};
use crate::files::{Files, join};
use crate::splice::{Edits, splice};
use crate::word::{all, attribute, below, child, is_on, value};
use crate::{Refusal, archive};

pub fn convert(bytes: &[u8]) -> Result<Page, Refusal> {
    let (mut zip, mut parts) = (archive::open(bytes, &mut Files::default())?, BTreeMap::new());
    for index in 0..zip.len() {
        let name = zip.name_for_index(index).unwrap_or_default().to_owned();
        parts.insert(name, archive::content(&mut zip, index)?);
    }
    let text = |name: &str| parts.get(name).map_or(Ok("<none/>".to_owned()), |part| decode(part));
    let (styles, numbering) = (text("word/styles.xml")?, text("word/numbering.xml")?);
    let (hidden_styles, numbering) = (hidden_styles(&parse(&styles)?), parse(&numbering)?);

    let (mut page, mut copy) = (Page::default(), ZipWriter::new(Cursor::new(Vec::new())));
    let mut cited = BTreeSet::new();
    for (name, content) in parts.iter().filter(|(name, _)| !name.contains("media/") && !name.ends_with('/')) {
        let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(&format!("word/{start}")));
        let edited = if is(&["document", "footnotes", "endnotes"]) {
            Some(edit(content, |xml| {
                [settle(xml, &hidden_styles, &mut cited, &mut page), continue_lists(xml, &numbering)].concat()
            })?)
        } else if is(&["_rels/"]) {
            Some(edit(content, |xml| link_pictures(xml, &parts, &mut page))?)
        } else {
            None
        };
        if is(&["header", "footer"]) && has_text(parse(&decode(content)?)?.root()) {
            page.left_out.insert("headers and footers".to_owned());
        }
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        copy.start_file(name, stored).map_err(Refusal::damaged)?;
        copy.write_all(edited.as_ref().map_or(content, |text| text.as_bytes()))?;
    }
    let copy = copy.finish().map_err(Refusal::damaged)?.into_inner();
    page.markdown = anydoc::to_markdown_bytes(&copy, anydoc::Format::Docx).map_err(Refusal::damaged)?;
    Ok(page)
}

fn parse(xml: &str) -> Result<Document<'_>, Refusal> {
    Document::parse(xml).map_err(Refusal::damaged)
}

fn edit(part: &[u8], edits: impl FnOnce(&Document<'_>) -> Edits) -> Result<String, Refusal> {
    let xml = decode(part)?;
    Ok(splice(&xml, edits(&parse(&xml)?)))
}

/// Accepts tracked changes and takes out what is hidden. `cited` gathers the notes that what remains refers to;
/// the body sorts before the notes.
fn settle(
    xml: &Document<'_>,
    hidden_styles: &BTreeSet<String>,
    cited: &mut BTreeSet<String>,
    page: &mut Page,
) -> Edits {
    let is_deleted = |properties: Option<Node<'_, '_>>| {
        properties.is_some_and(|node| child(node, "del").or(child(node, "moveFrom")).is_some())
    };
    let is_hidden = |run: Node<'_, '_>| {
        let paragraph = run.ancestors().find(|node| node.has_tag_name("p"));
        let styles = [below(run, ["rPr", "rStyle"]), paragraph.and_then(|node| below(node, ["pPr", "pStyle"]))];
        let by_style =
            || styles.iter().flatten().filter_map(|style| value(*style)).any(|id| hidden_styles.contains(id));
        below(run, ["rPr", "vanish"]).map_or_else(by_style, is_on)
    };
    let is_gone = |run: Node<'_, '_>| {
        is_hidden(run) || run.ancestors().any(|node| node.has_tag_name("del") || node.has_tag_name("moveFrom"))
    };
    // Left in, an emptied paragraph would take a number in its list.
    let is_emptied = |paragraph: Node<'_, '_>| {
        let mut runs = all(paragraph, "r").peekable();
        let mark = below(paragraph, ["pPr", "rPr"]);
        (is_deleted(mark) || runs.peek().is_some()) && runs.all(is_gone)
    };

    let mut edits = Edits::new();
    for node in xml.descendants() {
        let name = node.tag_name().name();
        let note = || format!("{}{}", name.trim_end_matches("Reference"), attribute(node, "id").unwrap_or_default());
        let (left_out, replacement) = match name {
            "footnoteReference" | "endnoteReference" if !node.parent().is_some_and(is_gone) => {
                cited.insert(note());
                continue;
            }
            "footnote" | "endnote" if !cited.contains(&note()) => (None, Some(String::new())),
            "r" if is_hidden(node) => (Some(HIDDEN), Some(String::new())),
            "tr" if is_deleted(child(node, "trPr")) => (Some(DELETIONS), Some(String::new())),
            "p" if is_emptied(node) => (None, Some(String::new())),
            "delText" => (Some(DELETIONS), None),
            "commentReference" => (Some(COMMENTS), None),
            "altChunk" | "OLEObject" => (Some("embedded files"), None),
            "noBreakHyphen" => {
                (None, Some(format!("<t xmlns=\"{}\">-</t>", node.tag_name().namespace().unwrap_or_default())))
            }
            _ => continue,
        };
        page.left_out.extend(left_out.map(str::to_owned));
        edits.extend(replacement.map(|text| (node.range(), text)));
    }
    edits
}

/// In Word, lists of one definition share a count until one restarts it. The converter counts each alone.
fn continue_lists(xml: &Document<'_>, numbering: &Document<'_>) -> Edits {
    let lists = all(numbering.root(), "num").filter_map(|list| Some((attribute(list, "numId")?, list)));
    let (lists, mut counting) = (lists.collect::<BTreeMap<_, _>>(), BTreeMap::new());
    let continued = |reference: Node<'_, '_>| {
        let (id, list) = lists.get_key_value(value(reference)?)?;
        let current = counting.entry(value(child(*list, "abstractNumId")?)?).or_insert(*id);
        if child(*list, "lvlOverride").is_some() {
            *current = *id;
        }
        Some((reference.attributes().find(|found| found.name() == "val")?.range_value(), (*current).to_owned()))
    };
    all(xml.root(), "numId").filter_map(continued).collect()
}

/// The converter writes a link for a picture only if it is outside the file.
fn link_pictures(xml: &Document<'_>, parts: &BTreeMap<String, Vec<u8>>, page: &mut Page) -> Edits {
    let link = |node: Node<'_, '_>| {
        let (id, kind, target) = (node.attribute("Id")?, node.attribute("Type")?, node.attribute("Target")?);
        let part = target.strip_prefix('/').map(str::to_owned).or_else(|| join("word", target))?;
        let picture = parts.get(&part).filter(|_| kind.ends_with("/image"))?;
        let link =
            format!("embedded:{}", part.rsplit('/').next()?.replace(|c: char| c != '.' && !c.is_alphanumeric(), "-"));
        page.embedded.entry(link.clone()).or_insert_with(|| picture.clone());
        let element = format!(r#"<Relationship Id="{id}" Type="{kind}" Target="{link}" TargetMode="External"/>"#);
        Some((node.range(), element))
    };
    xml.descendants().filter_map(link).collect()
}

fn hidden_styles(styles: &Document<'_>) -> BTreeSet<String> {
    let by_id: BTreeMap<&str, Node<'_, '_>> =
        all(styles.root(), "style").filter_map(|node| Some((attribute(node, "styleId")?, node))).collect();
    let hides = |style: Node<'_, '_>| {
        let lineage = std::iter::successors(Some(style), |style| by_id.get(value(child(*style, "basedOn")?)?).copied());
        lineage.take(by_id.len()).find_map(|style| below(style, ["rPr", "vanish"])).is_some_and(is_on)
    };
    by_id.iter().filter(|(_, style)| hides(**style)).map(|(id, _)| (*id).to_owned()).collect()
}

fn has_text(node: Node<'_, '_>) -> bool {
    all(node, "t").any(|node| node.text().is_some_and(|text| !text.trim().is_empty()))
}
