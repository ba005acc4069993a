//! The container engine of a trial. The machine's own is never stopped: a trial cuts a relay to it, or
//! kills a second `dockerd` that it has to itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::bench::{Bench, Running};
use crate::network::{self, system_command};
use crate::relay::{Relay, Target};
use crate::until;

pub struct Engine {
    host: String,
    label: String,
    /// With the address by which workers reach it.
    pub relay: Option<(Relay, String)>,
}

fn unix_url(path: &Path) -> String {
    format!("unix://{}", path.display())
}

impl Engine {
    pub fn new(bench: &Bench, spare: Option<&Dockerd>, is_relayed: bool) -> Self {
        let usual = || bench.shell("docker context inspect --format '{{.Endpoints.docker.Host}}'").exits(0).stdout;
        let host = spare.map_or_else(|| usual().trim().to_owned(), Dockerd::url);
        let relay = is_relayed.then(|| {
            let socket = host.strip_prefix("unix://").expect("these tests need an engine on a Unix socket");
            let path = bench.path("engine.sock");
            (Relay::on_path(&path, Target::Unix(socket.into())), unix_url(&path))
        });
        Self { host, label: format!("label=factory.home={}", bench.path("home").display()), relay }
    }

    pub fn url_for_workers(&self) -> &str {
        self.relay.as_ref().map_or(&self.host, |(_, url)| url)
    }

    fn docker(&self) -> Command {
        let mut command = Command::new("docker");
        command.args(["--host", &self.host]);
        command
    }

    /// The trial's own, in any state, newest first.
    pub fn containers(&self) -> Vec<String> {
        let listed = Running::start(self.docker().args(["ps", "-aq", "--filter", &self.label])).wait().exits(0);
        listed.stdout.lines().map(str::to_owned).collect()
    }

    /// Those for which a condition in Docker's template language holds.
    pub fn containers_where(&self, condition: &str) -> Vec<String> {
        let format = ["{{if ", condition, "}}{{.Id}}{{end}}"].concat();
        let found = self.docker().args(["container", "inspect", "--format", &format]).args(self.containers()).output();
        String::from_utf8_lossy(&found.unwrap().stdout).split_whitespace().map(str::to_owned).collect()
    }

    /// False if none of them was running.
    pub fn kill(&self, containers: &[String]) -> bool {
        self.docker().arg("kill").args(containers).output().is_ok_and(|killed| !killed.stdout.is_empty())
    }
}

/// A second engine, which shares no folder, socket or network with the machine's.
pub struct Dockerd {
    daemon: Option<Running>,
    folder: TempDir,
}

impl Dockerd {
    pub fn obstacle() -> Option<String> {
        let is_installed = system_command("dockerd").arg("--version").output().is_ok();
        network::obstacle().or_else(|| (!is_installed).then(|| "it needs dockerd".to_owned()))
    }

    /// With a copy of the machine's images of this name.
    pub fn with_image(name: &str) -> Self {
        let mut dockerd = Self { daemon: None, folder: tempfile::tempdir().unwrap() };
        fs::write(dockerd.path("daemon.json"), "{}").unwrap();
        dockerd.start();
        let copy = format!("docker save {name} | docker --host {} load", dockerd.url());
        Running::start(Command::new("sh").args(["-c", &copy])).wait().exits(0);
        dockerd
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn url(&self) -> String {
        unix_url(&self.path("docker.sock"))
    }

    pub fn kill(&mut self) {
        self.daemon = None;
    }

    pub fn start(&mut self) {
        // An engine that is told to have no bridge deletes the one that it finds, so it gets a network of its own.
        let mut command = system_command("unshare");
        command.args(["--net", "dockerd", "--bridge=none", "--iptables=false", "--host", &self.url()]);
        for flag in ["containerd-namespace", "containerd-plugins-namespace"] {
            command.arg(format!("--{flag}={flag}-{}", std::process::id()));
        }
        for (flag, name) in
            [("config-file", "daemon.json"), ("data-root", "data"), ("exec-root", "run"), ("pidfile", "pid")]
        {
            command.arg(format!("--{flag}")).arg(self.path(name));
        }
        // A killed engine's containerd may linger as a zombie, which would be taken for a live one.
        let _ = fs::remove_file(self.path("run/containerd/containerd.pid"));
        let daemon = self.daemon.insert(Running::start(&mut command));
        daemon.wait_for("API listen on");
    }
}

impl Drop for Dockerd {
    fn drop(&mut self) {
        // Only an orderly stop unmounts its folders.
        if let Some(daemon) = &mut self.daemon {
            daemon.signal("TERM");
            until("dockerd stopped", || daemon.has_ended());
        }
    }
}
