//! What can be rendered for an app beside its code, and what those templates need to know about hosting it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Each is a folder under a pack's `extras/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Extra {
    Docs,
    Diagrams,
    Devcontainer,
    Terraform,
    Cdk,
}

pub type Extras = BTreeSet<Extra>;

impl Extra {
    pub const ALL: [Self; 5] = [Self::Docs, Self::Diagrams, Self::Devcontainer, Self::Terraform, Self::Cdk];

    pub fn name(self) -> &'static str {
        match self {
            Self::Docs => "docs",
            Self::Diagrams => "diagrams",
            Self::Devcontainer => "devcontainer",
            Self::Terraform => "terraform",
            Self::Cdk => "cdk",
        }
    }

    /// An app gets these unless it declines them, so a pack that has nothing for one is no error.
    pub fn is_default(self) -> bool {
        !matches!(self, Self::Terraform | Self::Cdk)
    }
}

impl fmt::Display for Extra {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Extra {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|extra| extra.name() == name);
        known
            .ok_or_else(|| format!("no extra is called {name:?}; choose from {}", Self::ALL.map(Self::name).join(", ")))
    }
}

/// How an app runs in production.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hosting {
    pub api: Option<Container>,
    /// It reaches the API at `$API_URL`.
    pub pages: Option<Container>,
    /// The path under which the pages pass requests on to the API, such as `/api`.
    pub api_proxy: Option<String>,
    pub database: Option<Database>,
    /// Settings of the API for which any long random value will do.
    #[serde(default)]
    pub generated: Vec<String>,
}

/// Paths are from the app's root.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Container {
    pub dockerfile: String,
    pub context: String,
    pub port: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Database {
    pub kind: DatabaseKind,
    /// The setting that holds its URL.
    pub setting: String,
    /// On Supabase, the role that the migrations create for the API to sign in as.
    pub role: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DatabaseKind {
    Mongodb,
    Supabase,
}
