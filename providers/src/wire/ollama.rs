//! Ollama's own chat protocol, the only one of its three that can set the window.

use serde_json::{Value, json};

use super::{Call, Draft, Format, Framing, count, text};
use crate::{Stop, Usage};

pub(super) const FORMAT: Format = Format { route: "chat", framing: Framing::Lines, closes: true, body, absorb };

fn body(call: &Call) -> Value {
    let mut messages = call.messages(None, Vec::new());
    if let Some(user) = messages.last_mut().filter(|_| !call.request.images.is_empty()) {
        user["images"] = call.images().collect();
    }
    json!({
        "model": call.model.name,
        "stream": true,
        "messages": messages,
        // By default Ollama drops whatever does not fit, and answers as if it had read everything.
        "truncate": false,
        "shift": false,
        "options": { "num_ctx": call.request.window, "num_predict": call.request.max_output },
    })
}

fn absorb(draft: &mut Draft, event: &Value) {
    draft.text += text(&event["message"]["content"]);
    if event["done"] == true {
        draft.closed = true;
        draft.stop = Some(if event["done_reason"] == "length" { Stop::Truncated } else { Stop::Complete });
        draft.usage = Usage {
            input: count(&event["prompt_eval_count"]),
            output: count(&event["eval_count"]),
            ..Usage::default()
        };
    }
}
