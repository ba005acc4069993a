//! The values that the user gives the app for production. No message ever holds one.

use std::collections::BTreeMap;
use std::path::Path;

use factory_common::plan::Setting;
use factory_common::program::Fatal;
use factory_common::stack::DatabaseKind;
use regex::Regex;
use serde_json::Value;

use super::survey::Survey;
use super::{blueprint, fly, supabase};
use crate::checkout::App;
use crate::request;
use crate::work_tree::Why;

/// Without it, a shell's own `JWT_SECRET`, or the key of Factory's model, would go live because of its name.
pub const PREFIX: &str = "FACTORY_APP_";

pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    /// The environment outranks the file. An empty value is no value.
    pub fn read(file: Option<&Path>, root: &Path, app: &App) -> Result<Self, Fatal> {
        let mut given = file.map(|file| read_file(file, root, app)).transpose()?.unwrap_or_default();
        for (name, value) in std::env::vars_os() {
            let Some(name) = name.to_str().and_then(|name| name.strip_prefix(PREFIX)) else { continue };
            let value = value.into_string().map_err(|_| Fatal::BadInput(format!("{PREFIX}{name} is not UTF-8")))?;
            given.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
        }
        given.retain(|_, value| !value.is_empty());
        given.iter().try_for_each(|(name, value)| check(name, value, app))?;
        Ok(Self(given))
    }

    pub fn values(&self) -> impl Iterator<Item = &String> {
        self.0.values()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Those with no default that are neither given now nor live from an earlier deploy.
    pub fn missing(&self, App { checkout, stack, .. }: &App, survey: &Survey) -> Vec<String> {
        let generated = stack.manifest.hosting.as_ref().map_or(&[][..], |hosting| &hosting.generated);
        let required = checkout.plan.outline.all_settings().into_iter().filter(|setting| setting.default.is_none());
        let is_had = |name: &String| self.has(name) || survey.api_secrets.contains(name) || generated.contains(name);
        required.map(|setting| setting.name).filter(|name| !is_had(name)).collect()
    }
}

pub fn require(missing: &[String]) -> Result<(), Fatal> {
    let Some(first) = missing.first() else { return Ok(()) };
    Err(Fatal::BadInput(format!(
        "the app needs {}; give each in a file, with `factoryctl deploy DIR --env-file FILE`, or in the environment, \
         as in {PREFIX}{first}. Nothing was changed",
        missing.join(", ")
    )))
}

fn read_file(file: &Path, root: &Path, app: &App) -> Result<BTreeMap<String, String>, Fatal> {
    let (text, shown) = (request::read_text("the settings file", file)?, file.display());
    if let Some(inside) = file.canonicalize().ok().as_deref().and_then(|whole| whole.strip_prefix(root).ok())
        && !app.left_out.iter().any(|left| left.why == Why::Ignored && inside.starts_with(&left.path))
    {
        return Err(Fatal::BadInput(format!("{shown} is in the app, where git does not ignore it; keep it elsewhere")));
    }
    parse(&text).map_err(|why| Fatal::BadInput(format!("{shown}: {why}")))
}

/// Values are taken as they stand, less any quotes around them, since a password may hold `$` or `#`.
fn parse(text: &str) -> Result<BTreeMap<String, String>, String> {
    let entry = r#"^(?:export +)?(\w+) *= *(?:"(.*?)"(?:\s+#.*)?|'(.*?)'(?:\s+#.*)?|(|[^"'].*?)(?:\s+#(?:\s.*)?)?)$"#;
    let (entry, text) = (Regex::new(entry).expect("the pattern is valid"), text.replace("\r\n", "\n"));
    let lines = text.split(['\n', '\r']).map(str::trim).zip(1..);
    let read = |(line, number): (&str, u32)| match entry.captures(line) {
        None => Err(format!("line {number} is not NAME=value")),
        Some(found)
            if found.get(4).is_some_and(|bare| bare.as_str().split_whitespace().any(|word| word.starts_with('#'))) =>
        {
            Err(format!("the # on line {number} may or may not start a comment; put the value in quotes"))
        }
        Some(found) => {
            let (_, [name, value]) = found.extract();
            Ok((name.to_owned(), value.to_owned()))
        }
    };
    lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(read).collect()
}

fn check(name: &str, value: &str, app: &App) -> Result<(), Fatal> {
    let hosting = blueprint::hosting_of(&app.stack)?;
    let database = hosting.database.as_ref().map(|database| (database.kind, database.setting == name));
    let planned = app.checkout.plan.outline.all_settings().into_iter().find(|setting| setting.name == name);
    let is_local = Regex::new(r"[/@,](localhost|127\.[\d.]+|\[::1\])([:/,]|$)").expect("the pattern is valid");
    let why = match (database, planned) {
        _ if name.is_empty() || !name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_') => "is not a plain name",
        _ if hosting.api.is_none() => "has no server to read it",
        _ if ["HOST", "PORT", supabase::URL].contains(&name) => "is set by the deploy; leave it out",
        (Some((DatabaseKind::Supabase, true)), _) => "is set by the deploy; leave it out",
        _ if value.contains("://") && is_local.is_match(value) => {
            "points at this machine, which the live app cannot reach"
        }
        (_, Some(setting)) if setting.secret && setting.test_value.as_deref() == Some(value) => {
            "has the value that the tests use, which is no secret"
        }
        (_, Some(setting)) if !fits(&setting, value) => "does not fit its type in the plan",
        _ => return fly::secret_line(name, value).map(drop),
    };
    Err(Fatal::BadInput(format!("the setting {name} {why}")))
}

fn fits(Setting { shape, .. }: &Setting, value: &str) -> bool {
    shape.admits(&value.into()) || serde_json::from_str::<Value>(value).is_ok_and(|parsed| shape.admits(&parsed))
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_comment_is_never_part_of_a_value() {
        let read = parse("# Live\rA=p#ss$ # the key\r\nB=\"a # b\"  #why\nC=\n").unwrap();
        assert_eq!(Vec::from_iter(read.values()), ["p#ss$", "a # b", ""]);
        for unclear in ["A=b #c", "A= # unset"] {
            assert!(parse(unclear).unwrap_err().contains("put the value in quotes"));
        }
    }
}
