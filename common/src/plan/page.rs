//! A user interface: the pages that an outline lists, how they look, and the designer's contract for each.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{endpoint, is_default};

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}]*)\}").expect("the pattern is valid"));

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    pub path: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Option<String>,
    /// A page that has one is in the navigation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub icon: Option<String>,
}

impl Page {
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        endpoint::parameters(&self.path)
    }

    /// The path as a file's name.
    pub fn route(&self) -> &str {
        Some(self.path.trim_start_matches('/')).filter(|route| !route.is_empty()).unwrap_or("index")
    }
}

/// By page id.
pub type Screens = IndexMap<String, Screen>;

/// All that a page's coder and its tester, who never meet, can rely on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screen {
    pub summary: String,
    pub elements: IndexMap<String, Element>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Element {
    pub role: String,
    /// Its accessible name, in which `{title}` stands for a value.
    #[serde(default)]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub does: String,
}

impl Element {
    pub fn placeholders(&self) -> Vec<String> {
        let found: indexmap::IndexSet<_> = PLACEHOLDER.captures_iter(&self.name).map(|at| at[1].to_owned()).collect();
        found.into_iter().collect()
    }
}

/// The taste profile's design choices, as values that a template can turn into tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    pub accent: String,
    pub neutral: String,
    pub radius: String,
    pub density: String,
    pub font: String,
    pub navigation: String,
    pub theme: String,
    pub icon: String,
}

impl Look {
    /// Each setting that is one of a few words: its name, its value and the words.
    pub fn choices(&self) -> [(&'static str, &str, &'static [&'static str]); 6] {
        [
            ("neutral", &self.neutral, &["cool", "warm", "pure"]),
            ("radius", &self.radius, &["none", "small", "large"]),
            ("density", &self.density, &["compact", "comfortable"]),
            ("font", &self.font, &["sans", "serif", "mono", "rounded"]),
            ("navigation", &self.navigation, &["sidebar", "top"]),
            ("theme", &self.theme, &["system", "light", "dark"]),
        ]
    }
}

impl Default for Look {
    fn default() -> Self {
        let [accent, neutral, radius, density, font, navigation, theme, icon] =
            ["#4f46e5", "cool", "small", "compact", "sans", "sidebar", "system", "sparkles"].map(str::to_owned);
        Self { accent, neutral, radius, density, font, navigation, theme, icon }
    }
}
