//! What a run stored, as files for a person or a script to read.

use factory_common::Tree;
use factory_common::records::to_json;
use factory_common::wire::Evidence;
use serde_json::json;

use super::branch::Branch;
use super::history::History;
use crate::gateway::Call;
use crate::inputs::Inputs;
use crate::rounds::{self, Round, prompt_of};
use crate::schedule::{Kind, Record, Run, Task};
use crate::store::{Blobs, Store};

/// Raised when a file or a field is removed, or changes its meaning.
const FORMAT: u32 = 1;

pub async fn transcript(store: &Store, run: &str) -> anyhow::Result<Tree> {
    let (mut files, blobs) = (Tree::default(), store.blobs(run));
    for call in store.calls(run).await? {
        files.add(call.file_name("prompt"), prompt_of(&blobs, &call).await?)?;
        files.add(call.file_name("reply"), &call.text)?;
    }
    Ok(files)
}

pub async fn export(store: &Store, run: &Run, inputs: &Inputs) -> anyhow::Result<Tree> {
    let (id, status, mut files) = (&run.record.id, run.status(), Tree::default());
    let (blobs, calls) = (store.blobs(id), store.calls(id).await?);
    files.add("settings.json", to_json(&settings(&run.record, inputs))?)?;
    files.add("prd.md", &inputs.demand.prd)?;
    files.add("taste.md", &inputs.demand.taste)?;
    files.add("status.json", to_json(&status)?)?;
    files.add("log.json", to_json(&store.log(id, 0).await?)?)?;
    let plan = match &inputs.change {
        Some(change) => Branch::of(&blobs, run, change, &inputs.stack).await?.map(|branch| branch.plan),
        None => History::of(&blobs, run, inputs).await?.plan,
    };
    if let Some(plan) = plan {
        files.add("plan.json", to_json(&plan)?)?;
    }

    for (task, summary) in run.graph.tasks().zip(&status.tasks) {
        files.add(format!("tasks/{}/status.json", task.step), to_json(summary)?)?;
        add_outcome(&mut files, &blobs, task).await?;
        for (number, round) in rounds::of(&blobs, task, &calls).await? {
            add_round(&mut files, &format!("tasks/{}/rounds/{number}", task.step), round)?;
        }
    }
    Ok(files)
}

fn add_round(files: &mut Tree, folder: &str, Round { call, work }: Round) -> anyhow::Result<()> {
    if let Some((call, prompt)) = call {
        files.add(format!("{folder}/prompt.txt"), prompt)?;
        files.add(format!("{folder}/reply.txt"), &call.text)?;
        files
            .add(format!("{folder}/call.json"), to_json(&Call { prompt: Vec::new(), text: String::new(), ..call })?)?;
    }
    if let Some(work) = work {
        files.add(format!("{folder}/changes.diff"), String::from_iter(work.diffs().into_values()))?;
        files.add(format!("{folder}/check.json"), to_json(&work.check)?)?;
        for (path, content) in work.after.iter() {
            files.add(format!("{folder}/files/{path}"), content)?;
        }
    }
    Ok(())
}

/// Fields are picked one by one, so that nothing is exported just because a run came to store it.
fn settings(record: &Record, inputs: &Inputs) -> serde_json::Value {
    let Record { id, name, stack, model, replay, is_change, limits, hints, waivers, .. } = record;
    json!({
        "format": FORMAT, "id": id, "name": name, "stack": stack, "model": model, "replay": replay,
        "is_brief": inputs.demand.is_brief, "is_change": is_change, "limits": limits, "hints": hints, "waivers": waivers,
    })
}

async fn add_outcome(files: &mut Tree, blobs: &Blobs, task: &Task) -> anyhow::Result<()> {
    let Some(outcome) = task.outcome() else { return Ok(()) };
    let folder = format!("tasks/{}", task.step);
    if let Some(digest) = outcome.evidence {
        files.add(format!("{folder}/evidence.json"), to_json(&blobs.json::<Evidence>(digest).await?)?)?;
    }
    // The assembled tree is the repository over again.
    let own = outcome.files.filter(|_| !task.is(Kind::Assemble));
    for (name, digest) in [("files", own), ("exhibits", outcome.exhibits)] {
        let Some(digest) = digest else { continue };
        for (path, content) in blobs.tree(digest).await?.iter() {
            files.add(format!("{folder}/{name}/{path}"), content)?;
        }
    }
    Ok(())
}
