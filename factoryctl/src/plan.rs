//! `plan`: a run that stops after its outline, which is written as a file to review. `--plan` reads one back.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use factory_common::program::{Fatal, printable};
use factory_common::wire::Submission;
use factory_coordinator::plan_file;

use crate::cli::{Order, Shared};
use crate::delivery::{Destination, unwritable};
use crate::{build, manage, request, show};

const USUAL_FILE: &str = "plan.md";

pub async fn plan(mut order: Order, shared: &Shared) -> Result<ExitCode, Fatal> {
    if order.plan.is_some() {
        return Err(Fatal::bad_input("that is a plan already; `factoryctl run --plan FILE` builds it"));
    }
    let file = order.output.take().unwrap_or_else(|| USUAL_FILE.into());
    let record = order.means.record.take();
    let submission = request::prepare(order)?.0;
    carry_out(submission, Destination::new(None, record, None)?.with_plan(Some(file))?, shared).await
}

/// Plans on this machine, unless the user has named a cluster.
pub async fn carry_out(
    submission: Submission,
    mut destination: Destination,
    shared: &Shared,
) -> Result<ExitCode, Fatal> {
    let submission = Submission { plan_only: true, ..submission };
    if shared.coordinator.is_none() {
        return build::run_locally(submission, destination, false, shared).await;
    }
    destination.check()?;
    let mut client = manage::connect(shared).await?;
    let summary = client.submit(submission).await?;
    build::watch_remote(client, &summary, &mut destination, shared).await
}

/// Lays a plan file into a submission. Its mistakes are printed as a compiler prints them.
pub fn open(path: &Path, submission: &mut Submission) -> Result<(), Fatal> {
    plan_file::open(&request::read_text("the plan", path)?, submission).map_err(|mistakes| {
        let name = printable(&path.to_string_lossy());
        mistakes.iter().for_each(|mistake| show::say(&format!("{name}:{}: {}", mistake.line, mistake.text)));
        let count = if mistakes.len() == 1 { "a mistake".to_owned() } else { format!("{} mistakes", mistakes.len()) };
        Fatal::BadInput(format!("{name} has {count}; nothing was built or spent"))
    })
}

/// A file that can take the name `file`, in the nearest of its folders that exists.
pub fn stage(file: &Path) -> Result<tempfile::NamedTempFile, Fatal> {
    if file.symlink_metadata().is_ok() {
        return Err(unwritable(file, "it is there already, and is never replaced; name another file"));
    }
    let nearest = file.ancestors().find(|folder| folder.exists()).unwrap_or(file);
    let readable = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let staged = tempfile::Builder::new().permissions(readable).tempfile_in(nearest);
    staged.map_err(|cause| unwritable(file, cause.kind()))
}

pub fn save(file: &Path, text: &[u8]) -> Result<(), Fatal> {
    file.parent().map(std::fs::create_dir_all).transpose().map_err(|cause| unwritable(file, cause))?;
    let mut staged = stage(file)?;
    staged.write_all(text).map_err(|cause| unwritable(file, cause))?;
    staged.persist_noclobber(file).map(drop).map_err(|cause| unwritable(file, cause.error))
}
