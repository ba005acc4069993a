//! A server that plays back a script, one answer a connection, and keeps what it was asked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use factory_providers::{Error, Model, Profile, Provider, Providers, Reply, Request};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

pub const KEY: &str = "made-up-key-0123456789";

#[derive(Clone)]
pub struct Answer {
    head: String,
    body: String,
    piece: usize,
    pause: Duration,
    ending: Ending,
}

#[derive(Clone, Copy)]
pub enum Ending {
    Clean,
    Cut,
    Hang,
}

impl Answer {
    pub fn new(status: u16, kind: &str, body: impl ToString) -> Self {
        let head =
            format!("HTTP/1.1 {status} X\r\nconnection: close\r\ntransfer-encoding: chunked\r\ncontent-type: {kind}");
        Self { head, body: body.to_string(), piece: 1 << 16, pause: Duration::ZERO, ending: Ending::Clean }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::new(status, "application/json", body)
    }

    /// Events framed as the provider frames them.
    pub fn stream(provider: Provider, events: &[Value]) -> Self {
        let frame = |event: &Value| match (provider, event.as_str()) {
            (Provider::Ollama, _) => format!("{event}\n"),
            (Provider::Anthropic, _) => format!("event: {}\r\ndata: {event}\r\n\r\n", event["type"].as_str().unwrap()),
            (_, Some(bare)) => format!("data: {bare}\n\n"),
            (_, None) => format!("data: {event}\n\n"),
        };
        let kind = if provider == Provider::Ollama { "application/x-ndjson" } else { "text/event-stream" };
        Self::new(200, kind, events.iter().map(frame).collect::<String>())
    }

    pub fn saying(provider: Provider, text: &str) -> Self {
        Self::stream(provider, &[opening(provider, text), closing(provider, None)].concat())
    }

    pub fn header(self, line: &str) -> Self {
        Self { head: format!("{}\r\n{line}", self.head), ..self }
    }

    pub fn after(self, prelude: &str) -> Self {
        Self { body: format!("{prelude}{}", self.body), ..self }
    }

    pub fn in_pieces(self, piece: usize, pause: Duration) -> Self {
        Self { piece, pause, ..self }
    }

    pub fn then(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }

    async fn play(&self, socket: &mut BufReader<TcpStream>) -> std::io::Result<()> {
        socket.write_all(format!("{}\r\n\r\n", self.head).as_bytes()).await?;
        for piece in self.body.as_bytes().chunks(self.piece) {
            socket.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat()).await?;
            if !self.pause.is_zero() {
                tokio::time::sleep(self.pause).await;
            }
        }
        match self.ending {
            Ending::Clean => socket.write_all(b"0\r\n\r\n").await,
            Ending::Cut => Ok(()),
            Ending::Hang => socket.read_u8().await.map(drop),
        }
    }
}

/// The events of a reply in which the model thinks and then writes `text`, up to where it would stop.
pub fn opening(provider: Provider, text: &str) -> Vec<Value> {
    match provider {
        Provider::Anthropic => vec![
            json!({ "type": "message_start", "message": { "usage": {
                "input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": 1,
            } } }),
            json!({ "type": "content_block_delta", "delta": { "type": "thinking_delta", "thinking": "hmm" } }),
            json!({ "type": "ping" }),
            json!({ "type": "content_block_start", "content_block": { "type": "text", "text": "" } }),
            json!({ "type": "content_block_delta", "delta": { "type": "text_delta", "text": text } }),
        ],
        Provider::OpenAi | Provider::Groq => vec![
            json!({ "choices": [{ "delta": { "content": null, "refusal": null, "reasoning": "hmm" } }], "usage": null }),
            json!({ "choices": [{ "delta": { "content": text }, "finish_reason": null }] }),
        ],
        Provider::Command => unreachable!(),
        Provider::Ollama => vec![
            json!({ "message": { "content": "", "thinking": "hmm" }, "done": false }),
            json!({ "message": { "content": text }, "done": false }),
        ],
    }
}

/// The events that end a reply of 7 tokens to a prompt of 100, normally unless a `reason` is given.
pub fn closing(provider: Provider, reason: Option<&str>) -> Vec<Value> {
    let reason = reason.unwrap_or(if provider == Provider::Anthropic { "end_turn" } else { "stop" });
    let finish = json!([{ "delta": {}, "finish_reason": reason }]);
    let usage = |details| json!({ "prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details });
    match provider {
        Provider::Anthropic => vec![
            json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": {
                "input_tokens": 10, "cache_read_input_tokens": null, "output_tokens": 7,
            } }),
            json!({ "type": "message_stop" }),
        ],
        Provider::OpenAi => vec![
            json!({ "choices": finish }),
            json!({ "choices": [], "usage": usage(json!({ "cached_tokens": 60, "cache_write_tokens": 30 })) }),
            json!("[DONE]"),
        ],
        Provider::Groq => vec![
            json!({ "choices": finish, "x_groq": { "usage": usage(json!({ "cached_tokens": 60 })) } }),
            json!("[DONE]"),
        ],
        Provider::Command => unreachable!(),
        Provider::Ollama => {
            vec![json!({ "done": true, "done_reason": reason, "prompt_eval_count": 100, "eval_count": 7 })]
        }
    }
}

#[derive(Clone)]
pub struct Asked {
    /// The request line and headers.
    pub head: String,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    /// Notified whenever a connection is over.
    pub parted: Arc<Notify>,
    asked: Arc<Mutex<Vec<Asked>>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(script: impl IntoIterator<Item = Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (asked, parted) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Notify::new()));
        let (script, log, notify) = (Vec::from_iter(script), asked.clone(), parted.clone());
        let task = tokio::spawn(async move {
            for answer in script {
                let mut socket = BufReader::new(listener.accept().await.unwrap().0);
                let request = read_request(&mut socket).await;
                log.lock().unwrap().push(request);
                // The client may hang up as soon as it has heard enough.
                let _ = answer.play(&mut socket).await;
                notify.notify_one();
            }
        });
        Self { url, parted, asked, task }
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }

    /// Every provider pointed at this server, all but Ollama with a key, unless `overrides` say otherwise.
    pub fn providers(&self, overrides: &[(&str, &str)]) -> Providers {
        let v1 = format!("{}/v1", self.url);
        let defaults = [
            ("ANTHROPIC_BASE_URL", self.url.as_str()),
            ("OPENAI_BASE_URL", &v1),
            ("GROQ_BASE_URL", &self.url),
            ("OLLAMA_HOST", &self.url),
            ("ANTHROPIC_API_KEY", KEY),
            ("OPENAI_API_KEY", KEY),
            ("GROQ_API_KEY", KEY),
        ];
        providers(&[overrides, &defaults].concat()).unwrap()
    }

    pub async fn check(&self, model: &str) -> Result<Profile, Error> {
        self.providers(&[]).check(&model.parse().unwrap()).await
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn read_request(socket: &mut BufReader<TcpStream>) -> Asked {
    let mut head = String::new();
    while socket.read_line(&mut head).await.unwrap() > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    socket.read_exact(&mut body).await.unwrap();
    Asked { head, body: serde_json::from_slice(&body).unwrap_or_default() }
}

pub fn providers(settings: &[(&str, &str)]) -> Result<Providers, Error> {
    Providers::new(&|name| settings.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
}

pub fn model(provider: Provider) -> Model {
    Model { provider, name: "tiny".into() }
}

pub fn request() -> Request {
    let shared = vec!["prd".into(), " ".into(), "contract".into()];
    Request { system: "role".into(), shared, task: "task".into(), images: Vec::new(), max_output: 50, window: 4096 }
}

/// What a call comes to when the server gives this answer.
pub async fn outcome(provider: Provider, answer: Answer) -> Result<Reply, Error> {
    Server::start([answer]).await.providers(&[]).complete(&model(provider), &request(), || ()).await
}

pub fn table(toml: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, toml).unwrap();
    file
}
