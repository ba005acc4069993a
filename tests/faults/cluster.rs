//! A coordinator, two workers and a submitter, set up so that a trial's faults can be done to them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Command;

use crate::bench::{Bench, Fixture, Gate, Model, Running};
use crate::engine::{Dockerd, Engine};
use crate::fault::Fault;
use crate::log::Log;
use crate::network::{self, Host};
use crate::redis::ExternalRedis;
use crate::relay::{Relay, Target};
use crate::{model, until};

const WORKERS: usize = 2;
/// The first coordinator's.
pub const DATA_DIR: &str = "home/coordinator";
/// Stands for a database, so that there is a third kind of container to kill.
const SERVICE: &str = "\n[[services]]\nname = \"idle\"\ncommand = \"true database\"\nscratch = []\nmemory_mb = 32\n";
pub const IS_DATABASE: &str = r#"eq (index .Config.Entrypoint 4) "true database""#;

/// Each coordinator has a model of its own, which shows who made a call.
pub struct Reign {
    pub model: Model,
    pub journaled_before: Vec<String>,
}

pub struct Worker {
    pub name: String,
    pub process: Running,
}

pub struct Cluster {
    pub submit: Option<Running>,
    pub workers: Vec<Worker>,
    pub coordinator: Option<Running>,
    pub reigns: Vec<Reign>,
    pub redis: Option<ExternalRedis>,
    /// One for each worker, or none if they are on this host.
    pub hosts: Vec<Host>,
    pub engine: Engine,
    pub fix: Gate,
    /// The address that stays when a coordinator is replaced by one elsewhere, as a load balancer's does.
    front: Option<Relay>,
    listen: SocketAddr,
    place: String,
    join_line: String,
    pub bench: Bench,
}

impl Cluster {
    pub fn start(faults: &[Fault], spare: Option<&Dockerd>) -> Self {
        let needs = |need: fn(Fault) -> bool| faults.iter().copied().any(need);
        let bench = Bench::with(Fixture::TALLY, |_| None);
        bench.follow_the_manual();
        if faults.contains(&Fault::DatabaseKilled) {
            bench.write("python-sqlite/stack.toml", bench.read("python-sqlite/stack.toml") + SERVICE);
        }
        let hosts: Vec<_> =
            (0..WORKERS).filter(|_| faults.contains(&Fault::Partition)).map(|_| Host::create()).collect();
        let ip = IpAddr::from(hosts.first().map_or(Ipv4Addr::LOCALHOST, |host| host.gateway));
        let mut cluster = Self {
            submit: None,
            workers: Vec::new(),
            coordinator: None,
            reigns: Vec::new(),
            redis: needs(Fault::needs_external_redis).then(|| ExternalRedis::create(bench.path("redis"))),
            hosts,
            engine: Engine::new(&bench, spare, needs(Fault::needs_engine_relay)),
            fix: Gate::default(),
            front: None,
            listen: network::free_address(ip),
            place: String::new(),
            join_line: String::new(),
            bench,
        };
        cluster.start_coordinator();
        cluster.join_line = cluster.coordinator().stdout().trim().to_owned();
        if needs(Fault::needs_successor) {
            let front = network::free_address(ip);
            cluster.front = Some(Relay::on_port(front, Target::Tcp(cluster.listen)));
            cluster.join_line = cluster.join_line.replace(&cluster.listen.to_string(), &front.to_string());
        }
        cluster.workers = (0..WORKERS).map(|index| cluster.start_worker(index)).collect();
        cluster
    }

    pub fn coordinator(&self) -> &Running {
        self.coordinator.as_ref().unwrap()
    }

    /// In the place of the last one.
    pub fn start_coordinator(&mut self) {
        let reign = Reign { model: model::start(self.fix.clone()), journaled_before: self.log().replies() };
        let line = format!("coordinator start --trust-submitters --listen {} {}", self.listen, self.place);
        let mut command = self.bench.command(&line);
        command.env("OPENAI_BASE_URL", reign.model.url());
        command.envs(self.redis.iter().map(|redis| ("FACTORY_REDIS", format!("redis://{}", redis.address))));
        self.reigns.push(reign);
        self.coordinator.insert(Running::start(&mut command)).wait_for("listening");
    }

    /// With another data folder and port. Gives back its predecessor.
    pub fn start_successor(&mut self) -> Running {
        let predecessor = self.coordinator.take().unwrap();
        self.listen = network::free_address(self.listen.ip());
        self.place = format!("--data-dir successor-{} --credentials {DATA_DIR}/credentials", self.reigns.len());
        self.start_coordinator();
        self.front.as_ref().unwrap().redirect(Target::Tcp(self.listen));
        predecessor
    }

    /// By the line that the first coordinator printed.
    pub fn start_worker(&self, index: usize) -> Worker {
        let (setting, line) = self.join_line.split_once(' ').unwrap();
        let mut command = self.bench.command(&format!("{line} --sandboxes 1"));
        command.envs(setting.split_once('=')).env("DOCKER_HOST", self.engine.url_for_workers());
        let mut process =
            Running::start(&mut self.hosts.get(index).map(|host| host.enter(&command)).unwrap_or(command));
        process.wait_for(" joined ");
        let name = process.stderr().split_whitespace().find(|word| word.starts_with("worker-")).unwrap().to_owned();
        Worker { name, process }
    }

    pub fn factoryctl(&self, arguments: &str) -> Command {
        let url = self.join_line.rsplit(' ').next().unwrap();
        let mut command = self.bench.command(&format!("factoryctl {arguments} --coordinator {url}"));
        command.env("FACTORY_TOKEN_FILE", format!("{DATA_DIR}/credentials/user.token"));
        command
    }

    /// As far as the submitter has heard.
    pub fn log(&self) -> Log {
        Log::followed(&self.submit.as_ref().map(Running::stderr).unwrap_or_default())
    }

    pub fn run_is_over(&mut self) -> bool {
        self.submit.as_mut().is_none_or(Running::has_ended) || self.log().accepted().contains(&"final-check".to_owned())
    }

    /// Everything must stop in good order, and leave nothing.
    pub fn stop(&mut self) {
        until("the run's containers were gone", || self.engine.containers().is_empty());
        for program in self.workers.drain(..).map(|worker| worker.process).chain(self.coordinator.take()) {
            program.signal("TERM");
            program.wait().exits(0);
        }
        self.redis = None;
        assert_eq!(self.bench.processes(), [""; 0]);
    }
}
