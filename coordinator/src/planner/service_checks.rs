//! Checks an outline's third-party services.

use factory_common::plan::{Call, Endpoint, Key, Outline, Protocol, Shape, Signature};

use super::problems::{Case, Problems, in_slices, is_http_token, members};

pub fn services(outline: &Outline, problems: &mut Problems<'_>) {
    problems.at("services").names("service", Case::Camel, outline.services.iter().map(|service| &service.name));
    for (place, service) in members("services", &outline.services) {
        problems.at(place);
        let name = &service.name;
        problems.unless(!service.go_live.is_empty(), format_args!("service {name} needs its `go_live` steps"));
        problems.unless(
            outline.requirements().any(|requirement| requirement.services.contains(name)),
            format_args!("list {name} under `services` in each requirement that involves it"),
        );
        match &service.protocol {
            Protocol::Oidc => {}
            Protocol::Http { key, calls } => {
                let is_placed = key.as_ref().is_none_or(is_placed);
                problems.unless(is_placed, format_args!("service {name}: its key goes in one `header` or one `query`"));
                problems.unless(!calls.is_empty(), format_args!("service {name} has no calls"));
                problems.names("call", Case::Camel, calls.keys());
                calls.iter().for_each(|(id, one)| call(&format!("{name}.{id}"), one, outline, problems));
            }
            Protocol::Webhook { operation, signature, header } => {
                let endpoint = outline.slices.iter().find_map(|slice| slice.endpoints.get(operation));
                let is_only = outline.services.iter().filter(|other| other.receives(operation)).count() == 1;
                problems.unless(
                    is_only && endpoint.is_some_and(|endpoint| endpoint.method == "POST" && endpoint.guard.is_none()),
                    format_args!("service {name}: {operation} must be a POST with no guard, for this service alone"),
                );
                problems.unless(
                    header.as_deref().map_or(*signature == Signature::Standard, is_http_token),
                    format_args!("service {name} must name the `header` that holds its signature"),
                );
            }
        }
    }
    for (place, requirement) in in_slices(outline, "requirements", |slice| &slice.requirements) {
        problems.at(place);
        for name in &requirement.services {
            let is_known = outline.services.iter().any(|service| service.name == *name);
            problems.unless(is_known, format_args!("{}: there is no service {name}", requirement.id));
        }
    }
}

fn is_placed(Key { header, scheme, query }: &Key) -> bool {
    header.is_some() != query.is_some() && [header, scheme, query].into_iter().flatten().all(|word| is_http_token(word))
}

fn call(place: &str, call: &Call, outline: &Outline, problems: &mut Problems<'_>) {
    // Some vendors end a path with a verb, as in `/v1/places:searchText`.
    let endpoint = Endpoint::try_from(format!("{} {}", call.method, call.path.replace(':', "-")));
    problems.unless(
        endpoint.is_ok_and(|endpoint| endpoint.method == call.method && !call.path.contains(char::is_whitespace)),
        format_args!("{place}: the method is like GET, and the path like /v1/things/{{id}}, with no query"),
    );
    problems.unless(call.method != "GET" || call.body.is_none(), format_args!("{place}: a GET has no body"));
    call.query.iter().for_each(|shape| drop(problems.object(&format!("{place}'s query"), shape)));
    for shape in call.body.iter().chain(&call.response) {
        problems.shape(place, shape);
    }
    let is_exemplified = |shape: &Shape| shape.inlined(&outline.schemas).is_some_and(|s| s.admits(&call.example));
    problems.unless(
        call.response.as_ref().map_or(call.example.is_null(), is_exemplified),
        format_args!("{place} needs a `response` and an `example` that fits it, or neither"),
    );
}
