//! Turns security schemes into guards.

use factory_common::plan::{Endpoint, Guard, Shape};
use heck::{ToLowerCamelCase, ToUpperCamelCase};
use serde_json::Value;

use super::{Importer, entries, items, words};
use crate::planner::{Case, is_http_token};

impl Importer<'_> {
    /// False if no guard can stand for its security. Such an operation is left out, and never left open.
    pub(super) fn guard(&mut self, operation: &Value, endpoint: &mut Endpoint) -> anyhow::Result<bool> {
        let choices = operation.get("security").unwrap_or(&self.document.root["security"]);
        let (open, closed): (Vec<&Value>, Vec<_>) = items(choices).partition(|choice| entries(choice).count() == 0);
        for choice in &closed {
            let [(scheme, scopes)] = Vec::from_iter(entries(choice))[..] else { continue };
            let Some(guard) = self.guard_for(scheme)? else { continue };
            (endpoint.guard, endpoint.guard_optional) = (Some(guard), !open.is_empty());
            let scopes: Vec<String> = items(scopes).map(words).collect();
            self.named.notes.extend((!scopes.is_empty()).then(|| format!("Needs the scopes {}.", scopes.join(", "))));
            if closed.len() > 1 {
                self.lose("choice of credentials", "Only the first that goes in a header is taken.");
            }
            return Ok(true);
        }
        Ok(closed.is_empty())
    }

    fn guard_for(&mut self, written: &str) -> anyhow::Result<Option<String>> {
        if let Some(name) = self.guards.get(written) {
            return Ok(Some(name.clone()));
        }
        let described = self.document.resolved(&self.document.root["components"]["securitySchemes"][written])?;
        let word = |key: &str| described[key].as_str().unwrap_or_default();
        let (header, scheme) = match word("type") {
            "http" => ("Authorization", Some(word("scheme").to_upper_camel_case())),
            "apiKey" if word("in") == "header" => (word("name"), None),
            "oauth2" | "openIdConnect" => {
                self.lose("OAuth and OpenID flows", "The app takes a bearer token, and the plan says who issues it.");
                ("Authorization", Some("Bearer".to_owned()))
            }
            "" => anyhow::bail!("{} needs the security scheme {written:?}, which it does not have", self.place),
            _ => return Ok(None),
        };
        if !is_http_token(header) || !scheme.as_deref().is_none_or(is_http_token) {
            return Ok(None);
        }
        let is_other = |own: &&Guard| !own.header.eq_ignore_ascii_case(header) || own.scheme != scheme;
        let taken = self.guards.values().chain(self.pack.guard.iter().filter(is_other).map(|own| &own.name));
        let name = self.free_name(&written.to_lower_camel_case(), Case::Camel, taken);
        self.api.guards.push(Guard {
            name: name.clone(),
            slice: None,
            summary: words(&described["description"]),
            header: header.to_owned(),
            scheme,
            principal: Shape::Any,
        });
        self.guards.insert(written.to_owned(), name.clone());
        Ok(Some(name))
    }
}
