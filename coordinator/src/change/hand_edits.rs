//! Finds the lines that people wrote in files that a model may now edit.

use std::collections::{BTreeMap, HashSet};

use factory_common::kept_lines::{meaningful, surviving};
use factory_common::records::Checkout;
use factory_common::stack::Stack;
use factory_common::{Digest, Tree, verdict};
use indexmap::IndexSet;

pub fn lines_by_path<'a>(
    app: &Checkout,
    originals: &Tree,
    paths: impl Iterator<Item = &'a String>,
    stack: &Stack,
) -> BTreeMap<String, Vec<String>> {
    let lines = |path: &String| {
        let (text, written) = (app.source.text(path)?, app.ledger.written.get(path));
        let original = match written {
            None => Some(Default::default()),
            Some(digest) if *digest == Digest::of(&*text) => Some(text.clone()),
            Some(_) => originals.text(path),
        };
        let ours: Option<HashSet<&str>> = original.as_deref().map(|original| meaningful(original).collect());
        let earlier = app.ledger.hand_lines.get(path).map_or(&[][..], Vec::as_slice);
        let earlier = surviving(earlier, &app.source.filtered(|other| other == path));
        let is_theirs = |line: &&str| match &ours {
            Some(ours) => !ours.contains(line),
            // History has lost Factory's version. All that is sure is that no model got these past the gate.
            None => stack.forbidden_in(path, line).next().is_some() || verdict::elision(line).is_some(),
        };
        let theirs: IndexSet<&str> =
            earlier.iter().map(String::as_str).chain(meaningful(&text).filter(is_theirs)).collect();
        (!theirs.is_empty()).then(|| (path.clone(), theirs.into_iter().map(str::to_owned).collect()))
    };
    paths.filter_map(lines).collect()
}
