//! Compiles the protocol, and rebuilds when an embedded stack pack changes.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=../proto");
    println!("cargo::rerun-if-changed=../stacks");
    let mut builder = tonic_prost_build::configure()
        .btree_map(".")
        .field_attribute("RunSummary.state", r#"#[serde(with = "crate::wire::run_state_name")]"#)
        .field_attribute("RunSummary.ignored", r#"#[serde(skip_serializing_if = "Vec::is_empty")]"#)
        .field_attribute("Evidence.exhibits", "#[serde(default)]")
        .field_attribute("LogEntry.kind", r#"#[serde(default, with = "crate::wire::log_kind_name")]"#)
        .field_attribute("LogEntry.millis", r#"#[serde(skip_serializing_if = "Option::is_none")]"#)
        .field_attribute("TestResult.status", r#"#[serde(with = "crate::wire::test_status_name")]"#)
        .enum_attribute("Scope", r#"#[derive(serde::Deserialize)] #[serde(rename_all = "lowercase")]"#)
        .message_attribute("TestId", "#[derive(PartialOrd, Ord)]");
    for stored in
        "RunSummary Spend RunStatus TaskSummary LogEntry TestId Failure Observation Evidence ToolResult TestResult \
         Waiver WorkerSummary Blocker FindingSummary Dispute Headway"
            .split(' ')
    {
        builder = builder.message_attribute(stored, "#[derive(serde::Serialize, serde::Deserialize)]");
    }
    // A local run's folder keeps one, and must still be listed when a field has been added.
    builder = builder.message_attribute("RunSummary", "#[serde(default)]");
    builder.compile_fds(protox::compile(["factory.proto"], ["../proto"])?)?;
    Ok(())
}
