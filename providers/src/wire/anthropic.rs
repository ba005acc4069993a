//! Anthropic's Messages protocol.

use serde_json::{Value, json};

use super::{Call, Draft, Format, Framing, text};
use crate::{Stop, Usage};

pub(super) const FORMAT: Format = Format { route: "messages", framing: Framing::Events, closes: true, body, absorb };

fn body(call: &Call) -> Value {
    let image =
        |data| json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": data } });
    let mark = call.breakpoints.then(|| ("cache_control", json!({ "type": "ephemeral" })));
    let (system, user) = call.contents(mark, call.images().map(image).collect());
    let mut body = json!({
        "model": call.model.name,
        "max_tokens": call.request.max_output,
        "stream": true,
        "messages": [{ "role": "user", "content": user }],
    });
    if let Some(system) = system {
        body["system"] = system;
    }
    body
}

fn absorb(draft: &mut Draft, event: &Value) {
    let (block, delta) = (&event["content_block"], &event["delta"]);
    match text(&event["type"]) {
        "message_start" => update(&mut draft.usage, &event["message"]["usage"]),
        "content_block_start" if block["type"] == "text" => draft.text += text(&block["text"]),
        "content_block_delta" if delta["type"] == "text_delta" => draft.text += text(&delta["text"]),
        "message_delta" => {
            update(&mut draft.usage, &event["usage"]);
            draft.stop = match delta["stop_reason"].as_str() {
                None => draft.stop,
                Some("max_tokens" | "model_context_window_exceeded" | "pause_turn") => Some(Stop::Truncated),
                Some("refusal") => Some(Stop::Refused),
                Some(_) => Some(Stop::Complete),
            };
        }
        "message_stop" => draft.closed = true,
        _ => {}
    }
}

/// Counts are running totals, so a later one replaces an earlier. `input_tokens` already leaves out the cache.
fn update(usage: &mut Usage, reported: &Value) {
    for (total, name) in [
        (&mut usage.input, "input_tokens"),
        (&mut usage.cache_read, "cache_read_input_tokens"),
        (&mut usage.cache_write, "cache_creation_input_tokens"),
        (&mut usage.output, "output_tokens"),
    ] {
        *total = reported[name].as_u64().unwrap_or(*total);
    }
}
