//! A scripted model behind OpenAI's protocol, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use regex::Regex;
use serde_json::{Value, json};

use super::KEY;

#[derive(Clone)]
pub struct Call {
    pub model: String,
    pub role: String,
    /// The slice or lens that the call is about, if any.
    pub subject: String,
    /// How many calls this role has made about this subject, this one included.
    pub count: usize,
    pub prompt: String,
    /// As data URLs.
    pub images: Vec<String>,
}

impl Call {
    /// Whether the changing end of the prompt holds this text.
    pub fn says(&self, text: &str) -> bool {
        self.prompt.rsplit("\n# The ").next().unwrap().contains(text)
    }

    /// `name` is like `coder/notes`, or a bare role.
    pub fn is(&self, name: &str) -> bool {
        name == self.role || name == format!("{}/{}", self.role, self.subject)
    }
}

pub enum Reply {
    Text(String),
    /// Ends with the provider saying that the output limit was reached.
    CutOff(String),
    /// The connection closes in mid-stream.
    Broken,
    /// An HTTP error whose message repeats the key, as some providers' do.
    Status(u16),
}

impl<T: ToString> From<T> for Reply {
    fn from(text: T) -> Self {
        Self::Text(text.to_string())
    }
}

/// Holds replies back until a test lets them go.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn pass(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open));
    }

    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }
}

pub struct Model {
    port: u16,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Model {
    pub fn start(script: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { port: listener.local_addr().unwrap().port(), calls: Arc::default() };
        let (script, calls) = (Arc::new(script), model.calls.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (script, calls) = (script.clone(), calls.clone());
                thread::spawn(move || serve(stream, &*script, &calls));
            }
        });
        model
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v1", self.port)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn calls_of(&self, name: &str) -> Vec<Call> {
        self.calls().into_iter().filter(|call| call.is(name)).collect()
    }
}

fn serve(mut stream: TcpStream, script: &dyn Fn(&Call) -> Reply, calls: &Mutex<Vec<Call>>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter().find_map(|line| line.to_lowercase().strip_prefix(name).map(|value| value.trim().to_owned()))
    };
    let mut body = vec![0; header("content-length:").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let mut respond = |status: u16, kind: &str, body: String| {
        write!(
            stream,
            "HTTP/1.1 {status} Scripted\r\nContent-Type: {kind}\r\nRetry-After: 0\r\nConnection: close\r\n\r\n{body}"
        )
    };
    let offered = header("authorization:").unwrap_or_default();
    let complaint = json!({"error": {"message": format!("scripted failure for {offered}")}}).to_string();
    if !offered.ends_with(KEY) {
        return respond(401, "application/json", complaint);
    }
    if head[0].starts_with("GET") {
        return respond(200, "application/json", json!({"object": "list", "data": []}).to_string());
    }

    let call = record(&serde_json::from_slice(&body)?, calls);
    let events = |text: &str, stop: &str| {
        let usage = json!({"prompt_tokens": call.prompt.len() / 4, "completion_tokens": text.len() / 4});
        let chunks = [
            json!({"choices": [{"delta": {"content": text}, "finish_reason": stop}]}),
            json!({"choices": [], "usage": usage}),
        ];
        chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n"
    };
    match script(&call) {
        Reply::Text(text) => respond(200, "text/event-stream", events(&text, "stop")),
        Reply::CutOff(text) => respond(200, "text/event-stream", events(&text, "length")),
        Reply::Broken => respond(
            200,
            "text/event-stream",
            format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "<"}}]})),
        ),
        Reply::Status(status) => respond(status, "application/json", complaint),
    }
}

fn record(request: &Value, calls: &Mutex<Vec<Call>>) -> Call {
    let text = |content: &Value| match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    let prompt: String =
        request["messages"].as_array().unwrap().iter().map(|message| text(&message["content"])).collect();
    let (_, own_part) = prompt.split_once("# Your role: ").unwrap();
    let role = own_part.lines().next().unwrap().to_owned();
    let subject =
        Regex::new(r"(?:the slice|the lens) `([a-z-]+)`").unwrap().captures(own_part).map(|found| found[1].to_owned());
    let subject = subject.unwrap_or_default();
    let parts = request["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array());
    let images = parts.flatten().filter_map(|part| part["image_url"]["url"].as_str()).map(str::to_owned).collect();
    let mut calls = calls.lock().unwrap();
    let count = 1 + calls.iter().filter(|call| call.role == role && call.subject == subject).count();
    calls.push(Call { model: request["model"].as_str().unwrap().to_owned(), role, subject, count, prompt, images });
    calls[calls.len() - 1].clone()
}
