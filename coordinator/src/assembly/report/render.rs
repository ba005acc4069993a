//! The report's files.

use base64::prelude::{BASE64_STANDARD, Engine};
use factory_common::Tree;
use factory_common::plan::line_ranges;
use factory_common::records::{FOLDER, to_json};
use factory_common::stack::template_environment;
use minijinja::{AutoEscape, Environment, Value, context};
use sha2::{Digest, Sha256};

use super::Report;

const STYLE: &str = include_str!("../../../templates/report.css");
const TEMPLATES: [(&str, &str); 5] = [
    ("report.html", include_str!("../../../templates/report.html")),
    ("report-parts.html", include_str!("../../../templates/report-parts.html")),
    ("report.md", include_str!("../../../templates/report.md")),
    ("spec.md", include_str!("../../../templates/spec.md")),
    ("unverified.md", include_str!("../../../templates/unverified.md")),
];

impl Report<'_> {
    /// The report, and for a new app that is not verified a warning where nobody can miss it.
    pub fn files(&self, head: &Tree) -> anyhow::Result<Tree> {
        let (environment, mut files) = (environment()?, Tree::default());
        // The page's policy allows this one style sheet, by its digest.
        let values = context! {
            style => Value::from_safe_string(STYLE.to_owned()),
            style_digest => Value::from_safe_string(BASE64_STANDARD.encode(Sha256::digest(STYLE))),
            ..Value::from_serialize(self)
        };
        let render = |name| environment.get_template(name)?.render(&values);
        files.add(format!("{FOLDER}/report.json"), to_json(self)?)?;
        for name in ["report.html", "report.md"].into_iter().chain(self.spec.as_ref().map(|_| "spec.md")) {
            files.add(format!("{FOLDER}/{name}"), render(name)?)?;
        }
        if !self.verdict.verified && self.change.is_none() {
            files.add("README.md", render("unverified.md")? + &head.text("README.md").unwrap_or_default())?;
        }
        Ok(files)
    }
}

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = template_environment();
    environment
        .set_auto_escape_callback(|name| if name.ends_with(".html") { AutoEscape::Html } else { AutoEscape::None });
    // No user writes these templates, and a long PRD must not keep an app from being delivered.
    environment.set_fuel(None);
    environment.add_filter("thousands", thousands);
    // Many a call costs less than a cent.
    environment.add_filter("dollars", |microusd: u64| format!("${:.4}", microusd as f64 / 1e6));
    environment.add_filter("line_ranges", |lines: &str| {
        Vec::from_iter(line_ranges(lines).map(|it| vec![*it.start(), *it.end()]))
    });
    TEMPLATES.into_iter().try_for_each(|(name, source)| environment.add_template(name, source))?;
    Ok(environment)
}

fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        above => format!("{},{:03}", thousands(above), number % 1000),
    }
}
