//! How a coordinator is set up.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use crate::credentials::TlsFiles;
use crate::notify::Notifications;

/// What a coordinator is there for, which decides what its dashboard may do.
#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Cluster,
    OneRun,
    /// It only shows a run whose process has ended.
    Copy,
}

pub struct Config {
    pub purpose: Purpose,
    pub data_dir: PathBuf,
    pub listen: SocketAddr,
    /// Without one, a private server keeps its data in `data_dir`.
    pub redis_url: Option<String>,
    /// Whether a Redis that hides its settings is taken on trust.
    pub trusts_redis: bool,
    pub credentials: Option<PathBuf>,
    pub own_tls: Option<TlsFiles>,
    pub monitor: Option<SocketAddr>,
    /// How long a run is kept after it has ended.
    pub keep: Option<Duration>,
    pub max_runs: usize,
    /// Whether a submission may bring a stack pack or prompts of its own.
    pub trusts_submitters: bool,
    /// The program that `--command` named to serve as the model.
    pub command: Option<String>,
    pub notifications: Notifications,
}

impl Config {
    pub const MAX_RUNS: usize = 1_000;

    /// For one user on this host: a free port on loopback, and a private Redis.
    pub fn private(data_dir: PathBuf) -> Self {
        Self {
            purpose: Purpose::OneRun,
            data_dir,
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            redis_url: None,
            trusts_redis: false,
            credentials: None,
            own_tls: None,
            monitor: None,
            keep: None,
            max_runs: Self::MAX_RUNS,
            trusts_submitters: true,
            command: None,
            notifications: Notifications::default(),
        }
    }

    pub fn credentials_folder(&self) -> PathBuf {
        self.credentials.clone().unwrap_or_else(|| self.data_dir.join("credentials"))
    }
}
