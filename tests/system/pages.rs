//! The browser as part of the gate, on `static-web`, whose checks are the quickest.

use crate::bench::{Bench, Fixture, assert_has};

const LIST: &str = r#"<div id="items"></div>"#;
const LOOK: &str = r##""accent":"#0d9488","neutral":"cool","radius":"large","density":"comfortable","font":"sans""##;
const NEWSPAPER: &str = r##""accent":"#b91c1c","neutral":"warm","radius":"none","density":"compact","font":"serif""##;

#[test]
fn the_tastes_look_is_rendered_each_fault_goes_back_to_the_coder_and_screenshots_go_to_a_lens_that_sees() {
    let bench = Bench::with(Fixture::CHECKLIST, |call| {
        if call.is("planner") && call.prompt.contains("a red newspaper") {
            return Some(Fixture::CHECKLIST.altered(call, LOOK, NEWSPAPER));
        }
        let code = Fixture::CHECKLIST.code("items");
        let with_images =
            format!(r#"{LIST}<img src="logo.png" alt="A" /><img src="http://127.0.0.1:9/b.png" alt="B" />"#);
        match call.count {
            _ if !call.is("coder") => None,
            1 => Some(
                code.replace(LIST, &with_images)
                    .replace("watch(draw);", "watch(draw); window.console.error(\"Boom\");"),
            ),
            2 => Some(
                code.replace(LIST, &format!(r#"{LIST}<input type="number" />"#))
                    .replace("var(--muted-foreground)", "#555")
                    .replace("text-decoration: line-through;", "min-width: 500px;"),
            ),
            _ => None,
        }
        .map(Into::into)
    });
    bench.write("models.toml", "[models.\"openai:scripted\"]\nsees = true\n");
    bench.write(".env", "FACTORY_MODELS=models.toml\n");
    bench.write("taste.md", "Everything looks like a red newspaper.\n");
    bench.run("--taste taste.md").exits(0).says("Stack: static-web");

    let coder = bench.model.calls_of("coder");
    for (call, faults) in [
        (&coder[1], ["Console error: Boom", "GET /logo.png answered 404", "Request to another host"]),
        (&coder[2], ["Form elements must have labels", "(dark theme, 1280px) Elements must meet", "scrolls sideways"]),
    ] {
        faults.into_iter().for_each(|fault| assert_has(&call.prompt, fault));
    }

    let seeing: Vec<_> = bench.model.calls().into_iter().filter(|call| !call.images.is_empty()).collect();
    assert!(seeing.len() == 1 && seeing[0].is("reviewer/taste") && seeing[0].images.len() == 3);
    assert!(seeing[0].images.iter().all(|url| url.starts_with("data:image/png;base64,iVBORw0KGgo")));
    assert_has(&seeing[0].prompt, "in this order: home-light.png, home-phone.png, home-dark.png");
    let digest = &bench.shell("sha256sum app/.factory/screenshots/home-dark.png").exits(0).stdout[..64];
    assert_has(
        &bench.read("app/.factory/evidence/final-check.json"),
        &format!(r#""screenshots/home-dark.png": "{digest}""#),
    );

    let styles = bench.read("app/site/shell/styles/tokens.css");
    assert!(styles.contains("#b91c1c") && styles.contains("--radius: 0") && !styles.contains("#0d9488"));
}
