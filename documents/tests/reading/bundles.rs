//! Folders and exports.

use std::os::unix::fs::symlink;

use factory_documents::read;

use crate::{SHOT, folder, ignored, lines, piped, zip};

#[test]
fn a_notion_export_reads_the_same_whatever_its_ids_and_packing() {
    let export = |id: &str| {
        let id = id.repeat(32);
        let home = format!(
            "# App\n[Z](App%20{id}/Zoo%20{id}.md) [T](App%20{id}/Tags%20{id}.csv) ![](App%20{id}/Untitled.png)"
        );
        [
            (format!("App {id}/Admin {id}.md"), b"# Admin".to_vec()),
            (format!("App {id}/Tags {id}.csv"), b"Name\nred".to_vec()),
            (format!("App {id}/Tags {id}_all.csv"), b"Name\nred\nblue".to_vec()),
            (format!("App {id}/Untitled.png"), SHOT.to_vec()),
            (format!("App {id}/Zoo {id}.md"), b"# Zoo".to_vec()),
            (format!("App {id}.md"), home.into_bytes()),
        ]
    };
    let (first, second) = (export("a"), export("7"));
    let [first, second] = [&first, &second].map(|all| all.each_ref().map(|(name, bytes)| (&**name, &**bytes)));
    let document = piped(zip(&[("Export-1-Part-1.zip", &zip(&first)), ("__MACOSX/._Export.zip", b"\0")]));
    let links = "[Z](#zoo) [T](#tags) ![](mockups/untitled.png)";
    assert_eq!(
        lines(&document),
        ["# App", links, "# Zoo", "# Tags", "| Name |", "|---|", "| red |", "| blue |", "# Admin"]
    );
    assert_eq!(ignored(&document), [""; 0]);
    assert_eq!(read(folder(&second).path()).unwrap(), document);
}

#[test]
fn an_index_sets_the_order_and_other_pages_follow_by_number() {
    let document = piped(zip(&[
        ("SPACE/10 last.txt", b"ten"),
        ("SPACE/2 second.md", b"two, see [ten](10%20last.txt)"),
        ("SPACE/3 third.md", b"three"),
        ("SPACE/Rules_98765.html", b"<div id=breadcrumb-section>Up</div><p>rules"),
        ("SPACE/index.html", b"<h1>Space</h1><a href=Rules_98765.html>Rules</a>"),
    ]));
    let titles: Vec<_> = lines(&document).into_iter().filter(|line| line.starts_with('#')).collect();
    assert_eq!(titles, ["# Space", "# Rules", "# 2 second", "# 3 third", "# 10 last"]);
    assert!(!document.text.contains("Up"));
}

#[test]
fn nothing_private_or_outside_is_read() {
    let prd = b"![](../out.png) ![](link.png) ![](linked/out.png) ![](.hid/a.png) ![](drafts/a.png) [x](../out.md)";
    let root = folder(&[
        ("out.png", SHOT),
        ("out.md", b"SECRET"),
        ("spec/prd.md", prd),
        ("spec/.env", b"SECRET"),
        ("spec/.hid/a.png", SHOT),
        ("spec/.gitignore", b"drafts/\nkeys.txt\n"),
        ("spec/keys.txt", b"SECRET"),
        ("spec/drafts/a.png", SHOT),
        ("spec/node_modules/a/README.md", b"SECRET"),
    ]);
    let spec = root.path().join("spec");
    for (target, name) in [("../out.png", "link.png"), ("../out.md", "link.md"), ("..", "linked")] {
        symlink(target, spec.join(name)).unwrap();
    }
    let (alone, whole) = (read(&spec.join("prd.md")).unwrap(), read(&spec).unwrap());
    for document in [&alone, &whole] {
        assert_eq!((document.text.as_bytes(), document.mockups.len()), (&prd[..], 0));
    }
    assert_eq!(ignored(&alone), ["../out.png", ".hid/a.png", "drafts/a.png", "link.png", "linked/out.png"]);
    assert!([".env", "keys.txt", "link.md", "node_modules"].iter().all(|name| ignored(&whole).contains(name)));

    let zipped = piped(zip(&[("a.md", b"kept"), (".notes.md", b"SECRET"), ("../b.md", b"SECRET")]));
    assert_eq!((zipped.text.as_str(), ignored(&zipped)), ("kept", vec!["../b.md", ".notes.md"]));
}

#[test]
fn in_a_repository_the_rules_of_the_folders_above_count() {
    let root = folder(&[(".git/HEAD", b""), (".gitignore", b"*.txt"), ("a/prd.md", b"kept"), ("a/b.txt", b"SECRET")]);
    assert_eq!(read(&root.path().join("a")).unwrap().text, "kept");
}
