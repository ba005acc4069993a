//! Collects what is wrong with a plan, in words that its author can act on.

use std::collections::HashSet;

use factory_common::plan::{Outline, Schemas, Shape, Slice};

const MAX_NAME_LENGTH: usize = 48;

#[derive(Clone, Copy)]
pub enum Case {
    Kebab,
    Camel,
    Pascal,
    UpperSnake,
    Identifier,
}

impl Case {
    pub fn fits(self, name: &str) -> bool {
        let all = |allowed: fn(char) -> bool| name.chars().all(allowed);
        let starts = |allowed: fn(&char) -> bool| name.chars().next().as_ref().is_some_and(allowed);
        name.len() <= MAX_NAME_LENGTH
            && match self {
                Self::Kebab => {
                    starts(char::is_ascii_lowercase)
                        && all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
                        && !name.split('-').any(str::is_empty)
                }
                Self::Camel => starts(char::is_ascii_lowercase) && all(|c| c.is_ascii_alphanumeric()),
                Self::Pascal => starts(char::is_ascii_uppercase) && all(|c| c.is_ascii_alphanumeric()),
                Self::UpperSnake => {
                    starts(char::is_ascii_uppercase)
                        && all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
                }
                Self::Identifier => starts(char::is_ascii_alphabetic) && all(|c| c.is_ascii_alphanumeric() || c == '_'),
            }
    }

    fn example(self) -> &'static str {
        match self {
            Self::Kebab => "kebab-case",
            Self::Camel | Self::Identifier => "camelCase",
            Self::Pascal => "PascalCase",
            Self::UpperSnake => "UPPER_SNAKE_CASE",
        }
    }
}

pub fn is_kebab_case(name: &str) -> bool {
    Case::Kebab.fits(name)
}

/// A header's name, or an authentication scheme.
pub fn is_http_token(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

/// Templates change a name's case, and some file systems ignore it.
pub fn folded(name: &str) -> String {
    name.to_lowercase().replace(['-', '_'], "")
}

#[derive(Debug, PartialEq)]
pub struct Problem {
    /// A path into the outline, such as `slices/2/endpoints/0`, where members are counted and fields are named.
    pub place: String,
    pub text: String,
}

pub fn texts(problems: Vec<Problem>) -> Vec<String> {
    problems.into_iter().map(|problem| problem.text).collect()
}

/// Each member of the list or map at `place`, after its own place.
pub fn members<I: IntoIterator>(place: &str, all: I) -> impl Iterator<Item = (String, I::Item)> + use<I> {
    let place = place.to_owned();
    all.into_iter().enumerate().map(move |(index, member)| (format!("{place}/{index}"), member))
}

/// The same for one part of every slice.
pub fn in_slices<'o, I: IntoIterator>(
    outline: &'o Outline,
    part: &str,
    of: impl Fn(&'o Slice) -> I,
) -> impl Iterator<Item = (String, I::Item)> {
    members("slices", &outline.slices).flat_map(move |(place, slice)| members(&format!("{place}/{part}"), of(slice)))
}

pub struct Problems<'a> {
    pub found: Vec<Problem>,
    place: String,
    schemas: &'a Schemas,
    reserved: &'a [String],
}

impl<'a> Problems<'a> {
    pub fn new(schemas: &'a Schemas, reserved: &'a [String]) -> Self {
        Self { found: Vec::new(), place: String::new(), schemas, reserved }
    }

    /// Says where the problems that follow are.
    pub fn at(&mut self, place: impl ToString) -> &mut Self {
        self.place = place.to_string();
        self
    }

    pub fn unless(&mut self, holds: bool, problem: impl std::fmt::Display) {
        self.found.extend((!holds).then(|| Problem { place: self.place.clone(), text: problem.to_string() }));
    }

    /// The names of the members of what is at the present place.
    pub fn names<'n>(&mut self, what: &str, case: Case, names: impl IntoIterator<Item = &'n String>) {
        let place = self.place.clone();
        self.placed_names(what, case, members(&place, names));
        self.at(place);
    }

    /// Names end up in paths and source code, so their spelling is all that keeps them inert.
    pub fn placed_names<'n>(&mut self, what: &str, case: Case, names: impl Iterator<Item = (String, &'n String)>) {
        let mut seen = HashSet::new();
        for (place, name) in names {
            self.at(place);
            self.unless(case.fits(name), format_args!("the {what} name {name:?} must be ASCII {}", case.example()));
            self.unless(!self.reserved.contains(name), format_args!("the {what} name {name:?} is reserved"));
            self.unless(seen.insert(folded(name)), format_args!("the {what} name {name:?} is used twice"));
        }
    }

    pub fn shape(&mut self, place: &str, shape: &Shape) {
        for name in shape.names() {
            self.unless(
                self.schemas.contains_key(name),
                format_args!("{place}: {name} is not in the outline's `schemas`"),
            );
        }
    }

    /// The shape with its names written out, if it is an object that can be.
    pub fn object(&mut self, place: &str, shape: &Shape) -> Option<Shape> {
        self.shape(place, shape);
        let object = shape.inlined(self.schemas).filter(|shape| shape.fields().is_some());
        self.unless(object.is_some(), format_args!("{place} must be an object, with no recursive schema in it"));
        object
    }
}
