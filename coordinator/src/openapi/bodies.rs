//! Turns the bodies of requests and responses into shapes.

use factory_common::plan::{JSON, Operation, Shape};
use serde_json::{Value, json};

use super::errors::ErrorBody;
use super::operations::NOT_BUILT;
use super::schemas::Way;
use super::{Importer, entries, words};

impl Importer<'_> {
    pub(super) fn responses(&mut self, written: &Value, operation: &mut Operation) -> anyhow::Result<()> {
        let mut successes = Vec::new();
        for (status, response) in entries(written).filter(|(status, _)| !status.starts_with("x-")) {
            let response = self.document.resolved(response)?;
            if status.starts_with(['2', '3']) {
                successes.push((status.to_uppercase().replace('X', "0").parse::<u16>().unwrap_or_default(), response));
                continue;
            }
            let schema =
                media(response).filter(|(kind, _)| is_json(kind)).map_or(Value::Null, |(_, m)| m["schema"].clone());
            self.error_bodies.push(ErrorBody { place: self.place.clone(), status: status.clone(), schema });
            // Any operation may answer 500, and a range names no one status.
            match status.parse::<u16>() {
                Ok(status @ (400..=499 | 502..=599)) => {
                    drop(operation.errors.insert(status, words(&response["description"])))
                }
                Ok(..400 | 501 | 600..) => self.lose(format!("status {status}"), NOT_BUILT),
                _ => {}
            }
        }
        successes.sort_by_key(|(status, _)| *status >= 300);
        let (status, main) = match successes.first() {
            Some(first) => *first,
            None => {
                self.lose("operation with no success status", "It answers 200, with no body.");
                (200, &Value::Null)
            }
        };
        operation.status = status;
        (operation.response, operation.response_type) =
            self.content(main, Way::Response)?.filter(|_| status != 204).unzip();
        operation.response_type.take_if(|media_type| media_type == JSON);
        operation.response_headers = entries(&main["headers"]).map(|(name, _)| name.clone()).collect();
        let schema = |response| media(response).map(|(_, media)| &media["schema"]);
        for (status, other) in successes.into_iter().skip(1) {
            match schema(other) == schema(main) {
                true => operation.other_statuses.push(status),
                false => self.lose("second success with another body", "Only the first is built."),
            }
        }
        Ok(())
    }

    /// The shape and the media type of a request's or a response's body.
    pub(super) fn content(&mut self, holder: &Value, way: Way) -> anyhow::Result<Option<(Shape, String)>> {
        let Some((kind, chosen)) = media(holder) else { return Ok(None) };
        if entries(&holder["content"]).count() > 1 {
            self.lose("choice of media types", "Only JSON is built, or else the first.");
        }
        for key in ["links", "encoding"].into_iter().filter(|key| holder.get(key).or(chosen.get(key)).is_some()) {
            self.lose(format!("`{key}`"), NOT_BUILT);
        }
        if is_json(kind) && ![JSON, "*/*"].contains(&kind) {
            self.lose(format!("media type {kind}"), "It is sent as application/json.");
        }
        if is_json(kind) || (way == Way::Request && kind.contains("form")) {
            return Ok(Some((self.shape(&chosen["schema"], way)?, if is_json(kind) { JSON } else { kind }.to_owned())));
        }
        let mut schema = self.merged(&chosen["schema"])?;
        if schema.get("type").is_some_and(|own| own != "string") {
            self.lose("structure of a body that is not JSON", "It is taken as text or as a file.");
        }
        if schema["type"] != "string" {
            schema = json!({"format": (!kind.starts_with("text/")).then_some("binary")});
        }
        Ok(Some((self.text(&schema), kind.to_owned())))
    }
}

fn is_json(kind: &str) -> bool {
    kind == JSON || kind == "*/*" || kind.ends_with("+json")
}

/// The media type to build, without its parameters.
fn media(holder: &Value) -> Option<(&str, &Value)> {
    let all = entries(&holder["content"]).map(|(kind, media)| (kind.split(';').next().unwrap_or(kind).trim(), media));
    all.min_by_key(|(kind, _)| (*kind != JSON, !is_json(kind)))
}
