//! PDF files. They hold placed letters, so headings, lists and tables are the library's reading of the layout.

use std::collections::BTreeSet;

use pdf_inspector::{MarkdownOptions, PdfError, PdfOptions};

use crate::Refusal;
use crate::convert::Page;

pub fn convert(bytes: &[u8]) -> Result<Page, Refusal> {
    let markdown = MarkdownOptions { include_page_numbers: true, include_images: true, ..MarkdownOptions::default() };
    let pdf = pdf_inspector::process_pdf_mem_with_options(bytes, PdfOptions::new().markdown(markdown));
    let pdf = pdf.map_err(refusal)?;
    // The library gives up on a file whose sampled pages are all scans, though others may have text.
    let marked = pdf.markdown.map_or_else(|| page_by_page(bytes), Ok)?;

    // Page marks are taken out, so that text that moves to another page is unchanged.
    let (mut page, mut number) = (Page::default(), 1);
    let (mut blank, mut pictured): (BTreeSet<u32>, _) = ((1..=pdf.page_count).collect(), BTreeSet::new());
    for line in marked.lines() {
        if let Some(next) = line.strip_prefix("<!-- Page ").and_then(|rest| rest.strip_suffix(" -->")?.parse().ok()) {
            number = next;
        } else if line.starts_with("![Image: ") && line.ends_with("](image)") {
            pictured.insert(number);
        } else if !line.is_empty() {
            blank.remove(&number);
            page.markdown += &line.replace("<u>", "").replace("</u>", "").replace("<s>", "~~").replace("</s>", "~~");
            page.markdown.push('\n');
        } else if !page.markdown.is_empty() && !page.markdown.ends_with("\n\n") {
            page.markdown.push('\n');
        }
    }
    page.left_out.extend(on_pages("scanned or empty pages", &blank));
    page.left_out.extend(on_pages("pictures on pages", &(&pictured - &blank)));
    Ok(page)
}

fn page_by_page(bytes: &[u8]) -> Result<String, Refusal> {
    let pages = pdf_inspector::extract_pages_markdown_mem(bytes, None).map_err(refusal)?.pages;
    Ok(pages.iter().map(|page| format!("<!-- Page {} -->\n{}\n\n", page.page + 1, page.markdown)).collect())
}

fn refusal(error: PdfError) -> Refusal {
    match error {
        PdfError::Encrypted => Refusal::Encrypted,
        other => Refusal::damaged(other),
    }
}

fn on_pages(what: &str, pages: &BTreeSet<u32>) -> Option<String> {
    let runs = Vec::from_iter(pages.iter().copied());
    let runs = runs.chunk_by(|one, next| one + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    (!pages.is_empty()).then(|| format!("{what} {}", runs.collect::<Vec<_>>().join(", ")))
}
