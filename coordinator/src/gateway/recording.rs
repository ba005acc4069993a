//! A run's model replies, saved so that they can be served again: `recording.json`, and a file for
//! each reply. They are keyed by task and round rather than by prompt, so rewording a prompt does not
//! invalidate a recording.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, ensure};
use factory_common::{Digest, Tree};
use serde::{Deserialize, Serialize};

use super::Call;
use crate::inputs::Inputs;
use crate::prompts::Role;
use crate::schedule::Record;

const FORMAT: u32 = 1;
const FIRST_TOKEN: Duration = Duration::from_secs(1);
const INDEX: &str = "recording.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Recording {
    format: u32,
    /// The digest of the PRD, the stack's name, and the taste if it was the user's own.
    input: Digest,
    pub model: String,
    pub iterations: Vec<u32>,
    /// How many models each role could climb through.
    pub tiers: BTreeMap<Role, usize>,
    /// The tokens a second at which one run serves it. It is not saved with the replies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pace: Option<NonZeroU32>,
    calls: Vec<Call>,
}

/// How long a replayed reply takes.
pub fn paced(output_tokens: u64, tokens_a_second: Option<NonZeroU32>) -> Duration {
    tokens_a_second
        .map_or(Duration::ZERO, |pace| FIRST_TOKEN.saturating_add(Duration::from_secs(output_tokens) / pace.get()))
}

impl Recording {
    pub fn of(record: &Record, inputs: &Inputs, mut calls: Vec<Call>) -> Self {
        calls.iter_mut().for_each(|call| (call.prompt, call.microusd, call.millis) = Default::default());
        let tiers = Role::ALL
            .into_iter()
            .map(|role| (role, inputs.source.tiers(role)))
            .filter(|(_, count)| *count > 1)
            .collect();
        let (model, iterations) = (record.model.clone(), record.limits.iterations.clone());
        Self { format: FORMAT, input: inputs.demand.input_digest, model, iterations, tiers, pace: None, calls }
    }

    pub fn open(files: &Tree, input: Digest) -> anyhow::Result<Self> {
        let index =
            files.get(INDEX).with_context(|| format!("the folder to replay has no {INDEX}; make one with --record"))?;
        let index: serde_json::Value = serde_json::from_slice(index).with_context(|| format!("{INDEX} is damaged"))?;
        ensure!(
            index["format"] == FORMAT,
            "the recording has format {}, and this version reads format {FORMAT}",
            index["format"]
        );
        let mut recording: Self = serde_json::from_value(index).with_context(|| format!("{INDEX} is damaged"))?;
        ensure!(
            recording.input == input,
            "the recording was made for another PRD, brief, plan, change, taste or stack; it answers only its own"
        );
        for call in &mut recording.calls {
            let name = call.file_name("reply");
            call.text = files.text(&name).with_context(|| format!("the recording has lost {name}"))?.into_owned();
        }
        Ok(recording)
    }

    pub fn into_files(mut self) -> anyhow::Result<Tree> {
        let mut files = Tree::default();
        for call in &mut self.calls {
            files.add(call.file_name("reply"), std::mem::take(&mut call.text))?;
        }
        files.add(INDEX, serde_json::to_string_pretty(&self)? + "\n")?;
        Ok(files)
    }

    pub fn reply(&self, task: &str, round: u32) -> Option<&Call> {
        self.calls.iter().find(|call| call.task == task && call.round == round)
    }
}
