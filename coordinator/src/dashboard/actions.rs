//! What the dashboard's buttons do. Each goes through the service that `factoryctl` calls.

use std::io::{Cursor, Write};
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use factory_common::Tree;
use factory_common::wire::runs_server::Runs;
use factory_common::wire::{Limits, ResumeRequest, RunRef, Submission};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tonic::{Request, Status};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{Answer, json};
use crate::api::{Api, unavailable};
use crate::{Purpose, Services, assembly};

#[derive(Deserialize)]
struct Order {
    id: String,
    text: String,
    is_brief: bool,
    name: Option<String>,
    stack: Option<String>,
    extras: Vec<String>,
    #[serde(flatten)]
    means: Means,
}

#[derive(Deserialize)]
struct Resumption {
    hint: Option<String>,
    #[serde(flatten)]
    means: Means,
}

#[derive(Deserialize)]
struct Means {
    models: Vec<String>,
    budget: Option<f64>,
}

impl Means {
    fn limits(&self) -> Option<Limits> {
        Some(Limits {
            caps: self.budget.map(|usd| ("run.usd".to_owned(), usd)).into_iter().collect(),
            ..Limits::default()
        })
    }
}

/// A local run's coordinator ends with that run, and would take any other work with it.
fn for_a_cluster<T: DeserializeOwned>(services: &Services, body: &[u8]) -> Result<T, Status> {
    if services.purpose != Purpose::Cluster {
        return Err(Status::invalid_argument("this dashboard is that of one local run; use factoryctl for that"));
    }
    serde_json::from_slice(body).map_err(|cause| Status::invalid_argument(format!("the request is not valid: {cause}")))
}

pub async fn submit(State(services): State<Arc<Services>>, body: Bytes) -> Answer {
    let Order { id, text: prd, is_brief, name, stack, extras, means } = for_a_cluster(&services, &body)?;
    let (limits, models) = (means.limits(), means.models);
    let submission = Submission { id, prd, is_brief, name, stack, extras, limits, models, ..Submission::default() };
    json(Api(services).submit(Request::new(submission)).await?.get_ref())
}

pub async fn resume(State(services): State<Arc<Services>>, Path(id): Path<String>, body: Bytes) -> Answer {
    let Resumption { hint, means } = for_a_cluster(&services, &body)?;
    let request = ResumeRequest { id, hint, limits: means.limits(), models: means.models, waivers: Vec::new() };
    json(Api(services).resume(Request::new(request)).await?.get_ref())
}

pub async fn cancel(State(services): State<Arc<Services>>, Path(id): Path<String>) -> Answer {
    if services.purpose == Purpose::Copy {
        return Err(Status::invalid_argument("this dashboard shows a copy of the run; use `factoryctl cancel`").into());
    }
    json(Api(services).cancel(Request::new(RunRef { id })).await?.get_ref())
}

pub async fn download_app(State(services): State<Arc<Services>>, Path(id): Path<String>) -> Answer {
    let (run, inputs) = Api(services.clone()).load(id).await?;
    let files = assembly::files(&services.store, &run, &inputs).await.map_err(unavailable)?;
    match files.is_empty() {
        true => Err(Status::not_found("the run has changed nothing yet").into()),
        false => download(files).await,
    }
}

pub async fn download_export(State(services): State<Arc<Services>>, Path(id): Path<String>) -> Answer {
    let (run, inputs) = Api(services.clone()).load(id).await?;
    download(assembly::export(&services.store, &run, &inputs).await.map_err(unavailable)?).await
}

async fn download(files: Tree) -> Answer {
    let zipped = tokio::task::spawn_blocking(move || zip(&files)).await.map_err(unavailable)?.map_err(unavailable)?;
    Ok(([(CONTENT_TYPE, "application/zip")], zipped).into_response())
}

fn zip(files: &Tree) -> zip::result::ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, content) in files.iter() {
        archive.start_file(path, SimpleFileOptions::default().compression_level(Some(1)))?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}
