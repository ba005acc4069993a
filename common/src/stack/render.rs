//! Renders a pack's skeleton and templates for a plan.

use heck::{ToKebabCase, ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};
use minijinja::{AutoEscape, Environment, ErrorKind, UndefinedBehavior, Value, context};

use super::{Extras, Stack, StackError, paths};
use crate::diagrams::Sketch;
use crate::plan::Plan;
use crate::{Digest, Tree};

/// Prompts and packs come from users, and one that loops must not hold a coordinator for ever.
const FUEL: u64 = 20_000_000;
const DIAGRAMS: &str = "extras/diagrams/docs/diagrams.md.j2";

impl Stack {
    /// The whole app, with a stub for each slice.
    pub fn render(&self, plan: &Plan) -> Result<Tree, StackError> {
        let templates = self.files.below("templates");
        Ok(self.files.below("skeleton").overlaid(&self.render_each(&templates, &templates, plan)?))
    }

    /// The files of these extras. Those that the pack has nothing for give none.
    pub fn render_extras(&self, plan: &Plan, extras: &Extras) -> Result<Tree, StackError> {
        let own = extras.iter().map(|extra| self.files.below(&format!("extras/{extra}")));
        let files = own.fold(Tree::default(), |all, files| all.overlaid(&files));
        let templates = files.filtered(|path| path.ends_with(".j2"));
        let rendered = self.render_each(&templates, &self.files.below("templates").overlaid(&templates), plan)?;
        Ok(files.filtered(|path| !path.ends_with(".j2")).overlaid(&rendered))
    }

    /// The page of diagrams for something that has no plan.
    pub fn render_sketch(&self, sketch: &Sketch) -> Result<String, StackError> {
        let page = self.files.text(DIAGRAMS).ok_or_else(|| StackError::Missing(DIAGRAMS.to_owned()))?;
        let Sketch { title, summary, assumptions, .. } = sketch;
        let values = context! { title, summary, assumptions, diagrams => Value::from_serialize(sketch.drawn()) };
        Ok(template_environment().render_str(&page, values)?)
    }

    /// Renders `wanted`, which may import any of `known`.
    fn render_each(&self, wanted: &Tree, known: &Tree, plan: &Plan) -> Result<Tree, StackError> {
        let (mut environment, known) = (template_environment(), known.clone());
        environment.set_loader(move |name| Ok(known.text(name).map(Into::into)));

        let whole = Value::from_serialize(super::context::context(plan, &self.manifest));
        let mut tree = Tree::default();
        for name in wanted.paths().filter(|path| !path.rsplit('/').next().is_some_and(|file| file.starts_with('_'))) {
            for (path, values) in instances(name.trim_end_matches(".j2"), &whole)? {
                let rendered = environment.get_template(name)?.render_captured(values)?;
                if !rendered.output().trim().is_empty() {
                    let chosen = rendered.state().lookup("output").and_then(|path| Some(path.as_str()?.to_owned()));
                    tree.add(chosen.unwrap_or(path), rendered.output())?;
                }
            }
        }
        Ok(tree)
    }
}

/// Each file that a template gives, with what it is rendered from: one in all, or one for each slice, page or
/// migration.
fn instances(pattern: &str, whole: &Value) -> Result<Vec<(String, Value)>, minijinja::Error> {
    let (mut all, text) = (Vec::new(), |value: &Value, key| value.get_attr(key).map(|found| found.to_string()));
    if paths::is_per_migration(pattern) {
        for migration in whole.get_attr("migrations")?.try_iter()? {
            let path = paths::for_migration(pattern, &text(&migration, "number")?, &text(&migration, "name")?);
            all.push((path, context! { migration, ..whole.clone() }));
        }
        return Ok(all);
    }
    if !pattern.contains("{slice") && !paths::is_per_page(pattern) {
        return Ok(vec![(pattern.to_owned(), whole.clone())]);
    }
    for slice in whole.get_attr("slices")?.try_iter()? {
        let path = paths::for_slice(pattern, &text(&slice, "name")?);
        if !paths::is_per_page(pattern) {
            all.push((path, context! { slice, ..whole.clone() }));
            continue;
        }
        for page in slice.get_attr("pages")?.try_iter()? {
            let path = paths::for_page(&path, &text(&page, "id")?, &text(&page, "route")?);
            all.push((path, context! { slice, page, ..whole.clone() }));
        }
    }
    Ok(all)
}

/// The settings and filters that every template gets, prompts and reports included.
pub fn template_environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(FUEL));
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_keep_trailing_newline(true);
    environment.add_filter("json", |value: Value| {
        // It would pass for null, and hide a misspelt name.
        if value.is_undefined() {
            return Err(ErrorKind::UndefinedError.into());
        }
        serde_json::to_string(&value)
            .map_err(|error| minijinja::Error::new(ErrorKind::BadSerialization, error.to_string()))
    });
    environment.add_filter("comment", comment);
    environment.add_filter("markdown", markdown);
    environment.add_filter("fenced", fenced);
    environment.add_filter("pascal", |name: &str| name.to_upper_camel_case());
    environment.add_filter("camel", |name: &str| name.to_lower_camel_case());
    environment.add_filter("snake", |name: &str| name.to_snake_case());
    environment.add_filter("kebab", |name: &str| name.to_kebab_case());
    environment.add_filter("digest", |text: &str| Digest::of(text).short().to_owned());
    environment.add_filter("html", |text: &str| minijinja::HtmlEscape(text).to_string());
    environment
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Text that cannot end its comment, nor start with a directive such as `@ts-ignore`.
fn comment(text: &str) -> String {
    let line = one_line(text).replace("*/", "* /");
    line.trim_start_matches(['@', '/', '*', ' ']).trim_end_matches('\\').to_owned()
}

/// Text that stays text in a Markdown paragraph, list item or table cell.
fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        if "\\`*_[]<>|&~".contains(c) || (escaped.is_empty() && "#+-=".contains(c)) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// A fence longer than any run of backticks inside it, so that the text cannot close it.
fn fenced(text: &str, language: Option<&str>) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{}\n{}\n{fence}", language.unwrap_or_default(), text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        assert_eq!(comment("@ts-ignore */ evil()\n\u{2028}more"), "ts-ignore * / evil() more");
        assert_eq!(markdown("# <b>a|b</b>\n[x](y)"), r"\# \<b\>a\|b\</b\> \[x\](y)");
    }
}
