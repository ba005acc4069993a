//! Reads what a brief or PRD asks of its stack: named technologies, and whether it has pages. No model
//! is asked, so a refusal costs nothing. What this misses, the planner is told to object to.

use std::ops::Range;
use std::sync::LazyLock;

use factory_common::stack::technologies;
use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;

use crate::planner::names_endpoints;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i){text}")).expect("the pattern is valid")
}

#[derive(Deserialize)]
struct Technologies {
    unmistakable: IndexMap<String, String>,
    ambiguous: IndexMap<String, String>,
}

struct Table {
    names: Vec<String>,
    ambiguous: Vec<String>,
    /// One group for each name.
    any: Regex,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let Technologies { unmistakable, ambiguous } = toml::from_str(technologies()).expect("the table is valid");
    // The longest first, so that "React Native" is not read as "React".
    let mut entries = Vec::from_iter(unmistakable.into_iter().chain(ambiguous.clone()));
    entries.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let groups: Vec<String> = entries.iter().map(|(_, source)| format!("({source})")).collect();
    let any = pattern(&format!(r"(?:{})(?-u:\b{{end-half}})", groups.join("|")));
    Table {
        names: entries.into_iter().map(|(name, _)| name).collect(),
        ambiguous: ambiguous.into_keys().collect(),
        any,
    }
});

const PARTS: &str = "app|application|api|back.?end|front.?end|service|server|site|website|database|db|project|stack|ui";
const LABELS: &str = "stack|back.?end|front.?end|database|db|framework|language|runtime|server|storage|styling|auth";

/// What stands between the members of a list of technologies.
static JOINT: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"^(?:[ ,+/&*`()]|v?[0-9][0-9.]*|and|with|on|plus|an?|the|for|{PARTS})*$")));
static CUE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[ (])(?:in|with) (?:an? |the |only )?[*`]*$"));
static PLAIN_CUE: LazyLock<Regex> = LazyLock::new(|| {
    let verb = format!("(?:built|written|implemented|made|runs?|it|{PARTS}) (?:in|with|on)|using|uses?");
    pattern(&format!(r"(?:(?:^|[ (])(?:{verb}) (?:an? |the |only )?|(?:{LABELS})[* ]*[:|])[ *`]*$"))
});
/// After a cue, a name is a technology only if no ordinary noun follows: not "with react buttons".
static STOP: LazyLock<Regex> = LazyLock::new(|| {
    let word = format!("that|which|to|for|as|with|so|only|where|{PARTS}");
    pattern(&format!(r"^[*`]*(?: v?[0-9][0-9.x]*)?(?:$|[.,;:)|!]| *\(| [|-]| (?:{word})(?-u:\b))"))
});
static ARTICLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^[# ]*|(?:^| )an? (?:[a-z-]+ )?)[*`]*$"));
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"^[*`]* (?:web |rest |todo )?(?:{PARTS})(?-u:\b)")));
/// The clause is about what not to use, or about some other system.
static DISOWNED: LazyLock<Regex> = LazyLock::new(|| {
    let negated = r"(?:(?-u:\b)(?:no|not|never|without|instead of|than)|n't) (?:(?:be|use|using|built|written|in|with|an?|the) )*";
    pattern(&format!(r"(?:{negated}|(?:existing|legacy|old|their) )[*`]*$"))
});
static STACK_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#+ .*(?:stack|technolog)"));
static UI_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)^#+[ 0-9.]+(?:web |the )?(?:pages|screens|ui|user interface|front.?end)(?: and .*)?$")
});
/// Its group matches if the thing is an API, which "an API status dashboard" is not.
static PRODUCT: LazyLock<Regex> = LazyLock::new(|| {
    let (api, pages) =
        ("api|back.?end|micro.?service|web service", "app|application|site|website|dashboard|page|game|ui");
    let about_apis = format!("(?:{api}) (?:[a-z]{{5,}} ){{0,2}}(?:{pages})");
    pattern(&format!(r"(?-u:\b)(?:{about_apis}|(?:app )?({api})|{pages}|front.?end|full.?stack)(?-u:\b)"))
});

#[derive(Debug, PartialEq)]
pub struct Wish {
    pub technology: &'static str,
    pub line: usize,
}

/// Each technology that the text says to build with, as opposed to one that it only talks about.
pub fn technologies_in(text: &str) -> Vec<Wish> {
    let (mut wishes, mut in_stack_section) = (Vec::<Wish>::new(), false);
    for (line, number) in text.lines().zip(1..) {
        if line.starts_with('#') {
            in_stack_section = STACK_HEADING.is_match(line);
        }
        for (place, names) in lists_in(line) {
            let (before, after) =
                (&line[line.floor_char_boundary(place.start.saturating_sub(80))..place.start], &line[place.end..]);
            let is_item = in_stack_section && !before.contains(char::is_alphabetic);
            let is_ambiguous = matches!(names[..], [only] if TABLE.ambiguous.iter().any(|name| name == only));
            let is_cued = is_item || PLAIN_CUE.is_match(before) || (!is_ambiguous && CUE.is_match(before));
            let is_asked = (is_cued && STOP.is_match(after)) || (ARTICLE.is_match(before) && PART.is_match(after));
            for technology in names.into_iter().filter(|_| is_asked && !DISOWNED.is_match(before)) {
                if wishes.iter().all(|wish| wish.technology != technology) {
                    wishes.push(Wish { technology, line: number });
                }
            }
        }
    }
    wishes
}

/// Runs of names such as "Next.js, FastAPI and Postgres", each with its place.
fn lists_in(line: &str) -> Vec<(Range<usize>, Vec<&'static str>)> {
    let mut lists: Vec<(Range<usize>, Vec<&str>)> = Vec::new();
    for found in TABLE.any.captures_iter(line) {
        let place = found.get_match().range();
        let Some(group) = found.iter().skip(1).position(|group| group.is_some()) else { continue };
        match lists.last_mut() {
            _ if line[..place.start].ends_with(char::is_alphanumeric) => {}
            Some((list, names)) if JOINT.is_match(&line[list.end..place.start]) => {
                list.end = place.end;
                names.push(&TABLE.names[group]);
            }
            _ => lists.push((place, vec![&TABLE.names[group]])),
        }
    }
    lists
}

/// A section on pages settles it; then endpoints do; then whatever the text first calls the product.
pub fn wants_pages(text: &str) -> bool {
    UI_HEADING.is_match(text)
        || !(names_endpoints(text) || PRODUCT.captures(text).is_some_and(|found| found.get(1).is_some()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_technology_is_asked_for_only_when_the_text_says_to_build_with_it() {
        for (text, asked) in [
            ("Build a colourful modern todo app in html css and js", "plain HTML"),
            ("A timer using HTML, CSS, and JavaScript.", "plain HTML"),
            ("a blog in rails", "Ruby on Rails"),
            ("A simple Django app for recipes", "Django"),
            ("URL shortener written in Go, with rate limits", "Go"),
            ("A chat in React Native", "React Native"),
            ("A CRM with Next.js 16 + FastAPI and a Postgres database", "Next.js FastAPI PostgreSQL"),
            ("- **Database:** `MySQL` 8", "MySQL"),
            ("| Backend | C# |", "C#"),
            ("## Tech stack\n\n- Bun\n- Elysia (latest)\n\n## Pets\n\n- Python", "Bun Elysia"),
            ("Use Vue, not React.", "Vue"),
            ("A todo app with no login in html css and js", "plain HTML"),
            ("An app where people track their habits in HTML, CSS and JS", "plain HTML"),
            ("A portal for clients built with Django", "Django"),
            ("A notes API in Rust", "Rust"),
            ("An online shop with express and standard shipping, or with express 2-day delivery", ""),
            ("A payments tracker with SWIFT and IBAN codes", ""),
            ("A site for practising interview questions in Java", ""),
            ("A shop with express shipping and a flask of the month", ""),
            ("A job board for Rust developers, with Python quizzes", ""),
            ("People react with emoji. Go to the next page in one go.", ""),
            ("It must work with our existing Django backend. Don't use Firebase.", ""),
            ("A recipe site with mango, trust and nodes", ""),
        ] {
            let found: Vec<&str> = technologies_in(text).iter().map(|wish| wish.technology).collect();
            assert_eq!(found.join(" "), asked, "{text}");
        }
    }

    #[test]
    fn an_app_has_pages_unless_it_is_an_api() {
        for (text, pages) in [
            ("A task manager with kanban boards and team collaboration", true),
            ("A weather app using the OpenWeather API", true),
            ("An API monitoring dashboard", true),
            ("An API for a weather app", false),
            ("A todo app backend", false),
            ("# Our app\n\nGET /things lists things.", false),
            ("# Things API\n\nGET /things\n\n## 3. Screens\n", true),
        ] {
            assert_eq!(wants_pages(text), pages, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

        #[test]
        fn a_wish_is_found_on_its_line_whatever_is_around_it(above in "(\\PC{0,40}\n){0,3}", start in "[é日x]{0,90}") {
            let wishes = technologies_in(&format!("{above}{start}. Build it in Laravel."));
            let wish = Wish { technology: "Laravel", line: above.lines().count() + 1 };
            prop_assert!(wishes.contains(&wish), "{wishes:?}");
        }
    }
}
