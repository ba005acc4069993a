//! A flow for each page, and for each slice of the API.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::architecture::{API, PAGES, STORE, USER, has, needs, page_id, service_id, slice_id};
use super::entities::type_of;
use crate::diagrams::{Flow, Step};
use crate::plan::{Element, Endpoint, Operation, Outline, Page, Plan, Protocol, Screen, Shape, Side, Slice};

const MAX_BUTTONS: usize = 4;
const MAX_REFUSALS: usize = 8;

static CHANGES_DATA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)\b(add|creat|sav|send|delet|remov)e?s\b").expect("the pattern is valid"));

pub fn of(plan: &Plan) -> Vec<Flow> {
    let (outline, mut flows) = (&plan.outline, Vec::new());
    for slice in &outline.slices {
        let screen = |id| plan.screens.get(&slice.name)?.get(id);
        flows.extend(slice.pages.iter().filter_map(|(id, page)| Some(of_page(outline, id, page, screen(id)?))));
    }
    let api = outline.slices_in_order().unwrap_or_default().into_iter().filter(|slice| slice.side() == Side::Api);
    flows.into_iter().chain(api.map(|slice| of_slice(plan, slice))).collect()
}

fn step(from: &str, to: &str, text: &str) -> Step {
    Step { from: from.to_owned(), to: to.to_owned(), text: text.to_owned(), ..Step::default() }
}

fn reply(from: &str, to: &str, text: &str) -> Step {
    Step { reply: true, ..step(from, to, text) }
}

fn of_page(outline: &Outline, id: &str, page: &Page, screen: &Screen) -> Flow {
    let own = &page_id(id);
    let mut steps = vec![step(USER, own, &format!("opens {}", page.path))];
    let turned_away = Step { when: "not signed in".to_owned(), ..reply(own, USER, "sends them to sign in") };
    steps.extend(page.guard.is_some().then_some(turned_away));
    let source = if has(outline, Side::Api) { Some(API) } else { (!outline.entities.is_empty()).then_some(STORE) };
    steps.extend(source.map(|source| step(own, source, "gets any data that it shows")));

    let is_described = |element: &&Element| element.role == "button" && !element.does.is_empty();
    let mut buttons = Vec::from_iter(screen.elements.values().filter(is_described));
    buttons.sort_by_key(|button| !CHANGES_DATA.is_match(&button.does));
    for button in buttons.into_iter().take(MAX_BUTTONS) {
        steps.extend([step(USER, own, &format!("presses “{}”", button.name)), reply(own, USER, &button.does)]);
    }
    Flow { title: format!("Page: {}", page.title), about: String::new(), steps }
}

/// Its first operation that is not a read is drawn in full.
fn of_slice(plan: &Plan, slice: &Slice) -> Flow {
    let (outline, own) = (&plan.outline, &slice_id(&slice.name));
    let main = plan.operations(slice).position(|(_, endpoint, _)| endpoint.method != "GET").unwrap_or_default();
    let client = if has(outline, Side::Pages) { PAGES } else { USER };
    let mut steps = Vec::new();
    for (n, (id, endpoint, operation)) in plan.operations(slice).enumerate() {
        let sender = outline.services.iter().find(|service| service.receives(id)).map(service_id);
        let caller = sender.as_deref().unwrap_or(client);
        steps.push(step(caller, own, &format!("{} {}", endpoint.method, endpoint.path)));
        steps.extend(sender.is_some().then(|| step(own, own, "checks the signature")));
        let success = reply(own, caller, &answer(operation));
        if n != main {
            steps.push(success);
            continue;
        }
        steps.extend(outline.guards.iter().filter(|guard| Some(&guard.name) == endpoint.guard.as_ref()).map(|guard| {
            let checker = guard.slice.as_deref().map_or(own.clone(), slice_id);
            step(own, &checker, &format!("checks {} (guard: {})", guard.header, guard.name))
        }));
        let work = (!outline.entities.is_empty()).then(|| step(own, STORE, "reads and writes what it needs"));
        let refusals = refusals(outline, endpoint, operation);
        let when = if refusals.is_empty() { "" } else { "succeeds" };
        steps.extend(work.into_iter().chain([success]).map(|step| Step { when: when.to_owned(), ..step }));
        steps.extend(refusals.into_iter().take(MAX_REFUSALS).map(|(status, why)| Step {
            when: format!("fails with {status}"),
            otherwise: true,
            ..reply(own, caller, why)
        }));
    }
    // The plan ties a service to requirements, and not to operations.
    for service in outline.services.iter().filter(|service| !matches!(service.protocol, Protocol::Webhook { .. })) {
        let ids = needs(slice, service);
        let when = format!("in any operation that serves {}", ids.join(", "));
        steps.extend((!ids.is_empty()).then(|| Step { when, ..step(own, &service_id(service), &service.purpose) }));
    }
    Flow { title: format!("API: {}", slice.name), about: slice.purpose.clone(), steps }
}

fn answer(operation: &Operation) -> String {
    let statuses = Vec::from_iter([&operation.status].into_iter().chain(&operation.other_statuses).map(u16::to_string));
    let body = match &operation.response {
        None => String::new(),
        Some(Shape::Object(fields)) => format!("{{{}}}", Vec::from_iter(fields.keys().cloned()).join(", ")),
        Some(other) => type_of(other),
    };
    format!("{} {body}", statuses.join(" or "))
}

fn refusals<'a>(outline: &Outline, endpoint: &Endpoint, operation: &'a Operation) -> BTreeMap<u16, &'a str> {
    let has_input = operation.body.is_some() || operation.parameters().next().is_some();
    let invalid = has_input.then_some((outline.errors.invalid_status, "The input is not valid."));
    let stranger = (endpoint.guard.is_some() && !endpoint.guard_optional).then_some((401, "No valid credential."));
    let own = operation.errors.iter().map(|(status, why)| (*status, why.as_str()));
    invalid.into_iter().chain(stranger).chain(own).collect()
}
