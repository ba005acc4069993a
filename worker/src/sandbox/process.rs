//! A process that the engine has started in a container, with its three streams.

use std::pin::Pin;
use std::time::Duration;

use bollard::Docker;
use bollard::container::LogOutput;
use bollard::exec::StartExecResults;
use bollard::models::ExecConfig;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::command::MAX_OUTPUT_BYTES;
use super::{Ended, SandboxError};

/// Gets each piece of a command's output, and whether it came from stdout.
pub trait Output: FnMut(bool, &[u8]) {}
impl<F: FnMut(bool, &[u8])> Output for F {}

pub struct Process {
    docker: Docker,
    id: String,
    pieces: BoxStream<'static, Result<LogOutput, bollard::errors::Error>>,
    stdin: Pin<Box<dyn AsyncWrite + Send>>,
}

impl Process {
    pub async fn start(docker: &Docker, container: &str, config: ExecConfig) -> Result<Self, SandboxError> {
        let id = docker.create_exec(container, config).await?.id;
        match docker.start_exec(&id, None).await? {
            StartExecResults::Attached { output, input } => {
                Ok(Self { docker: docker.clone(), id, pieces: output, stdin: input })
            }
            StartExecResults::Detached => Err(SandboxError::Broken("attaching to a command".to_owned())),
        }
    }

    pub async fn write(&mut self, bytes: &[u8]) -> std::io::Result<()> {
        self.stdin.write_all(bytes).await?;
        self.stdin.flush().await
    }

    /// Reads until `ending` makes something of a piece of output, or else until the process ends or floods.
    pub async fn read_until<T>(
        &mut self,
        mut ending: impl FnMut(bool, &[u8]) -> Option<T>,
    ) -> Result<Result<T, Ended>, SandboxError> {
        let mut written = 0;
        while let Some(piece) = self.pieces.next().await.transpose()? {
            written += piece.as_ref().len();
            if written > MAX_OUTPUT_BYTES {
                return Ok(Err(Ended::Flooded));
            }
            if let Some(found) = ending(matches!(piece, LogOutput::StdOut { .. }), piece.as_ref()) {
                return Ok(Ok(found));
            }
        }
        Ok(Err(Ended::Exited(self.exit_status().await?)))
    }

    pub async fn finish(mut self, mut output: impl Output) -> Result<Ended, SandboxError> {
        let pass_on = |is_stdout, bytes: &[u8]| {
            output(is_stdout, bytes);
            None::<std::convert::Infallible>
        };
        let Err(ended) = self.read_until(pass_on).await?;
        Ok(ended)
    }

    /// The stream can close a moment before the engine has it.
    async fn exit_status(&mut self) -> Result<i64, SandboxError> {
        loop {
            let state = self.docker.inspect_exec(&self.id).await?;
            match (state.running, state.exit_code) {
                (Some(true), _) => tokio::time::sleep(Duration::from_millis(5)).await,
                (_, code) => return code.ok_or_else(|| SandboxError::Broken("waiting for an exit status".to_owned())),
            }
        }
    }

    /// Makes a connection its stdin and stdout.
    pub async fn join(self, mut connection: TcpStream) -> Result<(), SandboxError> {
        connection.set_nodelay(true)?;
        let (Self { mut pieces, mut stdin, .. }, (mut incoming, mut outgoing)) = (self, connection.split());
        let answer = async {
            while let Some(piece) = pieces.next().await.transpose()? {
                if let LogOutput::StdOut { message } = piece {
                    outgoing.write_all(&message).await?;
                }
            }
            Ok(())
        };
        tokio::select! {
            answered = answer => answered,
            sent = tokio::io::copy(&mut incoming, &mut stdin) => Ok(sent.map(drop)?),
        }
    }
}
