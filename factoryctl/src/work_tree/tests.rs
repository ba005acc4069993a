use std::process::Command;

use super::*;

/// Runs `script` in an empty folder, and reads the `app` that it leaves there.
fn read_after(script: &str, written: &[(&str, &str)]) -> WorkTree {
    let folder = tempfile::tempdir().unwrap();
    let prelude =
        "mkdir app; cd app; keep() { git init -q; git add \"$@\"; git -c user.name=a -c user.email=a@a commit -qm a; }";
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{prelude}\n{script}")]).current_dir(&folder).env("HOME", folder.path());
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let written = written.iter().map(|(path, text)| ((*path).to_owned(), Digest::of(text))).collect();
    WorkTree::read(&folder.path().join("app").canonicalize().unwrap(), &written).unwrap()
}

fn paths(tree: &WorkTree) -> Vec<&str> {
    tree.source.paths().collect()
}

fn left_out(tree: &WorkTree) -> Vec<(&str, Why)> {
    tree.left_out.iter().map(|left| (left.path.as_str(), left.why)).collect()
}

#[test]
fn a_lived_in_checkout_is_read_whole_but_for_what_is_listed() {
    let tree = read_after(
        r#"mkdir .factory node_modules lib unfetched moved
        touch .factory/app.json node_modules/a .env .env.example forced.log other.log gone mine moved/key
        touch ' my résumé.md' ./-rf run.sh lib/code "$(printf 'two\nlines')"; chmod +x run.sh
        printf 'node_modules/\n*.log\n' >.gitignore
        (cd lib; keep .); git init -q; git add -f forced.log .env gone lib moved
        git update-index --add --cacheinfo "160000,$(git -C lib rev-parse HEAD),unfetched"
        echo mine >.git/info/exclude; git config core.fsmonitor 'touch ran #'
        rm gone; mv moved ../outside; ln -s ../outside moved; ln -s lib/code link; ln -s .env lib/broken
        touch lib/.env.local; git init -q other; truncate -s 3G film"#,
        &[("../outside/key", ""), (".env", "")],
    );
    assert_eq!(
        paths(&tree),
        [" my résumé.md", "-rf", ".env.example", ".gitignore", "forced.log", "lib/code", "run.sh"]
    );
    assert_eq!(tree.modes.executable, ["run.sh"]);
    assert_eq!(tree.modes.links, [("link".to_owned(), "lib/code".to_owned())].into());
    assert_eq!(
        left_out(&tree),
        [
            ("film", Why::TooLarge),
            ("lib/broken", Why::OutsideLink),
            ("moved", Why::OutsideLink),
            ("other", Why::OtherRepository),
            ("two\nlines", Why::UnusableName),
            ("unfetched", Why::EmptySubmodule),
            (".env", Why::Secrets),
            ("lib/.env.local", Why::Secrets),
            ("mine", Why::Ignored),
            ("node_modules", Why::Ignored),
            ("other.log", Why::Ignored),
        ]
    );
}

#[test]
fn an_archive_keeps_its_own_rules_inside_a_repository_that_ignores_it() {
    let script = "echo '*.json' >.gitignore; touch a.ts ours.json theirs.json; cd ..; echo app >.gitignore; keep .";
    let tree = read_after(script, &[("ours.json", "")]);
    assert_eq!(paths(&tree), [".gitignore", "a.ts", "ours.json"]);
    assert_eq!(left_out(&tree), [("theirs.json", Why::Ignored)]);
}

#[test]
fn line_endings_are_those_that_git_would_store_also_in_a_larger_repository() {
    let tree = read_after(
        r"mkdir .factory; touch .factory/app.json; echo '*.csv -text' >.gitattributes
        for name in code.ts rows.csv as-written local; do printf 'a\r\n' >$name; done; printf '\0\r\n' >picture
        cd ..; echo local >.gitignore; keep .",
        &[("code.ts", "a\n"), ("as-written", "a\r\n")],
    );
    let texts = ["code.ts", "rows.csv", "as-written", "picture"].map(|path| tree.source.text(path).unwrap());
    assert_eq!(texts, ["a\n", "a\r\n", "a\r\n", "\0\r\n"]);
    assert_eq!(left_out(&tree), [("local", Why::Ignored)]);
}
