//! The `coordinator` program.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use factory_common::{access, program};
use factory_coordinator::{Config, Coordinator};

/// Plans Factory's runs and hands their tasks to workers.
#[derive(Parser)]
#[command(name = "coordinator", version)]
enum Command {
    /// Serve until stopped, carrying on with any runs that are stored
    Start {
        /// Traffic is not encrypted, so leave loopback only on a network that you trust
        #[arg(long, default_value = access::DEFAULT_ADDRESS)]
        listen: SocketAddr,
        /// A Redis with `appendfsync always` and `noeviction` [default: a private one in the data folder]
        #[arg(long, value_name = "URL", env = "FACTORY_REDIS", hide_env_values = true)]
        redis: Option<String>,
        /// [default: coordinator/ in FACTORY_HOME]
        #[arg(long, value_name = "DIR")]
        data_dir: Option<PathBuf>,
        /// Take stack packs from those who submit. A pack's Dockerfile runs on the workers, with their network
        #[arg(long)]
        allow_own_stacks: bool,
    },
}

fn main() -> ExitCode {
    program::main("info", async || {
        let Command::Start { listen, redis, data_dir, allow_own_stacks } = Command::parse();
        let (data_dir, stop) = (data_dir.map_or_else(access::default_data_dir, Ok)?, program::stop_signal()?);
        let config = Config {
            data_dir: data_dir.clone(),
            listen,
            redis_url: redis,
            token: program::setting("FACTORY_TOKEN"),
            takes_own_stacks: allow_own_stacks,
        };
        let mut coordinator = Coordinator::start(config).await?;
        coordinator.start_planning();
        tracing::info!("the gate {}", coordinator.gate_test());
        tracing::info!("listening at {}; its token is in {}/access.json", coordinator.access().url, data_dir.display());
        let failure = stop.run_until_cancelled(coordinator.failure()).await;
        coordinator.stop().await;
        failure.map_or(Ok(ExitCode::SUCCESS), Err)
    })
}
