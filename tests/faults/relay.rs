//! Passes connections on to a server, until it is told to stall them, cut them or send new ones elsewhere.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

/// Reading, writing and shutting down are the same calls for every kind of stream, so one type serves.
type Socket = UnixStream;

#[derive(Clone)]
pub enum Target {
    Tcp(SocketAddr),
    Unix(PathBuf),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Flow {
    Open,
    Stalled,
    Cut,
}

struct State {
    target: Target,
    flow: Flow,
    pairs: HashMap<usize, Arc<[Socket; 2]>>,
}

#[derive(Clone)]
pub struct Relay(Arc<(Mutex<State>, Condvar)>);

fn socket(stream: TcpStream) -> io::Result<Socket> {
    stream.set_nodelay(true).map(|()| OwnedFd::from(stream).into())
}

impl Relay {
    pub fn on_port(address: SocketAddr, target: Target) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        Self::start(target, move || socket(listener.accept()?.0))
    }

    pub fn on_path(path: &Path, target: Target) -> Self {
        let listener = UnixListener::bind(path).unwrap();
        Self::start(target, move || Ok(listener.accept()?.0))
    }

    fn start(target: Target, accept: impl Fn() -> io::Result<Socket> + Send + 'static) -> Self {
        let relay =
            Self(Arc::new((Mutex::new(State { target, flow: Flow::Open, pairs: HashMap::new() }), Condvar::new())));
        let shared = relay.clone();
        thread::spawn(move || {
            for (id, client) in std::iter::repeat_with(accept).flatten().enumerate() {
                let relay = shared.clone();
                thread::spawn(move || relay.serve(id, client));
            }
        });
        relay
    }

    pub fn redirect(&self, target: Target) {
        self.0.0.lock().unwrap().target = target;
    }

    pub fn set(&self, flow: Flow) {
        let mut state = self.0.0.lock().unwrap();
        state.flow = flow;
        for socket in state.pairs.values().flat_map(|pair| pair.iter()).filter(|_| flow == Flow::Cut) {
            let _ = socket.shutdown(Shutdown::Both);
        }
        self.0.1.notify_all();
    }

    fn serve(&self, id: usize, client: Socket) -> io::Result<()> {
        let mut state = self.0.0.lock().unwrap();
        let server = match &state.target {
            _ if state.flow == Flow::Cut => return Ok(()),
            Target::Tcp(address) => socket(TcpStream::connect(address)?)?,
            Target::Unix(path) => UnixStream::connect(path)?,
        };
        let pair = Arc::new([client, server]);
        state.pairs.insert(id, pair.clone());
        drop(state);
        thread::scope(|scope| {
            scope.spawn(|| self.pump(&pair[0], &pair[1]));
            self.pump(&pair[1], &pair[0]);
        });
        self.0.0.lock().unwrap().pairs.remove(&id);
        Ok(())
    }

    fn pump(&self, mut from: &Socket, mut to: &Socket) {
        let mut buffer = [0; 16 << 10];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |state| state.flow == Flow::Stalled));
            if length == 0 || to.write_all(&buffer[..length]).is_err() {
                let _ = to.shutdown(Shutdown::Write);
                return;
            }
        }
    }
}
