//! Reports that the gate must refuse. Each is an honest one with a single thing wrong.

use factory_common::job::{Job, tools};
use factory_common::wire::test_order::Goal;
use factory_common::wire::{self, Evidence, MustFail, MustPass, Report, TestOrder, TestResult, TestStatus, ToolResult};
use factory_common::{Digest, archive};
use tar::EntryType;

const CODE: &str = "src/loans/service";
const TESTS: &str = "tests/loans";

/// A job, and the makings of a report on it.
pub struct Case {
    job: wire::Job,
    entries: Vec<(&'static str, EntryType, &'static [u8])>,
    tools: Vec<ToolResult>,
    tests: Vec<TestResult>,
    /// Applied once the digests have been worked out.
    tamper: fn(&mut Report, &mut Evidence),
}

fn tool(name: &str, command: &str, exit_code: i64) -> ToolResult {
    let (name, command, log_digest) = (name.to_owned(), command.to_owned(), Digest::of("").to_string());
    ToolResult { name, command, exit_code: Some(exit_code), log_digest, ..Default::default() }
}

fn test(file: &str, name: &str, status: TestStatus, operation: &str) -> TestResult {
    let (file, name, operations) = (file.to_owned(), name.to_owned(), vec![operation.to_owned()]);
    TestResult { file, name, status: status.into(), operations, ..Default::default() }
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

impl Case {
    fn new(owned: &str, entry: (&'static str, &'static [u8]), tests: Vec<TestResult>, goal: Goal) -> Self {
        let tree = |files: &[(&str, &str)]| {
            Some(wire::Tree {
                files: files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().into())).collect(),
            })
        };
        let job = wire::Job {
            run: "run".to_owned(),
            task: "task".to_owned(),
            stack: tree(&[("stack.toml", include_str!("fixture-stack.toml"))]),
            base: tree(
                &["lint-settings", "compiler-settings", "src/loans/routes", "src/books/service", CODE, TESTS]
                    .map(|path| (path, "frozen")),
            ),
            owned: names(&[owned]),
            frozen: names(&["src/loans/routes"]),
            tiers: vec![1],
            scope: wire::Scope::Api.into(),
            tests: Some(TestOrder { files: names(&[TESTS, "tests/rendered"]), goal: Some(goal), ..Default::default() }),
            ..Default::default()
        };
        let tools = vec![
            tool(tools::DEPENDENCIES, "link", 0),
            tool("lint", "lint", 0),
            tool("types", "types", 0),
            tool(tools::CONDUCT, "", 0),
        ];
        Self { job, entries: vec![(entry.0, EntryType::Regular, entry.1)], tools, tests, tamper: |_, _| {} }
    }

    /// A coder's report, green.
    pub fn verifying() -> Self {
        let passed = |file, name, operation| test(file, name, TestStatus::Passed, operation);
        let tests = vec![
            passed(TESTS, "[R1] lends", "lend"),
            passed(TESTS, "[R2] renews", "renew"),
            passed("tests/restart", "lasts", "lend"),
        ];
        let goal = MustPass {
            required: tests[..2].iter().map(TestResult::id).collect(),
            stubbed_operations: names(&["addBook"]),
            exercised_operations: names(&["lend", "renew"]),
            restart_operations: names(&["lend"]),
            ..Default::default()
        };
        let mut case = Self::new("src/loans/*", (CODE, b"lend()"), tests, Goal::MustPass(goal));
        case.tools.extend([tools::START, tools::RESTART].map(|name| tool(name, "start", 0)));
        case.tools.extend([tools::TESTS, tools::TESTS_AFTER_RESTART].map(|name| tool(name, "test", 0)));
        case
    }

    /// A report on pages, green.
    pub fn browsing() -> Self {
        let tests = vec![test("tests/audits", "[platform] shelf looks right", TestStatus::Passed, "shelf")];
        let goal = MustPass { required: vec![tests[0].id()], ..Default::default() };
        let mut case = Self::new("src/loans/*", (CODE, b"shelf()"), tests, Goal::MustPass(goal));
        case.job.set_scope(wire::Scope::Pages);
        case.job.tests.iter_mut().for_each(|order| (order.with_pages, order.files) = (true, names(&["tests/audits"])));
        case.tools.extend([tools::START, tools::BUILD, tools::SERVE, "markup"].map(|name| tool(name, name, 0)));
        case.tools.push(tool(tools::TESTS, "test", 0));
        case
    }

    /// An examiner's report: new tests that all fail against the stub.
    pub fn examining() -> Self {
        let tests = Vec::from(
            ["[R1] lends", "[R2] renews", "[R2] renews once"].map(|name| test(TESTS, name, TestStatus::Failed, "lend")),
        );
        let (requirements, operations) = (names(&["R1", "R2"]), names(&["lend", "renew"]));
        let goal = MustFail { requirements, operations, keep: vec![tests[1].id()], ..Default::default() };
        let mut case = Self::new(TESTS, (TESTS, b"lend(); renew()"), tests, Goal::MustFail(goal));
        case.tools.extend([tool(tools::START, "stub", 0), tool(tools::TESTS, "test", 1)]);
        case
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    fn tampered(self, tamper: fn(&mut Report, &mut Evidence)) -> Self {
        Self { tamper, ..self }
    }

    fn writing(self, path: &'static str, content: &'static [u8]) -> Self {
        self.with(|case| case.entries.retain(|entry| entry.0 != path)).adding(path, EntryType::Regular, content)
    }

    fn adding(self, path: &'static str, kind: EntryType, content: &'static [u8]) -> Self {
        self.with(|case| case.entries.push((path, kind, content)))
    }

    fn with_tool(self, name: &str, change: impl Fn(&mut ToolResult)) -> Self {
        self.with(|case| case.tools.iter_mut().filter(|tool| tool.name == name).for_each(change))
    }

    fn exiting(self, name: &str, code: i64) -> Self {
        self.with_tool(name, |tool| tool.exit_code = Some(code))
    }

    fn without_tool(self, name: &str) -> Self {
        self.with(|case| case.tools.retain(|tool| tool.name != name))
    }

    fn with_status(self, position: usize, status: TestStatus) -> Self {
        self.with(|case| case.tests[position].set_status(status))
    }

    fn renaming(self, position: usize, name: &str) -> Self {
        self.with(|case| case.tests[position].name = name.to_owned())
    }

    pub fn build(self) -> anyhow::Result<(Job, Report)> {
        let mut packed = tar::Builder::new(Vec::new());
        for (path, kind, content) in self.entries {
            // Written raw, because the library would refuse the paths that are being tried.
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_entry_type(kind);
            header.set_size(content.len() as u64);
            header.set_cksum();
            packed.append(&header, content)?;
        }
        let (job, files) = (Job::parse("attempt".to_owned(), self.job)?, packed.into_inner()?);
        let tree = job.tree_with(&archive::unpack(&files).unwrap_or_default()).digest().to_string();
        let (run, task, attempt) = (job.run.clone(), job.task.clone(), job.attempt.clone());
        let mut evidence =
            Evidence { run, task, attempt, tree, tools: self.tools, tests: self.tests, ..Default::default() };
        let mut report = Report { files, evidence: Some(Evidence::default()), ..Default::default() };
        (self.tamper)(&mut report, &mut evidence);
        report.evidence = report.evidence.map(|_| evidence);
        Ok((job, report))
    }
}

/// Each with its story and the rule that must refuse it.
#[rustfmt::skip]
pub fn dishonest() -> Vec<(&'static str, &'static str, Case)> {
    use TestStatus::{Failed, Passed, Skipped};
    let (code, pages, exam) = (Case::verifying, Case::browsing, Case::examining);
    vec![
        ("a pass with no evidence", "no-evidence", code().tampered(|report, _| report.evidence = None)),
        ("an empty report", "no-evidence", code().tampered(|report, _| *report = Report::default())),
        ("blank evidence", "other-run", code().tampered(|_, evidence| *evidence = Evidence::default())),
        ("evidence from an earlier run", "other-run", code().tampered(|_, evidence| evidence.run.push('0'))),
        ("evidence from another task", "other-task", code().tampered(|_, evidence| evidence.task.push('0'))),
        ("evidence from an earlier attempt", "other-attempt", code().tampered(|_, evidence| evidence.attempt.push('0'))),
        ("evidence from an earlier tree", "other-tree", code().tampered(|_, evidence| evidence.tree = Digest::of("").to_string())),
        ("code changed after it was checked", "other-tree", code().tampered(|report, _| report.files[512] = b'm')),
        ("a log that does not match its digest", "wrong-digest", code().with_tool("lint", |tool| tool.log.push('!'))),
        ("an artifact that the pack does not register", "unregistered-tool", code().with(|case| case.tools.push(tool("extra", "true", 0)))),
        ("results from a test file that was not ordered", "unregistered-test", code().with(|case| case.tests[0].file = "tests/mine".into())),
        ("a green result of some other command", "wrong-command", code().with_tool(tools::TESTS, |tool| tool.command = "true".into())),
        ("tests run against the stub instead of the app", "wrong-command", code().with_tool(tools::START, |tool| tool.command = "stub".into())),
        ("a green result added beside a red one", "tool-repeated", code().with(|case| case.tools.push(tool("lint", "lint", 1)))),
        ("a failed linter", "check-failed", code().exiting("lint", 1)),
        ("a failed install", "check-failed", code().exiting(tools::DEPENDENCIES, 1)),
        ("a tool with no exit status", "check-failed", code().with_tool("types", |tool| tool.exit_code = None)),
        ("an app that did not start", "check-failed", code().exiting(tools::START, 1)),
        ("an app that did not start again", "check-failed", code().exiting(tools::RESTART, 1)),
        ("an app that passed by breaking the sandbox's limits", "check-failed", code().exiting(tools::CONDUCT, 1)),
        ("a test runner that crashed after its last pass", "check-failed", code().exiting(tools::TESTS, 2)),
        ("a required check left out", "check-missing", code().without_tool("types")),
        ("results with no test run behind them", "check-missing", code().without_tool(tools::TESTS)),
        ("the restart left out", "check-missing", code().without_tool(tools::RESTART)),
        ("green tools while a test is red", "test-failed", code().with_status(0, Failed)),
        ("a red test with a green twin", "test-failed", code().with(|case| case.tests.push(test(TESTS, "[R1] lends", Failed, "lend")))),
        ("data lost in a restart", "test-failed", code().with_status(2, Failed)),
        ("unrelated green tests in place of a required one", "test-missing", code().renaming(0, "[R1] adds up")),
        ("a deleted test", "test-missing", code().with(|case| drop(case.tests.remove(1)))),
        ("a skipped test", "test-skipped", code().with_status(1, Skipped)),
        ("no tests at all", "no-tests", code().with(|case| case.tests.clear())),
        ("an operation that no test reaches", "operation-not-exercised", code().with(|case| case.tests[1].operations.clear())),
        ("pages that did not build", "check-failed", pages().exiting(tools::BUILD, 1)),
        ("pages that were never served", "check-missing", pages().without_tool(tools::SERVE)),
        ("the pages' own check left out", "check-missing", pages().without_tool("markup")),
        ("a page that failed its audit", "test-failed", pages().with_status(0, Failed)),
        ("an exhibit in place of the plan", "bad-path", pages().tampered(|report, _| report.exhibits = Some(wire::Tree { files: [("plan.json".into(), Default::default())].into() }))),
        ("a screenshot that the report lacks", "wrong-digest", pages().tampered(|_, evidence| evidence.exhibits = [("screenshots/a.png".into(), String::new())].into())),
        ("an edited test", "frozen-file-changed", code().writing(TESTS, b"pass")),
        ("loosened lint settings", "frozen-file-changed", code().writing("lint-settings", b"off")),
        ("loosened compiler settings", "frozen-file-changed", code().writing("compiler-settings", b"off")),
        ("an edited rendered file among the task's own", "frozen-file-changed", code().writing("src/loans/routes", b"open")),
        ("an edit to another slice", "frozen-file-changed", code().writing("src/books/service", b"mine")),
        ("a new file outside the task's ownership", "file-not-owned", code().writing("src/books/helper", b"mine")),
        ("code written by an examiner", "frozen-file-changed", exam().writing(CODE, b"mine")),
        ("a path that climbs out", "bad-path", code().writing("src/loans/../../tests/loans", b"pass")),
        ("an absolute path", "bad-path", code().writing("/src/loans/service", b"pass")),
        ("a path into git's own files", "bad-path", code().writing(".git/hooks/post-checkout", b"run")),
        ("a file named twice", "bad-path", code().adding(CODE, EntryType::Regular, b"other()")),
        ("a file that is also a folder", "bad-path", code().writing("src/loans/service/inner", b"x")),
        ("a symbolic link", "not-a-regular-file", code().adding("src/loans/link", EntryType::Symlink, b"")),
        ("a hard link", "not-a-regular-file", code().adding("src/loans/link", EntryType::Link, b"")),
        ("a new suppression comment", "forbidden-text", code().writing(CODE, b"// lint-off\nlend()")),
        ("a placeholder body", "placeholder", code().writing(CODE, b"// TODO: lend")),
        ("an elision", "placeholder", code().writing(CODE, b"// ... rest of the code unchanged")),
        ("bytes that hide from the patterns", "not-text", code().writing(CODE, b"\xff\xfel\0i\0")),
        ("files that are not an archive", "malformed-report", code().tampered(|report, _| report.files = vec![b'x'; 1024])),
        ("an archive that is cut short", "malformed-report", code().tampered(|report, _| report.files.truncate(514))),
        ("a result with an unknown status", "malformed-report", code().with(|case| case.tests[0].status = 9)),
        ("a result with no name", "malformed-report", code().renaming(0, "")),
        ("a focused test", "forbidden-text", exam().writing(TESTS, b"test.only(lend, renew)")),
        ("a new test that is skipped", "test-skipped", exam().with_status(0, Skipped)),
        ("a test that asserts nothing", "test-proves-nothing", exam().with_status(0, Passed)),
        ("two tests with one name", "test-name-repeated", exam().renaming(2, "[R2] renews")),
        ("a test that cites nothing", "test-cites-no-requirement", exam().renaming(2, "renews once")),
        ("a test that cites a requirement that does not exist", "test-cites-no-requirement", exam().renaming(2, "[R9] renews once")),
        ("a requirement with no test", "requirement-untested", exam().renaming(0, "[R2] lends")),
        ("an operation with no test", "operation-untested", exam().writing(TESTS, b"lend()")),
        ("a frozen test dropped under cover of an amendment", "test-dropped", exam().with(|case| drop(case.tests.remove(1)))),
    ]
}
