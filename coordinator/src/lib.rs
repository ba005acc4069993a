//! The coordinator plans runs, schedules their tasks, calls the models, gates results on evidence and
//! assembles repositories. It is the only process that holds provider keys or talks to Redis.

mod admission;
mod api;
mod arbiter;
mod assembly;
mod attempt;
mod consult;
mod gate;
mod gateway;
mod in_house;
mod inputs;
mod jobs;
mod planner;
mod private_redis;
mod prompts;
mod resumption;
mod review;
mod schedule;
mod scheduler;
mod store;
mod test_orders;
mod workflow;

use std::fs::{DirBuilder, File, TryLockError};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use admission::provider_refusal;
use anyhow::{Context, bail};
use factory_common::access::Access;
use factory_common::program::{self, Fatal};
use factory_common::stack::Stack;
use factory_providers::Providers;
pub use gate::{SelfTest, self_test};
use gateway::Gateway;
pub use gateway::parse_models;
use private_redis::PrivateRedis;
use scheduler::Scheduler;
use store::Store;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

const LOCK: &str = "lock";

pub struct Config {
    pub data_dir: PathBuf,
    pub listen: SocketAddr,
    /// Without one, a private server keeps its data in `data_dir`.
    pub redis_url: Option<String>,
    /// Without one, the data folder's last token is kept, or a new one is made.
    pub token: Option<String>,
    /// Whether a submission may bring a stack pack of its own.
    pub takes_own_stacks: bool,
}

struct Services {
    store: Store,
    scheduler: Scheduler,
    providers: Providers,
    gateway: Arc<Gateway>,
    takes_own_stacks: bool,
}

pub struct Coordinator {
    access: Access,
    gate_test: SelfTest,
    services: Arc<Services>,
    /// Each runs until it fails, and then says why.
    duties: JoinSet<String>,
    redis: Option<PrivateRedis>,
    _lock: File,
}

impl Coordinator {
    /// Serves its stored runs. Nothing is spent until [`Self::start_planning`] is called or a worker joins.
    pub async fn start(config: Config) -> Result<Self, Fatal> {
        let providers = Providers::new(&program::setting).map_err(provider_refusal)?;
        Self::start_with(config, providers).await.map_err(Fatal::unavailable)
    }

    async fn start_with(config: Config, providers: Providers) -> anyhow::Result<Self> {
        let Config { data_dir, listen, redis_url, token, takes_own_stacks } = config;
        let gate_test = self_test()?;
        let folder = data_dir.display();
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&data_dir)
            .with_context(|| format!("cannot create {folder}"))?;
        let lock = File::create(data_dir.join(LOCK)).with_context(|| format!("cannot write in {folder}"))?;
        if !take(&lock).await? {
            bail!("another process is using {folder}");
        }
        let listener = TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;

        let (redis, store) = match redis_url {
            Some(url) => (None, Store::take_over(url).await?),
            None => {
                let redis = PrivateRedis::start(&data_dir).await?;
                let store = Store::take_over(redis.address()).await?;
                (Some(redis), store)
            }
        };
        let (scheduler, driver) = Scheduler::load(store.clone()).await?;
        let gateway = Gateway::new(providers.clone(), scheduler.clone(), store.clone());
        let services = Arc::new(Services { store, scheduler, providers, gateway, takes_own_stacks });

        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let token = token.or_else(|| Some(Access::read(&data_dir)?.token));
        let token = token.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
        let access = Access { url: format!("http://{address}"), token: token.clone() };
        access.write(&data_dir)?;

        let (mut duties, server) = (JoinSet::new(), api::serve(services.clone(), listener, token));
        duties.spawn(async { driver.await.to_string() });
        duties.spawn(async { format!("the server stopped: {:?}", server.await) });
        Ok(Self { access, gate_test, services, duties, redis, _lock: lock })
    }

    /// Whether some process has a coordinator running on `data_dir`.
    pub fn is_running_in(data_dir: &Path) -> bool {
        File::open(data_dir.join(LOCK))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// What the gate refused when it was tried at start-up.
    pub fn gate_test(&self) -> &SelfTest {
        &self.gate_test
    }

    pub fn access(&self) -> &Access {
        &self.access
    }

    /// The stack pack that a run was submitted with.
    pub async fn stack_of(&self, run: &str) -> anyhow::Result<Stack> {
        let id = run.to_owned();
        let inputs = self.services.scheduler.apply(move |floor| Some(floor.run(&id)?.record.inputs)).await?;
        Ok(inputs::Inputs::load(&self.services.store, inputs.context("there is no such run")?).await?.stack)
    }

    pub fn start_planning(&mut self) {
        let work = in_house::work(self.services.clone());
        self.duties.spawn(async {
            work.await;
            "planning stopped".to_owned()
        });
    }

    /// Waits for the model calls that are in flight, which would be paid for again if they were cut off.
    pub async fn finish_calls(&self) {
        self.services.gateway.finish_calls().await;
    }

    /// Returns only if the coordinator cannot go on.
    pub async fn failure(&mut self) -> Fatal {
        match self.duties.join_next().await {
            Some(Ok(reason)) => Fatal::Unavailable(reason),
            other => Fatal::Unavailable(format!("the coordinator failed: {other:?}")),
        }
    }

    /// Whatever was acknowledged is already durable, so there is nothing to flush.
    pub async fn stop(mut self) {
        self.duties.shutdown().await;
        if let Some(redis) = self.redis.take() {
            redis.stop().await;
        }
    }
}

/// Waits a moment, because a process that only looks at the folder holds the lock briefly too.
async fn take(lock: &File) -> std::io::Result<bool> {
    for _ in 0..100 {
        match lock.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(std::time::Duration::from_millis(10)).await,
            Err(TryLockError::Error(cause)) => return Err(cause),
        }
    }
    Ok(false)
}
