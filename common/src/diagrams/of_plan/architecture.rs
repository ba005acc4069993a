//! An app's parts, and which of them talk to which.

use crate::diagrams::{Kind, Labels, Link, Part, Sketch};
use crate::plan::{Outline, Protocol, Service, Side, Slice};

pub const USER: &str = "user";
pub const PAGES: &str = "pages";
pub const API: &str = "api";
pub const STORE: &str = "store";

pub fn slice_id(name: &str) -> String {
    format!("slice/{name}")
}

pub fn page_id(id: &str) -> String {
    format!("page/{id}")
}

pub fn service_id(service: &Service) -> String {
    format!("service/{}", service.name)
}

pub fn has(outline: &Outline, side: Side) -> bool {
    outline.slices.iter().any(|slice| slice.side() == side)
}

/// The ids of a slice's requirements that involve a service.
pub fn needs<'a>(slice: &'a Slice, service: &Service) -> Vec<&'a str> {
    let involved = slice.requirements.iter().filter(|requirement| requirement.services.contains(&service.name));
    involved.map(|requirement| requirement.id.as_str()).collect()
}

pub fn of(outline: &Outline, labels: &Labels) -> Sketch {
    let (has_api, has_pages) = (has(outline, Side::Api), has(outline, Side::Pages));
    let (front, back) = (if has_pages { PAGES } else { API }, if has_api { API } else { PAGES });
    let (mut parts, mut links) = (Vec::new(), Vec::new());
    let mut link = |from: &str, to: &str, label: &str| {
        links.push(Link { from: from.to_owned(), to: to.to_owned(), label: label.to_owned() });
    };
    let inside = |group: &str, part| Part { inside: Some(group.to_owned()), ..part };

    parts.push(Part::new(USER, if has_pages { "User" } else { "Client" }, Kind::Person, ""));
    link(USER, front, if has_pages { "browser" } else { "HTTP" });
    parts.extend(has_pages.then(|| Part::new(PAGES, "Pages", Kind::Code, &labels.pages)));
    for (id, page) in outline.slices.iter().flat_map(|slice| &slice.pages) {
        parts.push(inside(PAGES, Part::new(&page_id(id), &page.title, Kind::Code, &page.path)));
    }
    parts.extend(has_api.then(|| Part::new(API, "API", Kind::Code, &labels.api)));
    for slice in outline.slices.iter().filter(|slice| slice.side() == Side::Api) {
        let count = format!("{} endpoint{}", slice.endpoints.len(), if slice.endpoints.len() == 1 { "" } else { "s" });
        parts.push(inside(API, Part::new(&slice_id(&slice.name), &slice.name, Kind::Code, &count)));
    }
    if has_api && has_pages {
        link(PAGES, API, "HTTP");
    }
    if !outline.entities.is_empty() {
        parts.push(Part::new(STORE, labels.store.as_deref().unwrap_or("Storage"), Kind::Store, ""));
        link(back, STORE, "");
    }
    if let Some(name) = &labels.guard {
        parts.push(Part::new("guard", name, Kind::Outside, ""));
        link(if has_pages { PAGES } else { USER }, "guard", "signs in");
        link(API, "guard", "verifies its tokens");
    }
    if outline.assistant.is_some() {
        parts.push(Part::new("assistant", labels.assistant.as_deref().unwrap_or("A model"), Kind::Outside, ""));
        link(back, "assistant", "the in-app chat");
    }
    for service in &outline.services {
        let id = service_id(service);
        parts.push(Part::new(&id, &service.name, Kind::Outside, ""));
        let mut talks = Vec::from_iter(outline.slices.iter().filter_map(|slice| {
            let is_involved = match &service.protocol {
                Protocol::Webhook { operation, .. } => slice.endpoints.contains_key(operation),
                _ => slice.side() == Side::Api && !needs(slice, service).is_empty(),
            };
            is_involved.then(|| slice_id(&slice.name))
        }));
        // Only a page's requirement names it, and only the API has the adapter.
        talks.extend(talks.is_empty().then(|| API.to_owned()));
        talks.iter().for_each(|slice| match service.protocol {
            Protocol::Oidc => link(slice, &id, "verifies its tokens"),
            Protocol::Http { .. } => link(slice, &id, "HTTP"),
            Protocol::Webhook { .. } => link(&id, slice, "webhook"),
        });
    }
    Sketch { parts, links, ..Sketch::default() }
}
