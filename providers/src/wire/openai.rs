//! OpenAI's Chat Completions protocol, which Groq and most other servers speak too.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Call, Draft, Format, Framing, count, text};
use crate::{Provider, Stop, Usage};

// The finish reason is what ends a reply: not every compatible server follows it with `[DONE]`.
pub(super) const FORMAT: Format =
    Format { route: "chat/completions", framing: Framing::Events, closes: false, body, absorb };

fn body(call: &Call) -> Value {
    let explicit = json!({ "mode": "explicit" });
    let image = |data| json!({ "type": "image_url", "image_url": { "url": format!("data:image/png;base64,{data}") } });
    let mark = call.breakpoints.then(|| ("prompt_cache_breakpoint", explicit.clone()));
    let mut body = json!({
        "model": call.model.name,
        "max_completion_tokens": call.request.max_output,
        "stream": true,
        "messages": call.messages(mark, call.images().map(image).collect()),
    });
    // Groq reports usage unasked.
    if call.model.provider != Provider::Groq {
        body["stream_options"] = json!({ "include_usage": true });
    }
    if call.breakpoints {
        // Otherwise the task is cached too, at the dearer write rate, and never read again.
        body["prompt_cache_options"] = explicit;
        body["prompt_cache_key"] = cache_key(call).into();
    }
    body
}

/// Steers requests that open alike to the same cache.
fn cache_key(call: &Call) -> String {
    let mut hasher = DefaultHasher::new();
    (call.system(), call.shared().next()).hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

fn absorb(draft: &mut Draft, event: &Value) {
    let choice = &event["choices"][0];
    match &choice["delta"]["content"] {
        Value::Array(parts) => {
            draft.text.extend(parts.iter().filter(|part| part["type"] == "text").map(|part| text(&part["text"])));
        }
        content => draft.text += text(content),
    }

    // A refusal streams in a field of its own, and then finishes with an ordinary "stop".
    let refusal = text(&choice["delta"]["refusal"]);
    draft.text += refusal;
    draft.refused |= !refusal.is_empty();
    draft.stop = match text(&choice["finish_reason"]) {
        "" => draft.stop,
        // How gateways, vLLM and DeepSeek say that they gave up.
        "error" | "abort" | "insufficient_system_resource" => None,
        _ if draft.refused => Some(Stop::Refused),
        "content_filter" => Some(Stop::Refused),
        "length" | "model_length" => Some(Stop::Truncated),
        _ => Some(Stop::Complete),
    };

    if let Some(reported) = [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|usage| usage.is_object()) {
        draft.usage = usage(reported);
    }
}

/// `prompt_tokens` includes what was read from and written to the cache.
fn usage(reported: &Value) -> Usage {
    let (prompt, details) = (count(&reported["prompt_tokens"]), &reported["prompt_tokens_details"]);
    let cache_read = count(&details["cached_tokens"]).min(prompt);
    let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
    // Some compatible servers count thinking in the total alone.
    let output = count(&reported["completion_tokens"]).max(count(&reported["total_tokens"]).saturating_sub(prompt));
    Usage { input: prompt - cache_read - cache_write, cache_read, cache_write, output }
}
