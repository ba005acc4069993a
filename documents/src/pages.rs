//! Joins pages into one text, and gathers the pictures that they show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use data_url::DataUrl;

use crate::convert::{Format, Page};
use crate::files::{Files, extension};
use crate::links::{self, Link};
use crate::mockups::{self, Mockups};
use crate::splice::{Edits, splice};
use crate::{Document, Ignored, MAX_TEXT_BYTES, MOCKUP_FOLDER, Refusal, folder, order};

/// A file on its own, with the pictures that it links to in `folder`.
pub fn of_one(name: &str, page: Page, folder: Option<&Path>) -> Result<Document, Refusal> {
    let links = links_of(&page)?;
    let wanted: BTreeSet<String> =
        links.iter().filter_map(|link| link.path(name)).filter(|path| is_picture(path)).collect();
    let files = folder.filter(|_| !wanted.is_empty()).map(|folder| folder::only(folder, wanted)).unwrap_or_default();
    let mut binder = Binder { files, keeps_links: page.is_verbatim, ..Binder::default() };
    let text = binder.text_of(name, &page, &links);
    binder.finish(text)
}

pub fn of_many(files: Files) -> Result<Document, Refusal> {
    let mut binder = Binder { files, ..Binder::default() };
    let pages = binder.convert_all()?;
    binder.pages = pages.keys().cloned().collect();
    binder.keeps_links = pages.len() == 1 && pages.values().all(|(page, _)| page.is_verbatim);
    let linked = |path: &str, links: &[Link]| links.iter().filter_map(|link| link.path(path)).collect();
    let links = pages.iter().map(|(path, (_, links))| (path.as_str(), linked(path, links))).collect();

    let mut texts = Vec::new();
    for path in order::of_pages(&links) {
        let (page, links) = &pages[path];
        let text = binder.text_of(path, page, links);
        if pages.len() == 1 {
            texts.push(text);
        } else if text.trim_start().starts_with("# ") {
            texts.push(format!("{}\n", text.trim()));
        } else if !text.trim().is_empty() {
            texts.push(format!("# {}\n\n{}\n", order::title(path), text.trim_matches(['\r', '\n'])));
        }
    }
    let loose = binder.files.contents.keys().filter(|path| is_picture(path) && !binder.shown.contains(*path));
    for path in order::by_name(loose.map(String::as_str)).into_iter().map(str::to_owned).collect::<Vec<_>>() {
        let _ = binder.picture_at(&path).map_err(|why| binder.ignore(&path, why));
    }
    binder.finish(texts.join("\n"))
}

fn is_picture(path: &str) -> bool {
    mockups::EXTENSIONS.contains(&extension(path).as_str())
}

/// Only pictures written into the text can make it shorter later, so a long text with none is refused at once.
fn links_of(page: &Page) -> Result<Vec<Link>, Refusal> {
    if page.markdown.len() > MAX_TEXT_BYTES && !page.markdown.contains("data:image/") {
        return Err(Refusal::TooMuchText);
    }
    Ok(links::find(&page.markdown))
}

#[derive(Default)]
struct Binder {
    files: Files,
    pages: BTreeSet<String>,
    /// Markdown on its own stays as it was written.
    keeps_links: bool,
    mockups: Mockups,
    shown: BTreeSet<String>,
}

impl Binder {
    fn convert_all(&mut self) -> Result<BTreeMap<String, (Page, Vec<Link>)>, Refusal> {
        let (Files { contents, ignored, .. }, mut pages, mut length) = (&mut self.files, BTreeMap::new(), 0);
        for (path, content) in contents.iter().filter(|(path, _)| !is_picture(path)) {
            // Notion writes a database twice: as its view shows it, and whole.
            let view = path.strip_suffix("_all.csv").map(|stem| format!("{stem}.csv"));
            let whole = path
                .strip_suffix(".csv")
                .filter(|_| order::has_id(path))
                .and_then(|stem| contents.get(&format!("{stem}_all.csv")));
            if view.is_some_and(|view| order::has_id(&view) && contents.contains_key(&view)) {
                continue;
            } else if Format::named(path).is_none() {
                ignored.push(Ignored::new(path, "files of other kinds"));
                continue;
            }
            let convert = || {
                let bytes = whole.unwrap_or(content).bytes()?;
                let page = Format::of(path, &bytes)?.convert(&bytes)?;
                links_of(&page).map(|links| (page, links))
            };
            let (page, links) = convert().map_err(|cause| cause.inside(path))?;
            let in_links: usize = links.iter().filter_map(|link| link.place.as_ref()).map(|place| place.len()).sum();
            length += page.markdown.len().saturating_sub(in_links);
            if length > MAX_TEXT_BYTES {
                return Err(Refusal::TooMuchText);
            }
            pages.insert(path.clone(), (page, links));
        }
        Ok(pages)
    }

    fn text_of(&mut self, path: &str, page: &Page, links: &[Link]) -> String {
        page.left_out.iter().for_each(|what| self.ignore(path, what));
        let mut edits = Edits::new();
        for link in links {
            let is_data = link.target.starts_with("data:");
            let file = link.path(path);
            let target = if link.is_picture || is_data || file.as_deref().is_some_and(is_picture) {
                match self.picture(path, page, link) {
                    Ok(name) => Some(format!("{MOCKUP_FOLDER}/{name}")),
                    Err(why) if is_data => {
                        self.ignore(format!("a picture in {path}"), why);
                        Some(String::new())
                    }
                    Err(why) => {
                        // The query of a remote picture is often a signature that grants access.
                        self.ignore(file.as_deref().or(link.target.split('?').next()).unwrap_or_default(), why);
                        None
                    }
                }
            } else if let Some(file) = file.filter(|file| Format::named(file).is_some() && file != path) {
                if !self.pages.contains(&file) && !self.files.contents.contains_key(&file) {
                    self.ignore(&file, "linked pages that --prd does not include");
                }
                self.pages.contains(&file).then(|| format!("#{}", order::slug(&file)))
            } else {
                link.unwrapped()
            };
            edits.extend(link.place.clone().zip(target).filter(|_| is_data || !self.keeps_links));
        }
        splice(&page.markdown, edits)
    }

    fn picture(&mut self, path: &str, page: &Page, link: &Link) -> Result<String, String> {
        if let Some(embedded) = page.embedded.get(&link.target) {
            self.mockups.add(None, embedded)
        } else if let Ok(url) = DataUrl::process(&link.target) {
            self.mockups.add(None, &url.decode_to_vec().map(|(bytes, _)| bytes).unwrap_or_default())
        } else if link.is_remote() {
            Err("remote pictures, which are never fetched".to_owned())
        } else {
            self.picture_at(&link.path(path).ok_or("pictures outside the PRD's folder")?)
        }
    }

    fn picture_at(&mut self, path: &str) -> Result<String, String> {
        self.shown.insert(path.to_owned());
        if !is_picture(path) {
            return Err(mockups::UNREADABLE.to_owned());
        }
        let content = self.files.contents.get(path).ok_or("pictures that are missing or are never read")?;
        self.mockups.add(Some(&order::slug(path)), &content.bytes().map_err(|cause| format!("a picture that {cause}"))?)
    }

    fn ignore(&mut self, what: impl Into<String>, why: impl Into<String>) {
        self.files.ignored.push(Ignored::new(what, why));
    }

    fn finish(self, text: String) -> Result<Document, Refusal> {
        let mut ignored = self.files.ignored;
        ignored.sort();
        ignored.dedup();
        if text.len() > MAX_TEXT_BYTES {
            return Err(Refusal::TooMuchText);
        }
        if let Some(Ignored { what, why }) = ignored.first().filter(|_| text.trim().is_empty()) {
            return Err(Refusal::NoText(format!("{why}: {what}")));
        }
        Ok(Document { text, mockups: self.mockups.by_name, ignored })
    }
}
