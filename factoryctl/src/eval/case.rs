//! A case: a PRD, and the suite that judges whatever is built from it.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use factory_common::Tree;
use factory_common::program::Fatal;
use factory_common::stack::Stack;
use factory_coordinator::normalised;
use serde::Deserialize;

use crate::request::read_text;

pub const PRD: &str = "prd.md";
const SETTINGS: &str = "case.toml";
/// In a folder of cases it is only there to be copied.
const TEMPLATE: &str = "template";

pub struct Case {
    pub name: String,
    pub folder: PathBuf,
    pub prd: String,
    /// As `--stack` takes it.
    pub pack: String,
    pub stack: Stack,
    /// Its files with `judge` in their name, in a folder of its own, and beside that the `support` files that cases share.
    pub judge: Tree,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    stack: String,
}

impl Case {
    pub fn find_all(paths: &[PathBuf]) -> Result<Vec<Self>, Fatal> {
        let mut cases = Vec::<Self>::new();
        for path in paths {
            let is_case = |folder: &PathBuf| folder.join(PRD).is_file();
            let inside =
                || entries(path, "").into_iter().filter(|folder| is_case(folder) && !folder.ends_with(TEMPLATE));
            let folders = if is_case(path) { vec![path.clone()] } else { inside().collect() };
            if folders.is_empty() {
                return Err(Fatal::BadInput(format!("{} has no {PRD}, and no folder that has one", path.display())));
            }
            for folder in folders {
                let case = Self::read(&folder)?;
                if cases.iter().any(|other| other.name == case.name) {
                    return Err(Fatal::BadInput(format!("two cases are called {}", case.name)));
                }
                cases.push(case);
            }
        }
        Ok(cases)
    }

    fn read(given: &Path) -> Result<Self, Fatal> {
        let refuse = |why: &dyn Display| Fatal::BadInput(format!("the case {} cannot be used: {why}", given.display()));
        let folder = given.canonicalize().map_err(|why| refuse(&why))?;
        let (set, name) = folder.parent().zip(folder.file_name()).ok_or_else(|| refuse(&"it has no name"))?;
        let pack = match [&folder, set].map(|place| place.join(SETTINGS)).into_iter().find(|file| file.is_file()) {
            None => return Err(refuse(&format_args!("no {SETTINGS} in it or beside it names a stack"))),
            Some(file) => {
                let parsed = toml::from_str(&read_text("the settings file", &file)?);
                let Settings { stack } = parsed.map_err(|error| refuse(&error.message()))?;
                if stack.contains('/') { file.with_file_name("").join(stack).display().to_string() } else { stack }
            }
        };
        let stack = Stack::find(&pack).map_err(|why| refuse(&why))?;

        let files = entries(&folder, "judge").into_iter().chain(entries(set, "support"));
        let judge = Tree::read_files(set, files).map_err(|why| refuse(&why))?;
        if !judge.paths().any(|path| stack.named_as_tests().is_match(path)) {
            let wanted = factory_common::stack::for_slice(&stack.manifest.tests.file, "judge");
            return Err(refuse(&format_args!("it has no {}", wanted.rsplit('/').next().unwrap_or_default())));
        }
        let prd = normalised("the PRD", &read_text("the PRD", &folder.join(PRD))?).map_err(|why| refuse(&why))?;
        Ok(Self { name: name.to_string_lossy().into_owned(), folder, prd, pack, stack, judge })
    }
}

/// What is in a folder, and has this in its name, in order.
fn entries(folder: &Path, word: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths =
        Vec::from_iter(all.filter(|entry| entry.file_name().to_string_lossy().contains(word)).map(|e| e.path()));
    paths.sort();
    paths
}
