//! Providers and the `provider:name` spelling of a model.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::catalog::Catalog;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Anthropic,
    /// OpenAI itself, or any server that speaks its Chat Completions protocol.
    OpenAi,
    Groq,
    Ollama,
    /// A program on this machine, and so the only one with no server, key or wire format.
    Command,
}

impl Provider {
    pub const ALL: [Self; 5] = [Self::Anthropic, Self::OpenAi, Self::Groq, Self::Ollama, Self::Command];
    pub const SERVERS: [Self; 4] = [Self::Anthropic, Self::OpenAi, Self::Groq, Self::Ollama];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::OpenAi => "openai",
            Self::Groq => "groq",
            Self::Ollama => "ollama",
            Self::Command => "command",
        }
    }

    /// Whether, for all its models, a cached prefix is usable only once one response has begun.
    /// [`Providers::needs_cache_leader`](crate::Providers::needs_cache_leader) answers for one model.
    pub fn needs_cache_leader(self) -> bool {
        self == Self::Anthropic
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Provider {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // The text is not echoed: it may be a key pasted in the wrong place.
        Self::ALL.into_iter().find(|provider| provider.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::usage(
                "unknown provider; write anthropic, openai, groq, ollama or command, alone or as PROVIDER:MODEL",
            )
        })
    }
}

/// A model at a provider, written `provider:name`. The name may hold colons and slashes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Model {
    pub provider: Provider,
    pub name: String,
}

impl Model {
    pub(crate) fn parse(text: &str, default: impl FnOnce(Provider) -> Result<Self, Error>) -> Result<Self, Error> {
        match text.trim().split_once(':') {
            Some((provider, name)) => Self::named(provider.parse()?, name),
            None => default(text.trim().parse()?),
        }
    }

    pub(crate) fn named(provider: Provider, name: &str) -> Result<Self, Error> {
        if name.is_empty() || name.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(Error::usage(format!(
                "the model name is empty or has spaces; write {provider}:MODEL, or {provider} alone for its default"
            )));
        }
        Ok(Self { provider, name: name.to_owned() })
    }
}

/// A bare provider means its built-in default; [`Providers::model`](crate::Providers::model) heeds overrides too.
impl FromStr for Model {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text, |provider| Catalog::load(None)?.default_model(provider))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.provider, self.name))
    }
}

impl TryFrom<String> for Model {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Model> for String {
    fn from(model: Model) -> Self {
        model.to_string()
    }
}
