//! A flow, as a sequence diagram.

use indexmap::IndexSet;

use super::{in_pieces, label, wrapped};
use crate::diagrams::{Kind, Part, Step};

const MAX_BLOCKS: usize = 40;

pub fn sequence(parts: &[Part], steps: &[Step]) -> Vec<String> {
    let continues = |before: &Step, step: &Step| {
        !before.when.is_empty() && !step.when.is_empty() && (step.otherwise || step.when == before.when)
    };
    let draw = |blocks: &[&[Step]]| {
        let cast: IndexSet<&String> =
            blocks.iter().copied().flatten().flat_map(|step| [&step.from, &step.to]).collect();
        let declared = cast.iter().zip(0..).filter_map(|(id, n)| {
            let part = parts.iter().find(|part| part.id == **id)?;
            let role = if part.kind == Kind::Person { "actor" } else { "participant" };
            Some(format!("  {role} p{n} as {}", label(&part.name, 48)))
        });
        let heading = ["sequenceDiagram".to_owned()].into_iter().chain(declared);
        heading.chain(blocks.iter().flat_map(|steps| block(steps, &cast))).collect()
    };
    in_pieces(&Vec::from_iter(steps.chunk_by(continues)), MAX_BLOCKS, &draw)
}

/// One step, or the steps of a condition and its alternatives.
fn block(steps: &[Step], cast: &IndexSet<&String>) -> Vec<String> {
    let message = |step: &Step| {
        let [from, to] = [&step.from, &step.to].map(|id| cast.get_index_of(id).unwrap_or_default());
        format!("  p{from}{}p{to}: {}", if step.reply { "-->>" } else { "->>" }, wrapped(&step.text, 110))
    };
    if steps[0].when.is_empty() {
        return steps.iter().map(message).collect();
    }
    let (branches, mut lines) = (Vec::from_iter(steps.chunk_by(|one, next| one.when == next.when)), Vec::new());
    let first = if branches.len() == 1 { "opt" } else { "alt" };
    for (n, branch) in branches.into_iter().enumerate() {
        lines.push(format!("  {} {}", if n == 0 { first } else { "else" }, label(&branch[0].when, 60)));
        lines.extend(branch.iter().map(|step| format!("  {}", message(step))));
    }
    lines.push("  end".to_owned());
    lines
}
