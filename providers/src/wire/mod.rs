//! The three wire formats, as pure functions from a call to JSON and from events to a reply.
//!
//! None sends a temperature, a prefill or a tool choice: newer models answer those with a 400.
//! Events are read as loose JSON, because compatible servers omit, null and add fields freely.

mod anthropic;
mod frames;
mod ollama;
mod openai;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

pub(crate) use frames::{Frames, Framing};

use crate::{Error, Model, Provider, Request, Stop, Usage};

pub(crate) struct Format {
    pub route: &'static str,
    pub framing: Framing,
    /// A reply is whole only after a closing event, not as soon as it has a stop reason.
    pub closes: bool,
    pub body: fn(&Call) -> Value,
    pub absorb: fn(&mut Draft, &Value),
}

impl Format {
    pub fn of(provider: Provider) -> &'static Self {
        match provider {
            Provider::Anthropic => &anthropic::FORMAT,
            Provider::OpenAi | Provider::Groq => &openai::FORMAT,
            Provider::Ollama => &ollama::FORMAT,
            Provider::Command => unreachable!("a program takes plain text"),
        }
    }
}

/// The reply so far.
#[derive(Default)]
pub(crate) struct Draft {
    pub text: String,
    pub stop: Option<Stop>,
    pub usage: Usage,
    pub refused: bool,
    pub closed: bool,
}

/// A request that is fit to send.
pub(crate) struct Call<'a> {
    model: &'a Model,
    request: &'a Request,
    breakpoints: bool,
}

impl<'a> Call<'a> {
    pub fn new(model: &'a Model, request: &'a Request, breakpoints: bool) -> Result<Self, Error> {
        let roomless = request.max_output == 0 || request.window == 0;
        if roomless || is_blank(&request.task) || request.shared.len() > Request::MAX_SHARED {
            return Err(Error::usage(format!(
                "a model request needs a task, a window, room for output and at most {} shared blocks",
                Request::MAX_SHARED
            )));
        }
        Ok(Self { model, request, breakpoints })
    }

    fn system(&self) -> Option<&str> {
        Some(self.request.system.as_str()).filter(|system| !is_blank(system))
    }

    /// Each block carries its own separator, so the model reads the same text in every format.
    fn shared(&self) -> impl Iterator<Item = String> {
        self.request.shared.iter().filter(|block| !is_blank(block)).map(|block| format!("{block}\n\n"))
    }

    fn images(&self) -> impl Iterator<Item = String> {
        self.request.images.iter().map(|png| BASE64_STANDARD.encode(png))
    }

    /// The system and user contents. With a `mark`, they are lists of parts, and it ends each stable one.
    /// `images` are parts in the format's own shape.
    fn contents(&self, mark: Option<(&str, Value)>, images: Vec<Value>) -> (Option<Value>, Value) {
        let (task, part) = (&self.request.task, |text: &str| json!({ "type": "text", "text": text }));
        let Some((field, mark)) = mark else {
            let text = self.shared().collect::<String>() + task;
            let user = if images.is_empty() { text.into() } else { [part(&text)].into_iter().chain(images).collect() };
            return (self.system().map(Value::from), user);
        };
        let stable = |text: &str| json!({ "type": "text", "text": text, field: mark });
        let user = self.shared().map(|block| stable(&block)).chain([part(task)]).chain(images);
        (self.system().map(|system| json!([stable(system)])), user.collect())
    }

    /// The same as chat messages, of which the user's is the last.
    fn messages(&self, mark: Option<(&str, Value)>, images: Vec<Value>) -> Vec<Value> {
        let (system, user) = self.contents(mark, images);
        let system = system.map(|content| json!({ "role": "system", "content": content }));
        system.into_iter().chain([json!({ "role": "user", "content": user })]).collect()
    }
}

/// Anthropic refuses a text block with nothing in it.
fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
