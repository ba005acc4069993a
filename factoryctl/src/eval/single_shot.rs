//! The baseline: the same model writes the whole app in one reply, and nothing checks it.

use std::path::Path;
use std::time::Instant;

use factory_common::Tree;
use factory_common::program::Fatal;
use factory_common::stack::template_environment;
use factory_common::wire::Spend;
use factory_coordinator::{paced, parse_models, provider_refusal};
use factory_providers::{Reply, Request, Stop};
use factory_worker::actions::{self, Action};
use minijinja::context;
use serde::{Deserialize, Serialize};

use super::case::Case;
use super::judge::Entry;
use super::{Options, read_note, write_note};
use crate::delivery::unwritable;
use crate::local;

const NOTE: &str = "single-shot.json";

#[derive(Serialize, Deserialize)]
struct Shot {
    reply: Reply,
    microusd: u64,
    millis: u64,
}

pub async fn draft(case: &Case, folder: &Path, options: &Options) -> Result<Entry, Fatal> {
    let shot = match (read_note(&folder.join(NOTE))?, &options.replay) {
        (Some(shot), _) => shot,
        (None, Some(earlier)) => replay(&earlier.join(&case.name).join(NOTE), options).await?,
        (None, None) => ask(case, &options.models).await?,
    };
    write_note(&folder.join(NOTE), &shot)?;
    let usage = shot.reply.usage.unwrap_or_default();
    let (prompt_tokens, cached_tokens, output_tokens) = (usage.prompt(), usage.cache_read, usage.output);
    let spend = Spend { calls: 1, prompt_tokens, cached_tokens, output_tokens, cost_microusd: shot.microusd };
    let mut entry = Entry { spend, millis: Some(shot.millis), ..Entry::default() };
    match files_in(&shot.reply) {
        Ok(files) => entry.files = given_files(case).overlaid(&files),
        Err(why) => entry.flaw = Some(format!("the reply is not usable: {why}")),
    }
    entry.files.write(&folder.join("single-shot")).map_err(|cause| unwritable(folder, cause))?;
    Ok(entry)
}

async fn replay(path: &Path, options: &Options) -> Result<Shot, Fatal> {
    let missing = || Fatal::BadInput(format!("{} is missing; --no-baseline skips it", path.display()));
    let (Shot { reply, .. }, began) = (read_note(path)?.ok_or_else(missing)?, Instant::now());
    tokio::time::sleep(paced(reply.usage.unwrap_or_default().output, options.pace)).await;
    Ok(Shot { reply, microusd: 0, millis: began.elapsed().as_millis() as u64 })
}

async fn ask(case: &Case, models: &[String]) -> Result<Shot, Fatal> {
    let providers = local::providers()?;
    let top = parse_models(models, &providers)?.into_iter().rfind(|(role, _)| role.is_none());
    let (_, model) = top.expect("one model has no role");
    let profile = providers.check(&model).await.map_err(provider_refusal)?;
    let (task, began) = (prompt(case).map_err(Fatal::unavailable)?, Instant::now());
    let (system, max_output, window) =
        (include_str!("single-shot-system.md").to_owned(), profile.max_output, profile.window);
    let request = Request { system, task, max_output, window, ..Request::default() };
    let reply = providers.complete(&model, &request, || ()).await.map_err(provider_refusal)?;
    let microusd = profile.price.cost(&reply.usage.unwrap_or_default());
    Ok(Shot { reply, microusd, millis: began.elapsed().as_millis() as u64 })
}

/// The manifests and lockfiles of the packages that the sandbox has.
fn given_files(case: &Case) -> Tree {
    case.stack.image_context().below("skeleton")
}

fn prompt(case: &Case) -> Result<String, minijinja::Error> {
    let (pack, given) = (&case.stack.manifest, given_files(case));
    let manifests = Vec::from_iter(given.texts().filter(|(path, _)| !path.ends_with(".lock")));
    let [api, pages] = [&pack.api, &pack.pages].map(|side| side.as_ref().map(|side| (&side.build, &side.start)));
    let values = context! { prd => case.prd, summary => pack.summary, env => pack.env, manifests, api, pages };
    template_environment().render_str(include_str!("single-shot.md"), values)
}

fn files_in(reply: &Reply) -> Result<Tree, String> {
    if reply.stop != Stop::Complete {
        return Err("it was cut off or refused".to_owned());
    }
    let mut files = Tree::default();
    for action in actions::parse(&reply.text)? {
        if let Action::Write { path, content } = action {
            files.add(path, content).map_err(|why| why.to_string())?;
        }
    }
    Ok(files)
}
