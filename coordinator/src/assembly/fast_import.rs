//! Writes commits in the format of `git fast-import`, so that the user's own git makes the repository.

use factory_common::Tree;
use factory_common::records::{FOLDER, OF_LATEST_RUN};
use jiff::Timestamp;

use crate::change::Change;

pub struct FastImport {
    stream: Vec<u8>,
    at: Timestamp,
    main: Tree,
    /// Where the app is in its repository, as it is written between quotes.
    folder: String,
}

impl FastImport {
    pub fn new(at: Timestamp) -> Self {
        // With this feature git refuses a stream that was cut short.
        Self { stream: b"feature done\n".to_vec(), at, main: Tree::default(), folder: String::new() }
    }

    pub fn commit_on_main(&mut self, message: &str, tree: &Tree) {
        self.commit("refs/heads/main", message, "", tree);
        self.main = tree.clone();
    }

    pub fn branch_from_main(&mut self, branch: &str, message: &str, tree: &Tree) {
        self.commit(&format!("refs/heads/{branch}"), message, "from refs/heads/main\n", tree);
    }

    /// Files that the change was never sent stay as its starting commit has them.
    pub fn commit_change(&mut self, change: &Change, reference: &str, message: &str, tree: &Tree) {
        self.main = change.old.source.clone().overlaid(&change.old.records);
        self.folder = change.about.folder.bytes().map(|byte| format!("\\{byte:03o}")).collect();
        let cleared = OF_LATEST_RUN.map(|path| format!("D \"{}{FOLDER}/{path}\"\n", self.folder)).concat();
        self.commit(reference, message, &format!("from {}\n{cleared}", change.about.commit), tree);
        self.main = tree.clone();
    }

    pub fn into_files(self) -> Tree {
        self.main
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.stream.extend(b"done\n");
        self.stream
    }

    fn commit(&mut self, reference: &str, message: &str, start: &str, tree: &Tree) {
        let head = format!("commit {reference}\ncommitter Factory <factory@localhost> {} +0000\n", self.at.as_second());
        self.stream.extend(head.bytes());
        data(&mut self.stream, format!("{message}\n").as_bytes());
        self.stream.extend(start.bytes());
        for gone in self.main.paths().filter(|path| tree.get(path).is_none()) {
            self.stream.extend(format!("D \"{}{gone}\"\n", self.folder).bytes());
        }
        for (path, content) in tree.iter().filter(|(path, content)| self.main.get(path.as_str()) != Some(content)) {
            self.stream.extend(format!("M 100644 inline \"{}{path}\"\n", self.folder).bytes());
            data(&mut self.stream, content);
        }
    }
}

/// Counted, so no content can be read as a command.
fn data(stream: &mut Vec<u8>, bytes: &[u8]) {
    stream.extend(format!("data {}\n", bytes.len()).bytes());
    stream.extend(bytes);
    stream.push(b'\n');
}
