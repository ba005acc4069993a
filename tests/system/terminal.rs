//! What a person sees on a terminal, and a run that outlives one.

use std::process::Command;

use crate::bench::{Bench, Gate, Running, assert_has, eventually};

/// Runs a shell line on a terminal of its own, which closes when the line ends. All that it shows is in stdout.
pub fn terminal(bench: &Bench, line: &str) -> Command {
    let (program, mut script) = (bench.command("factoryctl"), Command::new("script"));
    script.args(["-qefc", &format!("exec \"$FACTORYCTL\" {line}"), "/dev/null"]).current_dir(bench.path(""));
    script.env_clear().envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    script.env("FACTORYCTL", program.get_program()).env("TERM", "xterm");
    script
}

pub fn on_a_terminal(bench: &Bench, line: &str, settings: &[(&str, &str)]) -> Running {
    Running::start(terminal(bench, line).envs(settings.iter().copied()))
}

#[test]
fn a_detached_run_outlives_its_terminal_is_watched_from_another_and_is_delivered() {
    let gate = Gate::default();
    let held = gate.clone();
    let bench = Bench::tally(move |call| {
        if call.is("coder/resets") && call.count == 1 {
            return Some("<read path=\"\x1b]0;planted\x07\"/>".into());
        } else if call.is("coder/resets") {
            held.pass();
        }
        None
    });
    bench.factoryctl("run --prd prd.md --model nobody:none --detach").exits(2);
    on_a_terminal(&bench, "run --prd - --model openai:scripted --detach <prd.md >id", &[]).wait().exits(0);
    let id = bench.run_id();
    assert_eq!(bench.read("id"), format!("{id}\n"));
    bench.factoryctl("list").exits(0).says("running").says(&format!("factoryctl watch {id}"));

    let watch = on_a_terminal(&bench, &format!("watch {} -v", &id[..4]), &[("NO_COLOR", "1")]);
    let rows = [r"✓ marks +passed +1/1 ", r"resets +writing code +2 +1 "].map(|row| regex::Regex::new(row).unwrap());
    eventually("the board showed both slices", || rows.iter().all(|row| row.is_match(&watch.stdout())));
    gate.open();
    let shown = watch.wait().exits(0).says("VERIFIED").says("Repository: ").stdout;
    for action in ["reply 2: ", "write features/marks.py", "planted", "check tests: passed, "] {
        assert_has(&shown, action);
    }
    let without_redraws = regex::Regex::new(r"\x1b\[\d*[ABK]").unwrap().replace_all(&shown, "");
    assert!(!without_redraws.contains(['\x1b', '\x07']), "{without_redraws:?}");
    assert!(bench.read("app/.factory/report.md").starts_with("# Verified"));
    eventually("its host had gone", || bench.processes().is_empty());
    bench.assert_nothing_is_left();

    let plain = on_a_terminal(&bench, &format!("watch {id}"), &[("TERM", "dumb")]).wait().exits(0).says("accepted: ");
    assert!(!plain.stdout.contains('\x1b') && !plain.stdout.contains("check tests"), "{}", plain.stdout);
}

#[test]
fn a_detached_run_keeps_its_command_and_can_be_cancelled() {
    let bench = Bench::tally(|_| None);
    bench.write("agent", "#!/bin/sh\ncd \"${0%/*}\"\nenv >partial\nmv partial seen\nexec sleep 600\n");
    bench.write(".env", "APP_SECRET=planted\n");
    bench.shell("chmod +x agent").exits(0);
    let id = bench.factoryctl("run --prd prd.md --command ./agent --detach").exits(0).stdout;
    eventually("the script was asked", || bench.path("seen").exists());
    assert!(!bench.read("seen").contains("planted"));
    bench.factoryctl(&format!("cancel {id}")).exits(0);
    bench.factoryctl(&format!("watch {id}")).exits(1).says("CANCELLED");
    bench.factoryctl("list").exits(0).says(&format!("factoryctl resume {}", id.trim()));
    eventually("nothing was left", || bench.processes().is_empty());
}

#[test]
fn bash_completes_commands_and_flags() {
    let bench = Bench::new(|_| None);
    bench.write("script", bench.factoryctl("completions bash").exits(0).stdout);
    let offered = |words: &str| {
        let line = format!(
            r#". ./script; COMP_WORDS=(factoryctl {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _factoryctl factoryctl "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        bench.shell(&format!("bash -c '{line}'")).exits(0).stdout
    };
    assert_eq!(
        ["wa", "run --det", "watch --verb", "h"].map(offered),
        ["watch\n", "--detach\n", "--verbose\n", "help\n"]
    );
}
