//! Applies a planner's JSON merge patch (RFC 7386) to an outline. Lists of named things are patched by
//! name, so that a patch says only what changes.

use factory_common::plan::Outline;
use serde_json::{Map, Value};

const NAMED_LISTS: [&str; 5] = ["entities", "settings", "services", "guards", "slices"];

pub fn apply(outline: &Outline, patch: &Value) -> Result<Outline, String> {
    let (mut whole, mut patch) = (serde_json::to_value(outline).map_err(|cause| cause.to_string())?, patch.clone());
    // A list in a patch would replace the whole list, and silently drop all that it left out.
    each_list(&mut patch, &by_name)?;
    each_list(&mut whole, &by_name)?;
    json_patch::merge(&mut whole, &patch);
    each_list(&mut whole, &as_list)?;
    serde_path_to_error::deserialize(whole).map_err(|error| format!("outline.{error}"))
}

type Convert<'a> = &'a dyn Fn(Value, &str) -> Result<Value, String>;

fn each_list(outline: &mut Value, convert: Convert<'_>) -> Result<(), String> {
    let convert_in = |holder: &mut Value, key: &str, naming: &str| {
        let Some(list) = holder.get_mut(key) else { return Ok(()) };
        convert(list.take(), naming).map(|converted| *list = converted).map_err(|why| format!("`{key}`: {why}"))
    };
    let slices = outline.get_mut("slices").map(members).unwrap_or_default();
    slices.into_iter().try_for_each(|slice| convert_in(slice, "requirements", "id"))?;
    outline.get_mut("spec").map_or(Ok(()), |spec| convert_in(spec, "features", "name"))?;
    NAMED_LISTS.into_iter().try_for_each(|key| convert_in(outline, key, "name"))
}

fn members(list: &mut Value) -> Vec<&mut Value> {
    match list {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(items) => items.values_mut().collect(),
        _ => Vec::new(),
    }
}

fn by_name(list: Value, naming: &str) -> Result<Value, String> {
    let Value::Array(items) = list else { return Ok(list) };
    let named = |item: Value| Some((item.get(naming)?.as_str()?.to_owned(), item));
    let named: Option<Map<_, _>> = items.into_iter().map(named).collect();
    named.map(Value::Object).ok_or_else(|| format!("give an object, with each member under its {naming}"))
}

fn as_list(named: Value, naming: &str) -> Result<Value, String> {
    let Value::Object(items) = named else { return Err("it must be an object".to_owned()) };
    let item = |(name, item): (String, Value)| match item {
        Value::Object(mut fields) => {
            fields.insert(naming.to_owned(), name.into());
            Ok(Value::Object(fields))
        }
        _ => Err(format!("{name} must be an object, or null to remove it")),
    };
    items.into_iter().map(item).collect()
}
