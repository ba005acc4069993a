//! The `fly.toml` of each kind of app. None sets a size, so that `flyctl scale` lasts.

use std::collections::BTreeMap;

use toml::{Table, toml};

use super::blueprint::Server;

pub const MONGO_IMAGE: &str = "mongo:8.0";
pub const MONGO_USER: &str = "app";
pub const MONGO_PASSWORD: &str = "MONGO_INITDB_ROOT_PASSWORD";
pub const MONGO_MEMORY_MB: u32 = 1024;
pub const MONGO_VOLUME_GB: u32 = 1;
pub const SERVER_MEMORY_MB: u32 = 512;
/// Tells a later deploy how many migrations the running version has had.
pub const GENERATION: &str = "FACTORY_MIGRATIONS";

/// A request never starts an API, or one would wake the old version in the middle of a migration.
pub fn server(server: &Server, region: &str, health_path: &str, env: BTreeMap<&str, String>) -> Table {
    let (app, port) = (server.app.clone(), server.container.port);
    let (when_idle, wakes) = if server.is_api { ("off", false) } else { ("stop", true) };
    let mut config = toml! {
        app = app
        primary_region = region
        kill_signal = "SIGTERM"
        kill_timeout = "15s"

        [http_service]
        internal_port = port
        force_https = true
        auto_stop_machines = when_idle
        auto_start_machines = wakes
    };
    if server.is_api {
        let check = toml! {
            method = "GET"
            path = health_path
            interval = "15s"
            timeout = "5s"
            grace_period = "20s"
        };
        config["http_service"].as_table_mut().expect("it is a table").insert("checks".into(), vec![check].into());
    }
    config.insert("env".into(), env.into());
    config
}

/// It has no service and no public address. Fly.io's private network is IPv6, and a first release makes the volume.
pub fn mongo(app: &str, region: &str) -> Table {
    let size = format!("{MONGO_VOLUME_GB}gb");
    toml! {
        app = app
        primary_region = region
        kill_signal = "SIGTERM"
        kill_timeout = "60s"

        [env]
        MONGO_INITDB_ROOT_USERNAME = MONGO_USER

        [processes]
        app = "mongod --auth --ipv6 --bind_ip_all"

        [[mounts]]
        source = "data"
        destination = "/data/db"
        initial_size = size

        [checks.listening]
        type = "tcp"
        port = 27017
        interval = "15s"
        timeout = "5s"
        grace_period = "30s"
    }
}

pub fn mongo_url(app: &str, password: &str) -> String {
    format!("mongodb://{MONGO_USER}:{password}@{app}.internal:27017/app?authSource=admin")
}
