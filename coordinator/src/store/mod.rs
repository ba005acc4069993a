//! Everything the coordinator keeps, in Redis. `docs/architecture.md` lists the keys.

mod blobs;
mod connection;

use std::collections::BTreeMap;

pub use blobs::Blobs;
use connection::Connection;
use factory_common::Digest;
use factory_common::wire::LogEntry;
use redis::Cmd;
use serde::de::DeserializeOwned;

use crate::gateway::Call;
use crate::schedule::{Record, Task, Write};

/// Raising it needs a migration, and a run of the old format under `tests/stored/`.
const FORMAT: u32 = 1;
const RUNS: &str = "factory:runs";
const PARTS: [&str; 4] = ["tasks", "calls", "log", "blobs"];

/// Applies a batch of commands at most once, and only for the newest coordinator. Each command is its
/// number of words, and then the words.
const COMMIT: &str = r"
if redis.call('GET', 'factory:epoch') ~= ARGV[1] then return 0 end
if redis.call('GET', 'factory:batch') == ARGV[2] then return 1 end
local at = 3
while at <= #ARGV do
  local last = at + tonumber(ARGV[at])
  redis.call(unpack(ARGV, at + 1, last))
  at = last + 1
end
redis.call('SET', 'factory:batch', ARGV[2])
return 1";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("Redis failed: {0}")]
    Redis(redis::RedisError),
    #[error("this Redis can lose writes that it has acknowledged; set {0} in its configuration")]
    Forgetful(String),
    #[error(
        "this Redis does not show its settings; allow CONFIG GET, or pass --trust-redis if it never evicts a key \
         and makes each write durable before it answers"
    )]
    Secretive,
    #[error("another coordinator has taken over this Redis")]
    Superseded,
    #[error("this Redis holds data in format {0}, and this version reads format {FORMAT}; upgrade Factory")]
    Format(u32),
    #[error("the blob {0} is missing or damaged")]
    Blob(Digest),
    #[error("stored data is damaged: {0}")]
    Json(#[from] serde_json::Error),
}

/// Not as a source, since its own message already holds its causes.
impl From<redis::RedisError> for StoreError {
    fn from(cause: redis::RedisError) -> Self {
        Self::Redis(cause)
    }
}

#[derive(Clone)]
pub struct Store {
    redis: Connection,
    epoch: u64,
}

fn key(run: &str, part: &str) -> String {
    format!("factory:run:{run}:{part}")
}

fn parse_all<T: DeserializeOwned>(texts: impl IntoIterator<Item = String>) -> Result<Vec<T>, StoreError> {
    texts.into_iter().map(|text| Ok(serde_json::from_str(&text)?)).collect()
}

impl Store {
    /// Connects and begins a new epoch, which fences off any earlier coordinator. `is_trusted` excuses a
    /// server from showing its settings, and never from having the right ones.
    pub async fn take_over(address: impl redis::IntoConnectionInfo, is_trusted: bool) -> Result<Self, StoreError> {
        let redis = Connection::open(address).await?;
        match redis.require_durability().await {
            Err(StoreError::Secretive) if is_trusted => {}
            checked => checked?,
        }
        let _: bool = redis.run(&Cmd::set_nx("factory:format", FORMAT)).await?;
        match redis.run(&Cmd::get("factory:format")).await? {
            FORMAT => Ok(Self { epoch: redis.run(&Cmd::incr("factory:epoch", 1)).await?, redis }),
            other => Err(StoreError::Format(other)),
        }
    }

    pub fn blobs(&self, run: &str) -> Blobs {
        Blobs { redis: self.redis.clone(), epoch: self.epoch, run: run.to_owned() }
    }

    pub async fn require_newest(&self) -> Result<(), StoreError> {
        let newest: Option<u64> = self.redis.run(&Cmd::get("factory:epoch")).await?;
        if newest == Some(self.epoch) { Ok(()) } else { Err(StoreError::Superseded) }
    }

    pub async fn commit(&self, batch: u64, writes: &[Write]) -> Result<(), StoreError> {
        let mut command = redis::cmd("EVAL");
        command.arg(COMMIT).arg(0).arg(self.epoch).arg(format!("{}.{batch}", self.epoch));
        let mut add = |words: &[&str]| {
            command.arg(words.len()).arg(words);
        };
        for write in writes {
            match write {
                Write::Run(record) => {
                    add(&["HSET", RUNS, &record.id, &serde_json::to_string(record)?]);
                    add(&["PERSIST", &key(&record.id, "blobs")]);
                }
                Write::Task { run, position, task } => {
                    add(&["HSET", &key(run, "tasks"), &position.to_string(), &serde_json::to_string(task)?]);
                }
                Write::Call { run, call } => {
                    add(&[
                        "HSET",
                        &key(run, "calls"),
                        &Call::key(&call.task, call.round),
                        &serde_json::to_string(call)?,
                    ]);
                }
                Write::Log { run, entry } => add(&["RPUSH", &key(run, "log"), &serde_json::to_string(entry)?]),
                Write::Removal(run) => {
                    PARTS.iter().for_each(|part| add(&["UNLINK", &key(run, part)]));
                    add(&["HDEL", RUNS, run]);
                }
            }
        }
        if self.redis.run(&command).await? { Ok(()) } else { Err(StoreError::Superseded) }
    }

    /// Oldest first.
    pub async fn runs(&self) -> Result<Vec<(Record, Vec<Task>)>, StoreError> {
        let mut records: Vec<Record> = parse_all(self.redis.run::<Vec<String>>(&Cmd::hvals(RUNS)).await?)?;
        records.sort_by_key(|record| record.created_at);
        let mut runs = Vec::new();
        for record in records {
            let tasks: BTreeMap<usize, String> = self.redis.run(&Cmd::hgetall(key(&record.id, "tasks"))).await?;
            runs.push((record, parse_all(tasks.into_values())?));
        }
        Ok(runs)
    }

    pub async fn log(&self, run: &str, from: u64) -> Result<Vec<LogEntry>, StoreError> {
        let from = isize::try_from(from).unwrap_or(isize::MAX);
        parse_all(self.redis.run::<Vec<String>>(&Cmd::lrange(key(run, "log"), from, -1)).await?)
    }

    pub async fn call(&self, run: &str, task: &str, round: u32) -> Result<Option<Call>, StoreError> {
        let text: Option<String> = self.redis.run(&Cmd::hget(key(run, "calls"), Call::key(task, round))).await?;
        Ok(parse_all(text)?.pop())
    }

    pub async fn calls(&self, run: &str) -> Result<Vec<Call>, StoreError> {
        let mut calls: Vec<Call> = parse_all(self.redis.run::<Vec<String>>(&Cmd::hvals(key(run, "calls"))).await?)?;
        calls.sort_by(|a, b| (&a.task, a.round).cmp(&(&b.task, b.round)));
        Ok(calls)
    }
}
