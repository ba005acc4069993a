//! Checks the product that the planner made of a brief.

use factory_common::plan::{Outline, Priority};

use super::problems::{Problems, members};

const MOST_FEATURES: usize = 15;
const FEWEST_FEATURES: usize = 8;
/// For an app of one slice.
const FEWEST_WHEN_TINY: usize = 3;

pub fn spec(outline: &Outline, is_brief: bool, problems: &mut Problems<'_>) {
    problems
        .at("spec")
        .unless(outline.spec.is_some() == is_brief, "`spec` is needed for a brief, and only for a brief");
    let Some(spec) = &outline.spec else { return };
    let fewest = if outline.slices.len() == 1 { FEWEST_WHEN_TINY } else { FEWEST_FEATURES };
    problems.unless(
        (fewest..=MOST_FEATURES).contains(&spec.features.len()),
        format_args!("an app of this size has {fewest} to {MOST_FEATURES} features"),
    );
    for (place, feature) in members("spec/features", &spec.features) {
        problems.at(place);
        let name = &feature.name;
        problems.unless(
            !feature.requirements.is_empty() || feature.priority == Priority::Could,
            format_args!("the feature {name:?} has no requirements, and only a `could` may be left for later"),
        );
        for id in &feature.requirements {
            let is_known = outline.requirements().any(|requirement| requirement.id == *id);
            problems.unless(is_known, format_args!("the feature {name:?}: there is no requirement {id}"));
        }
    }
}
