//! Rebuilds when an embedded prompt or a file of the dashboard is added or changed.

fn main() {
    println!("cargo::rerun-if-changed=../prompts");
    println!("cargo::rerun-if-changed=dashboard");
}
