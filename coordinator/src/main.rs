//! The `coordinator` program.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser};
use factory_common::access::{self, Token};
use factory_common::program::{self, Fatal};
use factory_coordinator::{Config, Coordinator, Credentials, Notifications, Purpose, TlsFiles};

/// How long a coordinator that is stopping waits for model calls, which would be paid for again.
const CALLS_LIMIT: Duration = Duration::from_secs(300);

/// Plans Factory's runs and hands their tasks to workers.
#[derive(Parser)]
#[command(name = "coordinator", version)]
enum Command {
    /// Serve until stopped, carrying on with any runs that are stored
    Start(Box<Start>),
    /// Make a cluster's tokens and certificate in a folder, for `start --credentials`; those that exist are kept
    Init {
        folder: PathBuf,
        /// Make tokens that pin no certificate, for use with `start --tls-cert`
        #[arg(long)]
        own_tls: bool,
    },
}

#[derive(Args)]
struct Start {
    /// Beyond loopback, it speaks TLS
    #[arg(long, value_name = "IP:PORT", default_value = access::DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// The name by which other hosts reach this one, for the line that it prints [default: its address]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// redis:// or rediss://, with any password [default: a private server in the data folder]
    #[arg(long, value_name = "URL", env = "FACTORY_REDIS", hide_env_values = true)]
    redis: Option<String>,
    /// Accept a Redis that will not show its settings, as managed ones often do not
    #[arg(long, requires = "redis")]
    trust_redis: bool,
    /// [default: coordinator/ in FACTORY_HOME]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The tokens and certificate; no token from here is printed [default: credentials/ in the data folder]
    #[arg(long, value_name = "DIR")]
    credentials: Option<PathBuf>,
    /// Your own certificate chain, as PEM, instead of the pinned one
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Serve /metrics, /healthz and gRPC health here, with no token
    #[arg(long, value_name = "IP:PORT", env = "FACTORY_MONITOR")]
    monitor: Option<SocketAddr>,
    /// Remove a run this long after it has ended or been cancelled [default: never]
    #[arg(long, value_name = "DAYS", env = "FACTORY_KEEP_DAYS", value_parser = days)]
    keep_days: Option<Duration>,
    /// Refuse new runs while this many are going
    #[arg(long, value_name = "N", env = "FACTORY_MAX_RUNS", default_value_t = Config::MAX_RUNS)]
    max_runs: usize,
    /// Take submitters' own packs and prompts. Their templates run here, and their Dockerfiles on the workers
    #[arg(long)]
    trust_submitters: bool,
    /// The program behind `--model command`, which reads a prompt on stdin [default: LLM_COMMAND]
    #[arg(long, value_name = "'PROGRAM ARG…'")]
    command: Option<String>,
}

fn days(text: &str) -> Result<Duration, &'static str> {
    let days = text.parse::<f64>().ok().filter(|days| (f64::MIN_POSITIVE..1e5).contains(days));
    days.map(|days| Duration::from_secs_f64(days * 86_400.0)).ok_or("it must be a number above 0, such as 30 or 0.5")
}

fn main() -> ExitCode {
    program::main("factory-coordinator", "info", async || match Command::parse() {
        Command::Start(flags) => start(*flags).await,
        Command::Init { folder, own_tls } => {
            Credentials::in_folder(&folder, own_tls).map_err(Fatal::bad_input)?;
            eprintln!("The credentials are in {}.", folder.display());
            Ok(ExitCode::SUCCESS)
        }
    })
}

async fn start(flags: Start) -> Result<ExitCode, Fatal> {
    let (data_dir, stop) = (flags.data_dir.map_or_else(access::default_data_dir, Ok)?, program::stop_signal()?);
    let config = Config {
        purpose: Purpose::Cluster,
        listen: flags.listen,
        redis_url: flags.redis,
        trusts_redis: flags.trust_redis,
        credentials: flags.credentials.clone(),
        own_tls: flags.tls_cert.zip(flags.tls_key).map(|(certificate, key)| TlsFiles { certificate, key }),
        monitor: flags.monitor,
        keep: flags.keep_days,
        max_runs: flags.max_runs,
        trusts_submitters: flags.trust_submitters,
        command: flags.command,
        notifications: Notifications::from_environment()?,
        ..Config::private(data_dir)
    };
    let (is_pinned, folder) = (config.own_tls.is_none(), config.credentials_folder());
    let mut coordinator = Coordinator::start(config).await?;
    coordinator.start_planning();
    tracing::info!("the gate {}", coordinator.gate_test());

    let plate = coordinator.doorplate();
    let url = advertised(&plate.url, flags.listen, flags.advertise);
    let token = match flags.credentials {
        Some(_) => format!("FACTORY_TOKEN_FILE={}", folder.join("worker.token").display()),
        None => {
            format!("FACTORY_TOKEN={}", Token { pin: plate.worker.pin.filter(|_| is_pinned), ..plate.worker.clone() })
        }
    };
    println!("{token} worker join {url}");
    tracing::info!("listening at {url}; paste that line on a worker; users' token is {}/user.token", folder.display());
    tracing::info!("the dashboard is at {url}/, and takes that token");

    let failure = stop.run_until_cancelled(coordinator.failure()).await;
    if failure.is_none() {
        tracing::info!("stopping once the model calls in flight have finished; a second signal stops it now");
        let _ = program::stop_signal()?
            .run_until_cancelled(tokio::time::timeout(CALLS_LIMIT, coordinator.wind_down()))
            .await;
    }
    coordinator.stop().await;
    failure.map_or(Ok(ExitCode::SUCCESS), Err)
}

/// The address for other hosts. `own` is the one for this host.
fn advertised(own: &str, listen: SocketAddr, name: Option<String>) -> String {
    let host = name.or_else(|| listen.ip().is_unspecified().then(program::host_name));
    let (scheme, port) = (own.split(':').next().unwrap_or_default(), own.rsplit(':').next().unwrap_or_default());
    host.map_or_else(|| own.to_owned(), |host| format!("{scheme}://{host}:{port}"))
}
