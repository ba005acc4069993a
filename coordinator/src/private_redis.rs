//! A `redis-server` of the coordinator's own, which keeps its data in the data folder and ends with
//! the coordinator, however that ends.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

/// Where the server keeps its data, unless told otherwise.
const JOURNAL: &str = "appendonlydir";
const START_LIMIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);

/// The watcher's `cat` returns when the coordinator's end of the pipe closes. A server that is killed, as
/// when memory runs out, is started again.
const SUPERVISE: &str = r#"
exec 3<&0
trap : TERM
{ cat; : >"$1/stop"; kill 0; } <&3 >/dev/null 2>&1 &
until [ -e "$1/stop" ]; do
  redis-server --port 0 --unixsocket "$1/socket" --appendonly yes --appendfsync always --save '' \
    --maxmemory-policy noeviction </dev/null
  [ $? = 137 ] || break
done
rm -rf "$1""#;

pub struct PrivateRedis {
    supervisor: Child,
    socket: PathBuf,
}

impl PrivateRedis {
    pub async fn start(data_dir: &Path) -> anyhow::Result<Self> {
        let (log_path, deadline) = (data_dir.join("redis.log"), Instant::now() + START_LIMIT);
        // The server inherits this lock with its log, so it is held until a killed coordinator's server
        // has finished writing.
        let log = File::options().create(true).append(true).open(&log_path)?;
        while let Err(cause) = log.try_lock() {
            if !matches!(cause, TryLockError::WouldBlock) || Instant::now() > deadline {
                bail!("an earlier redis-server still uses {}: {cause}", data_dir.display());
            }
            tokio::time::sleep(POLL).await;
        }
        // A socket's path may hold about 100 bytes, and a data folder's can be longer.
        let socket_dir = tempfile::Builder::new().prefix("factory-").permissions(owner_only()).tempdir()?.keep();
        let supervisor = Command::new("/bin/sh")
            .args(["-c", SUPERVISE, "sh"])
            .arg(&socket_dir)
            .current_dir(data_dir)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            // Ctrl-C must reach the coordinator alone, which still has things to write.
            .process_group(0)
            .stdin(Stdio::piped())
            .stderr(log.try_clone()?)
            .stdout(log)
            .spawn()
            .context("cannot start redis-server")?;

        let mut redis = Self { supervisor, socket: socket_dir.join("socket") };
        while !redis.answers().await.unwrap_or(false) {
            if redis.supervisor.try_wait()?.is_some() || Instant::now() > deadline {
                let log = std::fs::read_to_string(&log_path)?;
                let cause = log.lines().next_back().unwrap_or_default();
                bail!("redis-server did not start ({cause}); `scripts/factory doctor` installs it");
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(redis)
    }

    /// It accepts connections while it is still loading its data, and only then says PONG.
    async fn answers(&self) -> std::io::Result<bool> {
        let (mut socket, mut answer) = (UnixStream::connect(&self.socket).await?, [0; 5]);
        socket.write_all(b"PING\r\n").await?;
        socket.read_exact(&mut answer).await?;
        Ok(&answer == b"+PONG")
    }

    pub fn address(&self) -> redis::ConnectionAddr {
        redis::ConnectionAddr::Unix(self.socket.clone())
    }

    pub async fn stop(mut self) {
        // Waiting closes the pipe first.
        let _ = self.supervisor.wait().await;
    }
}

/// Copies what a stopped server stored to a new folder.
pub fn copy_data(from: &Path, to: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(to.join(JOURNAL))?;
    for file in std::fs::read_dir(from.join(JOURNAL))? {
        let name = Path::new(JOURNAL).join(file?.file_name());
        std::fs::copy(from.join(&name), to.join(&name))?;
    }
    Ok(())
}

fn owner_only() -> std::fs::Permissions {
    std::os::unix::fs::PermissionsExt::from_mode(0o700)
}
