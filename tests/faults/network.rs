//! Network namespaces that stand for other hosts, and ports for servers that must come back where they were.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::process::{self, Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

use crate::until;

/// 198.18.0.0/15 is reserved for testing networks.
const TEST_RANGE: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
const LINKS_IN_RANGE: u32 = 1 << 15;

/// Test programs that run at the same time count from different places.
fn next_number() -> u32 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    process::id().wrapping_mul(613).wrapping_add(TAKEN.fetch_add(1, Ordering::Relaxed))
}

/// Below the ports that the system hands out, so that no client takes it while its server is dead.
pub fn free_address(ip: IpAddr) -> SocketAddr {
    let addresses = std::iter::repeat_with(|| SocketAddr::new(ip, 20_000 + (next_number() % 12_000) as u16));
    addresses.take(1000).find(|address| TcpListener::bind(address).is_ok()).unwrap()
}

/// Debian leaves `ip` and `dockerd` off an ordinary PATH.
pub fn system_command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env("PATH", format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap()));
    command
}

fn shell(script: &str) -> Command {
    let mut command = system_command("sh");
    command.args(["-ec", script]);
    command
}

#[track_caller]
fn run(mut command: Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Why namespaces cannot be made and linked here, if they cannot.
pub fn obstacle() -> Option<String> {
    let tried = shell("nsenter --version; unshare --net ip link add near type veth peer name far").output().unwrap();
    let cause = String::from_utf8_lossy(&tried.stderr);
    (!tried.status.success()).then(|| format!("it needs Linux, root and iproute2 ({})", cause.trim()))
}

/// A namespace with no name, joined to this one by a link. Both end with their last process.
pub struct Host {
    keeper: Child,
    /// This side of the link.
    pub gateway: Ipv4Addr,
}

impl Host {
    pub fn create() -> Self {
        let keeper = system_command("unshare").args(["--net", "cat"]).stdin(Stdio::piped()).spawn().unwrap();
        let (pid, first) = (keeper.id(), TEST_RANGE.to_bits() + next_number() % LINKS_IN_RANGE * 4);
        let [gateway, own] = [first + 1, first + 2].map(Ipv4Addr::from_bits);
        let host = Self { keeper, gateway };
        let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
        until("the namespace was made", || namespace(&pid.to_string()) != namespace("self"));
        run(shell(&format!(
            "ip link add fault{pid} type veth peer name uplink netns {pid}
             ip address add {gateway}/30 dev fault{pid}
             ip link set fault{pid} up"
        )));
        run(host.enter(&shell(&format!("ip address add {own}/30 dev uplink"))));
        host.connect();
        host
    }

    /// The same command, on this host.
    pub fn enter(&self, command: &Command) -> Command {
        let mut entered = Command::new("nsenter");
        entered.arg(format!("--net=/proc/{}/ns/net", self.keeper.id())).arg(command.get_program());
        entered.args(command.get_args()).current_dir(command.get_current_dir().unwrap_or("/".as_ref()));
        entered.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        entered
    }

    pub fn connect(&self) {
        run(self.enter(&shell(&format!("ip link set uplink up; ip route add default via {}", self.gateway))));
    }

    /// The far end goes down, so this side keeps its route and its packets simply vanish.
    pub fn disconnect(&self) {
        run(self.enter(&shell("ip link set uplink down")));
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.keeper.wait();
    }
}
