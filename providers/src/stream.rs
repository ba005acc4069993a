//! Turns a streamed response into a reply.

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use crate::complaint::Complaint;
use crate::endpoint::Endpoint;
use crate::wire::{Draft, Format, Frames, Framing};
use crate::{Error, Model, Reply, Stop};

/// Several times the longest reply of any model: only a server that ignores the output limit gets here.
pub(crate) const MAX_TEXT_BYTES: usize = 2 << 20;
/// The same for thinking, which is not kept. An event wraps each token in a few hundred bytes.
const MAX_STREAM_BYTES: usize = 256 << 20;

pub(crate) async fn read(
    endpoint: &Endpoint,
    model: &Model,
    format: &Format,
    mut response: Response,
    begun: impl FnOnce() + Send,
) -> Result<Reply, Error> {
    if !is_stream(&response, format.framing) {
        return Err(match Complaint::from_event(&endpoint.json(response).await?) {
            Some(complaint) => endpoint.explain(&complaint, model),
            None => endpoint.not_an_api("its answer is not a stream"),
        });
    }

    let (mut frames, mut draft) = (Frames::new(format.framing), Draft::default());
    let (mut begun, mut received) = (Some(begun), 0);
    'stream: loop {
        let chunk = endpoint.chunk(&mut response).await?;
        // Some servers leave out the line breaks after their last event.
        let bytes = chunk.as_deref().unwrap_or(b"\n\n");
        received += bytes.len();
        for frame in frames.push(bytes).map_err(|why| endpoint.broken(why))? {
            if frame == "[DONE]" {
                break 'stream;
            }
            let event: Value = serde_json::from_str(&frame).map_err(|_| endpoint.broken("an event is not JSON"))?;
            if let Some(complaint) = Complaint::from_event(&event) {
                return Err(endpoint.explain(&complaint, model));
            }
            if let Some(begun) = begun.take() {
                begun();
            }
            (format.absorb)(&mut draft, &event);
            if draft.closed {
                break 'stream;
            }
        }
        if chunk.is_none() || draft.text.len() > MAX_TEXT_BYTES {
            break;
        }
        if received > MAX_STREAM_BYTES {
            return Ok(reply(draft, Stop::Truncated, false));
        }
    }

    if draft.text.len() > MAX_TEXT_BYTES {
        draft.text.truncate(draft.text.floor_char_boundary(MAX_TEXT_BYTES));
        return Ok(reply(draft, Stop::Truncated, false));
    }
    match draft.stop {
        Some(stop) if draft.closed || !format.closes => Ok(reply(draft, stop, true)),
        _ => Err(endpoint.broken("the stream ended before the model did")),
    }
}

fn is_stream(response: &Response, framing: Framing) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    // Proxies label JSON lines as JSON.
    !(kind.starts_with("text/html") || kind.starts_with("application/json") && framing == Framing::Events)
}

/// Counts from a stream that was not read to its `end` are too low to charge by.
fn reply(draft: Draft, stop: Stop, end: bool) -> Reply {
    // No prompt has zero tokens: such a server does not count.
    let usage = (end && draft.usage.prompt() > 0).then_some(draft.usage);
    Reply { text: without_thinking(&draft.text).to_owned(), stop, usage }
}

/// Open models think in a leading `<think>` block, which not every server takes out.
fn without_thinking(text: &str) -> &str {
    match text.trim_start().strip_prefix("<think>") {
        Some(thinking) => thinking.split_once("</think>").map_or("", |(_, answer)| answer.trim_start()),
        None => text,
    }
}
