//! `diagrams`: a run that has a description sketched, and stops.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use factory_common::diagrams::PAGE;
use factory_common::program::Fatal;
use factory_common::wire::Submission;

use crate::cli::{Means, Shared};
use crate::delivery::Destination;
use crate::{plan, prd, request};

#[derive(Args)]
pub struct Description {
    /// The description, as Markdown, text, .docx, PDF, HTML, a folder or a zip, or - for standard input
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The folder for diagrams.md, which is never replaced
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    #[command(flatten)]
    means: Means,
}

pub async fn draw(Description { file, output, means }: Description, shared: &Shared) -> Result<ExitCode, Fatal> {
    let destination = Destination::new(None, means.record.clone(), None)?.with_plan(Some(output.join(PAGE)))?;
    let prd::Prd { text, mockups, ignored } = prd::read(&file)?;
    let mockups = Some((&mockups).into());
    let submission = Submission { prd: text, mockups, ignored, is_sketch: true, ..request::with_means(means)? };
    plan::carry_out(submission, destination, shared).await
}
