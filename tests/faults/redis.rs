//! The Redis of a trial: one that it runs itself, or the coordinator's private one.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::bench::Running;
use crate::{network, until};

pub struct ExternalRedis {
    pub address: SocketAddr,
    folder: PathBuf,
    pub server: Option<Running>,
}

impl ExternalRedis {
    pub fn create(folder: PathBuf) -> Self {
        fs::create_dir(&folder).unwrap();
        let mut redis = Self { address: network::free_address(Ipv4Addr::LOCALHOST.into()), folder, server: None };
        redis.start();
        redis
    }

    pub fn start(&mut self) {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &self.address.port().to_string(), "--save", ""]);
        command.args(["--appendonly", "yes", "--appendfsync", "always"]).current_dir(&self.folder);
        let server = self.server.insert(Running::start(&mut command));
        until("Redis started", || server.stdout().contains("Ready to accept connections"));
    }

    /// How many changes it has made to its data.
    pub fn changes(&self) -> io::Result<String> {
        let mut connection = TcpStream::connect(self.address)?;
        connection.write_all(b"INFO persistence\r\nQUIT\r\n")?;
        let mut lines = BufReader::new(connection).lines().map_while(Result::ok);
        lines.find(|line| line.starts_with("rdb_changes_since_last_save:")).ok_or(io::ErrorKind::NotFound.into())
    }
}

/// Kills the server that works in a coordinator's data folder, and waits for its supervisor to replace it.
pub fn kill_private(data_dir: &Path) {
    let find = || {
        let mut processes = fs::read_dir("/proc").unwrap().flatten();
        let found = processes.find(|process| {
            fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == data_dir)
                && fs::read_to_string(process.path().join("comm")).is_ok_and(|name| name.trim() == "redis-server")
        });
        found.map(|process| process.file_name().into_string().unwrap())
    };
    let victim = find().expect("the coordinator has no Redis");
    assert!(Command::new("sh").args(["-c", &format!("kill -9 {victim}")]).status().unwrap().success());
    until("Redis was started again", || find().is_some_and(|server| server != victim));
}
