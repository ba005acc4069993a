//! What a tool would make, as sentences that do not depend on the tool.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::NAME;

#[derive(Default)]
pub struct Architecture {
    facts: BTreeSet<String>,
    /// Those with a route to an internet gateway.
    pub public_subnets: BTreeSet<String>,
    /// What each security group is attached to.
    pub holders: BTreeMap<String, String>,
}

pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn each(value: &Value) -> impl Iterator<Item = &Value> {
    match value {
        Value::Array(items) => items.iter(),
        Value::Null => [].iter(),
        one => std::slice::from_ref(one).iter(),
    }
}

/// Which part of the app a resource belongs to, by its name.
pub fn owner(name: &str) -> &'static str {
    ["database", "pages", "api"].into_iter().find(|part| name.to_lowercase().contains(part)).unwrap_or("site")
}

fn either(holds: bool, yes: &'static str, no: &'static str) -> &'static str {
    if holds { yes } else { no }
}

/// What leaves an app open is in capitals.
impl Architecture {
    fn note(&mut self, fact: String) {
        self.facts.insert(fact.replace(NAME, "app"));
    }

    pub fn place(&mut self, what: &str, subnets: &Value, has_public_address: bool) {
        assert!(each(subnets).next().is_some(), "{what} is nowhere");
        let is_exposed = each(subnets).any(|subnet| self.public_subnets.contains(&text(subnet)));
        let address = either(has_public_address, "a PUBLIC address", "no public address");
        self.note(format!("{what}: in {} subnets, with {address}", either(is_exposed, "PUBLIC", "private")));
    }

    /// `peer` is a security group or a range of addresses.
    pub fn rule(&mut self, group: &str, is_inward: bool, peer: &Value, [from, to]: [&Value; 2]) {
        assert!(from.is_number() && from == to, "{group} has a rule for more than one port");
        let peer = match text(peer).as_str() {
            "0.0.0.0/0" => either(is_inward, "the PUBLIC", "anywhere").to_owned(),
            "10.0.0.0/16" => "the VPC".to_owned(),
            group => self.holders[group].clone(),
        };
        self.note(format!("{}: port {from} {} {peer}", self.holders[group], either(is_inward, "from", "to")));
    }

    pub fn listener(&mut self, owner: &str, protocol: &Value, port: &Value) {
        self.note(format!("{owner} balancer: serves {} on {port}", text(protocol).to_lowercase()));
    }

    pub fn health_check(&mut self, owner: &str, path: &Value) {
        self.note(format!("{owner} tasks: checked at {}", text(path)));
    }

    pub fn container(&mut self, owner: &str, kind: &str, names: impl Iterator<Item = String>) {
        let names = Vec::from_iter(names.collect::<BTreeSet<_>>());
        if !names.is_empty() {
            self.note(format!("{owner} tasks: {kind} {}", names.join(" ")));
        }
    }

    pub fn secret(&mut self, name: &Value, has_value: bool) {
        self.note(format!("secret {}: {}", text(name), either(has_value, "generated", "empty")));
    }

    pub fn policy(&mut self, owner: &str, document: &Value) {
        let unbounded = each(&document["Statement"]).filter(|it| each(&it["Resource"]).any(|one| one == "*"));
        let actions = unbounded.flat_map(|statement| each(&statement["Action"])).map(text);
        self.note(format!("{owner} role: on any resource, only {}", actions.collect::<Vec<_>>().join(" ")));
    }

    pub fn safeguard(&mut self, what: &str, safeguard: &str, holds: bool) {
        self.note(format!("{what}: {}{safeguard}", either(holds, "", "NOT ")));
    }

    pub fn distribution(&mut self, is_enabled: bool, viewers: &Value) {
        self.note(format!("distribution: {}, {}", either(is_enabled, "PUBLIC", "off"), text(viewers)));
    }
}

/// Both tools are held to one snapshot, so they describe the same thing.
pub fn assert_private_until_asked(pack: &str, private: &Architecture, public: &Architecture) {
    let is_open = |fact: &&String| fact.contains("PUBLIC") || fact.contains("NOT ");
    assert_eq!(private.facts.iter().find(is_open), None);

    let front = if pack == "elysia-mongo" { "api" } else { "pages" };
    let opened = match pack {
        "static-web" => vec!["distribution: PUBLIC, https-only".to_owned()],
        _ => ["in PUBLIC subnets, with a PUBLIC address", "port 443 from the PUBLIC", "serves https on 443"]
            .map(|fact| format!("{front} balancer: {fact}"))
            .to_vec(),
    };
    assert_eq!(Vec::from_iter(&public.facts - &private.facts), opened);
    assert_eq!(public.facts.len(), private.facts.len(), "what it replaces is still there");
    insta::assert_snapshot!(pack, Vec::from_iter(private.facts.iter().cloned()).join("\n"), "what is made by default");
}
