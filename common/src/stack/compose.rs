//! Lays a pack over the parts and packs that it extends. The result is one flat folder, so that a stored
//! run and a worker need nothing else.

use std::collections::HashSet;
use std::path::Path;

use include_dir::{Dir, include_dir};
use toml::{Table, Value};

use super::{StackError, manifest_text};
use crate::{Tree, WorkspacePath};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../stacks");

/// Laid under every pack.
const BASE: &str = "parts/base";
/// What makes a pack itself, and so is never inherited.
const OWN_KEYS: [&str; 2] = ["name", "with_ui"];

/// The table of technologies that a brief or PRD may ask for, as TOML.
pub fn technologies() -> &'static str {
    include_str!("../../../stacks/technologies.toml")
}

pub(super) fn built_in_names() -> Vec<String> {
    let packs = BUILT_IN.dirs().filter(|folder| folder.contains(folder.path().join("stack.toml")));
    packs.map(|folder| folder.path().display().to_string()).collect()
}

pub(super) fn built_in(name: &str) -> Result<Tree, StackError> {
    if !built_in_names().iter().any(|known| known == name) {
        return Err(StackError::Unknown { name: name.to_owned() });
    }
    compose(embedded(name)?, &embedded)
}

/// What a pack extends is looked for beside it first, so that a team's packs can share parts.
pub(super) fn folder(folder: &Path) -> Result<Tree, StackError> {
    let unreadable = |folder: &Path, cause| StackError::Unreadable { folder: folder.display().to_string(), cause };
    let own = folder.canonicalize().map_err(|cause| unreadable(folder, cause))?;
    let read = |folder: &Path| Tree::read(folder).map(with_unix_lines).map_err(|cause| unreadable(folder, cause));
    compose(read(&own)?, &|name| {
        let beside = own.with_file_name(WorkspacePath::new(name)?.as_str());
        if beside != own && beside.join("stack.toml").is_file() { read(&beside) } else { embedded(name) }
    })
}

/// A shell reads a carriage return as part of a command, so a pack that Windows saved would not run.
fn with_unix_lines(files: Tree) -> Tree {
    let mut tidied = files.clone();
    for (path, content) in files.iter() {
        if let Ok(text) = str::from_utf8(content) {
            tidied.insert(path.clone(), text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        }
    }
    tidied
}

fn embedded(name: &str) -> Result<Tree, StackError> {
    let folder = BUILT_IN.get_dir(name).ok_or_else(|| StackError::UnknownPart(name.to_owned()))?;
    Ok(Tree::embedded(folder)?.below(name))
}

type Find<'a> = &'a dyn Fn(&str) -> Result<Tree, StackError>;

#[derive(Default)]
struct Composition {
    files: Tree,
    manifest: Table,
    seen: HashSet<String>,
}

fn compose(pack: Tree, find: Find<'_>) -> Result<Tree, StackError> {
    let mut whole = Composition { files: find(BASE)?, ..Composition::default() };
    whole.lay(pack, find)?;
    whole.files.add("stack.toml", whole.manifest.to_string())?;
    Ok(whole.files)
}

impl Composition {
    fn lay(&mut self, layer: Tree, find: Find<'_>) -> Result<(), StackError> {
        let mut manifest: Table = toml::from_str(&manifest_text(&layer)?)?;
        let extends: Vec<String> = manifest.remove("extends").map(Value::try_into).transpose()?.unwrap_or_default();
        for name in extends {
            if self.seen.insert(name.clone()) {
                self.lay(find(&name)?, find)?;
            }
        }
        self.manifest.retain(|key, _| !OWN_KEYS.contains(&key));
        merge(&mut self.manifest, manifest);
        for (path, content) in layer.iter() {
            let continues = path.as_str() == "Dockerfile" || path.as_str().starts_with("guides/");
            match self.files.get(path.as_str()).filter(|_| continues) {
                Some(start) => self.files.insert(path.clone(), [start, b"\n", content].concat()),
                None => self.files.insert(path.clone(), content),
            }
        }
        Ok(())
    }
}

/// Tables merge, arrays grow, and anything else is replaced.
fn merge(base: &mut Table, layer: Table) {
    for (key, value) in layer {
        match (base.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (Some(Value::Array(old)), Value::Array(new)) => old.extend(new),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layer(files: &[(&str, &str)]) -> Tree {
        let mut tree = Tree::default();
        files.iter().for_each(|(path, text)| tree.add(*path, text).unwrap());
        tree
    }

    #[test]
    fn each_part_is_laid_once_under_whatever_extends_it() {
        let find = |name: &str| {
            let manifest = match name {
                BASE => return Ok(Tree::default()),
                "base" => "extends = ['middle']\nname = 'base'\nwith_ui = 'x'\nlist = [1]\ntable = {a = 1, b = 1}",
                _ => "extends = ['base']\nlist = [2]",
            };
            Ok(layer(&[("stack.toml", manifest), ("Dockerfile", name), ("guides/coder.md", name), ("file", name)]))
        };
        let top = layer(&[("stack.toml", "extends = ['middle', 'base']\nlist = [3]\ntable = {b = 2}")]);
        let whole = compose(top, &find).unwrap();
        let manifest: Table = toml::from_str(&whole.text("stack.toml").unwrap()).unwrap();
        assert_eq!(manifest, toml::from_str("list = [1, 2, 3]\ntable = {a = 1, b = 2}").unwrap());
        let texts = ["Dockerfile", "guides/coder.md", "file"].map(|path| whole.text(path).unwrap().into_owned());
        assert_eq!(texts, ["base\nmiddle", "base\nmiddle", "middle"]);
    }
}
