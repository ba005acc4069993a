//! Asks a model for one JSON object, and has it mended until it is sound: a few tries on each tier,
//! then a loud failure. Nothing is ever made up in its place.

use anyhow::bail;
use factory_common::plan::Plan;
use factory_common::wire::Headway;
use minijinja::{Value, context};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Services;
use crate::attempt::Attempt;
use crate::gateway::NoReply;
use crate::prompts::{Prompt, Role};
use crate::schedule::Outcome;

const TRIES_PER_TIER: u32 = 3;
const MAX_PROBLEMS_SHOWN: usize = 30;

/// See [`crate::inputs::Inputs::prompts`].
pub struct Consultation<'a> {
    pub role: Role,
    pub plan: Option<&'a Plan>,
    pub focus: &'a [&'a str],
    pub turn: &'a str,
    pub values: Value,
    /// Pictures for a model that can see. The turn gets their names as `screenshots`.
    pub screenshots: Vec<(String, Vec<u8>)>,
}

/// A reply that could not be used, to show to the model that wrote it.
#[derive(Serialize)]
struct Rejected {
    reply: Option<String>,
    problems: Vec<String>,
}

impl Consultation<'_> {
    /// The inner error is the outcome of a task that got no usable reply.
    pub async fn until_valid<T: DeserializeOwned>(
        &self,
        services: &Services,
        attempt: &Attempt,
        check: impl Fn(&T) -> Vec<String>,
    ) -> anyhow::Result<Result<T, Outcome>> {
        self.until_read(services, attempt, |reply| checked(reply, &check)).await
    }

    /// The same, for a reply that is not always of one type.
    pub async fn until_read<T>(
        &self,
        services: &Services,
        attempt: &Attempt,
        read: impl Fn(&str) -> Result<T, Vec<String>>,
    ) -> anyhow::Result<Result<T, Outcome>> {
        let dialogue = Dialogue { role: self.role, first_round: 1 };
        dialogue.hold(services, attempt, |retry| self.prompts(attempt, retry), read).await
    }

    fn prompts(&self, attempt: &Attempt, retry: Value) -> Result<Vec<Prompt>, minijinja::Error> {
        illustrated(&self.screenshots, context! { ..retry, ..self.values.clone() }, |values| {
            attempt.inputs.prompts(self.role, self.plan, self.focus, self.turn, values)
        })
    }
}

/// The prompts that `build` makes of these values, after one with the pictures if there are any.
pub fn illustrated(
    pictures: &[(String, Vec<u8>)],
    values: Value,
    build: impl Fn(Value) -> Result<Vec<Prompt>, minijinja::Error>,
) -> Result<Vec<Prompt>, minijinja::Error> {
    let with = |screenshots: &[String]| build(context! { screenshots, ..values.clone() });
    let (mut prompts, (names, images)): (_, (Vec<_>, Vec<_>)) = (with(&[])?, pictures.iter().cloned().unzip());
    if !images.is_empty() {
        prompts.insert(0, Prompt { images, ..with(&names)?.remove(0) });
    }
    Ok(prompts)
}

/// One question and its mended forms. A task that asks several gives each its own rounds.
pub struct Dialogue {
    pub role: Role,
    pub first_round: u32,
}

impl Dialogue {
    /// `prompts` is given the values that `retry.md` needs.
    pub async fn hold<T>(
        &self,
        services: &Services,
        attempt: &Attempt,
        prompts: impl Fn(Value) -> Result<Vec<Prompt>, minijinja::Error>,
        read: impl Fn(&str) -> Result<T, Vec<String>>,
    ) -> anyhow::Result<Result<T, Outcome>> {
        let (mut tries, mut last) = (0, String::new());
        for tier in 0..attempt.inputs.source.tiers(self.role) {
            let mut rejected: Option<Rejected> = None;
            for _ in 0..TRIES_PER_TIER {
                let round = self.first_round + tries;
                tries += 1;
                let token = attempt.assignment.attempt.clone();
                let headway = Headway { round: tries, tier: tier as u32 + 1, is_asking: true, ..Headway::default() };
                services.scheduler.tell(move |floor| floor.report_headway(&token, headway));
                let prompts = prompts(context! { rejected, hints => attempt.assignment.run.hints })?;
                let call = match attempt.ask(&services.gateway, self.role, round, tier, prompts).await {
                    Ok(call) => call,
                    Err(NoReply::Interrupted(cause)) => bail!(cause),
                    Err(NoReply::Halt(reason)) if last.is_empty() => return Ok(Err(Outcome::failed(reason))),
                    Err(NoReply::Halt(reason)) => return Ok(Err(Outcome::failed(format!("{last}; then {reason}")))),
                };
                let (model, text) = (call.model.clone(), call.into_text());
                let mut problems = match text.as_deref().map_err(|why| vec![why.clone()]).and_then(&read) {
                    Ok(value) => return Ok(Ok(value)),
                    Err(problems) => problems,
                };
                problems.truncate(MAX_PROBLEMS_SHOWN);
                last = format!("{model} gave no usable reply in {tries} tries; the last: {}", problems[0]);
                let (token, note) = (
                    attempt.assignment.attempt.clone(),
                    format!("reply {round} is not usable: {}", problems.join("; ")),
                );
                services.scheduler.tell(move |floor| floor.report_progress(&token, note));
                if rejected.is_some_and(|before| before.problems == problems) {
                    break;
                }
                rejected = Some(Rejected { reply: text.ok().filter(|text| text.contains('{')), problems });
            }
        }
        Ok(Err(Outcome::failed(last)))
    }
}

/// The reply's object, or everything that is wrong with it.
pub fn checked<T: DeserializeOwned>(reply: &str, check: impl Fn(&T) -> Vec<String>) -> Result<T, Vec<String>> {
    let value = parse(reply).map_err(|problem| vec![problem])?;
    Some(check(&value)).filter(|problems| !problems.is_empty()).map_or(Ok(value), Err)
}

/// Reads the JSON object in a reply, whatever prose or fence is around it.
pub fn parse<T: DeserializeOwned>(reply: &str) -> Result<T, String> {
    let from_fence =
        reply.split_once("```json").filter(|_| !reply.trim_start().starts_with('{')).map_or(reply, |(_, rest)| rest);
    let json = &from_fence[from_fence.find('{').ok_or("it holds no JSON object")?..];
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(|error| error.to_string())
}

pub fn from_value<T: DeserializeOwned>(value: &serde_json::Value) -> Result<T, Vec<String>> {
    serde_path_to_error::deserialize(value).map_err(|error| vec![error.to_string()])
}
