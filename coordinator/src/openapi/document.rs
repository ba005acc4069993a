//! An OpenAPI document as it was written, and the references within it.

use std::cell::Cell;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::entries;

const MAX_HOPS: usize = 32;
/// References that multiply can make a small document stand for an endless one.
const MAX_STEPS: usize = 300_000;

pub struct Document {
    pub(super) root: Value,
    /// Whether some field is only for requests or only for responses.
    pub(super) has_one_way_fields: bool,
    steps: Cell<usize>,
}

impl Document {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        let root: Value = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).context("it is not valid JSON")?
        } else {
            let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
            serde_saphyr::from_str_with_options(text, options).context("it is not valid YAML")?
        };
        ensure!(root.get("swagger").is_none(), "it is Swagger 2; convert it to OpenAPI 3.0 or 3.1");
        let version = root.get("openapi").context("it has no `openapi` version, so it is not an OpenAPI document")?;
        let version = version.as_str().map_or_else(|| version.to_string(), str::to_owned);
        ensure!(
            matches!(Vec::from_iter(version.split('.'))[..], ["3", "0" | "1", ..]),
            "it is OpenAPI {version}, and only 3.0 and 3.1 are read"
        );
        let has_one_way_fields = text.contains("readOnly") || text.contains("writeOnly");
        Ok(Self { root, has_one_way_fields, steps: Cell::new(0) })
    }

    pub(super) fn take_step(&self) -> anyhow::Result<()> {
        self.steps.set(self.steps.get() + 1);
        ensure!(self.steps.get() <= MAX_STEPS, "with its references written out, it has over {MAX_STEPS} parts");
        Ok(())
    }

    /// Nothing outside the document is ever opened.
    pub(super) fn target(&self, reference: &str) -> anyhow::Result<&Value> {
        let pointer = reference.strip_prefix('#').with_context(|| {
            format!("it refers to {reference:?}, and no other file or address is opened; bundle it into one file")
        })?;
        let pointer = percent_encoding::percent_decode_str(pointer).decode_utf8_lossy();
        self.root.pointer(&pointer).with_context(|| format!("it refers to {reference:?}, which it does not have"))
    }

    /// What a value stands for: itself, unless it is a reference.
    pub(super) fn resolved<'a>(&'a self, mut value: &'a Value) -> anyhow::Result<&'a Value> {
        for _ in 0..MAX_HOPS {
            let Some(reference) = value["$ref"].as_str() else { return Ok(value) };
            value = self.target(reference)?;
        }
        bail!("its reference {} goes round in a circle", value["$ref"])
    }

    /// The path of its first server, such as `/api/v1`, which comes before every other path.
    pub(super) fn base_path(&self) -> String {
        let server = &self.root["servers"][0];
        let mut url = server["url"].as_str().unwrap_or_default().to_owned();
        for (name, variable) in entries(&server["variables"]) {
            url = url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
        }
        let host_and_path = url.split_once("//").map_or(url.as_str(), |(_, rest)| rest);
        host_and_path.find('/').map_or("", |at| host_and_path[at..].trim_end_matches('/')).to_owned()
    }
}
