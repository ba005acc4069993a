//! Reads a plan file, and keeps the line of each part so that any problem can be pointed to.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use factory_common::plan::{Contract, Outline};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::json::{Mapper, within};
use super::layout::{DATA_KEYS, INTRODUCTION, NOTHING, SECTIONS, SETTINGS_KEYS, Section, TITLE};
use super::markdown::{Block, Kind, blocks};
use super::{Mistake, Origin, PlanFile};
use crate::planner::Problem;

/// What a block of JSON may define, even if it is not valid: the value of a `name`, or a key with a capital in it.
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""name"\s*:\s*"([\w-]+)|"(\w*[A-Z]\w*)"\s*:"#).expect("the pattern is valid"));

#[derive(Default)]
pub struct Reading {
    pub mistakes: Vec<Mistake>,
    /// The PRD or the stack's name could not be read, and without them nothing can be checked.
    pub lacks_sources: bool,
    /// By place, as the checks name them.
    pub(super) lines: HashMap<String, usize>,
    /// The places that could not be read, and the names in them. What the checks say of these would mislead.
    unread: Vec<String>,
    unread_names: HashSet<String>,
}

pub(super) type Sections = HashMap<Section, Vec<Block>>;

impl Reading {
    /// Gives as much of the plan as could be read, unless the text is no plan at all.
    pub(super) fn of(text: &str) -> Result<(PlanFile, Self), Vec<Mistake>> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
        let (mut reading, mut blocks) = (Self::default(), blocks(&text).into_iter());
        let first = blocks.next().filter(|block| block.kind == Kind::Heading(1));
        let Some(title) = first.and_then(|block| after(TITLE, &block.text).map(str::to_owned)) else {
            let text = format!("a plan starts with `# {TITLE} …`; `factoryctl plan` writes one");
            return Err(vec![Mistake { line: 1, text }]);
        };
        let mut sections = reading.sections(blocks);
        let mut whole = json!({"name": "unread", "title": title, "summary": "", "slices": []});
        for (section, place, keys) in
            [(Section::Settings, "outline", SETTINGS_KEYS), (Section::Data, "data", DATA_KEYS)]
        {
            let blocks = sections.remove(&section).unwrap_or_default();
            match reading.code(place, blocks).and_then(|block| reading.part::<Outline>("", &block, keys, &whole)) {
                Some(outline) => whole = json!(outline),
                None => reading.unread.extend(keys.iter().map(|key| (*key).to_owned())),
            }
        }
        let mut outline: Outline =
            serde_json::from_value(whole).map_err(|cause| vec![Mistake { line: 1, text: cause.to_string() }])?;
        let origin = reading.whole::<Origin>("origin", sections.remove(&Section::Origin).unwrap_or_default());
        let contract = sections.remove(&Section::Api).and_then(|blocks| reading.whole::<Contract>("contract", blocks));
        let prd = reading.prd(sections.remove(&Section::Prd).unwrap_or_default());
        let taste = sections.remove(&Section::Taste).and_then(|blocks| reading.taste(blocks));
        reading.lacks_sources = origin.is_none() || prd.is_none();

        let (origin, contract) = (origin.unwrap_or_default(), contract.unwrap_or_default());
        reading.slices(&mut outline, &mut sections, origin.is_brief);
        reading.lists(&mut outline, &mut sections);
        for id in contract.keys().filter(|id| !outline.slices.iter().any(|slice| slice.endpoints.contains_key(*id))) {
            let text = format!("no slice has the operation {id}; delete it here too, or put it in one");
            reading.add(Problem { place: format!("contract/{id}"), text });
        }
        // An unclosed fence ends after the last line.
        let last_line = text.lines().count();
        reading.mistakes.iter_mut().for_each(|mistake| mistake.line = mistake.line.min(last_line));
        Ok((PlanFile { outline, contract, prd: prd.unwrap_or_default(), taste, origin }, reading))
    }

    fn sections(&mut self, blocks: impl Iterator<Item = Block>) -> Sections {
        let (mut sections, mut current) = (Sections::new(), None);
        let is_advice =
            |text: &str| [INTRODUCTION, NOTHING].contains(&text) || SECTIONS.iter().any(|known| known.3 == text);
        for block in blocks.filter(|block| block.kind != Kind::Other || !is_advice(&block.text)) {
            if !matches!(block.kind, Kind::Heading(1 | 2)) {
                match current {
                    Some(section) => sections.entry(section).or_default().push(block),
                    None => self.stray(&block, "under a heading"),
                }
                continue;
            }
            let known = SECTIONS.iter().find(|(_, heading, ..)| heading.eq_ignore_ascii_case(&block.text));
            match known {
                Some((_, _, place, _)) => drop(self.lines.entry((*place).to_owned()).or_insert(block.line)),
                None => self.at(block.line, format!("a plan has no section {:?}; its text would be lost", block.text)),
            }
            // One mistake is enough for an unknown section, so its blocks go with those that nothing reads.
            current = Some(known.map_or(Section::Estimate, |(section, ..)| *section));
        }
        sections
    }

    pub(super) fn at(&mut self, line: usize, text: impl ToString) {
        self.mistakes.push(Mistake { line, text: text.to_string() });
    }

    pub(super) fn stray(&mut self, block: &Block, belongs: &str) {
        self.at(block.line, format!("nothing would read this; put it {belongs}, or in a <!-- comment -->"));
    }

    /// At the nearest enclosing place that the file has.
    pub(super) fn fault(&mut self, place: &str, text: impl ToString) {
        let mut enclosing = std::iter::successors(Some(place), |place| Some(place.rsplit_once('/')?.0));
        let line = enclosing.find_map(|place| self.lines.get(place)).or(self.lines.get("outline"));
        self.at(line.copied().unwrap_or(1), text);
    }

    pub(super) fn add(&mut self, Problem { place, text }: Problem) {
        let is_within = |unread: &String| {
            place == *unread
                || place.strip_prefix(&format!("{unread}/")).is_some_and(|rest| !rest.starts_with("requirements"))
        };
        let is_about_whole = !self.unread.is_empty() && ["left_out", "slices"].contains(&place.as_str());
        let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
        if !is_about_whole && !self.unread.iter().any(is_within) && !words.any(|word| self.unread_names.contains(word))
        {
            self.fault(&place, text);
        }
    }

    /// A guard's slice must have endpoints, which an unread one seems to lack.
    pub(super) fn give_up_on_slice(&mut self, place: &str) {
        self.unread.extend([place.to_owned(), "guards".to_owned()]);
    }

    /// The one fenced block that a section has.
    pub(super) fn code(&mut self, place: &str, mut blocks: Vec<Block>) -> Option<Block> {
        let code = blocks.iter().position(|block| block.kind == Kind::Code).map(|at| blocks.remove(at));
        blocks.iter().for_each(|other| self.stray(other, "in one of the plan's lists"));
        match (&code, self.lines.get(place), SECTIONS.iter().find(|known| known.2 == place)) {
            (Some(_), ..) => {}
            (None, None, Some((_, heading, ..))) => self.at(1, format!("the section `## {heading}` is missing")),
            (None, ..) => self.fault(place, "a block between ``` fences must follow this heading"),
        }
        code
    }

    fn whole<T: DeserializeOwned>(&mut self, place: &str, blocks: Vec<Block>) -> Option<T> {
        let block = self.code(place, blocks)?;
        self.part(place, &block, &[], &json!({}))
    }

    /// A block of JSON laid over `rest`. It may have only these keys, if there are any.
    pub(super) fn part<T: DeserializeOwned>(
        &mut self,
        place: &str,
        block: &Block,
        keys: &[&str],
        rest: &Value,
    ) -> Option<T> {
        let part = self.object(place, block).and_then(|fields| {
            let mut whole = rest.clone();
            for (key, value) in fields {
                match keys.is_empty() || keys.contains(&key.as_str()) {
                    true => whole[key] = value,
                    false => self.fault(&within(place, &key), format!("{key:?} is not one of {}", keys.join(", "))),
                }
            }
            self.typed(place, block, whole)
        });
        if part.is_none() {
            let names = NAME.captures_iter(&block.text).filter_map(|found| found.get(1).or(found.get(2)));
            self.unread_names.extend(names.map(|name| name.as_str().to_owned()));
        }
        part
    }

    fn object(&mut self, place: &str, block: &Block) -> Option<serde_json::Map<String, Value>> {
        let parsed = serde_json::from_str(&block.text).inspect_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            self.at(block.line + error.line().saturating_sub(1), format!("this is not a valid JSON object: {cause}"));
        });
        let fields = parsed.ok()?;
        let line_starts = block.text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let (source, lines, mistakes) = (block.text.as_str(), &mut self.lines, &mut self.mistakes);
        Mapper { source, line_starts, first_line: block.line, lines, mistakes }.map(place, source);
        Some(fields)
    }

    /// Each member that cannot be read is reported and taken out, so that the ones after it are reported too.
    fn typed<T: DeserializeOwned>(&mut self, place: &str, block: &Block, mut whole: Value) -> Option<T> {
        const MOST_PER_BLOCK: usize = 50;
        let mut taken_from: HashMap<String, usize> = HashMap::new();
        for _ in 0..MOST_PER_BLOCK {
            let error = match serde_path_to_error::deserialize(&whole) {
                Ok(part) => return taken_from.is_empty().then_some(part),
                Err(error) => error,
            };
            let mut steps = Vec::from_iter(error.path().iter().map(|step| step.to_string().replace(['[', ']'], "")));
            let [key, member, ..] = &mut steps[..] else {
                match steps.first() {
                    Some(key) => self.fault(&within(place, key), format!("{key}: {}", error.inner())),
                    None => self.at(block.line, error.inner()),
                }
                return None;
            };
            let taken = taken_from.entry(key.clone()).or_default();
            match (&mut whole[&*key], member.parse::<usize>()) {
                (Value::Array(items), Ok(index)) if index < items.len() => {
                    items.remove(index);
                    *member = (index + *taken).to_string();
                }
                (Value::Object(fields), _) if is_map(key) => drop(fields.shift_remove(member)),
                _ => drop(whole.as_object_mut()?.shift_remove(key)),
            }
            *taken += 1;
            self.fault(&within(place, &steps.join("/")), error.inner());
        }
        None
    }
}

/// Its members are named by the plan, so that the rest stand without one of them.
fn is_map(key: &str) -> bool {
    ["endpoints", "pages", "schemas"].contains(&key)
}

/// What follows a label and its space.
pub fn after<'a>(label: &str, text: &'a str) -> Option<&'a str> {
    let rest = text.get(label.len()..).filter(|_| text[..label.len()].eq_ignore_ascii_case(label))?;
    Some(rest.strip_prefix(' ').unwrap_or(rest))
}
