//! The README's keyless example, alone and on a cluster.

use std::fs;

use factory_common::stack::Stack;

use crate::bench::{Bench, Finished, Running, assert_has, repository};
use crate::cluster::Cluster;

/// Does what the app's README says in a bare container beside a database, with nothing of the factory
/// but Bun and a package cache.
pub fn run_own_tests(bench: &Bench, app: &str) -> Finished {
    let stack = Stack::built_in("elysia-mongo").unwrap();
    let (image, mongo) = (stack.image(), stack.manifest.services[0].image.as_ref().unwrap());
    bench.shell(&format!(
        r#"database=$(docker run -d --rm --network none {mongo})
        trap 'docker rm -fv "$database" >/dev/null' EXIT
        git -C {app} archive HEAD | docker run --rm -i --network "container:$database" -w /app \
          -e BUN_INSTALL_CACHE_DIR=/opt/factory/cache {image} \
          sh -ec 'tar -x; bun install --frozen-lockfile; bun run check; bun run test'"#
    ))
}

#[test]
fn the_example_replays_with_no_key_to_the_same_tree_alone_and_on_a_cluster() {
    let bench = Bench::new(|_| None);
    std::os::unix::fs::symlink(repository("examples"), bench.path("examples")).unwrap();
    let arguments = "--prd examples/todo-api/prd.md --replay examples/todo-api/recording -o todo-api";
    assert_has(&fs::read_to_string(repository("README.md")).unwrap(), &format!("scripts/factory run {arguments}"));

    let mut keyless = bench.command(&format!("factoryctl run {arguments}"));
    Running::start(keyless.env_remove("OPENAI_API_KEY").env_remove("OPENAI_BASE_URL"))
        .wait()
        .exits(0)
        .says("This is a replay");
    run_own_tests(&bench, "todo-api").exits(0).says(" 0 fail");

    let cluster = Cluster::start(&bench, 2);
    let result = bench.factoryctl(&format!("submit {arguments}-2 --json")).exits(0).json();
    let mut workers: Vec<&str> =
        result["tasks"].as_array().unwrap().iter().map(|task| task["worker"].as_str().unwrap()).collect();
    workers.retain(|name| name.starts_with("worker-"));
    assert!(workers.iter().any(|name| *name != workers[0]), "one worker did everything");
    assert_eq!(bench.source_digest("todo-api-2"), bench.source_digest("todo-api"));
    assert!(bench.model.calls().is_empty());
    cluster.stop();
    bench.assert_nothing_is_left();
}

#[test]
fn the_final_checks_install_refuses_a_manifest_that_its_lockfile_does_not_match() {
    let (bench, stack) = (Bench::new(|_| None), Stack::built_in("elysia-mongo").unwrap());
    stack.files.below("skeleton").write(&bench.path("app")).unwrap();
    let (image, install) = (stack.image(), &stack.manifest.commands.install);
    let script =
        format!("tar -cC app . | docker run --rm -i --network none -w /app {image} sh -ec 'tar -x; {install}'");
    bench.shell(&script).exits(0);
    let manifest = bench.read("app/package.json");
    bench.write("app/package.json", manifest.lines().filter(|line| !line.contains("\"jose\"")).collect::<String>());
    bench.shell(&script).exits(1).says("lockfile");
}
