//! The user's accounts with the vendors, and the place in them for a first deployment.

use std::fs::File;

use clap::Args;
use factory_common::program::{self, Fatal};
use factory_common::stack::{DatabaseKind, Hosting};

use super::fly::Fly;
use super::record::{self, Record};
use super::supabase::Supabase;

const USUAL_REGION: &str = "iad";
/// Fly.io's regions, each with Supabase's nearest.
const REGIONS: [(&str, &str); 17] = [
    ("ams", "eu-central-1"),
    ("arn", "eu-north-1"),
    ("cdg", "eu-west-3"),
    ("dfw", "us-east-2"),
    ("ewr", "us-east-1"),
    ("fra", "eu-central-1"),
    ("gru", "sa-east-1"),
    ("iad", "us-east-1"),
    ("jnb", "eu-west-2"),
    ("lax", "us-west-1"),
    ("lhr", "eu-west-2"),
    ("nrt", "ap-northeast-1"),
    ("ord", "us-east-2"),
    ("sin", "ap-southeast-1"),
    ("sjc", "us-west-1"),
    ("syd", "ap-southeast-2"),
    ("yyz", "ca-central-1"),
];

// The environment is read only for a first deployment, since a teammate's may say anything.
#[derive(Args, Default)]
pub struct Choice {
    /// The Fly.io organisation that pays [default: FLY_ORG, or your only one]
    #[arg(long, value_name = "SLUG")]
    org: Option<String>,
    /// The Fly.io region; a Supabase project goes in the nearest of its own [default: FLY_REGION, or iad]
    #[arg(long, value_name = "CODE")]
    region: Option<String>,
    /// The Supabase organisation that pays [default: SUPABASE_ORG, or your only one]
    #[arg(long, value_name = "SLUG")]
    supabase_org: Option<String>,
}

impl Choice {
    pub fn agree_with(&self, record: &Record) -> Result<(), Fatal> {
        let pairs = [
            ("--org", &self.org, Some(&record.fly_org)),
            ("--region", &self.region, Some(&record.region)),
            ("--supabase-org", &self.supabase_org, record.supabase_org.as_ref()),
        ];
        pairs.into_iter().try_for_each(|(flag, asked, kept)| match asked.as_ref().zip(kept) {
            Some((asked, kept)) if asked != kept => {
                Err(Fatal::BadInput(format!("{flag} cannot move a deployment, and {} says {kept}", record::PATH)))
            }
            _ => Ok(()),
        })
    }
}

pub struct Accounts {
    pub fly: Fly,
    pub supabase: Option<Supabase>,
}

impl Accounts {
    pub fn open(hosting: &Hosting, lock: Option<File>) -> Result<Self, Fatal> {
        let on_supabase = hosting.database.as_ref().is_some_and(|database| database.kind == DatabaseKind::Supabase);
        Ok(Self { fly: Fly::new(lock), supabase: on_supabase.then(Supabase::from_environment).transpose()? })
    }

    pub async fn place_for(&self, app: &str, choice: &Choice) -> Result<Record, Fatal> {
        let given = |flag: &Option<String>, setting| flag.clone().or_else(|| program::setting(setting));
        let region = given(&choice.region, "FLY_REGION").unwrap_or_else(|| USUAL_REGION.to_owned());
        supabase_region(&region)?;
        let fly_org = one_of("Fly.io", "FLY_ORG", given(&choice.org, "FLY_ORG"), self.fly.organisations().await?)?;
        let named = given(&choice.supabase_org, "SUPABASE_ORG");
        let supabase_org = match &self.supabase {
            Some(supabase) => Some(one_of("Supabase", "SUPABASE_ORG", named, supabase.organisations().await?)?),
            None => None,
        };
        Ok(Record { name: record::new_name(app), fly_org, region, supabase_org, supabase_project: None })
    }
}

pub fn supabase_region(region: &str) -> Result<&'static str, Fatal> {
    REGIONS.into_iter().find(|(fly, _)| *fly == region).map(|(_, nearest)| nearest).ok_or_else(|| {
        let known = REGIONS.map(|(fly, _)| fly).join(", ");
        Fatal::BadInput(format!("no Fly.io region is called {region:?}; choose from {known}"))
    })
}

/// Who pays is never guessed.
fn one_of(vendor: &str, setting: &str, named: Option<String>, slugs: Vec<String>) -> Result<String, Fatal> {
    let all = slugs.join(", ");
    match (named, &slugs[..]) {
        (_, []) => Err(Fatal::Unavailable(format!("your {vendor} account has no organisation; create one"))),
        (Some(named), _) if slugs.contains(&named) => Ok(named),
        (Some(named), _) => Err(Fatal::BadInput(format!("you are in no {vendor} organisation {named:?}, only {all}"))),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(Fatal::BadInput(format!("set {setting} to the {vendor} organisation that pays: one of {all}")))
        }
    }
}
