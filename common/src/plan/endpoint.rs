//! An endpoint as an outline writes it: `GET /todos/{id} @user`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoint {
    pub method: String,
    pub path: String,
    pub guard: Option<String>,
    /// Written `@user?`: anonymous callers are let in too.
    pub guard_optional: bool,
}

static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let segment = r"(?:[A-Za-z0-9._~@-]+|\{[A-Za-z_][A-Za-z0-9_]*\})";
    Regex::new(&format!(r"^(GET|POST|PUT|PATCH|DELETE) +(/|(?:/{segment})+)(?: +@([A-Za-z0-9]+)(\?)?)?$"))
        .expect("the pattern is valid")
});

impl Endpoint {
    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        parameters(&self.path)
    }

    /// What a router sees: the method and the path, with its parameters' names taken out.
    pub fn route(&self) -> String {
        route(&self.method, &self.path)
    }
}

pub(super) fn parameters(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
}

/// Also understands the `:id` and `<id>` that PRDs write.
pub fn route(method: &str, path: &str) -> String {
    let segments = path.trim_end_matches('/').split('/').map(|s| if s.starts_with(['{', ':', '<']) { "{}" } else { s });
    format!("{method} {}", segments.collect::<Vec<_>>().join("/"))
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = SYNTAX.captures(text.trim()).ok_or_else(|| {
            format!("{text:?} is not like `GET /things/{{id}} @guard`; a parameter is a whole segment, and there is no query")
        })?;
        Ok(Self {
            method: parts[1].to_owned(),
            path: parts[2].to_owned(),
            guard: parts.get(3).map(|name| name.as_str().to_owned()),
            guard_optional: parts.get(4).is_some(),
        })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        let mark = if self.guard_optional { "?" } else { "" };
        self.guard.iter().try_for_each(|guard| write!(f, " @{guard}{mark}"))
    }
}

impl From<Endpoint> for String {
    fn from(endpoint: Endpoint) -> Self {
        endpoint.to_string()
    }
}
