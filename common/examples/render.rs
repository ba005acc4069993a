//! Renders a stack pack and its extras for a plan, for working on templates: `render PACK_DIR PLAN.json OUT_DIR`.
//! What the templates saw goes to `context.json` beside `OUT_DIR`.

use std::path::PathBuf;
use std::{env, fs};

use factory_common::plan::Plan;
use factory_common::stack::{Extra, Stack, template_context};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(Into::into).collect();
    let [pack, plan, out] = &arguments[..] else { return Err("usage: render PACK_DIR PLAN.json OUT_DIR".into()) };
    let (stack, mut plan) = (Stack::from_folder(pack)?, serde_json::from_slice::<Plan>(&fs::read(plan)?)?);
    stack.manifest.complete(&mut plan.outline);
    fs::create_dir_all(out)?;
    fs::write(out.with_file_name("context.json"), format!("{:#}\n", template_context(&plan, &stack.manifest)))?;
    Ok(stack.render(&plan)?.overlaid(&stack.render_extras(&plan, &Extra::ALL.into())?).write(out)?)
}
