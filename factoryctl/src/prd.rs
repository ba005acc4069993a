//! Reads what `--prd` names.

use std::collections::BTreeMap;
use std::io::stdin;
use std::path::Path;

use factory_common::Tree;
use factory_common::program::Fatal;
use factory_documents::{Document, Ignored};

const MAX_NAMED: usize = 30;

#[derive(Default)]
pub struct Prd {
    /// Markdown. Its line endings are as saved; the coordinator evens them.
    pub text: String,
    /// PNG files by name.
    pub mockups: Tree,
    /// One line for each reason that something was left out.
    pub ignored: Vec<String>,
}

/// `path` is a file, a folder, or `-` for standard input.
pub fn read(path: &Path) -> Result<Prd, Fatal> {
    let (name, document) = match path.to_str() {
        Some("-") => ("on standard input".to_owned(), factory_documents::read_stream(stdin().lock())),
        _ => (path.display().to_string(), factory_documents::read(path)),
    };
    let Document { text, mockups: pictures, ignored } =
        document.map_err(|refusal| Fatal::BadInput(format!("the PRD {name} {refusal}")))?;
    let mut mockups = Tree::default();
    pictures.into_iter().try_for_each(|(name, png)| mockups.add(name, png)).map_err(Fatal::bad_input)?;
    Ok(Prd { text, mockups, ignored: by_reason(ignored) })
}

fn by_reason(ignored: Vec<Ignored>) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    ignored.into_iter().for_each(|Ignored { what, why }| groups.entry(why).or_default().push(what));
    let line = |(why, names): (String, Vec<String>)| match names.split_at_checked(MAX_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{why}: {} and {} more", named.join(", "), rest.len()),
        _ => format!("{why}: {}", names.join(", ")),
    };
    groups.into_iter().map(line).collect()
}
