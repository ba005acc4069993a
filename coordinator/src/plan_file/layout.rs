//! The sections of a plan file, which its writer and its reader share.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section {
    Questions,
    Contradictions,
    Assumptions,
    LeftOut,
    Requirements,
    Slices,
    Order,
    Estimate,
    Conventions,
    Data,
    Api,
    Settings,
    Origin,
    Taste,
    Prd,
}

pub const TITLE: &str = "Plan:";
pub const INTRODUCTION: &str =
    "A model wrote this plan, and nothing is built yet. Edit it, then build it with `factoryctl run --plan FILE`.";
pub const NOTHING: &str = "None.";
pub const ANSWER: &str = "Answer:";
pub const WHY: &str = "Why:";

/// The keys of an outline that each block of JSON holds.
pub const SLICE_KEYS: &[&str] = &["purpose", "depends_on", "endpoints", "pages", "exports", "data"];
pub const DATA_KEYS: &[&str] = &["entities", "schemas", "schema_notes"];
pub const SETTINGS_KEYS: &[&str] =
    &["name", "summary", "spec", "guards", "errors", "health", "settings", "services", "look", "assistant"];

/// Each section with its heading, its place as the checks name it, and the advice that opens it.
pub const SECTIONS: [(Section, &str, &str, &str); 15] = [
    (
        Section::Questions,
        "Open questions",
        "questions",
        "Answer any that you can. An answer outranks everything else, but mend any requirement that it makes wrong.",
    ),
    (Section::Contradictions, "Contradictions", "contradictions", ""),
    (Section::Assumptions, "Assumptions", "assumptions", ""),
    (Section::LeftOut, "Left out", "left_out", ""),
    (
        Section::Requirements,
        "Requirements",
        "requirements",
        "Each is tested, unless it says untestable. Add one under its slice, like `- R99: A title may be changed.`",
    ),
    (Section::Slices, "Slices", "slices", ""),
    (Section::Order, "Order of work", "order", "This is drawn from the slices, so editing it changes nothing."),
    (
        Section::Estimate,
        "Estimate",
        "estimate",
        "This is for the plan as it was written, and editing it changes nothing.",
    ),
    (Section::Conventions, "Conventions", "conventions", ""),
    (Section::Data, "Data model", "data", ""),
    (Section::Api, "Operations from OpenAPI", "contract", ""),
    (Section::Settings, "Settings", "outline", ""),
    (Section::Origin, "Planned with", "origin", ""),
    (Section::Taste, "Taste", "taste", ""),
    (Section::Prd, "The PRD", "prd", "Requirements cite these lines, so add any new ones at the end."),
];
