//! What the lenses found, pooled, and how each finding has fared since.

use factory_common::wire::FindingSummary;
use serde::{Deserialize, Serialize};

use crate::schedule::{Kind, Run, Sequel, Task};

/// Lenses that point at lines this close together are taken to mean the same thing.
const SAME_PLACE: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    P0,
    P1,
    /// Reported, and holds nothing up.
    P2,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Given when it is pooled.
    pub id: String,
    pub lenses: Vec<String>,
    pub slice: String,
    /// Empty in a finding that an arbiter made.
    pub file: String,
    pub line: u32,
    pub severity: Severity,
    /// A claim about behaviour is settled by a frozen test, and any other by its lens.
    pub behaviour: bool,
    pub claim: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Open,
    /// A test for it is frozen.
    Tested,
    /// The coder has answered it, and its lens has yet to look again.
    Mended,
    Closed(String),
}

pub struct Tracked {
    pub finding: Finding,
    pub progress: Progress,
}

impl Tracked {
    pub fn is_blocking(&self) -> bool {
        self.finding.severity <= Severity::P1 && !matches!(self.progress, Progress::Closed(_))
    }

    pub fn awaits_recheck(&self) -> bool {
        self.progress == Progress::Mended
    }

    pub fn summary(&self) -> FindingSummary {
        let Finding { id, lenses, slice, file, line, severity, claim, .. } = self.finding.clone();
        let place = if file.is_empty() { slice } else { format!("{file}:{line}") };
        let state = match &self.progress {
            Progress::Closed(how) => how.clone(),
            _ if self.is_blocking() => "open".to_owned(),
            _ => "noted".to_owned(),
        };
        FindingSummary {
            id,
            severity: format!("{severity:?}"),
            lenses,
            place,
            claim,
            blocking: self.is_blocking(),
            state,
        }
    }

    fn follow(&mut self, task: &Task) {
        let (finding, name) = (&self.finding, task.name());
        let is_charged = task.instructions.findings.iter().any(|charged| charged.id == finding.id);
        let is_own_code = task.step.code_of() == Some(&finding.slice);
        let has_changed = task.files() != task.instructions.starts_from;
        self.progress = match (&self.progress, task.step.kind, task.sequel()) {
            (Progress::Closed(_), ..) => return,
            (_, Kind::Examine, _) if is_charged => Progress::Tested,
            (Progress::Tested, ..) if is_own_code => Progress::Closed(format!("settled by a frozen test in {name}")),
            (Progress::Open, ..) if is_own_code && is_charged && has_changed && !finding.behaviour => Progress::Mended,
            (_, _, Sequel::Reviewed { closed, .. }) if closed.contains(&finding.id) && is_charged => {
                Progress::Closed(format!("fixed, as rechecked in {name}"))
            }
            (_, Kind::Review, _) if is_charged => Progress::Open,
            (_, _, Sequel::Amended { .. }) if is_charged => Progress::Closed(format!("dismissed in {name}")),
            _ => return,
        };
    }
}

/// Ids follow the order of tasks, not of their results, so they hold only once a wave is over.
pub fn track(run: &Run) -> Vec<Tracked> {
    let (mut all, mut wave, mut first_of_wave) = (Vec::<Tracked>::new(), 0, 0);
    for task in run.graph.tasks().filter(|task| task.is_accepted()) {
        if std::mem::replace(&mut wave, task.wave) != task.wave {
            first_of_wave = all.len();
        }
        all.iter_mut().for_each(|tracked| tracked.follow(task));
        let (Sequel::Reviewed { found, .. } | Sequel::Amended { found, .. }) = task.sequel() else { continue };
        for finding in found {
            let twin = all[first_of_wave..].iter_mut().map(|tracked| &mut tracked.finding).find(|other| {
                (&other.slice, &other.file, other.behaviour) == (&finding.slice, &finding.file, finding.behaviour)
                    && other.line.abs_diff(finding.line) <= SAME_PLACE
                    && (other.severity == Severity::P2) == (finding.severity == Severity::P2)
            });
            match twin {
                Some(twin) => merge(twin, finding),
                None => all.push(Tracked {
                    finding: Finding {
                        id: format!("F{}", run.record.earlier_findings as usize + all.len() + 1),
                        ..finding.clone()
                    },
                    progress: Progress::Open,
                }),
            }
        }
    }
    for waiver in &run.record.waivers {
        let waived = all.iter_mut().filter(|tracked| tracked.finding.id == waiver.subject);
        waived.for_each(|tracked| tracked.progress = Progress::Closed(format!("waived by {}", waiver.by)));
    }
    all
}

/// Both claims are kept, in case they differ after all.
fn merge(twin: &mut Finding, finding: &Finding) {
    twin.severity = twin.severity.min(finding.severity);
    if !twin.claim.contains(&finding.claim) {
        twin.claim = format!("{} Also: {}", twin.claim, finding.claim);
    }
    let new_lenses: Vec<String> = finding.lenses.iter().filter(|lens| !twin.lenses.contains(lens)).cloned().collect();
    twin.lenses.extend(new_lenses);
}
