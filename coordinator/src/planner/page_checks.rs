//! Checks an outline's pages and look, and a designer's contract for them.

use std::collections::HashSet;

use factory_common::plan::{Endpoint, Outline, Screens, Side, Slice};
use factory_common::stack::{Manifest, Offer};

use super::problems::{Case, Problems, in_slices, texts};

/// The ARIA roles that a person can act on or read, and that a test can find by name.
const ROLES: &str = "alert alertdialog article button cell checkbox columnheader combobox complementary dialog figure \
    form grid gridcell group heading img link list listbox listitem log menu menuitem menuitemcheckbox menuitemradio \
    meter navigation option progressbar radio radiogroup region row rowheader search searchbox slider spinbutton \
    status switch tab table tablist tabpanel textbox timer toolbar tooltip tree treeitem";
/// These announce their text, and often have no name.
const LIVE_ROLES: [&str; 4] = ["alert", "log", "status", "timer"];

pub fn pages(outline: &Outline, stack: &Manifest, problems: &mut Problems<'_>) {
    let mut routes = HashSet::new();
    for (place, (id, page)) in in_slices(outline, "pages", |slice| &slice.pages) {
        problems.at(place);
        let path = &page.path;
        let endpoint = Endpoint::try_from(format!("GET {path}")).ok().filter(|endpoint| endpoint.path == *path);
        let is_plain = |segment: &str| segment.starts_with('{') || Case::Kebab.fits(segment);
        problems.unless(
            endpoint.is_some() && (path == "/" || path.split('/').skip(1).all(is_plain)),
            format_args!("page {id}: {path:?} is not like /saved-things/{{id}}"),
        );
        problems.unless(
            stack.offers.contains(&Offer::PageParameters) || (path.rfind('/') == Some(0) && !path.contains('{')),
            format_args!("page {id}: in this stack a path is / or one plain segment"),
        );
        let route = factory_common::plan::route("", &format!("/{}", page.route()));
        problems.unless(
            routes.insert(route) && !stack.reserved.contains(path),
            format_args!("page {id}: {path} is listed twice, or is provided already"),
        );
        problems.names("parameter", Case::Camel, &page.parameters().map(str::to_owned).collect::<Vec<_>>());
        problems.unless(
            page.icon.as_deref().is_none_or(|icon| Case::Kebab.fits(icon) && page.parameters().count() == 0),
            format_args!("page {id}: an icon is a kebab-case word, and only for a page with no parameter"),
        );
        problems.unless(!page.title.trim().is_empty(), format_args!("page {id} needs a title"));
    }
    same_names_at_same_places(outline, problems);
    let has_home = outline.pages().any(|page| page.path == "/");
    problems.at("slices").unless(has_home || stack.layout(Side::Pages).is_none(), "one page must have the path /");
    if let Some(path) = stack.pages.as_ref().and_then(|pages| pages.sign_in.as_ref()) {
        let has_way_in = outline.pages().all(|page| page.guard.is_none())
            || outline.pages().any(|page| page.path == *path && page.guard.is_none());
        problems.unless(
            has_way_in,
            format_args!("guarded pages send strangers to {path}, so plan that page, with no guard"),
        );
    }

    let look = &outline.look;
    let is_hex =
        look.accent.strip_prefix('#').is_some_and(|hex| hex.len() == 6 && hex.bytes().all(|b| b.is_ascii_hexdigit()));
    problems.at("look/accent").unless(is_hex, "look.accent must be a colour like #0f766e");
    problems.at("look/icon").unless(Case::Kebab.fits(&look.icon), "look.icon must be a kebab-case word");
    for (name, value, choices) in look.choices() {
        problems.at(format_args!("look/{name}"));
        problems.unless(choices.contains(&value), format_args!("look.{name} must be one of {choices:?}"));
    }
}

/// Routers that follow folders cannot have both `/boards/{id}` and `/boards/{boardId}/cards`.
fn same_names_at_same_places(outline: &Outline, problems: &mut Problems<'_>) {
    let mut names = std::collections::HashMap::new();
    for (place, page) in in_slices(outline, "pages", |slice| slice.pages.values()) {
        problems.at(place);
        for (name, (at, _)) in page.parameters().zip(page.path.match_indices('{')) {
            let first = *names.entry(&page.path[..at]).or_insert(name);
            problems.unless(first == name, format_args!("{}: another page calls this parameter {first}", page.path));
        }
    }
}

pub fn screens(screens: &Screens, slice: &Slice, outline: &Outline, stack: &Manifest) -> Vec<String> {
    let mut problems = Problems::new(&outline.schemas, &stack.reserved);
    for id in slice.pages.keys() {
        problems.unless(screens.contains_key(id), format_args!("{id} is missing"));
    }
    for (page, screen) in screens {
        problems.unless(slice.pages.contains_key(page), format_args!("{page} is not one of this slice's pages"));
        problems.unless(!screen.elements.is_empty(), format_args!("{page} has no element that a test could find"));
        problems.names("element", Case::Camel, screen.elements.keys());
        let mut seen = HashSet::new();
        for (id, element) in &screen.elements {
            let role = element.role.as_str();
            problems.unless(
                ROLES.split(' ').any(|known| known == role),
                format_args!("{page}.{id}: the role must be one of {ROLES}"),
            );
            problems.unless(
                !element.name.trim().is_empty() || LIVE_ROLES.contains(&role),
                format_args!("{page}.{id} needs an accessible name"),
            );
            let is_new = seen.insert((role, &element.name));
            problems.unless(is_new, format_args!("{page}.{id} has the role and name of another element"));
            let has_plain_placeholders = element.placeholders().iter().all(|name| Case::Camel.fits(name));
            problems
                .unless(has_plain_placeholders, format_args!("{page}.{id}: a placeholder is one {{camelCase}} word"));
        }
    }
    texts(problems.found)
}
