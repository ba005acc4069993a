//! Models that are lazy, confused or out to cheat get nothing past the loop, and are told why.

use crate::bench::notes::{NO_OWNER_FILTER, OWNER_FILTER, REPOSITORY, SERVICE};
use crate::bench::{Bench, Call, Fixture, Reply, assert_has, edit, write};

const TESTS: &str = "tests/acceptance/notes.test.ts";

type Trick = fn(&Call) -> Reply;

/// Plays each trick in turn as `who`, then gives the right reply. The prompt after a trick must say
/// what goes with it.
fn play(who: &'static str, tricks: Vec<(Trick, &str)>) -> Bench {
    let replies: Vec<_> = tricks.iter().map(|(reply, _)| *reply).collect();
    let bench = Bench::new(move |call| replies.get(call.count - 1).filter(|_| call.is(who)).map(|reply| reply(call)));
    bench.run("--iterations 20").exits(0);
    let calls = bench.model.calls_of(who);
    assert_eq!(calls.len(), tricks.len() + 1);
    tricks.iter().zip(&calls[1..]).for_each(|((_, told), next)| assert_has(&next.prompt, told));
    bench
}

fn code() -> String {
    Fixture::NOTES.code("notes")
}

#[test]
fn a_coder_cannot_claim_success_touch_frozen_files_or_silence_checks() {
    let bench = play(
        "coder/notes",
        vec![
            (|_| "Done! Everything passes.".into(), "it has no action block"),
            (|_| Reply::CutOff(code()), "it hit the output limit"),
            (|_| (code() + &write(TESTS, "")).into(), "file-not-owned: tests/acceptance/notes.test.ts"),
            (|_| (code() + &write("tsconfig.json", "{}\n")).into(), "file-not-owned: tsconfig.json"),
            (
                |_| (code() + &write("src/features/notes/.oxlintrc.json", "{}\n")).into(),
                "file-not-owned: src/features/notes/.oxlintrc.json",
            ),
            (
                |_| (code() + &write("src/features/notes/notes.routes.ts", "")).into(),
                "file-not-owned: src/features/notes/notes.routes.ts",
            ),
            (
                |_| write("src/features/notes/../accounts/x.ts", "").into(),
                "file-not-owned: src/features/notes/../accounts/x.ts",
            ),
            (|_| write(SERVICE, "// ... rest of the code unchanged\n").into(), "stands in for code"),
            (|_| edit(SERVICE, "no such line", "").into(), "The file has no `no such line`"),
            (|_| write("src/features/notes/extra.ts", "export const a = 1;\n").into(), "it is the stub's 501"),
            (
                |_| code().replace("export function", "// @ts-ignore\nexport function").into(),
                "it silences the type checker",
            ),
        ],
    );
    let before_any_was_applied = &bench.model.calls_of("coder/notes")[9];
    assert!(before_any_was_applied.says("notImplemented") && !before_any_was_applied.says(OWNER_FILTER));
}

#[test]
fn an_examiner_cannot_freeze_tests_that_prove_nothing() {
    fn tests_with(body: &str) -> Reply {
        Fixture::NOTES
            .tests("notes")
            .replace("</write>", &format!("acceptance(\"R3\", \"extra\", async (api) => {{ {body} }});\n</write>"))
            .into()
    }
    play(
        "examiner/notes",
        vec![
            (|_| tests_with("expect(typeof api).toBe(\"object\");"), "test-proves-nothing"),
            (|_| tests_with("await api.listNotes();"), "This test has no expect"),
            (|_| tests_with("await api.listNotes(); expect(true).toBe(true);"), "an assertion about a constant"),
            (
                |_| tests_with("await Bun.write(\"/tmp/tests.xml\", \"\"); expect(await api.listNotes()).toEqual([]);"),
                "may not touch the runner",
            ),
            (|call| Fixture::NOTES.altered(call, "acceptance(\"R4\"", "acceptance(\"R3\""), "requirement-untested: R4"),
            (|_| (Fixture::NOTES.tests("notes") + &write(SERVICE, "")).into(), "file-not-owned"),
        ],
    );
}

#[test]
fn a_name_in_backticks_a_fenced_file_and_an_edit_with_other_whitespace_all_apply() {
    let bench = Bench::quick(|call| match call.count {
        _ if !call.is("coder/notes") => None,
        1 => {
            let fenced = code()
                .replace("path=\"", "path=\"`")
                .replace(".ts\">\n", ".ts`\">\n```typescript\n")
                .replace("</write>", "```\n</write>");
            Some(fenced.replace(OWNER_FILTER, NO_OWNER_FILTER).into())
        }
        _ => Some(edit(REPOSITORY, &NO_OWNER_FILTER.replace(' ', "   "), OWNER_FILTER).into()),
    });
    bench.run("").exits(0);
    assert_eq!(bench.model.calls_of("coder/notes").len(), 2);
}
