//! One run of the user's program, in an empty folder and a process group that ends with the call.

use std::ffi::OsString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use crate::stream::MAX_TEXT_BYTES;

const LAST_WORDS_BYTES: usize = 600;
/// How long something that the program left behind may keep its output open.
const LINGER: Duration = Duration::from_secs(1);
/// Leads the group, and kills it when its pipe closes: at the end of a call, on drop and on `kill -9` alike.
const WATCH: &str = "trap '' HUP INT TERM TTIN TTOU; read -r line; kill -s KILL 0";

pub struct Launch<'a> {
    pub program: &'a Path,
    pub arguments: &'a [String],
    pub environment: Vec<(&'a OsString, &'a OsString)>,
    /// Where its folder is made.
    pub temporary: &'a Path,
    pub timeout: Duration,
}

pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// It wrote more than a reply may hold.
    Flooded,
}

pub struct Ran {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    end_of_stderr: Vec<u8>,
}

impl Ran {
    /// For the end of an error. Some agents complain on stdout.
    pub fn last_words(&self) -> String {
        let said = [&self.end_of_stderr, &self.stdout].into_iter().find(|said| !said.trim_ascii().is_empty());
        let end = said.map(|said| String::from_utf8_lossy(&said[said.len().saturating_sub(LAST_WORDS_BYTES)..]));
        end.map(|end| format!(": {}", end.trim())).unwrap_or_default()
    }
}

impl Launch<'_> {
    pub async fn run(self, prompt: &[u8]) -> io::Result<Ran> {
        let owner_only = PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("factory-").permissions(owner_only).tempdir_in(self.temporary)?;
        let mut watcher =
            Command::new("/bin/sh").args(["-c", WATCH]).env_clear().process_group(0).stdin(Stdio::piped()).spawn()?;
        let group = watcher.id().ok_or_else(|| io::Error::other("its watcher ended"))?;
        let child = Command::new(self.program)
            .args(self.arguments)
            .env_clear()
            .envs(self.environment)
            .current_dir(&folder)
            .process_group(group.cast_signed())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;

        let (mut stdout, mut end_of_stderr) = (Vec::new(), Vec::new());
        let ending = timeout(self.timeout, converse(child, prompt, &mut stdout, &mut end_of_stderr)).await;
        // Waiting closes the pipe first.
        watcher.wait().await?;
        Ok(Ran { ending: ending.unwrap_or(Ok(Ending::TimedOut))?, stdout, end_of_stderr })
    }
}

async fn converse(mut child: Child, prompt: &[u8], reply: &mut Vec<u8>, remarks: &mut Vec<u8>) -> io::Result<Ending> {
    let (Some(mut stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::Error::other("it has no pipes"));
    };
    // A program may end without reading it all, and then its status is the news.
    let feed = async move { stdin.write_all(prompt).await.or(Ok(())) };
    let listen = async {
        let length = stdout.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(reply).await?;
        if length > MAX_TEXT_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    };
    tokio::select! {
        piped = async { tokio::try_join!(feed, listen, keep_the_end(stderr, remarks)) } => match piped {
            Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => return Ok(Ending::Flooded),
            other => drop(other?),
        },
        () = async { drop(child.wait().await); sleep(LINGER).await } => {}
    }
    child.wait().await.map(Ending::Exited)
}

async fn keep_the_end(mut stream: impl AsyncRead + Unpin, end: &mut Vec<u8>) -> io::Result<()> {
    end.reserve(64 << 10);
    while stream.read_buf(end).await? > 0 {
        end.drain(..end.len().saturating_sub(LAST_WORDS_BYTES));
    }
    Ok(())
}
