//! The model of a trial: it needs one fix round, and gives the same reply however often it is asked.

use std::time::Duration;

use crate::bench::{Call, Fixture, Gate, Model};

/// Long enough for a fault to find a call in flight.
const LATENCY: Duration = Duration::from_millis(400);
const FAILURE: &str = "[1, 2, 3] == [1, 2, 1]";

#[derive(PartialEq)]
pub enum Fix {
    Prompt,
    /// Until the test opens the gate.
    Held,
}

pub fn start(fix: Gate) -> Model {
    Model::start(move |call| {
        std::thread::sleep(LATENCY);
        match task_of(call).as_str() {
            "draft/marks" => return Fixture::TALLY.altered(call, " WHERE name = :name\", body", "\""),
            "verify/marks" => fix.pass(),
            _ => {}
        }
        Fixture::TALLY.reply(call)
    })
}

/// In an undisturbed run, no task makes more than one call.
pub fn task_of(call: &Call) -> String {
    let kind = match call.role.as_str() {
        "planner" => return "outline".to_owned(),
        "architect" => "contract",
        "coder" if call.prompt.contains(FAILURE) => "verify",
        "coder" => "draft",
        "examiner" => "examine",
        "reviewer" => "review",
        other => other,
    };
    format!("{kind}/{}", call.subject)
}
