//! A task's numbers, as the board and `status` both show them.

use factory_common::wire::{Headway, TaskSummary};

pub const HEADINGS: [&str; 4] = ["ROUND", "TIER", "TESTS", "TIME"];

/// In the order of [`HEADINGS`]. One that does not apply is empty.
pub fn of(task: &TaskSummary) -> [String; 4] {
    let Headway { round, tier, tests_passed, tests_total, .. } = task.headway.unwrap_or_default();
    [
        (round > 0).then(|| round.to_string()),
        (tier > 0).then(|| tier.to_string()),
        (tests_total > 0).then(|| format!("{tests_passed}/{tests_total}")),
        (task.millis > 0).then(|| duration(task.millis)),
    ]
    .map(Option::unwrap_or_default)
}

pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Rounded up, and no finer than an estimate deserves.
pub fn roughly(millis: u64) -> String {
    match millis.div_ceil(5000) * 5 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{} min", seconds.div_ceil(60)),
    }
}
