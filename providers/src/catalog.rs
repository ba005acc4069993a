//! The table of default models, prices and limits, and how it combines with what a server reports.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::{Error, Model, Price, Provider, Surcharge};

const BUILT_IN: &str = include_str!("../models.toml");

/// What a model can take and what it costs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Tokens of prompt and reply together.
    pub window: u32,
    pub max_output: u32,
    pub price: Price,
    /// Whether it takes images.
    pub sees: bool,
}

/// What a server says about one of its models.
#[derive(Default)]
pub(crate) struct Reported {
    pub window: Option<u32>,
    pub max_output: Option<u32>,
    /// It runs on the user's own hardware, or on a subscription.
    pub free: bool,
}

#[derive(Debug)]
pub(crate) struct Catalog {
    built_in: Table,
    own: Table,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    defaults: BTreeMap<Provider, String>,
    unknown: Entry,
    models: BTreeMap<Model, Entry>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    window: Option<NonZeroU32>,
    max_output: Option<NonZeroU32>,
    price: Option<Rates>,
    long_prompt: Option<Surcharge>,
    cache_breakpoints: Option<bool>,
    sees: Option<bool>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    input: Micros,
    output: Micros,
    cache_read: Option<Micros>,
    cache_write: Option<Micros>,
}

/// An amount that the file gives in dollars.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Micros(u64);

impl TryFrom<f64> for Micros {
    type Error = &'static str;

    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        if !dollars.is_finite() || dollars < 0.0 {
            return Err("a price must be zero or more dollars");
        }
        Ok(Self((dollars * 1e6).round() as u64))
    }
}

impl Table {
    fn parse(text: &str, origin: &str) -> Result<Self, Error> {
        toml::from_str(text).map_err(|error| {
            let line = 1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&b| b == b'\n').count();
            Error::usage(format!("{origin}, line {line}: {}; docs/providers.md shows the format", error.message()))
        })
    }
}

impl Catalog {
    /// The built-in table, under the user's own if there is one.
    pub fn load(path: Option<&str>) -> Result<Self, Error> {
        let read = |path| {
            let text = std::fs::read_to_string(path).map_err(|error| {
                Error::usage(format!("cannot read {path}: {error}; correct or unset FACTORY_MODELS"))
            })?;
            Table::parse(&text, &format!("{path} (FACTORY_MODELS)"))
        };
        let own = path.map(read).transpose()?.unwrap_or_default();
        Ok(Self { built_in: Table::parse(BUILT_IN, "the built-in model table")?, own })
    }

    pub fn default_model(&self, provider: Provider) -> Result<Model, Error> {
        let name = self.find(|table| table.defaults.get(&provider).cloned());
        Model::named(provider, &name.unwrap_or_default())
    }

    /// Whether the user's own table has the model, which vouches for a name that no listing shows.
    pub fn declares(&self, model: &Model) -> bool {
        self.own.models.contains_key(model)
    }

    pub fn takes_cache_breakpoints(&self, model: &Model) -> bool {
        self.field(model, |entry| entry.cache_breakpoints).unwrap_or(model.provider == Provider::Anthropic)
    }

    pub fn window(&self, model: &Model) -> Option<u32> {
        self.field(model, |entry| entry.window).map(u32::from)
    }

    pub fn profile(&self, model: &Model, reported: &Reported) -> Profile {
        let limit = |reported: Option<u32>, pick: fn(&Entry) -> Option<NonZeroU32>| {
            let known = reported.into_iter().chain(self.field(model, pick).map(u32::from)).min();
            known.or_else(|| self.find(|table| pick(&table.unknown)).map(u32::from)).unwrap_or(u32::MAX)
        };
        let window = limit(reported.window, |entry| entry.window);
        // A small window must still leave room for a prompt.
        let max_output = limit(reported.max_output, |entry| entry.max_output).min(window.div_ceil(2));
        let sees = self.field(model, |entry| entry.sees).unwrap_or(model.provider == Provider::Anthropic);
        Profile { window, max_output, price: self.price(model, reported.free), sees }
    }

    fn price(&self, model: &Model, free: bool) -> Price {
        let listed = self.field(model, |entry| entry.price);
        let guess = || self.find(|table| table.unknown.price).filter(|_| !free);
        listed.or_else(guess).map_or_else(Price::default, |rates| Price {
            input: rates.input.0,
            cache_read: rates.cache_read.unwrap_or(rates.input).0,
            cache_write: rates.cache_write.unwrap_or(rates.input).0,
            output: rates.output.0,
            long_prompt: self.field(model, |entry| entry.long_prompt),
            estimated: listed.is_none(),
        })
    }

    fn field<T>(&self, model: &Model, pick: impl Fn(&Entry) -> Option<T>) -> Option<T> {
        self.find(|table| table.models.get(model).and_then(&pick))
    }

    fn find<T>(&self, pick: impl Fn(&Table) -> Option<T>) -> Option<T> {
        pick(&self.own).or_else(|| pick(&self.built_in))
    }
}
