//! A model call as a span, by OpenTelemetry's conventions for generative AI.

use factory_common::telemetry::{Span, captures_text};
use factory_providers::Stop;
use serde_json::json;

use super::{Call, Question};
use crate::prompts::Prompt;

/// `model` is `PROVIDER:NAME`.
pub fn begin(question: &Question, model: &str, prompt: &Prompt) -> Span {
    let (provider, name) = model.split_once(':').unwrap_or_default();
    let span = Span::of_call(&question.span, format!("chat {name}"));
    // LangSmith reads the older key, and most others the newer.
    span.set("gen_ai.system", provider.to_owned()).set("gen_ai.provider.name", provider.to_owned());
    span.set("gen_ai.operation.name", "chat").set("gen_ai.request.model", name.to_owned());
    span.set("factory.role", question.payer.role.name()).set("factory.round", i64::from(question.round));
    if captures_text() {
        let user: Vec<&str> = prompt.parts().skip(1).map(String::as_str).collect();
        let messages = json!([message("system", &prompt.system), message("user", &user.join("\n\n"))]);
        span.set("gen_ai.input.messages", messages.to_string());
    }
    span
}

pub fn end(span: Span, call: &Call, microusd: u64) {
    let (count, usage) = (|tokens: u64| tokens as i64, call.usage);
    span.set("gen_ai.usage.input_tokens", count(usage.prompt())).set("gen_ai.usage.output_tokens", count(usage.output));
    span.set("gen_ai.usage.cache_read.input_tokens", count(usage.cache_read))
        .set("factory.cost_usd", microusd as f64 / 1e6);
    let reason = match call.stop {
        Stop::Complete => "stop",
        Stop::Truncated => "length",
        Stop::Refused => "content_filter",
    };
    span.set_list("gen_ai.response.finish_reasons", &[reason]);
    if captures_text() {
        let mut reply = message("assistant", &call.text);
        reply["finish_reason"] = reason.into();
        span.set("gen_ai.output.messages", json!([reply]).to_string());
    }
}

fn message(role: &str, text: &str) -> serde_json::Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}
