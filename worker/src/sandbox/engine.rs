//! The connection to the container engine, and the labels by which containers are swept.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use bollard::Docker;
use bollard::models::ContainerSummary;
use bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};
use factory_common::program::setting;
use futures_util::future::join_all;

use super::SandboxError;

const OWNER_LABEL: &str = "factory.owner";
/// Lets a person, or a test, pick out the containers that belong to one data folder.
const HOME_LABEL: &str = "factory.home";
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const CLOSE_LIMIT: Duration = Duration::from_secs(15);
/// No container that is on its way to starting stays unstarted this long.
const STRANDED_AFTER: Duration = Duration::from_secs(300);
/// The same for one that is watched, which leaves no difference between two hosts' clocks to allow for.
const SEEN_STRANDED_AFTER: Duration = Duration::from_secs(20);
const SWEEP_PAUSE: Duration = Duration::from_secs(5);
const PING_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Engine {
    pub(super) docker: Docker,
    owner: String,
    /// Held while an image is pulled or built, so that it happens once.
    pub(super) preparing: Arc<tokio::sync::Mutex<()>>,
}

impl Engine {
    /// Uses `DOCKER_HOST` or the current Docker context, as the `docker` command does.
    pub async fn connect() -> Result<Self, SandboxError> {
        let docker = match setting("DOCKER_HOST") {
            Some(host) => Docker::connect_with_host(&host),
            None => Docker::connect_with_current_context(),
        };
        let docker = docker.map_err(SandboxError::NoEngine)?;
        let usual_limit = docker.timeout();
        let docker = docker.with_timeout(CONNECT_LIMIT).negotiate_version().await.map_err(SandboxError::NoEngine)?;
        let owner = uuid::Uuid::new_v4().simple().to_string();
        let engine = Self { docker: docker.with_timeout(usual_limit), owner, preparing: Arc::default() };
        engine.remove_stranded().await;
        Ok(engine)
    }

    pub(crate) async fn ping(&self) -> Result<(), SandboxError> {
        self.docker.clone().with_timeout(CONNECT_LIMIT).ping().await.map(drop).map_err(SandboxError::NoEngine)
    }

    /// Returns once the engine has gone or hangs. One missed ping may be this process's own fault.
    pub(crate) async fn until_away(&self) {
        while self.ping().await.is_ok() || self.ping().await.is_ok() {
            tokio::time::sleep(PING_PAUSE).await;
        }
    }

    pub async fn describe(&self) -> Result<String, SandboxError> {
        let version = self.docker.version().await?;
        Ok(format!("version {}, API {}", version.version.unwrap_or_default(), version.api_version.unwrap_or_default()))
    }

    pub(crate) fn owner(&self) -> &str {
        &self.owner
    }

    pub(super) fn labels(&self) -> HashMap<String, String> {
        [(OWNER_LABEL.to_owned(), self.owner.clone()), (HOME_LABEL.to_owned(), home())].into()
    }

    /// Returns once this process has no container left.
    pub async fn remove_own(&self) {
        let label = format!("{OWNER_LABEL}={}", self.owner);
        let sweep = async {
            while self.remove_where(&[("label", &label)], i64::MAX).await > 0 {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        if tokio::time::timeout(CLOSE_LIMIT, sweep).await.is_err() {
            tracing::warn!("the container engine has not yet removed every container labelled {label}");
        }
    }

    /// A process killed between creating a container and starting it leaves one with no lifeline.
    async fn remove_stranded(&self) {
        let cutoff = (SystemTime::now() - STRANDED_AFTER).duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        self.remove_where(&[("label", OWNER_LABEL), ("status", "created")], cutoff.as_secs() as i64).await;
    }

    /// Removes, as time goes on, what this user's other workers strand.
    pub(crate) async fn keep_sweeping(&self) -> Infallible {
        let (label, mut first_seen) = (format!("{HOME_LABEL}={}", home()), HashMap::<String, Instant>::new());
        loop {
            let unstarted = self.list(&[("label", &label), ("status", "created")]).await;
            let since = |id: String| (id.clone(), first_seen.get(&id).copied().unwrap_or_else(Instant::now));
            first_seen = unstarted.into_iter().filter_map(|container| container.id).map(since).collect();
            let stranded = first_seen.iter().filter(|(_, since)| since.elapsed() >= SEEN_STRANDED_AFTER);
            join_all(stranded.map(|(id, _)| self.remove(id))).await;
            tokio::time::sleep(SWEEP_PAUSE).await;
        }
    }

    async fn list(&self, filters: &[(&str, &str)]) -> Vec<ContainerSummary> {
        let filters = filters.iter().map(|(key, value)| ((*key).to_owned(), vec![(*value).to_owned()])).collect();
        let options = ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
        self.docker.list_containers(Some(options)).await.unwrap_or_default()
    }

    async fn remove_where(&self, filters: &[(&str, &str)], created_before: i64) -> usize {
        let found = self.list(filters).await;
        let old = found.iter().filter(|container| container.created.unwrap_or_default() < created_before);
        join_all(old.filter_map(|container| container.id.as_deref()).map(|id| self.remove(id))).await.len()
    }

    pub(super) async fn remove(&self, id: &str) {
        // This fails when the engine is already removing it, which is just as good.
        let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
        let _ = self.docker.remove_container(id, Some(options)).await;
    }
}

fn home() -> String {
    factory_common::program::home().map(|home| home.display().to_string()).unwrap_or_default()
}
