//! What an app gets beside its code: chosen by flag, offered after a run, or added later.

mod add;
mod collection;
pub mod dev_settings;
mod offer;

pub use add::{Addition, add};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use factory_common::stack::Extra;
pub use offer::offer;

#[derive(Args)]
#[command(next_help_heading = "Extras")]
pub struct Choice {
    /// Skip the API reference and the Hoppscotch collection
    #[arg(long)]
    no_docs: bool,
    /// Skip the Mermaid diagrams
    #[arg(long)]
    no_diagrams: bool,
    /// Skip the devcontainer
    #[arg(long)]
    no_devcontainer: bool,
    /// Add infrastructure as code, for AWS
    #[arg(long, value_name = "TOOL", value_delimiter = ',', value_parser = one_of(&[Extra::Terraform, Extra::Cdk]))]
    iac: Vec<Extra>,
}

fn one_of(extras: &[Extra]) -> impl TypedValueParser<Value = Extra> + use<> {
    PossibleValuesParser::new(extras.iter().map(|extra| extra.name())).try_map(|name| name.parse::<Extra>())
}

impl Choice {
    pub fn names(&self) -> Vec<String> {
        let is_chosen = |extra: &Extra| match extra {
            Extra::Docs => !self.no_docs,
            Extra::Diagrams => !self.no_diagrams,
            Extra::Devcontainer => !self.no_devcontainer,
            Extra::Terraform | Extra::Cdk => self.iac.contains(extra),
        };
        Extra::ALL.iter().filter(|extra| is_chosen(extra)).map(Extra::to_string).collect()
    }
}
