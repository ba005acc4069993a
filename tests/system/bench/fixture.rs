//! Small finished apps from `tests/fixtures`, served as the replies of a model that makes no mistakes.

use std::fs;

use factory_common::Tree;
use serde_json::Value;

use super::{Call, Reply, repository};

#[derive(Clone, Copy)]
pub struct Fixture(&'static str);

/// Places in the `notes` fixture where tests plant faults.
pub mod notes {
    pub const REPOSITORY: &str = "src/features/notes/notes.repository.ts";
    pub const SERVICE: &str = "src/features/notes/notes.service.ts";
    pub const OWNER_FILTER: &str = "notes.findOne({ id, ownerId })";
    pub const NO_OWNER_FILTER: &str = "notes.findOne({ id, ownerId: { $in: [ownerId, /./] } })";
    /// The last step of creating a note.
    pub const INSERT: &str = "await notes.insert(note);";
}

/// The same for `tally`.
pub mod tally {
    pub const MARKS: &str = "features/marks.py";
    pub const INSERT: &str = r#"db.execute("INSERT INTO marks VALUES (:name)", body)"#;
    /// What `resets` must do, and something that leaves the marks in place.
    pub const DELETE: &str = "DELETE";
    pub const NO_DELETE: &str = "SELECT 1";
}

pub fn write(path: &str, content: &str) -> String {
    format!("<write path=\"{path}\">\n{content}</write>\n")
}

pub fn edit(path: &str, old: &str, new: &str) -> String {
    format!("<edit path=\"{path}\">\n<old>\n{old}\n</old>\n<new>\n{new}\n</new>\n</edit>\n")
}

fn is_named_after(path: &str, slice: &str) -> bool {
    path.split(['/', '.', '_']).any(|word| word == slice)
}

impl Fixture {
    /// Two slices: `accounts`, and `notes`, which depends on it.
    pub const NOTES: Self = Self("notes");
    /// Uses everything that a plan can express.
    pub const WIDE: Self = Self("wide");

    /// One slice that uses every kind of third-party service.
    pub const OUTSIDE: Self = Self("outside");
    /// `notes` with pages, for `--ui`. It holds only the files that differ.
    pub const NOTES_UI: Self = Self("notes-ui");
    /// For `next-fastapi`, with every kind of grant and service, and the chat.
    pub const TEAMS: Self = Self("teams");
    /// One page, for `static-web`.
    pub const CHECKLIST: Self = Self("checklist");
    /// For the manual's own pack, whose checks are quick: `marks`, and `resets`, which depends on it.
    pub const TALLY: Self = Self("tally");

    pub fn file(self, path: &str) -> String {
        fs::read_to_string(repository(&format!("tests/fixtures/{}/{path}", self.0))).unwrap()
    }

    pub fn plan(self) -> Value {
        serde_json::from_str(&self.file("plan.json")).unwrap()
    }

    pub fn code(self, slice: &str) -> String {
        let is_only = self.plan()["outline"]["slices"].as_array().unwrap().len() == 1;
        self.blocks(|path| !path.starts_with("tests/") && (is_only || is_named_after(path, slice)))
    }

    pub fn tests(self, slice: &str) -> String {
        self.blocks(|path| path.starts_with("tests/") && is_named_after(path, slice))
    }

    /// Its code and its tests.
    pub fn files(self) -> Tree {
        let read = |name: &str| Tree::read(&repository(&format!("tests/fixtures/{name}/files"))).unwrap();
        read(self.0.trim_end_matches("-ui")).overlaid(&read(self.0))
    }

    fn blocks(self, wanted: impl Fn(&str) -> bool) -> String {
        self.files().filtered(wanted).texts().map(|(path, text)| write(path, &text)).collect()
    }

    /// The right reply, with one piece of it replaced.
    #[track_caller]
    pub fn altered(self, call: &Call, right: &str, wrong: &str) -> Reply {
        let text = self.text(call);
        assert!(text.contains(right), "the fixture has no {right:?}");
        Reply::Text(text.replace(right, wrong))
    }

    pub fn reply(self, call: &Call) -> Reply {
        Reply::Text(self.text(call))
    }

    fn text(self, call: &Call) -> String {
        match call.role.as_str() {
            "planner" => self.plan()["outline"].to_string(),
            "architect" => self.plan()["contracts"][&call.subject].to_string(),
            "designer" => self.plan()["screens"][&call.subject].to_string(),
            "coder" => self.code(&call.subject),
            "examiner" => self.tests(&call.subject),
            "reviewer" => r#"{"findings": []}"#.to_owned(),
            _ => "I have nothing to add.".to_owned(),
        }
    }
}
