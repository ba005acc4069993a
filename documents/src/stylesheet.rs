//! As much of a page's own CSS as tells whether a reader sees an element.

use std::sync::LazyLock;

use regex::Regex;
use scraper::{ElementRef, Selector};

use crate::pattern;

/// Comments, and at-rules, which hold for some screens only.
static CONDITIONAL: LazyLock<Regex> = pattern!(r"(?s)/\*.*?\*/|<!--|-->|@[^{};]*(?:;|\{(?:[^{}]*\{[^{}]*\})*[^{}]*\})");
static RULE: LazyLock<Regex> = pattern!(r"([^{}]+)\{([^{}]*)\}");
const PROPERTIES: [&str; 6] =
    ["display", "visibility", "opacity", "font-size", "text-decoration", "text-decoration-line"];

type Declarations = Vec<(String, String)>;

pub struct Stylesheet(Vec<(Selector, Declarations)>);

pub enum Look {
    Plain,
    Struck,
    Hidden,
}

impl Stylesheet {
    pub fn parse(css: &str) -> Self {
        let css = CONDITIONAL.replace_all(css, "");
        let rules = RULE.captures_iter(&css).filter_map(|rule| {
            let declarations = Some(declarations(&rule[2])).filter(|found| !found.is_empty())?;
            Some((Selector::parse(&rule[1]).ok()?, declarations))
        });
        Self(rules.collect())
    }

    /// The last rule that matches wins, whatever its specificity.
    pub fn look(&self, element: ElementRef<'_>) -> Look {
        let inline = declarations(element.attr("style").unwrap_or_default());
        let matching = self.0.iter().filter(|(selector, _)| selector.matches(&element));
        let all: Vec<_> = matching.flat_map(|(_, declarations)| declarations).chain(&inline).collect();
        let last = |start: &str| all.iter().rfind(|(name, _)| name.starts_with(start)).map_or("", |(_, value)| value);
        let is_zero = |value: &str| value.trim_end_matches(|c: char| !c.is_ascii_digit()).parse() == Ok(0.0);
        // Layouts set a container's font size to zero, and its children's back.
        let has_no_size = is_zero(last("font-size")) && element.child_elements().next().is_none();
        let is_hidden = last("display") == "none" || last("visibility") == "hidden" || is_zero(last("opacity"));
        if is_hidden || has_no_size || element.attr("hidden").is_some_and(|how| how != "until-found") {
            Look::Hidden
        } else if last("text-decoration").contains("line-through") {
            Look::Struck
        } else {
            Look::Plain
        }
    }
}

fn declarations(block: &str) -> Declarations {
    let block = block.to_lowercase().replace("!important", "");
    let pairs = block.split(';').filter_map(|declaration| declaration.split_once(':'));
    let known = pairs.filter(|(name, _)| PROPERTIES.contains(&name.trim()));
    known.map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned())).collect()
}
