//! Checks one slice's contract against the outline.

use std::collections::BTreeSet;

use factory_common::plan::{Contract, Endpoint, JSON, Operation, Outline, Schemas, Shape, Slice};

use super::problems::{Problems, is_http_token, texts};

const STRUCTURED_BODIES: [&str; 2] = ["multipart/form-data", "application/x-www-form-urlencoded"];

pub fn check(contract: &Contract, slice: &Slice, outline: &Outline) -> Vec<String> {
    let strangers = contract.keys().filter(|id| !slice.endpoints.contains_key(*id));
    let mut problems: Vec<String> = strangers.map(|id| format!("{id} is not one of this slice's operations")).collect();
    for (id, endpoint) in &slice.endpoints {
        let Some(operation) = contract.get(id) else {
            problems.push(format!("{id} is missing"));
            continue;
        };
        problems.extend(operation_problems(id, endpoint, operation, &outline.schemas));
        let takes_json = operation.body.is_some() && operation.body_type() == JSON;
        if outline.services.iter().any(|service| service.receives(id)) && !takes_json {
            problems.push(format!("{id} is a webhook, so it needs a JSON `body`"));
        }
    }
    problems
}

pub fn operation_problems(id: &str, endpoint: &Endpoint, operation: &Operation, schemas: &Schemas) -> Vec<String> {
    let mut problems = Problems::new(schemas, &[]);
    request(id, endpoint, operation, &mut problems);
    response(id, operation, &mut problems);
    texts(problems.found)
}

fn request(id: &str, endpoint: &Endpoint, operation: &Operation, problems: &mut Problems<'_>) {
    let mut in_path = BTreeSet::new();
    for (place, shape) in operation.parameters() {
        let Some(Shape::Object(fields)) = problems.object(&format!("{id}'s {place} parameters"), shape) else {
            continue;
        };
        match place {
            "path" => in_path.extend(fields.into_iter().filter(|(_, field)| field.is_required()).map(|(name, _)| name)),
            "header" => problems
                .unless(fields.keys().all(|name| is_http_token(name)), format_args!("{id} has a bad header name")),
            _ => {}
        }
    }
    let wanted: BTreeSet<String> = endpoint.parameters().map(str::to_owned).collect();
    problems
        .unless(in_path == wanted, format_args!("{id}: `params` must have exactly these required fields: {wanted:?}"));

    let is_owned = endpoint.guard.is_some() && !wanted.is_empty();
    problems.unless(
        is_owned || !operation.owner_only,
        format_args!("{id}: owner_only needs a guard and a parameter in the path"),
    );

    let Some(body) = &operation.body else { return };
    problems.unless(endpoint.method != "GET", format_args!("{id}: a GET has no body"));
    match operation.body_type() {
        JSON => problems.shape(id, body),
        form if STRUCTURED_BODIES.contains(&form) => drop(problems.object(&format!("{id}'s form"), body)),
        text if text.starts_with("text/") && is_media_type(text) => {
            problems.unless(matches!(body, Shape::Text { .. }), format_args!("{id}: a {text} body is a `string`"));
        }
        _ => problems.unless(false, format_args!("{id}: body_type must be text/… or one of {STRUCTURED_BODIES:?}")),
    }
}

fn response(id: &str, operation: &Operation, problems: &mut Problems<'_>) {
    let successes = [operation.status].into_iter().chain(operation.other_statuses.iter().copied());
    problems.unless(
        successes.clone().all(|status| (200..400).contains(&status)),
        format_args!("{id}: a success status is 2xx or 3xx"),
    );
    // 501 is how a stub is told from code.
    let is_error = |status: &u16| (400..600).contains(status) && ![500, 501].contains(status);
    problems.unless(operation.errors.keys().all(is_error), format_args!("{id}: `errors` holds 4xx, or 502 to 504"));
    problems.unless(
        operation.response_headers.iter().all(|name| is_http_token(name)),
        format_args!("{id} has a bad header name"),
    );

    let Some(body) = &operation.response else { return };
    problems.shape(id, body);
    problems.unless(operation.status != 204, format_args!("{id}: a 204 has no `response`"));
    let media_type = operation.response_type();
    let fits = media_type == JSON || (is_media_type(media_type) && matches!(body, Shape::Text { .. }));
    problems.unless(
        fits,
        format_args!("{id}: response_type is a bare media type, and its response is `string` or `binary`"),
    );
}

fn is_media_type(text: &str) -> bool {
    text.split_once('/').is_some_and(|(kind, sub)| is_http_token(kind) && is_http_token(&sub.replace(['.', '+'], "-")))
}
